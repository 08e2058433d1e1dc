/* base/child.c: fork, and a buffered pipe. */
#include "base/child.h"

#include "base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A crash leaves no message and no core file, and the child does not outlive its parent. */
static void make_quiet(void)
{
    static const int crashes[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE};
    int nowhere = open("/dev/null", O_WRONLY);

    if (nowhere >= 0)
        dup2(nowhere, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; i < RS_COUNT(crashes); i++)
        signal(crashes[i], SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

enum rs_status rs_child_start(rs_child_work *work, const void *context, struct rs_error *error,
                              struct rs_child **child)
{
    struct rs_child *started = calloc(1, sizeof *started);
    int ends[2];

    if (!started) {
        rs_shortage_note();
        return rs_fail_memory(error);
    }
    if (pipe2(ends, O_CLOEXEC) != 0) {
        free(started);
        return rs_fail_errno(error, "cannot make a pipe");
    }
    /* The usual size would have the two take turns thousands of times a second. */
    fcntl(ends[0], F_SETPIPE_SZ, 16 * RS_CHILD_BUFFER_SIZE);
    started->pid = fork();
    if (started->pid == 0) {
        close(ends[0]);
        started->fd = ends[1];
        make_quiet();
        work(started, context);
        rs_child_flush(started);
        _exit(0);
    }

    enum rs_status status =
        started->pid > 0 ? RS_OK : rs_fail_errno(error, "cannot start the decoder");
    close(ends[1]);
    started->fd = ends[0];
    if (status == RS_OK)
        *child = started;
    else
        rs_child_end(started);
    return status;
}

void rs_child_end(struct rs_child *child)
{
    if (!child)
        return;
    if (child->pid > 0)
        kill(child->pid, SIGKILL);
    close(child->fd);
    while (child->pid > 0 && waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        ;
    free(child);
}

void rs_child_flush(struct rs_child *child)
{
    for (size_t done = 0; done < child->filled;) {
        ssize_t size = write(child->fd, child->buffer + done, child->filled - done);

        if (size < 0 && errno != EINTR)
            _exit(1);
        done += size > 0 ? (size_t)size : 0;
    }
    child->filled = 0;
}

void rs_child_put(struct rs_child *child, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        size_t piece = size < RS_CHILD_BUFFER_SIZE ? size : RS_CHILD_BUFFER_SIZE;

        memcpy(rs_child_room(child, piece), next, piece);
        next += piece;
        size -= piece;
    }
}

bool rs_child_take_slowly(struct rs_child *child, void *data, size_t size)
{
    for (char *next = data;;) {
        size_t left = child->filled - child->taken, piece = size < left ? size : left;

        next = mempcpy(next, child->buffer + child->taken, piece);
        child->taken += piece;
        size -= piece;
        if (size == 0)
            return true;

        ssize_t got = read(child->fd, child->buffer, RS_CHILD_BUFFER_SIZE);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        child->taken = 0;
        child->filled = got > 0 ? (size_t)got : 0;
    }
}
