/* run/session.h: a job that answers many questions: it keeps what it has read, and another thread
 * can watch and interrupt it. */
#ifndef RS_RUN_SESSION_H
#define RS_RUN_SESSION_H

#include "run/job.h"

/* From now on, sources are read whole and kept, until they take that much memory. */
enum rs_status rs_job_keep(struct rs_job *job, int64_t limit_bytes, struct rs_error *error);

/* These three may be called from any thread. While it is interrupted, every read fails. */
void rs_job_set_interrupted(struct rs_job *job, bool is_interrupted);
bool rs_job_is_interrupted(const struct rs_job *job);
void rs_job_progress(const struct rs_job *job, int64_t *done_bytes, int64_t *total_bytes);

/* The inputs and the options that chose among them, as they would be typed. */
const char *rs_job_label(const struct rs_job *job);

/* For run/ itself. */

struct rs_job_source;

/* What the source's reader gives, from memory if it was kept. */
enum rs_status rs_job_read_source(struct rs_job *job, const struct rs_job_source *source,
                                  struct rs_sink *sink, struct rs_error *error);
void rs_job_forget(struct rs_job *job);

#endif
