/* run/follow/follow.h: the files of a running job, and what is new in them.
 *
 * A recording is read in place, and only its latest part. Of operation logs, the new rows are kept
 * in memory for as long as they are recent. Of traces, those that arrived together are read once.
 */
#ifndef RS_RUN_FOLLOW_FOLLOW_H
#define RS_RUN_FOLLOW_FOLLOW_H

#include "diagnose/watch/look.h"
#include "run/job.h"

/* Of several in one folder, the last of these is followed. */
enum rs_followed {
    RS_FOLLOWS_NOTHING,
    RS_FOLLOWS_TRACES,
    RS_FOLLOWS_LOGS,
    RS_FOLLOWS_RECORDING
};

struct rs_news {
    enum rs_followed followed;
    bool is_worth_a_look;
    bool has_restarted; /* a log was begun anew */
    int64_t written_ns; /* the wall time of the latest change to a log or trace */
};

struct rs_follower;

/* The path need not exist yet. It and the settings must outlive the follower. NULL if memory has
 * run out. */
struct rs_follower *rs_follower_create(const char *path, const struct rs_settings *settings);

/* Accepts NULL. */
void rs_follower_destroy(struct rs_follower *follower);

enum rs_status rs_follower_poll(struct rs_follower *follower, struct rs_error *error,
                                struct rs_news *news);

/* Runs rs_analysis_look on what is recent; the first time, on all there is. `is_over` says that a
 * log's last step is whole. Free `result` whatever the status. */
enum rs_status rs_follower_look(struct rs_follower *follower, const struct rs_settings *settings,
                                bool is_over, struct rs_error *error, struct rs_result *result);

/* Whether a process of this host has one of the logs open for writing. */
bool rs_follower_has_writer(const struct rs_follower *follower);

#endif
