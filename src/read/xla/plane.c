/* read/xla/plane.c: decodes the messages of xplane.proto. */
#include "read/xla/plane.h"

#include "base/status.h"
#include "model/events.h"

/* The numbers of the fields. */
enum {
    PLANE_NAME = 2,
    PLANE_LINES = 3,
    PLANE_TYPES = 4,
    PLANE_STAT_NAMES = 5,
    PLANE_STATS = 6,
    ENTRY_ID = 1,
    ENTRY_VALUE = 2,
    TYPE_NAME = 2,
    TYPE_DISPLAY_NAME = 4,
    TYPE_STATS = 5,
    STAT_NAME_TEXT = 2,
    LINE_ID = 1,
    LINE_NAME = 2,
    LINE_START = 3,
    LINE_EVENTS = 4,
    EVENT_TYPE = 1,
    EVENT_OFFSET = 2,
    EVENT_DURATION = 3,
    EVENT_STATS = 4,
    EVENT_OCCURRENCES = 5,
    STAT_ID = 1,
    STAT_DOUBLE = 2,
    STAT_REFERENCE = 7,
};

/* ---- Tables ---- */

static void add_id(struct rs_xplane_ids *ids, int64_t id, size_t count, size_t plane_size)
{
    /* The bound keeps memory in proportion to the file. */
    if ((uint64_t)id >= plane_size) {
        *rs_tuples_at(&ids->high, RS_TUPLE(id)) = (int64_t)count;
        return;
    }
    while (ids->low.count <= (size_t)id)
        if (!RS_PUSH(&ids->low, 0))
            return;
    ids->low.items[id] = (uint32_t)count;
}

/* A position plus one, or 0. */
static inline size_t find_id(const struct rs_xplane_ids *ids, int64_t id)
{
    return (uint64_t)id < ids->low.count ? ids->low.items[id]
                                         : (size_t)rs_tuples_get(&ids->high, RS_TUPLE(id));
}

static enum rs_xstat stat_named(struct rs_bytes name)
{
    static const struct {
        const char *name;
        enum rs_xstat stat;
    } names[] = {
        {"correlation_id", RS_XSTAT_CORRELATION},
        {"hlo_op", RS_XSTAT_HLO_OP},
        {"program_id", RS_XSTAT_PROGRAM},
        {"run_id", RS_XSTAT_RUN},
        {"device_ordinal", RS_XSTAT_DEVICE},
        {"step_num", RS_XSTAT_STEP},
        {"_pt", RS_XSTAT_PRODUCER_TYPE},
        {"_p", RS_XSTAT_PRODUCER},
        {"_ct", RS_XSTAT_CONSUMER_TYPE},
        {"_c", RS_XSTAT_CONSUMER},
        {"memcpy_details", RS_XSTAT_COPY_DETAILS},
        {"memset_details", RS_XSTAT_COPY_DETAILS},
        {"allocator_name", RS_XSTAT_ALLOCATOR},
        {"index_on_host", RS_XSTAT_ALLOCATOR_DEVICE},
        {"bytes_allocated", RS_XSTAT_ALLOCATED},
        {"hlo_category", RS_XSTAT_CATEGORY},
        {"flops", RS_XSTAT_FLOPS},
        {"model_flops", RS_XSTAT_MODEL_FLOPS},
        {"bytes_accessed", RS_XSTAT_BYTES_ACCESSED},
        {"Hlo Proto", RS_XSTAT_HLO_PROTO},
        {"core_details", RS_XSTAT_CORE},
        {"device_type_string", RS_XSTAT_DEVICE_NAME},
        {"gpu_device_name", RS_XSTAT_DEVICE_NAME},
        {"memory_size", RS_XSTAT_DEVICE_MEMORY},
        {"peak_teraflops_per_second", RS_XSTAT_PEAK_TFLOPS},
        {"peak_hbm_bw_gigabytes_per_second", RS_XSTAT_PEAK_GBPS},
        {"profile_start_time", RS_XSTAT_START_TIME},
        {"process_id", RS_XSTAT_PID},
    };

    for (size_t i = 0; i < RS_COUNT(names) && name.size > 0; i++)
        if (name.data[0] == names[i].name[0] && rs_bytes_is(name, names[i].name))
            return names[i].stat;
    return RS_XSTAT_UNWANTED;
}

struct rs_bytes rs_xplane_name(struct rs_bytes message)
{
    return rs_proto_get(message, PLANE_NAME).bytes;
}

bool rs_xplane_open(struct rs_xplane *plane, struct rs_bytes message)
{
    struct rs_proto fields = rs_proto_enter(message);

    *plane = (struct rs_xplane){rs_xplane_name(message), message};
    for (struct rs_proto_field field; rs_proto_next(&fields, &field);) {
        if (field.number != PLANE_TYPES && field.number != PLANE_STAT_NAMES)
            continue;

        int64_t id = rs_proto_get(field.bytes, ENTRY_ID).value;
        struct rs_bytes value = rs_proto_get(field.bytes, ENTRY_VALUE).bytes;
        if (field.number == PLANE_TYPES) {
            struct rs_xevent_type type = {rs_proto_get(value, TYPE_NAME).bytes,
                                          rs_proto_get(value, TYPE_DISPLAY_NAME).bytes, value};

            if (RS_PUSH(&plane->types, type))
                add_id(&plane->type_ids, id, plane->types.count, message.size / 4);
        } else {
            struct rs_bytes text = rs_proto_get(value, STAT_NAME_TEXT).bytes;

            if (RS_PUSH(&plane->stat_names, (struct rs_xstat_name){text, stat_named(text)}))
                add_id(&plane->stat_ids, id, plane->stat_names.count, message.size / 4);
        }
    }
    for (size_t id = 0; id < RS_COUNT(plane->low_stats); id++) {
        size_t name = find_id(&plane->stat_ids, (int64_t)id);

        plane->low_stats[id] = (uint8_t)(name ? plane->stat_names.items[name - 1].stat : 0);
    }
    plane->malformed += !rs_proto_is_done(fields);
    return !plane->types.failed && !plane->stat_names.failed;
}

static bool free_ids(struct rs_xplane_ids *ids)
{
    bool is_whole = !ids->low.failed;

    RS_VEC_FREE(&ids->low);
    return rs_tuples_free(&ids->high) && is_whole;
}

bool rs_xplane_close(struct rs_xplane *plane)
{
    bool is_whole = !plane->types.failed && !plane->stat_names.failed;

    is_whole &= free_ids(&plane->type_ids);
    is_whole &= free_ids(&plane->stat_ids);
    RS_VEC_FREE(&plane->types);
    RS_VEC_FREE(&plane->stat_names);
    return is_whole;
}

/* ---- Statistics ---- */

/* Its id comes first, so an unwanted one is not decoded. */
static inline void take_stat(const struct rs_xplane *plane, struct rs_bytes message,
                             struct rs_xstats *stats)
{
    struct rs_proto fields = rs_proto_enter(message);
    struct rs_proto_field field;

    if (!rs_proto_next(&fields, &field))
        return;

    bool has_id = field.number == STAT_ID;
    size_t name = find_id(&plane->stat_ids, has_id ? field.value : 0);
    enum rs_xstat stat = name ? plane->stat_names.items[name - 1].stat : RS_XSTAT_UNWANTED;
    if (stat == RS_XSTAT_UNWANTED || (has_id && !rs_proto_next(&fields, &field)))
        return;
    if (field.number == STAT_REFERENCE) {
        size_t text = find_id(&plane->stat_ids, field.value);

        if (!text)
            return;
        field.has_length = true;
        field.bytes = plane->stat_names.items[text - 1].text;
    } else if (field.number == STAT_DOUBLE) {
        double real;

        memcpy(&real, &field.value, sizeof real);
        field.value = real >= 0 && real < 0x1p62 ? (int64_t)real : RS_UNKNOWN;
    }
    stats->values[stat] = field;
    stats->present |= 1u << stat;
}

static void take_stats(const struct rs_xplane *plane, struct rs_bytes message, uint64_t number,
                       struct rs_xstats *stats)
{
    struct rs_proto fields = rs_proto_enter(message);

    stats->present = 0;
    for (struct rs_proto_field field; rs_proto_next_of(&fields, number, &field);)
        take_stat(plane, field.bytes, stats);
}

void rs_xplane_stats(const struct rs_xplane *plane, struct rs_xstats *stats)
{
    take_stats(plane, plane->message, PLANE_STATS, stats);
}

void rs_xplane_type_stats(const struct rs_xplane *plane, size_t type, struct rs_xstats *stats)
{
    take_stats(plane, plane->types.items[type].message, TYPE_STATS, stats);
}

/* ---- Lines and events ---- */

bool rs_xplane_next_line(struct rs_proto *lines, struct rs_xline *line)
{
    struct rs_proto_field field;

    if (!rs_proto_next_of(lines, PLANE_LINES, &field))
        return false;
    *line = (struct rs_xline){.name = {"", 0}, .events = rs_proto_enter(field.bytes)};
    /* Fields are written in the order of their numbers, so these precede the events. */
    for (struct rs_proto rest = line->events;
         rs_proto_next(&rest, &field) && field.number != LINE_EVENTS; line->events = rest) {
        if (field.number == LINE_ID)
            line->id = field.value;
        else if (field.number == LINE_NAME)
            line->name = field.bytes;
        else if (field.number == LINE_START)
            line->start_ns = field.value;
    }
    return true;
}

static inline int64_t nearest_ns(int64_t ps)
{
    return ps >= 0 ? (int64_t)(((uint64_t)ps + 500) / 1000) : ps / 1000;
}

/* An event's own fields. */
struct timing {
    int64_t id, offset_ps, dur_ps;
    bool is_sum;
};

static bool decode_event(const struct rs_xplane *plane, struct rs_bytes message,
                         struct timing *timing, struct rs_xstats *stats)
{
    struct rs_proto fields = rs_proto_enter(message);

    *timing = (struct timing){0};
    stats->present = 0;
    for (struct rs_proto_field field; rs_proto_next(&fields, &field);) {
        if (field.number == EVENT_STATS)
            take_stat(plane, field.bytes, stats);
        else if (field.number == EVENT_TYPE)
            timing->id = field.value;
        else if (field.number == EVENT_OFFSET)
            timing->offset_ps = field.value;
        else if (field.number == EVENT_DURATION)
            timing->dur_ps = field.value;
        else
            timing->is_sum |= field.number == EVENT_OCCURRENCES;
    }
    return rs_proto_is_done(fields);
}

/* ---- The same for an event as XLA writes it: fields in order, and short statistics ---- */

#define NUMBER_TAG(field) ((field) << 3)
#define MESSAGE_TAG(field) ((field) << 3 | 2)

enum {
    STAT_UNSIGNED = 3,
    STAT_SIGNED = 4,
    /* How far past an event's end the fast decoder may read before it notices. */
    OVERRUN_MAX = 48,
    PREFETCH_BYTES = 2048,
};

static inline const char *take_number(const char *p, int tag, int64_t *value)
{
    return p && *p == tag ? rs_proto_take_padded_varint(p + 1, value) : p;
}

static inline void take_short_stat(const struct rs_xplane *plane, const char *p, const char *end,
                                   struct rs_xstats *stats)
{
    if (end - p < 4 || p[0] != NUMBER_TAG(STAT_ID) || p[1] & 0x80) {
        take_stat(plane, rs_bytes_between(p, end), stats);
        return;
    }

    enum rs_xstat stat = plane->low_stats[p[1] & 0x7F];
    if (stat == RS_XSTAT_UNWANTED)
        return;

    struct rs_proto_field *value = &stats->values[stat];
    bool is_text = p[2] == NUMBER_TAG(STAT_REFERENCE);
    bool is_number = p[2] == NUMBER_TAG(STAT_UNSIGNED) || p[2] == NUMBER_TAG(STAT_SIGNED);
    int64_t number = 0;
    bool is_whole = (is_text || is_number) && rs_proto_take_padded_varint(p + 3, &number) == end;
    size_t text = is_whole && is_text ? find_id(&plane->stat_ids, number) : 0;

    if (!is_whole || (is_text && !text)) {
        take_stat(plane, rs_bytes_between(p, end), stats);
        return;
    }
    value->has_length = is_text;
    value->value = number;
    value->bytes = is_text ? plane->stat_names.items[text - 1].text : (struct rs_bytes){p, 0};
    stats->present |= 1u << stat;
}

/* False for any other event. */
static inline bool decode_usual_event(const struct rs_xplane *plane, struct rs_bytes message,
                                      struct timing *timing, struct rs_xstats *stats)
{
    const char *p = message.data, *end = rs_bytes_end(message);

    if (plane->is_plain || rs_bytes_end(plane->message) - end < OVERRUN_MAX)
        return false;
    /* The processor's own prefetching stops at each page of a mapped file. */
    __builtin_prefetch(p + rs_min(rs_bytes_end(plane->message) - p, PREFETCH_BYTES));
    *timing = (struct timing){0};
    stats->present = 0;
    p = take_number(p, NUMBER_TAG(EVENT_TYPE), &timing->id);
    p = take_number(p, NUMBER_TAG(EVENT_OFFSET), &timing->offset_ps);
    p = take_number(p, NUMBER_TAG(EVENT_DURATION), &timing->dur_ps);
    while (p && p < end) {
        ptrdiff_t size = (unsigned char)p[1];

        if (*p != MESSAGE_TAG(EVENT_STATS) || size > 0x7F || size > end - p - 2)
            return false;
        take_short_stat(plane, p + 2, p + 2 + size, stats);
        p += 2 + size;
    }
    return p == end;
}

bool rs_xplane_next_event(struct rs_xplane *plane, struct rs_xline *line, struct rs_xevent *event)
{
    for (struct rs_proto_field entry; rs_proto_next(&line->events, &entry);) {
        struct timing timing;
        int64_t end_ps;

        if (entry.number != LINE_EVENTS)
            continue;

        bool is_whole = decode_usual_event(plane, entry.bytes, &timing, &event->stats) ||
                        decode_event(plane, entry.bytes, &timing, &event->stats);
        if (timing.is_sum)
            continue;

        size_t type = find_id(&plane->type_ids, timing.id);
        int64_t offset_ns = nearest_ns(timing.offset_ps);
        if (type && is_whole && timing.dur_ps >= 0 &&
            !__builtin_add_overflow(timing.offset_ps, timing.dur_ps, &end_ps) &&
            !__builtin_add_overflow(line->start_ns, offset_ns, &event->start_ns)) {
            event->type = type - 1;
            /* Rounding the end, not the duration, keeps neighbours from overlapping. */
            event->dur_ns = nearest_ns(end_ps) - offset_ns;
            if (rs_time_is_possible(event->start_ns, event->dur_ns))
                return true;
        }
        plane->malformed++;
    }
    plane->malformed += !rs_proto_is_done(line->events);
    return false;
}
