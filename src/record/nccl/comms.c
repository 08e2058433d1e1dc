/* record/nccl/comms.c: the communicators, found by the program's handles. */
#include "record/nccl/backend.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rs_nccl_comm *comms;

struct rs_nccl_comm *_Atomic rs_nccl_recent_comms[256];

struct rs_nccl_comm *rs_nccl_comm_create(enum rs_nccl_source source, struct rs_nccl_place place)
{
    pthread_mutex_lock(&lock);
    struct rs_nccl_comm *comm = comms;
    while (comm && comm->source)
        comm = comm->next;
    if (!comm && (comm = calloc(1, sizeof *comm))) {
        comm->next = comms;
        comms = comm;
    }
    if (comm) {
        comm->source = source;
        comm->size = place.size;
        comm->rank = place.rank;
        comm->device = place.device;
    }
    pthread_mutex_unlock(&lock);
    if (!comm)
        rs_recorder_lose(RS_REC_LOSS_GROUPS, 1);
    return comm;
}

void rs_nccl_comm_seat(struct rs_nccl_comm *comm)
{
    rs_nccl_describe_device(comm->device);
    comm->is_settled = true;
    comm->group = rs_seat_open(&rs_nccl_backend, (struct rs_rec_seat){.id = comm->id,
                                                                      .rank = comm->rank,
                                                                      .size = comm->size,
                                                                      .device = comm->device});
    if (comm->group)
        comm->group->name = comm->name;
}

void rs_nccl_comm_release(struct rs_nccl_comm *comm)
{
    rs_group_close(comm->group);
    free(comm->rows);
    pthread_mutex_lock(&lock);
    rs_nccl_comm_bind(comm, NULL);
    comm->group = NULL;
    comm->rows = NULL;
    comm->handle_place = NULL;
    comm->serial = comm->row_capacity = comm->row_count = comm->name = 0;
    comm->id = comm->children = comm->launch_ticks = comm->expected_count = 0;
    comm->clock_sampled_ns = 0;
    comm->is_settled = comm->has_plugin = comm->has_tasks = false;
    comm->source = RS_NCCL_UNUSED;
    pthread_mutex_unlock(&lock);
}

void rs_nccl_comm_bind(struct rs_nccl_comm *comm, const void *handle)
{
    __atomic_store_n(&comm->handle, handle, __ATOMIC_RELEASE);
}

/* The program may have freed that memory, so the system reads it. */
static bool holds_handle(void **place, const void *handle)
{
    const void *stored = NULL;

    return process_vm_readv(getpid(), &(struct iovec){&stored, sizeof stored}, 1,
                            &(struct iovec){place, sizeof stored}, 1, 0) == sizeof stored &&
           stored == handle;
}

/* With the lock: the communicator whose handle NCCL has delivered since the call that made it. */
static struct rs_nccl_comm *find_delivered(const void *handle)
{
    struct rs_nccl_comm *last = NULL;
    int candidates = 0;

    for (struct rs_nccl_comm *comm = comms; comm; comm = comm->next) {
        if (!comm->handle_place || !rs_nccl_comm_has(comm, NULL))
            continue;
        if (holds_handle(comm->handle_place, handle))
            return comm;
        last = comm;
        candidates++;
    }
    return candidates == 1 ? last : NULL;
}

struct rs_nccl_comm *rs_nccl_comm_of(const void *handle)
{
    struct rs_nccl_comm *_Atomic *guess = rs_nccl_comm_guess(handle);
    struct rs_nccl_comm *comm = *guess;

    if (!handle)
        return NULL;
    if (RS_LIKELY(comm && rs_nccl_comm_has(comm, handle)))
        return comm;
    pthread_mutex_lock(&lock);
    for (comm = comms; comm && !rs_nccl_comm_has(comm, handle);)
        comm = comm->next;
    if (!comm && (comm = find_delivered(handle)))
        rs_nccl_comm_bind(comm, handle);
    pthread_mutex_unlock(&lock);
    if (comm)
        *guess = comm;
    return comm;
}

bool rs_nccl_comm_exists(uint64_t id, int32_t device)
{
    pthread_mutex_lock(&lock);
    const struct rs_nccl_comm *comm = comms;
    while (comm && (comm->id != id || comm->device != device))
        comm = comm->next;
    pthread_mutex_unlock(&lock);
    return comm != NULL;
}

static bool may_equal(int32_t first, int32_t second)
{
    return first == RS_REC_NONE || second == RS_REC_NONE || first == second;
}

struct rs_nccl_comm *rs_nccl_comm_claim(struct rs_nccl_place place)
{
    struct rs_nccl_comm *found = NULL;
    int fits = 0;

    pthread_mutex_lock(&lock);
    for (struct rs_nccl_comm *comm = comms; comm; comm = comm->next) {
        if (comm->source == RS_NCCL_WRAPPERS && !comm->has_plugin &&
            may_equal(comm->size, place.size) && may_equal(comm->rank, place.rank) &&
            may_equal(comm->device, place.device)) {
            found = comm;
            fits++;
        }
    }
    if (fits == 1)
        found->has_plugin = true;
    pthread_mutex_unlock(&lock);
    return fits == 1 ? found : NULL;
}
