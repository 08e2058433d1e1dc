/* diagnose/episodes.c: finds where a loss begins and ends, and where a job falls behind its past.
 */
#include "diagnose/episodes.h"

#include "base/statistics.h"
#include "diagnose/thresholds.h"

#include <math.h>

/* The one whose losses exceed that share of its time by most. */
static struct rs_episode exceeding(const double *losses_ns, const double *lengths_ns, size_t count,
                                   double share)
{
    struct rs_episode best = {0}, latest = {0};

    for (size_t i = 0; i < count; i++) {
        if (latest.loss_ns <= share * latest.length_ns)
            latest = (struct rs_episode){i};
        latest = (struct rs_episode){latest.first, i + 1, latest.loss_ns + losses_ns[i],
                                     latest.length_ns + lengths_ns[i]};
        if (latest.loss_ns - share * latest.length_ns > best.loss_ns - share * best.length_ns)
            best = latest;
    }
    return best;
}

/* Noise leaves a few windows out at either end of a fault that is there throughout. */
static void take_in_if_short(struct rs_episode *episode, const double *losses_ns,
                             const double *lengths_ns, size_t first, size_t end)
{
    double loss_ns = 0, length_ns = 0;

    for (size_t i = first; i < end; i++) {
        loss_ns += losses_ns[i];
        length_ns += lengths_ns[i];
    }
    if (length_ns > (end - first == 1 ? RS_EDGE_WINDOW : RS_EDGE_SHARE) * episode->length_ns)
        return;
    *episode = (struct rs_episode){first < episode->first ? first : episode->first,
                                   end > episode->end ? end : episode->end,
                                   episode->loss_ns + loss_ns, episode->length_ns + length_ns};
}

struct rs_episode rs_episode_find(const double *losses_ns, const double *lengths_ns, size_t count,
                                  double least_share)
{
    enum {
        ROUNDS = 3
    };
    struct rs_episode episode = exceeding(losses_ns, lengths_ns, count, least_share);

    /* Its edges are where the losses pass half their height. */
    for (int i = 0; i < ROUNDS && episode.length_ns > 0; i++)
        episode = exceeding(losses_ns, lengths_ns, count,
                            fmax(least_share, episode.loss_ns / episode.length_ns / 2));
    if (episode.length_ns > 0) {
        take_in_if_short(&episode, losses_ns, lengths_ns, 0, episode.first);
        take_in_if_short(&episode, losses_ns, lengths_ns, episode.end, count);
    }
    return episode;
}

/* ---- Slowdowns ---- */

struct search {
    const struct rs_pace *paces;
    size_t count;
    double *losses_ns, *lengths_ns; /* room for one of each pace */
};

/* What one unit of progress took. */
struct past {
    double even_ns, work_ns, limit_ns;
};

/* One after the last of those from `first` on that last long enough to judge; 0 if all do not. */
static size_t end_of_lasting(const struct search *search, size_t first)
{
    for (size_t i = first; i < search->count; i++)
        if ((double)(i + 1 - first) >= RS_ENOUGH_PERIODS &&
            (double)(search->paces[i].end_ns - search->paces[first].begin_ns) >= RS_LASTING_NS)
            return i + 1;
    return 0;
}

static double bytes_a_call(const struct rs_pace *paces, size_t count)
{
    double bytes = 0, progress = 0;

    for (size_t i = 0; i < count; i++) {
        bytes += paces[i].bytes;
        progress += paces[i].progress;
    }
    return bytes / progress;
}

/* From those before `end` whose calls were of that size. All NaN if they are too few. */
static struct past measure_past(const struct search *search, size_t end, double size,
                                double least_ns)
{
    double *even_ns = search->losses_ns, *work_ns = search->lengths_ns, seen_ns = 0;
    size_t count = 0;

    for (size_t i = 0; i < end; i++) {
        const struct rs_pace *pace = &search->paces[i];

        if (!(fabs(bytes_a_call(pace, 1) - size) <= RS_SAME_SIZES * size))
            continue;
        even_ns[count] = pace->even_ns / pace->progress;
        work_ns[count++] = pace->work_ns / pace->progress;
        seen_ns +=
            (double)((i + 1 < search->count ? pace[1].begin_ns : pace->end_ns) - pace->begin_ns);
    }
    if ((double)count < RS_ENOUGH_PERIODS || seen_ns < least_ns)
        return (struct past){NAN, NAN, NAN};

    double usual_ns = rs_median(even_ns, count);
    return (struct past){usual_ns, rs_median(work_ns, count),
                         usual_ns + fmax(RS_SLOW_STEP * usual_ns,
                                         RS_NOISE_WIDTHS * rs_deviation(even_ns, count, usual_ns))};
}

/* By count and by time, so that one long pause is no slowdown. */
static bool stays_slow(const struct search *search, size_t first, size_t end, struct past past)
{
    double slow = 0, slow_ns = 0, all_ns = 0;

    for (size_t i = first; i < end; i++) {
        const struct rs_pace *pace = &search->paces[i];
        bool is_slow = pace->progress > 0 && pace->even_ns > past.limit_ns * pace->progress;

        if (i == first && !is_slow)
            return false;
        slow += is_slow;
        slow_ns += is_slow ? pace->even_ns : 0;
        all_ns += pace->even_ns;
    }
    return slow > RS_STAYS * (double)(end - first) && slow_ns > RS_STAYS * all_ns;
}

static double lost_share(const struct rs_pace *pace, struct past past)
{
    return isnan(pace->progress) ? 0 : 1 - past.even_ns * pace->progress / pace->even_ns;
}

/* A pace that is slow on its own is a pause, such as a checkpoint. It counts as much as the slower
 * of its neighbours, so that pauses which recur do not prolong a slowdown that is over. */
static double lasting_share(const struct search *search, size_t i, struct past past)
{
    const struct rs_pace *pace = &search->paces[i];
    double beside = fmax(i > 0 ? lost_share(pace - 1, past) : 0,
                         i + 1 < search->count ? lost_share(pace + 1, past) : 0);

    return pace->even_ns > past.limit_ns * pace->progress ? fmin(lost_share(pace, past), beside)
                                                          : lost_share(pace, past);
}

static struct rs_slowdown measure(const struct search *search, size_t first, struct past past,
                                  bool must_last)
{
    const struct rs_pace *paces = search->paces + first;
    double more_work_ns = 0;

    for (size_t i = 0; i < search->count - first; i++) {
        search->lengths_ns[i] = paces[i].even_ns;
        search->losses_ns[i] =
            paces[i].even_ns *
            (must_last ? lasting_share(search, first + i, past) : lost_share(&paces[i], past));
    }

    struct rs_episode episode = rs_episode_find(search->losses_ns, search->lengths_ns,
                                                search->count - first, RS_SLOW_STEP / 2);
    for (size_t i = episode.first; i < episode.end; i++)
        if (!isnan(paces[i].progress))
            more_work_ns += paces[i].work_ns - past.work_ns * paces[i].progress;
    episode.first += first;
    episode.end += first;
    return (struct rs_slowdown){episode, episode.length_ns / (episode.length_ns - episode.loss_ns),
                                more_work_ns / episode.loss_ns};
}

struct rs_slowdown rs_slowdown_find(const struct rs_pace *paces, size_t count, size_t from,
                                    struct rs_arena *scratch)
{
    struct search search = {paces, count, RS_NEW(scratch, double, count),
                            RS_NEW(scratch, double, count)};

    for (size_t first = from, end; !scratch->failed && (end = end_of_lasting(&search, first));
         first++) {
        struct past past =
            measure_past(&search, first, bytes_a_call(paces + first, end - first), RS_LASTING_NS);

        if (stays_slow(&search, first, end, past))
            return measure(&search, first, past, true);
    }
    return (struct rs_slowdown){0};
}

struct rs_slowdown rs_slowdown_find_brief(const struct rs_pace *paces, size_t count,
                                          struct rs_arena *scratch)
{
    struct search search = {paces, count, RS_NEW(scratch, double, count),
                            RS_NEW(scratch, double, count)};

    if (scratch->failed)
        return (struct rs_slowdown){0};

    struct past past = measure_past(&search, count, bytes_a_call(paces, count), 0);
    struct rs_slowdown worst =
        isnan(past.even_ns) ? (struct rs_slowdown){0} : measure(&search, 0, past, false);
    return worst.ratio * past.even_ns > past.limit_ns ? worst : (struct rs_slowdown){0};
}
