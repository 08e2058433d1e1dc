/* cli/record/ncu.h: the run under Nsight Compute, which alone can count a kernel's loads and stores
 * in the host's memory. It holds CUPTI, and so cannot share a run with the recorder. */
#ifndef RS_CLI_RECORD_NCU_H
#define RS_CLI_RECORD_NCU_H

#include "cli/record/folder.h"
#include "cli/record/process.h"

/* It covers the whole job, and is named so that it joins rank 0. */
#define RS_NCU_FILE "rank_0.ncu.csv"

/* Writes that file into the folder, or says why it could not. */
struct rs_ending rs_ncu_run(char *const *command, struct rs_folder *folder);

#endif
