/* model/rank.h: what we know of one rank, free of any vendor.
 *
 * A reader fills one of these for each part: one capture of one process. A rank's parts are then
 * joined into one, which is what an analysis sees. */
#ifndef RS_MODEL_RANK_H
#define RS_MODEL_RANK_H

#include "base/intern.h"
#include "base/ranges.h"
#include "model/facets.h"

enum {
    RS_RANK_MAX = (1 << 30) - 1,
    RS_TIMER_SLACK_NS = 25000 /* of a profiler */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define RS_FACET_FIELD(type, field, ...) RS_VEC(struct type) field;

struct rs_rank {
    int32_t number; /* RS_NONE while the input has not stated it */
    int32_t world_size, stage, replica;
    /* Where each device of a process is a rank: which of how many. Then `number` and `world_size`
     * count processes until the part is placed. Both are 0 otherwise. */
    int32_t device_position, device_count;
    int32_t later_profile; /* from 2, if it is a run of its own in a process that had others */
    int64_t pid;
    int64_t timer_slack_ns; /* by how much its timers may put two events out of order */
    int64_t rounding_ns;    /* the step to which its starts were rounded afterwards, or 0 */
    int64_t untraced_ns;    /* of its time that sums cover, and events do not */
    uint32_t host, backend; /* string ids */

    /* What the input holds, stored or not; these two choose between duplicates. */
    unsigned facets;
    int64_t richness; /* its events or rows */

    /* The program's own work leaves no events, so time outside calls is computation. */
    bool computes_between_calls;
    /* Its calls on files are among its events and totals. */
    bool shows_files;
    /* Only chosen operations were timed, so what the rank did between them is unknown. */
    bool has_unlogged_time;
    /* Its runtime queues whole programs and launches their work from threads of its own. What holds
     * those back shows in no call, so the launches do not tell who waits for whom. */
    bool queues_programs;
    /* It shows graphs being captured, and none being run. */
    bool is_start_up;
    /* It has only the memory of a process, over a time of its own. */
    bool is_memory_snapshot;
    /* No device event had a launch call, so they took the step in which they ran. */
    bool steps_by_device_time;
    /* The reader filled the step column itself. */
    bool states_steps;
    /* Nothing marks its steps, so they are the turns of a loop that was seen to repeat. */
    bool steps_are_inferred;
    /* Only some steps are left, so the time between two of them is not the rank's. */
    bool steps_are_chosen;
    /* Some calls before those it has are left out, so a count of them numbers nothing. */
    bool is_excerpt;
    /* A file ended early, so sums over the rank are too small. */
    bool is_cut;

    /* Owned, and optional: the start-up in which the rank's graphs were captured, and a snapshot
     * of its memory. They are no part of the run's time. */
    struct rs_rank *graph_capture, *memory_snapshot;

    struct rs_strings strings;
    struct rs_events events;
    RS_FACETS(RS_FACET_FIELD)
    bool failed; /* memory ran out in work on this rank */
};

/* NULL if memory has run out. */
struct rs_rank *rs_rank_create(unsigned needs);

/* Accepts NULL. */
void rs_rank_destroy(struct rs_rank *rank);

/* Whether memory ran out at any point, leaving the rank incomplete. */
bool rs_rank_failed(const struct rs_rank *rank);

static inline bool rs_rank_needs(const struct rs_rank *rank, unsigned needs)
{
    return rank->events.needs & needs;
}

static inline uint32_t rs_rank_intern(struct rs_rank *rank, struct rs_bytes text)
{
    return rs_strings_intern(&rank->strings, text);
}

/* NULL for id 0. Valid until the rank is destroyed. */
static inline const char *rs_rank_text(const struct rs_rank *rank, uint32_t id)
{
    return id ? rs_strings_get(&rank->strings, id).data : NULL;
}

static inline int32_t rs_rank_device_of(const struct rs_rank *rank, size_t event)
{
    return rank->tracks.items[rank->events.track[event]].device;
}

bool rs_rank_has_device_work(const struct rs_rank *rank);

/* A device's memory; unknown if the input does not state it. */
int64_t rs_rank_capacity_bytes(const struct rs_rank *rank, int32_t device);

/* The string id for a group's `members`. */
uint32_t rs_rank_intern_members(struct rs_rank *rank, const rs_ranges *members);

/* The group with members that a call of this group name and size belongs to, or NULL. A call that
 * names none belongs to the only group that it can. */
const struct rs_group *rs_rank_group_of(const struct rs_rank *rank, uint32_t name, int32_t size);

/* Empty if they are unknown. The caller frees the result. */
rs_ranges rs_rank_members(const struct rs_rank *rank, const struct rs_group *group);

/* Moves every time. False, with nothing moved, if a capture would leave the possible times. */
bool rs_rank_shift(struct rs_rank *rank, int64_t offset_ns);

/* Replaces every known time in the facets other than events. */
void rs_rank_retime_facets(struct rs_rank *rank, int64_t (*retime)(void *context, int64_t time_ns),
                           void *context);

/* Removes the events of kind RS_KIND_DROPPED and the facet rows that belong to them. */
void rs_rank_compact(struct rs_rank *rank);

/* Adds everything in `part` to `rank`. Both must have been made with the same needs. */
void rs_rank_absorb(struct rs_rank *rank, const struct rs_rank *part);

#endif
