/* base/ranges.c: sets of integers as users write them. */
#include "base/ranges.h"

#include "base/number.h"

static bool take(struct rs_bytes *text, const char *mark)
{
    if (!rs_bytes_starts(*text, mark))
        return false;
    *text = rs_bytes_after(*text, mark);
    return true;
}

static bool parse_range(struct rs_bytes text, struct rs_range *range)
{
    range->first = range->last = rs_take_int(&text);
    range->stride = 1;
    if (take(&text, "-")) {
        range->last = text.size && text.data[0] != ':' ? rs_take_int(&text) : INT64_MAX;
        if (take(&text, ":"))
            range->stride = rs_take_int(&text);
    }
    return text.size == 0 && range->first >= 0 && range->last >= range->first && range->stride > 0;
}

enum rs_status rs_ranges_parse(rs_ranges *ranges, const char *text, struct rs_error *error)
{
    struct rs_bytes rest = rs_bytes_of(text), field = rest;

    do {
        struct rs_range range;

        rs_bytes_split(&rest, ',', &field);
        if (!parse_range(rs_bytes_trim(field), &range))
            return rs_fail(error, RS_BAD_USAGE,
                           "'%.*s' is not a number or a range; write them like 0,8-15,0-511:64",
                           (int)field.size, field.data);
        if (!RS_PUSH(ranges, range))
            return rs_fail_memory(error);
    } while (rest.size);
    return RS_OK;
}

static int64_t range_length(struct rs_range range)
{
    return rs_add((range.last - range.first) / range.stride, 1);
}

int64_t rs_ranges_length(const rs_ranges *ranges)
{
    int64_t length = 0;

    for (size_t i = 0; i < ranges->count; i++)
        length = rs_add(length, range_length(ranges->items[i]));
    return length;
}

int64_t rs_ranges_at(const rs_ranges *ranges, int64_t position)
{
    for (size_t i = 0; i < ranges->count && position >= 0; i++) {
        if (position < range_length(ranges->items[i]))
            return ranges->items[i].first + position * ranges->items[i].stride;
        position -= range_length(ranges->items[i]);
    }
    return -1;
}

int64_t rs_ranges_position(const rs_ranges *ranges, int64_t value)
{
    int64_t before = 0;

    for (size_t i = 0; i < ranges->count; i++) {
        struct rs_range range = ranges->items[i];

        if (value >= range.first && value <= range.last &&
            (value - range.first) % range.stride == 0)
            return rs_add(before, (value - range.first) / range.stride);
        before = rs_add(before, range_length(range));
    }
    return -1;
}

bool rs_ranges_hold(const rs_ranges *ranges, int64_t value)
{
    return ranges->count == 0 || rs_ranges_position(ranges, value) >= 0;
}

void rs_ranges_append(rs_ranges *ranges, int64_t value)
{
    if (ranges->count == 0) {
        RS_PUSH(ranges, (struct rs_range){value, value, 1});
        return;
    }

    struct rs_range *last = &ranges->items[ranges->count - 1];
    if (value - last->last == last->stride) {
        last->last = value;
        return;
    }
    /* Three lone values at equal distances start a strided range. */
    if (ranges->count >= 2 && last->first == last->last && last[-1].first == last[-1].last &&
        value > last->first && value - last->first == last->first - last[-1].first) {
        last[-1] = (struct rs_range){last[-1].first, value, value - last->first};
        ranges->count--;
        return;
    }
    RS_PUSH(ranges, (struct rs_range){value, value, 1});
}

const char *rs_ranges_describe(const rs_ranges *ranges, size_t most, struct rs_arena *arena)
{
    size_t shown = ranges->count < most ? ranges->count : most;
    char *text = RS_NEW(arena, char, shown * 3 * (RS_INT_TEXT_MAX + 1) + sizeof ",...");
    char *p = text;

    if (!text)
        return "";
    for (size_t i = 0; i < shown; i++) {
        struct rs_range range = ranges->items[i];

        if (i > 0)
            *p++ = ',';
        p = rs_print_int(p, range.first);
        if (range.last == range.first)
            continue;
        *p++ = '-';
        if (range.last != INT64_MAX)
            p = rs_print_int(p, range.last);
        if (range.stride != 1) {
            *p++ = ':';
            p = rs_print_int(p, range.stride);
        }
    }
    if (shown < ranges->count)
        memcpy(p, ",...", sizeof ",...");
    return text;
}
