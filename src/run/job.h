/* run/job.h: a set of inputs, opened once and then analysed or visited any number of times. */
#ifndef RS_RUN_JOB_H
#define RS_RUN_JOB_H

#include "analyze/analysis.h"
#include "read/reader.h"

struct rs_job;
struct rs_team;

/* What rs_job_open takes from its settings: ranks, steps, jobs, comm-kernel and mpi. */
extern const struct rs_option rs_job_options[];

/* And this, which matters only where a pipeline's phases are needed: pattern. */
extern const struct rs_option rs_job_phase_options[];

struct rs_job_request {
    const char *const *paths; /* files, folders, pipes, or "-" for standard input */
    size_t path_count;
    const struct rs_settings *settings;
    const struct rs_reader *const *readers; /* NULL for rs_readers() */

    /* Optional. Called on the caller's thread, about ten times a second while it waits. */
    void (*progress)(void *context, int64_t done_bytes, int64_t total_bytes);
    void *progress_context;

    struct rs_team *team;   /* for --mpi; only with the default readers */
    const char *typed_path; /* optional: what suggested commands name in place of the paths */
};

/* Refuses the settings that rs_job_open would. */
enum rs_status rs_job_check_settings(const struct rs_settings *settings, struct rs_error *error);

/* Finds the files and tells their formats; it reads only their first bytes, and spools pipes. */
enum rs_status rs_job_open(const struct rs_job_request *request, struct rs_error *error,
                           struct rs_job **job);

/* Accepts NULL. */
void rs_job_close(struct rs_job *job);

/* Fails if writing to `path` would replace an input, or any trace, recording or database that
 * rankscope did not derive. `job` may be NULL. */
enum rs_status rs_job_check_output(const struct rs_job *job, const char *path,
                                   struct rs_error *error);

/* SQLite's application_id of the databases that `sql --export` writes. */
enum {
    RS_EXPORT_ID = 0x72736370
};

/* Runs an analysis and those it uses, on one read. Free `result` whatever the status. */
enum rs_status rs_job_analyze(struct rs_job *job, const struct rs_analysis *analysis,
                              const struct rs_settings *settings, struct rs_error *error,
                              struct rs_result *result);

struct rs_visit {
    unsigned needs;
    /* Optional. A result's table "clocks", by which all ranks are put on one clock. */
    const struct rs_table *clocks;
    /* Called for one rank at a time, in an order that is the same on every run: ascending, except
     * that ranks which share a source come together. */
    enum rs_status (*visit)(void *context, const struct rs_rank *rank, struct rs_error *error);
    void *context;
    /* Optional. Drops all that `visit` was shown. It spares the first read described below. */
    void (*forget)(void *context);
};

/* Reads the sources again and shows each whole rank to the visitor. Unless the job has been
 * analysed or visited before, that takes a first read to learn which rank is where. */
enum rs_status rs_job_visit(struct rs_job *job, const struct rs_visit *visit,
                            struct rs_error *error, struct rs_messages *warnings);

/* After an analysis, which gave the warnings: shows some of its ranks, and perhaps others. */
enum rs_status rs_job_visit_some(struct rs_job *job, const rs_ranges *ranks,
                                 const struct rs_visit *visit, struct rs_error *error);

#endif
