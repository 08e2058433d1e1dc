/* record/shim/runtimes.h: what the watcher and its back ends share. */
#ifndef RS_RECORD_SHIM_RUNTIMES_H
#define RS_RECORD_SHIM_RUNTIMES_H

#include "record/recorder.h"

#include <stdbool.h>
#include <string.h>

static const struct rs_runtime {
    const char *file_start;
    const char *backend;
    bool is_vendors; /* false: another implementation of the same functions */
} rs_runtimes[] = {
    {"libze_loader", "ze", true},
    {"libamdhip64", "hip", true},
    {"libCHIP.", "hip", false},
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

/* NULL for any other library. */
static inline const struct rs_runtime *rs_runtime_of(const char *path)
{
    const char *name = basename(path);

    for (size_t i = 0; i < RS_RUNTIMES; i++)
        if (strncmp(name, rs_runtimes[i].file_start, strlen(rs_runtimes[i].file_start)) == 0)
            return &rs_runtimes[i];
    return NULL;
}

#endif
