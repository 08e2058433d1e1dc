/* render/timeline/perfetto.c: Perfetto's protobuf, with a sequence of packets for each rank. */
#include "render/terminal.h"
#include "render/timeline/encoder.h"

/* Field numbers, from perfetto_trace.proto. */
enum {
    TRACE_PACKET = 1
};
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    TRACK_CHILD_ORDERING = 11,
    TRACK_ORDER = 12
};
enum {
    EVENT_CATEGORY = 3,
    EVENT_ARGUMENT = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_ENDING_FLOW = 48
};
enum {
    ARGUMENT_NAME = 1,
    ARGUMENT_INT = 4,
    ARGUMENT_STRING = 6
};
enum {
    INTERNED_CATEGORY = 1,
    INTERNED_NAME = 2,
    INTERNED_ARGUMENT_NAME = 3,
    ENTRY_ID = 1,
    ENTRY_TEXT = 2
};

enum {
    VARINT = 0,
    FIXED64 = 1,
    SIZED = 2
};
enum {
    BEGIN = 1,
    END = 2,
    INSTANT = 3,
    SAMPLE = 4
};
enum {
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,
    EXPLICIT_ORDER = 3,
    ROOT_ROW = 1
};

enum argument {
    BYTES = 1,
    STEP,
    MICROBATCH,
    CHUNK,
    PEER,
    OP,
    GROUP,
    SHAPES,
    TYPES
};
static const char *const argument_names[] = {NULL,   "bytes", "step",  "microbatch", "chunk",
                                             "peer", "op",    "group", "shapes",     "types"};

/* The most that a packet takes besides its strings and flows, and the most that one flow takes. */
enum {
    PACKET_MAX = 1024,
    FLOW_SIZE = 10
};

static inline char *put_varint(char *p, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *p++ = (char)(value | 0x80);
    *p++ = (char)value;
    return p;
}

static inline char *put_number(char *p, int field, int64_t value)
{
    return put_varint(put_varint(p, (uint64_t)field << 3 | VARINT), (uint64_t)value);
}

static inline char *put_fixed(char *p, int field, uint64_t value)
{
    value = htole64(value);
    return mempcpy(put_varint(p, (uint64_t)field << 3 | FIXED64), &value, sizeof value);
}

/* Returns where a message's body starts. One byte is kept for its size, which nearly always does.
 */
static inline char *open_message(char *p, int field)
{
    return put_varint(p, (uint64_t)field << 3 | SIZED) + 1;
}

static inline char *close_message(char *body, char *end)
{
    size_t size = (size_t)(end - body), extra = 0;

    for (size_t rest = size >> 7; rest > 0; rest >>= 7)
        extra++;
    if (extra > 0)
        memmove(body + extra, body, size);
    put_varint(body - 1, size);
    return end + extra;
}

/* Protobuf's strings must be UTF-8, so it takes up to four times the text's size. */
static char *put_string(char *p, int field, const char *text)
{
    struct rs_arena arena = {0};
    struct rs_bytes safe = rs_bytes_of(rs_safe_text(text, "", &arena));

    p = put_varint(put_varint(p, (uint64_t)field << 3 | SIZED), safe.size);
    p = mempcpy(p, safe.data, safe.size);
    rs_arena_free(&arena);
    return p;
}

static char *put_entry(char *p, int field, int64_t id, const char *text)
{
    char *entry = open_message(p, field);

    return close_message(entry, put_string(put_number(entry, ENTRY_ID, id), ENTRY_TEXT, text));
}

/* The start of a packet's body, or NULL if memory has run out. */
static inline char *open_packet(struct rs_encoding *encoding, size_t text_size, size_t flows)
{
    if (!RS_RESERVE(&encoding->scratch, PACKET_MAX + 4 * text_size + FLOW_SIZE * flows))
        return NULL;
    return open_message(encoding->scratch.items, TRACE_PACKET);
}

static inline void close_packet(struct rs_encoding *encoding, char *packet, char *p)
{
    /* A rank's row serves as its sequence's number; before any rank there is the root's. */
    p = put_number(p, PACKET_SEQUENCE, encoding->rank_row);
    rs_put_bytes(encoding->out,
                 rs_bytes_between(encoding->scratch.items, close_message(packet, p)));
}

/* Plain tracks, since the viewer orders those as told, and pids repeat across hosts. */
static void put_track(struct rs_encoding *encoding, int64_t row, int64_t parent, const char *name,
                      int64_t order, int role_field)
{
    char *packet = open_packet(encoding, strlen(name), 0);

    if (!packet)
        return;

    char *track = open_message(packet, PACKET_TRACK);
    char *p = put_string(put_number(track, TRACK_UUID, row), TRACK_NAME, name);
    if (parent)
        p = put_number(put_number(p, TRACK_PARENT, parent), TRACK_ORDER, order);
    if (role_field == TRACK_CHILD_ORDERING)
        p = put_number(p, TRACK_CHILD_ORDERING, EXPLICIT_ORDER);
    if (role_field == TRACK_COUNTER)
        p = put_string(p, TRACK_COUNTER, "");
    close_packet(encoding, packet, close_message(track, p));
}

static void perfetto_begin(struct rs_encoding *encoding)
{
    encoding->rank_row = encoding->last_row = ROOT_ROW;
    put_track(encoding, ROOT_ROW, 0, "ranks", 0, TRACK_CHILD_ORDERING);
}

static void perfetto_begin_rank(struct rs_encoding *encoding)
{
    const struct rs_timeline_rank *view = encoding->view;
    size_t names = rs_strings_limit(&view->rank->strings);
    char *packet = open_packet(encoding, 0, 0);

    if (!packet || !RS_RESERVE(&encoding->is_defined, names))
        return;
    memset(encoding->is_defined.items, false, names);

    char *interned = open_message(put_number(packet, PACKET_FLAGS, STATE_CLEARED | NEEDS_STATE),
                                  PACKET_INTERNED);
    char *p = interned;
    for (enum rs_kind kind = 0; kind < RS_KIND_DROPPED; kind++)
        p = put_entry(p, INTERNED_CATEGORY, kind + 1, rs_kind_category(kind));
    for (enum argument argument = BYTES; argument <= TYPES; argument++)
        p = put_entry(p, INTERNED_ARGUMENT_NAME, argument, argument_names[argument]);
    close_packet(encoding, packet, close_message(interned, p));
    if (!view->is_one_row && !view->is_unfolded)
        put_track(encoding, encoding->rank_row, ROOT_ROW, view->title, view->rank->number,
                  TRACK_CHILD_ORDERING);
}

static void perfetto_add_row(struct rs_encoding *encoding, int64_t row, const char *name,
                             int64_t order, bool holds_samples)
{
    const struct rs_timeline_rank *view = encoding->view;
    int role_field = holds_samples ? TRACK_COUNTER : 0;
    struct rs_arena arena = {0};

    /* The viewer unfolds the root alone, so only its children are in view at first. */
    if (view->is_one_row)
        put_track(encoding, row, ROOT_ROW, view->title, view->rank->number, 0);
    else if (view->is_unfolded)
        put_track(encoding, row, ROOT_ROW,
                  rs_arena_printf(&arena, "rank %d: %s", view->rank->number, name), row,
                  role_field);
    else
        put_track(encoding, row, encoding->rank_row, name, order, role_field);
    encoding->scratch.failed |= arena.failed;
    rs_arena_free(&arena);
}

/* A negative value stands for none. */
static inline char *put_int_argument(char *p, enum argument name, int64_t value)
{
    if (value < 0)
        return p;

    char *argument = open_message(p, EVENT_ARGUMENT);
    return close_message(
        argument, put_number(put_number(argument, ARGUMENT_NAME, name), ARGUMENT_INT, value));
}

static inline char *put_text_argument(char *p, enum argument name, const char *text)
{
    if (!text)
        return p;

    char *argument = open_message(p, EVENT_ARGUMENT);
    return close_message(
        argument, put_string(put_number(argument, ARGUMENT_NAME, name), ARGUMENT_STRING, text));
}

static char *put_arguments(char *p, const struct rs_rank *rank, const struct rs_slice *slice)
{
    const struct rs_events *events = &rank->events;

    /* Of a batch, the size goes with the one operation that is named. */
    if (slice->comm && slice->comm->in_bytes != RS_UNKNOWN)
        p = put_int_argument(p, BYTES, slice->comm->in_bytes);
    else if (events->bytes)
        p = put_int_argument(p, BYTES, events->bytes[slice->event]);
    if (events->shapes) {
        p = put_text_argument(p, SHAPES, rs_rank_text(rank, events->shapes[slice->event]));
        p = put_text_argument(p, TYPES, rs_rank_text(rank, events->types[slice->event]));
    }
    if (slice->phase) {
        p = put_int_argument(p, STEP, events->step[slice->event]);
        p = put_int_argument(p, MICROBATCH, slice->phase->microbatch);
        p = put_int_argument(p, CHUNK, slice->phase->chunk);
    }
    if (slice->comm) {
        p = put_text_argument(p, OP, rs_op_name(slice->comm->op));
        p = put_text_argument(p, GROUP, rs_rank_text(rank, slice->comm->group));
        p = put_int_argument(p, PEER, slice->comm->peer);
    }
    return p;
}

/* An arrow must point forward in time, and a receive may begin before its send. So a message's
 * arrow ends with the receive's end. */
static inline char *put_flows(char *p, const struct rs_slice *slice, bool at_end)
{
    for (size_t i = 0; i < slice->flow_count; i++) {
        enum rs_flow_role role = slice->flows[i].item;

        if ((role == RS_FLOW_RECEIVES) == at_end)
            p = put_fixed(p,
                          role == RS_FLOW_LAUNCHES || role == RS_FLOW_SENDS ? EVENT_FLOW
                                                                            : EVENT_ENDING_FLOW,
                          (uint64_t)slice->flows[i].minor);
    }
    return p;
}

static size_t text_size(const struct rs_rank *rank, const struct rs_slice *slice)
{
    const struct rs_events *events = &rank->events;
    size_t size = rs_strings_get(&rank->strings, events->name[slice->event]).size;

    if (events->shapes)
        size += rs_strings_get(&rank->strings, events->shapes[slice->event]).size +
                rs_strings_get(&rank->strings, events->types[slice->event]).size;
    return size + (slice->comm ? rs_strings_get(&rank->strings, slice->comm->group).size : 0);
}

static void perfetto_begin_slice(struct rs_encoding *encoding, const struct rs_slice *slice)
{
    const struct rs_rank *rank = encoding->view->rank;
    uint32_t name = rank->events.name[slice->event];
    enum rs_kind kind = rank->events.kind[slice->event];
    char *packet = open_packet(encoding, text_size(rank, slice), slice->flow_count);

    if (!packet)
        return;

    char *p =
        put_number(put_number(packet, PACKET_TIME, slice->start_ns), PACKET_FLAGS, NEEDS_STATE);
    if (!encoding->is_defined.items[name]) {
        char *interned = open_message(p, PACKET_INTERNED);

        p = close_message(interned, put_entry(interned, INTERNED_NAME, name + 1,
                                              rs_strings_get(&rank->strings, name).data));
        encoding->is_defined.items[name] = true;
    }

    char *event = open_message(p, PACKET_EVENT);
    p = put_number(put_number(event, EVENT_TYPE, kind == RS_KIND_INSTANT ? INSTANT : BEGIN),
                   EVENT_TRACK, slice->row);
    p = put_number(put_number(p, EVENT_NAME, name + 1), EVENT_CATEGORY, kind + 1);
    p = put_flows(put_arguments(p, rank, slice), slice, false);
    close_packet(encoding, packet, close_message(event, p));
}

static void perfetto_end_slice(struct rs_encoding *encoding, const struct rs_slice *slice)
{
    char *packet = open_packet(encoding, 0, slice->flow_count);

    if (!packet || encoding->view->rank->events.kind[slice->event] == RS_KIND_INSTANT)
        return;

    char *event = open_message(put_number(packet, PACKET_TIME, slice->end_ns), PACKET_EVENT);
    char *p = put_number(put_number(event, EVENT_TYPE, END), EVENT_TRACK, slice->row);
    close_packet(encoding, packet, close_message(event, put_flows(p, slice, true)));
}

static void perfetto_add_sample(struct rs_encoding *encoding, int64_t row, const char *name,
                                int64_t time_ns, double value)
{
    char *packet = open_packet(encoding, 0, 0);
    uint64_t bits;

    (void)name;
    if (!packet)
        return;
    memcpy(&bits, &value, sizeof bits);

    char *event = open_message(put_number(packet, PACKET_TIME, time_ns), PACKET_EVENT);
    char *p = put_number(put_number(event, EVENT_TYPE, SAMPLE), EVENT_TRACK, row);
    close_packet(encoding, packet, close_message(event, put_fixed(p, EVENT_VALUE, bits)));
}

const struct rs_encoder rs_perfetto_encoder = {
    .begin = perfetto_begin,
    .begin_rank = perfetto_begin_rank,
    .add_row = perfetto_add_row,
    .begin_slice = perfetto_begin_slice,
    .end_slice = perfetto_end_slice,
    .add_sample = perfetto_add_sample,
};
