/* record/core/helpers.c: the recorder's own threads. */
#include "record/core/core.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic int helper_count;

void rs_helpers_disown(void)
{
    helper_count = 0;
}

void rs_helper_start(void *(*run)(void *), const char *name)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run, NULL) == 0) {
        helper_count++;
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void rs_helper_read(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);

    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = '\0';
}

bool rs_helpers_are_alone(void)
{
    static _Atomic bool alone; /* it stays so while they leave one by one */
    char status[8192], threads[32];

    rs_helper_read("/proc/self/status", status, sizeof status);
    snprintf(threads, sizeof threads, "\nThreads:\t%d\n", 1 + helper_count);
    if (strstr(status, "\nState:\tZ") && strstr(status, threads))
        alone = true;
    return alone;
}
