/* record/shim/runtimes.h: what the watcher and its back ends share. */
#ifndef RS_RECORD_SHIM_RUNTIMES_H
#define RS_RECORD_SHIM_RUNTIMES_H

#include "record/recorder.h"
#include "record/shim/image.h"

#include <string.h>

/* A runtime is known by the start of its files' names, or else by a function that it defines. That
 * is one that other tools' wrappers do not. */
static const struct rs_runtime {
    const char *backend;
    const char *file_start, *function;
    bool is_vendors; /* false: another implementation of the same functions */
    bool follows;    /* every process has it, so it is watched only beside one of the others */
} rs_runtimes[] = {
    {"ze", "libze_loader", .is_vendors = true},
    {"hip", "libamdhip64", .is_vendors = true},
    {"hip", "libCHIP."},
    {"mpi", .function = "PMPI_Init"},
    {"nccl", .function = "ncclGetErrorString"},
    {"cuda", .function = "cuptiSubscribe"},
    {"io", "libc.so.", .follows = true},
    {"io", "libpthread.so.", .follows = true},
};

enum {
    RS_RUNTIMES = sizeof rs_runtimes / sizeof *rs_runtimes
};

/* What a back end asks about its thread at every call. The watcher holds these: a library that is
 * loaded later would take their room from a small reserve, which the program's libraries may need.
 */
struct rs_shim_thread {
    bool is_busy; /* in a wrapper. Calls made there are the runtime's own, or ours. */
    bool holds_lock;
};

RS_EXPORT extern _Thread_local struct rs_shim_thread rs_ze_thread
    __attribute__((tls_model("initial-exec")));
RS_EXPORT extern _Thread_local struct rs_shim_thread rs_hip_thread
    __attribute__((tls_model("initial-exec")));
RS_EXPORT extern _Thread_local struct rs_nccl_group *rs_nccl_open_group
    __attribute__((tls_model("initial-exec")));

static inline bool rs_runtime_has(const struct rs_runtime *runtime, const struct rs_image *image)
{
    if (runtime->function)
        return rs_image_find(image, runtime->function);
    return strncmp(basename(image->path), runtime->file_start, strlen(runtime->file_start)) == 0;
}

#endif
