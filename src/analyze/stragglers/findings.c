/* analyze/stragglers/findings.c: the cases as a table, with what a timeline of each should show. */
#include "analyze/stragglers/cases.h"

#include <inttypes.h>

static const struct rs_schema findings = {
    "findings",
    (const struct rs_column[]){RS_FINDING_COLUMNS, RS_SHOWN_COLUMNS, {0}},
};

static const char *kind_of(const struct rs_case *found)
{
    static const char *const kinds[] = {"slow-rank", "unbalanced-stage", "slow-rank",
                                        "moving-straggler", "slow-link"};

    return kinds[found->kind];
}

/* Lower is better: an innocent member, of the same stage unless the stage is to blame, and usual.
 */
static double unfitness(const struct rs_study *study, uint32_t member, uint32_t peer)
{
    const struct rs_member *members = study->skeleton->members;
    const struct rs_excess *excess = &study->excesses.members[peer];
    bool wants_other_stage = study->verdicts[member].is_by_stage;

    return 4 * study->verdicts[peer].is_straggler +
           2 * ((members[peer].stage != members[member].stage) != wants_other_stage) +
           !(members[peer].flags & RS_MEMBER_SEES_WORK) +
           (excess->usual_ns > 0 ? fmin(fabs(excess->excess_ns) / excess->usual_ns, 0.9) : 0);
}

/* One that it communicates with, so that the two show the waiting and tie their clocks. */
static uint32_t peer_to_show(const struct rs_study *study, const struct rs_case *found)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    uint32_t best = RS_NO_BUCKET, member = found->worst;
    const struct rs_node *nodes = skeleton->nodes + skeleton->members[member].first_node;
    bool *is_seen = RS_NEW(study->arena, bool, skeleton->channel_count);

    for (size_t i = 0; is_seen && i < skeleton->members[member].node_count; i++) {
        uint32_t instance = nodes[i].instance;

        if (instance == RS_NO_BUCKET || is_seen[nodes[i].channel] ||
            (found->channels && !found->channels[nodes[i].channel]))
            continue;
        is_seen[nodes[i].channel] = true;
        for (size_t j = 0; j < rs_bucket_size(&skeleton->by_instance, instance); j++) {
            uint32_t peer =
                skeleton->nodes[rs_bucket_items(&skeleton->by_instance, instance)[j]].member;

            if (peer != member && (best == RS_NO_BUCKET ||
                                   unfitness(study, member, peer) < unfitness(study, member, best)))
                best = peer;
        }
    }
    return best != RS_NO_BUCKET ? best : study->verdicts[member].typical;
}

static void add_finding(const struct rs_study *study, const struct rs_case *found,
                        struct rs_table *table)
{
    const struct rs_member *members = study->skeleton->members, *worst = &members[found->worst];
    const struct rs_excess *excess = rs_study_excess(study, found->worst);
    const struct rs_lap *lap = excess->laps > 0 ? &study->laps.list.items[excess->worst_lap] : NULL;
    const struct rs_typed *typed = &study->finishing->typed;
    uint32_t peer = peer_to_show(study, found);
    int32_t peer_rank = peer == RS_NO_BUCKET ? worst->rank : members[peer].rank;
    bool has_events = !(worst->flags & RS_MEMBER_ONLY_SUMS);
    bool by_step = lap && worst->flags & RS_MEMBER_HAS_STEPS;
    int64_t origin_ns =
        rs_min(worst->first_ns, members[peer == RS_NO_BUCKET ? found->worst : peer].first_ns);
    bool by_time = lap && !by_step && has_events && origin_ns != RS_UNKNOWN;
    const char *pair =
        rs_arena_printf(study->arena, "--ranks %" PRId64 ",%" PRId64,
                        rs_min(worst->rank, peer_rank), rs_max(worst->rank, peer_rank));
    const char *next =
        found->kind == RS_CASE_LINKS || study->verdicts[found->worst].cause == RS_CAUSE_LINK
            ? rs_arena_printf(study->arena, "rankscope collectives %s --table operations",
                              typed->same_ranks)
            : rs_arena_printf(study->arena, "rankscope %s %s %s",
                              has_events ? "tally --per-rank" : "breakdown", typed->any_ranks,
                              pair);

    rs_table_add(
        table,
        RS_ROW(rs_text(kind_of(found)), rs_id(found->kind < RS_CASE_MOVING ? worst->rank : RS_NONE),
               rs_int(rs_case_cost_ns(study, found)), rs_text(rs_case_tell(study, found)),
               rs_text(next), rs_id(has_events ? worst->rank : RS_NONE),
               rs_id(has_events ? peer_rank : RS_NONE), rs_id(by_step ? lap->key : RS_NONE),
               rs_int(by_time ? rs_max(lap->start_ns - origin_ns, 0) : RS_UNKNOWN),
               rs_int(by_time ? rs_max(lap->end_ns - origin_ns, 0) : RS_UNKNOWN)));
}

void rs_study_add_findings(const struct rs_study *study, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &findings);
    size_t count;
    const struct rs_case *cases = rs_cases_find(study, &count);

    for (size_t i = 0; i < count; i++)
        add_finding(study, &cases[i], table);
    rs_table_sort(table, "-cost_ns");
    if (table)
        table->is_findings = true;
}
