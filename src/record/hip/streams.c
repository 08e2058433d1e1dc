/* record/hip/streams.c: see streams.h. */
#include "record/hip/streams.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    POLL_EVERY = 32
};

struct stream {
    struct rs_handle_entry entry;
    uint32_t number;
    bool is_capturing;
    int64_t last_end_ns;
    struct rs_hip_pair *first, *last;
    bool listed;
    struct stream *next_listed;
};

static struct rs_handles streams;
static struct stream null_streams[256]; /* by device */
static struct stream *listed_streams;   /* those with commands in flight */
static uint32_t stream_count, launch_count;
static int open_captures;
static bool timing_stopped;

/* It dies with its thread, and some runtimes then crash if asked about its events. So only that
 * thread asks. */
static _Thread_local struct stream thread_stream;

static bool is_timing(void)
{
    return rs_recorder_settings.device_time && rs_attached_is_vendors() &&
           !__atomic_load_n(&timing_stopped, __ATOMIC_RELAXED);
}

static void stop_timing(void)
{
    if (!__atomic_exchange_n(&timing_stopped, true, __ATOMIC_RELAXED))
        rs_shim_note("HIP refused an event for timing, so later commands have no device time");
}

/* NULL if memory ran out. */
static struct stream *stream_of(hipStream_t handle, int32_t device)
{
    struct stream *stream = handle == hipStreamPerThread ? &thread_stream
                            : (uintptr_t)handle > 1
                                ? rs_handles_add(&streams, handle, sizeof *stream)
                                : &null_streams[(uint8_t)device];

    if (stream && !stream->number)
        stream->number = ++stream_count;
    return stream;
}

/* ---- Collecting, under the lock ---- */

static void count_command(struct stream *stream, struct rs_hip_pair *pair)
{
    const uint32_t *grid = pair->grid, *block = pair->block;
    char geometry[80];

    if (grid[0] && rs_recorder_settings.details) {
        snprintf(geometry, sizeof geometry, "{%u,%u,%u}, {%u,%u,%u}", grid[0], grid[1], grid[2],
                 block[0], block[1], block[2]);
        pair->command.detail = geometry;
    }
    /* A correction of the anchor must not make neighbours overlap. */
    if (pair->command.start_ns < stream->last_end_ns)
        pair->command.start_ns = stream->last_end_ns;
    stream->last_end_ns = pair->command.start_ns + pair->command.duration_ns;
    rs_shim_count_command(&pair->command);
}

static struct rs_hip_pair *take_first(struct stream *stream)
{
    struct rs_hip_pair *pair = stream->first;

    stream->first = pair->next;
    return pair;
}

static void poll_stream(struct stream *stream)
{
    while (stream->first) {
        hipError_t status = RS_REAL(hipEventQuery)(stream->first->end);

        if (status == hipSuccess)
            status = rs_hip_pair_read(stream->first);
        if (status == hipErrorNotReady)
            return;
        struct rs_hip_pair *pair = take_first(stream);
        if (status == hipSuccess)
            count_command(stream, pair);
        else
            stop_timing();
        rs_hip_pair_give_back(pair);
    }
}

static void poll_all(void)
{
    if (open_captures || (!listed_streams && !thread_stream.first))
        return;
    hipError_t before = rs_hip_hide_errors_begin();
    for (struct stream **link = &listed_streams; *link;) {
        struct stream *stream = *link;

        poll_stream(stream);
        stream->listed = stream->first;
        if (stream->listed)
            link = &stream->next_listed;
        else
            *link = stream->next_listed;
    }
    poll_stream(&thread_stream);
    rs_hip_hide_errors_end(before);
}

static void give_up(struct stream *stream)
{
    while (stream && stream->first)
        rs_hip_pair_give_back(take_first(stream));
}

static void set_capturing(struct stream *stream, bool is_capturing)
{
    if (stream && stream->is_capturing != is_capturing) {
        stream->is_capturing = is_capturing;
        __atomic_add_fetch(&open_captures, is_capturing ? 1 : -1, __ATOMIC_RELAXED);
    }
}

/* ---- What the program does ---- */

void rs_hip_streams_poll(void)
{
    rs_shim_lock();
    poll_all();
    rs_shim_unlock();
}

/* By now the runtime has destroyed this thread's own stream. */
static void collect_at_exit(void)
{
    rs_shim_lock();
    give_up(&thread_stream);
    poll_all();
    rs_shim_unlock();
}

void rs_hip_stream_destroying(hipStream_t handle)
{
    rs_shim_lock();
    poll_all();
    struct stream *stream = rs_handles_find(&streams, handle);
    give_up(stream);
    set_capturing(stream, false);
    if (stream)
        stream->number = 0;
    rs_shim_unlock();
}

void rs_hip_streams_disown(void)
{
    for (struct stream *stream = listed_streams; stream; stream = stream->next_listed)
        give_up(stream);
    give_up(&thread_stream);
    rs_hip_devices_forget();
}

void rs_hip_device_resetting(void)
{
    rs_shim_lock();
    poll_all();
    rs_hip_streams_disown();
    rs_shim_unlock();
}

void rs_hip_capture_beginning(void)
{
    rs_shim_lock();
    poll_all();
    __atomic_add_fetch(&open_captures, 1, __ATOMIC_RELAXED);
    rs_shim_unlock();
}

void rs_hip_capture_began(hipStream_t stream, hipError_t status)
{
    rs_shim_lock();
    if (status == hipSuccess)
        set_capturing(stream_of(stream, 0), true);
    __atomic_sub_fetch(&open_captures, 1, __ATOMIC_RELAXED);
    rs_shim_unlock();
}

void rs_hip_capture_ended(hipStream_t stream, hipError_t status)
{
    if (status == hipErrorInvalidValue || status == hipErrorStreamCaptureWrongThread)
        return;
    rs_shim_lock();
    set_capturing(stream_of(stream, 0), false);
    rs_shim_unlock();
}

/* ---- Launching ---- */

/* Other streams can join a capture, so the runtime is asked. */
static bool is_captured(hipStream_t stream)
{
    hipStreamCaptureStatus state = hipStreamCaptureStatusNone;

    return __atomic_load_n(&open_captures, __ATOMIC_RELAXED) &&
           (RS_REAL(hipStreamIsCapturing)(stream, &state) || state != hipStreamCaptureStatusNone);
}

static struct rs_hip_pair *record_start(hipStream_t stream, int32_t device)
{
    rs_shim_lock();
    struct rs_hip_pair *pair = rs_hip_pair_take(device);
    rs_shim_unlock();
    if (!pair)
        return NULL;
    pair->recorded_ns = rs_clock_host_ns();
    if (RS_REAL(hipEventRecord)(pair->start, stream) == hipSuccess)
        return pair;
    rs_shim_lock();
    rs_hip_pair_give_back(pair);
    rs_shim_unlock();
    return NULL;
}

void rs_hip_launch_begin(struct rs_hip_launch *launch, hipStream_t stream)
{
    if (!is_timing() && !__atomic_load_n(&open_captures, __ATOMIC_RELAXED)) {
        *launch = (struct rs_hip_launch){stream, RS_REC_NONE};
        return;
    }
    hipError_t before = rs_hip_hide_errors_begin();
    *launch = (struct rs_hip_launch){stream, rs_hip_stream_device(stream), is_captured(stream)};
    if (is_timing() && !launch->is_captured && launch->device >= 0)
        launch->pair = record_start(stream, launch->device);
    rs_hip_hide_errors_end(before);
}

static bool follow(struct rs_hip_pair *pair, hipStream_t handle)
{
    struct stream *stream = stream_of(handle, pair->device);

    if (!stream)
        return false;
    pair->command.queue = stream->number - 1;
    pair->next = NULL;
    *(stream->first ? &stream->last->next : &stream->first) = pair;
    stream->last = pair;
    if (!stream->listed && handle != hipStreamPerThread) {
        stream->listed = true;
        stream->next_listed = listed_streams;
        listed_streams = stream;
    }
    if (launch_count++ == 0)
        rs_shim_note("HIP's device times are upper bounds: each is the time between two events "
                     "around a command, and includes dispatching it");
    if (launch_count % POLL_EVERY == 0)
        poll_all();
    return true;
}

static bool record_end(const struct rs_hip_launch *launch, const struct rs_call *call)
{
    struct rs_hip_pair *pair = launch->pair;
    hipError_t before = rs_hip_hide_errors_begin();
    bool recorded = RS_REAL(hipEventRecord)(pair->end, launch->stream) == hipSuccess;

    if (!recorded)
        rs_hip_hide_errors_end(before);
    pair->command = (struct rs_device_command){.measure = launch->measure,
                                               .name = launch->name,
                                               .device = launch->device,
                                               .launch_ticks = call->start_ticks,
                                               .transfer = launch->transfer};
    memcpy(pair->grid, launch->grid, sizeof pair->grid);
    memcpy(pair->block, launch->block, sizeof pair->block);
    return recorded;
}

/* After a failure nothing is called: up to ROCm 6, any call replaces the program's last error. */
void rs_hip_launch_end(struct rs_hip_launch *launch, const struct rs_call *call, hipError_t status)
{
    bool runs = status == hipSuccess && !launch->is_captured;

    if (runs && launch->transfer.direction)
        rs_traffic_add(&rs_shim.backend, launch->name, NULL, &launch->transfer);
    if (runs && rs_recorder_settings.device_time && rs_attached_is_vendors())
        rs_shim_presume_lost();
    bool recorded = runs && launch->pair && record_end(launch, call);
    if (runs && !recorded && is_timing())
        stop_timing();
    if (!launch->pair)
        return;
    rs_shim_lock();
    if (!recorded || !follow(launch->pair, launch->stream))
        rs_hip_pair_give_back(launch->pair);
    rs_shim_unlock();
    rs_shim_at_exit(collect_at_exit);
}
