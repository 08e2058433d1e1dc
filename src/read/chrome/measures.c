/* read/chrome/measures.c: hardware counters, counter tracks and memory in use. */
#include "read/chrome/part.h"

#include <math.h>

static struct rs_json_cursor enter_args(const struct rs_json_record *record)
{
    struct rs_json_value whole = {record->text.data, (uint32_t)record->text.size, RS_JSON_OBJECT};

    return rs_json_enter(rs_json_member(whole, "args"));
}

/* NaN if it is no number. Not strtod, whose decimal point depends on the locale. */
static double real_of(struct rs_json_value value)
{
    for (int shift = 15; shift >= -30; shift -= 3) {
        int64_t scaled = rs_parse_decimal(rs_json_bytes(value), shift);

        if (scaled != RS_UNKNOWN)
            return (double)scaled / pow(10, shift);
    }
    return NAN;
}

void rs_chrome_take_counters(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_rank *rank = part->rank;

    rank->facets |= RS_FACET_COUNTERS;
    if (!rs_rank_needs(rank, RS_FACET_COUNTERS))
        return;

    struct rs_counter counter = {
        .kernel = rs_chrome_intern(part, rs_json_get(record, RS_CHROME_NAME)),
        .device = rs_chrome_small(rs_chrome_int(record, RS_CHROME_PID)),
        .dispatch = part->dispatches++,
    };
    struct rs_json_cursor args = enter_args(record);

    for (struct rs_json_value key, value; rs_json_next_member(&args, &key, &value);) {
        counter.exact = rs_parse_int(rs_json_bytes(value));
        counter.value = counter.exact == RS_UNKNOWN ? real_of(value) : (double)counter.exact;
        if (isnan(counter.value) || rs_bytes_is(rs_json_bytes(key), "External id"))
            continue;
        counter.name = rs_chrome_intern(part, key);
        RS_PUSH(&rank->counters, counter);
    }
}

void rs_chrome_take_samples(struct rs_chrome_part *part, const struct rs_json_record *record,
                            int64_t time_ns)
{
    if (!rs_rank_needs(part->rank, RS_FACET_SAMPLES))
        return;

    struct rs_arena arena = {0};
    uint32_t name = rs_chrome_intern(part, rs_json_get(record, RS_CHROME_NAME));
    const char *title = rs_strings_get(&part->rank->strings, name).data;
    struct rs_json_cursor args = enter_args(record);

    for (struct rs_json_value key, value; rs_json_next_member(&args, &key, &value);) {
        struct rs_sample sample = {name, RS_NONE, time_ns, real_of(value)};

        /* Each argument is a series of its own. */
        if (key.size > 0 && !rs_bytes_is(rs_json_bytes(key), "value")) {
            const char *series =
                rs_strings_get(&part->rank->strings, rs_chrome_intern(part, key)).data;

            sample.name = rs_rank_intern(
                part->rank, rs_bytes_of(rs_arena_printf(&arena, "%s %s", title, series)));
        }
        if (!isnan(sample.value))
            RS_PUSH(&part->rank->samples, sample);
    }
    part->rank->failed |= arena.failed;
    rs_arena_free(&arena);
}

void rs_chrome_take_memory(struct rs_chrome_part *part, const struct rs_json_record *record,
                           int64_t time_ns)
{
    static const struct {
        enum rs_chrome_slot slot;
        const char *name;
    } series[] = {{RS_CHROME_ALLOCATED, "memory allocated"},
                  {RS_CHROME_RESERVED, "memory reserved"}};
    bool on_host = rs_chrome_int(record, RS_CHROME_MEMORY_DEVICE_TYPE) == 0;
    int32_t device =
        on_host ? RS_NONE : rs_chrome_small(rs_chrome_int(record, RS_CHROME_MEMORY_DEVICE));

    for (size_t i = 0; i < RS_COUNT(series) && rs_rank_needs(part->rank, RS_FACET_SAMPLES); i++) {
        int64_t bytes = rs_chrome_int(record, series[i].slot);

        if (bytes != RS_UNKNOWN)
            RS_PUSH(&part->rank->samples,
                    (struct rs_sample){rs_rank_intern(part->rank, rs_bytes_of(series[i].name)),
                                       device, time_ns, (double)bytes});
    }
}
