/* job/clocks.c: finds the one clock for each member that fits all pairs best.
 *
 * The surest chain of pairs from the lowest rank gives each clock a rough offset and its
 * uncertainty. Weighted least squares over all pairs then refines offsets and drifts. */
#include "base/sets.h"
#include "job/clock_pairs.h"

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
    struct rs_job_model *job;
    rs_clock_pairs pairs;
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
    const struct rs_clock_pair **firsts =
        RS_NEW(&solving->scratch, const struct rs_clock_pair *, solving->pairs.count);
    struct rs_numbering views = {0};
    bool has_two = false;

    for (size_t i = 0; firsts && !has_two && i < solving->pairs.count; i++) {
        const struct rs_clock_pair *pair = &solving->pairs.items[i];

        if (host_of[pair->to] == RS_NO_BUCKET)
            continue;
        has_two = pair->is_impossible_unshifted && host_of[pair->from] == host_of[pair->to];

        uint32_t view = rs_numbering_take(&views, (uint64_t)pair->from << 32 | host_of[pair->to]);
        if (view == RS_NO_BUCKET)
            break;
        firsts[view] = firsts[view] ? firsts[view] : pair;

        const struct rs_clock_pair *first = firsts[view];
        double drifted_ns = pair->drift * (double)(pair->centre_ns - first->centre_ns);
        /* If both fit the third rank's clock as they are, the lines only differ by a slow link. */
        has_two |= first != pair &&
                   (pair->is_impossible_unshifted || first->is_impossible_unshifted) &&
                   fmax(pair->low_ns - drifted_ns - first->high_ns,
                        first->low_ns + drifted_ns - pair->high_ns) > RS_JITTER_NS;
    }
    rs_numbering_free(&views, &solving->scratch);
    return has_two;
}

/* A host has one clock. If one is seen to have two, names say nothing of clocks in this job. */
static void join_hosts(struct solving *solving)
{
    const struct rs_job_model *job = solving->job;
    uint32_t *host_of = RS_NEW(&solving->scratch, uint32_t, job->member_count);
    uint32_t *first_plus_one = RS_NEW(&solving->scratch, uint32_t, job->member_count);
    struct rs_numbering hosts = {0};

    if (!host_of || !first_plus_one)
        return;
    for (size_t i = 0; i < job->member_count; i++) {
        const char *host = job->members[i].host;

        host_of[i] = host ? rs_numbering_take(&hosts, rs_hash_text(host)) : RS_NO_BUCKET;
    }
    rs_numbering_free(&hosts, &solving->scratch);
    if (a_host_has_two_clocks(solving, host_of))
        return;
    for (uint32_t i = 0; i < job->member_count; i++) {
        if (host_of[i] == RS_NO_BUCKET)
            continue;
        if (!first_plus_one[host_of[i]])
            first_plus_one[host_of[i]] = i + 1;
        solving->shared[i] = first_plus_one[host_of[i]] - 1;
    }
}

static void drop_pairs_within_clocks(struct solving *solving)
{
    size_t kept = 0;

    for (size_t i = 0; i < solving->pairs.count; i++) {
        struct rs_clock_pair pair = solving->pairs.items[i];

        pair.from = solving->shared[pair.from];
        pair.to = solving->shared[pair.to];
        if (pair.from != pair.to)
            solving->pairs.items[kept++] = pair;
    }
    solving->pairs.count = kept;
}

static void find_largest_jump(const struct solving *solving)
{
    struct rs_job_model *job = solving->job;

    for (size_t i = 0; i < solving->pairs.count; i++) {
        const struct rs_clock_pair *pair = &solving->pairs.items[i];

        if (pair->jump_ns <= (double)job->clock_jump.size_ns)
            continue;
        job->clock_jump.size_ns = (int64_t)fmin(pair->jump_ns, (double)RS_TIME_MAX_NS);
        job->clock_jump.ranks[0] = job->members[pair->from].rank;
        job->clock_jump.ranks[1] = job->members[pair->to].rank;
    }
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

/* Dijkstra's search. Pair i is listed under its first member as 2i, and under its second as 2i + 1.
 */
static void spread_from(struct solving *solving, const struct rs_buckets *pairs_of, uint32_t root)
{
    struct place *places = solving->places;
    heap queue = {0};

    places[root] = (struct place){0, 0, root};
    heap_push(&queue, (struct reached){0, root});
    while (queue.count > 0) {
        uint32_t at = heap_pop(&queue);

        for (size_t i = 0; !places[at].is_settled && i < rs_bucket_size(pairs_of, at); i++) {
            uint32_t end = rs_bucket_items(pairs_of, at)[i];
            const struct rs_clock_pair *pair = &solving->pairs.items[end / 2];
            uint32_t next = end % 2 ? pair->from : pair->to;
            double variance = places[at].variance + pair->offset_variance +
                              pair->drift_variance * pair->reach_ns * pair->reach_ns;

            if (places[next].is_settled || variance >= places[next].variance)
                continue;
            places[next] =
                (struct place){places[at].rough_ns + (end % 2 ? -pair->offset_ns : pair->offset_ns),
                               variance, root};
            heap_push(&queue, (struct reached){variance, next});
        }
        places[at].is_settled = true;
    }
    solving->scratch.failed |= queue.failed;
    RS_VEC_FREE(&queue);
}

static void place_roughly(struct solving *solving)
{
    size_t count = solving->job->member_count;
    uint32_t *member_of = RS_NEW(&solving->scratch, uint32_t, 2 * solving->pairs.count);

    for (size_t i = 0; member_of && i < solving->pairs.count; i++) {
        member_of[2 * i] = solving->pairs.items[i].from;
        member_of[2 * i + 1] = solving->pairs.items[i].to;
    }

    struct rs_buckets pairs_of =
        rs_buckets_make(member_of, 2 * solving->pairs.count, count, &solving->scratch);
    for (size_t i = 0; i < count; i++)
        solving->places[i].variance = INFINITY;
    for (uint32_t i = 0; i < pairs_of.count; i++)
        if (!solving->places[i].is_settled && solving->shared[i] == i)
            spread_from(solving, &pairs_of, i);
}

static double from_centre_ns(const struct solving *solving, const struct rs_clock_pair *pair)
{
    return (double)(pair->centre_ns - solving->centre_ns) - solving->places[pair->from].rough_ns;
}

/* Adds a pair's pull on its two clocks, given by how much they miss its offset and its drift. */
static void pull(const struct rs_clock_pair *pair, double at_ns, double offset_ns, double drift,
                 double *sums)
{
    double on_offset = offset_ns / pair->offset_variance;
    double on_drift = on_offset * at_ns + drift / pair->drift_variance;

    sums[2 * pair->to] += on_offset;
    sums[2 * pair->from] -= on_offset;
    sums[2 * pair->to + 1] += on_drift;
    sums[2 * pair->from + 1] -= on_drift;
}

static void multiply(const struct solving *solving, const double *clocks, double *product)
{
    memset(product, 0, 2 * solving->job->member_count * sizeof *product);
    for (size_t i = 0; i < solving->pairs.count; i++) {
        const struct rs_clock_pair *pair = &solving->pairs.items[i];
        double at_ns = from_centre_ns(solving, pair);
        double drift = clocks[2 * pair->to + 1] - clocks[2 * pair->from + 1];

        pull(pair, at_ns, clocks[2 * pair->to] - clocks[2 * pair->from] + drift * at_ns, drift,
             product);
    }
}

/* The right-hand side, and one over the diagonal: 0 for a clock that stays where it is. */
static void set_up(const struct solving *solving, double *misses, double *scales)
{
    for (size_t i = 0; i < solving->pairs.count; i++) {
        const struct rs_clock_pair *pair = &solving->pairs.items[i];
        double at_ns = from_centre_ns(solving, pair);
        double rough_ns = solving->places[pair->to].rough_ns - solving->places[pair->from].rough_ns;

        pull(pair, at_ns, pair->offset_ns - rough_ns, pair->drift, misses);
        for (int side = 0; side < 2; side++) {
            double *scale = &scales[2 * (side ? pair->to : pair->from)];

            scale[0] += 1 / pair->offset_variance;
            scale[1] += at_ns * at_ns / pair->offset_variance + 1 / pair->drift_variance;
        }
    }
    for (size_t i = 0; i < 2 * solving->job->member_count; i++)
        scales[i] = scales[i] > 0 && solving->places[i / 2].root != i / 2 ? 1 / scales[i] : 0;
}

/* By conjugate gradients, each iteration of which is linear in the pairs. */
static void refine(struct solving *solving)
{
    const double settled = 1e-9; /* in squared standard errors */
    size_t count = 2 * solving->job->member_count;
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

/* Members may leave every collective in the same order, which no pair shows alone. Where pairs form
 * loops, it shows as their disagreement: this is how many times their errors it comes to. */
static double disagreement(const struct solving *solving)
{
    double squares = 0, loops = (double)solving->pairs.count;

    for (size_t i = 0; i < solving->job->member_count; i++)
        loops -= solving->shared[i] == i && solving->places[i].root != i;
    for (size_t i = 0; i < solving->pairs.count; i++) {
        const struct rs_clock_pair *pair = &solving->pairs.items[i];
        const double *to = &solving->solution[2 * pair->to],
                     *from = &solving->solution[2 * pair->from];
        double miss_ns = solving->places[pair->to].rough_ns - solving->places[pair->from].rough_ns +
                         to[0] - from[0] + (to[1] - from[1]) * from_centre_ns(solving, pair) -
                         pair->offset_ns;

        squares += miss_ns * miss_ns / pair->offset_variance;
    }
    return loops > 0 ? sqrt(fmax(squares / loops, 1)) : 1;
}

/* From the lowest member that has true times. */
static void find_centre(struct solving *solving)
{
    const struct rs_job_model *job = solving->job;

    for (size_t i = 0; i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];

        if (member->call_count == 0 || !(member->shows & RS_SHOWS_TIMES))
            continue;
        solving->first_ns = job->calls[member->first_call].start_ns;
        solving->centre_ns = solving->first_ns / 2 +
                             job->calls[member->first_call + member->call_count - 1].end_ns / 2;
        return;
    }
}

/* Returns whether any clock differs from its root's by more than chance. */
static bool set_clocks(const struct solving *solving)
{
    const double offset_max_ns = (double)RS_TIME_MAX_NS / 2;
    double half_ns = (double)(solving->centre_ns - solving->first_ns);
    double error_scale = disagreement(solving);
    bool any_differs = false;

    for (size_t i = 0; i < solving->job->member_count; i++) {
        struct rs_member *member = &solving->job->members[i];
        struct place place = solving->places[solving->shared[i]];
        const double *solved = &solving->solution[2 * solving->shared[i]];
        double offset_ns = place.rough_ns + solved[0],
               error_ns = error_scale * sqrt(place.variance);
        double drift = fmax(-RS_DRIFT_MAX, fmin(solved[1], RS_DRIFT_MAX));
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

static void move_times(struct rs_job_model *job, struct rs_member *member, struct rs_clock clock)
{
    struct rs_call *calls = job->calls + member->first_call;

    member->first_ns = rs_clock_to_job(clock, member->first_ns);
    if (!(member->shows & RS_SHOWS_TIMES))
        return;
    for (size_t i = 0; i < member->call_count; i++) {
        /* Durations stay as measured: drift changes them by millionths. */
        int64_t shift_ns = rs_clock_to_job(clock, calls[i].start_ns) - calls[i].start_ns;

        calls[i].posted_ns += shift_ns;
        calls[i].start_ns += shift_ns;
        calls[i].end_ns += shift_ns;
    }
    for (size_t i = 0; i < member->step_count; i++) {
        struct rs_member_step *step = &member->steps[i];
        int64_t *times[] = {&step->mark_ns, &step->reached_ns, &step->begin_ns, &step->end_ns};

        for (size_t j = 0; j < RS_COUNT(times); j++)
            *times[j] = rs_clock_to_job(clock, *times[j]);
    }
}

void rs_member_shift(struct rs_job_model *job, struct rs_member *member, int64_t offset_ns)
{
    member->clock.offset_ns = rs_add(member->clock.offset_ns, offset_ns);
    if (offset_ns != 0)
        move_times(job, member, (struct rs_clock){.offset_ns = offset_ns});
}

bool rs_job_model_align_clocks(struct rs_job_model *job)
{
    struct solving solving = {job};
    size_t count = job->member_count;
    bool differ = false;

    solving.shared = rs_sets_make(count, &solving.scratch);
    solving.places = RS_NEW(&solving.scratch, struct place, count);
    solving.solution = RS_NEW(&solving.scratch, double, 2 * count);
    if (solving.shared && solving.places && solving.solution) {
        rs_clock_pairs_find(job, &solving.pairs);
        find_largest_jump(&solving);
        join_hosts(&solving);
        drop_pairs_within_clocks(&solving);
        find_centre(&solving);
        place_roughly(&solving);
        refine(&solving);
        differ = set_clocks(&solving);
    }
    for (size_t i = 0; i < count; i++) {
        if (differ)
            move_times(job, &job->members[i], job->members[i].clock);
        else
            job->members[i].clock = (struct rs_clock){solving.first_ns};
    }
    job->arena.failed |= solving.scratch.failed;
    RS_VEC_FREE(&solving.pairs);
    rs_arena_free(&solving.scratch);
    return rs_job_model_bound_clocks(job) || differ;
}
