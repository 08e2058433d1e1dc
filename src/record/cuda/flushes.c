/* record/cuda/flushes.c: the threads that flush CUPTI and read NVML, and their end at exit.
 *
 * Either library can block on a GPU that has failed, and exit may be called from a signal handler
 * within the driver. So the program's own thread only waits for these two, and not for long. */
#include "record/cuda/backend.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLUSH_PERIOD_S = 1,
    FLUSH_PATIENCE_S = 5,
    NVML_PATIENCE_S = 2
};

static struct worker {
    pthread_t thread;
    sem_t exiting;
    bool runs;
} flusher, link_reader;

static pid_t owner;
static atomic_bool has_failed, is_paused, was_paused;

void rs_cuda_fail(const char *cause)
{
    char text[512];

    if (atomic_exchange(&has_failed, true))
        return;
    snprintf(text, sizeof text, "CUDA's later kernels and copies are not recorded: %s", cause);
    rs_backend_note(&rs_cuda_backend, text);
}

void rs_cuda_flush(uint32_t flags)
{
    CUptiResult result = has_failed || is_paused || getpid() != owner
                             ? CUPTI_SUCCESS
                             : rs_cupti.cuptiActivityFlushAll(flags);
    char cause[256];

    if (result == CUPTI_SUCCESS)
        return;
    snprintf(cause, sizeof cause, "a flush failed with %s", rs_cupti_error(result));
    rs_cuda_fail(cause);
}

static struct timespec seconds_from_now(int seconds)
{
    struct timespec time;

    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec += seconds;
    return time;
}

/* CUPTI's own periodic flush hands over only full buffers, which a killed job would never see. */
static void *flush_periodically(void *unused)
{
    for (struct timespec due = seconds_from_now(FLUSH_PERIOD_S);
         sem_timedwait(&flusher.exiting, &due) != 0; due = seconds_from_now(FLUSH_PERIOD_S))
        rs_cuda_flush(0);

    /* Threads that still run may launch more, so only earlier launches count. */
    uint32_t awaited = rs_cuda_awaited_buffer;
    rs_cuda_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!is_paused && awaited > rs_cuda_buffers_taken)
        rs_cuda_fail("CUPTI gave no record of the last launches, as happens once a profiler "
                     "with a CUPTI of its own has started");
    return unused;
}

static void *read_links(void *unused)
{
    rs_nvlink_start();
    while (sem_wait(&link_reader.exiting) != 0)
        continue;
    rs_nvlink_finish();
    return unused;
}

static void start_worker(struct worker *worker, void *(*work)(void *))
{
    sigset_t all, before;

    sem_init(&worker->exiting, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    worker->runs = pthread_create(&worker->thread, NULL, work, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool end_worker(struct worker *worker, int patience_s)
{
    struct timespec limit = seconds_from_now(patience_s);

    sem_post(&worker->exiting);
    return worker->runs && pthread_timedjoin_np(worker->thread, NULL, &limit) == 0;
}

static void finish(void)
{
    if (getpid() != owner)
        return;
    if (!flusher.runs)
        rs_cuda_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    else if (!end_worker(&flusher, FLUSH_PATIENCE_S))
        rs_cuda_fail("CUPTI did not answer at exit");
    /* Copies that were not recorded would pass for zero-copy traffic. */
    if (!has_failed && !was_paused)
        end_worker(&link_reader, NVML_PATIENCE_S);
}

void rs_cuda_flushes_pause(void)
{
    rs_cuda_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    is_paused = was_paused = true;
    rs_cuda_awaited_buffer = 0;
}

void rs_cuda_flushes_start(void)
{
    is_paused = false;
    if (owner)
        return;
    owner = getpid();
    start_worker(&flusher, flush_periodically);
    start_worker(&link_reader, read_links);
    /* Registered after the driver's own handlers, so it runs while the driver still works. */
    atexit(finish);
}
