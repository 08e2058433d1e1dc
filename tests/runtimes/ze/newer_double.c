/* See newer_double.h. */
#include "newer_double.h"

// NOLINTBEGIN(misc-unused-parameters): the API sets the signatures

static ze_command_queue_handle_t own_queue;
static ze_event_handle_t done;

void set_up_newer(ze_command_queue_handle_t queue, ze_event_handle_t event)
{
    own_queue = queue;
    done = event;
}

ze_result_t await_list(ze_command_list_handle_t list, uint64_t timeout)
{
    return zeCommandListAppendBarrier(list, done, 0, NULL) ||
           zeEventHostSynchronize(done, timeout) || zeEventHostReset(done) ||
           zeCommandQueueSynchronize(own_queue, timeout);
}

ze_result_t launch_with_arguments(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                                  ze_group_count_t groups, ze_group_count_t group_size,
                                  void **arguments, const void *next, ze_event_handle_t signal,
                                  uint32_t wait_count, ze_event_handle_t *waits)
{
    return zeCommandListAppendLaunchKernel(list, kernel, &groups, signal, wait_count, waits);
}

ze_result_t append_lists(ze_command_list_handle_t list, uint32_t count,
                         ze_command_list_handle_t *lists, ze_event_handle_t signal,
                         uint32_t wait_count, ze_event_handle_t *waits)
{
    return zeCommandQueueExecuteCommandLists(own_queue, count, lists, NULL);
}

// NOLINTEND(misc-unused-parameters)
