/* record/mpi/binding.h: how the entry points reach the wrappers of one ABI. */
#ifndef RS_RECORD_MPI_BINDING_H
#define RS_RECORD_MPI_BINDING_H

#include "record/shim/attach.h"

/* What an entry point jumps through. */
struct rs_mpi_entry {
    void *target;
    struct rs_replacement replaced; /* MPI_Send or PMPI_Send */
};

/* Called at an entry point's first use: chooses its target and returns it. */
void *rs_mpi_resolve(struct rs_mpi_entry *entry);

/* Finds a symbol of the program's MPI, never one of our entry points. */
typedef void *rs_mpi_find(const char *symbol);

/* Each library of wrappers exports this as rs_mpi_bind. It returns the wrapper for a name without
 * its MPI_, or NULL if it has none. */
typedef void *rs_mpi_binder(const char *name, rs_mpi_find *find);

#endif
