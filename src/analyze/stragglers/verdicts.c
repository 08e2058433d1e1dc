/* analyze/stragglers/verdicts.c: decides who is a straggler, and who only passes a delay on. */
#include "analyze/stragglers/study.h"

/* A member's link is slow if it is in several slow channels, and no partner there is in as many. */
static void find_slow_links(struct rs_study *study)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    uint32_t *counts = RS_NEW(study->arena, uint32_t, skeleton->member_count);
    uint32_t *led = RS_NEW(study->arena, uint32_t, skeleton->member_count);

    for (size_t i = 0; counts && led && i < skeleton->channel_count; i++)
        for (size_t j = 0; study->transfers.is_slow[i] && j < skeleton->channels[i].member_count;
             j++)
            counts[skeleton->channels[i].members[j]]++;
    for (size_t i = 0; counts && led && i < skeleton->channel_count; i++) {
        const struct rs_channel *channel = &skeleton->channels[i];
        uint32_t leader = channel->members[0];
        bool is_alone = true;

        for (size_t j = 1; study->transfers.is_slow[i] && j < channel->member_count; j++) {
            if (counts[channel->members[j]] >= counts[leader]) {
                is_alone = counts[channel->members[j]] > counts[leader];
                leader = channel->members[j];
            }
        }
        if (study->transfers.is_slow[i] && is_alone && ++led[leader] == counts[leader])
            study->verdicts[leader].has_slow_link = counts[leader] > 1;
    }
}

/* For now `waits_for` is the member that it waited for most, by a weighted majority vote. */
static void count_arrivals(struct rs_study *study)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    int64_t *lead_ns = RS_NEW(study->arena, int64_t, skeleton->member_count);

    for (size_t i = 0; lead_ns && i < skeleton->node_count; i++) {
        const struct rs_node *node = &skeleton->nodes[i];

        if (node->instance == RS_NO_BUCKET)
            continue;

        const struct rs_instance *instance = &skeleton->instances[node->instance];
        uint32_t last = skeleton->nodes[instance->last].member;
        struct rs_verdict *verdict = &study->verdicts[node->member];
        int64_t wait_ns = node->wait_ns / node->sharers;

        verdict->arrived_last =
            rs_add(verdict->arrived_last, last == node->member && instance->skew_ns > 0);
        verdict->direct_wait_ns = rs_add(verdict->direct_wait_ns, 0);
        if (last == node->member || node->flags & RS_NODE_LEAVES_EARLY)
            continue;
        study->verdicts[last].direct_wait_ns =
            rs_add(study->verdicts[last].direct_wait_ns, wait_ns);
        lead_ns[node->member] =
            rs_add(lead_ns[node->member], verdict->waits_for == last ? wait_ns : -wait_ns);
        if (lead_ns[node->member] < 0) {
            lead_ns[node->member] = -lead_ns[node->member];
            verdict->waits_for = last;
        }
    }
}

void rs_study_measure(struct rs_study *study)
{
    const struct rs_skeleton *skeleton = study->skeleton;

    study->verdicts = RS_NEW(study->arena, struct rs_verdict, skeleton->member_count);
    if (!study->verdicts)
        return;
    for (size_t i = 0; i < skeleton->member_count; i++)
        study->verdicts[i] = (struct rs_verdict){.slowdown = NAN,
                                                 .caused_wait_ns = NAN,
                                                 .typical = RS_NO_BUCKET,
                                                 .arrived_last = RS_UNKNOWN,
                                                 .direct_wait_ns = RS_UNKNOWN,
                                                 .waits_for = RS_NO_BUCKET};
    for (size_t i = 0; i < study->laps.list.count; i++) {
        const struct rs_lap *lap = &study->laps.list.items[i];
        struct rs_verdict *verdict = &study->verdicts[lap->member];
        const struct rs_excess *stage = rs_study_stage_excess(study, lap->member);

        if (lap->turn == RS_NO_BUCKET)
            continue;
        verdict->own_ns +=
            ((double)rs_own_ns(lap->own) - verdict->own_ns) / (double)++verdict->laps;
        verdict->idle_ns += ((double)lap->own.idle_ns - verdict->idle_ns) / (double)verdict->laps;
        verdict->is_judged =
            study->excesses.members[lap->member].laps > 0 || (stage && stage->laps > 0);
    }
    count_arrivals(study);
    find_slow_links(study);
}

/* Without a replay, both signs must show: it works longer, and its peers wait that much more. */
static bool shows_in_sums(const struct rs_excess *excess)
{
    const double notable = 0.1;

    return excess->excess_ns - fmax(excess->span_excess_ns, 0) >= notable * excess->usual_ns;
}

/* Waiting in calls that are not matched stays in every replay, and can hide any gain. */
static bool replay_can_tell(const struct rs_study *study, size_t member,
                            const struct rs_excess *excess)
{
    return study->ideal_ns > 0 && study->program.first[member + 1] > study->program.first[member] &&
           study->program.unmatched_ns < excess->excess_ns / 2;
}

/* Members beyond those replayed are judged by the least of the suspects that were, or else by their
 * stage. */
static double least_suspect_slowdown(const struct rs_study *study)
{
    double least = NAN;

    for (size_t i = 0; i < study->skeleton->member_count; i++)
        if (study->excesses.members[i].stands_out)
            least = fmin(least, study->verdicts[i].slowdown);
    return least;
}

static double stage_slowdown(const struct rs_study *study, int32_t stage)
{
    for (size_t i = 0; i < study->stage_count; i++)
        if (study->stages[i].id == stage)
            return study->stages[i].slowdown;
    return NAN;
}

static void judge(struct rs_study *study, size_t member, double of_suspects)
{
    struct rs_verdict *verdict = &study->verdicts[member];
    const struct rs_excess *stage = rs_study_stage_excess(study, member);
    bool stands_out = study->excesses.members[member].stands_out;

    verdict->is_by_stage = !stands_out && stage && stage->stands_out;
    if (!verdict->is_judged || !(stands_out || verdict->is_by_stage || verdict->has_slow_link))
        return;

    const struct rs_excess *excess = rs_study_excess(study, member);
    double slowdown = verdict->slowdown, bar = stands_out ? RS_RANK_SLOWDOWN_MIN : RS_SLOWDOWN_MIN;

    if (isnan(slowdown) && replay_can_tell(study, member, excess))
        slowdown = verdict->is_by_stage
                       ? stage_slowdown(study, study->skeleton->members[member].stage)
                       : of_suspects;
    verdict->is_by_sums = !(slowdown >= bar) && excess->stands_out &&
                          !replay_can_tell(study, member, excess) && shows_in_sums(excess);
    verdict->is_straggler = slowdown >= bar || verdict->is_by_sums;
    verdict->pattern = !verdict->is_straggler ? RS_PATTERN_UNKNOWN
                       : excess->stands_out   ? excess->pattern
                                              : RS_PATTERN_CONSTANT;
    if (verdict->is_by_sums)
        verdict->slowdown = verdict->caused_wait_ns = NAN;
}

static bool is_sporadic(const struct rs_verdict *verdict)
{
    return verdict->is_straggler && !verdict->is_by_stage &&
           verdict->pattern >= RS_PATTERN_PERIODIC;
}

/* Stalls that strike several ranks, each at other times, are no fault of any one of them, unless
 * it has most of their time. */
static void find_moving(struct rs_study *study)
{
    const size_t several = 3;
    const double most = 2.0 / 3;
    const struct rs_excess *excesses = study->excesses.members;
    struct rs_numbering turns = {0};
    double all_ns = 0;

    for (size_t i = 0; i < study->skeleton->member_count; i++)
        all_ns += is_sporadic(&study->verdicts[i]) ? excesses[i].excess_ns : 0;
    for (size_t i = 0; i < study->skeleton->member_count; i++)
        if (is_sporadic(&study->verdicts[i]) && excesses[i].excess_ns <= most * all_ns)
            rs_numbering_take(&turns,
                              study->laps.list.items[study->excesses.members[i].worst_lap].turn);
    for (size_t i = 0; turns.keys.count >= several && i < study->skeleton->member_count; i++)
        if (is_sporadic(&study->verdicts[i]) && excesses[i].excess_ns <= most * all_ns)
            study->verdicts[i].pattern = RS_PATTERN_MOVING;
    rs_numbering_free(&turns, study->arena);
}

/* Follows whom each member waits for, to a straggler. Each link of a chain is followed once. */
static void follow_blame(struct rs_study *study)
{
    size_t count = study->skeleton->member_count;
    struct rs_verdict *verdicts = study->verdicts;
    uint32_t *path = RS_NEW(study->arena, uint32_t, count);
    uint32_t *seen_from = RS_NEW(study->arena, uint32_t, count);

    for (uint32_t start = 0; path && seen_from && start < count; start++) {
        uint32_t at = start;
        size_t length = 0;

        for (; at != RS_NO_BUCKET && !verdicts[at].is_straggler && !seen_from[at];
             at = verdicts[at].waits_for) {
            seen_from[at] = start + 1;
            path[length++] = at;
        }
        if (at != RS_NO_BUCKET && !verdicts[at].is_straggler)
            at = seen_from[at] == start + 1 ? RS_NO_BUCKET : verdicts[at].waits_for;
        while (length > 0)
            verdicts[path[--length]].waits_for = at;
    }
    for (size_t i = 0; i < count; i++)
        if (verdicts[i].is_straggler)
            verdicts[i].waits_for = RS_NO_BUCKET;
}

void rs_study_judge(struct rs_study *study)
{
    double of_suspects = least_suspect_slowdown(study);

    for (size_t i = 0; i < study->skeleton->member_count; i++)
        judge(study, i, of_suspects);
    find_moving(study);
    follow_blame(study);
}
