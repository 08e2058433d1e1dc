/* base/staged_file.c: a file that gets its name only once it is whole. */
#include "base/staged_file.h"

#include "base/bytes.h"
#include "base/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A nameless file leaves nothing behind even after SIGKILL. Network file systems lack them. */
static int open_nameless(const char *path)
{
    char *folder = strndup(path, (size_t)(rs_path_name(path) - path));
    int fd = -1;

    if (folder && access("/proc/self/fd", X_OK) == 0)
        fd = open(*folder ? folder : ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    return fd;
}

static enum rs_status open_staged(struct rs_staged_file *file, const char *path, bool needs_name,
                                  struct rs_error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;

    *file = (struct rs_staged_file){.fd = -1};
    if (exists && (!S_ISREG(old.st_mode) || strcmp(path, "/dev/stdout") == 0)) {
        file->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        return file->fd < 0 ? rs_fail_errno(error, "cannot write") : RS_OK;
    }
    if (exists ? access(path, W_OK) != 0 : errno == ELOOP)
        return rs_fail_errno(error, "cannot write");
    /* Write through a symbolic link rather than replace it. */
    file->path = exists ? realpath(path, NULL) : strdup(path);
    if (!file->path || asprintf(&file->temporary, "%s.%d.part", file->path, (int)getpid()) < 0) {
        file->temporary = NULL;
        return rs_fail_errno(error, "cannot write");
    }
    file->leftover = rs_leftovers_add(file->temporary);
    file->fd = needs_name ? -1 : open_nameless(file->path);
    if (file->fd < 0) {
        file->fd = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        file->named = file->fd >= 0;
    }
    if (file->fd < 0 || (exists && fchmod(file->fd, old.st_mode & 0777) != 0 && errno != EPERM))
        return rs_fail_errno(error, "cannot write");
    return RS_OK;
}

enum rs_status rs_staged_file_open(struct rs_staged_file *file, const char *path,
                                   struct rs_error *error)
{
    return open_staged(file, path, false, error);
}

enum rs_status rs_staged_file_open_named(struct rs_staged_file *file, const char *path,
                                         struct rs_error *error)
{
    return open_staged(file, path, true, error);
}

enum rs_status rs_staged_file_publish(struct rs_staged_file *file, struct rs_error *error)
{
    if (file->fd < 0)
        return RS_OK;
    if (file->path && !file->named) {
        char link[64];

        snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
        if (linkat(AT_FDCWD, link, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0)
            return rs_fail_errno(error, "cannot write");
        file->named = true;
    }

    int closed = close(file->fd);
    file->fd = -1;
    if (closed != 0 || (file->path && rename(file->temporary, file->path) != 0))
        return rs_fail_errno(error, "cannot write");
    file->named = false;
    return RS_OK;
}

void rs_staged_file_discard(struct rs_staged_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->named)
        unlink(file->temporary);
    rs_leftovers_forget(file->leftover);
    free(file->path);
    free(file->temporary);
    *file = (struct rs_staged_file){.fd = -1};
}
