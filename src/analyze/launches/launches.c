/* analyze/launches/launches.c: why each device idles, and how its work is queued. */
#include "analyze/launches/partials.h"
#include "base/units.h"
#include "job/blind_spots.h"

/* clang-format off */
#define QUEUE_COLUMNS \
    {"span_ns", RS_DURATION, "span"}, \
    {"idle_ns", RS_DURATION, "idle"}, \
    {"host_late_ns", RS_DURATION, "host late"}, \
    {"slow_call_ns", RS_DURATION, "slow call"}, \
    {"stream_wait_ns", RS_DURATION, "stream wait"}, \
    {"short_gaps_ns", RS_DURATION, "short gaps"}, \
    {"unknown_ns", RS_DURATION, "unknown"}, \
    {"events", RS_COUNTED}, \
    {"launches", RS_COUNTED}, \
    {"call_ns", RS_DURATION}, \
    {"delay_ns", RS_DURATION}, \
    {"delay_max_ns", RS_DURATION}, \
    {"queue_mean", RS_REAL, "queue"}, \
    {"queue_max", RS_COUNTED, "max"}
/* clang-format on */

static const struct rs_schema devices = {
    "launches",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        QUEUE_COLUMNS,
        {"delay_p50_ns", RS_DURATION, "delay p50"},
        {"delay_p99_ns", RS_DURATION, "p99"},
        {"host", RS_TEXT},
        {"shows_copies", RS_BOOL}, /* for a note, and then removed */
        {0},
    },
    "Why the device idles",
};

static const struct rs_schema streams = {
    "streams",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT, "device"},
        {"stream", RS_INT},
        {"name", RS_TEXT, "stream"},
        QUEUE_COLUMNS,
        {0},
    },
    "Why each stream idles",
};

struct row {
    union rs_cell cells[RS_COLUMNS_MAX];
    size_t count;
};

static void append(struct row *row, struct rs_row more)
{
    memcpy(row->cells + row->count, more.cells, more.count * sizeof *more.cells);
    row->count += more.count;
}

static union rs_cell if_launched(const struct rs_queue *queue, int64_t value)
{
    return rs_int(queue->launched > 0 ? value : RS_UNKNOWN);
}

static void append_queue(struct row *row, const struct rs_queue *queue)
{
    int64_t idle_ns = 0;

    for (int cause = 0; cause < RS_CAUSES; cause++)
        idle_ns += queue->idle_ns[cause];
    append(row, RS_ROW(rs_int(queue->span_ns), rs_int(idle_ns)));
    for (int cause = 0; cause < RS_CAUSE_UNKNOWN; cause++)
        append(row, RS_ROW(if_launched(queue, queue->idle_ns[cause])));
    append(row, RS_ROW(rs_int(queue->idle_ns[RS_CAUSE_UNKNOWN]), rs_int(queue->work),
                       rs_int(queue->launched), if_launched(queue, queue->call_ns),
                       if_launched(queue, queue->delay_ns), if_launched(queue, queue->delay_max_ns),
                       rs_real(rs_ratio(queue->depth_sum, queue->launched)),
                       if_launched(queue, queue->depth_max)));
}

static bool map_device(struct rs_launching *launching, int64_t short_gap_ns)
{
    const struct rs_rank *rank = launching->rank;
    struct rs_device_gaps *found = &launching->found;
    struct row row = {{rs_int(rank->number), rs_id(launching->device)}, 2};
    bool succeeded = rs_gaps_find(launching->threads, launching->work, launching->work_count,
                                  short_gap_ns, found) &&
                     rs_holdups_map(launching) && rs_syncs_charge(launching) &&
                     rs_pageable_map(launching);

    append_queue(&row, &found->queue);
    append(&row, RS_ROW(rs_int(found->delay_p50_ns), rs_int(found->delay_p99_ns),
                        rs_text(rs_rank_text(rank, rank->host))));
    append(&row, RS_ROW(rs_int(rs_rank_shows(rank, RS_KIND_COPY))));
    rs_table_add(launching->mapping->partials[RS_LAUNCHES_DEVICES],
                 (struct rs_row){row.cells, row.count});
    for (size_t i = 0; i < found->streams.count; i++) {
        struct rs_track track = rank->tracks.items[found->streams.items[i].track];

        row.count = 2;
        append(&row, RS_ROW(rs_int(track.id), rs_text(rs_rank_text(rank, track.name))));
        append_queue(&row, &found->streams.items[i].queue);
        rs_table_add(launching->mapping->partials[RS_LAUNCHES_STREAMS],
                     (struct rs_row){row.cells, row.count});
    }
    rs_gaps_free(found);
    return succeeded;
}

static int64_t short_gap_of(const struct rs_settings *settings)
{
    const char *text = rs_settings_text(settings, "short-gap");

    return text ? rs_parse_duration(rs_bytes_of(text)) : RS_SHORT_GAP_NS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the interface's */
static enum rs_status launches_prepare(const struct rs_settings *settings, struct rs_error *error,
                                       unsigned *needs)
{
    (void)needs;
    if (short_gap_of(settings) < 0)
        return rs_fail(error, RS_BAD_USAGE,
                       "--short-gap takes a time with its unit, like 30us, not '%s'",
                       rs_settings_text(settings, "short-gap"));
    return RS_OK;
}

static enum rs_status launches_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                   struct rs_error *error)
{
    const struct rs_events *events = &rank->events;
    bool per_rank = rs_settings_has(mapping->settings, "per-rank");
    struct rs_launching launching = {rank, mapping, rs_id(per_rank ? rank->number : RS_NONE)};
    rs_keys work = {0};

    if (!rs_rank_has_device_work(rank) || !rs_rank_shows(rank, RS_KIND_KERNEL))
        return RS_OK;
    for (uint32_t i = 0; i < events->count; i++)
        if (rs_kind_is_device_work(events->kind[i]))
            RS_PUSH(&work, (struct rs_key){rs_rank_device_of(rank, i), events->start_ns[i], i});
    rs_keys_sort(&work);

    struct rs_outline *outline = rs_outline_of(rank, mapping);
    launching.threads = outline ? &outline->threads : NULL;

    bool succeeded = outline && rs_syncs_list(&launching) && !work.failed;
    for (size_t first = 0; succeeded && first < work.count; first += launching.work_count) {
        launching.work = &work.items[first];
        launching.device = (int32_t)launching.work->major;
        launching.work_count = rs_keys_count_up_to(&work, launching.device, INT64_MAX) - first;
        succeeded = map_device(&launching, short_gap_of(mapping->settings));
    }
    if (succeeded)
        rs_syncs_map(&launching);
    RS_VEC_FREE(&launching.syncs);
    RS_VEC_FREE(&work);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static void add_notes(struct rs_finishing *finishing, const struct rs_table *table)
{
    const struct rs_schema listed = {"ranks", (const struct rs_column[]){{"rank", RS_INT}, {0}}};
    static const char *const notes[][2] = {
        {"No kernels are recorded on", "there is no device to explain. For the host's time, see "
                                       "'rankscope critical-path'."},
        {"No launch calls on", "the causes are unknown. Record the runtime's calls as well."},
        {"Some device events have no launch call on",
         "the gaps before them count as unknown. Mostly they were launched before the capture."},
        {"No record of copies on", "idle includes the time in which only copies run."},
    };
    struct rs_table *ranks[] = {rs_table_create(&listed), rs_table_create(&listed),
                                rs_table_create(&listed), rs_table_create(&listed)};
    size_t row = 0;

    for (size_t entry = 0; entry < finishing->ranks->row_count; entry++) {
        union rs_cell rank = rs_table_get(finishing->ranks, entry, "rank");
        int64_t events = 0, launches = 0;

        for (; row < table->row_count && rs_table_row(table, row)->number == rank.number; row++) {
            events += rs_table_get(table, row, "events").number;
            launches += rs_table_get(table, row, "launches").number;
            if (!rs_table_get(table, row, "shows_copies").number)
                rs_table_add(ranks[3], RS_ROW(rank));
        }
        if (events == 0 || launches < events)
            rs_table_add(ranks[(events > 0) + (launches > 0)], RS_ROW(rank));
    }
    for (size_t i = 0; i < RS_COUNT(ranks); i++) {
        finishing->scratch->failed |= rs_table_failed(ranks[i]);
        if (ranks[i] && ranks[i]->row_count > 0)
            rs_messages_add(&finishing->result->notes, NULL, "%s %s: %s", notes[i][0],
                            rs_describe_ranks(ranks[i], finishing->scratch), notes[i][1]);
        rs_table_destroy(ranks[i]);
    }
}

static enum rs_status launches_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const struct {
        const char *order;
        size_t top;
        bool sums_ranks;
    } layouts[] = {
        [RS_LAUNCHES_DEVICES] = {"rank,device", 16},
        [RS_LAUNCHES_HOLDUPS] = {"-idle_ns", 8, true},
        [RS_LAUNCHES_GAPS] = {"-idle_ns", 5},
        [RS_LAUNCHES_SYNCS] = {"-cost_ns,-total_ns", 5, true},
        [RS_LAUNCHES_PAGEABLE] = {"-exposed_ns,-total_ns", 5, true},
        [RS_LAUNCHES_STREAMS] = {"rank,device,stream", 8},
    };

    for (size_t i = 0; i < RS_COUNT(layouts); i++) {
        struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[i]);

        if (!table)
            return rs_fail_memory(error);
        rs_table_sort(table, layouts[i].order);
        table->top = layouts[i].top;
        if (layouts[i].sums_ranks && !rs_settings_has(finishing->settings, "per-rank"))
            rs_table_remove_column(table, "rank");
    }

    struct rs_table *table = finishing->result->tables.items[0];
    struct rs_table *by_stream = finishing->result->tables.items[RS_LAUNCHES_STREAMS];

    /* With one stream a device, it would only repeat the first table. */
    by_stream->only_on_request = by_stream->row_count == table->row_count;
    add_notes(finishing, table);
    rs_table_remove_column(table, "shows_copies");
    return RS_OK;
}

const struct rs_analysis rs_analysis_device_gaps = {
    .name = "gaps",
    .partials = {&devices, &rs_launches_holdups, &rs_launches_gaps, &rs_launches_syncs,
                 &rs_launches_pageable, &streams},
    .needs = RS_OUTLINE_NEEDS,
    .prepare = launches_prepare,
    .map = launches_map,
    .finish = launches_finish,
};
