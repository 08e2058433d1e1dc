/* record/cuda/injection.c: the back end's start, which the driver calls, and CUPTI's events. */
#include "record/cuda/backend.h"

#include <errno.h>
#include <stdio.h>

/* CUPTI_CB_DOMAIN_STATE, its event and its data, which older headers lack. */
enum {
    STATE_DOMAIN = 6,
    FATAL_ERROR = 1
};

struct state {
    CUptiResult result;
    const char *message;
};

struct rs_backend rs_cuda_backend = {"cuda"};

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

/* CUPTI then detaches itself, and says nothing more. */
static void take_fatal_error(const struct state *state)
{
    char cause[256];

    snprintf(cause, sizeof cause, "CUPTI stopped with %s, so later calls are missing too",
             rs_cupti_error(state->result));
    rs_cuda_fail(cause);
}

static void CUPTIAPI take_event(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void *data)
{
    (void)unused;
    if (RS_LIKELY(domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API))
        rs_cuda_call_event(domain, id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        rs_cuda_migrations_start();
    else if ((int)domain == STATE_DOMAIN && id == FATAL_ERROR)
        take_fatal_error(data);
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
    rs_cuda_flushes_start();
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
        return;
    }
    rs_cupti.cuptiEnableCallback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR);
    if (rs_recorder_settings.device_time)
        start_device_time(subscriber);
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
