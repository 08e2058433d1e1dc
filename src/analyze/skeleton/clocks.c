/* analyze/skeleton/clocks.c: finds the one clock for each member that fits all ties best.
 *
 * The surest chain of ties from the lowest rank gives each clock a rough offset and its
 * uncertainty. Weighted least squares over all ties then refines offsets and drifts. */
#include "analyze/skeleton/ties.h"
#include "base/sets.h"

enum {
    ITERATIONS_MAX = 1000,
    NEGLIGIBLE_NS = 5000
};

/* Clocks that are all within so many standard errors are taken to agree. */
static const double SIGNIFICANT_ERRORS = 4, REPORTED_ERRORS = 2;

/* For each member that stands for a clock. */
struct place {
    double rough_ns, variance;
    uint32_t root;
    bool is_settled;
};

struct solving {
    struct rs_skeleton *skeleton;
    rs_ties ties;
    uint32_t *shared; /* sets of members that read one clock */
    struct place *places;
    int64_t first_ns, centre_ns; /* of the job */
    double *solution;            /* for each member, an offset at the centre and a drift */
    struct rs_arena scratch;
};

/* Whether two ranks of one host cannot share a clock: by their own calls, or by the offsets that
 * a third rank's calls allow each of them. */
static bool a_host_has_two_clocks(struct solving *solving, const uint32_t *host_of)
{
    const struct rs_tie **firsts =
        RS_NEW(&solving->scratch, const struct rs_tie *, solving->ties.count);
    struct rs_numbering views = {0};
    bool has_two = false;

    for (size_t i = 0; firsts && !has_two && i < solving->ties.count; i++) {
        const struct rs_tie *tie = &solving->ties.items[i];

        if (host_of[tie->to] == RS_NO_BUCKET)
            continue;
        has_two = tie->is_impossible_unshifted && host_of[tie->from] == host_of[tie->to];

        uint32_t view = rs_numbering_take(&views, (uint64_t)tie->from << 32 | host_of[tie->to]);
        if (view == RS_NO_BUCKET)
            break;
        firsts[view] = firsts[view] ? firsts[view] : tie;

        const struct rs_tie *first = firsts[view];
        double drifted_ns = tie->drift * (double)(tie->centre_ns - first->centre_ns);
        has_two |= first != tie && fmax(tie->low_ns - drifted_ns - first->high_ns,
                                        first->low_ns + drifted_ns - tie->high_ns) > RS_JITTER_NS;
    }
    rs_numbering_free(&views, &solving->scratch);
    return has_two;
}

/* A host has one clock. If one is seen to have two, names say nothing of clocks in this job. */
static void join_hosts(struct solving *solving)
{
    const struct rs_skeleton *skeleton = solving->skeleton;
    uint32_t *host_of = RS_NEW(&solving->scratch, uint32_t, skeleton->member_count);
    uint32_t *first_plus_one = RS_NEW(&solving->scratch, uint32_t, skeleton->member_count);
    struct rs_numbering hosts = {0};

    if (!host_of || !first_plus_one)
        return;
    for (size_t i = 0; i < skeleton->member_count; i++) {
        const char *host = skeleton->members[i].host;

        host_of[i] = host ? rs_numbering_take(&hosts, rs_hash_text(host)) : RS_NO_BUCKET;
    }
    rs_numbering_free(&hosts, &solving->scratch);
    if (a_host_has_two_clocks(solving, host_of))
        return;
    for (uint32_t i = 0; i < skeleton->member_count; i++) {
        if (host_of[i] == RS_NO_BUCKET)
            continue;
        if (!first_plus_one[host_of[i]])
            first_plus_one[host_of[i]] = i + 1;
        solving->shared[i] = first_plus_one[host_of[i]] - 1;
    }
}

static void drop_ties_within_clocks(struct solving *solving)
{
    size_t kept = 0;

    for (size_t i = 0; i < solving->ties.count; i++) {
        struct rs_tie tie = solving->ties.items[i];

        tie.from = solving->shared[tie.from];
        tie.to = solving->shared[tie.to];
        if (tie.from != tie.to)
            solving->ties.items[kept++] = tie;
    }
    solving->ties.count = kept;
}

struct reached {
    double variance;
    uint32_t member;
};

typedef RS_VEC(struct reached) heap;

static void heap_push(heap *queue, struct reached item)
{
    if (!RS_PUSH(queue, item))
        return;

    size_t at = queue->count - 1;
    for (; at > 0 && queue->items[(at - 1) / 2].variance > item.variance; at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = item;
}

static uint32_t heap_pop(heap *queue)
{
    struct reached least = queue->items[0], moved = queue->items[--queue->count];
    size_t at = 0;

    for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->count &&
                 queue->items[child + 1].variance < queue->items[child].variance;
        if (queue->items[child].variance >= moved.variance)
            break;
        queue->items[at] = queue->items[child];
    }
    queue->items[at] = moved;
    return least.member;
}

/* Dijkstra's search. Tie i is listed under its first member as 2i, and under its second as 2i + 1.
 */
static void spread_from(struct solving *solving, const struct rs_buckets *ties_of, uint32_t root)
{
    struct place *places = solving->places;
    heap queue = {0};

    places[root] = (struct place){0, 0, root};
    heap_push(&queue, (struct reached){0, root});
    while (queue.count > 0) {
        uint32_t at = heap_pop(&queue);

        for (size_t i = 0; !places[at].is_settled && i < rs_bucket_size(ties_of, at); i++) {
            uint32_t end = rs_bucket_items(ties_of, at)[i];
            const struct rs_tie *tie = &solving->ties.items[end / 2];
            uint32_t next = end % 2 ? tie->from : tie->to;
            double variance = places[at].variance + tie->offset_variance +
                              tie->drift_variance * tie->reach_ns * tie->reach_ns;

            if (places[next].is_settled || variance >= places[next].variance)
                continue;
            places[next] = (struct place){
                places[at].rough_ns + (end % 2 ? -tie->offset_ns : tie->offset_ns), variance, root};
            heap_push(&queue, (struct reached){variance, next});
        }
        places[at].is_settled = true;
    }
    solving->scratch.failed |= queue.failed;
    RS_VEC_FREE(&queue);
}

static void place_roughly(struct solving *solving)
{
    size_t count = solving->skeleton->member_count;
    uint32_t *member_of = RS_NEW(&solving->scratch, uint32_t, 2 * solving->ties.count);

    for (size_t i = 0; member_of && i < solving->ties.count; i++) {
        member_of[2 * i] = solving->ties.items[i].from;
        member_of[2 * i + 1] = solving->ties.items[i].to;
    }

    struct rs_buckets ties_of =
        rs_buckets_make(member_of, 2 * solving->ties.count, count, &solving->scratch);
    for (size_t i = 0; i < count; i++)
        solving->places[i].variance = INFINITY;
    for (uint32_t i = 0; i < ties_of.count; i++)
        if (!solving->places[i].is_settled && solving->shared[i] == i)
            spread_from(solving, &ties_of, i);
}

static double from_centre_ns(const struct solving *solving, const struct rs_tie *tie)
{
    return (double)(tie->centre_ns - solving->centre_ns) - solving->places[tie->from].rough_ns;
}

/* Adds a tie's pull on its two clocks, given by how much they miss its offset and its drift. */
static void pull(const struct rs_tie *tie, double at_ns, double offset_ns, double drift,
                 double *sums)
{
    double on_offset = offset_ns / tie->offset_variance;
    double on_drift = on_offset * at_ns + drift / tie->drift_variance;

    sums[2 * tie->to] += on_offset;
    sums[2 * tie->from] -= on_offset;
    sums[2 * tie->to + 1] += on_drift;
    sums[2 * tie->from + 1] -= on_drift;
}

static void multiply(const struct solving *solving, const double *clocks, double *product)
{
    memset(product, 0, 2 * solving->skeleton->member_count * sizeof *product);
    for (size_t i = 0; i < solving->ties.count; i++) {
        const struct rs_tie *tie = &solving->ties.items[i];
        double at_ns = from_centre_ns(solving, tie);
        double drift = clocks[2 * tie->to + 1] - clocks[2 * tie->from + 1];

        pull(tie, at_ns, clocks[2 * tie->to] - clocks[2 * tie->from] + drift * at_ns, drift,
             product);
    }
}

/* The right-hand side, and one over the diagonal: 0 for a clock that stays where it is. */
static void set_up(const struct solving *solving, double *misses, double *scales)
{
    for (size_t i = 0; i < solving->ties.count; i++) {
        const struct rs_tie *tie = &solving->ties.items[i];
        double at_ns = from_centre_ns(solving, tie);
        double rough_ns = solving->places[tie->to].rough_ns - solving->places[tie->from].rough_ns;

        pull(tie, at_ns, tie->offset_ns - rough_ns, tie->drift, misses);
        for (int side = 0; side < 2; side++) {
            double *scale = &scales[2 * (side ? tie->to : tie->from)];

            scale[0] += 1 / tie->offset_variance;
            scale[1] += at_ns * at_ns / tie->offset_variance + 1 / tie->drift_variance;
        }
    }
    for (size_t i = 0; i < 2 * solving->skeleton->member_count; i++)
        scales[i] = scales[i] > 0 && solving->places[i / 2].root != i / 2 ? 1 / scales[i] : 0;
}

/* By conjugate gradients, each iteration of which is linear in the ties. */
static void refine(struct solving *solving)
{
    const double settled = 1e-9; /* in squared standard errors */
    size_t count = 2 * solving->skeleton->member_count;
    double *misses = RS_NEW(&solving->scratch, double, 4 * count), last_size = INFINITY;

    if (!misses)
        return;

    double *scales = misses + count, *direction = scales + count, *product = direction + count;
    set_up(solving, misses, scales);
    for (int iteration = 0; iteration < ITERATIONS_MAX; iteration++) {
        double size = 0, curvature = 0;

        for (size_t i = 0; i < count; i++)
            size += misses[i] * misses[i] * scales[i];
        if (size < settled)
            return;
        for (size_t i = 0; i < count; i++)
            direction[i] = misses[i] * scales[i] + size / last_size * direction[i];
        multiply(solving, direction, product);
        for (size_t i = 0; i < count; i++)
            curvature += direction[i] * product[i];
        if (!(curvature > 0))
            return;
        for (size_t i = 0; i < count; i++) {
            solving->solution[i] += size / curvature * direction[i];
            misses[i] -= size / curvature * product[i];
        }
        last_size = size;
    }
}

/* Members may leave every collective in the same order, which no tie shows alone. Where ties form
 * loops, it shows as their disagreement: this is how many times their errors it comes to. */
static double disagreement(const struct solving *solving)
{
    double squares = 0, loops = (double)solving->ties.count;

    for (size_t i = 0; i < solving->skeleton->member_count; i++)
        loops -= solving->shared[i] == i && solving->places[i].root != i;
    for (size_t i = 0; i < solving->ties.count; i++) {
        const struct rs_tie *tie = &solving->ties.items[i];
        const double *to = &solving->solution[2 * tie->to],
                     *from = &solving->solution[2 * tie->from];
        double miss_ns = solving->places[tie->to].rough_ns - solving->places[tie->from].rough_ns +
                         to[0] - from[0] + (to[1] - from[1]) * from_centre_ns(solving, tie) -
                         tie->offset_ns;

        squares += miss_ns * miss_ns / tie->offset_variance;
    }
    return loops > 0 ? sqrt(fmax(squares / loops, 1)) : 1;
}

/* From the lowest member that has true times. */
static void find_centre(struct solving *solving)
{
    const struct rs_skeleton *skeleton = solving->skeleton;

    for (size_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_member *member = &skeleton->members[i];

        if (member->node_count == 0 || member->flags & RS_MEMBER_ONLY_SUMS)
            continue;
        solving->first_ns = skeleton->nodes[member->first_node].start_ns;
        solving->centre_ns =
            solving->first_ns / 2 +
            skeleton->nodes[member->first_node + member->node_count - 1].end_ns / 2;
        return;
    }
}

/* Returns whether any clock differs from its root's by more than chance. */
static bool set_clocks(const struct solving *solving)
{
    const double offset_max_ns = (double)RS_TIME_MAX_NS / 2, drift_max = 1e-3;
    double half_ns = (double)(solving->centre_ns - solving->first_ns);
    double error_scale = disagreement(solving);
    bool any_differs = false;

    for (size_t i = 0; i < solving->skeleton->member_count; i++) {
        struct rs_member *member = &solving->skeleton->members[i];
        struct place place = solving->places[solving->shared[i]];
        const double *solved = &solving->solution[2 * solving->shared[i]];
        double offset_ns = place.rough_ns + solved[0],
               error_ns = error_scale * sqrt(place.variance);
        double drift = fmax(-drift_max, fmin(solved[1], drift_max));
        bool is_sound = fabs(offset_ns) < offset_max_ns && error_ns < offset_max_ns / 4;

        member->clock = (struct rs_clock){solving->first_ns};
        member->clock_root = place.root;
        member->uncertainty_ns =
            place.root == 0 && is_sound ? (int64_t)ceil(REPORTED_ERRORS * error_ns) : RS_UNKNOWN;
        if (!is_sound)
            continue;
        member->clock.offset_ns = llround(offset_ns - drift * half_ns);
        member->clock.drift = drift;
        any_differs |= fabs(offset_ns) + fabs(drift) * half_ns >
                       fmax(SIGNIFICANT_ERRORS * error_ns, NEGLIGIBLE_NS);
    }
    return any_differs;
}

static void move_times(struct rs_skeleton *skeleton, struct rs_member *member)
{
    struct rs_node *nodes = skeleton->nodes + member->first_node;

    member->first_ns = rs_clock_to_job(member->clock, member->first_ns);
    for (size_t i = 0; i < member->node_count && !(member->flags & RS_MEMBER_ONLY_SUMS); i++) {
        /* Durations stay as measured: drift changes them by millionths. */
        int64_t shift_ns = rs_clock_to_job(member->clock, nodes[i].start_ns) - nodes[i].start_ns;

        nodes[i].posted_ns += shift_ns;
        nodes[i].start_ns += shift_ns;
        nodes[i].end_ns += shift_ns;
    }
}

bool rs_skeleton_align_clocks(struct rs_skeleton *skeleton)
{
    struct solving solving = {skeleton};
    size_t count = skeleton->member_count;
    bool differ = false;

    solving.shared = rs_sets_make(count, &solving.scratch);
    solving.places = RS_NEW(&solving.scratch, struct place, count);
    solving.solution = RS_NEW(&solving.scratch, double, 2 * count);
    if (solving.shared && solving.places && solving.solution) {
        rs_ties_find(skeleton, &solving.ties);
        join_hosts(&solving);
        drop_ties_within_clocks(&solving);
        find_centre(&solving);
        place_roughly(&solving);
        refine(&solving);
        differ = set_clocks(&solving);
    }
    for (size_t i = 0; i < count; i++) {
        if (differ)
            move_times(skeleton, &skeleton->members[i]);
        else
            skeleton->members[i].clock = (struct rs_clock){solving.first_ns};
    }
    skeleton->arena.failed |= solving.scratch.failed;
    RS_VEC_FREE(&solving.ties);
    rs_arena_free(&solving.scratch);
    return differ;
}
