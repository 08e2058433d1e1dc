/* record/mpi/wrappers/mpi_header.h: mpi.h as both the generator and the wrappers see it. */
#ifndef RS_RECORD_MPI_WRAPPERS_MPI_HEADER_H
#define RS_RECORD_MPI_WRAPPERS_MPI_HEADER_H

/* Old programs still call the functions that MPI 3 removed. */
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0

#include <mpi.h>

#endif
