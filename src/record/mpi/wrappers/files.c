/* record/mpi/wrappers/files.c: see files.h. */
#include "record/mpi/wrappers/files.h"

#include "record/mpi/wrappers/handles.h"

#include <errno.h>
#include <stdlib.h>

/* It outlasts its file, and serves the next that gets the handle. */
struct file {
    struct rs_handle handle;
    uint32_t path;
};

static struct rs_handles files;

void rs_mpi_file_add(const struct rs_call *call, MPI_File handle, const char *path)
{
    int error = errno;
    char *whole_path = realpath(path, NULL);
    uint32_t name = rs_file_name(whole_path ? whole_path : path);

    free(whole_path);
    errno = error;
    rs_file_add(call, name, RS_REC_OTHER_ACCESS, 0);
    rs_mpi_lock();
    struct file *file = rs_handles_find(&files, RS_HANDLE_KEY(handle), UINT64_MAX);
    if (!file && (file = malloc(sizeof *file)) &&
        !rs_handles_insert(&files, &file->handle, RS_HANDLE_KEY(handle))) {
        free(file);
        file = NULL;
    }
    if (file)
        file->path = name;
    rs_mpi_unlock();
}

static uint32_t path_of(MPI_File handle)
{
    rs_mpi_lock();
    const struct file *file = rs_handles_find(&files, RS_HANDLE_KEY(handle), UINT64_MAX);
    uint32_t path = file ? file->path : 0;
    rs_mpi_unlock();
    return path;
}

void rs_mpi_file_after(struct rs_mpi_file *state, const struct rs_call *call, int result)
{
    if (result != MPI_SUCCESS)
        return;

    enum rs_rec_direction direction =
        state->access == RS_REC_READS ? RS_REC_FILE_READ : RS_REC_FILE_WRITTEN;
    uint64_t bytes = rs_mpi_bytes(state->data);
    if (bytes && state->status && rs_mpi_status_bytes(state->status) < bytes)
        bytes = rs_mpi_status_bytes(state->status);
    rs_file_add(call, path_of(state->handle), state->access, bytes);
    if (state->access == RS_REC_OTHER_ACCESS)
        return;
    rs_function_add_traffic(call->thread, call->function, direction, bytes);
    if (rs_recorder_settings.details)
        rs_mpi_add_details(call, true, direction, state->data, bytes);
}
