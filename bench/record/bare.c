/* The least that timing a call can cost: two reads of the cycle counter and two additions. */
#include <mpi.h>
#include <stdint.h>

#if defined(__x86_64__)
#define TICKS() __builtin_ia32_rdtsc()
#else
#define TICKS()                                             \
    __extension__({                                         \
        uint64_t now;                                       \
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(now)); \
        now;                                                \
    })
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists. */
#define BARE(name, parameters, arguments)                            \
    __attribute__((visibility("default"))) int MPI_##name parameters \
    {                                                                \
        static volatile uint64_t calls, ticks;                       \
        uint64_t start = TICKS();                                    \
        int result = PMPI_##name arguments;                          \
                                                                     \
        ticks += TICKS() - start;                                    \
        calls++;                                                     \
        return result;                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

BARE(Comm_rank, (MPI_Comm comm, int *rank), (comm, rank))
BARE(Iprobe, (int from, int tag, MPI_Comm comm, int *found, MPI_Status *status),
     (from, tag, comm, found, status))
BARE(Sendrecv,
     (const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in,
      int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status),
     (out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status))
BARE(Irecv,
     (void *in, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
      MPI_Request *request),
     (in, count, type, from, tag, comm, request))
BARE(Send, (const void *out, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm),
     (out, count, type, to, tag, comm))
BARE(Wait, (MPI_Request * request, MPI_Status *status), (request, status))
BARE(Allreduce, (const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
     (out, in, count, type, op, comm))
