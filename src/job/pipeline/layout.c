/* job/pipeline/layout.c: works out stages and replicas from the best evidence there is. */
#include "job/pipeline/layout.h"

#include "base/sort.h"
#include "model/facets.h"

typedef struct rs_pipeline_member member;

static int compare_ranks(const void *a, const void *b)
{
    return rs_compare(((const member *)a)->rank, ((const member *)b)->rank);
}

member *rs_pipeline_member_of(const struct rs_pipeline_layout *layout, int64_t rank)
{
    return bsearch(&(member){rank}, layout->members, layout->count, sizeof(member), compare_ranks);
}

/* Where following previous stages leads. */
struct chain {
    enum {
        UNSEEN,
        OPEN,
        HEADED,
        BROKEN,
        RING
    } state;
    int64_t head, length;
};

/* Fills the chain of `start`, and of every member on its way. */
static void follow(const struct rs_pipeline_layout *layout, size_t start, struct chain *chains,
                   size_t *path)
{
    struct chain found = {BROKEN};
    size_t length = 0;

    for (const member *at = &layout->members[start]; at;) {
        size_t index = (size_t)(at - layout->members);

        if (chains[index].state != UNSEEN) {
            found = chains[index].state == OPEN ? (struct chain){RING} : chains[index];
            break;
        }
        chains[index].state = OPEN;
        path[length++] = index;
        if (at->previous == RS_NONE)
            found = (struct chain){HEADED, at->rank, -1};
        at = rs_pipeline_member_of(layout, at->previous);
    }
    while (length > 0) {
        found.length++;
        chains[path[--length]] = found;
    }
}

/* Gives stages and heads by messages, if every member has a chain. A pipeline known only by its
 * messages has none if they go round in a ring, or if each rank sends first, as in a halo exchange.
 */
static bool follow_peers(struct rs_pipeline_layout *layout, struct rs_arena *scratch,
                         int64_t *depths)
{
    struct chain *chains = RS_NEW(scratch, struct chain, layout->count);
    size_t *path = RS_NEW(scratch, size_t, layout->count);
    bool all_headed = true, all_heads = layout->count > 1, has_ring = false, all_inferred = true;

    for (size_t i = 0; chains && path && i < layout->count; i++) {
        follow(layout, i, chains, path);
        all_headed &= chains[i].state == HEADED;
        all_heads &= layout->members[i].previous == RS_NONE;
        has_ring |= chains[i].state == RING;
        all_inferred &= layout->members[i].is_inferred && layout->members[i].stage == RS_UNKNOWN;
    }
    if (scratch->failed || (all_inferred && (has_ring || all_heads)))
        layout->count = 0;
    for (size_t i = 0; all_headed && !all_heads && i < layout->count; i++) {
        depths[i] = chains[i].length;
        if (layout->members[i].group_head == RS_UNKNOWN)
            layout->members[i].group_head = chains[i].head;
    }
    return all_headed && !all_heads;
}

/* Later stages turn backward sooner after their start, which no clock's offset changes. Where that
 * is not known, they start later. */
static int64_t lateness_ns(const member *one)
{
    return one->turn_ns != RS_UNKNOWN ? -one->turn_ns : one->first_start_ns;
}

/* How many stages `one` comes after `leader`, which is no later. */
static int64_t stages_between(const member *leader, const member *one)
{
    if (one->leading_forwards == leader->leading_forwards)
        return !one->leading_a_stage &&
               (double)lateness_ns(one) - (double)lateness_ns(leader) >=
                   0.75 * (double)(leader->first_end_ns - leader->first_start_ns);
    /* A larger fall shows absent stages. Zero-bubble schedules differ in how it falls. */
    if ((leader->fits_1f1b && one->fits_1f1b) ||
        (leader->leading_a_stage == 2 && one->leading_a_stage == 2))
        return rs_max((leader->leading_forwards - one->leading_forwards) / one->leading_a_stage, 1);
    return 1;
}

/* An earlier stage runs more forward passes before its first backward one. */
static void stage_by_order(struct rs_pipeline_layout *layout, struct rs_arena *scratch)
{
    rs_keys order = {0};
    const member *leader = NULL;
    bool share_first_step = true;

    for (size_t i = 0; i < layout->count; i++)
        share_first_step &= layout->members[i].first_step == layout->members[0].first_step;
    for (uint32_t i = 0; i < layout->count; i++) {
        const member *one = &layout->members[i];

        RS_PUSH(&order,
                (struct rs_key){
                    -rs_max(one->leading_forwards, 0),
                    share_first_step || one->turn_ns != RS_UNKNOWN ? lateness_ns(one) : 0, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        member *one = &layout->members[order.items[i].item];

        one->stage = leader ? leader->stage + stages_between(leader, one) : 0;
        if (!leader || one->stage != leader->stage)
            leader = one;
    }
    scratch->failed |= order.failed;
    RS_VEC_FREE(&order);
}

static void find_stages(struct rs_pipeline_layout *layout, struct rs_arena *scratch)
{
    int64_t *depths = RS_NEW(scratch, int64_t, layout->count);
    bool has_chains = depths && follow_peers(layout, scratch, depths);
    bool all_stated = true, all_named = true, names_differ = layout->count == 1;

    for (size_t i = 0; i < layout->count; i++) {
        all_stated &= layout->members[i].stage != RS_UNKNOWN;
        all_named &= layout->members[i].lowest_chunk != RS_UNKNOWN;
        /* Some inputs number each rank's chunks from 0. */
        names_differ |= layout->members[i].lowest_chunk != layout->members[0].lowest_chunk;
    }
    all_named &= names_differ;
    layout->source = all_stated ? "stated" : all_named ? "names" : has_chains ? "peers" : "order";
    if (!all_stated && !all_named && !has_chains)
        stage_by_order(layout, scratch);
    for (size_t i = 0; !all_stated && (all_named || has_chains) && i < layout->count; i++)
        layout->members[i].stage = all_named ? layout->members[i].lowest_chunk : depths[i];
}

/* Numbers replicas by their first ranks. Without those, the k-th rank of each stage is of replica
 * k if all stages have equally many; else all ranks count as one replica. */
static void find_replicas(struct rs_pipeline_layout *layout, const rs_keys *by_stage,
                          struct rs_arena *scratch)
{
    bool all_stated = true, all_headed = true, is_even = true;
    size_t width = layout->count / (size_t)layout->stages_present;
    rs_keys heads = {0};

    for (uint32_t i = 0; i < layout->count; i++) {
        all_stated &= layout->members[i].replica != RS_UNKNOWN;
        all_headed &= layout->members[i].group_head != RS_UNKNOWN;
        is_even &= by_stage->items[i].major == by_stage->items[i / width * width].major &&
                   i / width < (size_t)layout->stages_present;
    }
    for (size_t i = 0; !all_stated && !all_headed && i < layout->count; i++)
        layout->members[by_stage->items[i].item].replica = is_even ? (int64_t)(i % width) : 0;
    for (uint32_t i = 0; i < layout->count; i++) {
        const member *one = &layout->members[i];

        RS_PUSH(&heads,
                (struct rs_key){!all_stated && all_headed ? one->group_head : one->replica, 0, i});
    }
    rs_keys_sort(&heads);
    layout->lacks_ranks = !is_even;
    for (size_t i = 0; i < heads.count; i++) {
        layout->replicas += i == 0 || heads.items[i].major != heads.items[i - 1].major;
        if (!all_stated)
            layout->members[heads.items[i].item].replica = layout->replicas - 1;
    }
    scratch->failed |= heads.failed;
    RS_VEC_FREE(&heads);
}

static int64_t count_stages(const struct rs_pipeline_layout *layout, const member *first,
                            const member *last)
{
    /* Rank 0 is of the first stage, so if it says 1, that is how the input counts. */
    int64_t before_last = last->stage - (first->rank == 0 && first->stage == 1);
    bool by_order = strcmp(layout->source, "order") == 0;

    if (last->stages != RS_UNKNOWN)
        return last->stages;
    /* Order tells nothing of the stages before the first one present. */
    if (by_order && (first->receives_forward || layout->stages_present == 1))
        return RS_UNKNOWN;
    if (last->fits_1f1b)
        return before_last + last->leading_forwards;
    return last->sends_forward ? RS_UNKNOWN : before_last + 1;
}

void rs_pipeline_lay_out(struct rs_pipeline_layout *layout, struct rs_arena *scratch)
{
    rs_keys by_stage = {0};

    if (layout->count > 0)
        find_stages(layout, scratch);
    for (uint32_t i = 0; i < layout->count; i++)
        RS_PUSH(&by_stage, (struct rs_key){layout->members[i].stage, 0, i});
    rs_keys_sort(&by_stage);
    scratch->failed |= by_stage.failed;
    if (scratch->failed || by_stage.count == 0) {
        layout->count = 0;
    } else {
        layout->stages_present = 1;
        for (size_t i = 1; i < by_stage.count; i++)
            layout->stages_present += by_stage.items[i].major != by_stage.items[i - 1].major;
        layout->stages = count_stages(layout, &layout->members[by_stage.items[0].item],
                                      &layout->members[by_stage.items[by_stage.count - 1].item]);
        find_replicas(layout, &by_stage, scratch);
    }
    RS_VEC_FREE(&by_stage);
}
