/* cli/record/record.h: recording a program, for `record` and for the replaced tools' command lines.
 */
#ifndef RS_CLI_RECORD_H
#define RS_CLI_RECORD_H

#include "cli/record/folder.h"
#include "cli/record/process.h"

/* Zero means the default throughout. */
struct rs_record_options {
    char *const *command; /* ends in NULL */
    const char *folder;
    const char *backends; /* mpi,opencl */
    const char *ranks;    /* 0,8-15,0-511:64 */
    bool trace, details, sample, no_device_time, nccl_channels, cuda_getters;
    int64_t trace_bytes, detail_rows, depth;
    bool ncu;   /* first run it under Nsight Compute, for its accesses to the host's memory */
    bool quiet; /* do not say where the recording goes */

    /* Called after the program has ended, on one rank of the job, if anything was recorded. */
    void (*report)(const char *folder, const rs_paths *files, void *context);
    void *context;
};

/* Runs the program and returns its exit status, or dies of its signal. If it cannot begin, it
 * prints why and returns 1 or 2. */
int rs_record(const struct rs_record_options *options);

/* The same, but it always returns. */
struct rs_ending rs_record_run(const struct rs_record_options *options);

#endif
