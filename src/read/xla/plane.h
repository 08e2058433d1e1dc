/* read/xla/plane.h: the syntax of an XPlane, which is one device's or the host's share of a
 * profile.
 *
 * A plane has lines of events. An event names its type, and a statistic its meaning, by an id in
 * one of the plane's two tables. */
#ifndef RS_READ_XLA_PLANE_H
#define RS_READ_XLA_PLANE_H

#include "base/number.h"
#include "base/protobuf.h"
#include "base/tuples.h"

/* The statistics that we read. */
enum rs_xstat {
    RS_XSTAT_UNWANTED,
    RS_XSTAT_CORRELATION,
    RS_XSTAT_HLO_OP,
    RS_XSTAT_PROGRAM,
    RS_XSTAT_RUN,
    RS_XSTAT_DEVICE,
    RS_XSTAT_STEP,
    RS_XSTAT_PRODUCER_TYPE,
    RS_XSTAT_PRODUCER,
    RS_XSTAT_CONSUMER_TYPE,
    RS_XSTAT_CONSUMER,
    RS_XSTAT_COPY_DETAILS,
    RS_XSTAT_ALLOCATOR,
    RS_XSTAT_ALLOCATOR_DEVICE,
    RS_XSTAT_ALLOCATED,
    RS_XSTAT_CATEGORY,
    RS_XSTAT_FLOPS,
    RS_XSTAT_MODEL_FLOPS,
    RS_XSTAT_BYTES_ACCESSED,
    RS_XSTAT_HLO_PROTO,
    RS_XSTAT_CORE,
    RS_XSTAT_DEVICE_NAME,
    RS_XSTAT_DEVICE_MEMORY,
    RS_XSTAT_PEAK_TFLOPS,
    RS_XSTAT_PEAK_GBPS,
    RS_XSTAT_START_TIME,
    RS_XSTAT_PID,
    RS_XSTATS
};

struct rs_xstats {
    uint32_t present; /* a bit for each; the other values are stale */
    struct rs_proto_field values[RS_XSTATS];
};

static inline bool rs_xstats_have(const struct rs_xstats *stats, enum rs_xstat stat)
{
    return stats->present >> stat & 1;
}

/* Unknown if it is absent. */
static inline int64_t rs_xstats_int(const struct rs_xstats *stats, enum rs_xstat stat)
{
    const struct rs_proto_field *value = &stats->values[stat];

    if (!rs_xstats_have(stats, stat))
        return RS_UNKNOWN;
    return value->has_length ? rs_parse_int(value->bytes) : value->value;
}

/* Empty if it is absent. */
static inline struct rs_bytes rs_xstats_text(const struct rs_xstats *stats, enum rs_xstat stat)
{
    return rs_xstats_have(stats, stat) ? stats->values[stat].bytes : rs_bytes_of("");
}

/* Positions by id. Writers count ids from 1, so most are found without hashing. */
struct rs_xplane_ids {
    RS_VEC(uint32_t) low; /* a position plus one */
    struct rs_tuples high;
};

struct rs_xstat_name {
    struct rs_bytes text; /* long values are stored as names too, once */
    enum rs_xstat stat;
};

struct rs_xevent_type {
    struct rs_bytes name, display_name;
    struct rs_bytes message;
};

struct rs_xplane {
    struct rs_bytes name, message;
    RS_VEC(struct rs_xevent_type) types;
    RS_VEC(struct rs_xstat_name) stat_names;
    struct rs_xplane_ids type_ids, stat_ids;
    uint8_t low_stats[128]; /* enum rs_xstat, by the ids that take one byte */
    bool is_plain;     /* keeps to the general decoder, which tests compare with the fast one */
    int64_t malformed; /* events, lines and tables that could not be read */
};

struct rs_xline {
    int64_t id, start_ns;
    struct rs_bytes name;
    struct rs_proto events;
};

struct rs_xevent {
    size_t type; /* a position in the plane's types */
    int64_t start_ns, dur_ns;
    struct rs_xstats stats;
};

/* The name in a plane's message, which may be cut off. */
struct rs_bytes rs_xplane_name(struct rs_bytes message);

/* Reads its tables. Both return false if memory has run out. */
bool rs_xplane_open(struct rs_xplane *plane, struct rs_bytes message);
bool rs_xplane_close(struct rs_xplane *plane);

void rs_xplane_stats(const struct rs_xplane *plane, struct rs_xstats *stats);
void rs_xplane_type_stats(const struct rs_xplane *plane, size_t type, struct rs_xstats *stats);

/* `lines` starts as rs_proto_enter(plane->message). */
bool rs_xplane_next_line(struct rs_proto *lines, struct rs_xline *line);

/* Passes over sums, which have no time, and counts events that make no sense. */
bool rs_xplane_next_event(struct rs_xplane *plane, struct rs_xline *line, struct rs_xevent *event);

#endif
