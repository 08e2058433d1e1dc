/* job/threads.h: what a rank's host threads were doing, and which of it asked for device work.
 */
#ifndef RS_JOB_THREADS_H
#define RS_JOB_THREADS_H

#include "base/sort.h"
#include "model/rank.h"

enum {
    /* The longest pause that a device needs between two pieces of queued work. */
    RS_SHORT_GAP_NS = 30000,
    /* A host that is silent for this long is doing something else than launching work. */
    RS_PAUSE_NS = 1000000,
    /* Ranges that overlap without nesting can make a chain of parents of any length. */
    RS_NESTING_MAX = 256
};

enum rs_role {
    RS_ROLE_LAUNCHES = 1 << 0,
    RS_ROLE_WAITS = 1 << 1,        /* for a device */
    RS_ROLE_MAY_WAIT = 1 << 2,     /* it does if the device has work left */
    RS_ROLE_SAYS_NOTHING = 1 << 3, /* about its thread: a step's mark, or a send left open */
    RS_ROLE_IS_IN_TASK = 1 << 4,   /* it is a task or lies in one */
};

/* Keys whose major is a time, ascending, and where they were last searched. */
struct rs_series {
    rs_keys keys;
    size_t hint;
};

struct rs_thread {
    struct rs_series events; /* (start, outer ones first, event) */
    /* (start, end, event): the outermost operators and calls. Annotations may lie around them. */
    struct rs_series tasks;
    bool launches;
};

struct rs_threads {
    const struct rs_rank *rank;
    struct rs_thread *by_track;
    uint32_t main; /* the track that marks the steps, else the most annotated or the busiest one */
    /* By event. A host event's parent is the one around it, and device work's is what asked for
     * it: mostly its launch call. */
    uint32_t *parent;
    uint8_t *roles;
};

/* The rank must have RS_NEED_CAUSES. False if memory ran out; free the result either way. */
bool rs_threads_make(const struct rs_rank *rank, struct rs_threads *threads);
void rs_threads_free(struct rs_threads *threads);

/* How many keys have a major of at most `time_ns`. Fast for a time near the last one. */
size_t rs_series_count(struct rs_series *series, int64_t time_ns);

/* Whether the event only names a stretch of the program. */
static inline bool rs_threads_is_annotation(const struct rs_threads *threads, uint32_t event)
{
    return threads->rank->events.kind[event] == RS_KIND_ANNOTATION;
}

/* The innermost event of a thread at some time, or RS_NO_EVENT, and a stretch around that time in
 * which the answer is the same. */
struct rs_moment {
    uint32_t event;
    int64_t since_ns, until_ns;
};

struct rs_moment rs_threads_at(struct rs_threads *threads, uint32_t track, int64_t time_ns);

/* The same for the thread's tasks. */
struct rs_moment rs_threads_task_at(struct rs_threads *threads, uint32_t track, int64_t time_ns);

/* The task in which a host event lies, which may be the event itself. */
uint32_t rs_threads_task_of(const struct rs_threads *threads, uint32_t event);

/* The innermost annotation around an event. A thread that works while the main one only waits, as
 * in a backward pass, is inside the main thread's annotations too. */
uint32_t rs_threads_annotation_of(struct rs_threads *threads, uint32_t event);

/* What asked for device work: the innermost operator, but of a collective's several the one that
 * the program called. Else the launch call, as for a graph; else the work itself. */
uint32_t rs_threads_operator_of(const struct rs_threads *threads, uint32_t work);

/* The string id of an event's name; 0 for RS_NO_EVENT. */
static inline uint32_t rs_name_of(const struct rs_rank *rank, uint32_t event)
{
    return event == RS_NO_EVENT ? 0 : rank->events.name[event];
}

/* Whether a task is a wait for other ranks, rather than the launch of a kernel that will wait. */
bool rs_threads_communicates(const struct rs_threads *threads, uint32_t event);

#endif
