/* record/mpi/wrappers/comms.h: communicators and windows: their members as world ranks, and an id
 * on which those members agree without talking to each other. */
#ifndef RS_RECORD_MPI_WRAPPERS_COMMS_H
#define RS_RECORD_MPI_WRAPPERS_COMMS_H

#include "record/mpi/wrappers/handles.h"
#include "record/mpi/wrappers/runtime.h"

/* Equal lists are one object, which is never freed. */
struct rs_mpi_members {
    struct rs_handle handle; /* keyed by a hash of the list */
    uint32_t number;         /* of its record */
    int size;
    int32_t ranks[];
};

/* Its memory is reused but never freed, so a call that races with MPI_Comm_free stays safe. */
struct rs_mpi_comm {
    struct rs_handle handle;
    const struct rs_mpi_members *members;
    const struct rs_mpi_members *peers; /* the same, but for an intercommunicator */
    struct rs_rec_group *group;         /* may be NULL */
    uint32_t number;                    /* of that group, or 0 */
    int rank;
    bool inter;
    uint64_t id;
    uint64_t children;
    int *neighbors; /* whom a neighbourhood collective sends to; NULL until one is called */
    int neighbor_count;
};

extern __attribute__((visibility("hidden"))) struct rs_mpi_comm *rs_mpi_world;

/* Stands for every handle that we know nothing of; all its peers are unknown. Never changed. */
extern __attribute__((visibility("hidden"))) struct rs_mpi_comm rs_mpi_unknown;

/* After MPI_Init. */
void rs_mpi_comms_start(void);

#ifdef MPI_SESSION_NULL
void rs_mpi_comms_start_session(MPI_Session session);
#endif

struct rs_mpi_comm *rs_mpi_comm_look_up(MPI_Comm handle);
struct rs_mpi_comm *rs_mpi_window(MPI_Win handle);

/* Safe with any handle, valid or not. */
RS_INLINE struct rs_mpi_comm *rs_mpi_comm(MPI_Comm handle)
{
    return handle == rs_mpi.world ? rs_mpi_world : rs_mpi_comm_look_up(handle);
}

enum rs_mpi_origin {
    RS_MPI_DUPLICATE, /* of its parent */
    RS_MPI_CHILD,     /* made by a call on all ranks of its parent */
    RS_MPI_ORPHAN,    /* made by its own members alone, or where we did not see it */
};

/* `handle` may be MPI_COMM_NULL, on the ranks that a split leaves out. */
struct rs_mpi_comm *rs_mpi_comm_add(MPI_Comm handle, struct rs_mpi_comm *parent,
                                    enum rs_mpi_origin origin);
void rs_mpi_window_add(MPI_Win handle, struct rs_mpi_comm *parent);

/* Once a call has succeeded with `handle`, for which rs_mpi_comm gave `comm`. */
RS_INLINE struct rs_mpi_comm *rs_mpi_comm_confirm(struct rs_mpi_comm *comm, MPI_Comm handle)
{
    return RS_UNLIKELY(comm == &rs_mpi_unknown) ? rs_mpi_comm_add(handle, comm, RS_MPI_ORPHAN)
                                                : comm;
}

/* Handles are reused, so these come before the real call frees one. They accept NULL. */
void rs_mpi_comm_forget(const MPI_Comm *handle);
void rs_mpi_window_forget(const MPI_Win *handle);

RS_INLINE int32_t rs_mpi_world_rank(const struct rs_mpi_members *members, int rank)
{
    if (__builtin_expect(rank >= 0 && rank < members->size, 1))
        return members->ranks[rank];
    return rank == MPI_ANY_SOURCE ? RS_REC_ANY : RS_REC_NONE;
}

/* Fills in comm->neighbors, in the order of a neighbourhood collective's send buffers. */
void rs_mpi_comm_find_neighbors(struct rs_mpi_comm *comm, MPI_Comm handle);

#endif
