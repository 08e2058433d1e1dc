/* diagnose/slower_kernels.c: members that take longer than others over kernels or operators with
 * the same name and sizes. Only they may be given their peers' time. */
#include "diagnose/comparison.h"

#include "base/sort.h"
#include "base/statistics.h"

/* The median over the members that have a specimen and are not known to be slow; 0 if only one
 * member has it. */
struct usual {
    double mean_ns, least_ns;
};

struct weighted {
    double ratio, weight;
};

struct study {
    struct rs_diagnosis *diagnosis;
    struct rs_arena scratch;
    struct rs_comparison work;
    struct rs_signatures signatures;
    uint32_t *kind_of, *owner_of; /* by specimen */
    struct rs_buckets by_kind;
    struct usual *usual;
    RS_VEC(struct weighted) ratios;

    /* For the members with enough evidence. Times over the usual: in all, and of the middle kernel.
     */
    uint32_t *members;
    double *speeds, *middles;
    size_t count;
    bool *is_slow; /* by member */
};

static double mean_ns(const struct rs_specimen *specimen)
{
    return (double)specimen->total_ns / (double)specimen->count;
}

static void sort_specimens(struct study *study)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    struct rs_numbering kinds = {0};

    for (uint32_t member = 0; member < graph->job->member_count; member++) {
        for (size_t i = graph->members[member].first_specimen;
             i < graph->members[member].end_specimen; i++) {
            study->owner_of[i] = member;
            study->kind_of[i] = study->diagnosis->balance.group_of[member] == RS_NO_BUCKET
                                    ? RS_NO_BUCKET
                                    : rs_numbering_take(&kinds, graph->specimens[i].signature);
        }
    }
    study->by_kind =
        rs_buckets_make(study->kind_of, graph->specimen_count, kinds.keys.count, &study->scratch);
    study->usual = RS_NEW(&study->scratch, struct usual, study->by_kind.count);
    rs_numbering_free(&kinds, &study->scratch);
}

static double median_ns(const struct study *study, size_t kind, bool of_least)
{
    const struct rs_specimen *all = study->diagnosis->graph->specimens;
    const uint32_t *specimens = rs_bucket_items(&study->by_kind, kind);
    double *values = study->diagnosis->balance.values;
    size_t count = 0, size = rs_bucket_size(&study->by_kind, kind);

    for (size_t i = 0; size > 1 && i < size; i++)
        if (!study->is_slow[study->owner_of[specimens[i]]])
            values[count++] =
                of_least ? (double)all[specimens[i]].least_ns : mean_ns(&all[specimens[i]]);
    return rs_median(values, count);
}

static void find_usual(struct study *study)
{
    for (size_t kind = 0; kind < study->by_kind.count; kind++)
        study->usual[kind] =
            (struct usual){median_ns(study, kind, false), median_ns(study, kind, true)};
}

static int compare_ratios(const void *left, const void *right)
{
    const struct weighted *a = left, *b = right;

    return (a->ratio > b->ratio) - (a->ratio < b->ratio);
}

/* Where most of a member's work has no like elsewhere, the rest must speak for it. Then only its
 * best times count, since one disturbed kernel would weigh too much. False if too little has
 * a like. */
static bool measure(struct study *study, uint32_t member, size_t place)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    const struct rs_graph_member *own = &graph->members[member];
    double common_ns = 0, usual_ns = 0, weight = 0;

    study->ratios.count = 0;
    for (size_t i = own->first_specimen; i < own->end_specimen; i++)
        common_ns +=
            study->usual[study->kind_of[i]].mean_ns > 0 ? (double)graph->specimens[i].total_ns : 0;

    bool is_most = 2 * common_ns > study->work.total_ns[member];
    for (size_t i = own->first_specimen; i < own->end_specimen; i++) {
        const struct rs_specimen *specimen = &graph->specimens[i];
        struct usual usual = study->usual[study->kind_of[i]];
        struct weighted found = {is_most ? mean_ns(specimen) / usual.mean_ns
                                         : (double)specimen->least_ns / usual.least_ns,
                                 usual.mean_ns * (double)specimen->count};

        if (usual.mean_ns > 0 && RS_PUSH(&study->ratios, found))
            usual_ns += found.weight;
    }
    if (study->ratios.count == 0 || common_ns < RS_COMMON_WORK * study->work.total_ns[member])
        return false;
    RS_VEC_SORT(&study->ratios, compare_ratios);
    for (size_t i = 0; 2 * weight < usual_ns && i < study->ratios.count; i++) {
        weight += study->ratios.items[i].weight;
        study->middles[place] = study->ratios.items[i].ratio;
    }
    study->speeds[place] = is_most ? common_ns / usual_ns : study->middles[place];
    return true;
}

static struct rs_margin margin_of(const struct study *study)
{
    const struct rs_buckets *groups = &study->diagnosis->balance.groups;
    double share = rs_clearly_more(study->diagnosis);

    /* Then the work's times say nothing of the noise. */
    if (study->signatures.vary)
        return (struct rs_margin){0, 2 * RS_CLEARLY_MORE};
    for (size_t i = 0; i < groups->count; i++)
        share = fmax(share, RS_NOISE_WIDTHS * rs_comparison_error_ns(&study->work, i) /
                                study->work.usual_ns[rs_bucket_items(groups, i)[0]]);
    return (struct rs_margin){0, share};
}

/* What the sound peers that did the same in a period took; 0 if there are none. */
static double sound_time_ns(const struct study *study, size_t member, size_t period)
{
    enum {
        PEERS_ASKED = 32
    };
    const struct rs_balance *balance = &study->diagnosis->balance;
    const uint32_t *peers = rs_bucket_items(&balance->groups, balance->group_of[member]);
    size_t periods = study->work.periods, count = 0;

    for (size_t i = 0;
         i < rs_bucket_size(&balance->groups, balance->group_of[member]) && count < PEERS_ASKED;
         i++)
        if (!study->is_slow[peers[i]] &&
            study->signatures.by_period[peers[i] * periods + period].signature ==
                study->signatures.by_period[member * periods + period].signature)
            balance->values[count++] = study->work.ns[peers[i] * periods + period];
    return rs_median(balance->values, count);
}

static void mend(struct study *study, struct rs_finding *finding, size_t member, double slowness)
{
    const struct rs_graph *graph = study->diagnosis->graph;
    uint32_t period = RS_NO_BUCKET;
    double factor = 1;

    for (size_t i = graph->members[member].first_stretch; i < graph->members[member].end_stretch;
         i++) {
        if (graph->stretches[i].period == RS_NO_BUCKET)
            continue;
        if (graph->stretches[i].period != period) {
            period = graph->stretches[i].period;

            double sound_ns = sound_time_ns(study, member, period);
            factor = sound_ns > 0 ? sound_ns / study->work.ns[member * study->work.periods + period]
                                  : 1 / slowness;
        }
        rs_balance_scale(&study->diagnosis->balance, i, factor, &finding->change);
    }
}

/* A member whose excess comes in a period or two, as others' does in theirs, is left to the search
 * for a moving straggler. */
static bool is_steady(const struct study *study, size_t member)
{
    const struct rs_balance *balance = &study->diagnosis->balance;

    if (!study->signatures.vary && study->work.is_culprit[member] &&
        rs_comparison_is_hiccup(&study->work, member))
        return false;
    return study->work.is_culprit[member] || study->signatures.vary ||
           rs_bucket_size(&balance->groups, balance->group_of[member]) < 2 ||
           study->work.total_ns[member] <= study->work.usual_ns[member] * (1 + RS_CLEARLY_MORE);
}

/* `tier` has places among the study's members. */
static void add_finding(struct study *study, const struct rs_key *tier, size_t count)
{
    struct rs_finding *finding =
        rs_diagnosis_add(study->diagnosis, RS_FINDING_SLOW_RANK, RS_FAULT_SLOWER_KERNELS, true);

    if (!finding)
        return;
    for (size_t i = 0; i < count; i++)
        finding->names[study->members[tier[i].item]] = true;
    rs_comparison_describe(&study->work, finding);
    finding->where = rs_finding_extra_work(&study->work, finding);
    for (const struct rs_key *key = tier; key < tier + count; key++) {
        size_t i = key->item;

        mend(study, finding, study->members[i], study->speeds[i]);
        if (study->members[i] != finding->worst)
            continue;
        finding->usual_ns = finding->worst_ns / study->speeds[i];
        finding->is_narrow = study->middles[i] - 1 < (study->speeds[i] - 1) / 3;
    }
    finding->blames_hosts = !finding->is_narrow && finding->pattern != RS_PATTERN_ONCE;
}

/* Members that are slow alike are one finding. A clearly slower one has its own, with its own gain.
 */
static void judge(struct study *study)
{
    struct rs_margin margin = margin_of(study);
    bool *stands_out = RS_NEW(&study->scratch, bool, study->count);
    double usual = stands_out ? rs_mark_outliers(study->speeds, study->count, margin, false,
                                                 stands_out, &study->scratch)
                              : 0;
    rs_keys slow = {0};

    for (uint32_t i = 0; !study->scratch.failed && i < study->count; i++)
        study->is_slow[study->members[i]] = stands_out[i] && is_steady(study, study->members[i]);
    /* Sizes that only the slow ones have made them look less slow than they are. */
    find_usual(study);
    for (uint32_t i = 0; i < study->count; i++) {
        if (!study->is_slow[study->members[i]])
            continue;
        if (!measure(study, study->members[i], i)) {
            study->speeds[i] /= usual;
            study->middles[i] /= usual;
        }
        RS_PUSH(&slow, (struct rs_key){-llround(fmin(study->speeds[i], 1e9) * 1e9), 0, i});
    }
    rs_keys_sort(&slow);
    for (size_t first = 0, end = 1; end <= slow.count; end++) {
        if (end < slow.count && study->speeds[slow.items[end - 1].item] <
                                    study->speeds[slow.items[end].item] * (1 + 2 * margin.share))
            continue;
        add_finding(study, slow.items + first, end - first);
        first = end;
    }
    study->scratch.failed |= slow.failed;
    RS_VEC_FREE(&slow);
}

void rs_find_slower_kernels(struct rs_diagnosis *diagnosis)
{
    size_t members = diagnosis->job->member_count;
    struct study study = {diagnosis};

    if (diagnosis->graph->specimen_count == 0)
        return;
    study.work = rs_compare_peers(diagnosis, rs_balance_sum(&diagnosis->balance, &study.scratch),
                                  false, &study.scratch);
    study.signatures = rs_signatures_make(diagnosis, &study.scratch);
    study.kind_of = RS_NEW(&study.scratch, uint32_t, diagnosis->graph->specimen_count);
    study.owner_of = RS_NEW(&study.scratch, uint32_t, diagnosis->graph->specimen_count);
    study.members = RS_NEW(&study.scratch, uint32_t, members);
    study.is_slow = RS_NEW(&study.scratch, bool, members);
    study.speeds = RS_NEW(&study.scratch, double, members);
    study.middles = RS_NEW(&study.scratch, double, members);
    if (!study.scratch.failed)
        sort_specimens(&study);
    if (!study.scratch.failed)
        find_usual(&study);
    for (uint32_t i = 0; !study.scratch.failed && i < members; i++)
        if (diagnosis->balance.group_of[i] != RS_NO_BUCKET && measure(&study, i, study.count))
            study.members[study.count++] = i;
    if (!study.scratch.failed)
        judge(&study);
    diagnosis->arena.failed |= study.scratch.failed || study.ratios.failed;
    RS_VEC_FREE(&study.ratios);
    rs_arena_free(&study.scratch);
}
