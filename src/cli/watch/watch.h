/* cli/watch/watch.h: what the outputs of `watch` are made from. */
#ifndef RS_CLI_WATCH_WATCH_H
#define RS_CLI_WATCH_WATCH_H

#include "cli/cli.h"
#include "diagnose/watch/vigil.h"

#include <sys/types.h>

enum rs_job_state {
    RS_JOB_RUNNING,
    RS_JOB_PAUSED, /* it has not advanced lately, but for no longer than it may */
    RS_JOB_HUNG,
    RS_JOB_DEAD,     /* its processes are gone, and it may yet be restarted */
    RS_JOB_FINISHED, /* every rank came to its end */
    RS_JOB_SILENT,   /* nothing arrives any more, and nothing says why */
};

/* The job as one look found it. */
struct rs_bulletin {
    const char *path;
    enum rs_job_state state;
    int64_t wall_ns, quiet_ns, alarms; /* those raised so far */
    const struct rs_result *result;    /* of rs_analysis_look */
    struct rs_table *findings;         /* from rs_vigil_judge */
    const rs_paces *past;
};

const char *rs_job_state_name(enum rs_job_state state);

/* The time of a step, or else the calls in a second, over the last few seconds; NaN if unknown. */
double rs_bulletin_step_ns(const struct rs_bulletin *bulletin);
double rs_bulletin_call_rate(const struct rs_bulletin *bulletin);

/* view.c */

/* With `redraws`, it takes the place of what the terminal shows. */
enum rs_status rs_bulletin_show(const struct rs_bulletin *bulletin,
                                const struct rs_text_style *style, bool redraws,
                                struct rs_error *error);
enum rs_status rs_bulletin_print_json(const struct rs_bulletin *bulletin, struct rs_error *error);

/* prometheus.c */
enum rs_status rs_bulletin_export(const struct rs_bulletin *bulletin, const char *path,
                                  struct rs_error *error);

/* hooks.c: the commands of --on-finding, which run beside the watching. */

typedef RS_VEC(pid_t) rs_hooks;

/* A failure is a warning on standard error, so that the watching goes on. */
void rs_hooks_start(rs_hooks *hooks, const char *command, const struct rs_table *findings,
                    size_t row);
void rs_hooks_collect(rs_hooks *hooks, bool waits);

#endif
