/* diagnose/whatif.c: replays the job without stragglers, and then with one member, stage or replica
 * as it was recorded. That shows who would slow the job even where a slower one hides it. */
#include "diagnose/diagnosis.h"

#include "base/sort.h"

enum {
    SUSPECTS_MAX = 4 * RS_REPLAYS_AT_ONCE
};

static void make_ideal(struct rs_diagnosis *diagnosis, struct rs_arena *scratch)
{
    struct rs_change levelling = {0};
    double *stage_ns = RS_NEW(scratch, double, (size_t)diagnosis->job->stages);

    for (size_t i = 0; i < diagnosis->findings.count; i++)
        if (diagnosis->findings.items[i]->cause == RS_FAULT_SLOWER_KERNELS &&
            diagnosis->findings.items[i]->names)
            rs_scenario_apply(&diagnosis->mended, &diagnosis->findings.items[i]->change);
    rs_balance_weigh(&diagnosis->balance, &diagnosis->mended);
    rs_scenario_apply(&diagnosis->mended, &diagnosis->to_ideal);
    scratch->failed |= diagnosis->to_ideal.adjustments.failed;
    RS_VEC_FREE(&diagnosis->to_ideal.adjustments);
    rs_balance_level(&diagnosis->balance, RS_LEVEL_TIMES, &levelling, scratch);
    rs_balance_weigh_stages(&diagnosis->balance, stage_ns, scratch);
    if (stage_ns)
        rs_balance_stages(&diagnosis->balance, stage_ns, &levelling);
    rs_scenario_apply(&diagnosis->mended, &levelling);
    scratch->failed |= levelling.adjustments.failed;
    RS_VEC_FREE(&levelling.adjustments);
    diagnosis->ideal_ns = rs_replay(&diagnosis->replayer, &diagnosis->mended, NULL);
}

/* A host that launches runs beside its device, so only its pauses add to the device's time. */
static void measure_members(struct rs_diagnosis *diagnosis)
{
    const struct rs_graph *graph = diagnosis->graph;
    const struct rs_balance *balance = &diagnosis->balance;

    for (size_t node = 0; node < graph->node_count; node++) {
        const struct rs_stretch *stretch = rs_node_stretch(graph, node);
        unsigned uses =
            RS_OWN_TIME &
            ~(graph->job->members[stretch->member].shows & RS_SHOWS_LAUNCHES ? RS_USE(HOST) : 0);

        RS_FOR_PORTIONS (graph, node, i)
            if (uses >> graph->portions[i].use & 1 && stretch->period != RS_NO_BUCKET)
                diagnosis->verdicts[stretch->member].own_ns += (double)graph->portions[i].ns;
    }
    for (size_t i = 0; i < graph->job->member_count; i++)
        diagnosis->verdicts[i].is_judged =
            balance->group_of[i] != RS_NO_BUCKET &&
            (rs_bucket_size(&balance->groups, balance->group_of[i]) > 1 ||
             (graph->job->members[i].stage != RS_NONE && balance->groups.count > 1));
}

/* Those that a finding names come first, and then those with the most time of their own. */
static rs_keys list_suspects(const struct rs_diagnosis *diagnosis)
{
    rs_keys suspects = {0};
    size_t named = 0;

    for (uint32_t i = 0; i < diagnosis->job->member_count; i++) {
        bool is_named = false;

        for (size_t j = 0; j < diagnosis->findings.count; j++)
            is_named |=
                diagnosis->findings.items[j]->names && diagnosis->findings.items[j]->names[i];
        if (diagnosis->verdicts[i].is_judged &&
            RS_PUSH(
                &suspects,
                (struct rs_key){!is_named, -llround(fmin(diagnosis->verdicts[i].own_ns, 1e18)), i}))
            named += is_named;
    }
    rs_keys_sort(&suspects);
    suspects.count = (size_t)rs_min(
        (int64_t)suspects.count, rs_min(rs_max((int64_t)named, RS_REPLAYS_AT_ONCE), SUSPECTS_MAX));
    return suspects;
}

static void replay(struct rs_diagnosis *diagnosis, const uint64_t *masks, size_t count,
                   double *slowdowns)
{
    diagnosis->arena.failed |=
        !rs_replay_mixed(&diagnosis->replayer, &diagnosis->mended, masks, count, slowdowns);
    for (size_t i = 0; i < count; i++)
        slowdowns[i] = fmax(slowdowns[i] / diagnosis->ideal_ns, 1);
}

static void replay_members(struct rs_diagnosis *diagnosis, uint64_t *masks)
{
    rs_keys suspects = list_suspects(diagnosis);

    for (size_t first = 0; first < suspects.count; first += RS_REPLAYS_AT_ONCE) {
        size_t count = (size_t)rs_min((int64_t)(suspects.count - first), RS_REPLAYS_AT_ONCE);
        double slowdowns[RS_REPLAYS_AT_ONCE] = {0};

        memset(masks, 0, diagnosis->job->member_count * sizeof *masks);
        for (size_t i = 0; i < count; i++)
            masks[suspects.items[first + i].item] = (uint64_t)1 << i;
        replay(diagnosis, masks, count, slowdowns);
        for (size_t i = 0; i < count; i++)
            diagnosis->verdicts[suspects.items[first + i].item].slowdown = slowdowns[i];
    }
    diagnosis->arena.failed |= suspects.failed;
    RS_VEC_FREE(&suspects);
}

static int32_t part_of(const struct rs_member *member, bool is_stage)
{
    return is_stage ? member->stage : member->replica;
}

/* Lists every stage or replica, and replays those whose busiest member has the most to do. */
static void replay_parts(struct rs_diagnosis *diagnosis, bool are_stages, uint64_t *masks,
                         struct rs_arena *scratch)
{
    const struct rs_job_model *job = diagnosis->job;
    rs_part_slowdowns *parts = are_stages ? &diagnosis->stages : &diagnosis->replicas;
    struct rs_numbering ids = {0};
    rs_keys order = {0};
    double slowdowns[RS_REPLAYS_AT_ONCE] = {0};

    for (uint32_t i = 0; i < job->member_count; i++)
        if (part_of(&job->members[i], are_stages) != RS_NONE)
            RS_PUSH(&order,
                    (struct rs_key){-llround(fmin(diagnosis->verdicts[i].own_ns, 1e18)), 0, i});
    rs_keys_sort(&order);
    memset(masks, 0, job->member_count * sizeof *masks);
    for (size_t i = 0; i < order.count; i++) {
        int32_t id = part_of(&job->members[order.items[i].item], are_stages);
        uint32_t number = rs_numbering_take(&ids, (uint64_t)id);

        if (number == parts->count)
            RS_PUSH(parts, (struct rs_part_slowdown){id, NAN});
        masks[order.items[i].item] = number < RS_REPLAYS_AT_ONCE ? (uint64_t)1 << number : 0;
    }
    parts->count = parts->count > 1 ? parts->count : 0;

    size_t count = (size_t)rs_min((int64_t)parts->count, RS_REPLAYS_AT_ONCE);
    if (count > 0)
        replay(diagnosis, masks, count, slowdowns);
    for (size_t i = 0; i < count; i++)
        parts->items[i].slowdown = slowdowns[i];
    scratch->failed |= order.failed || parts->failed;
    RS_VEC_FREE(&order);
    rs_numbering_free(&ids, scratch);
}

/* A host may lose time that its lead over the device makes up for. */
static void acquit(struct rs_diagnosis *diagnosis, struct rs_finding *finding)
{
    if (finding->kind != RS_FINDING_SLOW_RANK || finding->cause > RS_FAULT_HOST_GAP)
        return;
    for (size_t i = 0; i < diagnosis->job->member_count; i++)
        if (i != finding->worst && diagnosis->verdicts[i].slowdown < 1 + RS_CUT_OFF / 2)
            finding->names[i] = false;
}

void rs_diagnosis_try_suspects(struct rs_diagnosis *diagnosis)
{
    struct rs_arena scratch = {0};
    uint64_t *masks = RS_NEW(&scratch, uint64_t, diagnosis->job->member_count);

    measure_members(diagnosis);
    make_ideal(diagnosis, &scratch);
    if (masks && diagnosis->ideal_ns > 0) {
        replay_members(diagnosis, masks);
        replay_parts(diagnosis, true, masks, &scratch);
        replay_parts(diagnosis, false, masks, &scratch);
    }
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        acquit(diagnosis, diagnosis->findings.items[i]);
    rs_scenario_reset(&diagnosis->mended);
    diagnosis->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
}
