/* analyze/stragglers/cases.c: gathers stragglers by cause, host and stage, and replays each case.
 */
#include "analyze/stragglers/cases.h"

#include "base/sort.h"

enum {
    LISTED_MAX = 6,
    CASES_MAX = LISTED_MAX + 3
};

/* Variation with no stalls in it is news only beyond what any large job has. */
static const double NOISE_SHARE_MIN = 0.15, STALLS_SHARE_MIN = 0.03;

struct gathering {
    const struct rs_study *study;
    struct rs_case *cases;
    size_t count;
};

static uint64_t case_key(const struct rs_study *study, size_t index)
{
    const struct rs_member *member = &study->skeleton->members[index];
    const struct rs_verdict *verdict = &study->verdicts[index];

    if (verdict->cause == RS_CAUSE_STAGE)
        return rs_key_join(1, member->stage);
    return rs_key_join(member->host ? rs_hash_text(member->host) : index + 2,
                       verdict->cause << 8 | verdict->pattern);
}

static double weight(const struct rs_study *study, size_t member)
{
    const struct rs_verdict *verdict = &study->verdicts[member];

    if (verdict->is_straggler && !isnan(verdict->slowdown))
        return (verdict->slowdown - 1) * study->ideal_ns;
    return verdict->is_by_sums ? rs_study_excess(study, member)->excess_ns
                               : study->excesses.members[member].above_ns / 2;
}

static struct rs_case case_of(const struct rs_study *study, enum rs_case_kind kind,
                              const uint32_t *members, size_t count)
{
    struct rs_case found = {kind, members, count, members[0], NULL, NAN, NAN};

    for (size_t i = 1; i < count; i++)
        if (weight(study, members[i]) > weight(study, found.worst))
            found.worst = members[i];
    if (kind == RS_CASE_RANKS && study->verdicts[found.worst].cause == RS_CAUSE_STAGE)
        found.kind = RS_CASE_STAGE;
    return found;
}

static void add_chosen(struct gathering *gathering, enum rs_case_kind kind, const bool *is_chosen)
{
    const struct rs_study *study = gathering->study;
    uint32_t *members = RS_NEW(study->arena, uint32_t, study->skeleton->member_count);
    size_t count = 0;

    for (uint32_t i = 0; members && i < study->skeleton->member_count; i++)
        if (is_chosen[i])
            members[count++] = i;
    if (count > 0)
        gathering->cases[gathering->count++] = case_of(study, kind, members, count);
}

static void gather_stragglers(struct gathering *gathering)
{
    const struct rs_study *study = gathering->study;
    size_t member_count = study->skeleton->member_count;
    uint32_t *key_of = RS_NEW(study->arena, uint32_t, member_count);
    bool *is_left = RS_NEW(study->arena, bool, member_count);
    struct rs_numbering keys = {0};
    rs_keys order = {0};

    for (size_t i = 0; key_of && i < member_count; i++)
        key_of[i] =
            study->verdicts[i].is_straggler && study->verdicts[i].pattern != RS_PATTERN_MOVING
                ? rs_numbering_take(&keys, case_key(study, i))
                : RS_NO_BUCKET;

    struct rs_buckets alike = rs_buckets_make(key_of, member_count, keys.keys.count, study->arena);
    for (uint32_t i = 0; i < alike.count; i++) {
        struct rs_case found =
            case_of(study, RS_CASE_RANKS, rs_bucket_items(&alike, i), rs_bucket_size(&alike, i));

        RS_PUSH(&order,
                (struct rs_key){-(int64_t)fmin(weight(study, found.worst), (double)RS_TIME_MAX_NS),
                                0, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; is_left && i < order.count; i++) {
        const uint32_t *members = rs_bucket_items(&alike, order.items[i].item);
        size_t count = rs_bucket_size(&alike, order.items[i].item);

        if (i < LISTED_MAX)
            gathering->cases[gathering->count++] = case_of(study, RS_CASE_RANKS, members, count);
        for (size_t j = 0; i >= LISTED_MAX && j < count; j++)
            is_left[members[j]] = true;
    }
    if (is_left)
        add_chosen(gathering, RS_CASE_REST, is_left);
    study->arena->failed |= order.failed;
    RS_VEC_FREE(&order);
    rs_numbering_free(&keys, study->arena);
}

/* All that have peers and no lasting fault of their own. */
static void gather_moving(struct gathering *gathering)
{
    const int64_t rounds_min = 5;
    const struct rs_study *study = gathering->study;
    bool *is_chosen = RS_NEW(study->arena, bool, study->skeleton->member_count);

    for (size_t i = 0; is_chosen && i < study->skeleton->member_count; i++)
        is_chosen[i] = study->verdicts[i].is_straggler
                           ? study->verdicts[i].pattern == RS_PATTERN_MOVING
                           : study->excesses.members[i].rounds >= rounds_min &&
                                 !study->verdicts[i].is_by_stage;
    if (is_chosen)
        add_chosen(gathering, RS_CASE_MOVING, is_chosen);
}

static void gather_links(struct gathering *gathering)
{
    const struct rs_study *study = gathering->study;
    const struct rs_skeleton *skeleton = study->skeleton;
    bool *channels = RS_NEW(study->arena, bool, skeleton->channel_count);
    bool *is_chosen = RS_NEW(study->arena, bool, skeleton->member_count);
    size_t before = gathering->count;

    if (!channels || !is_chosen || !(study->slow_links_ns >= RS_SLOWDOWN_MIN * study->ideal_ns))
        return;
    for (size_t i = 0; i < skeleton->channel_count; i++) {
        const struct rs_channel *channel = &skeleton->channels[i];

        channels[i] = study->transfers.is_slow[i];
        for (size_t j = 0; channels[i] && j < channel->member_count; j++)
            channels[i] = study->verdicts[channel->members[j]].cause != RS_CAUSE_LINK;
        for (size_t j = 0; channels[i] && j < channel->member_count; j++)
            is_chosen[channel->members[j]] = true;
    }
    add_chosen(gathering, RS_CASE_LINKS, is_chosen);
    if (gathering->count > before)
        gathering->cases[before].channels = channels;
}

/* Transfers are chosen by channel here, as a slow link slows every member of its group. */
static void pose(const struct rs_study *study, const struct rs_case *found,
                 struct rs_scenario *alone, struct rs_scenario *fixed)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    bool *own = RS_NEW(study->arena, bool, skeleton->channel_count);
    bool *others = RS_NEW(study->arena, bool, skeleton->channel_count);

    *alone = rs_study_scenario(study, 0);
    *fixed = rs_study_scenario(study, RS_RECORDED_WORK);
    if (!own || !others || !alone->members || !fixed->members)
        return;
    for (size_t i = 0; found->kind != RS_CASE_LINKS && i < found->count; i++) {
        alone->members[found->members[i]] = RS_RECORDED_WORK;
        fixed->members[found->members[i]] = 0;
    }
    /* What a heavy stage sheds, the lighter ones take on. */
    for (size_t i = 0; found->kind == RS_CASE_STAGE && i < skeleton->member_count; i++)
        if (!study->verdicts[i].is_straggler)
            fixed->members[i] = 0;
    for (size_t i = 0; i < skeleton->channel_count; i++) {
        own[i] = found->channels && found->channels[i];
        for (size_t j = 0; study->transfers.is_slow[i] && j < skeleton->channels[i].member_count;
             j++) {
            uint32_t member = skeleton->channels[i].members[j];

            own[i] |= alone->members[member] && study->verdicts[member].cause == RS_CAUSE_LINK;
        }
        others[i] = !own[i];
    }
    alone->channels = own;
    fixed->channels = others;
}

static bool is_news(const struct rs_study *study, const struct rs_case *found)
{
    const size_t several = 3;
    double share = (found->alone_ns - study->ideal_ns) / study->recorded_ns;
    size_t with_spikes = 0;

    if (found->kind == RS_CASE_LINKS)
        return share >= RS_SLOWDOWN_MIN - 1;
    if (found->kind != RS_CASE_MOVING)
        return true;
    for (size_t i = 0; i < found->count; i++) {
        if (study->verdicts[found->members[i]].is_straggler)
            return true;
        with_spikes += study->excesses.members[found->members[i]].has_spikes;
    }
    return found->count > 1 &&
           share >= (with_spikes >= several ? STALLS_SHARE_MIN : NOISE_SHARE_MIN);
}

struct rs_case *rs_cases_find(const struct rs_study *study, size_t *count)
{
    struct gathering gathering = {study, RS_NEW(study->arena, struct rs_case, CASES_MAX)};
    struct rs_scenario scenarios[2 * CASES_MAX] = {0};

    *count = 0;
    if (!gathering.cases)
        return NULL;
    gather_stragglers(&gathering);
    gather_moving(&gathering);
    gather_links(&gathering);
    for (size_t i = 0; study->ideal_ns > 0 && i < gathering.count; i++)
        pose(study, &gathering.cases[i], &scenarios[2 * i], &scenarios[2 * i + 1]);
    if (study->ideal_ns > 0)
        rs_replay(&study->program, scenarios, 2 * gathering.count, study->arena);
    for (size_t i = 0; !study->arena->failed && i < gathering.count; i++) {
        struct rs_case found = gathering.cases[i];

        if (study->ideal_ns > 0 && !study->verdicts[found.worst].is_by_sums) {
            found.alone_ns = scenarios[2 * i].time_ns;
            found.fixed_ns = scenarios[2 * i + 1].time_ns;
        }
        if (is_news(study, &found))
            gathering.cases[(*count)++] = found;
    }
    gathering.cases[0].is_only = *count == 1;
    return gathering.cases;
}

int64_t rs_case_cost_ns(const struct rs_study *study, const struct rs_case *found)
{
    const struct rs_excess *excess = rs_study_excess(study, found->worst);
    double cost_ns = isnan(found->alone_ns) ? excess->excess_ns - fmax(excess->span_excess_ns, 0)
                                            : found->alone_ns - study->ideal_ns;

    return llround(fmin(fmax(cost_ns, 0), (double)RS_TIME_MAX_NS));
}
