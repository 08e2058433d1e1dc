/* record/shim/runtimes.h: which back end is for which library. */
#ifndef RS_RECORD_SHIM_RUNTIMES_H
#define RS_RECORD_SHIM_RUNTIMES_H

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
