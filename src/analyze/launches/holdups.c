/* analyze/launches/holdups.c: what the host did while the device waited for it. */
#include "analyze/launches/partials.h"
#include "base/tuples.h"

enum {
    LARGEST_GAPS = 20 /* of each device */
};

const struct rs_schema rs_launches_holdups = {
    "holdups",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"idle_ns", RS_DURATION, "idle", RS_SUM},
        {"op", RS_TEXT, "operator or call", RS_KEY},
        {"annotation", RS_TEXT, "annotation", RS_KEY},
        {0},
    },
    "What the host did while the device waited for it",
};

const struct rs_schema rs_launches_gaps = {
    "gaps",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"device", RS_INT},
        {"step", RS_INT, "step"},
        {"start_ns", RS_INT},
        {"offset_ns", RS_DURATION, "at"},
        {"idle_ns", RS_DURATION, "idle"},
        {"cause", RS_TEXT, "cause"},
        {"op", RS_TEXT, "operator or call"},
        {"annotation", RS_TEXT, "annotation"},
        {"ended_by", RS_SYMBOL, "ended by"},
        {"next", RS_SYMBOL},
        {0},
    },
    "Largest gaps",
};

static uint32_t track_behind(const struct rs_threads *threads, uint32_t work)
{
    uint32_t asker = threads->parent[work];

    return asker == RS_NO_EVENT ? RS_NO_TRACK : threads->rank->events.track[asker];
}

struct holdup {
    uint32_t task, annotation; /* events */
    int64_t until_ns;
};

/* The first of the tracks that has a task then; else the first that is in an annotation. */
static struct holdup holdup_at(struct rs_threads *threads, const uint32_t *tracks, size_t count,
                               int64_t time_ns)
{
    struct holdup holdup = {RS_NO_EVENT, RS_NO_EVENT, INT64_MAX};

    for (size_t i = 0; i < count; i++) {
        struct rs_moment task = rs_threads_task_at(threads, tracks[i], time_ns);

        holdup.until_ns = rs_min(holdup.until_ns, task.until_ns);
        if (task.event != RS_NO_EVENT)
            return (struct holdup){task.event, rs_threads_annotation_of(threads, task.event),
                                   holdup.until_ns};
    }
    for (size_t i = 0; i < count && holdup.annotation == RS_NO_EVENT; i++) {
        struct rs_moment moment = rs_threads_at(threads, tracks[i], time_ns);

        holdup.until_ns = rs_min(holdup.until_ns, moment.until_ns);
        if (moment.event != RS_NO_EVENT && rs_threads_is_annotation(threads, moment.event))
            holdup.annotation = moment.event;
    }
    return holdup;
}

/* Sums the host's share of a gap by operator and annotation, as string ids. */
static void explain(struct rs_threads *threads, const struct rs_gap *gap, struct rs_tuples *places)
{
    /* The thread that ends the gap may first have waited for another, as a backward pass does. */
    uint32_t suspects[] = {track_behind(threads, gap->after), track_behind(threads, gap->before),
                           threads->main};
    size_t count = 0;

    for (size_t i = 0; i < RS_COUNT(suspects); i++)
        if (suspects[i] != RS_NO_TRACK &&
            (count == 0 || (suspects[i] != suspects[0] && suspects[i] != suspects[count - 1])))
            suspects[count++] = suspects[i];
    for (int64_t time_ns = gap->start_ns; time_ns < gap->hosts_until_ns;) {
        struct holdup holdup = holdup_at(threads, suspects, count, time_ns);
        int64_t until_ns = rs_min(holdup.until_ns, gap->hosts_until_ns);

        *rs_tuples_at(places, RS_TUPLE(rs_name_of(threads->rank, holdup.task),
                                       rs_name_of(threads->rank, holdup.annotation))) +=
            until_ns - time_ns;
        time_ns = until_ns;
    }
}

static bool add_gap(struct rs_launching *launching, const struct rs_gap *gap)
{
    static const char *const causes[RS_CAUSES] = {"host late", "slow call", "stream wait",
                                                  "short gap", "unknown"};
    const struct rs_rank *rank = launching->rank;
    struct rs_threads *threads = launching->threads;
    struct rs_tuples places = {0};
    struct rs_tuple_entry most = {0};
    int64_t origin_ns = rank->captures.count ? rank->captures.items[0].start_ns : RS_UNKNOWN;
    uint32_t next_op = rs_threads_task_of(threads, threads->parent[gap->after]);

    explain(threads, gap, &places);
    for (size_t i = 0; i < places.entries.count; i++)
        most = places.entries.items[i].value > most.value ? places.entries.items[i] : most;
    rs_table_add(launching->mapping->partials[RS_LAUNCHES_GAPS],
                 RS_ROW(rs_int(rank->number), rs_id(launching->device),
                        rs_id(rank->events.step[gap->after]), rs_int(gap->start_ns),
                        rs_int(origin_ns == RS_UNKNOWN ? RS_UNKNOWN : gap->start_ns - origin_ns),
                        rs_int(gap->end_ns - gap->start_ns), rs_text(causes[gap->cause]),
                        rs_text(rs_rank_text(rank, (uint32_t)most.key.a)),
                        rs_text(rs_rank_text(rank, (uint32_t)most.key.b)),
                        rs_text(rs_rank_text(
                            rank, rs_name_of(rank, next_op == RS_NO_EVENT ? gap->after : next_op))),
                        rs_text(rs_rank_text(rank, rank->events.name[gap->after]))));
    return rs_tuples_free(&places);
}

static bool add_largest_gaps(struct rs_launching *launching)
{
    const struct rs_gap *largest[LARGEST_GAPS + 1];
    size_t count = 0;
    bool succeeded = true;

    for (size_t i = 0; i < launching->found.gaps.count; i++) {
        const struct rs_gap *gap = &launching->found.gaps.items[i];
        size_t place = count;

        for (; place > 0 && largest[place - 1]->end_ns - largest[place - 1]->start_ns <
                                gap->end_ns - gap->start_ns;
             place--)
            largest[place] = largest[place - 1];
        largest[place] = gap;
        count += count < LARGEST_GAPS;
    }
    for (size_t i = 0; i < count && succeeded; i++)
        succeeded = add_gap(launching, largest[i]);
    return succeeded;
}

bool rs_holdups_map(struct rs_launching *launching)
{
    struct rs_tuples places = {0};

    for (size_t i = 0; i < launching->found.gaps.count; i++)
        explain(launching->threads, &launching->found.gaps.items[i], &places);
    for (size_t i = 0; i < places.entries.count; i++) {
        struct rs_tuple_entry place = places.entries.items[i];

        rs_table_add(launching->mapping->partials[RS_LAUNCHES_HOLDUPS],
                     RS_ROW(launching->rank_key, rs_int(place.value),
                            rs_text(rs_rank_text(launching->rank, (uint32_t)place.key.a)),
                            rs_text(rs_rank_text(launching->rank, (uint32_t)place.key.b))));
    }
    return rs_tuples_free(&places) && add_largest_gaps(launching);
}
