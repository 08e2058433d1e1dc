/* base/spool.c: nameless temporary files. */
#include "base/spool.h"

#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static enum rs_status fail(struct rs_error *error)
{
    return rs_fail_errno(error, "cannot keep a temporary copy; set TMPDIR to a folder with room");
}

enum rs_status rs_spool_create(struct rs_error *error, int *fd)
{
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%s/rankscope-XXXXXX", rs_temporary_folder());

    int created = mkostemp(name, O_CLOEXEC);
    if (created < 0)
        return fail(error);
    unlink(name);
    *fd = created;
    return RS_OK;
}

enum rs_status rs_spool_write(int fd, struct rs_bytes bytes, struct rs_error *error)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = write(fd, bytes.data + done, bytes.size - done);

        if (put < 0 && errno != EINTR)
            return fail(error);
        done += put > 0 ? (size_t)put : 0;
    }
    return RS_OK;
}
