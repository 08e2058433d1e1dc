/* cli/record/open_mpi.h: gets the recorder's variables past Open MPI's launcher, which unlike the
 * others does not hand its whole environment to other nodes. */
#ifndef RS_CLI_RECORD_OPEN_MPI_H
#define RS_CLI_RECORD_OPEN_MPI_H

#include "cli/record/folder.h"

/* `variables` is a list of names with commas. `launcher` is the file that command[0] names. Only
 * the environment changes, so it does no harm if that is another MPI's launcher. */
void rs_open_mpi_forward(char *const *command, const char *launcher, const char *variables,
                         struct rs_folder *folder);

#endif
