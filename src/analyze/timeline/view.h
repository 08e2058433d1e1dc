/* analyze/timeline/view.h: what a timeline shows of one rank. */
#ifndef RS_ANALYZE_TIMELINE_VIEW_H
#define RS_ANALYZE_TIMELINE_VIEW_H

#include "analyze/analysis.h"
#include "base/intervals.h"

/* A send or a receive. */
struct rs_message_end {
    uint32_t event;
    bool sends;
    int32_t peer;             /* may be RS_NONE */
    int64_t start_ns, end_ns; /* of the call, which `event` may only have made */
};

struct rs_view {
    const struct rs_rank *rank; /* the rank itself, or with --schedule its slots */
    bool *is_shown;             /* by event, before any choice by time */
    RS_VEC(struct rs_message_end) messages;
    struct rs_rank *schedule, *marked;
};

/* Takes --schedule, --domain and --name. `path` is the plan's table, or NULL. Free the view
 * whatever the status. */
enum rs_status rs_view_make(const struct rs_rank *rank, const struct rs_settings *settings,
                            const struct rs_table *path, struct rs_error *error,
                            struct rs_view *view);
void rs_view_free(struct rs_view *view);

/* The domains to show, a bit each. */
enum rs_status rs_view_domains(const struct rs_settings *settings, struct rs_error *error,
                               unsigned *domains);

/* The time that --from and --to choose, if the job began at `origin_ns`. Its end counts as in. */
enum rs_status rs_view_window(const struct rs_settings *settings, int64_t origin_ns,
                              struct rs_error *error, struct rs_interval *window);

static inline bool rs_window_shows(struct rs_interval window, int64_t start_ns, int64_t end_ns)
{
    return end_ns >= window.start_ns && start_ns <= window.end_ns;
}

/* Learns what a timeline must know before it writes its first rank. Its tables:
 *   timeline  one row: origin_ns, and unmatched (messages without a partner)
 *   flows     rank, message (a position in its view's messages) and id, by rank
 *   stages    rank, stage and replica, by rank; empty without a pipeline
 *   clocks    the job's, unless --no-align is given
 *   path      only of the second: the critical path's rank, start_ns, end_ns, kind and name, in
 * order */
extern const struct rs_analysis rs_analysis_timeline, rs_analysis_timeline_with_path;

/* mark.c: a copy of the rank with one more track, which shows its part of the path. Its events
 * follow the rank's own. NULL if memory has run out. */
struct rs_rank *rs_mark_path(const struct rs_rank *rank, const struct rs_table *path);

#endif
