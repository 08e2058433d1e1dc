/* record/nccl/backend.h: what the files of the NCCL back end share.
 *
 * Operations come from the wrappers, and NCCL's profiler plugin only adds to them. The plugin alone
 * sees an NCCL that is linked statically. */
#ifndef RS_RECORD_NCCL_BACKEND_H
#define RS_RECORD_NCCL_BACKEND_H

#include "record/communication.h"
#include "record/nccl/abi.h"
#include "record/shim/attach.h"

#include <sched.h>

extern struct rs_backend rs_nccl_backend;

/* Whether a wrapper has been called. */
extern atomic_bool rs_nccl_is_wrapped;

/* The plugin saw a communicator first, as when a script drops LD_PRELOAD. Wrappers then stay out,
 * or its operations would count twice. */
extern atomic_bool rs_nccl_is_left_to_plugin;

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
    RS_NCCL_PUT,
    RS_NCCL_AWAIT,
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

/* ---- devices.c ---- */

enum {
    RS_NCCL_DEVICES = 256
};

/* The calling thread's GPU, or RS_REC_NONE. */
int32_t rs_nccl_current_device(void);

/* Records a GPU's name and UUID, as far as the driver gives them. */
void rs_nccl_describe_device(int32_t device);

/* The CUDA graph that a stream is being captured into, or NULL. */
const void *rs_nccl_ask_for_graph(void *stream);

/* ---- comms.c ---- */

/* Where a communicator's operations come from. */
enum rs_nccl_source {
    RS_NCCL_UNUSED,
    RS_NCCL_WRAPPERS,
    RS_NCCL_CALL_EVENTS, /* the plugin's, from version 5; its messages are still taken from tasks */
    RS_NCCL_TASK_EVENTS,
};

/* Each may be RS_REC_NONE. */
struct rs_nccl_place {
    int32_t size, rank, device;
};

/* A communicator. It is never freed, only used again, so a late event cannot do harm. */
struct rs_nccl_comm {
    const void *handle;         /* the program's ncclComm_t, once known */
    struct rs_rec_group *group; /* NULL until it is seated, or if there was no room */
    uint32_t serial;
    int32_t size, rank, device;      /* each may be RS_REC_NONE */
    struct rs_rec_operations **rows; /* in open addressing */
    uint32_t row_capacity, row_count;
    bool is_settled; /* it has its seat, or will get none */
    bool has_plugin; /* or is past getting it */
    bool has_tasks;  /* the plugin hears of them */

    enum rs_nccl_source source;
    uint64_t id, children;
    uint32_t name;
    void **handle_place; /* where NCCL will put the handle, if it had not when its call returned */
    struct rs_nccl_comm *next;

    /* For tasks. All threads take `busy` around every use. */
    atomic_bool busy;
    struct rs_nccl_expected *expected; /* the operations of the latest batch */
    size_t expected_count, expected_room;
    struct rs_nccl_flight *oldest, *newest, *spare;
    uint64_t batch, plan, launch_ticks;
    int64_t clock_offset_ns, clock_sampled_ns;
};

/* NULL if memory has run out. */
struct rs_nccl_comm *rs_nccl_comm_create(enum rs_nccl_source source, struct rs_nccl_place place);
void rs_nccl_comm_seat(struct rs_nccl_comm *comm);
void rs_nccl_comm_release(struct rs_nccl_comm *comm);
bool rs_nccl_comm_exists(uint64_t id, int32_t device);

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

/* For the plugin: the wrappers' communicator that is being made there, if exactly one fits. */
struct rs_nccl_comm *rs_nccl_comm_claim(struct rs_nccl_place place);

/* ---- operations.c ---- */

struct rs_nccl_operation {
    struct rs_nccl_comm *comm; /* may be NULL */
    struct rs_nccl_kind *kind;
    enum rs_rec_op op; /* the kind's, where the compiler can see that it is constant */
    const struct rs_nccl_datatype *datatype;
    size_t count;
    int32_t peer;                       /* or the root, as the communicator numbers it */
    const struct rs_function *function; /* under whose name its traffic counts */
    uint64_t called_ticks;
    const void *graph;         /* that it is captured into, or NULL */
    struct rs_rec_total *site; /* the row of the call that asked for it, or NULL */

    /* Set as operations.h says. */
    struct rs_rec_operations *row;
    uint32_t serial;
    uint64_t number;
};

/* Makes sure that the array at `items`, which holds `count`, has room for another. */
bool rs_nccl_make_room(void *items, size_t item_bytes, size_t count, size_t *room);

/* ---- tasks.c ---- */

void rs_nccl_task_expect(struct rs_nccl_operation operation, uint64_t batch);

/* Returns the handle for NCCL, or NULL. With no channels, nothing will say when it ends. */
void *rs_nccl_task_start(const struct rs_nccl_operation *task, struct rs_nccl_route route);

/* Zeros unless a task of the operation has started. */
struct rs_nccl_route rs_nccl_task_route(const struct rs_nccl_operation *operation);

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

/* With the lock: follows the operation until `channels` have ended, besides those of its `earlier`
 * tasks' handle. Returns the handle for NCCL, or NULL. */
void *rs_nccl_flight_begin(const struct rs_nccl_operation *operation, void *earlier,
                           uint32_t channels);

/* Returns the handle for the channel, or NULL. */
void *rs_nccl_channel_start(void *flight_handle, int64_t gpu_ns);

/* Does nothing for a handle that is not a channel's. */
void rs_nccl_channel_stop(void *handle, int64_t gpu_ns);

/* With the lock: the communicator is gone. */
void rs_nccl_flights_abandon(struct rs_nccl_comm *comm);

#endif
