/* record/cuda/injection.c: the back end's start, which the driver calls, its flushes and its end.
 */
#include "record/cuda/backend.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLUSH_PERIOD_S = 1,
    EXIT_PATIENCE_S = 5
};

struct rs_backend rs_cuda_backend = {"cuda"};

static pid_t owner;
static pthread_t flusher;
static bool has_flusher;
static sem_t exiting;

static void give_up(const char *what, const char *cause)
{
    char text[768];

    snprintf(text, sizeof text, "%s not recorded: %s", what, cause);
    rs_backend_note(&rs_cuda_backend, text);
}

static void give_up_after(const char *what, const char *step, CUptiResult result)
{
    char cause[256];

    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(cause, sizeof cause, "another profiler or a debugger holds CUPTI");
    else
        snprintf(cause, sizeof cause, "%s failed with %s", step, rs_cupti_error(result));
    give_up(what, cause);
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
    rs_nvlink_start();
    for (;;) {
        struct timespec due = seconds_from_now(FLUSH_PERIOD_S);

        if (sem_timedwait(&exiting, &due) == 0)
            return unused;
        rs_cupti.cuptiActivityFlushAll(0);
    }
}

static void start_flusher(void)
{
    sigset_t all, before;

    sem_init(&exiting, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    has_flusher = pthread_create(&flusher, NULL, flush_periodically, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void finish(void)
{
    struct timespec limit = seconds_from_now(EXIT_PATIENCE_S);

    if (getpid() != owner)
        return;
    sem_post(&exiting);
    /* A flush that is stuck in the driver must not keep the program from ending. */
    if (has_flusher && pthread_timedjoin_np(flusher, NULL, &limit) != 0) {
        give_up("CUDA's last kernels and copies are", "CUPTI did not answer at exit");
        return;
    }
    rs_cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    rs_nvlink_finish();
}

static void CUPTIAPI take_event(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void *data)
{
    (void)unused;
    if (RS_LIKELY(domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API))
        rs_cuda_call_event(domain, id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        rs_cuda_migrations_start();
}

static void start_device_time(CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = rs_cuda_activities_start();

    if (result != CUPTI_SUCCESS) {
        give_up_after("CUDA's kernels and copies are", "enabling them", result);
        return;
    }
    rs_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                 CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    rs_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                 CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    owner = getpid();
    start_flusher();
    /* Registered after the driver's own handlers, so it runs while the driver still works. */
    atexit(finish);
}

static void start(void)
{
    CUpti_SubscriberHandle subscriber;

    if (!rs_backend_start(&rs_cuda_backend))
        return;
    const char *obstacle = rs_cupti_load();
    if (obstacle) {
        give_up("CUDA is", obstacle);
        return;
    }
    /* First, since it is what tells us of another profiler, whose buffers we must not take over. */
    CUptiResult result = rs_cupti.cuptiSubscribe(&subscriber, take_event, NULL);
    if (result != CUPTI_SUCCESS) {
        give_up_after("CUDA is", "cuptiSubscribe", result);
        return;
    }
    result = rs_cupti.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    if (result == CUPTI_SUCCESS)
        result = rs_cupti.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (result != CUPTI_SUCCESS) {
        rs_cupti.cuptiUnsubscribe(subscriber);
        give_up_after("CUDA is", "cuptiEnableDomain", result);
    } else if (rs_recorder_settings.device_time) {
        start_device_time(subscriber);
    }
}

RS_EXPORT int InitializeInjection(void);

/* It always reports success, since the program must run either way. */
int InitializeInjection(void)
{
    static atomic_flag was_called = ATOMIC_FLAG_INIT;
    int error = errno;

    if (!atomic_flag_test_and_set(&was_called))
        start();
    errno = error;
    return 1;
}
