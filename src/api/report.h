/* api/report.h: the HTML report of a job, for the command and for the library. */
#ifndef RS_API_REPORT_H
#define RS_API_REPORT_H

#include "base/output.h"
#include "job/job.h"
#include "run/anonymous.h"

#define RS_REPORT_OPTIONS RS_LAYOUT_OPTION, RS_ANONYMISE_OPTION

/* Runs every analysis on one read, and reads the ranks that show the findings again. */
enum rs_status rs_report_write(struct rs_job *job, const struct rs_settings *settings,
                               struct rs_output *out, struct rs_error *error,
                               struct rs_messages *warnings);

#endif
