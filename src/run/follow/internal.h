/* run/follow/internal.h: what a follower remembers. Private to this folder. */
#ifndef RS_RUN_FOLLOW_INTERNAL_H
#define RS_RUN_FOLLOW_INTERNAL_H

#include "run/follow/follow.h"

#include <sys/stat.h>

struct rs_followed_file {
    const char *path;
    enum rs_followed kind;
    dev_t device;
    ino_t inode;
    int64_t size_bytes, written_ns;
    bool has_changed; /* since the poll before */
    bool is_pending;  /* a trace that belongs to the next look */

    /* Of a log. */
    const char *header; /* with its line end; NULL until the file has one */
    int64_t read_bytes;
    uint64_t last_hash; /* of the bytes just before there */
};

/* The rows that one poll found, each file's behind its header. */
struct rs_log_rows {
    RS_VEC(char) text;
    int64_t end_ns; /* none ends later; unknown until they have been looked at */
};

struct rs_follower {
    const char *path;
    const struct rs_settings *settings;
    enum rs_followed followed;
    struct rs_strings paths; /* an id is one more than a file's index */
    RS_VEC(struct rs_followed_file) files;
    RS_VEC(struct rs_log_rows) rows; /* oldest first */
    struct rs_arena arena;

    bool has_unread;    /* traces have arrived since the last look */
    int64_t ranks;      /* that the last look had */
    int64_t origin_ns;  /* of the first look; unknown before it */
    int64_t horizon_ns; /* how much the next look takes in; 0 for all */
    int64_t job_end_ns; /* in the last look */
};

/* logs.c */

/* Takes the logs' new rows. */
enum rs_status rs_logs_read(struct rs_follower *follower, struct rs_error *error,
                            struct rs_news *news);

/* A nameless file with the rows that are kept. The caller closes it. */
enum rs_status rs_logs_spool(const struct rs_follower *follower, struct rs_error *error, int *fd);

/* After a look whose latest row ended at `end_ns`: drops the rows that ended before `before_ns`. */
void rs_logs_forget(struct rs_follower *follower, int64_t end_ns, int64_t before_ns);

#endif
