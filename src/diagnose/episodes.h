/* diagnose/episodes.h: the part of a run in which something is wrong. */
#ifndef RS_DIAGNOSE_EPISODES_H
#define RS_DIAGNOSE_EPISODES_H

#include "base/arena.h"
#include "base/vec.h"

/* Some neighbouring windows or periods, and what is lost in them. Without any, it is empty. */
struct rs_episode {
    size_t first, end;
    double loss_ns, length_ns;
};

/* The one in which the losses come thickest, and at more than `least_share` of the time. */
struct rs_episode rs_episode_find(const double *losses_ns, const double *lengths_ns, size_t count,
                                  double least_share);

/* How fast the job went in one window or step. */
struct rs_pace {
    int64_t begin_ns, end_ns;
    double even_ns;  /* its length, without the wait for the slowest rank */
    double work_ns;  /* of the typical rank */
    double progress; /* 1 for a step, else the calls; NaN if unknown */
    double bytes;    /* of those calls; they tell one phase of a program from another */
};

typedef RS_VEC(struct rs_pace) rs_paces;

static inline double rs_pace_work_share(const struct rs_pace *pace)
{
    return pace->work_ns / pace->even_ns;
}

/* Time in which the job does the same as earlier, but slower. */
struct rs_slowdown {
    struct rs_episode episode;
    double ratio;      /* of the time that the same progress takes */
    double work_share; /* of the loss; the rest is communication, or other waiting */
};

/* The first one from `paces[from]` on, judged by all the paces before it. */
struct rs_slowdown rs_slowdown_find(const struct rs_pace *paces, size_t count, size_t from,
                                    struct rs_arena *scratch);

/* The worst one of any length, against the usual pace. Only steps are regular enough for that. */
struct rs_slowdown rs_slowdown_find_brief(const struct rs_pace *paces, size_t count,
                                          struct rs_arena *scratch);

#endif
