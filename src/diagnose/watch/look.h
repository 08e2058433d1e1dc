/* diagnose/watch/look.h: one look at a running job: its summary, and what tells how it goes on. */
#ifndef RS_DIAGNOSE_WATCH_LOOK_H
#define RS_DIAGNOSE_WATCH_LOOK_H

#include "base/intervals.h"
#include "diagnose/episodes.h"
#include "model/analysis.h"

struct rs_look {
    int64_t ranks, world_size; /* the second may be unknown */
    bool is_cut;               /* some file is */

    int64_t origin_ns;       /* from which the user counts */
    struct rs_interval time; /* that it speaks for; empty if there is none */
    int64_t latest_ns;       /* when the last rank was last seen */
    rs_paces paces;
    bool has_steps; /* they are the paces */
    double pace_ns; /* their usual length; 0 if there are none */

    /* Of a recording's processes. */
    int64_t alive, finished, unknown; /* the rest have died */
    int64_t progress;                 /* grows while any of them advances */
    int64_t longest_pause_ns;         /* that has ended */
    bool is_copy;                     /* the files are renewed only now and then */
};

/* A flag for its settings: sums by time decide even where all calls are there, since they follow a
 * fault window by window. */
#define RS_LOOK_BY_SUMS "by-sums"

/* Its result has the summary's tables, then "work" by rank, then the hang analysis's "activity". */
extern const struct rs_analysis rs_analysis_look;

static inline const struct rs_look *rs_look_of(const struct rs_result *result)
{
    return result->attachment;
}

#endif
