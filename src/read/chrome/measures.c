/* read/chrome/measures.c: hardware counters, counter tracks and memory in use. */
#include "read/chrome/part.h"
#include "read/counter_feed.h"

static struct rs_json_cursor enter_args(const struct rs_json_record *record)
{
    struct rs_json_value whole = {record->text.data, (uint32_t)record->text.size, RS_JSON_OBJECT};

    return rs_json_enter(rs_json_member(whole, "args"));
}

void rs_chrome_take_counters(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_rank *rank = part->rank;

    rank->facets |= RS_FACET_COUNTERS;
    if (!rs_rank_needs(rank, RS_FACET_COUNTERS))
        return;

    struct rs_counter_feed feed = {rank};
    struct rs_dispatch dispatch =
        rs_dispatch_of(rs_chrome_intern(part, rs_json_get(record, RS_CHROME_NAME)),
                       rs_chrome_small(rs_chrome_int(record, RS_CHROME_PID)), part->dispatches++);
    struct rs_json_cursor args = enter_args(record);

    for (struct rs_json_value key, value; rs_json_next_member(&args, &key, &value);) {
        struct rs_amount amount = rs_amount_parse(rs_json_bytes(value), 0);
        struct rs_bytes name = rs_strings_get(&rank->strings, rs_chrome_intern(part, key));

        if (!isnan(amount.real) && !rs_bytes_is(name, "External id"))
            rs_feed_value(&feed, rs_feed_counter(&feed, name, rs_bytes_of(""), false), amount);
    }
    /* The range's own times are made up by the profiler, so the dispatch has no duration. */
    rs_feed_dispatch(&feed, &dispatch);
    rs_feed_free(&feed);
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
        struct rs_sample sample = {name, RS_NONE, time_ns,
                                   rs_amount_parse(rs_json_bytes(value), 0).real};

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

static int32_t memory_of(const struct rs_json_record *record)
{
    return rs_chrome_int(record, RS_CHROME_MEMORY_DEVICE_TYPE) == 0
               ? RS_HOST_MEMORY
               : rs_chrome_small(rs_chrome_int(record, RS_CHROME_MEMORY_DEVICE));
}

void rs_chrome_take_refusal(struct rs_chrome_part *part, const struct rs_json_record *record,
                            int64_t time_ns)
{
    struct rs_allocation refusal = {time_ns, RS_UNKNOWN, rs_chrome_int(record, RS_CHROME_BYTES),
                                    memory_of(record)};

    if (!rs_rank_needs(part->rank, RS_FACET_MEMORY) || refusal.bytes < 0)
        return;
    refusal.track = rs_chrome_thread_of(part, record);
    RS_PUSH(&part->rank->refusals, refusal);
}

void rs_chrome_take_memory(struct rs_chrome_part *part, const struct rs_json_record *record,
                           int64_t time_ns)
{
    bool on_host = memory_of(record) == RS_HOST_MEMORY;
    struct rs_memory_change change = {
        .time_ns = time_ns,
        .address = rs_chrome_int(record, RS_CHROME_ADDRESS),
        .bytes =
            rs_json_has(record, RS_CHROME_ADDRESS) ? rs_chrome_int(record, RS_CHROME_BYTES) : 0,
        .allocated_bytes = rs_chrome_int(record, RS_CHROME_ALLOCATED),
        .reserved_bytes = on_host ? RS_UNKNOWN : rs_chrome_int(record, RS_CHROME_RESERVED),
        .device = memory_of(record),
        .track = rs_rank_needs(part->rank, RS_FACET_ALLOCATIONS) ? rs_chrome_thread_of(part, record)
                                                                 : RS_NO_TRACK,
    };

    if (change.device != RS_NONE && rs_wants_memory(part->rank) &&
        (change.allocated_bytes != RS_UNKNOWN || change.reserved_bytes != RS_UNKNOWN ||
         change.bytes))
        RS_PUSH(&part->memory_changes, change);
}
