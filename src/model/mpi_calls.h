/* model/mpi_calls.h: what the name of an MPI call says, whichever tool recorded it. */
#ifndef RS_MODEL_MPI_CALLS_H
#define RS_MODEL_MPI_CALLS_H

#include <stdbool.h>
#include <string.h>

/* Such a call is no communication, and would dominate a short run. Accepts NULL. */
static inline bool rs_starts_or_ends_mpi(const char *name)
{
    static const char *const names[] = {"MPI_Init",     "MPI_Init_thread",      "MPI_Session_init",
                                        "MPI_Finalize", "MPI_Session_finalize", NULL};

    for (size_t i = 0; name && names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

#endif
