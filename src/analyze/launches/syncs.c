/* analyze/launches/syncs.c: the calls that wait for a device, and the idle time that they cost.
 *
 * A thread that is blocked for some time loses that much of its lead over the device. So the gaps
 * that it leaves afterwards are charged to the wait, up to the time for which it was blocked. */
#include "analyze/launches/partials.h"
#include "base/intervals.h"

enum {
    UNBLOCKED = -1, /* in place of a cost, while no device has held the call up */
    /* A lead is no deeper than the driver's queue, which holds about this many. */
    REACH_LAUNCHES = 1024
};

const struct rs_schema rs_launches_syncs = {
    "syncs",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"calls", RS_COUNTED, "calls", RS_SUM},
        {"total_ns", RS_DURATION, "blocked", RS_SUM},
        {"cost_ns", RS_DURATION, "est. cost", RS_SUM},
        {"name", RS_TEXT, "call", RS_KEY},
        {"op", RS_TEXT, "operator", RS_KEY},
        {"annotation", RS_TEXT, "annotation", RS_KEY},
        {0},
    },
    "Blocking synchronisations",
};

static bool may_wait(const struct rs_threads *threads, uint32_t event)
{
    return event != RS_NO_EVENT && threads->roles[event] & (RS_ROLE_WAITS | RS_ROLE_MAY_WAIT);
}

bool rs_syncs_list(struct rs_launching *launching)
{
    const struct rs_events *events = &launching->rank->events;
    const struct rs_threads *threads = launching->threads;

    /* A runtime's wait may hold the driver's. */
    for (uint32_t i = 0; i < events->count; i++)
        if (may_wait(threads, i) && !may_wait(threads, threads->parent[i]))
            RS_PUSH(&launching->syncs, (struct rs_key){rs_events_end_ns(events, i), UNBLOCKED, i});
    rs_keys_sort(&launching->syncs);
    return !launching->syncs.failed;
}

struct lead {
    struct rs_key *sync;
    int64_t left_ns, charged_ns;
    size_t work; /* the first that starts after the call */
};

static void settle(const struct lead *lead)
{
    if (lead->sync && lead->charged_ns > 0)
        lead->sync->minor = rs_max(lead->sync->minor, lead->charged_ns);
}

static void charge(struct rs_launching *launching, const rs_intervals *busy)
{
    const struct rs_events *events = &launching->rank->events;
    const struct rs_gap *gaps = launching->found.gaps.items;
    struct lead lead = {0};
    size_t gap = 0, work = 0;

    for (size_t i = 0; i <= launching->syncs.count; i++) {
        struct rs_key *sync = i < launching->syncs.count ? &launching->syncs.items[i] : NULL;
        size_t reach = lead.work + REACH_LAUNCHES;

        for (; gap < launching->found.gaps.count && (!sync || gaps[gap].end_ns <= sync->major);
             gap++) {
            int64_t cost_ns = rs_min(lead.left_ns, gaps[gap].hosts_until_ns - gaps[gap].start_ns);

            if (reach < launching->work_count && gaps[gap].end_ns > launching->work[reach].minor)
                lead.left_ns = 0;
            else
                lead = (struct lead){lead.sync, lead.left_ns - cost_ns, lead.charged_ns + cost_ns,
                                     lead.work};
        }
        if (!sync)
            break;
        while (work < launching->work_count && launching->work[work].minor < sync->major)
            work++;

        int64_t blocked_ns =
            rs_intervals_within_ns(busy, events->start_ns[sync->item], sync->major);
        if (blocked_ns > 0)
            sync->minor = rs_max(sync->minor, 0);
        if (launching->threads->by_track[events->track[sync->item]].launches &&
            (blocked_ns >= lead.left_ns || work > reach)) {
            settle(&lead);
            lead = (struct lead){sync, blocked_ns, 0, work};
        }
    }
    settle(&lead);
}

bool rs_syncs_charge(struct rs_launching *launching)
{
    rs_intervals busy = {0};

    for (size_t i = 0; launching->syncs.count > 0 && i < launching->work_count; i++)
        rs_intervals_add(&busy, launching->work[i].minor,
                         rs_events_end_ns(&launching->rank->events, launching->work[i].item));
    charge(launching, &busy);

    bool succeeded = !busy.failed;
    RS_VEC_FREE(&busy);
    return succeeded;
}

void rs_syncs_map(struct rs_launching *launching)
{
    const struct rs_rank *rank = launching->rank;
    struct rs_threads *threads = launching->threads;

    for (size_t i = 0; i < launching->syncs.count; i++) {
        struct rs_key sync = launching->syncs.items[i];

        if (sync.minor == UNBLOCKED && !(threads->roles[sync.item] & RS_ROLE_WAITS))
            continue;

        uint32_t task = rs_threads_task_of(threads, sync.item);
        uint32_t annotation = rs_threads_annotation_of(threads, task);
        rs_table_add(
            launching->mapping->partials[RS_LAUNCHES_SYNCS],
            RS_ROW(launching->rank_key, rs_int(1), rs_int(rank->events.dur_ns[sync.item]),
                   rs_int(rs_max(sync.minor, 0)),
                   rs_text(rs_rank_text(rank, rank->events.name[sync.item])),
                   rs_text(task == sync.item ? NULL : rs_rank_text(rank, rank->events.name[task])),
                   rs_text(rs_rank_text(rank, rs_name_of(rank, annotation)))));
    }
}
