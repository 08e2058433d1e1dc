/* Level Zero programs, for the real loader with the test double of a driver. */
#include "newer_double.h"
#include "scenario.h"

#include <level_zero/ze_api.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_EVENTS NULL, 0, NULL

static ze_driver_handle_t driver;
static ze_device_handle_t devices[2];
static ze_context_handle_t context;
static char plain[4096];

static void set_up(void)
{
    OK(zeInit(0));
    OK(zeDriverGet(&(uint32_t){1}, &driver));
    OK(zeDeviceGet(driver, &(uint32_t){2}, devices));
    OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
}

static ze_command_list_handle_t immediate_list(ze_device_handle_t device, uint32_t index)
{
    ze_command_queue_desc_t how = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .index = index};
    ze_command_list_handle_t list;

    OK(zeCommandListCreateImmediate(context, device, &how, &list));
    return list;
}

static ze_command_list_handle_t regular_list(void)
{
    ze_command_list_desc_t how = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    ze_command_list_handle_t list;

    OK(zeCommandListCreate(context, devices[1], &how, &list));
    return list;
}

static ze_command_queue_handle_t make_queue(uint32_t ordinal, uint32_t index)
{
    ze_command_queue_desc_t how = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, NULL, ordinal, index};
    ze_command_queue_handle_t queue;

    OK(zeCommandQueueCreate(context, devices[1], &how, &queue));
    return queue;
}

static ze_event_handle_t make_event(ze_event_pool_flags_t flags, ze_event_pool_handle_t *pool_out)
{
    ze_event_pool_desc_t how = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, flags, 1};
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;

    OK(zeEventPoolCreate(context, &how, 0, NULL, &pool));
    OK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
    if (pool_out)
        *pool_out = pool;
    return event;
}

static ze_kernel_handle_t make_kernel(const char *name)
{
    ze_kernel_desc_t how = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;

    OK(zeModuleCreate(context, devices[0], &(ze_module_desc_t){0}, &module, NULL));
    OK(zeKernelCreate(module, &how, &kernel));
    OK(zeKernelSetGroupSize(kernel, 64, 1, 1));
    return kernel;
}

static char *on_device(ze_device_handle_t device)
{
    void *start;

    OK(zeMemAllocDevice(context, &(ze_device_mem_alloc_desc_t){0}, 4096, 0, device, &start));
    return start;
}

static void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t us,
                   ze_event_handle_t signal)
{
    OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){us / 5, 1, 1}, signal, 0,
                                       NULL));
}

static void finish(ze_command_list_handle_t list)
{
    ze_event_pool_handle_t pool;
    ze_event_handle_t done = make_event(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, &pool);

    OK(zeCommandListAppendBarrier(list, done, 0, NULL));
    OK(zeEventHostSynchronize(done, UINT64_MAX));
    OK(zeEventDestroy(done));
    OK(zeEventPoolDestroy(pool));
}

/* ---- Bytes ---- */

static void copies(void)
{
    ze_command_list_handle_t list = immediate_list(devices[1], 0);
    char *first = on_device(devices[0]), *second = on_device(devices[1]);
    ze_image_desc_t shape = {.type = ZE_IMAGE_TYPE_2D, {ZE_IMAGE_FORMAT_LAYOUT_16_16}, 10, 20, 7};
    ze_copy_region_t region = {.width = 10, .height = 3};
    ze_image_handle_t image;
    void *pinned, *shared;

    OK(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){0}, 4096, 0, &pinned));
    OK(zeMemAllocShared(context, &(ze_device_mem_alloc_desc_t){0}, &(ze_host_mem_alloc_desc_t){0},
                        4096, 0, devices[1], &shared));
    OK(zeImageCreate(context, devices[1], &shape, &image));
    OK(zeCommandListAppendMemoryCopy(list, first, plain, 4096, NO_EVENTS));
    OK(zeCommandListAppendMemoryCopy(list, second + 4095, first + 7, 1, NO_EVENTS));
    OK(zeCommandListAppendMemoryCopy(list, pinned, second, 512, NO_EVENTS));
    OK(zeCommandListAppendMemoryCopy(list, shared, pinned, 256, NO_EVENTS));
    OK(zeCommandListAppendMemoryFill(list, second, "ab", 2, 128, NO_EVENTS));
    OK(zeCommandListAppendMemoryPrefetch(list, shared, 64));
    OK(zeCommandListAppendMemoryCopyRegion(list, plain, &region, 16, 0, first, &region, 16, 0,
                                           NO_EVENTS));
    OK(zeCommandListAppendImageCopyFromMemory(list, image, plain, NULL, NO_EVENTS));
    OK(zeCommandListAppendImageCopyToMemory(list, first, image,
                                            &(ze_image_region_t){0, 0, 0, 2, 3, 1}, NO_EVENTS));
    finish(list);
    /* The double keeps freed memory, so this stands for malloc's using the addresses again. */
    OK(zeMemFree(context, second));
    OK(zeCommandListAppendMemoryCopy(list, second, plain, 2, NO_EVENTS));
    finish(list);
    OK(zeCommandListDestroy(list));
    OK(zeContextDestroy(context));
}

static void *work_on_thread(void *number)
{
    int index = *(int *)number;
    ze_command_list_handle_t list = immediate_list(devices[index % 2], index);
    ze_kernel_handle_t kernel = make_kernel("step");
    char *memory = on_device(devices[index % 2]);

    for (int i = 0; i < 500; i++) {
        OK(zeCommandListAppendMemoryCopy(list, memory, plain, 100 + index, NO_EVENTS));
        launch(list, kernel, 5, NULL);
    }
    finish(list);
    OK(zeCommandListDestroy(list));
    return NULL;
}

static void threads(void)
{
    on_four_threads(work_on_thread);
    OK(zeContextDestroy(context));
}

/* ---- Times ---- */

/* 40 ms without a gap, so that the timestamps wrap within a kernel. */
static void wraps(void)
{
    ze_command_list_handle_t list = regular_list();
    ze_command_queue_handle_t queue = make_queue(0, 0);
    ze_kernel_handle_t kernel = make_kernel("long");

    for (int i = 0; i < 20; i++)
        launch(list, kernel, 2000, NULL);
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queue, UINT64_MAX));
}

static void repeats(void)
{
    ze_command_queue_handle_t queues[] = {make_queue(0, 0), make_queue(1, 2)};
    ze_command_list_handle_t list = regular_list(), unused = regular_list();
    ze_kernel_handle_t kernel = make_kernel("_ZTS4Step");
    ze_event_handle_t event = make_event(0, NULL);
    ze_fence_handle_t fence;

    OK(zeFenceCreate(queues[1], &(ze_fence_desc_t){0}, &fence));
    OK(zeCommandListAppendMemoryCopy(unused, on_device(devices[1]), plain, 7, NO_EVENTS));
    OK(zeCommandListAppendMemoryCopy(list, on_device(devices[1]), plain, 1000, NO_EVENTS));
    launch(list, kernel, 100, event);
    OK(zeKernelSetGroupSize(kernel, 8, 4, 2));
    launch(list, kernel, 50, NULL);
    OK(zeCommandListClose(list));
    for (int i = 0; i < 3; i++) {
        OK(zeCommandQueueExecuteCommandLists(queues[0], 1, &list, NULL));
        OK(zeCommandQueueSynchronize(queues[0], UINT64_MAX));
    }
    for (int i = 0; i < 2; i++) {
        OK(zeEventHostReset(event));
        OK(zeCommandQueueExecuteCommandLists(queues[1], 1, &list, fence));
        OK(zeFenceHostSynchronize(fence, UINT64_MAX));
        OK(zeFenceReset(fence));
    }
    OK(zeCommandListReset(list));
    launch(list, make_kernel("other"), 25, NULL);
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queues[0], 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queues[0], UINT64_MAX));
}

static void own_events(void)
{
    ze_command_list_handle_t list = immediate_list(devices[0], 0);
    ze_event_handle_t timed = make_event(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP, NULL);
    ze_event_handle_t gate = make_event(0, NULL), reused = make_event(0, NULL);
    ze_kernel_handle_t kernel = make_kernel("mine");
    ze_kernel_timestamp_result_t stamps;

    OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){10, 1, 1}, timed, 1,
                                       &gate));
    EXPECT(zeEventQueryStatus(timed) == ZE_RESULT_NOT_READY);
    pause_us(20000);
    OK(zeEventHostSignal(gate));
    OK(zeEventHostSynchronize(timed, UINT64_MAX));
    OK(zeEventQueryKernelTimestamp(timed, &stamps));
    EXPECT((uint32_t)(stamps.global.kernelEnd - stamps.global.kernelStart) == 960);
    for (int i = 0; i < 3; i++) {
        launch(list, kernel, 100, reused);
        while (zeEventQueryStatus(reused))
            continue;
        OK(zeEventHostReset(reused));
    }
    OK(zeEventDestroy(reused));
    EXPECT(zeCommandListAppendLaunchKernel(list, kernel, NULL, NO_EVENTS) ==
           ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    launch(list, kernel, 5, NULL);
    finish(list);
}

/* `first` is done while `second` is held up, and the event shows the wrong one's times. */
static void wiped_events(void)
{
    ze_command_list_handle_t list = regular_list();
    ze_command_queue_handle_t queue = make_queue(0, 0);
    ze_event_handle_t event = make_event(0, NULL), gate = make_event(0, NULL);

    launch(list, make_kernel("first"), 10, event);
    OK(zeCommandListAppendBarrier(list, NULL, 1, &gate));
    OK(zeCommandListAppendEventReset(list, event));
    launch(list, make_kernel("second"), 500, event);
    launch(list, make_kernel("shared"), 20, make_event(ZE_EVENT_POOL_FLAG_IPC, NULL));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    pause_us(1000);
    finish(immediate_list(devices[0], 0));
    OK(zeEventHostSignal(gate));
    OK(zeCommandQueueSynchronize(queue, UINT64_MAX));
}

static void counter_based_events(void)
{
    const struct {
        ze_structure_type_t type;
        const void *next;
        uint32_t flags, signal_scope, wait_scope;
    } how = {.flags = 1};
    ze_result_t (*create)(ze_context_handle_t, ze_device_handle_t, const void *,
                          ze_event_handle_t *);
    ze_command_list_handle_t list = immediate_list(devices[0], 0);
    ze_event_handle_t event, gate = make_event(0, NULL);

    OK(zeDriverGetExtensionFunctionAddress(driver, "zexCounterBasedEventCreate2",
                                           (void **)&create));
    OK(create(context, devices[0], &how, &event));
    OK(zeCommandListAppendBarrier(list, NULL, 1, &gate));
    launch(list, make_kernel("overtaken"), 5, event);
    launch(list, make_kernel("kept"), 10, event);
    OK(zeEventHostSignal(gate));
    for (int i = 0; i < 3; i++) {
        pause_us(1000);
        launch(list, make_kernel("kept"), 10, event);
    }
    OK(zeEventHostSynchronize(event, UINT64_MAX));
}

/* It ends without exit handlers, so only its waits can have read the times. */
static void newer_functions(void)
{
    ze_command_list_handle_t list = immediate_list(devices[1], 3), kept = regular_list();

    set_up_newer(make_queue(0, 0), make_event(0, NULL));
    launch(kept, make_kernel("replayed"), 15, NULL);
    OK(zeCommandListClose(kept));
    OK(launch_with_arguments(list, make_kernel("direct"), (ze_group_count_t){2, 3, 4},
                             (ze_group_count_t){5, 6, 7}, NULL, NULL, NO_EVENTS));
    for (int i = 0; i < 2; i++) {
        OK(append_lists(list, 1, &kept, NO_EVENTS));
        OK(await_list(list, UINT64_MAX));
    }
    _exit(0);
}

static void tiles(void)
{
    ze_device_handle_t parts[2];

    OK(zeDeviceGetSubDevices(devices[1], &(uint32_t){2}, parts));
    for (int i = 0; i < 2; i++) {
        ze_command_list_handle_t list = immediate_list(parts[i], 0);

        OK(zeCommandListAppendMemoryCopy(list, on_device(parts[i]), plain, 10 + i, NO_EVENTS));
        finish(list);
    }
}

/* ---- Endings ---- */

static void exits_without_waiting(void)
{
    launch(immediate_list(devices[0], 0), make_kernel("late"), 5, NULL);
    pause_us(1000);
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static void killed(void)
{
    ze_command_list_handle_t list = immediate_list(devices[0], 0);

    launch(list, make_kernel("done"), 5, NULL);
    finish(list);
    launch(list, make_kernel("endless"), 100000000, NULL);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(copies),
        SCENARIO(threads),
        SCENARIO(wraps),
        SCENARIO(repeats),
        SCENARIO(own_events),
        SCENARIO(tiles),
        SCENARIO(wiped_events),
        SCENARIO(exits_without_waiting),
        SCENARIO(killed),
        SCENARIO(newer_functions),
        SCENARIO(counter_based_events),
    };

    (void)argc;
    set_up();
    return run_scenario(scenarios, COUNT(scenarios), argv[1]);
}
