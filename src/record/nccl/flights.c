/* record/nccl/flights.c: follows an operation from its launch to the end of its last channel.
 *
 * Meanwhile it is a pending request, which is what shows where a job hangs. A handle is a slot's
 * index and generation, so an event that comes after its operation was given up is ignored. */
#include "record/nccl/backend.h"

enum {
    MAX_FLIGHTS = 1 << 16,
    CHANNEL_BIT = 1 << 20,
    GENERATION_SHIFT = 32,
    /* The GPU's clock is taken to drift by at most one part in this many. */
    DRIFT_DIVISOR = 10000,
};

struct rs_nccl_flight {
    struct rs_nccl_comm *comm; /* for good */
    struct rs_nccl_flight *older, *newer;
    struct rs_rec_request *request;
    struct rs_rec_operations *row;
    uint32_t generation, serial;
    uint32_t channels, started, stopped;
    uint64_t plan;
    int64_t start_ns, end_ns; /* on the GPU's clock */
};

static struct rs_nccl_flight flights[MAX_FLIGHTS];
static _Atomic uint64_t flight_count;

static void *handle_of(const struct rs_nccl_flight *flight, uint64_t channel_bit)
{
    uint64_t index = (uint64_t)(flight - flights) + 1;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): NCCL only hands it back */
    return (void *)(uintptr_t)((uint64_t)flight->generation << GENERATION_SHIFT | channel_bit |
                               index);
}

/* With its communicator locked, or NULL. */
static struct rs_nccl_flight *lock_flight(void *handle, uint64_t channel_bit)
{
    uint32_t index = ((uint32_t)(uintptr_t)handle ^ (uint32_t)channel_bit) - 1;
    struct rs_nccl_flight *flight = index < MAX_FLIGHTS ? &flights[index] : NULL;

    if (!flight || !flight->comm)
        return NULL;
    rs_nccl_lock(flight->comm);
    if (handle_of(flight, channel_bit) == handle)
        return flight;
    rs_nccl_unlock(flight->comm);
    return NULL;
}

static struct rs_nccl_flight *take_flight(struct rs_nccl_comm *comm)
{
    struct rs_nccl_flight *flight = comm->spare;

    if (flight) {
        comm->spare = flight->newer;
    } else {
        uint64_t index = flight_count++;

        if (index >= MAX_FLIGHTS)
            return NULL;
        flight = &flights[index];
        flight->comm = comm;
    }
    if (!flight->request)
        flight->request = rs_request_create();
    return flight;
}

void *rs_nccl_flight_begin(const struct rs_nccl_operation *operation, void *earlier,
                           uint32_t channels)
{
    struct rs_nccl_comm *comm = operation->comm;
    struct rs_rec_operations *row = operation->row;
    struct rs_nccl_flight *flight = earlier ? &flights[(uint32_t)(uintptr_t)earlier - 1] : NULL;

    if (flight && handle_of(flight, 0) != earlier)
        return NULL;
    if (flight) {
        flight->channels += channels;
        return earlier;
    }
    flight = take_flight(comm);

    struct rs_rec_request *request = flight ? flight->request : NULL;

    if (!request)
        rs_recorder_lose(RS_REC_LOSS_REQUESTS, 1);
    if (!flight)
        return NULL;
    flight->older = comm->newest;
    flight->newer = NULL;
    *(comm->newest ? &comm->newest->newer : &comm->oldest) = flight;
    comm->newest = flight;
    flight->row = row;
    flight->serial = operation->serial;
    flight->plan = comm->plan;
    flight->channels = channels;
    flight->started = flight->stopped = 0;
    if (request) {
        uint32_t change = rs_rec_change_begin(&request->head);
        request->op = row->op;
        request->name =
            operation->site && operation->site->site ? operation->site->site : row->name;
        request->group = row->group;
        request->peer = row->peer;
        request->tag = operation->number ? (int64_t)operation->number : RS_REC_NONE;
        request->bytes = operation->count * operation->datatype->bytes;
        request->start_ticks = operation->called_ticks;
        rs_rec_change_end(&request->head, change);
    }
    return handle_of(flight, 0);
}

/* NCCL polls for the GPU's stamps, so we see each a little late; the least delay is the offset. */
static void align_clock(struct rs_nccl_comm *comm, int64_t gpu_ns)
{
    int64_t now_ns = rs_clock_host_ns();
    int64_t drifted_ns = comm->clock_offset_ns + (now_ns - comm->clock_sampled_ns) / DRIFT_DIVISOR;

    comm->clock_offset_ns =
        comm->clock_sampled_ns && drifted_ns < now_ns - gpu_ns ? drifted_ns : now_ns - gpu_ns;
    comm->clock_sampled_ns = now_ns;
}

static void add_time(const struct rs_nccl_flight *flight)
{
    enum {
        WORDS = sizeof(struct rs_rec_operation_time_item) / sizeof(uint64_t)
    };
    struct rs_rec_operations *row = flight->row;
    uint64_t duration_ns = (uint64_t)(flight->end_ns - flight->start_ns);

    align_clock(flight->comm, flight->end_ns);

    int64_t start_ns = flight->start_ns + flight->comm->clock_offset_ns;
    int64_t end_ns = start_ns + (int64_t)duration_ns;
    uint32_t change = rs_rec_change_begin(&row->head);
    row->first_ns = row->timed_count && row->first_ns < start_ns ? row->first_ns : start_ns;
    row->last_ns = row->last_ns > end_ns ? row->last_ns : end_ns;
    row->min_ns = row->min_ns < duration_ns ? row->min_ns : duration_ns;
    row->max_ns = row->max_ns > duration_ns ? row->max_ns : duration_ns;
    row->total_ns += duration_ns;
    row->timed_count++;
    rs_rec_change_end(&row->head, change);

    struct rs_thread *thread = rs_recorder_settings.trace ? rs_thread_attach() : NULL;
    struct rs_rec_operation_time_item *item = thread ? rs_trace_reserve(thread, WORDS) : NULL;
    if (!item)
        return;
    *item = (struct rs_rec_operation_time_item){
        RS_REC_ITEM_OPERATION_TIME, WORDS, row->group, flight->serial, row->name, start_ns,
        (int64_t)duration_ns};
    rs_trace_commit(thread, WORDS);
}

static void land(struct rs_nccl_flight *flight)
{
    struct rs_nccl_comm *comm = flight->comm;

    if (flight->stopped > 0 && flight->stopped == flight->started &&
        flight->end_ns >= flight->start_ns)
        add_time(flight);
    if (flight->request)
        __atomic_store_n(&flight->request->op, 0, __ATOMIC_RELEASE);
    *(flight->older ? &flight->older->newer : &comm->oldest) = flight->newer;
    *(flight->newer ? &flight->newer->older : &comm->newest) = flight->older;
    flight->generation++;
    flight->newer = comm->spare;
    comm->spare = flight;
}

/* An operation may use fewer channels than it states, and must not then look stuck. */
static void show_as_pending(const struct rs_nccl_flight *flight)
{
    if (flight->request)
        __atomic_store_n(&flight->request->op,
                         flight->stopped < flight->started ? flight->row->op : 0, __ATOMIC_RELEASE);
}

void *rs_nccl_channel_start(void *flight_handle, int64_t gpu_ns)
{
    struct rs_nccl_flight *flight = lock_flight(flight_handle, 0);

    if (!flight)
        return NULL;
    if (flight->started++ == 0 || gpu_ns < flight->start_ns)
        flight->start_ns = gpu_ns;
    show_as_pending(flight);

    void *handle = handle_of(flight, CHANNEL_BIT);
    rs_nccl_unlock(flight->comm);
    return handle;
}

void rs_nccl_channel_stop(void *handle, int64_t gpu_ns)
{
    struct rs_nccl_flight *flight = lock_flight(handle, CHANNEL_BIT);

    if (!flight)
        return;
    struct rs_nccl_comm *comm = flight->comm;
    if (flight->stopped++ == 0 || gpu_ns > flight->end_ns)
        flight->end_ns = gpu_ns;
    show_as_pending(flight);
    if (flight->stopped == flight->started && flight->stopped >= flight->channels) {
        /* Some operations report fewer channels than they state, or none. A communicator's kernels
         * run in order, so those of earlier kernels have ended. */
        for (struct rs_nccl_flight *earlier = comm->oldest, *next; earlier->plan < flight->plan;
             earlier = next) {
            next = earlier->newer;
            if (earlier->stopped == earlier->started)
                land(earlier);
        }
        land(flight);
    }
    rs_nccl_unlock(comm);
}

void rs_nccl_flights_abandon(struct rs_nccl_comm *comm)
{
    while (comm->oldest) {
        /* One that was aborted in mid-flight stays listed. */
        if (comm->oldest->stopped < comm->oldest->started)
            comm->oldest->request = NULL;
        land(comm->oldest);
    }
}
