/* analyze/summary/losses.c: bubbles, exposed communication, idle time and copies, where they are
 * more than a sound job has. */
#include "analyze/summary/diagnosis.h"

#include "base/units.h"

/* As parts of the span. Ranks on the host alone wait and idle more, even when all is well. */
static const double DEVICE_SHARE = 0.25, HOST_SHARE = 0.4, COPY_SHARE = 0.1, STALL_SHARE = 0.1;
static const double BUBBLE_SHARE = 0.4, BUBBLE_OVER_IDEAL = 0.1;

struct losses {
    const struct rs_diagnosis *diagnosis;
    const struct rs_table *times;
    size_t *rows; /* of `times`, one for each rank */
    size_t count;
    bool has_devices;
    double stragglers_ns; /* the largest cost that a finding on them has told */
};

static int64_t time_ns(const struct losses *losses, size_t row, const char *column)
{
    return rs_table_get(losses->times, row, column).number;
}

static int64_t active_ns(const struct losses *losses, size_t row)
{
    return rs_add(time_ns(losses, row, "compute_ns"), time_ns(losses, row, "exposed_comm_ns"));
}

/* Each rank's busiest device, hosts only if no rank has a device, and no rank whose file is cut. */
static void choose_rows(struct losses *losses)
{
    const struct rs_table *ranks = losses->diagnosis->finishing->ranks;
    size_t entry = 0;

    for (size_t row = 0; row < losses->times->row_count; row++)
        losses->has_devices |= time_ns(losses, row, "device") != RS_UNKNOWN;
    for (size_t row = 0; row < losses->times->row_count; row++) {
        int64_t rank = time_ns(losses, row, "rank");
        size_t *last = &losses->rows[losses->count ? losses->count - 1 : 0];

        while (rs_table_get(ranks, entry, "rank").number != rank)
            entry++;
        if (time_ns(losses, row, "span_ns") == RS_UNKNOWN ||
            time_ns(losses, row, "exposed_comm_ns") == RS_UNKNOWN ||
            rs_table_get(ranks, entry, "cut_off").number ||
            (time_ns(losses, row, "device") != RS_UNKNOWN) != losses->has_devices)
            continue;
        if (losses->count == 0 || time_ns(losses, *last, "rank") != rank)
            losses->rows[losses->count++] = row;
        else if (active_ns(losses, row) > active_ns(losses, *last))
            *last = row;
    }
}

/* Of a rank, on average; NaN if none knows it. */
struct share {
    double part_ns, span_ns;
};

static struct share share_of(const struct losses *losses, const char *column)
{
    struct share sums = {0};
    double ranks = 0;

    for (size_t i = 0; i < losses->count; i++) {
        if (time_ns(losses, losses->rows[i], column) == RS_UNKNOWN)
            continue;
        sums.part_ns += (double)time_ns(losses, losses->rows[i], column);
        sums.span_ns += (double)time_ns(losses, losses->rows[i], "span_ns");
        ranks++;
    }
    return ranks > 0 ? (struct share){sums.part_ns / ranks, sums.span_ns / ranks}
                     : (struct share){NAN, NAN};
}

static bool is_large(struct share share, double bar)
{
    return share.span_ns > 0 && share.span_ns < (double)RS_TIME_MAX_NS &&
           share.part_ns >= bar * share.span_ns;
}

static const char *tell_share(const struct losses *losses, const char *what, struct share share)
{
    return rs_arena_printf(losses->diagnosis->finishing->scratch, "%s for %s of the span: %s%s.",
                           what, rs_human_percent(share.part_ns / share.span_ns).text,
                           rs_human_time((int64_t)share.part_ns).text,
                           losses->count > 1 ? " a rank on average" : "");
}

/* What stragglers and a pipeline's bubbles cause is told elsewhere. */
static void add_exposed(const struct losses *losses)
{
    const struct rs_diagnosis *diagnosis = losses->diagnosis;
    const struct rs_table *kinds = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "groups");
    struct rs_arena *scratch = diagnosis->finishing->scratch;
    struct share share = share_of(losses, "exposed_comm_ns");
    const char *evidence = "";
    bool has_bubbles = false, is_most = true;

    share.part_ns -= losses->stragglers_ns;
    for (size_t row = 0; row < kinds->row_count; row++) {
        const char *kind = rs_table_get(kinds, row, "kind").text;
        int64_t exposed_ns = rs_table_get(kinds, row, "exposed_ns").number;
        double waiting = rs_ratio(rs_table_get(kinds, row, "wait_ns").number,
                                  rs_table_get(kinds, row, "total_ns").number);

        if (strcmp(kind, "pipeline") == 0) {
            share.part_ns -= (double)rs_max(exposed_ns, 0);
            has_bubbles = true;
            continue;
        }
        if (is_most && !isnan(waiting) && losses->stragglers_ns == 0) {
            evidence = rs_arena_printf(
                scratch,
                " The most is in calls of the kind '%s', where %s is waiting for the last member.",
                kind, rs_human_percent(waiting).text);
        }
        is_most = false;
    }
    if (!is_large(share, losses->has_devices ? DEVICE_SHARE : HOST_SHARE))
        return;

    const char *what =
        rs_arena_printf(scratch, "%sommunication runs with no computation to hide it",
                        losses->stragglers_ns > 0 ? "Beyond what stragglers explain, c"
                        : has_bubbles             ? "Outside the pipeline, c"
                                                  : "C");
    rs_diagnosis_add(diagnosis, "exposed-comm", (int64_t)share.part_ns,
                     rs_arena_printf(scratch, "%s%s", tell_share(losses, what, share), evidence),
                     "collectives", "");
}

/* The pipeline's analysis takes the clocks as they are, so an offset lengthens its steps. */
static bool clocks_distort_steps(const struct rs_diagnosis *diagnosis)
{
    const int64_t steps_to_an_offset = 100;
    const struct rs_table *clocks = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "clocks");
    const struct rs_table *job = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "whatif");
    int64_t step_ns = rs_max(rs_table_get(job, 0, "real_ns").number, 0) /
                      rs_max(rs_table_get(job, 0, "steps").number, 1);

    for (size_t row = 0; row < clocks->row_count; row++) {
        int64_t offset_ns = rs_table_get(clocks, row, "offset_ns").number;

        if (offset_ns != RS_UNKNOWN && llabs(offset_ns) > step_ns / steps_to_an_offset)
            return true;
    }
    return false;
}

/* Needs no common clock. */
static void add_pipeline_waits(const struct losses *losses)
{
    const struct rs_table *kinds =
        rs_diagnosis_table(losses->diagnosis, RS_USED_STRAGGLERS, "groups");
    struct share share = {0, share_of(losses, "exposed_comm_ns").span_ns};

    for (size_t row = 0; row < kinds->row_count; row++)
        if (strcmp(rs_table_get(kinds, row, "kind").text, "pipeline") == 0)
            share.part_ns = (double)rs_max(rs_table_get(kinds, row, "exposed_ns").number, 0);
    if (is_large(share, BUBBLE_SHARE))
        rs_diagnosis_add(losses->diagnosis, "pipeline-bubble", (int64_t)share.part_ns,
                         tell_share(losses, "Only the pipeline's sends and receives run", share),
                         "pipeline", "");
}

static void add_bubble(const struct losses *losses)
{
    const struct rs_diagnosis *diagnosis = losses->diagnosis;
    const struct rs_table *schedule = rs_diagnosis_table(diagnosis, RS_USED_PIPELINE, "schedule");
    const struct rs_table *ranks = rs_diagnosis_table(diagnosis, RS_USED_PIPELINE, "pipeline");
    double bubble_ns = 0;

    if (losses->stragglers_ns > 0)
        return;
    if (schedule->row_count == 0 || clocks_distort_steps(diagnosis)) {
        add_pipeline_waits(losses);
        return;
    }

    double ratio = rs_table_get(schedule, 0, "bubble_ratio").real;
    double ideal = rs_table_get(schedule, 0, "ideal_bubble_ratio").real;
    if (!(ratio >= BUBBLE_SHARE || ratio >= ideal + BUBBLE_OVER_IDEAL))
        return;
    for (size_t row = 0; row < ranks->row_count; row++)
        bubble_ns += (double)rs_max(rs_table_get(ranks, row, "bubble_ns").number, 0) /
                     (double)ranks->row_count;
    rs_diagnosis_add(
        diagnosis, "pipeline-bubble", (int64_t)fmin(bubble_ns, (double)RS_TIME_MAX_NS),
        rs_arena_printf(
            diagnosis->finishing->scratch, "The pipeline's ranks run no pass for %s of a step%s.",
            rs_human_percent(ratio).text,
            isnan(ideal)
                ? ""
                : rs_arena_printf(diagnosis->finishing->scratch, "; its schedule accounts for %s%s",
                                  rs_human_percent(ideal).text,
                                  ratio < ideal + BUBBLE_OVER_IDEAL
                                      ? ", which more microbatches would shrink"
                                      : "")),
        "pipeline", "");
}

/* Stalls of a few ranks make them stragglers. These are the ones that most ranks have. */
static double add_shared_stalls(const struct losses *losses)
{
    const struct rs_diagnosis *diagnosis = losses->diagnosis;
    const struct rs_table *stalls = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "stalls");
    double told_ns = 0;

    for (size_t row = 0;
         row < stalls->row_count && !rs_diagnosis_has(diagnosis, "moving-straggler"); row++) {
        struct share share = {(double)rs_table_get(stalls, row, "median_ns").number,
                              share_of(losses, "idle_ns").span_ns};

        if (!is_large(share, losses->has_devices ? STALL_SHARE : DEVICE_SHARE))
            continue;
        told_ns += share.part_ns;
        rs_diagnosis_add(diagnosis, "shared-stall", (int64_t)share.part_ns,
                         rs_arena_printf(diagnosis->finishing->scratch,
                                         "%s is held up by %s stalls for %s of the span: %s.",
                                         losses->count > 1 ? "The typical rank" : "The rank",
                                         rs_table_get(stalls, row, "cause").text,
                                         rs_human_percent(share.part_ns / share.span_ns).text,
                                         rs_human_time((int64_t)share.part_ns).text),
                         "tally", " --domain annotation,op");
    }
    return told_ns;
}

static void add_idle_and_copies(const struct losses *losses)
{
    const struct rs_diagnosis *diagnosis = losses->diagnosis;
    struct share idle = share_of(losses, "idle_ns"), copies = share_of(losses, "memory_ns");
    const struct rs_table *launches = rs_diagnosis_table(diagnosis, RS_USED_LAUNCHES, "findings");

    /* Collecting counters holds up every kernel, and a straggler's gaps are told already. */
    if (rs_diagnosis_table(diagnosis, RS_USED_COUNTERS, "counters")->row_count > 0)
        return;
    idle.part_ns -= losses->stragglers_ns + add_shared_stalls(losses);
    if (launches->row_count == 0 && is_large(idle, losses->has_devices ? DEVICE_SHARE : HOST_SHARE))
        rs_diagnosis_add(diagnosis, "idle", (int64_t)idle.part_ns,
                         tell_share(losses, "Nothing runs", idle), "tally",
                         " --domain api,op,annotation");
    if (!rs_diagnosis_has(diagnosis, "pageable-copy") && is_large(copies, COPY_SHARE))
        rs_diagnosis_add(diagnosis, "memory", (int64_t)copies.part_ns,
                         tell_share(losses, "Only copies run", copies), "tally", " --domain copy");
}

bool rs_diagnosis_add_losses(const struct rs_diagnosis *diagnosis)
{
    const struct rs_table *told = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "findings");
    struct losses losses = {diagnosis,
                            rs_diagnosis_table(diagnosis, RS_USED_BREAKDOWN, "breakdown")};

    losses.rows = RS_NEW(diagnosis->finishing->scratch, size_t, losses.times->row_count);
    if (!losses.rows)
        return false;
    if (told->row_count > 0)
        losses.stragglers_ns = (double)rs_table_get(told, 0, "cost_ns").number;
    choose_rows(&losses);
    add_bubble(&losses);
    add_exposed(&losses);
    add_idle_and_copies(&losses);
    return losses.count > 0;
}
