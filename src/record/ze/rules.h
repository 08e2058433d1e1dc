/* record/ze/rules.h: what the wrappers do besides timing the call; see shim/wrapper.h. */
#ifndef RS_RECORD_ZE_RULES_H
#define RS_RECORD_ZE_RULES_H

#include "record/shared/code.h"
#include "record/shim/wrapper.h"
#include "record/ze/commands.h"

struct step {
    struct rs_call call;
    int64_t called_ns;
    union {
        struct rs_ze_append append;
        struct {
            const ze_event_pool_desc_t *asked;
            ze_event_pool_desc_t changed;
        } pool;
        struct {
            const void *asked;
            struct rs_ze_counter_description changed;
        } counter;
    };
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are the wrappers' parameters */
// clang-format off

/* ---- Drivers and devices ---- */

#define UNLESS_HWLOC(action) !rs_code_is_hwloc(__builtin_return_address(0)), false, action
#define STARTS UNLESS_HWLOC(status == ZE_RESULT_ERROR_UNINITIALIZED \
    ? rs_shim_note("Level Zero found no driver of a kind that the program asked for") : NOTHING)

#define RULE_zeInit(...) STARTS
#define RULE_zeInitDrivers(...) STARTS
#define RULE_zeDriverGet(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeDriverGetProperties(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeDriverGetExtensionProperties(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeDeviceGet(driver, count, devices) \
    UNLESS_HWLOC(!status && devices ? rs_ze_devices_list(driver) : NOTHING)
#define RULE_zeDeviceGetSubDevices(device, count, parts) \
    UNLESS_HWLOC(!status && parts ? rs_ze_devices_list_parts(device) : NOTHING)
#define RULE_zeDeviceGetProperties(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeDeviceGetMemoryProperties(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeDeviceGetCommandQueueGroupProperties(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeDevicePciGetPropertiesExt(...) UNLESS_HWLOC(NOTHING)
#define RULE_zeContextDestroy(context) \
    BEFORE((rs_ze_owner_destroying(context), rs_allocations_remove_owned(context)))

/* ---- Memory ---- */

#define RULE_zeMemAllocHost(context, how, bytes, alignment, start) \
    ON_SUCCESS(rs_ze_memory_add(*start, bytes, RS_MEMORY_HOST, NULL, context))
#define RULE_zeMemAllocDevice(context, how, bytes, alignment, device, start) \
    ON_SUCCESS(rs_ze_memory_add(*start, bytes, RS_MEMORY_DEVICE, device, context))
#define RULE_zeMemAllocShared(context, how, host_how, bytes, alignment, device, start) \
    ON_SUCCESS(rs_ze_memory_add(*start, bytes, RS_MEMORY_SHARED, device, context))
#define RULE_zeMemFree(context, start) BEFORE(rs_allocations_remove(start, 0))
#define RULE_zeMemFreeExt(context, how, start) BEFORE(rs_allocations_remove(start, 0))
#define RULE_zeMemOpenIpcHandle(context, device, handle, flags, start) \
    ON_SUCCESS(rs_ze_memory_add_imported(context, *start))
#define RULE_zeMemCloseIpcHandle(context, start) BEFORE(rs_allocations_remove(start, 1))
#define RULE_zePhysicalMemCreate(context, device, how, made) \
    ON_SUCCESS(rs_ze_holder_add(*made, device))
#define RULE_zeVirtualMemMap(context, start, bytes, physical, ...) \
    ON_SUCCESS(rs_ze_holder_add_range(physical, start, bytes))
#define RULE_zeVirtualMemUnmap(context, start, bytes) BEFORE(rs_allocations_remove(start, bytes))
#define RULE_zeImageCreate(context, device, how, made) \
    ON_SUCCESS(rs_ze_image_add(*made, device, how))
#define RULE_zeImageViewCreateExp(context, device, how, whole, made) \
    ON_SUCCESS(rs_ze_image_add(*made, device, how))
#define RULE_zeImageViewCreateExt RULE_zeImageViewCreateExp

/* ---- Modules and kernels ---- */

#define RULE_zeModuleCreate(context, device, how, made, log) \
    ON_SUCCESS(rs_ze_holder_add(*made, device))
#define RULE_zeModuleGetGlobalPointer(module, name, bytes, start) \
    ON_SUCCESS(start ? rs_ze_holder_add_range(module, *start, bytes ? *bytes : 1) : NOTHING)
#define RULE_zeModuleDestroy(module) BEFORE(rs_allocations_remove_owned(module))
#define RULE_zeKernelCreate(module, how, made) ON_SUCCESS(rs_ze_kernel_add(*made, how->pKernelName))
#define RULE_zeKernelSetGroupSize(kernel, x, y, z) \
    ON_SUCCESS(rs_ze_kernel_set_group_size(kernel, x, y, z))
#define RULE_zeKernelDestroy(kernel) BEFORE(rs_ze_kernel_destroying(kernel))

/* ---- Events ---- */

#define RULE_zeEventPoolCreate(context, how, count, devices, made) \
    (step.pool.asked = how, how = rs_ze_pool_with_stamps(how, &step.pool.changed), true), \
    (how != step.pool.asked && (how = step.pool.asked, true)), \
    IF_SUCCESS(rs_ze_pool_add(*made, context, step.pool.asked, how))
#define RULE_zeEventPoolOpenIpcHandle(context, handle, made) \
    ON_SUCCESS(rs_ze_pool_add(*made, context, NULL, NULL))
#define RULE_zeEventPoolGetFlags(pool, flags) ON_SUCCESS(rs_ze_pool_hide_flags(pool, flags))
#define RULE_zeEventPoolDestroy(pool) BEFORE(rs_ze_owner_destroying(pool))
#define RULE_zeEventCreate(pool, how, made) ON_SUCCESS(rs_ze_event_add(*made, pool))
#define RULE_zeEventCounterBasedCreate(context, device, how, made) \
    (step.counter.asked = how, how = rs_ze_counter_with_stamps(how, &step.counter.changed), true), \
    (how != step.counter.asked && (how = step.counter.asked, true)), \
    IF_SUCCESS(rs_ze_counter_add(*made, context, how))
#define RULE_zexCounterBasedEventCreate2 RULE_zeEventCounterBasedCreate
#define RULE_zeDriverGetExtensionFunctionAddress(driver, name, address) \
    ON_SUCCESS(rs_ze_wrap_extension(name, address))
#define RULE_zeEventDestroy(event) BEFORE(rs_ze_event_destroying(event))
#define RULE_zeEventHostReset(event) BEFORE(rs_ze_event_resetting(event))
#define RULE_zeEventHostSignal(event) BEFORE(rs_ze_event_signalling(event))

/* ---- Waiting ---- */

#define DRAINS(queue) (step.called_ns = rs_clock_host_ns(), true), false, \
    IF_SUCCESS(rs_ze_queue_drained(queue, step.called_ns))

#define RULE_zeCommandQueueSynchronize(queue, timeout) DRAINS(queue)
#define RULE_zeCommandListHostSynchronize(list, timeout) DRAINS(list)
#define RULE_zeEventQueryStatus(event) ON_SUCCESS(rs_ze_event_seen(event))
#define RULE_zeEventHostSynchronize(event, timeout) \
    ON_SUCCESS((rs_ze_event_seen(event), timeout ? rs_ze_queues_poll() : NOTHING))
#define RULE_zeFenceHostSynchronize(...) ON_SUCCESS(rs_ze_queues_poll())
#define RULE_zeFenceQueryStatus(...) ON_SUCCESS(rs_ze_queues_poll())
#define RULE_zeDeviceSynchronize(...) ON_SUCCESS(rs_ze_queues_poll())

/* ---- Queues and lists ---- */

#define EXECUTES(queue, count, lists) \
    (step.called_ns = rs_ze_execute_begin(count, lists), true), false, \
    IF_SUCCESS(rs_ze_execute_end(queue, count, lists, \
                                 (struct rs_ze_submission){step.called_ns, step.call.start_ticks}))

#define RULE_zeCommandQueueCreate(context, device, how, made) \
    ON_SUCCESS(rs_ze_queue_add(*made, device, how))
#define RULE_zeCommandQueueDestroy(queue) BEFORE(rs_ze_queue_destroying(queue))
#define RULE_zeCommandQueueExecuteCommandLists(queue, count, lists, fence) \
    EXECUTES(queue, count, lists)
#define RULE_zeCommandListImmediateAppendCommandListsExp(list, count, lists, ...) \
    EXECUTES(list, count, lists)
#define RULE_zeCommandListImmediateAppendCommandListsWithParameters(list, count, lists, ...) \
    EXECUTES(list, count, lists)
#define RULE_zeCommandListCreate(context, device, how, made) \
    ON_SUCCESS(rs_ze_list_add(*made, context, device, NULL))
#define RULE_zeCommandListCreateImmediate(context, device, how, made) \
    ON_SUCCESS(rs_ze_list_add(*made, context, device, how))
#define RULE_zeCommandListCreateCloneExp(list, made) ON_SUCCESS(rs_ze_list_cloned(*made, list))
#define RULE_zeCommandListReset(list) BEFORE(rs_ze_list_emptying(list))
#define RULE_zeCommandListDestroy(list) BEFORE(rs_ze_list_destroying(list))

/* ---- Commands ---- */

#define COMMAND(list, measure, signal, describe) \
    (signal = rs_ze_append_begin(&step.append, list, measure, signal), true), \
    rs_ze_append_undo(&step.append, &signal), \
    IF_SUCCESS(((describe), rs_ze_append_end(&step.append, &step.call)))
#define KERNEL(list, signal, ...) \
    COMMAND(list, RS_REC_KERNEL_NS, signal, rs_ze_describe_kernel(&step.append, self, __VA_ARGS__))
#define COPY(list, signal, from, to, bytes) COMMAND(list, RS_REC_COPY_NS, signal, \
    rs_ze_describe_copy(&step.append, self, rs_allocation_at(from), rs_allocation_at(to), bytes))
#define IMAGE_COPY(list, signal, ...) COMMAND(list, RS_REC_COPY_NS, signal, \
    rs_ze_describe_image_copy(&step.append, self, __VA_ARGS__))

/* These are not timed, but they wipe out the timestamps that the event holds. */
#define TOUCHES(list, event) COMMAND(list, 0, event, NOTHING)

#define RULE_zeCommandListAppendLaunchKernel(list, kernel, groups, signal, ...) \
    KERNEL(list, signal, kernel, groups, NULL)
#define RULE_zeCommandListAppendLaunchCooperativeKernel RULE_zeCommandListAppendLaunchKernel
#define RULE_zeCommandListAppendLaunchKernelWithParameters(list, kernel, groups, next, signal, ...) \
    KERNEL(list, signal, kernel, groups, NULL)
#define RULE_zeCommandListAppendLaunchKernelWithArguments(list, kernel, groups, size, values, next, \
                                                          signal, ...) \
    KERNEL(list, signal, kernel, &groups, &size)
#define RULE_zeCommandListAppendLaunchKernelIndirect(list, kernel, groups, signal, ...) \
    KERNEL(list, signal, kernel, NULL, NULL)
#define RULE_zeCommandListAppendLaunchMultipleKernelsIndirect(list, most, kernels, count, groups, \
                                                              signal, ...) \
    KERNEL(list, signal, NULL, NULL, NULL)

#define RULE_zeCommandListAppendMemoryCopy(list, to, from, bytes, signal, ...) \
    COPY(list, signal, from, to, bytes)
#define RULE_zeCommandListAppendMemoryCopyFromContext(list, to, context, from, bytes, signal, ...) \
    COPY(list, signal, from, to, bytes)
#define RULE_zeCommandListAppendMemoryCopyRegion(list, to, to_region, to_row, to_slice, from, \
                                                 region, row, slice, signal, ...) \
    COPY(list, signal, from, to, rs_ze_region_bytes(region))
#define RULE_zeCommandListAppendMemoryFill(list, start, pattern, pattern_bytes, bytes, signal, ...) \
    COMMAND(list, RS_REC_FILL_NS, signal, rs_ze_describe_fill(&step.append, self, start, bytes))
#define RULE_zeCommandListAppendMemoryCopyWithParameters(list, to, from, bytes, next, signal, ...) \
    COPY(list, signal, from, to, bytes)
#define RULE_zeCommandListAppendMemoryFillWithParameters(list, start, pattern, pattern_bytes, bytes, \
                                                         next, signal, ...) \
    RULE_zeCommandListAppendMemoryFill(list, start, pattern, pattern_bytes, bytes, signal, 0)
#define RULE_zeCommandListAppendMemoryPrefetch(list, start, bytes) \
    (rs_ze_append_begin(&step.append, list, 0, NULL), true), false, \
    IF_SUCCESS((rs_ze_describe_prefetch(&step.append, self, start, bytes), \
                rs_ze_append_end(&step.append, &step.call)))

#define RULE_zeCommandListAppendImageCopy(list, to, from, signal, ...) \
    IMAGE_COPY(list, signal, from, to, NULL, NULL)
#define RULE_zeCommandListAppendImageCopyRegion(list, to, from, to_region, region, signal, ...) \
    IMAGE_COPY(list, signal, from, to, NULL, region)
#define RULE_zeCommandListAppendImageCopyToMemory(list, to, from, region, signal, ...) \
    IMAGE_COPY(list, signal, from, NULL, to, region)
#define RULE_zeCommandListAppendImageCopyFromMemory(list, to, from, region, signal, ...) \
    IMAGE_COPY(list, signal, NULL, to, from, region)
#define RULE_zeCommandListAppendImageCopyToMemoryExt(list, to, from, region, row, slice, signal, ...) \
    IMAGE_COPY(list, signal, from, NULL, to, region)
#define RULE_zeCommandListAppendImageCopyFromMemoryExt(list, to, from, region, row, slice, signal, \
                                                       ...) \
    IMAGE_COPY(list, signal, NULL, to, from, region)

#define RULE_zeCommandListAppendEventReset(list, event) TOUCHES(list, event)
#define RULE_zeCommandListAppendSignalEvent(list, event) TOUCHES(list, event)
#define RULE_zeCommandListAppendBarrier(list, signal, ...) TOUCHES(list, signal)
#define RULE_zeCommandListAppendMemoryRangesBarrier(list, count, sizes, starts, signal, ...) \
    TOUCHES(list, signal)
#define RULE_zeCommandListAppendWriteGlobalTimestamp(list, to, signal, ...) TOUCHES(list, signal)
#define RULE_zeCommandListAppendQueryKernelTimestamps(list, count, events, to, offsets, signal, ...) \
    TOUCHES(list, signal)

/* Only newer headers have these. */
#define NOT_FOLLOWED ON_SUCCESS(rs_shim_note("the program changes or captures Level Zero command " \
    "lists; the times and bytes of those commands are missing or stale"))
#define RULE_zeCommandListUpdateMutableCommandKernelsExp(...) NOT_FOLLOWED
#define RULE_zeCommandListUpdateMutableCommandSignalEventExp(...) NOT_FOLLOWED
#define RULE_zeCommandListAppendGraphExt(...) NOT_FOLLOWED

// clang-format on
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
