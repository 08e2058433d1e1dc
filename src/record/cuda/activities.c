/* record/cuda/activities.c: turns CUPTI's buffers into kernels, copies, migrations and devices.
 *
 * Records state neither version nor size, and newer CUPTIs only add fields at the end. So they are
 * read through old versions of the structs. */
#include "record/cuda/backend.h"
#include "record/shared/uuid.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 2 << 20,
    KERNEL_SLOTS = 4096,
    COPY_KINDS = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP + 1,
    MEMORY_KINDS = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC + 1,
};

static const CUpti_ActivityKind kinds[] = {
    /* Not CUPTI_ACTIVITY_KIND_KERNEL, which would run kernels one at a time. */
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_DEVICE};

/* Buffers come on CUPTI's thread, on ours and on the program's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

_Atomic uint32_t rs_cuda_buffers_taken;

static _Atomic CUptiResult migrations_result = CUPTI_SUCCESS;

static CUpti_SubscriberHandle _Atomic shared_subscriber; /* NULL while we are the only tool */
static size_t enabled_kinds;
static atomic_bool has_migrations, has_left;

/* ---- Names ---- */

/* The address of a name may be used again after its module is unloaded, so the text is compared. */
static uint32_t kernel_name(const char *text)
{
    static struct {
        char *text;
        uint32_t id;
    } recent[KERNEL_SLOTS];

    text = text ? text : "[unknown]";
    size_t slot = ((uintptr_t)text * 0x9e3779b97f4a7c15 >> 40) % KERNEL_SLOTS;
    if (!recent[slot].text || strcmp(recent[slot].text, text) != 0) {
        free(recent[slot].text);
        recent[slot].text = strdup(text);
        recent[slot].id = rs_recorder_name(text);
    }
    return recent[slot].id;
}

static uint32_t fixed_name(uint32_t *id, const char *text)
{
    return *id ? *id : (*id = rs_recorder_name(text));
}

/* As PyTorch's profiler spells them. */
static uint32_t copy_name(unsigned kind, unsigned source, unsigned target)
{
    static const char *const ways[COPY_KINDS] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                                 "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
    static const char *const memories[MEMORY_KINDS] = {"Unknown",       "Pageable",      "Pinned",
                                                       "Device",        "Array",         "Managed",
                                                       "Device Static", "Managed Static"};
    static uint32_t ids[COPY_KINDS][MEMORY_KINDS][MEMORY_KINDS];
    char text[64];

    kind = kind < COPY_KINDS ? kind : 0;
    source = source < MEMORY_KINDS ? source : 0;
    target = target < MEMORY_KINDS ? target : 0;
    uint32_t *id = &ids[kind][source][target];
    if (!*id)
        snprintf(text, sizeof text, "Memcpy %s (%s -> %s)", ways[kind], memories[source],
                 memories[target]);
    return fixed_name(id, text);
}

/* ---- Records ---- */

static int32_t device_number(uint32_t id)
{
    return id < RS_CUDA_DEVICES ? (int32_t)id : RS_REC_NONE;
}

/* A forced flush also hands over work that has not ended, with zeros for its times. */
static void add_command(struct rs_device_command *command, uint64_t start, uint64_t end)
{
    if (command->transfer.direction) {
        rs_traffic_add(&rs_cuda_backend, command->name, NULL, &command->transfer);
        rs_nvlink_saw_transfer(&command->transfer);
    }
    command->start_ns = (int64_t)start;
    command->duration_ns = (int64_t)(end - start);
    if (start == 0 || end < start)
        rs_recorder_lose(RS_REC_LOSS_DEVICE, 1);
    else
        rs_device_add(&rs_cuda_backend, command);
}

static void take_kernel(const CUpti_ActivityKernel4 *kernel)
{
    struct rs_device_command command = {
        RS_REC_KERNEL_NS, kernel_name(kernel->name), .device = device_number(kernel->deviceId),
        .queue = kernel->streamId, .launch_ticks = rs_cuda_launch_ticks(kernel->correlationId)};
    char geometry[128];

    if (rs_recorder_settings.details) {
        snprintf(geometry, sizeof geometry, "grid %dx%dx%d, block %dx%dx%d", kernel->gridX,
                 kernel->gridY, kernel->gridZ, kernel->blockX, kernel->blockY, kernel->blockZ);
        command.detail = geometry;
    }
    rs_nvlink_saw_kernel(command.device, kernel->start, kernel->end);
    add_command(&command, kernel->start, kernel->end);
}

static struct rs_transfer copy_transfer(unsigned kind, int32_t device, uint64_t bytes)
{
    struct rs_transfer transfer = {RS_REC_COPIED, device, device, bytes};

    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA ||
        kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH)
        transfer.from_device = RS_REC_HOST;
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || kind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH ||
        kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH)
        transfer.to_device = RS_REC_HOST;
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN || kind >= CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        transfer.from_device = transfer.to_device = RS_REC_NONE;
    return transfer;
}

static void take_copy(const CUpti_ActivityMemcpy *copy)
{
    int32_t device = device_number(copy->deviceId);

    add_command(
        &(struct rs_device_command){RS_REC_COPY_NS,
                                    copy_name(copy->copyKind, copy->srcKind, copy->dstKind),
                                    .device = device, .queue = copy->streamId,
                                    .launch_ticks = rs_cuda_launch_ticks(copy->correlationId),
                                    .transfer = copy_transfer(copy->copyKind, device, copy->bytes)},
        copy->start, copy->end);
}

static void take_peer_copy(const CUpti_ActivityMemcpyPtoP *copy)
{
    add_command(
        &(struct rs_device_command){
            RS_REC_COPY_NS, copy_name(copy->copyKind, copy->srcKind, copy->dstKind),
            .device = device_number(copy->deviceId), .queue = copy->streamId,
            .launch_ticks = rs_cuda_launch_ticks(copy->correlationId),
            .transfer = {RS_REC_COPIED, device_number(copy->srcDeviceId),
                         device_number(copy->dstDeviceId), copy->bytes}},
        copy->start, copy->end);
}

static void take_fill(const CUpti_ActivityMemset *fill)
{
    static uint32_t name;
    int32_t device = device_number(fill->deviceId);

    add_command(
        &(struct rs_device_command){RS_REC_FILL_NS, fixed_name(&name, "Memset"), .device = device,
                                    .queue = fill->streamId,
                                    .launch_ticks = rs_cuda_launch_ticks(fill->correlationId),
                                    .transfer = {RS_REC_FILLED, RS_REC_NONE, device, fill->bytes}},
        fill->start, fill->end);
}

static void take_migration(const CUpti_ActivityUnifiedMemoryCounter2 *counter)
{
    static uint32_t names[3];
    struct rs_device_command command = {RS_REC_COPY_NS, .queue = counter->streamId,
                                        .transfer = {RS_REC_MIGRATED, device_number(counter->srcId),
                                                     device_number(counter->dstId),
                                                     counter->value}};

    command.device = command.transfer.to_device;
    switch (counter->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        command.name = fixed_name(&names[0], "Unified Memory Memcpy HtoD");
        command.transfer.from_device = RS_REC_HOST;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        command.name = fixed_name(&names[1], "Unified Memory Memcpy DtoH");
        command.device = command.transfer.from_device;
        command.transfer.to_device = RS_REC_HOST;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        command.name = fixed_name(&names[2], "Unified Memory Memcpy DtoD");
        command.device = command.transfer.from_device;
        break;
    default:
        return;
    }
    add_command(&command, counter->start, counter->end);
}

static void take_device(const CUpti_ActivityDevice4 *device)
{
    static bool is_described[RS_CUDA_DEVICES];
    int32_t number = device_number(device->id);
    char uuid[RS_UUID_TEXT_BYTES];

    if (!device->isCudaVisible || number < 0 || is_described[number])
        return;
    is_described[number] = true;
    rs_gpu_uuid(device->isMigEnabled ? &device->migUuid : &device->uuid, uuid);
    rs_recorder_set_flag(RS_REC_FLAG_JOINT);
    rs_device_describe(&rs_cuda_backend, number, RS_REC_NONE, device->name, uuid);
    rs_nvlink_name(number, uuid);
}

static void take_record(const CUpti_Activity *record)
{
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        take_kernel((const CUpti_ActivityKernel4 *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        take_copy((const CUpti_ActivityMemcpy *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        take_peer_copy((const CUpti_ActivityMemcpyPtoP *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        take_fill((const CUpti_ActivityMemset *)record);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        take_migration((const CUpti_ActivityUnifiedMemoryCounter2 *)record);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        take_device((const CUpti_ActivityDevice4 *)record);
        break;
    default:
        break;
    }
}

/* ---- Buffers ---- */

/* Without memory CUPTI drops records, and counts them. */
static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *record_limit = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_SubscriberHandle sharer = shared_subscriber;
    size_t dropped = 0;

    (void)size;
    rs_cuda_buffers_taken++;
    pthread_mutex_lock(&lock);
    while (used > 0 && (result = sharer ? rs_cupti_v2.next_record(sharer, buffer, used, &record)
                                        : rs_cupti.cuptiActivityGetNextRecord(
                                              buffer, used, &record)) == CUPTI_SUCCESS)
        take_record(record);
    pthread_mutex_unlock(&lock);
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        rs_backend_note(&rs_cuda_backend, "CUPTI could not read one of its buffers to the end, so "
                                          "kernels and copies may be missing");
    result = sharer ? rs_cupti_v2.count_dropped(sharer, context, stream, &dropped)
                    : rs_cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (result == CUPTI_SUCCESS && dropped > 0)
        rs_recorder_lose(RS_REC_LOSS_DROPPED, dropped);
    free(buffer);
}

static void give_shared_buffer(uint8_t **buffer, size_t *size, size_t *record_limit, void *unused)
{
    (void)unused;
    give_buffer(buffer, size, record_limit);
}

static void take_shared_buffer(uint8_t *buffer, size_t size, size_t used, void *unused)
{
    (void)unused;
    take_buffer(NULL, 0, buffer, size, used);
}

static uint64_t CUPTIAPI host_time(void)
{
    return (uint64_t)rs_clock_host_ns();
}

/* This one cannot be taken back, so a tool that follows us gets CUPTI's own clock from it. */
static uint64_t CUPTIAPI only_tools_time(void)
{
    struct timespec now;

    if (!has_left)
        return host_time();
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static CUptiResult register_callbacks(CUpti_SubscriberHandle sharer)
{
    enum {
        TIMESTAMP_CALLBACK = 22 /* a CUpti_ActivityAttribute */
    };
    CUpti_TimestampCallbackFunc clock = host_time;
    CUptiResult result = sharer ? rs_cupti_v2.set_attribute(sharer, TIMESTAMP_CALLBACK,
                                                            &(size_t){sizeof clock}, &clock)
                                : rs_cupti.cuptiActivityRegisterTimestampCallback(only_tools_time);

    if (result != CUPTI_SUCCESS)
        return result;
    return sharer ? rs_cupti_v2.register_callbacks(sharer, give_shared_buffer, take_shared_buffer)
                  : rs_cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
}

CUptiResult rs_cuda_activities_start(CUpti_SubscriberHandle sharer)
{
    CUptiResult result = register_callbacks(sharer);

    shared_subscriber = sharer;
    if (sharer)
        migrations_result = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    while (result == CUPTI_SUCCESS && enabled_kinds < sizeof kinds / sizeof *kinds) {
        result = sharer ? rs_cupti_v2.enable(sharer, kinds[enabled_kinds], NULL)
                        : rs_cupti.cuptiActivityEnable(kinds[enabled_kinds]);
        enabled_kinds += result == CUPTI_SUCCESS;
    }
    if (result != CUPTI_SUCCESS)
        rs_cuda_activities_stop();
    return result;
}

void rs_cuda_activities_stop(void)
{
    while (enabled_kinds > 0 && shared_subscriber)
        rs_cupti_v2.disable(shared_subscriber, kinds[--enabled_kinds], NULL);
    while (enabled_kinds > 0)
        rs_cupti.cuptiActivityDisable(kinds[--enabled_kinds]);
    if (atomic_exchange(&has_migrations, false))
        rs_cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    rs_cuda_flushes_pause();
    has_left = true;
}

/* ---- Unified memory ---- */

void rs_cuda_migrations_start(void)
{
    static atomic_flag was_tried = ATOMIC_FLAG_INIT;
    const CUpti_ActivityUnifiedMemoryCounterScope scope =
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
    CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
        {scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, 0, 1},
        {scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 0, 1},
        {scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD, 0, 1},
    };

    if (atomic_flag_test_and_set(&was_tried))
        return;
    CUptiResult result = rs_cupti.cuptiActivityConfigureUnifiedMemoryCounter(
        counters, sizeof counters / sizeof *counters);
    migrations_result =
        result == CUPTI_SUCCESS
            ? rs_cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
            : result;
    has_migrations = migrations_result == CUPTI_SUCCESS;
    /* The first context is another chance. */
    if (result == CUPTI_ERROR_NOT_INITIALIZED)
        atomic_flag_clear(&was_tried);
}

void rs_cuda_migrations_expect(void)
{
    CUptiResult result = atomic_exchange(&migrations_result, CUPTI_SUCCESS);
    char text[256];

    if (result == CUPTI_SUCCESS)
        return;
    snprintf(text, sizeof text, "migrations of managed memory are not recorded: CUPTI answered %s",
             rs_cupti_error(result));
    rs_backend_note(&rs_cuda_backend, text);
}
