/* A test double of three functions that Debian 12's loader lacks, made of those that it has. They
 * have names of their own here, so as not to clash with newer headers. */
#ifndef NEWER_DOUBLE_H
#define NEWER_DOUBLE_H

#include <level_zero/ze_api.h>

#define NAMED(symbol) __asm__(#symbol) __attribute__((visibility("default")))

/* The queue that stands in for an immediate list's own, and the event that it is awaited with. */
void set_up_newer(ze_command_queue_handle_t queue, ze_event_handle_t event) NAMED(set_up_newer);

ze_result_t await_list(ze_command_list_handle_t list, uint64_t timeout)
    NAMED(zeCommandListHostSynchronize);

ze_result_t launch_with_arguments(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                                  ze_group_count_t groups, ze_group_count_t group_size,
                                  void **arguments, const void *next, ze_event_handle_t signal,
                                  uint32_t wait_count, ze_event_handle_t *waits)
    NAMED(zeCommandListAppendLaunchKernelWithArguments);

ze_result_t append_lists(ze_command_list_handle_t list, uint32_t count,
                         ze_command_list_handle_t *lists, ze_event_handle_t signal,
                         uint32_t wait_count, ze_event_handle_t *waits)
    NAMED(zeCommandListImmediateAppendCommandListsExp);

#endif
