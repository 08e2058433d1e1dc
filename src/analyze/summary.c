/* analyze/summary.c: one screen: the job, findings in order of cost, and where the time went. */
#include "analyze/analysis.h"
#include "base/sort.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    BREAKDOWN,
    TALLY
};

/* A finding must cost at least this part of the span. */
static const double NOTABLE = 0.1;

static const struct rs_schema summary = {
    "summary",
    (const struct rs_column[]){
        {"kind", RS_TEXT},
        {"rank", RS_INT},
        {"cost_ns", RS_DURATION},
        {"message", RS_TEXT},
        {"next", RS_TEXT},
        {0},
    },
};

struct diagnosis {
    const struct rs_table *times;
    struct rs_table *findings;
    const char *paths;
    struct rs_arena *scratch;
    bool *is_blamed; /* by row */
};

static int64_t time_ns(const struct diagnosis *diagnosis, size_t row, const char *column)
{
    return rs_table_get(diagnosis->times, row, column).number;
}

static void add_finding(const struct diagnosis *diagnosis, const char *kind, int64_t rank,
                        int64_t cost_ns, const char *message, const char *command,
                        const char *options)
{
    rs_table_add(diagnosis->findings,
                 RS_ROW(rs_text(kind), rs_id(rank), rs_int(cost_ns), rs_text(message),
                        rs_text(rs_arena_printf(diagnosis->scratch, "rankscope %s %s %s", command,
                                                diagnosis->paths, options))));
}

/* Over the rows that know it, and whose loss no other finding has told. */
static void find_share(const struct diagnosis *diagnosis, const char *column, const char *kind,
                       const char *what, const char *command, const char *options)
{
    double part_ns = 0, span_ns = 0, rows = 0;

    for (size_t row = 0; row < diagnosis->times->row_count; row++) {
        if (diagnosis->is_blamed[row] || time_ns(diagnosis, row, column) == RS_UNKNOWN ||
            time_ns(diagnosis, row, "span_ns") == RS_UNKNOWN)
            continue;
        part_ns += (double)time_ns(diagnosis, row, column);
        span_ns += (double)time_ns(diagnosis, row, "span_ns");
        rows++;
    }
    if (span_ns <= 0 || part_ns < NOTABLE * span_ns)
        return;

    int64_t mean_ns = (int64_t)(part_ns / rows);
    add_finding(diagnosis, kind, RS_NONE, mean_ns,
                rs_arena_printf(diagnosis->scratch, "%s for %s of the span: %s%s.", what,
                                rs_human_percent(part_ns / span_ns).text,
                                rs_human_time(mean_ns).text, rows > 1 ? " on average" : ""),
                command, options);
}

/* The time that a row does not spend waiting on others. */
static int64_t own_ns(const struct diagnosis *diagnosis, size_t row)
{
    int64_t span_ns = time_ns(diagnosis, row, "span_ns");
    int64_t exposed_ns = time_ns(diagnosis, row, "exposed_comm_ns");

    return span_ns == RS_UNKNOWN || exposed_ns == RS_UNKNOWN ? RS_UNKNOWN : span_ns - exposed_ns;
}

static int64_t excess_ns(const struct diagnosis *diagnosis, size_t row, size_t typical,
                         const char *column)
{
    int64_t value = time_ns(diagnosis, row, column), usual = time_ns(diagnosis, typical, column);

    return value == RS_UNKNOWN || usual == RS_UNKNOWN ? 0 : value - usual;
}

static void compare_with_typical(const struct diagnosis *diagnosis, size_t row, size_t typical)
{
    int64_t rank = time_ns(diagnosis, row, "rank"), peer = time_ns(diagnosis, typical, "rank");
    /* Both signs must show: a capture that began late also has less waiting. */
    int64_t cost_ns = rs_min(own_ns(diagnosis, row) - own_ns(diagnosis, typical),
                             -excess_ns(diagnosis, row, typical, "exposed_comm_ns"));
    bool computes = excess_ns(diagnosis, row, typical, "compute_ns") >=
                    excess_ns(diagnosis, row, typical, "idle_ns");
    const char *column = computes ? "compute_ns" : "idle_ns";

    if (rank == peer || !(rs_ratio(cost_ns, time_ns(diagnosis, typical, "span_ns")) >= NOTABLE))
        return;
    diagnosis->is_blamed[row] = true;
    add_finding(diagnosis, "slow-rank", rank, cost_ns,
                rs_arena_printf(
                    diagnosis->scratch,
                    "Rank %" PRId64 " probably holds the others back: it %s for %s and waits "
                    "in communication for %s, against %s and %s on a typical rank (%" PRId64 ").",
                    rank, computes ? "computes" : "is idle",
                    rs_human_time(time_ns(diagnosis, row, column)).text,
                    rs_human_time(time_ns(diagnosis, row, "exposed_comm_ns")).text,
                    rs_human_time(time_ns(diagnosis, typical, column)).text,
                    rs_human_time(time_ns(diagnosis, typical, "exposed_comm_ns")).text, peer),
                "tally",
                rs_arena_printf(diagnosis->scratch, "--per-rank --ranks %" PRId64 ",%" PRId64,
                                rs_min(rank, peer), rs_max(rank, peer)));
}

/* The others wait for a slow rank inside their collectives, so it is the one that waits least. */
static void find_slow_ranks(const struct diagnosis *diagnosis)
{
    enum {
        MOST = 3
    };
    rs_keys rows = {0};

    for (uint32_t row = 0; row < diagnosis->times->row_count; row++)
        if (own_ns(diagnosis, row) != RS_UNKNOWN)
            RS_PUSH(&rows, (struct rs_key){own_ns(diagnosis, row), 0, row});
    rs_keys_sort(&rows);
    for (size_t i = 1; i <= MOST && i <= rows.count / 2; i++)
        compare_with_typical(diagnosis, rows.items[rows.count - i].item,
                             rows.items[(rows.count - 1) / 2].item);
    diagnosis->scratch->failed |= rows.failed;
    RS_VEC_FREE(&rows);
}

static void add_headline(struct rs_finishing *finishing)
{
    const struct rs_table *ranks = finishing->ranks;
    int64_t world_size = 0, events = 0, steps = 0;
    const char *of_world = "", *in_steps = "";

    for (size_t row = 0; row < ranks->row_count; row++) {
        world_size = rs_max(world_size, rs_table_get(ranks, row, "world_size").number);
        events = rs_add(events, rs_table_get(ranks, row, "events").number);
        steps = rs_max(steps, rs_table_get(ranks, row, "steps").number);
    }
    if (world_size > (int64_t)ranks->row_count)
        of_world = rs_arena_printf(finishing->scratch, " of %" PRId64, world_size);
    if (steps > 0)
        in_steps =
            rs_arena_printf(finishing->scratch, ", %" PRId64 " step%s", steps, rs_plural(steps));
    rs_messages_add(&finishing->result->headlines, NULL, "%.200s: %zu%s rank%s%s, %s event%s",
                    finishing->paths, ranks->row_count, of_world,
                    rs_plural(rs_max(world_size, (int64_t)ranks->row_count)), in_steps,
                    rs_human_count(events).text, rs_plural(events));
}

/* Text shows the kernels, or else the first domain that has rows. */
static void show_leading_domain(struct rs_table *tally)
{
    static const char *const titles[][2] = {{"kernel", "Top kernels, over all ranks"},
                                            {"op", "Top operators, over all ranks"},
                                            {"api", "Top calls, over all ranks"}};

    tally->top = 8;
    for (size_t i = 0; i < RS_COUNT(titles); i++) {
        for (size_t row = 0; row < tally->row_count; row++) {
            if (strcmp(rs_table_get(tally, row, "domain").text, titles[i][0]) == 0) {
                tally->only_section = titles[i][0];
                tally->title = titles[i][1];
                return;
            }
        }
    }
}

static enum rs_status summary_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    struct rs_table *findings = rs_result_add(result, &summary);
    struct rs_table *times = rs_result_copy(result, finishing->used[BREAKDOWN]->tables.items[0]);
    struct rs_table *tally = rs_result_copy(result, finishing->used[TALLY]->tables.items[0]);
    struct diagnosis diagnosis = {times, findings, finishing->paths, finishing->scratch};

    if (!findings || !times || !tally)
        return rs_fail_memory(error);
    diagnosis.is_blamed = RS_NEW(finishing->scratch, bool, times->row_count);
    if (!diagnosis.is_blamed)
        return rs_fail_memory(error);
    add_headline(finishing);
    find_slow_ranks(&diagnosis);
    /* With a slow rank, the exposed communication is the same loss seen from the other side. */
    if (findings->row_count == 0)
        find_share(&diagnosis, "exposed_comm_ns", "exposed-comm",
                   "Communication runs with no computation to hide it", "breakdown", "--per-step");
    find_share(&diagnosis, "idle_ns", "idle", "Nothing runs", "tally",
               "--domain api,op,annotation");
    find_share(&diagnosis, "memory_ns", "memory", "Only copies run", "tally", "--domain copy");
    rs_table_sort(findings, "-cost_ns");
    findings->is_findings = true;
    if (findings->row_count == 0)
        rs_messages_add(&result->headlines, NULL, "Nothing stands out.");
    times->top = 16;
    show_leading_domain(tally);
    return RS_OK;
}

const struct rs_analysis rs_analysis_summary = {
    .name = "summary",
    .summary = "one screen: findings, where the time went, and the top kernels (the default)",
    .help =
        "Reads the traces once and lists what costs at least a tenth of the span, each with the\n"
        "command to run next. `rankscope PATH...` is short for it.\n"
        "\n"
        "Example:\n"
        "  rankscope traces/",
    .uses = {&rs_analysis_breakdown, &rs_analysis_tally},
    .finish = summary_finish,
};
