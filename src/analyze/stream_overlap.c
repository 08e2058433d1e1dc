/* analyze/stream_overlap.c: points out kernels that overlap on one stream. */
#include "analyze/analysis.h"
#include "base/sort.h"
#include "base/units.h"

static const struct rs_schema overlaps = {
    "overlaps",
    (const struct rs_column[]){{"rank", RS_INT}, {"count", RS_COUNTED}, {"ns", RS_DURATION}, {0}},
};

static enum rs_status overlap_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                  struct rs_error *error)
{
    const struct rs_events *events = &rank->events;
    rs_keys kernels = {0};
    int64_t count = 0, overlap_ns = 0, busy_until_ns = 0;

    for (uint32_t i = 0; i < events->count; i++)
        if (events->kind[i] == RS_KIND_KERNEL || events->kind[i] == RS_KIND_COMM_KERNEL)
            RS_PUSH(&kernels, (struct rs_key){events->track[i], events->start_ns[i], i});
    rs_keys_sort(&kernels);
    for (size_t i = 0; i < kernels.count; i++) {
        struct rs_key kernel = kernels.items[i];
        int64_t end_ns = rs_events_end_ns(events, kernel.item);

        if (i == 0 || kernel.major != kernels.items[i - 1].major)
            busy_until_ns = kernel.minor;
        if (rs_min(busy_until_ns, end_ns) > kernel.minor) {
            count++;
            overlap_ns = rs_add(overlap_ns, rs_min(busy_until_ns, end_ns) - kernel.minor);
        }
        busy_until_ns = rs_max(busy_until_ns, end_ns);
    }
    if (count > 0)
        rs_table_add(mapping->partials[0],
                     RS_ROW(rs_int(rank->number), rs_int(count), rs_int(overlap_ns)));

    bool failed = kernels.failed;
    RS_VEC_FREE(&kernels);
    return failed ? rs_fail_memory(error) : RS_OK;
}

static enum rs_status overlap_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table *table = finishing->partials[0];
    int64_t count = 0, overlap_ns = 0;

    (void)error;
    for (size_t row = 0; row < table->row_count; row++) {
        count += rs_table_get(table, row, "count").number;
        overlap_ns = rs_add(overlap_ns, rs_table_get(table, row, "ns").number);
    }
    if (count > 0)
        rs_messages_add(&finishing->result->warnings, NULL,
                        "on %s, %s kernel%s overlap%s an earlier one of the same stream, by %s in "
                        "all (dependent launch, or late end stamps); tally counts that time "
                        "twice, breakdown once",
                        rs_describe_ranks(table, finishing->scratch), rs_human_count(count).text,
                        rs_plural(count), count == 1 ? "s" : "", rs_human_time(overlap_ns).text);
    return RS_OK;
}

const struct rs_analysis rs_analysis_stream_overlap = {
    .name = "stream-overlap",
    .partials = {&overlaps},
    .needs = RS_FACET_EVENTS,
    .map = overlap_map,
    .finish = overlap_finish,
};
