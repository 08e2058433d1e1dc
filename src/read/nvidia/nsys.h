/* read/nvidia/nsys.h: one open export of Nsight Systems. Private to the nsys files. */
#ifndef RS_READ_NVIDIA_NSYS_H
#define RS_READ_NVIDIA_NSYS_H

#include "read/nvidia/activities.h"

/* A process's place in one communicator. */
struct rs_nsys_seat {
    struct rs_cuda_process *process;
    uint32_t name;          /* the communicator's, in `names`; the same on every member */
    int32_t size, position; /* each may be RS_NONE */
    int32_t first_rank;     /* the one at position 0, if the export states it */
    bool is_world;          /* its positions are the ranks */
    bool is_repeated;       /* the process has several GPUs in it, and its calls say not which */
    uint32_t group;         /* `name` as the part's string id */
};

/* An export has a process's own seats only, so members are known as far as they share a file. */
struct rs_nsys_groups {
    RS_VEC(struct rs_nsys_seat) seats;
    struct rs_strings names;
    struct rs_tuples seat_of; /* (process, name): one more than its index */
    struct rs_tuples ranks;   /* (name, position): one more than the rank */
};

struct rs_nsys {
    struct rs_cupti cupti;
    struct rs_cuda_process *last_process;
    int64_t last_id;
    /* Once the ranks are known, the first of them takes the host events of other processes. */
    struct rs_cuda_process *foster;
    struct rs_tuples fostered;
    int64_t base_ns, graphs;

    struct rs_nsys_groups groups;
    struct rs_nsys_mpi *mpi; /* while its tables are read */
};

/* ---- nsys.c ---- */

/* The row's process, and the row as a call of that kind. NULL if it is to be left out. */
struct rs_cuda_process *rs_nsys_host_activity(struct rs_cupti *cupti,
                                              const struct rs_cupti_row *row, enum rs_kind kind,
                                              struct rs_cuda_activity *activity);

/* ---- nsys_groups.c ---- */

/* Makes it if need be. NULL if memory has run out; else valid until the next call. */
struct rs_nsys_seat *rs_nsys_seat(struct rs_nsys_groups *groups, struct rs_cuda_process *process,
                                  struct rs_bytes name);

/* Once the processes have their numbers: gives each part its groups, and turns the peers of its
 * comms and NCCL calls from positions into ranks. */
void rs_nsys_groups_finish(struct rs_nsys_groups *groups, struct rs_cuda *cuda);

/* False if memory ran out in any use of them. */
bool rs_nsys_groups_free(struct rs_nsys_groups *groups);

/* ---- nsys_mpi.c and nsys_nccl.c. They do nothing after a failure. ---- */

void rs_nsys_read_mpi(struct rs_nsys *nsys);
void rs_nsys_read_nccl(struct rs_nsys *nsys);

#endif
