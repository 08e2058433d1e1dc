/* record/mpi/wrappers/collectives.h: the rules for collectives, and for the calls that start MPI or
 * make communicators and windows. */
#ifndef RS_RECORD_MPI_WRAPPERS_COLLECTIVES_H
#define RS_RECORD_MPI_WRAPPERS_COLLECTIVES_H

#include "record/mpi/wrappers/transfers.h"

/* A collective's send or receive buffer: one block for each peer. Either all blocks have `count`
 * elements or there is an array of counts, and likewise for types. */
struct rs_mpi_blocks {
    int64_t count;
    const int *counts;
    const MPI_Count *large_counts;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

struct rs_mpi_collective_arguments {
    enum rs_rec_op op;
    MPI_Comm handle;
    int root; /* MPI_UNDEFINED if it has none */
    bool in_place;
    struct rs_mpi_blocks send, receive;
};

struct rs_mpi_collective {
    const struct rs_mpi_collective_arguments *given;
    enum rs_mpi_mode mode;
    const MPI_Request *request;
    struct rs_mpi_comm *comm;
    struct rs_mpi_operation operation;
};

void rs_mpi_collective_before(struct rs_mpi_collective *state, const struct rs_call *call,
                              enum rs_mpi_mode mode, const MPI_Request *request,
                              const struct rs_mpi_collective_arguments *given);
void rs_mpi_collective_after(struct rs_mpi_collective *state, const struct rs_call *call,
                             int result);

/* A call that all members make, but that moves none of the program's data. */
struct rs_mpi_manage {
    struct rs_mpi_comm *comm;
    MPI_Comm handle; /* of `comm`, or MPI_COMM_NULL if that is a window or there is none */
    const MPI_Comm *new_comm;
    enum rs_mpi_origin origin;
    const MPI_Win *new_window;
    const MPI_Request *request;
    bool finalizes;
    struct rs_mpi_operation operation;
};

void rs_mpi_manage_before(struct rs_mpi_manage *state, const struct rs_call *call,
                          struct rs_mpi_manage given);
void rs_mpi_manage_after(struct rs_mpi_manage *state, const struct rs_call *call, int result);

#endif
