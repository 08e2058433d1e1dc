/* read/datum/datum.c: builds and queries plain data, and decodes it from JSON. */
#include "read/datum/datum.h"

#include "base/json/value.h"
#include "base/vec.h"

enum {
    KEYS_MAX = 64,
    DEPTH_MAX = 32
};

struct rs_datum rs_datum_container(enum rs_datum_type type, struct rs_arena *arena)
{
    struct rs_datum_items *list = RS_NEW(arena, struct rs_datum_items, 1);

    return (struct rs_datum){list ? type : RS_DATUM_NONE, .list = list};
}

void rs_datum_extend(struct rs_datum container, const struct rs_datum *items, size_t count,
                     struct rs_arena *arena)
{
    struct rs_datum_items *list = container.list;

    if (count == 0 || !rs_datum_is_container(container))
        return;
    if (list->capacity - list->count < count) {
        size_t capacity = 2 * list->count + count;
        struct rs_datum *larger = RS_NEW(arena, struct rs_datum, capacity);

        if (!larger)
            return;
        if (list->count > 0)
            memcpy(larger, list->items, list->count * sizeof *larger);
        list->items = larger;
        list->capacity = capacity;
    }
    memcpy(list->items + list->count, items, count * sizeof *items);
    list->count += count;
}

int64_t rs_datum_int(struct rs_datum datum)
{
    if (datum.type == RS_DATUM_TEXT && datum.size <= RS_INT_TEXT_MAX)
        return rs_parse_int(rs_datum_text(datum));
    if (datum.type == RS_DATUM_REAL && datum.real > -1e15 && datum.real < 1e15 &&
        datum.real == (double)(int64_t)datum.real)
        return (int64_t)datum.real;
    return datum.type == RS_DATUM_INT ? datum.number : RS_UNKNOWN;
}

struct rs_datum rs_datum_member(struct rs_datum map, const char *key)
{
    struct rs_bytes wanted = rs_bytes_of(key);
    size_t count = map.type == RS_DATUM_MAP ? map.list->count / 2 : 0;

    for (size_t i = 0; i < count && i < KEYS_MAX; i++)
        if (rs_bytes_equal(rs_datum_text(map.list->items[2 * i]), wanted))
            return map.list->items[2 * i + 1];
    return (struct rs_datum){0};
}

/* ---- JSON ---- */

struct decoder {
    struct rs_json_cursor cursor;
    struct rs_arena *arena;
    RS_VEC(struct rs_datum) stack; /* the items of the containers that are open */
};

static struct rs_datum scalar_of(struct rs_json_value value, struct rs_arena *arena)
{
    struct rs_bytes bytes = rs_json_bytes(value);
    bool is_valid;

    if (value.type == RS_JSON_STRING)
        return (struct rs_datum){RS_DATUM_TEXT, value.size, .text = value.data};
    if (value.type == RS_JSON_ESCAPED) {
        char *text = RS_NEW(arena, char, value.size + 1);

        return text ? (struct rs_datum){RS_DATUM_TEXT,
                                        (uint32_t)rs_json_unescape(bytes, text, &is_valid),
                                        .text = text}
                    : (struct rs_datum){0};
    }
    if (rs_bytes_is(bytes, "true") || rs_bytes_is(bytes, "false"))
        return (struct rs_datum){RS_DATUM_INT, .number = bytes.data[0] == 't'};

    int64_t number = rs_parse_int(bytes);
    if (number != RS_UNKNOWN)
        return (struct rs_datum){RS_DATUM_INT, .number = number};
    number = rs_parse_decimal(bytes, 6);
    return number == RS_UNKNOWN ? (struct rs_datum){0}
                                : (struct rs_datum){RS_DATUM_REAL, .real = (double)number / 1e6};
}

/* Leaves the value on the stack. */
static enum rs_json_verdict take(struct decoder *decoder, int depth)
{
    struct rs_json_cursor *cursor = &decoder->cursor;
    struct rs_json_value value;
    enum rs_json_verdict verdict;

    if (!rs_json_skip_space(cursor))
        return RS_JSON_INCOMPLETE;
    if (*cursor->p != '{' && *cursor->p != '[') {
        if ((verdict = rs_json_take_value(cursor, &value)) == RS_JSON_WHOLE)
            RS_PUSH(&decoder->stack, scalar_of(value, decoder->arena));
        return verdict;
    }
    if (depth == DEPTH_MAX)
        return RS_JSON_TOO_DEEP;

    bool is_map = *cursor->p++ == '{';
    size_t first = decoder->stack.count;
    for (bool is_first = true; rs_json_expect(cursor, is_map ? '}' : ']') != RS_JSON_WHOLE;
         is_first = false) {
        verdict = is_first ? RS_JSON_WHOLE : rs_json_expect(cursor, ',');
        if (verdict == RS_JSON_WHOLE && is_map &&
            (verdict = rs_json_take_key(cursor, &value)) == RS_JSON_WHOLE)
            RS_PUSH(&decoder->stack, scalar_of(value, decoder->arena));
        if (verdict != RS_JSON_WHOLE || (verdict = take(decoder, depth + 1)) != RS_JSON_WHOLE)
            return verdict;
    }

    struct rs_datum container =
        rs_datum_container(is_map ? RS_DATUM_MAP : RS_DATUM_LIST, decoder->arena);
    if (decoder->stack.count > first)
        rs_datum_extend(container, decoder->stack.items + first, decoder->stack.count - first,
                        decoder->arena);
    decoder->stack.count = first;
    RS_PUSH(&decoder->stack, container);
    return RS_JSON_WHOLE;
}

enum rs_status rs_datum_from_json(struct rs_bytes bytes, struct rs_arena *arena,
                                  struct rs_error *error, struct rs_datum *root)
{
    struct decoder decoder = {{bytes.data, rs_bytes_end(bytes)}, arena};
    enum rs_json_verdict verdict = take(&decoder, 0);
    enum rs_status status = RS_OK;

    if (decoder.stack.failed || arena->failed)
        status = rs_fail_memory(error);
    else if (verdict == RS_JSON_INCOMPLETE)
        status = rs_fail(error, RS_BAD_INPUT, "it is cut off after %zu bytes", bytes.size);
    else if (verdict == RS_JSON_TOO_DEEP)
        status = rs_fail(error, RS_BAD_INPUT,
                         "at byte %td: nesting is deeper than the limit of %d levels",
                         decoder.cursor.p - bytes.data, DEPTH_MAX);
    else if (verdict != RS_JSON_WHOLE)
        status = rs_fail(error, RS_BAD_INPUT, "the JSON is broken at byte %td",
                         decoder.cursor.p - bytes.data);
    else if (rs_json_skip_space(&decoder.cursor))
        status = rs_fail(error, RS_BAD_INPUT, "more follows the dump at byte %td",
                         decoder.cursor.p - bytes.data);
    else
        *root = decoder.stack.items[0];
    RS_VEC_FREE(&decoder.stack);
    return status;
}
