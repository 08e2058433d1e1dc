/* model/events.h: the events of one rank, as columns. */
#ifndef RS_MODEL_EVENTS_H
#define RS_MODEL_EVENTS_H

#include "base/number.h"
#include "model/needs.h"

#define RS_NO_EVENT UINT32_MAX
#define RS_NO_TRACK UINT32_MAX
enum {
    RS_NO_STEP = -1
};

/* Readers keep times inside these bounds, so that no difference of two can overflow. */
#define RS_TIME_MIN_NS (-((int64_t)1 << 61))
#define RS_TIME_MAX_NS ((int64_t)1 << 62)

static inline bool rs_time_is_possible(int64_t start_ns, int64_t dur_ns)
{
    return start_ns >= RS_TIME_MIN_NS && start_ns <= RS_TIME_MAX_NS && dur_ns >= 0 &&
           dur_ns <= RS_TIME_MAX_NS - start_ns;
}

enum rs_kind {
    /* Work on a device. */
    RS_KIND_KERNEL,
    RS_KIND_COMM_KERNEL,
    RS_KIND_COPY,
    RS_KIND_MEMSET,
    /* On a device's rows, but no work: waits, and copies of annotations. */
    RS_KIND_DEVICE_MARK,
    /* On the host. The COMM kinds are time spent in a communication library. */
    RS_KIND_API,
    RS_KIND_COMM_API,
    RS_KIND_OP,
    RS_KIND_COMM_OP,
    RS_KIND_ANNOTATION,
    RS_KIND_COMM_ANNOTATION,
    RS_KIND_PYTHON,
    RS_KIND_INSTANT,
    RS_KIND_DROPPED, /* to be removed by rs_rank_compact */
};

static inline bool rs_kind_is_device_work(enum rs_kind kind)
{
    return kind <= RS_KIND_MEMSET;
}

static inline bool rs_kind_is_comm(enum rs_kind kind)
{
    return kind == RS_KIND_COMM_KERNEL || kind == RS_KIND_COMM_API || kind == RS_KIND_COMM_OP ||
           kind == RS_KIND_COMM_ANNOTATION;
}

/* The word that a timeline has for a kind other than RS_KIND_DROPPED, and its readers know. */
const char *rs_kind_category(enum rs_kind kind);

enum rs_domain {
    RS_DOMAIN_KERNEL,
    RS_DOMAIN_COPY,
    RS_DOMAIN_API,
    RS_DOMAIN_OP,
    RS_DOMAIN_ANNOTATION,
    RS_DOMAIN_PYTHON,
    RS_DOMAIN_SAMPLE, /* no event has it: see model/sites.h */
    RS_DOMAIN_NONE,
};

enum rs_domain rs_kind_domain(enum rs_kind kind);

/* NULL for RS_DOMAIN_NONE. */
const char *rs_domain_name(enum rs_domain domain);

/* Parallel columns, in the order of the input. An optional column is NULL unless needed. */
struct rs_events {
    size_t count, capacity;
    int64_t *start_ns, *dur_ns;
    uint32_t *name;  /* a string id */
    uint32_t *track; /* an index into the rank's tracks */
    uint8_t *kind;   /* enum rs_kind */

    uint32_t *launch; /* RS_NEED_LAUNCHES: the host call behind a device event, or RS_NO_EVENT */
    int32_t *step;    /* RS_NEED_STEPS: a step's number, or RS_NO_STEP */
    int64_t *bytes;   /* RS_NEED_BYTES: payload, or unknown */
    uint32_t *shapes, *types; /* RS_NEED_SHAPES: string ids of JSON lists, an item an input */
    uint32_t *blocks;         /* RS_NEED_SHAPES: the size of a kernel's grid, or 0 */
    uint32_t *values; /* RS_FACET_COSTS: like `types`, with the values of inputs that are scalars */
    uint32_t *site;   /* RS_NEED_SITES: a string id of the place that made the call, or 0 */

    unsigned needs;
    bool failed; /* sticks once memory has run out */
};

struct rs_event {
    int64_t start_ns, dur_ns;
    uint32_t name, track;
    enum rs_kind kind;
};

bool rs_events_grow(struct rs_events *events, size_t extra);

/* Returns the new event's index, or RS_NO_EVENT if memory has run out. */
static inline uint32_t rs_events_add(struct rs_events *events, struct rs_event event)
{
    if (events->count == events->capacity && !rs_events_grow(events, 1))
        return RS_NO_EVENT;

    size_t i = events->count++;
    events->start_ns[i] = event.start_ns;
    events->dur_ns[i] = event.dur_ns;
    events->name[i] = event.name;
    events->track[i] = event.track;
    events->kind[i] = (uint8_t)event.kind;
    if (events->launch)
        events->launch[i] = RS_NO_EVENT;
    if (events->step)
        events->step[i] = RS_NO_STEP;
    if (events->bytes)
        events->bytes[i] = RS_UNKNOWN;
    if (events->shapes)
        events->shapes[i] = events->types[i] = events->blocks[i] = 0;
    if (events->values)
        events->values[i] = 0;
    if (events->site)
        events->site[i] = 0;
    return (uint32_t)i;
}

static inline int64_t rs_events_end_ns(const struct rs_events *events, size_t i)
{
    return events->start_ns[i] + events->dur_ns[i];
}

/* Copies `count` rows. Both must have the same columns, and `to` the room. */
void rs_events_copy(struct rs_events *to, size_t to_index, const struct rs_events *from,
                    size_t from_index, size_t count);

void rs_events_free(struct rs_events *events);

#endif
