/* A test double of an OpenMP runtime with two devices, which offloads from four threads. With the
 * argument `hip` its copies go through that library; with `old` it has a draft's interface, and
 * with `mute` no events. */
#include "scenario.h"

#include <dlfcn.h>
#include <omp-tools.h>

enum {
    HOST = 2
};

static ompt_callback_t callbacks[64];
static const char *mode = "";
static int (*hip_copy)(void *, const void *, size_t, int);

#define CALL(event) ((ompt_callback_##event##_t)callbacks[ompt_callback_##event])

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback)
{
    callbacks[event] = callback;
    return strcmp(mode, "mute") ? ompt_set_always : ompt_set_never;
}

static ompt_interface_fn_t look_up(const char *name)
{
    return strcmp(name, "ompt_set_callback") ? NULL : (ompt_interface_fn_t)set_callback;
}

static void move(ompt_target_data_op_t kind, int from, int to, size_t bytes)
{
    static char memory[1];

    CALL(target_data_op_emi)
    (ompt_scope_begin, NULL, NULL, NULL, kind, NULL, from, NULL, to, bytes, NULL);
    if (hip_copy && kind == ompt_target_data_transfer_to_device)
        OK(hip_copy(memory, memory, bytes, 1));
    CALL(target_data_op_emi)
    (ompt_scope_end, NULL, NULL, NULL, kind, NULL, from, NULL, to, bytes, NULL);
}

static void *offload(void *number)
{
    int device = *(int *)number % 2;

    CALL(target_emi)(ompt_target_nowait, ompt_scope_begin, device, NULL, NULL, NULL, NULL);
    move(ompt_target_data_alloc, HOST, device, 5000);
    move(ompt_target_data_transfer_to_device, HOST, device, 1000);
    CALL(target_submit_emi)(ompt_scope_beginend, NULL, NULL, 1);
    move(ompt_target_data_transfer_from_device_async, device, HOST, 10);
    CALL(target_emi)(ompt_target_nowait, ompt_scope_end, device, NULL, NULL, NULL, NULL);
    move(ompt_target_data_transfer_from_device, device, 1 - device, 3);
    return NULL;
}

int main(int argc, char **argv)
{
    ompt_start_tool_result_t *(*start)(unsigned, const char *) =
        dlsym(dlopen(getenv("OMP_TOOL_LIBRARIES"), RTLD_NOW), "ompt_start_tool");

    mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "hip") == 0)
        hip_copy = dlsym(dlopen(argv[2], RTLD_NOW), "hipMemcpy");

    ompt_start_tool_result_t *tool = start(strcmp(mode, "old") ? 202011 : 201511, "Double");
    if (!tool || !tool->initialize(look_up, HOST, &tool->tool_data))
        return 0;
    for (int device = 0; device < HOST; device++)
        CALL(device_initialize)(device, "double", NULL, NULL, NULL);
    on_four_threads(offload);
    tool->finalize(&tool->tool_data);
    return 0;
}
