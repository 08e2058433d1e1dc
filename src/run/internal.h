/* run/internal.h: a job's files and sources. Private to run/. */
#ifndef RS_RUN_INTERNAL_H
#define RS_RUN_INTERNAL_H

#include "base/scratch.h"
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
    char *problem;        /* owned; why it cannot be read, if it should have been */
    bool is_read_in_part; /* an archive whose files before the problem are read */
    size_t source;        /* an index, or SIZE_MAX */
    struct rs_file_place place;
};

/* What tells a part's process and run. It travels between processes byte for byte. */
struct rs_origin {
    char host[64];
    int64_t pid, start_ns, end_ns;
    int32_t world_size, device, later_profile;
    bool communicates, is_counter_pass, is_never_overwritten;
};

/* One rank's share of a source. It travels likewise. */
struct rs_job_part {
    int32_t stated_rank; /* or RS_NONE */
    int32_t device_position, device_count;
    bool is_duplicate;
    struct rs_origin origin;
};

/* Where a part belongs, once all have been seen. A zeroed one leaves it as it is. */
struct rs_placement {
    uint32_t run; /* an index */
    bool is_of_other_run;
    int32_t first_rank, replica_size, world_size; /* where there are replicas */
};

struct rs_run {
    int32_t world_size;
    int64_t start_ns;
    int64_t gap_ns; /* the longest time between the files of two hosts */
    int32_t replicas, replica_size;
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

    struct rs_clock clock; /* by which sections are read */

    RS_VEC(struct rs_placement) placements; /* by part; empty until the runs are known */
};

struct rs_job {
    struct rs_arena arena;
    struct rs_typed typed;
    const struct rs_reader *const *readers;
    struct rs_read_options read_options;
    rs_ranges ranks, steps;
    struct rs_interval time;    /* from --time; zeros without */
    struct rs_excerpt followed; /* what `watch` wants read; else zeros */
    int64_t origin_ns; /* of a run whose start is no longer among the inputs; else unknown */
    const struct rs_section *section; /* in a copy that reads only that; else NULL */
    size_t workers;

    struct rs_scratch scratch; /* holds the unpacked archives */
    RS_VEC(struct rs_job_file) files;
    RS_VEC(struct rs_job_source) sources;
    bool is_surveyed;           /* the plan is known to be right */
    RS_VEC(struct rs_run) runs; /* newest first; empty until the first read is over */
    int64_t wanted_run;         /* the number given with --run, or 0 */
    size_t chosen_run;          /* an index */

    void (*progress)(void *context, int64_t done_bytes, int64_t total_bytes);
    void *progress_context;
    atomic_int_fast64_t done_bytes, total_bytes;
    atomic_bool is_interrupted;
    struct rs_kept *kept; /* NULL unless sources are kept; see session.h */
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

static inline struct rs_placement rs_source_placement(const struct rs_job_source *source,
                                                      size_t part)
{
    return part < source->placements.count ? source->placements.items[part]
                                           : (struct rs_placement){0};
}

static inline int32_t rs_source_rank(const struct rs_job_source *source, size_t index)
{
    const struct rs_job_part *part = &source->parts.items[index];
    int64_t process = part->stated_rank != RS_NONE ? part->stated_rank : source->fallback_rank;

    if (process == RS_NONE)
        return RS_NONE;
    return (int32_t)rs_min(process * rs_max(part->device_count, 1) + part->device_position +
                               rs_source_placement(source, index).first_rank,
                           RS_RANK_MAX);
}

/* Whether the user's choice of run and ranks includes the part. */
static inline bool rs_job_takes(const struct rs_job *job, const struct rs_job_source *source,
                                size_t part)
{
    return !rs_source_placement(source, part).is_of_other_run &&
           rs_ranges_hold(&job->ranks, rs_source_rank(source, part));
}

/* job.c: a job without files. `team` may be NULL. */
enum rs_status rs_job_create(const struct rs_settings *settings, struct rs_team *team,
                             struct rs_error *error, struct rs_job **job);

/* excerpt.c: sets what the next reads keep. For --time, that takes a first read. For an analysis
 * that needs the sums by time, a sample will do where there are too many calls. */
enum rs_status rs_job_choose_excerpt(struct rs_job *job, unsigned needs, struct rs_error *error);

/* After a first read: when the chosen run began, on its own clock; unknown if nothing says. */
static inline int64_t rs_job_origin_ns(const struct rs_job *job)
{
    return job->runs.count > 0 ? job->runs.items[job->chosen_run].start_ns : RS_UNKNOWN;
}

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
bool rs_job_holds_trace(struct rs_job *job, size_t first_file); /* among the files from there on */
enum rs_status rs_job_group(struct rs_job *job, struct rs_error *error);

/* path_rank.c: RS_NONE if the path names none. */
int32_t rs_path_rank(const char *path, size_t root_size);

#endif
