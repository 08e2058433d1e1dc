/* record/mpi/wrappers/runtime.h: the program's MPI, as the wrappers use it for themselves.
 *
 * The wrappers are not linked to MPI. They ask it about a handle only after the program's own call
 * has succeeded with that handle, and only about arguments that the call did not ignore, so they
 * cannot raise an error that the program would not have had. */
#ifndef RS_RECORD_MPI_WRAPPERS_RUNTIME_H
#define RS_RECORD_MPI_WRAPPERS_RUNTIME_H

#include "record/communication.h"
#include "record/mpi/binding.h"
#include "record/mpi/wrappers/mpi_header.h"

#include <pthread.h>

// clang-format off
#define EACH_QUERY(X) \
    X(Cart_shift) X(Cartdim_get) X(Comm_get_parent) X(Comm_group) X(Comm_rank) \
    X(Comm_remote_group) X(Comm_test_inter) X(Dist_graph_neighbors) X(Dist_graph_neighbors_count) \
    X(Graph_neighbors) X(Graph_neighbors_count) X(Group_free) X(Group_rank) X(Group_size) \
    X(Group_translate_ranks) X(Query_thread) X(Topo_test) X(Type_get_name) X(Type_size_x)
// clang-format on

struct rs_mpi {
    struct rs_backend backend;
    rs_mpi_find *find;
    bool concurrent; /* several threads may be inside MPI at once */
    pthread_mutex_t lock;
    /* In Open MPI these constants are addresses within the library. */
    MPI_Comm world, self, no_comm;
    MPI_Request no_request;
    MPI_Op no_op;
#define DECLARE_QUERY(name) __typeof__(PMPI_##name) *(name);
    EACH_QUERY(DECLARE_QUERY)
#undef DECLARE_QUERY
};

extern __attribute__((visibility("hidden"))) struct rs_mpi rs_mpi;

/* False if MPI lacks something that the wrappers need. */
bool rs_mpi_start(rs_mpi_find *find);

/* Guards the tables of handles. Never call MPI while holding it. */
RS_INLINE void rs_mpi_lock(void)
{
    if (rs_mpi.concurrent)
        pthread_mutex_lock(&rs_mpi.lock);
}

RS_INLINE void rs_mpi_unlock(void)
{
    if (rs_mpi.concurrent)
        pthread_mutex_unlock(&rs_mpi.lock);
}

/* A buffer as a call describes it. */
struct rs_mpi_data {
    int64_t count;
    MPI_Datatype type;
};

/* The sizes of small datatypes. An entry is one word, so that threads need no lock: the handle's
 * low 48 bits above 16 bits of size. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t rs_mpi_type_sizes[256];

RS_INLINE _Atomic uint64_t *rs_mpi_type_entry(MPI_Datatype type)
{
    return &rs_mpi_type_sizes[(uintptr_t)type * 0x9e3779b97f4a7c15 >> 56];
}

uint64_t rs_mpi_ask_type_size(MPI_Datatype type);

/* Before the real MPI_Type_free. */
RS_INLINE void rs_mpi_type_forget(const MPI_Datatype *type)
{
    if (type)
        *rs_mpi_type_entry(*type) = 0;
}

RS_INLINE uint64_t rs_mpi_bytes(struct rs_mpi_data data)
{
    if (RS_UNLIKELY(data.count <= 0))
        return 0;
    uint64_t size = atomic_load_explicit(rs_mpi_type_entry(data.type), memory_order_relaxed) ^
                    (uint64_t)(uintptr_t)data.type << 16;
    if (RS_UNLIKELY(size > UINT16_MAX))
        size = rs_mpi_ask_type_size(data.type);
    return (uint64_t)data.count * size;
}

/* Both ABIs fix where a status keeps its length and its mark of cancellation. */
RS_INLINE uint64_t rs_mpi_status_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_ucount;
#else
    return (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
#endif
}

RS_INLINE bool rs_mpi_status_cancelled(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_cancelled;
#else
    return status->count_hi_and_cancelled & 1;
#endif
}

RS_INLINE int32_t rs_mpi_tag(int tag)
{
    return tag == MPI_ANY_TAG ? RS_REC_ANY : tag;
}

/* The -k text of a buffer, such as "MPI_DOUBLE, 1024". */
struct rs_mpi_detail {
    char text[MPI_MAX_OBJECT_NAME + 32];
};

struct rs_mpi_detail rs_mpi_describe(struct rs_mpi_data data);

/* Counts a stopped call's traffic again under its -k text, and if `with_call` the call too. */
void rs_mpi_add_details(const struct rs_call *call, bool with_call, enum rs_rec_direction direction,
                        struct rs_mpi_data data, uint64_t bytes);

/* True if the code at `caller` is a Fortran binding of some other function than `name`. */
bool rs_mpi_is_binding_helper(const void *caller, const char *name);

#endif
