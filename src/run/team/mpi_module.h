/* run/team/mpi_module.h: what lib/rankscope/librankscope-team-ABI.so offers. It is built once for
 * each MPI ABI and loaded on demand, so the program itself needs no MPI. */
#ifndef RS_RUN_TEAM_MPI_MODULE_H
#define RS_RUN_TEAM_MPI_MODULE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    RS_ANY_PROCESS = -1
};

struct rs_team_seat {
    int process, processes;
    int on_host; /* processes on this host, this one included */
};

/* Between start and stop any thread may call, but only one at a time receives a given tag. A
 * process that waits sleeps. If MPI fails, it ends all processes. */
struct rs_mpi_module {
    /* False if this MPI cannot be called from threads. Stop it either way. */
    bool (*start)(struct rs_team_seat *seat);
    void (*send)(int to, int tag, const void *data, size_t size);
    /* The sender of the next message; RS_ANY_PROCESS once `is_cancelled`, which may be NULL. */
    int (*await)(int from, int tag, const atomic_bool *is_cancelled);
    size_t (*receive)(int from, int tag, void *data, size_t capacity);
    void (*stop)(void);
};

#define RS_MPI_MODULE_SYMBOL "rankscope_mpi_module"
__attribute__((visibility("default"))) extern const struct rs_mpi_module rankscope_mpi_module;

#endif
