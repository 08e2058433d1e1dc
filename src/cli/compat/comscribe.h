/* cli/compat/comscribe.h: the parts of `compat comscribe`. */
#ifndef RS_CLI_COMPAT_COMSCRIBE_H
#define RS_CLI_COMPAT_COMSCRIBE_H

#include "cli/cli.h"
#include "cli/record/process.h"
#include "render/heat_map.h"

#define RS_COMSCRIBE_GPU_TRACE "gpu_trace.csv"
#define RS_COMSCRIBE_METRIC_TRACE "metric_trace.csv"
#define RS_COMSCRIBE_NCCL_LOGS "comscribe_nccl.*.log"
#define RS_COMSCRIBE_RECORDING "comscribe_recording"

/* comscribe_run.c */

struct rs_comscribe_runs {
    bool has_traces; /* nvprof has written them just now */
    bool has_recording;
    struct rs_ending ending;
};

/* Records the command with the CUDA and NCCL back ends. NCCL's logs, if asked for, come from the
 * same run. */
enum rs_status rs_comscribe_record(const char *command, bool logs_nccl, bool uses_ncu,
                                   struct rs_messages *warnings, struct rs_error *error,
                                   struct rs_comscribe_runs *runs);

/* Runs the command once for NCCL's logs, if asked to, and twice under nvprof. A run that a signal
 * ends is the last. */
enum rs_status rs_comscribe_run(const char *command, bool logs_nccl, struct rs_messages *warnings,
                                struct rs_error *error, struct rs_comscribe_runs *runs);

/* comscribe_print.c */

enum rs_comscribe_section {
    RS_COMSCRIBE_NCCL,
    RS_COMSCRIBE_UNIFIED,
    RS_COMSCRIBE_EXPLICIT,
    RS_COMSCRIBE_ZERO_COPY,
    RS_COMSCRIBE_INTRA_NODE,
    RS_COMSCRIBE_SECTIONS
};

/* Bytes and transfers, as [destination][source]; for zero-copy, four values for each GPU. */
struct rs_comscribe_grid {
    size_t rows, columns;
    int64_t *values[2];
};

enum rs_status rs_comscribe_print(const struct rs_comscribe_grid *grids, bool shows_nccl,
                                  struct rs_error *error);
enum rs_status rs_comscribe_plot(const struct rs_comscribe_grid *grids, bool shows_nccl,
                                 enum rs_scaling scaling, struct rs_error *error);

#endif
