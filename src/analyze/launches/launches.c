/* analyze/launches/launches.c: why each device idles, and how its work is queued. */
#include "analyze/blind_spots.h"
#include "analyze/launches/partials.h"
#include "base/units.h"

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

#define LOSS_COLUMNS(loss) \
    {loss "_ns", RS_DURATION}, {loss "_largest_ns", RS_DURATION}, {loss "_place", RS_TEXT}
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
        /* The rest is for notes and findings, and is then removed. */
        {"shows_copies", RS_BOOL},
        LOSS_COLUMNS("late"),
        LOSS_COLUMNS("sync"),
        LOSS_COLUMNS("pageable"),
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

static void append_loss(struct row *row, const struct rs_rank *rank, struct rs_loss loss,
                        struct rs_arena *arena)
{
    const char *op = rs_rank_text(rank, loss.op), *annotation = rs_rank_text(rank, loss.annotation);
    const char *place = NULL;

    if (op && annotation)
        place = rs_arena_printf(arena, "%.80s under %.80s", op, annotation);
    else if (op || annotation)
        place = rs_arena_printf(arena, "%.120s", op ? op : annotation);
    append(row, RS_ROW(rs_int(loss.total_ns), rs_int(loss.largest_ns), rs_text(place)));
}

static bool map_device(struct rs_launching *launching, int64_t short_gap_ns)
{
    const struct rs_rank *rank = launching->rank;
    struct rs_device_gaps *found = &launching->found;
    struct rs_loss losses[3] = {0};
    struct rs_arena arena = {0};
    struct row row = {{rs_int(rank->number), rs_id(launching->device)}, 2};
    bool succeeded =
        rs_gaps_find(rank, launching->work, launching->work_count, short_gap_ns, found) &&
        rs_holdups_map(launching, &losses[0]) && rs_syncs_charge(launching, &losses[1]) &&
        rs_pageable_map(launching, &losses[2]);

    append_queue(&row, &found->queue);
    append(&row, RS_ROW(rs_int(found->delay_p50_ns), rs_int(found->delay_p99_ns),
                        rs_text(rs_rank_text(rank, rank->host))));
    append(&row, RS_ROW(rs_int(rs_rank_shows(rank, RS_KIND_COPY))));
    for (size_t i = 0; i < RS_COUNT(losses); i++)
        append_loss(&row, rank, losses[i], &arena);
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
    succeeded = succeeded && !arena.failed;
    rs_arena_free(&arena);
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

    bool succeeded =
        rs_threads_make(rank, &launching.threads) && rs_syncs_list(&launching) && !work.failed;
    for (size_t first = 0; succeeded && first < work.count; first += launching.work_count) {
        launching.work = &work.items[first];
        launching.device = (int32_t)launching.work->major;
        launching.work_count = rs_keys_count_up_to(&work, launching.device, INT64_MAX) - first;
        succeeded = map_device(&launching, short_gap_of(mapping->settings));
    }
    if (succeeded)
        rs_syncs_map(&launching);
    rs_threads_free(&launching.threads);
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
    rs_launches_find(finishing, table);
    if (!finishing->is_used)
        add_notes(finishing, table);
    while (strcmp(table->columns[table->column_count - 1].name, "host") != 0)
        rs_table_remove_column(table, table->columns[table->column_count - 1].name);
    return RS_OK;
}

const struct rs_analysis rs_analysis_launches = {
    .name = "launches",
    .summary = "why the device idles: late launches, waits, synchronisations, pageable copies",
    .help =
        "Splits the idle time of each device, and of each stream, by what the work that ends a\n"
        "gap was doing when the gap began:\n"
        "  host late    its launch call had not begun\n"
        "  slow call    that call had begun, and lasted through most of the gap\n"
        "  stream wait  it was queued, and waited for another stream, device or process\n"
        "  short gaps   it was queued, and started within 30 us\n"
        "  unknown      the input has no launch call for it\n"
        "Delay is from a launch call's return to its work's start. Queue is the work that has\n"
        "been launched and has not started, as each launch leaves it.\n"
        "The tables are launches, holdups, gaps, syncs, pageable, streams and findings.\n"
        "\n"
        "Examples:\n"
        "  rankscope launches traces/\n"
        "  rankscope launches traces/ --ranks 3 --steps 5 --table gaps --top 20",
    .options =
        (const struct rs_option[]){
            {"per-rank", NULL, "holdups, syncs and pageable copies for each rank"},
            {"short-gap", "TIME", "queued work that starts sooner did not wait (default 30us)"},
            {0},
        },
    .partials = {&devices, &rs_launches_holdups, &rs_launches_gaps, &rs_launches_syncs,
                 &rs_launches_pageable, &streams},
    .needs = RS_FACET_EVENTS | RS_NEED_CAUSES,
    .prepare = launches_prepare,
    .map = launches_map,
    .finish = launches_finish,
};
