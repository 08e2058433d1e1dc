/* diagnose/pricing.c: mends the findings one after another, the largest gain first, so that each
 * loss is counted once. Those with a culprit or a named cause come before the general ones.
 * Better kernels come last: they replace their launches too, so what the host would lose after that
 * is not in the trace. */
#include "diagnose/diagnosis.h"

struct pricing {
    struct rs_diagnosis *diagnosis;
    struct rs_finding **findings; /* those before `first` are mended, in their order */
    size_t first, end;
    struct rs_scenario trial;
};

static double saving_ns(struct rs_diagnosis *diagnosis, const struct rs_change *change)
{
    return diagnosis->mended_ns - rs_replay(&diagnosis->replayer, &diagnosis->mended, change);
}

static bool is_worth_showing(const struct rs_diagnosis *diagnosis, double cost_ns)
{
    return cost_ns >= RS_CUT_OFF * diagnosis->time_ns;
}

static void mend(struct pricing *pricing, size_t index, double cost_ns)
{
    struct rs_diagnosis *diagnosis = pricing->diagnosis;
    struct rs_finding *finding = pricing->findings[index];
    bool is_first = diagnosis->shown_count++ == 0;

    finding->gain_ns =
        is_first && finding->cost_ns == cost_ns
            ? cost_ns
            : fmax(diagnosis->replayed_ns - rs_replay(&diagnosis->replayer, NULL, &finding->change),
                   0);
    if (finding->if_slower.adjustments.count > 0)
        finding->if_slower_ns =
            diagnosis->replayed_ns - rs_replay(&diagnosis->replayer, NULL, &finding->if_slower);
    finding->cost_ns = cost_ns;
    finding->is_shown = true;
    rs_scenario_apply(&diagnosis->mended, &finding->change);
    diagnosis->mended_ns -= cost_ns;
    memmove(pricing->findings + pricing->first + 1, pricing->findings + pricing->first,
            (index - pricing->first) * sizeof(struct rs_finding *));
    pricing->findings[pricing->first++] = finding;
}

static bool mend_largest(struct pricing *pricing)
{
    struct rs_finding **findings = pricing->findings;
    size_t best = pricing->first;

    for (size_t i = pricing->first; i < pricing->end; i++) {
        findings[i]->cost_ns = saving_ns(pricing->diagnosis, &findings[i]->change);
        best = findings[i]->cost_ns > findings[best]->cost_ns ? i : best;
    }
    for (size_t i = pricing->first; i < pricing->end; i++)
        if (findings[best]->kind == RS_FINDING_HOST_LATE && findings[i]->kind == RS_FINDING_SYNC &&
            findings[i]->cost_ns >= RS_SYNC_SUFFICES * findings[best]->cost_ns &&
            is_worth_showing(pricing->diagnosis, findings[i]->cost_ns))
            best = i;
    if (best == pricing->end || !is_worth_showing(pricing->diagnosis, findings[best]->cost_ns))
        return false;
    mend(pricing, best, findings[best]->cost_ns);
    return true;
}

/* The time with those mended that `is_chosen` marks, but for one. */
static double time_with(struct pricing *pricing, const bool *is_chosen, size_t left_out)
{
    rs_scenario_copy(&pricing->trial, &pricing->diagnosis->mended);
    for (size_t i = pricing->first; i < pricing->end; i++)
        if (is_chosen[i] && i != left_out)
            rs_scenario_apply(&pricing->trial, &pricing->findings[i]->change);
    return rs_replay(&pricing->diagnosis->replayer, &pricing->trial, NULL);
}

/* Two faults of one size hide each other: neither gains alone. They share what both gain. */
static bool mend_together(struct pricing *pricing, struct rs_arena *scratch)
{
    struct rs_diagnosis *diagnosis = pricing->diagnosis;
    bool *is_chosen = RS_NEW(scratch, bool, pricing->end);
    size_t count = pricing->end - pricing->first;

    if (count < 2 || !is_chosen)
        return false;
    if (!pricing->trial.factors)
        pricing->trial = rs_scenario_make(diagnosis->graph, scratch);
    if (!pricing->trial.factors)
        return false;
    memset(is_chosen, true, pricing->end);

    double time_ns = time_with(pricing, is_chosen, SIZE_MAX);
    for (size_t i = pricing->first;
         i < pricing->end && is_worth_showing(diagnosis, (diagnosis->mended_ns - time_ns) / 2);
         i++) {
        double without_ns = time_with(pricing, is_chosen, i);

        if (is_worth_showing(diagnosis, without_ns - time_ns))
            continue;
        is_chosen[i] = false;
        time_ns = without_ns;
        count--;
    }

    double share_ns = (diagnosis->mended_ns - time_ns) / (double)count;
    if (count == 0 || !is_worth_showing(diagnosis, share_ns))
        return false;
    for (size_t i = pricing->first; i < pricing->end; i++)
        if (is_chosen[i])
            mend(pricing, i, share_ns);
    return true;
}

enum {
    ROUNDS = 3
};

static size_t round_of(const struct rs_finding *finding)
{
    return rs_finding_is_general(finding) + (finding->kind == RS_FINDING_INEFFICIENT_KERNELS);
}

/* Each round keeps the order of its turns; between them, the larger cost comes first. */
static void merge_rounds(struct rs_diagnosis *diagnosis, const size_t *firsts,
                         struct rs_arena *scratch)
{
    size_t count = diagnosis->findings.count, next[ROUNDS], done = 0;
    struct rs_finding **findings = diagnosis->findings.items,
                      **merged = RS_NEW(scratch, struct rs_finding *, count);

    if (!merged || count == 0)
        return;
    memcpy(next, firsts, sizeof next);
    while (done < diagnosis->shown_count) {
        size_t best = 0;
        double most_ns = -INFINITY;

        for (size_t round = 0; round < ROUNDS; round++) {
            if (next[round] < firsts[round + 1] && findings[next[round]]->is_shown &&
                findings[next[round]]->cost_ns > most_ns) {
                best = round;
                most_ns = findings[next[round]]->cost_ns;
            }
        }
        merged[done++] = findings[next[best]++];
    }
    for (size_t i = 0; i < count; i++)
        if (!findings[i]->is_shown)
            merged[done++] = findings[i];
    memcpy(findings, merged, count * sizeof(struct rs_finding *));
}

/* Without a device, the short times between operators are the program's work too. */
static unsigned work_of(const struct rs_member *member)
{
    return RS_WORK | (member->shows & RS_SHOWS_DEVICE ? 0 : RS_USE(HOST));
}

/* The mean over the members that work. */
static double work_left_ns(const struct rs_diagnosis *diagnosis)
{
    const struct rs_graph *graph = diagnosis->graph;
    double sum_ns = 0, members = 0;

    for (size_t i = 0; i < graph->stretch_count; i++)
        if (graph->stretches[i].period != RS_NO_BUCKET &&
            !diagnosis->job->members[graph->stretches[i].member].only_coordinates)
            sum_ns += rs_scenario_stretch_ns(
                          &diagnosis->mended, i,
                          work_of(&diagnosis->job->members[graph->stretches[i].member])) *
                      graph->members[graph->stretches[i].member].work_overlap;
    for (size_t i = 0; i < diagnosis->job->member_count; i++)
        members +=
            diagnosis->job->members[i].is_in_steps && !diagnosis->job->members[i].only_coordinates;
    return fmin(sum_ns / members, diagnosis->mended_ns);
}

void rs_diagnosis_price(struct rs_diagnosis *diagnosis)
{
    struct rs_arena scratch = {0};
    struct pricing pricing = {diagnosis, diagnosis->findings.items};
    size_t firsts[ROUNDS + 1] = {0};

    diagnosis->mended_ns = diagnosis->replayed_ns;
    for (size_t round = 0; round < ROUNDS; round++) {
        pricing.first = pricing.end;
        while (pricing.end < diagnosis->findings.count &&
               round_of(pricing.findings[pricing.end]) <= round)
            pricing.end++;
        firsts[round + 1] = pricing.end;
        while (mend_largest(&pricing) || mend_together(&pricing, &scratch))
            continue;
    }
    merge_rounds(diagnosis, firsts, &scratch);
    diagnosis->work_ns = work_left_ns(diagnosis);
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}
