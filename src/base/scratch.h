/* base/scratch.h: a private folder under TMPDIR, which neither an error nor a signal leaves behind.
 */
#ifndef RS_BASE_SCRATCH_H
#define RS_BASE_SCRATCH_H

#include "base/status.h"

/* A zeroed one has no folder. */
struct rs_scratch {
    char *path;
    int leftover;
};

/* TMPDIR, or /tmp. */
const char *rs_temporary_folder(void);

enum rs_status rs_scratch_create(struct rs_scratch *scratch, struct rs_error *error);

/* Removes the folder, if there is one, with all that is in it. */
void rs_scratch_remove(struct rs_scratch *scratch);

#endif
