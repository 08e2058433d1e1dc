/* base/scratch.c: mkdtemp, noted among the leftovers. */
#include "base/scratch.h"

#include "base/leftovers.h"

#include <stdio.h>
#include <stdlib.h>

const char *rs_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

enum rs_status rs_scratch_create(struct rs_scratch *scratch, struct rs_error *error)
{
    char *path;

    if (asprintf(&path, "%s/rankscope-XXXXXX", rs_temporary_folder()) < 0)
        return rs_fail_memory(error);
    if (!mkdtemp(path)) {
        enum rs_status status = rs_fail_errno(error, "cannot make a folder in TMPDIR");

        free(path);
        return status;
    }
    *scratch = (struct rs_scratch){path, rs_leftovers_add(path)};
    return RS_OK;
}

void rs_scratch_remove(struct rs_scratch *scratch)
{
    if (!scratch->path)
        return;
    rs_remove_tree(scratch->path);
    rs_leftovers_forget(scratch->leftover);
    free(scratch->path);
    *scratch = (struct rs_scratch){0};
}
