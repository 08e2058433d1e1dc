/* job/clock_pairs.c: fits a line to the distance between two members' ends.
 *
 * Members leave a collective together, whenever they entered it. A receive ends with its send only
 * if it was waiting for it; such samples anchor the line, and the others count if they agree. A
 * call that completes messages of several partners ends with the last of them, so it shows nothing.
 */
#include "job/clock_pairs.h"

#include "base/statistics.h"

enum {
    SAMPLES_MAX = 512,
    FEW_SAMPLES = 5
};

/* Quartz clocks rarely differ by more. It steadies the slope where the samples are few or close. */
static const double USUAL_DRIFT = 50e-6;
static const double SPREAD_MIN_NS = 200, INLIER_SPREADS = 4;

struct sample {
    double time_ns, distance_ns; /* less those of the first sample */
    double shorter_ns;           /* of the two durations */
    double early_ns, late_ns;    /* how much less or more the distance could be; may be infinite */
    bool anchors, is_message;
};

struct line {
    double centre_ns, offset_ns, drift;
};

struct fitting {
    struct sample samples[SAMPLES_MAX];
    double values[SAMPLES_MAX];
    size_t count, anchors;
};

static double residual_ns(struct line line, struct sample sample)
{
    return sample.distance_ns - line.offset_ns - line.drift * (sample.time_ns - line.centre_ns);
}

/* The median time and distance of the anchors numbered from `first` up to `end`. */
static struct line middle_of(struct fitting *fitting, size_t first, size_t end)
{
    double medians[2];

    for (int axis = 0; axis < 2; axis++) {
        size_t count = 0;

        for (size_t i = 0, anchor = 0; i < fitting->count; i++) {
            struct sample sample = fitting->samples[i];

            if (sample.anchors && anchor++ >= first && anchor <= end)
                fitting->values[count++] = axis ? sample.distance_ns : sample.time_ns;
        }
        medians[axis] = rs_median(fitting->values, count);
    }
    return (struct line){medians[0], medians[1]};
}

static size_t list_residuals(struct fitting *fitting, struct line line)
{
    size_t count = 0;

    for (size_t i = 0; i < fitting->count; i++)
        if (fitting->samples[i].anchors)
            fitting->values[count++] = residual_ns(line, fitting->samples[i]);
    return count;
}

/* Through the medians of the first and the last third. */
static struct line first_guess(struct fitting *fitting)
{
    size_t third = (fitting->anchors + 2) / 3;
    struct line line = middle_of(fitting, 0, third);
    struct line late = middle_of(fitting, fitting->anchors - third, fitting->anchors);

    if (late.centre_ns > line.centre_ns && fitting->anchors >= FEW_SAMPLES)
        line.drift = (late.offset_ns - line.offset_ns) / (late.centre_ns - line.centre_ns);
    line.drift = fabs(line.drift) <= RS_DRIFT_MAX ? line.drift : 0;
    line.offset_ns += rs_median(fitting->values, list_residuals(fitting, line));
    return line;
}

/* With few samples, all that is sure is that the two calls overlapped. */
static double spread_around(struct fitting *fitting, struct line line)
{
    double spread_ns = rs_deviation(fitting->values, list_residuals(fitting, line), 0);
    double shortest_ns = INFINITY;

    for (size_t i = 0; i < fitting->count; i++)
        if (fitting->samples[i].anchors)
            shortest_ns = fmin(shortest_ns, fitting->samples[i].shorter_ns);
    return fmax(fmax(spread_ns, SPREAD_MIN_NS),
                fitting->anchors < FEW_SAMPLES ? shortest_ns / 2 : 0);
}

/* Least squares over the samples near `line`. Returns their spread. */
static double refine(const struct fitting *fitting, double spread_ns, struct line *line,
                     struct rs_clock_pair *pair)
{
    double count = 0, time_ns = 0, distance_ns = 0, squares = 0, products = 0, errors = 0;
    struct line guess = *line;
    bool is_near[SAMPLES_MAX];

    for (size_t i = 0; i < fitting->count; i++) {
        is_near[i] = fabs(residual_ns(guess, fitting->samples[i])) <= INLIER_SPREADS * spread_ns;
        count += is_near[i];
        time_ns += is_near[i] ? fitting->samples[i].time_ns : 0;
        distance_ns += is_near[i] ? fitting->samples[i].distance_ns : 0;
    }
    if (count == 0)
        return spread_ns;
    *line = (struct line){time_ns / count, distance_ns / count};
    for (size_t i = 0; i < fitting->count; i++) {
        double from_centre_ns = fitting->samples[i].time_ns - line->centre_ns;

        pair->reach_ns = fmax(pair->reach_ns, fabs(from_centre_ns));
        squares += is_near[i] ? from_centre_ns * from_centre_ns : 0;
        products += is_near[i] ? from_centre_ns * residual_ns(*line, fitting->samples[i]) : 0;
    }
    squares += spread_ns * spread_ns / (USUAL_DRIFT * USUAL_DRIFT);
    line->drift = fmax(-RS_DRIFT_MAX, fmin(products / squares, RS_DRIFT_MAX));
    for (size_t i = 0; i < fitting->count; i++)
        errors += is_near[i] ? pow(residual_ns(*line, fitting->samples[i]), 2) : 0;
    /* The earlier spread counts as two samples, for the two that the line used up. */
    spread_ns = fmax(sqrt((errors + 2 * spread_ns * spread_ns) / count), SPREAD_MIN_NS);
    pair->offset_variance = spread_ns * spread_ns / count;
    pair->drift_variance = spread_ns * spread_ns / squares;
    return spread_ns;
}

/* Whether the calls that share its event all have its partner. They need not be next to it. */
static bool has_one_partner(const struct rs_job_model *job, const struct rs_call *call)
{
    enum {
        SHARERS_MAX = 8,
        DISTANCE_MAX = 64
    };
    const struct rs_member *member = &job->members[call->member];
    size_t at = (size_t)(call - job->calls), alike = 0;
    size_t end = (size_t)rs_min((int64_t)(at + DISTANCE_MAX),
                                (int64_t)(member->first_call + member->call_count));

    if (call->sharers == 1 || call->sharers > SHARERS_MAX)
        return call->sharers == 1;
    for (size_t i = (size_t)rs_max((int64_t)at - DISTANCE_MAX, (int64_t)member->first_call);
         i < end; i++)
        alike += job->calls[i].end_ns == call->end_ns && job->calls[i].start_ns == call->start_ns &&
                 rs_call_partner(job, &job->calls[i])->member == rs_call_partner(job, call)->member;
    return alike == call->sharers;
}

static bool is_evidence(const struct rs_job_model *job, const struct rs_call *call)
{
    return call->instance != RS_NO_BUCKET &&
           (rs_call_is_message(call) ||
            (rs_op_synchronises(call->op) && !(call->flags & RS_CALL_WAITS_APART))) &&
           has_one_partner(job, call);
}

/* A send that is completed later left when it was posted. */
static int64_t left_ns(const struct rs_call *call)
{
    return call->op == RS_OP_SEND && call->flags & RS_CALL_WAITS_APART ? call->posted_ns
                                                                       : call->end_ns;
}

static const struct rs_call *lowest_of(const struct rs_job_model *job, const struct rs_call *call)
{
    return &job->calls[*rs_bucket_items(&job->by_instance, call->instance)];
}

static bool anchors(const struct rs_call *a, const struct rs_call *b)
{
    const struct rs_call *receive = a->op == RS_OP_RECV ? a : b, *send = receive == a ? b : a;

    return rs_op_synchronises(a->op) || (receive->end_ns - receive->start_ns) / 2 >
                                            rs_max(send->end_ns - send->start_ns, RS_JITTER_NS / 4);
}

static bool ends_too_soon(const struct rs_call *call, const struct rs_call *partner)
{
    return call->op != RS_OP_SEND && partner->posted_ns - call->end_ns > RS_JITTER_NS / 2;
}

/* By how much `call` could be moved past its partner's end before it began too late for it. */
static double leeway_ns(const struct rs_call *call, const struct rs_call *partner)
{
    return partner->op == RS_OP_SEND ? INFINITY : (double)(left_ns(call) - call->posted_ns);
}

/* How far the line could move down, or up, with all but `spared` of the calls still possible. */
static double room_ns(struct fitting *fitting, struct line line, bool upwards, size_t spared)
{
    for (size_t i = 0; i < fitting->count; i++) {
        struct sample sample = fitting->samples[i];

        fitting->values[i] = upwards ? sample.late_ns + residual_ns(line, sample)
                                     : sample.early_ns - residual_ns(line, sample);
    }
    return rs_select(fitting->values, fitting->count, spared);
}

/* A message ends later for its receiver by its transfer, so a slow link pulls the line aside. It
 * goes back until no message arrives before it is sent, if any line allows that. */
static double slow_link_bias_ns(struct fitting *fitting, struct line line)
{
    size_t messages = 0;

    for (size_t i = 0; i < fitting->count; i++)
        messages += fitting->samples[i].anchors && fitting->samples[i].is_message;
    if (2 * messages <= fitting->anchors)
        return 0;

    double down_ns = room_ns(fitting, line, false, 0), up_ns = room_ns(fitting, line, true, 0);
    if (down_ns + up_ns < 0)
        return 0;
    return down_ns < -RS_JITTER_NS ? down_ns : up_ns < -RS_JITTER_NS ? -up_ns : 0;
}

/* Of FEW_SAMPLES from `first` on, the medians of the distance and of its least and greatest. */
struct level {
    double distance_ns, least_ns, greatest_ns;
    bool has_message;
};

static struct level level_from(const struct sample *first)
{
    double values[3][FEW_SAMPLES];
    bool has_message = false;

    for (size_t i = 0; i < FEW_SAMPLES; i++) {
        values[0][i] = first[i].distance_ns;
        values[1][i] = first[i].distance_ns - first[i].early_ns;
        values[2][i] = first[i].distance_ns + first[i].late_ns;
        has_message |= first[i].is_message;
    }
    return (struct level){rs_median(values[0], FEW_SAMPLES), rs_median(values[1], FEW_SAMPLES),
                          rs_median(values[2], FEW_SAMPLES), has_message};
}

/* The ends of a message may lie far apart, so only its bounds tell where the clocks are. */
static bool rules_out(struct level level, struct level other, double slack_ns)
{
    return (other.has_message ? other.greatest_ns : other.distance_ns) <
               level.least_ns - slack_ns ||
           (other.has_message ? other.least_ns : other.distance_ns) > level.greatest_ns + slack_ns;
}

/* A clock has jumped where the calls before and after each rule out the others' distance. A member
 * that only begins to leave late does not look so, since its calls grow longer. */
static double largest_jump_ns(const struct fitting *fitting, double slack_ns)
{
    const struct sample *samples = fitting->samples;
    double largest_ns = 0;

    for (size_t i = FEW_SAMPLES; i + FEW_SAMPLES <= fitting->count; i++) {
        if (fabs(samples[i].distance_ns - samples[i - 1].distance_ns) <= slack_ns)
            continue;

        struct level before = level_from(&samples[i - FEW_SAMPLES]),
                     after = level_from(&samples[i]);
        double span_ns =
            fabs(samples[i + FEW_SAMPLES - 1].time_ns - samples[i - FEW_SAMPLES].time_ns);
        double allowed_ns = slack_ns + RS_DRIFT_MAX * span_ns;

        if (rules_out(before, after, allowed_ns) && rules_out(after, before, allowed_ns))
            largest_ns = fmax(largest_ns, fabs(after.distance_ns - before.distance_ns));
    }
    return largest_ns;
}

/* False if nothing anchors a line. */
static bool fit_pair(const struct rs_job_model *job, const uint32_t *indices, size_t count,
                     struct fitting *fitting, struct rs_clock_pair *pair)
{
    const struct rs_call *first = &job->calls[indices[0]], *base = lowest_of(job, first);
    size_t impossible = 0;

    *pair = (struct rs_clock_pair){base->member, first->member};
    fitting->count = count < SAMPLES_MAX ? count : SAMPLES_MAX;
    fitting->anchors = 0;
    for (size_t i = 0; i < fitting->count; i++) {
        const struct rs_call *to = &job->calls[indices[i * count / fitting->count]];
        const struct rs_call *from = lowest_of(job, to);

        fitting->samples[i] = (struct sample){
            (double)(left_ns(from) - base->end_ns),
            (double)(left_ns(to) - first->end_ns) - (double)(left_ns(from) - base->end_ns),
            (double)rs_min(to->end_ns - to->start_ns, from->end_ns - from->start_ns),
            leeway_ns(to, from),
            leeway_ns(from, to),
            anchors(from, to),
            rs_call_is_message(to)};
        fitting->anchors += fitting->samples[i].anchors;
        impossible += ends_too_soon(from, to) || ends_too_soon(to, from);
    }
    pair->is_impossible_unshifted = 20 * impossible > fitting->count;
    if (fitting->anchors == 0)
        return false;

    struct line line = first_guess(fitting);
    double spread_ns = spread_around(fitting, line);

    pair->offset_variance = spread_ns * spread_ns;
    pair->drift_variance = USUAL_DRIFT * USUAL_DRIFT;
    refine(fitting, refine(fitting, spread_ns, &line, pair), &line, pair);
    line.offset_ns -= slow_link_bias_ns(fitting, line);
    pair->centre_ns = base->end_ns + (int64_t)line.centre_ns;
    pair->offset_ns = line.offset_ns + (double)(first->end_ns - base->end_ns);
    pair->drift = line.drift;
    pair->jump_ns =
        largest_jump_ns(fitting, (double)rs_max(job->members[pair->to].slack_ns, RS_JITTER_NS));
    pair->low_ns = pair->offset_ns - room_ns(fitting, line, false, fitting->count / 20);
    pair->high_ns = pair->offset_ns + room_ns(fitting, line, true, fitting->count / 20);
    return true;
}

void rs_clock_pairs_find(struct rs_job_model *job, rs_clock_pairs *pairs)
{
    struct rs_arena scratch = {0};
    struct rs_numbering known = {0};
    uint32_t *pair_of = RS_NEW(&scratch, uint32_t, job->call_count);
    struct fitting *fitting = RS_NEW(&scratch, struct fitting, 1);

    for (size_t i = 0; pair_of && i < job->call_count; i++) {
        const struct rs_call *call = &job->calls[i];
        const struct rs_call *lowest = is_evidence(job, call) ? lowest_of(job, call) : call;

        pair_of[i] = lowest->member == call->member || !is_evidence(job, lowest)
                         ? RS_NO_BUCKET
                         : rs_numbering_take(&known, (uint64_t)lowest->member << 32 | call->member);
    }

    struct rs_buckets samples =
        rs_buckets_make(pair_of, job->call_count, known.keys.count, &scratch);
    for (size_t i = 0; fitting && i < samples.count; i++) {
        struct rs_clock_pair pair;

        if (fit_pair(job, rs_bucket_items(&samples, i), rs_bucket_size(&samples, i), fitting,
                     &pair))
            RS_PUSH(pairs, pair);
    }
    rs_numbering_free(&known, &scratch);
    job->arena.failed |= scratch.failed || pairs->failed;
    rs_arena_free(&scratch);
}
