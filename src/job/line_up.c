/* job/line_up.c: matches two members' calls that bear no numbers.
 *
 * Captures begin at different calls and clocks differ, so neither position nor time is enough.
 * Under the right shift of one list against the other, operations and sizes agree, the calls
 * overlap for some one offset, and their ends keep the same distance. */
#include "job/assembly.h"

enum {
    PAIRS_TRIED = 48,
    PAIRS_CONVINCING = 6,
    SHIFTS_TRIED = 2048 /* to either side */
};

static const double CLEARLY_BETTER = 3, DRIFT_MAX = 2e-4;
static const int64_t NO_SHIFT = INT64_MIN;

struct lists {
    struct rs_call_list a, b;
};

/* Call i of the first list is taken for call i + shift of the second. */
struct fit {
    int64_t shift;
    double misfit_ns;       /* by how much the distance of their ends varies; infinite if no fit */
    double low_ns, high_ns; /* the offsets of the second clock at which they overlap */
};

static struct rs_call *call_at(struct rs_call_list list, size_t position)
{
    return &list.calls[list.indices[position]];
}

static bool look_alike(const struct rs_call *a, const struct rs_call *b)
{
    bool has_one_size = a->op == RS_OP_ALL_REDUCE || a->op == RS_OP_ALL_GATHER ||
                        a->op == RS_OP_REDUCE_SCATTER || a->op == RS_OP_REDUCE ||
                        rs_call_is_message(a);

    /* A receive may state no input at all. */
    return (rs_call_is_message(a) ? rs_call_is_message(b) && a->op != b->op : a->op == b->op) &&
           (!has_one_size || a->bytes <= 0 || b->bytes <= 0 || a->bytes == b->bytes);
}

static double apart_ns(int64_t later_ns, int64_t earlier_ns)
{
    return (double)(later_ns - earlier_ns);
}

/* Gives up once the misfit is sure to exceed `enough_ns`. */
static struct fit try_shift(const struct lists *lists, int64_t shift, double enough_ns)
{
    struct fit fit = {shift, INFINITY, -INFINITY, INFINITY};
    int64_t first = rs_max(0, shift == NO_SHIFT ? 0 : -shift);
    int64_t end =
        shift == NO_SHIFT ? 0 : rs_min((int64_t)lists->a.count, (int64_t)lists->b.count - shift);
    double sum_ns = 0, last_ns = 0, tolerance_ns = RS_JITTER_NS;

    if (end <= first)
        return fit;
    end = rs_min(end, first + PAIRS_TRIED);
    for (int64_t i = first; i < end; i++) {
        const struct rs_call *a = call_at(lists->a, (size_t)i),
                             *b = call_at(lists->b, (size_t)(i + shift));
        double distance_ns = apart_ns(b->end_ns, a->end_ns);

        sum_ns += i > first ? fabs(distance_ns - last_ns) : 0;
        last_ns = distance_ns;
        if (!look_alike(a, b) || sum_ns > enough_ns * (double)(end - first))
            return fit;
        if (!rs_op_synchronises(a->op))
            continue;
        fit.low_ns = fmax(fit.low_ns, apart_ns(b->posted_ns, a->end_ns));
        fit.high_ns = fmin(fit.high_ns, apart_ns(b->end_ns, a->posted_ns));
        tolerance_ns = RS_JITTER_NS +
                       DRIFT_MAX * apart_ns(a->end_ns, call_at(lists->a, (size_t)first)->posted_ns);
        if (fit.low_ns > fit.high_ns + tolerance_ns)
            return fit;
    }
    fit.misfit_ns = sum_ns / (double)(end - first);
    return fit;
}

static size_t first_of_step(struct rs_call_list list, int64_t step)
{
    size_t position = 0;

    while (position < list.count && call_at(list, position)->step < step)
        position++;
    return position < list.count && call_at(list, position)->step == step ? position : SIZE_MAX;
}

/* Calls that were launched before the capture began have none. */
static int64_t first_step(struct rs_call_list list)
{
    for (size_t i = 0; i < list.count; i++)
        if (call_at(list, i)->step != RS_NO_STEP)
            return call_at(list, i)->step;
    return 0;
}

/* By the start of a step that both have; not by the first such, if possible, as it may be cut. */
static int64_t shift_by_steps(const struct lists *lists)
{
    int64_t first = rs_max(first_step(lists->a), first_step(lists->b));

    for (int64_t step = first + 1; step >= first; step--) {
        size_t in_a = first_of_step(lists->a, step), in_b = first_of_step(lists->b, step);

        if (in_a != SIZE_MAX && in_b != SIZE_MAX)
            return (int64_t)in_b - (int64_t)in_a;
    }
    return NO_SHIFT;
}

static size_t nearest_end(struct rs_call_list list, int64_t end_ns)
{
    size_t at = 0;

    while (at + 1 < list.count && call_at(list, at + 1)->end_ns <= end_ns)
        at++;
    return at + (at + 1 < list.count &&
                 call_at(list, at + 1)->end_ns - end_ns < end_ns - call_at(list, at)->end_ns);
}

/* As if the clocks agreed. */
static int64_t shift_by_time(const struct lists *lists)
{
    int64_t a_ns = call_at(lists->a, 0)->end_ns, b_ns = call_at(lists->b, 0)->end_ns;

    return a_ns > b_ns ? (int64_t)nearest_end(lists->b, a_ns)
                       : -(int64_t)nearest_end(lists->a, b_ns);
}

static bool fits(struct fit fit)
{
    return isfinite(fit.misfit_ns);
}

static bool needs_no_offset(struct fit fit)
{
    return fits(fit) && isfinite(fit.low_ns) && fit.low_ns <= RS_JITTER_NS &&
           fit.high_ns >= -RS_JITTER_NS;
}

/* The shift that fits clearly better than every other, `likely` included; else `likely`. */
static struct fit search(const struct lists *lists, struct fit likely, int64_t centre)
{
    size_t shorter = lists->a.count < lists->b.count ? lists->a.count : lists->b.count;
    struct fit best = likely;
    double second_ns = INFINITY;

    for (int64_t distance = 0; distance <= 2 * (int64_t)SHIFTS_TRIED; distance++) {
        int64_t shift = centre + (distance % 2 ? -(distance + 1) / 2 : distance / 2);
        int64_t pairs =
            rs_min((int64_t)lists->a.count, (int64_t)lists->b.count - shift) - rs_max(0, -shift);

        if (distance > 2 * (int64_t)(lists->a.count + lists->b.count) ||
            (best.shift == likely.shift && likely.misfit_ns == 0))
            break;
        if (shift == likely.shift || 3 * pairs < (int64_t)shorter ||
            pairs <
                rs_min(PAIRS_CONVINCING, fits(likely) ? INT64_MAX : rs_max((int64_t)shorter, 2)))
            continue;

        struct fit fit =
            try_shift(lists, shift,
                      best.shift == likely.shift && fits(likely) ? best.misfit_ns
                                                                 : CLEARLY_BETTER * best.misfit_ns);
        second_ns = fmin(second_ns, fmax(fit.misfit_ns, best.misfit_ns));
        best = fit.misfit_ns < best.misfit_ns ? fit : best;
    }
    return CLEARLY_BETTER * best.misfit_ns < second_ns ? best : likely;
}

/* A send may be timed until its program looks at it, so the ends of messages say little. It is
 * enough that none arrives before it is sent, and that some are under way together. */
static bool can_be_messages(const struct lists *lists, struct fit fit)
{
    bool any_overlaps = false;

    for (size_t i = (size_t)rs_max(0, -fit.shift), j = (size_t)rs_max(0, fit.shift);
         i < lists->a.count && j < lists->b.count; i++, j++) {
        const struct rs_call *a = call_at(lists->a, i), *b = call_at(lists->b, j);
        const struct rs_call *send = a->op == RS_OP_SEND ? a : b, *receive = send == a ? b : a;

        if (!rs_call_is_message(a) || receive->end_ns + RS_JITTER_NS < send->posted_ns)
            return false;
        any_overlaps |= receive->posted_ns <= send->end_ns;
    }
    return any_overlaps;
}

static struct fit choose_shift(const struct lists *lists, int64_t by_steps, bool on_one_host)
{
    struct fit timed = try_shift(lists, shift_by_time(lists), INFINITY);
    struct fit likely = try_shift(lists, by_steps, INFINITY);

    if (!fits(likely) && by_steps == NO_SHIFT && lists->a.count == lists->b.count)
        likely = try_shift(lists, 0, INFINITY);
    if ((on_one_host && needs_no_offset(likely)) ||
        (fits(likely) && can_be_messages(lists, likely)))
        return likely;
    /* An offset of about a whole step also makes calls overlap, but less steadily. */
    if (needs_no_offset(timed) &&
        (!fits(likely) || (on_one_host && timed.misfit_ns <= likely.misfit_ns)))
        likely = timed;
    return search(lists, likely, fits(likely) ? likely.shift : timed.shift);
}

static bool overlap(const struct rs_call *a, const struct rs_call *b, double offset_ns,
                    double tolerance_ns)
{
    return apart_ns(b->posted_ns, a->end_ns) <= offset_ns + tolerance_ns &&
           apart_ns(b->end_ns, a->posted_ns) >= offset_ns - tolerance_ns;
}

/* Follows the shift, and finds its way back by time where a call is missing. */
static void pair_in_order(const struct lists *lists, struct fit fit, bool steps_agree)
{
    size_t i = (size_t)rs_max(0, -fit.shift), j = (size_t)rs_max(0, fit.shift);
    double offset_ns =
        needs_no_offset(fit) || !isfinite(fit.low_ns) ? 0 : (fit.low_ns + fit.high_ns) / 2;
    int64_t paired_at_ns = call_at(lists->a, i)->end_ns;
    size_t tried_until = i + PAIRS_TRIED;

    while (i < lists->a.count && j < lists->b.count) {
        struct rs_call *a = call_at(lists->a, i), *b = call_at(lists->b, j);
        double tolerance_ns = RS_JITTER_NS + DRIFT_MAX * fabs(apart_ns(a->end_ns, paired_at_ns));
        bool in_one_step = !steps_agree || a->step == b->step || rs_op_synchronises(a->op) ||
                           a->step == RS_NO_STEP || b->step == RS_NO_STEP;

        if (look_alike(a, b) && in_one_step &&
            (!rs_op_synchronises(a->op) || i < tried_until ||
             overlap(a, b, offset_ns, tolerance_ns))) {
            if (rs_op_synchronises(a->op)) {
                offset_ns = fmin(fmax(offset_ns, apart_ns(b->posted_ns, a->end_ns)),
                                 apart_ns(b->end_ns, a->posted_ns));
                paired_at_ns = a->end_ns;
            }
            b->instance = a->instance;
            i++, j++;
        } else if (in_one_step ? apart_ns(b->end_ns, a->end_ns) > offset_ns : a->step < b->step) {
            i++;
        } else {
            j++;
        }
    }
}

/* Where no shift fits, as in a sampled trace: calls that look alike and end together. */
static void pair_by_time(const struct lists *lists)
{
    const double part_of_duration = 0.05;

    for (size_t i = 0, j = 0; i < lists->a.count && j < lists->b.count;) {
        struct rs_call *a = call_at(lists->a, i), *b = call_at(lists->b, j);
        double distance_ns = apart_ns(b->end_ns, a->end_ns);
        double longer_ns = (double)rs_max(a->end_ns - a->start_ns, b->end_ns - b->start_ns);

        if (look_alike(a, b) && overlap(a, b, 0, 0) &&
            fabs(distance_ns) <= part_of_duration * longer_ns) {
            b->instance = a->instance;
            i++, j++;
        } else if (distance_ns > 0) {
            i++;
        } else {
            j++;
        }
    }
}

void rs_calls_line_up(struct rs_call_list leader, struct rs_call_list other, bool on_one_host)
{
    struct lists lists = {leader, other};
    int64_t by_steps = shift_by_steps(&lists);
    struct fit fit = choose_shift(&lists, by_steps, on_one_host);

    if (fits(fit))
        pair_in_order(&lists, fit, fit.shift == by_steps);
    else
        pair_by_time(&lists);
}
