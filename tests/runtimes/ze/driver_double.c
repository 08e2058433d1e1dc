/* A test double of a Level Zero driver, for the real loader: two devices, the second with two
 * parts. A kernel takes 5 us for each group along x, a copy 10 us and a fill 15 us; no data moves.
 * It aborts on a misuse of events. $ZE_DOUBLE_FAULT makes it refuse `pools` with timestamps,
 * `commands` with such events, to read `stamps` or its `clock`, or to give its `resolution`. */
#include "device_double.h"

// NOLINTBEGIN(misc-unused-parameters): the API sets the signatures

struct _ze_device_handle_t {
    const char *name;
};

struct _ze_context_handle_t {
    int pools;
};

struct _ze_event_pool_handle_t {
    ze_context_handle_t context;
    ze_event_pool_flags_t flags;
};

struct _ze_command_list_handle_t {
    bool is_immediate;
    struct _ze_command_queue_handle_t queue;
    size_t count;
    struct operation operations[64];
};

static struct _ze_device_handle_t devices[] = {{"Double A"}, {"Double B"}, {"Tile"}, {"Tile"}};
static const char *fault = "";

#define FAULT(name) (strcmp(fault, name) == 0)
#define MAKE(handle) (*(handle) = calloc(1, sizeof **(handle)), ZE_RESULT_SUCCESS)
#define WITH_EVENTS ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits
#define APPEND(list, ticks) \
    append(list, (struct operation){NULL, ticks, 0, wait_count ? *waits : NULL, signal})

/* For the functions whose arguments do not matter. */
static ze_result_t succeed(void)
{
    return ZE_RESULT_SUCCESS;
}

static ze_result_t make_anything(size_t bytes, void *made)
{
    memcpy(made, &(void *){malloc(bytes)}, sizeof(void *));
    return ZE_RESULT_SUCCESS;
}

/* ---- Drivers and devices ---- */

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *drivers)
{
    static void *driver[8];

    fault = getenv("ZE_DOUBLE_FAULT") ? getenv("ZE_DOUBLE_FAULT") : "";
    *count = 1;
    if (drivers)
        *drivers = (ze_driver_handle_t)driver;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t list_two(ze_device_handle_t first, uint32_t *count, ze_device_handle_t *found)
{
    *count = *count == 1 && found ? 1 : 2;
    for (uint32_t i = 0; found && i < *count; i++)
        found[i] = first + i;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_devices(ze_driver_handle_t driver, uint32_t *count,
                               ze_device_handle_t *found)
{
    return list_two(devices, count, found);
}

static ze_result_t get_parts(ze_device_handle_t device, uint32_t *count, ze_device_handle_t *found)
{
    if (device == &devices[1])
        return list_two(&devices[2], count, found);
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(ze_device_handle_t device, ze_device_properties_t *properties)
{
    bool in_hertz = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;

    properties->type = ZE_DEVICE_TYPE_GPU;
    properties->timerResolution = FAULT("resolution") ? 0 : in_hertz ? TICKS_A_SECOND : 52;
    properties->timestampValidBits = 36;
    properties->kernelTimestampValidBits = timestamp_bits();
    properties->uuid.id[0] = (uint8_t)(device - devices + 1);
    snprintf(properties->name, sizeof properties->name, "%s", device->name);
    return ZE_RESULT_SUCCESS;
}

/* The host's time is that of a clock of its own. */
static ze_result_t get_clocks(ze_device_handle_t device, uint64_t *host, uint64_t *ticks)
{
    *host = 12345;
    *ticks = ticks_at(now_ns());
    return FAULT("clock") ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE : ZE_RESULT_SUCCESS;
}

static ze_result_t make_context(ze_driver_handle_t driver, const ze_context_desc_t *how,
                                ze_context_handle_t *made)
{
    return MAKE(made);
}

static ze_result_t destroy_context(ze_context_handle_t context)
{
    EXPECT(context->pools == 0);
    free(context);
    return ZE_RESULT_SUCCESS;
}

/* ---- Memory and kernels ---- */

static ze_result_t allocate_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *how,
                                 size_t bytes, size_t alignment, void **made)
{
    return make_anything(bytes, made);
}

static ze_result_t allocate_device(ze_context_handle_t context,
                                   const ze_device_mem_alloc_desc_t *how, size_t bytes,
                                   size_t alignment, ze_device_handle_t device, void **made)
{
    return make_anything(bytes, made);
}

static ze_result_t allocate_shared(ze_context_handle_t context,
                                   const ze_device_mem_alloc_desc_t *how,
                                   const ze_host_mem_alloc_desc_t *host_how, size_t bytes,
                                   size_t alignment, ze_device_handle_t device, void **made)
{
    return make_anything(bytes, made);
}

static ze_result_t make_image(ze_context_handle_t context, ze_device_handle_t device,
                              const ze_image_desc_t *how, ze_image_handle_t *made)
{
    return make_anything(8, made);
}

static ze_result_t make_module(ze_context_handle_t context, ze_device_handle_t device,
                               const ze_module_desc_t *how, ze_module_handle_t *made,
                               ze_module_build_log_handle_t *log)
{
    return make_anything(8, made);
}

static ze_result_t make_kernel(ze_module_handle_t module, const ze_kernel_desc_t *how,
                               ze_kernel_handle_t *made)
{
    return make_anything(8, made);
}

static ze_result_t get_kernel_properties(ze_kernel_handle_t kernel,
                                         ze_kernel_properties_t *properties)
{
    properties->maxSubgroupSize = 32;
    return ZE_RESULT_SUCCESS;
}

/* ---- Events ---- */

static ze_result_t make_pool(ze_context_handle_t context, const ze_event_pool_desc_t *how,
                             uint32_t count, ze_device_handle_t *on, ze_event_pool_handle_t *made)
{
    if (how->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP &&
        (FAULT("pools") || how->flags & ZE_EVENT_POOL_FLAG_IPC))
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    (void)MAKE(made);
    **made = (struct _ze_event_pool_handle_t){context, how->flags};
    __atomic_add_fetch(&context->pools, 1, __ATOMIC_RELAXED);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_pool(ze_event_pool_handle_t pool)
{
    __atomic_sub_fetch(&pool->context->pools, 1, __ATOMIC_RELAXED);
    free(pool);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t make_event(ze_event_pool_handle_t pool, const ze_event_desc_t *how,
                              ze_event_handle_t *made)
{
    (void)MAKE(made);
    (*made)->flags = pool->flags;
    return ZE_RESULT_SUCCESS;
}

/* Such an event is made with timestamps by the fifth bit of its flags. */
static ze_result_t make_counter_based_event(ze_context_handle_t context, ze_device_handle_t device,
                                            const ze_event_pool_desc_t *how,
                                            ze_event_handle_t *made)
{
    (void)MAKE(made);
    (*made)->flags = how->flags & 1 << 4 ? ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP : 0;
    (*made)->is_counter_based = true;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extension(ze_driver_handle_t driver, const char *name, void **address)
{
    *address = (void *)make_counter_based_event;
    return strcmp(name, "zexCounterBasedEventCreate2") ? ZE_RESULT_ERROR_INVALID_ARGUMENT
                                                       : ZE_RESULT_SUCCESS;
}

static ze_result_t set_event(ze_event_handle_t event, bool is_signalled, bool is_destroyed)
{
    lock_devices();
    EXPECT(!event->is_destroyed && event->awaited_signals == 0);
    event->is_signalled = is_signalled;
    event->is_destroyed = is_destroyed;
    if (is_signalled)
        event->start = event->end = ticks_at(now_ns());
    unlock_devices();
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_event(ze_event_handle_t event)
{
    return set_event(event, false, true);
}

static ze_result_t reset_event(ze_event_handle_t event)
{
    return set_event(event, false, false);
}

static ze_result_t signal_event(ze_event_handle_t event)
{
    return set_event(event, true, false);
}

static struct _ze_event_handle_t state_of(ze_event_handle_t event)
{
    lock_devices();
    struct _ze_event_handle_t state = *event;
    unlock_devices();
    EXPECT(!state.is_destroyed);
    state.is_signalled &= !state.is_counter_based || state.awaited_signals == 0;
    return state;
}

static ze_result_t query_event(ze_event_handle_t event)
{
    return state_of(event).is_signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static ze_result_t await_event(ze_event_handle_t event, uint64_t timeout)
{
    while (query_event(event))
        pause_us(20);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t query_stamps(ze_event_handle_t event, ze_kernel_timestamp_result_t *result)
{
    struct _ze_event_handle_t state = state_of(event);
    uint64_t mask = (UINT64_C(1) << timestamp_bits()) - 1;

    EXPECT(state.flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP);
    if (FAULT("stamps"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    if (!state.is_signalled)
        return ZE_RESULT_NOT_READY;
    *result = (ze_kernel_timestamp_result_t){{state.start & mask, state.end & mask}, {1, 2}};
    return ZE_RESULT_SUCCESS;
}

/* ---- Queues and lists ---- */

static ze_result_t make_queue(ze_context_handle_t context, ze_device_handle_t device,
                              const ze_command_queue_desc_t *how, ze_command_queue_handle_t *made)
{
    return MAKE(made);
}

static ze_result_t await_queue(ze_command_queue_handle_t queue, uint64_t timeout)
{
    for (;; pause_us(20)) {
        lock_devices();
        bool is_busy = queue->first;
        unlock_devices();
        if (!is_busy)
            return ZE_RESULT_SUCCESS;
    }
}

static ze_result_t execute(ze_command_queue_handle_t queue, uint32_t count,
                           ze_command_list_handle_t *lists, ze_fence_handle_t fence)
{
    lock_devices();
    for (uint32_t i = 0; i < count; i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            submit(queue, lists[i]->operations[j]);
    if (fence)
        submit(queue, (struct operation){.signal = (ze_event_handle_t)fence});
    unlock_devices();
    return ZE_RESULT_SUCCESS;
}

/* A fence is an event here. */
static ze_result_t make_fence(ze_command_queue_handle_t queue, const ze_fence_desc_t *how,
                              ze_fence_handle_t *made)
{
    return MAKE((ze_event_handle_t *)made);
}

static ze_result_t make_list(ze_context_handle_t context, ze_device_handle_t device,
                             const ze_command_list_desc_t *how, ze_command_list_handle_t *made)
{
    return MAKE(made);
}

static ze_result_t make_immediate_list(ze_context_handle_t context, ze_device_handle_t device,
                                       const ze_command_queue_desc_t *how,
                                       ze_command_list_handle_t *made)
{
    (void)MAKE(made);
    (*made)->is_immediate = true;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t reset_list(ze_command_list_handle_t list)
{
    list->count = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_list(ze_command_list_handle_t list)
{
    await_queue(&list->queue, 0);
    free(list);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t append(ze_command_list_handle_t list, struct operation operation)
{
    if (FAULT("commands") && operation.signal && operation.ticks)
        return ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT;
    if (list->is_immediate) {
        lock_devices();
        submit(&list->queue, operation);
        unlock_devices();
    } else {
        EXPECT(list->count < COUNT(list->operations));
        list->operations[list->count++] = operation;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                          const ze_group_count_t *groups, WITH_EVENTS)
{
    return groups ? APPEND(list, (uint64_t)groups->groupCountX * TICKS_IN_5_US)
                  : ZE_RESULT_ERROR_INVALID_NULL_POINTER;
}

static ze_result_t copy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes,
                        WITH_EVENTS)
{
    return APPEND(list, 2 * TICKS_IN_5_US);
}

static ze_result_t copy_region(ze_command_list_handle_t list, void *to,
                               const ze_copy_region_t *to_region, uint32_t to_row,
                               uint32_t to_slice, const void *from, const ze_copy_region_t *region,
                               uint32_t row, uint32_t slice, WITH_EVENTS)
{
    return APPEND(list, 2 * TICKS_IN_5_US);
}

static ze_result_t copy_image(ze_command_list_handle_t list, void *to, void *from,
                              const ze_image_region_t *region, WITH_EVENTS)
{
    return APPEND(list, 2 * TICKS_IN_5_US);
}

static ze_result_t fill(ze_command_list_handle_t list, void *start, const void *pattern,
                        size_t pattern_bytes, size_t bytes, WITH_EVENTS)
{
    return APPEND(list, 3 * TICKS_IN_5_US);
}

static ze_result_t barrier(ze_command_list_handle_t list, WITH_EVENTS)
{
    return APPEND(list, 0);
}

static ze_result_t append_reset(ze_command_list_handle_t list, ze_event_handle_t event)
{
    return append(list, (struct operation){.reset = event});
}

/* ---- Tables ---- */

#define TABLE(Name, type, ...)                                            \
    ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version,      \
                                           ze_##type##_dditable_t *table) \
    {                                                                     \
        *table = (ze_##type##_dditable_t){__VA_ARGS__};                   \
        return ZE_RESULT_SUCCESS;                                         \
    }
#define ANY(function) (void *)(function)

TABLE(Global, global, .pfnInit = ANY(succeed))
TABLE(Driver, driver, .pfnGet = get_drivers, .pfnGetExtensionFunctionAddress = get_extension,
      .pfnGetProperties = ANY(succeed), .pfnGetExtensionProperties = ANY(succeed))
TABLE(Device, device, .pfnGet = get_devices, .pfnGetSubDevices = get_parts,
      .pfnGetProperties = get_properties, .pfnGetGlobalTimestamps = get_clocks,
      .pfnGetStatus = ANY(succeed))
TABLE(Context, context, .pfnCreate = make_context, .pfnDestroy = destroy_context)
TABLE(Mem, mem, .pfnAllocHost = allocate_host, .pfnAllocDevice = allocate_device,
      .pfnAllocShared = allocate_shared, .pfnFree = ANY(succeed))
TABLE(Image, image, .pfnCreate = make_image)
TABLE(Module, module, .pfnCreate = make_module, .pfnDestroy = ANY(succeed))
TABLE(Kernel, kernel, .pfnCreate = make_kernel, .pfnSetGroupSize = ANY(succeed),
      .pfnGetProperties = get_kernel_properties, .pfnDestroy = ANY(succeed))
TABLE(EventPool, event_pool, .pfnCreate = make_pool, .pfnDestroy = destroy_pool)
TABLE(Event, event, .pfnCreate = make_event, .pfnDestroy = destroy_event,
      .pfnHostSignal = signal_event, .pfnHostSynchronize = await_event,
      .pfnQueryStatus = query_event, .pfnHostReset = reset_event,
      .pfnQueryKernelTimestamp = query_stamps)
TABLE(Fence, fence, .pfnCreate = make_fence, .pfnHostSynchronize = ANY(await_event),
      .pfnReset = ANY(reset_event))
TABLE(CommandQueue, command_queue, .pfnCreate = make_queue, .pfnDestroy = ANY(succeed),
      .pfnExecuteCommandLists = execute, .pfnSynchronize = await_queue)
TABLE(CommandList, command_list, .pfnCreate = make_list, .pfnCreateImmediate = make_immediate_list,
      .pfnDestroy = destroy_list, .pfnClose = ANY(succeed), .pfnReset = reset_list,
      .pfnAppendBarrier = barrier, .pfnAppendMemoryCopy = copy, .pfnAppendMemoryFill = fill,
      .pfnAppendMemoryCopyRegion = copy_region, .pfnAppendImageCopyToMemory = ANY(copy_image),
      .pfnAppendImageCopyFromMemory = ANY(copy_image), .pfnAppendMemoryPrefetch = ANY(succeed),
      .pfnAppendEventReset = append_reset, .pfnAppendLaunchKernel = launch)

// NOLINTEND(misc-unused-parameters)
