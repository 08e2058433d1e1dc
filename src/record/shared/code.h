/* record/shared/code.h: which loaded file an address of code belongs to. */
#ifndef RS_RECORD_SHARED_CODE_H
#define RS_RECORD_SHARED_CODE_H

#include <stdbool.h>
#include <stdint.h>

struct rs_code {
    const char
        *file; /* its name without the folder, while it stays loaded; NULL if there is none */
    uintptr_t offset; /* as addr2line takes it */
    uintptr_t segment_start, segment_bytes;
};

/* Unlike dladdr, this does not wait for another thread's dlopen to return. */
struct rs_code rs_code_find(const void *address);

/* hwloc lists devices to draw its map of the machine, inside mpirun and MPI_Init. Those calls are
 * left out, or every MPI job would seem to use a GPU, and its launcher would pass for a rank. */
bool rs_code_is_hwloc(const void *address);

#endif
