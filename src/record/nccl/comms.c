/* record/nccl/comms.c: the communicators, found by the program's handles. */
#include "record/nccl/backend.h"

#include <pthread.h>
#include <stdlib.h>

atomic_bool rs_nccl_has_plugin;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rs_nccl_comm *comms;

struct rs_nccl_comm *_Atomic rs_nccl_recent_comms[256];

struct rs_nccl_comm *rs_nccl_comm_create(bool is_plugins, int32_t size, int32_t rank,
                                         int32_t device)
{
    pthread_mutex_lock(&lock);
    struct rs_nccl_comm *comm = comms;
    while (comm && comm->is_live)
        comm = comm->next;
    if (!comm && (comm = calloc(1, sizeof *comm))) {
        comm->next = comms;
        comms = comm;
    }
    if (comm) {
        comm->is_live = true;
        comm->is_plugins = is_plugins;
        comm->size = size;
        comm->rank = rank;
        comm->device = device;
    }
    pthread_mutex_unlock(&lock);
    if (!comm)
        rs_recorder_lose(RS_REC_LOSS_GROUPS, 1);
    return comm;
}

void rs_nccl_comm_seat(struct rs_nccl_comm *comm, uint64_t id)
{
    comm->id = id;
    comm->is_seated = true;
    comm->group =
        rs_seat_open(&rs_nccl_backend,
                     (struct rs_rec_seat){
                         .id = id, .rank = comm->rank, .size = comm->size, .device = comm->device});
}

void rs_nccl_comm_release(struct rs_nccl_comm *comm)
{
    rs_group_close(comm->group);
    free(comm->rows);
    pthread_mutex_lock(&lock);
    rs_nccl_comm_bind(comm, NULL);
    comm->group = NULL;
    comm->rows = NULL;
    comm->serial = comm->row_capacity = comm->row_count = 0;
    comm->children = comm->launch_ticks = 0;
    comm->clock_sampled_ns = 0;
    comm->is_seated = comm->is_live = false;
    pthread_mutex_unlock(&lock);
}

void rs_nccl_comm_bind(struct rs_nccl_comm *comm, const void *handle)
{
    __atomic_store_n(&comm->handle, handle, __ATOMIC_RELEASE);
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
    pthread_mutex_unlock(&lock);
    if (comm)
        *guess = comm;
    return comm;
}

static bool may_equal(int32_t known, int32_t value)
{
    return known == RS_REC_NONE || known == value;
}

struct rs_nccl_comm *rs_nccl_comm_claim(const void *handle, int32_t size, int32_t rank,
                                        int32_t device)
{
    struct rs_nccl_comm *found = NULL;
    int fits = 0;

    pthread_mutex_lock(&lock);
    for (struct rs_nccl_comm *comm = comms; comm; comm = comm->next) {
        if (comm->is_live && comm->is_plugins && rs_nccl_comm_has(comm, NULL) &&
            may_equal(comm->size, size) && may_equal(comm->rank, rank) &&
            may_equal(comm->device, device)) {
            found = comm;
            fits++;
        }
    }
    if (fits == 1) {
        found->size = size;
        found->device = device;
        rs_nccl_comm_bind(found, handle);
    }
    pthread_mutex_unlock(&lock);
    return fits == 1 ? found : NULL;
}
