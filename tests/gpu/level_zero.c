/* Four threads on the first Level Zero GPU, two with an immediate command list and two with a
 * regular one. Each runs ten rounds of: 1 MiB in, a kernel, and half of it out. */
#include <level_zero/ze_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                             \
    do {                                                        \
        ze_result_t status = (call);                            \
        if (status) {                                           \
            fprintf(stderr, "%s failed: %#x\n", #call, status); \
            exit(1);                                            \
        }                                                       \
    } while (0)

enum {
    MIB = 1 << 20,
    THREADS = 4,
    ROUNDS = 10,
    NO_DEVICE = 77
};

/* SPIR-V for `kernel void nothing(void) {}`, so that no compiler for the device is needed. */
// clang-format off
static const uint32_t spirv[] = {
    0x07230203, 0x00010000, 0, 5, 0,          /* header */
    0x00020011, 4, 0x00020011, 6,             /* capabilities: addresses, kernel */
    0x0003000e, 2, 2,                         /* memory model: 64 bits, OpenCL */
    0x0005000f, 6, 1, 0x68746f6e, 0x00676e69, /* entry point %1, "nothing" */
    0x00020013, 2, 0x00030021, 3, 2,          /* %2 is void, %3 its function type */
    0x00050036, 2, 1, 0, 3,                   /* function %1 */
    0x000200f8, 4, 0x000100fd, 0x00010038,    /* label, return, end */
};
// clang-format on

static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_module_handle_t module;

static void append_round(ze_command_list_handle_t list, ze_kernel_handle_t kernel, void *host,
                         void *data, ze_event_handle_t done)
{
    CHECK(zeCommandListAppendMemoryCopy(list, data, host, MIB, NULL, 0, NULL));
    CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    CHECK(
        zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){8, 1, 1}, NULL, 0, NULL));
    CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(list, host, data, MIB / 2, done, 0, NULL));
}

static void *play(void *is_immediate)
{
    ze_command_queue_desc_t queue_how = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    ze_command_list_desc_t list_how = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    ze_event_pool_desc_t pool_how = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                     ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_desc_t event_how = {ZE_STRUCTURE_TYPE_EVENT_DESC, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    ze_kernel_desc_t kernel_how = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "nothing"};
    ze_host_mem_alloc_desc_t host_how = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    ze_device_mem_alloc_desc_t data_how = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_command_queue_handle_t queue = NULL;
    ze_command_list_handle_t list;
    ze_event_pool_handle_t pool;
    ze_event_handle_t done;
    ze_kernel_handle_t kernel;
    void *host, *data;

    CHECK(zeMemAllocHost(context, &host_how, MIB, 64, &host));
    CHECK(zeMemAllocDevice(context, &data_how, MIB, 64, device, &data));
    CHECK(zeKernelCreate(module, &kernel_how, &kernel));
    CHECK(zeKernelSetGroupSize(kernel, 32, 1, 1));
    CHECK(zeEventPoolCreate(context, &pool_how, 0, NULL, &pool));
    CHECK(zeEventCreate(pool, &event_how, &done));
    if (is_immediate) {
        CHECK(zeCommandListCreateImmediate(context, device, &queue_how, &list));
    } else {
        CHECK(zeCommandQueueCreate(context, device, &queue_how, &queue));
        CHECK(zeCommandListCreate(context, device, &list_how, &list));
        append_round(list, kernel, host, data, done);
        CHECK(zeCommandListClose(list));
    }
    for (int round = 0; round < ROUNDS; round++) {
        if (is_immediate) {
            append_round(list, kernel, host, data, done);
        } else {
            CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
            CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
        }
        CHECK(zeEventHostSynchronize(done, UINT64_MAX));
        CHECK(zeEventHostReset(done));
    }
    return NULL;
}

int main(void)
{
    ze_module_desc_t module_how = {ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, ZE_MODULE_FORMAT_IL_SPIRV,
                                   sizeof spirv, (const uint8_t *)spirv};
    ze_driver_handle_t driver = NULL;
    pthread_t threads[THREADS];

    if (zeInit(ZE_INIT_FLAG_GPU_ONLY) || zeDriverGet(&(uint32_t){1}, &driver) || !driver ||
        zeDeviceGet(driver, &(uint32_t){1}, &device) || !device)
        return NO_DEVICE;
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    CHECK(zeModuleCreate(context, device, &module_how, &module, NULL));
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, play, i % 2 ? &threads[i] : NULL))
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
