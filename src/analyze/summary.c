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

/* A rank's row of the breakdown. */
struct subject {
    int64_t rank, span_ns, compute_ns, exposed_ns, idle_ns;
    int64_t own_ns; /* the time that it does not spend waiting on others */
    size_t row;
    bool is_blamed;
};

struct diagnosis {
    const struct rs_finishing *finishing;
    const struct rs_table *times;
    struct rs_table *findings;
    struct subject *subjects;
    size_t count;
};

static int64_t time_ns(const struct diagnosis *diagnosis, size_t row, const char *column)
{
    return rs_table_get(diagnosis->times, row, column).number;
}

static struct subject subject_of(const struct diagnosis *diagnosis, size_t row)
{
    struct subject subject = {time_ns(diagnosis, row, "rank"),
                              time_ns(diagnosis, row, "span_ns"),
                              time_ns(diagnosis, row, "compute_ns"),
                              time_ns(diagnosis, row, "exposed_comm_ns"),
                              time_ns(diagnosis, row, "idle_ns"),
                              RS_UNKNOWN,
                              row};

    if (subject.span_ns != RS_UNKNOWN && subject.exposed_ns != RS_UNKNOWN)
        subject.own_ns = subject.span_ns - subject.exposed_ns;
    return subject;
}

/* Only like is compared with like: each rank's busiest device, hosts only if no rank has a device,
 * and no rank whose file is cut off. */
static void choose_subjects(struct diagnosis *diagnosis)
{
    const struct rs_table *ranks = diagnosis->finishing->ranks;
    bool has_devices = false;
    size_t entry = 0;

    for (size_t row = 0; row < diagnosis->times->row_count; row++)
        has_devices |= time_ns(diagnosis, row, "device") != RS_UNKNOWN;
    for (size_t row = 0; row < diagnosis->times->row_count; row++) {
        struct subject subject = subject_of(diagnosis, row);
        struct subject *last = &diagnosis->subjects[diagnosis->count ? diagnosis->count - 1 : 0];

        while (rs_table_get(ranks, entry, "rank").number != subject.rank)
            entry++;
        if (subject.own_ns == RS_UNKNOWN || rs_table_get(ranks, entry, "cut_off").number ||
            (time_ns(diagnosis, row, "device") != RS_UNKNOWN) != has_devices)
            continue;
        if (diagnosis->count == 0 || last->rank != subject.rank)
            diagnosis->subjects[diagnosis->count++] = subject;
        else if (rs_add(subject.compute_ns, subject.exposed_ns) >
                 rs_add(last->compute_ns, last->exposed_ns))
            *last = subject;
    }
}

static void add_finding(const struct diagnosis *diagnosis, const char *kind, int64_t rank,
                        int64_t cost_ns, const char *message, const char *command,
                        const char *options)
{
    const struct rs_finishing *finishing = diagnosis->finishing;
    const char *inputs = rank == RS_NONE ? finishing->typed.same_ranks : finishing->typed.any_ranks;

    rs_table_add(diagnosis->findings,
                 RS_ROW(rs_text(kind), rs_id(rank), rs_int(cost_ns), rs_text(message),
                        rs_text(rs_arena_printf(finishing->scratch, "rankscope %s %s %s", command,
                                                inputs, options))));
}

/* Over the ranks that know it, and whose loss no other finding has told. */
static void find_share(const struct diagnosis *diagnosis, const char *column, const char *kind,
                       const char *what, const char *command, const char *options)
{
    double part_ns = 0, span_ns = 0, ranks = 0;

    for (size_t i = 0; i < diagnosis->count; i++) {
        const struct subject *subject = &diagnosis->subjects[i];

        if (subject->is_blamed || time_ns(diagnosis, subject->row, column) == RS_UNKNOWN)
            continue;
        part_ns += (double)time_ns(diagnosis, subject->row, column);
        span_ns += (double)subject->span_ns;
        ranks++;
    }
    if (span_ns <= 0 || part_ns < NOTABLE * span_ns)
        return;

    int64_t mean_ns = (int64_t)(part_ns / ranks);
    add_finding(diagnosis, kind, RS_NONE, mean_ns,
                rs_arena_printf(diagnosis->finishing->scratch, "%s for %s of the span: %s%s.", what,
                                rs_human_percent(part_ns / span_ns).text,
                                rs_human_time(mean_ns).text, ranks > 1 ? " on average" : ""),
                command, options);
}

static int64_t excess_ns(int64_t value_ns, int64_t usual_ns)
{
    return value_ns == RS_UNKNOWN || usual_ns == RS_UNKNOWN ? 0 : value_ns - usual_ns;
}

static void blame(const struct diagnosis *diagnosis, struct subject *slow,
                  const struct subject *typical, int64_t cost_ns)
{
    struct rs_arena *scratch = diagnosis->finishing->scratch;
    bool computes = excess_ns(slow->compute_ns, typical->compute_ns) >=
                    excess_ns(slow->idle_ns, typical->idle_ns);

    slow->is_blamed = true;
    add_finding(
        diagnosis, "slow-rank", slow->rank, cost_ns,
        rs_arena_printf(scratch,
                        "Rank %" PRId64 " probably holds the others back: it %s for %s and waits "
                        "in communication for %s, against %s and %s on a typical rank (%" PRId64
                        ").",
                        slow->rank, computes ? "computes" : "is idle",
                        rs_human_time(computes ? slow->compute_ns : slow->idle_ns).text,
                        rs_human_time(slow->exposed_ns).text,
                        rs_human_time(computes ? typical->compute_ns : typical->idle_ns).text,
                        rs_human_time(typical->exposed_ns).text, typical->rank),
        "tally",
        rs_arena_printf(scratch, "--per-rank --ranks %" PRId64 ",%" PRId64,
                        rs_min(slow->rank, typical->rank), rs_max(slow->rank, typical->rank)));
}

/* Sorts the keys and gives the lower of the middle ones. There must be one. */
static struct rs_key median_of(rs_keys *keys)
{
    rs_keys_sort(keys);
    return keys->items[(keys->count - 1) / 2];
}

/* The others wait for a slow rank inside their collectives, so it is the one that waits least. */
static void find_slow_ranks(const struct diagnosis *diagnosis)
{
    enum {
        MOST = 3,
        DEVIATIONS = 3
    };
    rs_keys keys = {0};

    if (diagnosis->count < 2 || !RS_RESERVE(&keys, diagnosis->count)) {
        diagnosis->finishing->scratch->failed |= keys.failed;
        return;
    }
    keys.count = diagnosis->count;
    for (uint32_t i = 0; i < keys.count; i++)
        keys.items[i] = (struct rs_key){diagnosis->subjects[i].own_ns, 0, i};

    const struct subject *typical = &diagnosis->subjects[median_of(&keys).item];
    for (size_t i = 0; i < keys.count; i++)
        keys.items[i].major = llabs(keys.items[i].major - typical->own_ns);

    int64_t deviation_ns = median_of(&keys).major;
    /* Both signs must show: a capture that began late also has less waiting. */
    for (uint32_t i = 0; i < keys.count; i++)
        keys.items[i] =
            (struct rs_key){-rs_min(diagnosis->subjects[i].own_ns - typical->own_ns,
                                    typical->exposed_ns - diagnosis->subjects[i].exposed_ns),
                            0, i};
    rs_keys_sort(&keys);
    for (size_t i = 0; i < MOST && i < keys.count; i++) {
        int64_t cost_ns = -keys.items[i].major;

        if (rs_ratio(cost_ns, typical->span_ns) >= NOTABLE && cost_ns / DEVIATIONS > deviation_ns)
            blame(diagnosis, &diagnosis->subjects[keys.items[i].item], typical, cost_ns);
    }
    diagnosis->finishing->scratch->failed |= keys.failed;
    RS_VEC_FREE(&keys);
}

static bool has_steps(const struct rs_table *ranks)
{
    for (size_t row = 0; row < ranks->row_count; row++)
        if (rs_table_get(ranks, row, "steps").number > 0)
            return true;
    return false;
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
                    finishing->typed.paths, ranks->row_count, of_world,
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
    struct diagnosis diagnosis = {finishing, times, findings};

    if (!findings || !times || !tally)
        return rs_fail_memory(error);
    diagnosis.subjects = RS_NEW(finishing->scratch, struct subject, times->row_count);
    if (!diagnosis.subjects)
        return rs_fail_memory(error);
    choose_subjects(&diagnosis);
    add_headline(finishing);
    find_slow_ranks(&diagnosis);
    /* With a slow rank, the exposed communication is the same loss seen from the other side. */
    if (findings->row_count == 0)
        find_share(&diagnosis, "exposed_comm_ns", "exposed-comm",
                   "Communication runs with no computation to hide it",
                   has_steps(finishing->ranks) ? "breakdown" : "tally",
                   has_steps(finishing->ranks) ? "--per-step" : "--per-rank");
    find_share(&diagnosis, "idle_ns", "idle", "Nothing runs", "tally",
               "--domain api,op,annotation");
    find_share(&diagnosis, "memory_ns", "memory", "Only copies run", "tally", "--domain copy");
    rs_table_sort(findings, "-cost_ns");
    findings->is_findings = true;
    if (findings->row_count == 0)
        rs_messages_add(&result->headlines, NULL, "%s",
                        diagnosis.count > 0 ? "Nothing stands out."
                                            : "No rank has the whole times that findings need.");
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
