/* record/nccl/backend.h: what the files of the NCCL back end share.
 *
 * The library is both preloaded and NCCL's profiler plugin. The wrappers always time the calls. The
 * operations come from the plugin if NCCL has loaded it, and else from the wrappers' arguments. */
#ifndef RS_RECORD_NCCL_BACKEND_H
#define RS_RECORD_NCCL_BACKEND_H

#include "record/communication.h"
#include "record/nccl/abi.h"

#include <sched.h>

extern struct rs_backend rs_nccl_backend;

/* ---- vocabulary.c ---- */

/* Starts the back end, once. False if this process is not to be recorded. */
bool rs_nccl_start(void);

struct rs_nccl_kind {
    enum rs_rec_op op;
    struct rs_function function; /* only its name and name_id are set */
};

/* The first eight are in the order of ncclFunc_t. */
enum rs_nccl_kind_id {
    RS_NCCL_BROADCAST,
    RS_NCCL_REDUCE,
    RS_NCCL_ALL_GATHER,
    RS_NCCL_REDUCE_SCATTER,
    RS_NCCL_ALL_REDUCE,
    RS_NCCL_OTHER,
    RS_NCCL_SEND,
    RS_NCCL_RECV,
    RS_NCCL_ALL_TO_ALL,
    RS_NCCL_SCATTER,
    RS_NCCL_GATHER,
    RS_NCCL_KINDS
};

extern struct rs_nccl_kind rs_nccl_kinds[RS_NCCL_KINDS];

struct rs_nccl_datatype {
    const char *name;
    uint32_t bytes; /* 0 if it is new to us */
    uint32_t name_id;
};

enum {
    RS_NCCL_DATATYPES = 12
};

/* In the order of ncclDataType_t, and then one for all others. */
extern struct rs_nccl_datatype rs_nccl_datatypes[RS_NCCL_DATATYPES + 1];

static inline const struct rs_nccl_datatype *rs_nccl_datatype(int number)
{
    return &rs_nccl_datatypes[(unsigned)number < RS_NCCL_DATATYPES ? number : RS_NCCL_DATATYPES];
}

struct rs_nccl_kind *rs_nccl_kind_named(const char *name);
const struct rs_nccl_datatype *rs_nccl_datatype_named(const char *name);

/* The calling thread's GPU, or RS_REC_NONE. */
int32_t rs_nccl_current_device(void);

/* Records a GPU's name and UUID, as far as the driver gives them. */
void rs_nccl_describe_device(int32_t device);

/* ---- comms.c ---- */

/* A communicator. It is never freed, only used again, so a late event cannot do harm. */
struct rs_nccl_comm {
    struct rs_rec_group *group; /* NULL until it is seated, or if there was no room */
    uint32_t serial;
    int32_t size, rank, device;      /* each may be RS_REC_NONE */
    struct rs_rec_operations **rows; /* in open addressing */
    uint32_t row_capacity, row_count;

    uint64_t id, children;
    bool is_seated, is_live, is_plugins;
    const void *handle; /* the program's ncclComm_t, once known */
    struct rs_nccl_comm *next;

    /* For the plugin, whose threads take `busy` around every use. */
    atomic_bool busy;
    struct rs_nccl_flight *oldest, *newest, *spare;
    uint64_t plan, launch_ticks;
    int64_t clock_offset_ns, clock_sampled_ns;
};

/* NULL if memory has run out. */
struct rs_nccl_comm *rs_nccl_comm_create(bool is_plugins, int32_t size, int32_t rank,
                                         int32_t device);
void rs_nccl_comm_seat(struct rs_nccl_comm *comm, uint64_t id);
void rs_nccl_comm_release(struct rs_nccl_comm *comm);

/* Ties the program's handle to a communicator; NULL unties. */
void rs_nccl_comm_bind(struct rs_nccl_comm *comm, const void *handle);
struct rs_nccl_comm *rs_nccl_comm_of(const void *handle);

/* Guesses for that, which may be NULL or wrong, and are read without a lock. */
extern struct rs_nccl_comm *_Atomic rs_nccl_recent_comms[256];

static inline struct rs_nccl_comm *_Atomic *rs_nccl_comm_guess(const void *handle)
{
    return &rs_nccl_recent_comms[(uintptr_t)handle * 0x9e3779b97f4a7c15 >> 56];
}

static inline bool rs_nccl_comm_has(const struct rs_nccl_comm *comm, const void *handle)
{
    return __atomic_load_n(&comm->handle, __ATOMIC_ACQUIRE) == handle;
}

/* The plugin's communicator that has no handle yet and fits, if there is exactly one. */
struct rs_nccl_comm *rs_nccl_comm_claim(const void *handle, int32_t size, int32_t rank,
                                        int32_t device);

/* Whether NCCL has loaded the plugin. */
extern atomic_bool rs_nccl_has_plugin;

struct rs_nccl_operation {
    struct rs_nccl_kind *kind;
    const struct rs_nccl_datatype *datatype;
    size_t count;
    int32_t peer;                     /* or the root, as the communicator numbers it */
    const char *algorithm, *protocol; /* may be NULL */
    uint64_t called_ticks;
    uint64_t number;   /* set by rs_nccl_enter */
    enum rs_rec_op op; /* the kind's, where the compiler can see that it is constant */
};

/* ---- flights.c ---- */

static inline void rs_nccl_lock(struct rs_nccl_comm *comm)
{
    while (atomic_exchange_explicit(&comm->busy, true, memory_order_acquire))
        sched_yield();
}

static inline void rs_nccl_unlock(struct rs_nccl_comm *comm)
{
    atomic_store_explicit(&comm->busy, false, memory_order_release);
}

/* With the lock: follows the operation just added until `channels` have ended. Returns the handle
 * for NCCL, or NULL. */
void *rs_nccl_flight_begin(struct rs_nccl_comm *comm, struct rs_rec_operations *row,
                           const struct rs_nccl_operation *operation, uint32_t channels);

/* Returns the handle for the channel, or NULL. */
void *rs_nccl_channel_start(void *flight_handle, int64_t gpu_ns);

/* Does nothing for a handle that is not a channel's. */
void rs_nccl_channel_stop(void *handle, int64_t gpu_ns);

/* With the lock: the communicator is gone. */
void rs_nccl_flights_abandon(struct rs_nccl_comm *comm);

#endif
