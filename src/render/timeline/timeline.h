/* render/timeline/timeline.h: writes ranks, one after another, as one timeline. */
#ifndef RS_RENDER_TIMELINE_TIMELINE_H
#define RS_RENDER_TIMELINE_TIMELINE_H

#include "base/intervals.h"
#include "model/rank.h"

struct rs_timeline;

/* One end of an arrow from a send to its receive. */
struct rs_timeline_message {
    uint32_t event;
    bool sends;
    int64_t id; /* from 0, the same at both ends */
};

struct rs_timeline_rank {
    const struct rs_rank *rank;
    const char *title;
    const bool *is_shown;       /* by event */
    struct rs_interval samples; /* the time whose samples are shown, both ends included */
    const struct rs_timeline_message *messages;
    size_t message_count;
    bool is_one_row;  /* its one track takes the rank's place */
    bool is_unfolded; /* its rows are at the top level, and so in view when the viewer opens */
};

struct rs_timeline_counts {
    int64_t ranks, slices, flows, size_bytes; /* the size before compression; 0 for OTF2 */
};

/* Whether the path's extension names a format, to be asked before any slow work. */
enum rs_status rs_timeline_check(const char *path, struct rs_error *error);

/* Times count from `origin_ns`, before which no event may start. */
enum rs_status rs_timeline_open(const char *path, int64_t origin_ns, struct rs_error *error,
                                struct rs_timeline **timeline);

/* A rank with nothing shown is left out. */
enum rs_status rs_timeline_add(struct rs_timeline *timeline, const struct rs_timeline_rank *view,
                               struct rs_error *error);

struct rs_timeline_counts rs_timeline_counts(const struct rs_timeline *timeline);

/* Given a failed `status`, it discards the file and returns that status. Accepts NULL. */
enum rs_status rs_timeline_close(struct rs_timeline *timeline, enum rs_status status,
                                 struct rs_error *error);

#endif
