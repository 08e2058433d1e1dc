/* run/tiles.c: cuts a run at even numbers of calls, and finds the clocks to cut each rank by. */
#include "run/tiles.h"

#include "base/memory_limit.h"
#include "base/units.h"
#include "job/job.h"
#include "run/sections.h"

enum {
    /* The graph of a tile takes about 70 MB; its events alone, on one rank, 25 MB. */
    CALLS_OF_A_TILE = 160000,
    FEWEST_CALLS_A_RANK = 256,
    /* Each margin is one more of so many parts. */
    PARTS_OF_A_TILE = 16,
    /* In the tiles that one process has at a time, unless one has more. */
    CALLS_AT_ONCE = 2000000,
    /* The least that a call takes in the job's model, and in its rank alone. */
    MODEL_BYTES = 200,
    EVENT_BYTES = 100
};

/* ---- The densities ---- */

enum {
    ROWS,
    RANKS
};

static const struct rs_schema ranks_schema = {
    "densities",
    (const struct rs_column[]){{"all", .fold = RS_KEY},
                               {"ranks", .fold = RS_SUM},
                               {"calls", .fold = RS_SUM},
                               {"most_calls"},
                               {"forbids_tiles"},
                               {"has_gaps"},
                               {0}},
};

static enum rs_status densities_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                    struct rs_error *error)
{
    bool forbids_tiles = rank->densities.count == 0;
    int64_t calls = 0;

    (void)error;
    for (size_t i = 0; i < rank->densities.count; i++) {
        calls += rank->densities.items[i].calls;
        forbids_tiles |= rank->densities.items[i].forbids_tiles;
    }
    rs_table_add_block(mapping->partials[ROWS], rank->number, rank->densities.items,
                       rank->densities.count * sizeof *rank->densities.items);
    rs_table_add(mapping->partials[RANKS],
                 RS_ROW(rs_int(0), rs_int(1), rs_int(calls), rs_int(calls), rs_int(forbids_tiles),
                        rs_int(rank->untraced_ns > 0)));
    return RS_OK;
}

const struct rs_analysis rs_analysis_densities = {
    .name = "densities",
    .partials = {&rs_blocks_schema, &ranks_schema},
    .needs = RS_FACET_DENSITIES,
    .map = densities_map,
};

typedef RS_VEC(int64_t) times;

/* The times by which another so many calls have begun. A row's calls count at a few points of its
 * time, so that the sums are exact. */
static times list_marks(struct rs_table *blocks, int64_t calls_apart)
{
    enum {
        POINTS = 4,
        /* Ranks that are in step would otherwise all have the same points. */
        SHIFTS = 8
    };
    rs_keys points = {0};
    times marks = {0};
    int64_t calls = 0;

    rs_table_sort_blocks(blocks);
    for (size_t i = 0; i < blocks->blocks.count; i++) {
        const struct rs_density *rows = blocks->blocks.items[i].data;

        for (size_t j = 0; j < blocks->blocks.items[i].size / sizeof *rows; j++) {
            int64_t stride_ns = (rows[j].end_ns - rows[j].start_ns) / POINTS;

            for (int64_t k = 0; k < POINTS && rows[j].calls > 0; k++)
                RS_PUSH(&points, (struct rs_key){rows[j].start_ns + k * stride_ns +
                                                     stride_ns / SHIFTS * (int64_t)(i % SHIFTS),
                                                 (rows[j].calls + k) / POINTS});
        }
    }
    rs_keys_sort(&points);
    for (size_t i = 0; i < points.count; i++)
        for (calls += points.items[i].minor; calls >= calls_apart; calls -= calls_apart)
            RS_PUSH(&marks, points.items[i].major);
    marks.failed |= points.failed;
    RS_VEC_FREE(&points);
    return marks;
}

/* Without margins, for an analysis that matches nothing. */
static void list_tiles(struct rs_table *blocks, int64_t calls, bool has_margins,
                       struct rs_sections *tiles)
{
    times marks = list_marks(blocks, calls / PARTS_OF_A_TILE);
    struct rs_section tile = {RS_SECTION_TILE, .time = {RS_TIME_MIN_NS},
                              .with_margins = {RS_TIME_MIN_NS}};

    for (size_t i = PARTS_OF_A_TILE - 1; i + PARTS_OF_A_TILE / 2 < marks.count;
         i += PARTS_OF_A_TILE) {
        if (marks.items[i] == tile.time.start_ns)
            continue;
        tile.time.end_ns = marks.items[i];
        tile.with_margins.end_ns = marks.items[i + has_margins];
        RS_PUSH(&tiles->list, tile);
        tile.time.start_ns = marks.items[i];
        tile.with_margins.start_ns = marks.items[i - has_margins];
    }
    tile.time.end_ns = tile.with_margins.end_ns = RS_TIME_MAX_NS;
    if (tiles->list.count > 0)
        RS_PUSH(&tiles->list, tile);
    tiles->list.failed |= marks.failed;
    RS_VEC_FREE(&marks);
}

/* ---- The clocks ---- */

static const struct rs_schema clocks_schema = {
    "clocks",
    (const struct rs_column[]){{"rank"}, {"offset_ns"}, {"at_ns"}, {0}},
};

static enum rs_status clocks_sum(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_model *job = rs_job_model_of(finishing->used[0]);

    (void)error;
    for (size_t i = 0; i < job->member_count; i++)
        if (job->members[i].uncertainty_ns != RS_UNKNOWN)
            rs_table_add(finishing->partials[0], RS_ROW(rs_int(job->members[i].rank),
                                                        rs_int(job->members[i].clock.offset_ns),
                                                        rs_int(job->members[i].clock.at_ns)));
    return RS_OK;
}

const struct rs_analysis rs_analysis_section_clocks = {
    .name = "clocks",
    .uses = {&rs_analysis_job},
    .partials = {&clocks_schema},
    .sum = clocks_sum,
};

static bool has_one_host(const struct rs_job *job)
{
    const char *host = NULL;

    for (size_t i = 0; i < job->sources.count; i++) {
        const struct rs_job_source *source = &job->sources.items[i];

        if (source->parts.count == 0)
            continue;
        if (host && strcmp(host, source->parts.items->origin.host) != 0)
            return false;
        host = source->parts.items->origin.host;
    }
    return true;
}

/* The first measure gives the offsets, and a second one far from it the drifts. */
static void take_clocks(const struct rs_table *table, struct rs_sections *tiles)
{
    bool is_first = tiles->clocks.count == 0;

    for (size_t row = 0, i = 0; row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);
        struct rs_rank_clock seen = {cells[0].number, {cells[2].number, cells[1].number}};

        if (is_first)
            RS_PUSH(&tiles->clocks, seen);
        while (i < tiles->clocks.count && tiles->clocks.items[i].rank < seen.rank)
            i++;
        if (i == tiles->clocks.count || tiles->clocks.items[i].rank != seen.rank)
            continue;

        struct rs_clock *clock = &tiles->clocks.items[i].clock;
        double drift = ((double)seen.clock.offset_ns - (double)clock->offset_ns) /
                       ((double)seen.clock.at_ns - (double)clock->at_ns);
        clock->drift = fabs(drift) <= RS_DRIFT_MAX ? drift : 0;
    }
}

/* Hosts' clocks may differ by more than a margin. The last calls of all ranks belong together
 * whatever their times, and then say where the calls of an early tile are. */
static enum rs_status find_clocks(struct rs_job *job, const struct rs_settings *settings,
                                  int64_t calls_a_rank, struct rs_error *error,
                                  struct rs_sections *tiles)
{
    struct rs_interval all = job->read_options.excerpt.has_time
                                 ? job->read_options.excerpt.time
                                 : (struct rs_interval){RS_TIME_MIN_NS, RS_TIME_MAX_NS};
    int64_t ends_ns[] = {RS_TIME_MAX_NS, tiles->list.items->time.end_ns};
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < RS_COUNT(ends_ns) && status == RS_OK; i++) {
        struct rs_section section = {RS_SECTION_LATEST, .time = {all.start_ns, ends_ns[i]},
                                     calls_a_rank};
        struct rs_sections probe = *tiles;
        struct rs_sums sums = {0};

        probe.analysis = &rs_analysis_section_clocks;
        probe.list.items = &section;
        probe.list.count = 1;
        status = rs_job_sum_sections(job, &probe, settings, error, &sums);
        if (status == RS_OK)
            take_clocks(sums.partials[0], tiles);
        rs_sums_free(&sums);
    }
    return status;
}

/* ---- The choice ---- */

static bool has_model(const struct rs_schedule *schedule)
{
    return rs_schedule_position(schedule, &rs_analysis_job) < schedule->count;
}

/* Of so many calls that are held at once. */
static double share_that_fits(const struct rs_schedule *schedule, int64_t calls)
{
    return (double)rs_memory_limit_bytes() /
           ((double)calls * (has_model(schedule) ? MODEL_BYTES : EVENT_BYTES));
}

bool rs_job_may_need_tiles(const struct rs_job *job, const struct rs_schedule *schedule)
{
    const struct rs_reader *reader = NULL;
    int64_t held = 0;

    for (size_t i = 0; i < job->sources.count; i++) {
        const struct rs_job_source *source = &job->sources.items[i];
        /* The estimate takes a call for two words of a trace, and it may have one. */
        int64_t calls = 2 * source->source.inputs[0]->probe.calls;

        if (reader && source->reader && source->reader != reader)
            return false;
        reader = source->reader ? source->reader : reader;
        held = has_model(schedule) ? rs_add(held, calls) : rs_max(held, calls);
    }
    return held > RS_MOST_CALLS && rs_needs_complete(schedule->needs) & RS_FACET_EVENTS &&
           !(schedule->needs & RS_FACET_WINDOWS) &&
           (schedule->analyses[schedule->count - 1]->adds_up ||
            share_that_fits(schedule, held) < 1);
}

/* `share` of the calls would fit. */
static enum rs_status refuse(const struct rs_job *job, const struct rs_analysis *analysis,
                             struct rs_table **densities, double share, struct rs_error *error)
{
    enum {
        PARTS = 4
    };
    int64_t calls = rs_table_get(densities[RANKS], 0, "calls").number;
    int64_t origin_ns = rs_job_origin_ns(job);
    times marks = list_marks(densities[ROWS], rs_max(llround((double)calls * share) / PARTS, 1));
    int64_t end_ns = marks.count > 0 ? marks.items[0] : origin_ns;

    RS_VEC_FREE(&marks);
    return rs_fail(error, RS_BAD_INPUT,
                   "%s would hold all %s calls at once, which do not fit in %s of memory; choose a "
                   "part of the run, as with --time %.3fs-%.3fs",
                   analysis->name, rs_human_count(calls).text,
                   rs_human_bytes(rs_memory_limit_bytes()).text, (double)job->time.start_ns / 1e9,
                   (double)(end_ns - origin_ns) / 1e9);
}

enum rs_status rs_job_choose_tiles(struct rs_job *job, const struct rs_schedule *schedule,
                                   struct rs_table **densities, struct rs_error *error,
                                   struct rs_sections *tiles)
{
    const struct rs_analysis *analysis = tiles->analysis = schedule->analyses[schedule->count - 1];
    const struct rs_table *sums = densities[RANKS];
    bool matches = has_model(schedule);
    int64_t ranks = rs_table_get(sums, 0, "ranks").number;
    int64_t calls = rs_table_get(sums, 0, "calls").number;
    int64_t held = matches ? calls : rs_table_get(sums, 0, "most_calls").number;

    if (held <= RS_MOST_CALLS)
        return RS_OK;

    int64_t a_tile = matches ? rs_max(CALLS_OF_A_TILE, FEWEST_CALLS_A_RANK * ranks)
                             : calls / (held / CALLS_OF_A_TILE);
    if (analysis->adds_up && job->steps.count == 0 &&
        !rs_table_get(sums, 0, "forbids_tiles").number &&
        analysis->adds_up(schedule->settings, rs_table_get(sums, 0, "has_gaps").number))
        list_tiles(densities[ROWS], a_tile, matches, tiles);
    if (tiles->list.failed)
        return rs_fail_memory(error);
    if (tiles->list.count == 0) {
        double share = share_that_fits(schedule, held);

        return share < 1 ? refuse(job, analysis, densities, share, error) : RS_OK;
    }
    tiles->most_at_once = matches ? (size_t)rs_max(CALLS_AT_ONCE / a_tile, 1) : 0;
    return matches && !has_one_host(job)
               ? find_clocks(job, schedule->settings, a_tile / ranks / 2, error, tiles)
               : RS_OK;
}
