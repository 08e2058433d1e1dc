/* record/mpi/wrappers/files.h: the rule for MPI-IO. */
#ifndef RS_RECORD_MPI_WRAPPERS_FILES_H
#define RS_RECORD_MPI_WRAPPERS_FILES_H

#include "record/mpi/wrappers/runtime.h"

/* After MPI_File_open. */
void rs_mpi_file_add(const struct rs_call *call, MPI_File handle, const char *path);

struct rs_mpi_file {
    MPI_File handle;
    enum rs_rec_access access;
    struct rs_mpi_data data;
    const MPI_Status *status; /* says how much there was to read; NULL if the call does not wait */
};

RS_INLINE void rs_mpi_file_before(struct rs_mpi_file *state, const struct rs_call *call,
                                  struct rs_mpi_file given, MPI_Status **status,
                                  MPI_Status *own_status)
{
    (void)call;
    *state = given;
    if (status && *status == MPI_STATUS_IGNORE)
        *status = own_status;
    state->status = status ? *status : NULL;
}

void rs_mpi_file_after(struct rs_mpi_file *state, const struct rs_call *call, int result);

#endif
