/* run/internal.h: a job's files and sources. Private to run/. */
#ifndef RS_RUN_INTERNAL_H
#define RS_RUN_INTERNAL_H

#include "run/job.h"

#include <sys/types.h>

/* With --mpi: which processes see a file. A view is known by the first process that has it. */
struct rs_file_place {
    uint64_t identity, head_hash;
    int view;   /* while views are united: the one that this entry came from */
    int *views; /* afterwards: all that have the file, ascending */
    size_t view_count;
    size_t host_size; /* how much of its path only names its host */
    int spool_fd;     /* in the leader, or -1 */
    struct rs_team *team;
};

struct rs_job_file {
    struct rs_input input; /* first, so that the two pointers convert */
    dev_t device;
    ino_t inode;
    size_t root_size; /* how much of its path the user typed */
    bool is_named;    /* by the user, as opposed to found in a folder */
    const struct rs_reader *reader;
    const char *compression;
    char *problem; /* owned; why it cannot be read, if it should have been */
    size_t source; /* an index, or SIZE_MAX */
    struct rs_file_place place;
};

/* One rank's share of a source. */
struct rs_job_part {
    int32_t stated_rank; /* or RS_NONE */
    bool is_duplicate;
};

struct rs_job_source {
    struct rs_source source;
    const struct rs_reader *reader; /* NULL for an unreadable file, which only holds its place */
    int64_t size_bytes;
    int32_t path_rank;
    int32_t fallback_rank; /* for parts that state none */
    bool by_order;         /* that came from the order of files */

    /* From the latest read. */
    bool is_surveyed;
    enum rs_status status;
    RS_VEC(struct rs_job_part) parts;
    struct rs_messages messages; /* warnings; after a failure, only its cause */
    size_t task;
};

struct rs_job {
    struct rs_arena arena;
    struct rs_typed typed;
    const struct rs_reader *const *readers;
    struct rs_read_options read_options;
    rs_ranges ranks, steps;
    size_t workers;

    RS_VEC(struct rs_job_file) files;
    RS_VEC(struct rs_job_source) sources;
    bool is_surveyed; /* the plan is known to be right */

    void (*progress)(void *context, int64_t done_bytes, int64_t total_bytes);
    void *progress_context;
    atomic_int_fast64_t done_bytes;
    atomic_int spare_threads;

    /* With --mpi. */
    struct rs_team *team;
    int64_t number;      /* in orders; 0 until the other processes know of the job */
    int *view_of;        /* by process */
    struct rs_job *next; /* among a follower's open jobs */
};

static inline struct rs_job_file *rs_source_file(const struct rs_job_source *source)
{
    return (struct rs_job_file *)source->source.inputs[0];
}

static inline const char *rs_source_path(const struct rs_job_source *source)
{
    return source->source.inputs[0]->file.path;
}

static inline int32_t rs_source_rank(const struct rs_job_source *source, size_t part)
{
    int32_t stated = source->parts.items[part].stated_rank;

    return stated != RS_NONE ? stated : source->fallback_rank;
}

/* job.c: a job without files. `team` may be NULL. */
enum rs_status rs_job_create(const struct rs_settings *settings, struct rs_team *team,
                             struct rs_error *error, struct rs_job **job);

/* discover.c: fills the job's files, in path order. Given `found`, it marks there which paths
 * exist, and one that does not is no failure. */
enum rs_status rs_job_discover(struct rs_job *job, const char *const *paths, size_t path_count,
                               bool *found, struct rs_error *error);

/* The files first, first + step and so on. */
struct rs_share {
    size_t first, step;
};

/* probe.c: tells these files' formats; then gathers all files into sources. */
enum rs_status rs_job_probe(struct rs_job *job, struct rs_share share, struct rs_error *error);
enum rs_status rs_job_group(struct rs_job *job, struct rs_error *error);

/* path_rank.c: RS_NONE if the path names none. */
int32_t rs_path_rank(const char *path, size_t root_size);

#endif
