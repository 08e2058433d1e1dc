/* cli/record/process.h: runs the recorded program as if nothing stood between it and our parent. */
#ifndef RS_CLI_RECORD_PROCESS_H
#define RS_CLI_RECORD_PROCESS_H

#include <stdbool.h>

#include <stdint.h>

struct rs_ending {
    int start_errno; /* why the program could not be started, or 0 */
    int signal;      /* that killed it, or 0 */
    int status;      /* as a shell would report it */
    int pid;
    int64_t wall_ns; /* when it was told to end, or else when it did */
};

/* Passes signals on until the program ends. Afterwards this process ignores SIGPIPE and SIGXFSZ, so
 * that trouble with a report cannot replace the program's status. */
struct rs_ending rs_process_run(char *const *command);

/* Dies of the program's signal, if there was one; else returns its status. */
int rs_process_end_alike(struct rs_ending ending);

#endif
