/* record/cuda/subscription.c: asks CUPTI for its events, and takes them. */
#include "record/cuda/backend.h"
#include "record/launch.h"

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

static CUpti_SubscriberHandle subscriber;
static bool is_subscribed;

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

bool rs_cuda_start(void)
{
    if (!rs_backend_start(&rs_cuda_backend))
        return false;

    const char *obstacle = rs_cupti_load();
    if (obstacle)
        give_up("CUDA is", obstacle);
    return !obstacle;
}

/* Getters are nine calls in ten of PyTorch's, and a callback costs more than one of them does. */
static CUptiResult ask_for_calls(CUpti_CallbackDomain domain)
{
    CUptiResult result = rs_cupti.cuptiEnableDomain(1, subscriber, domain);
    bool wants_getters = rs_launch_number(RS_ENV_CUDA_GETTERS, 0) != 0;
    const char *name;

    for (uint32_t id = 1; !wants_getters && result == CUPTI_SUCCESS && id < RS_CUDA_IDS; id++)
        if (rs_cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name &&
            rs_cuda_is_getter(name))
            rs_cupti.cuptiEnableCallback(0, subscriber, domain, id);
    return result;
}

static void ask_for_device_time(bool shares)
{
    CUptiResult result = rs_cuda_activities_start(shares ? subscriber : NULL);

    if (result != CUPTI_SUCCESS) {
        give_up_after("CUDA's kernels and copies are", "enabling them", result);
        return;
    }
    rs_cupti.cuptiEnableCallback(!shares, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                 CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    rs_cupti.cuptiEnableCallback(!shares, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                 CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    rs_cuda_flushes_start();
}

static void ask_for_events(bool shares)
{
    CUptiResult result = ask_for_calls(CUPTI_CB_DOMAIN_RUNTIME_API);

    if (result == CUPTI_SUCCESS)
        result = ask_for_calls(CUPTI_CB_DOMAIN_DRIVER_API);
    if (result != CUPTI_SUCCESS) {
        rs_cupti.cuptiUnsubscribe(subscriber);
        give_up_after("CUDA is", "cuptiEnableDomain", result);
        return;
    }
    is_subscribed = true;
    /* A tool that joins late may have missed the start of a capture. */
    rs_graph_watch = shares ? RS_GRAPHS_WATCHED : RS_GRAPHS_ABSENT;
    rs_cupti.cuptiEnableCallback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR);
    if (rs_recorder_settings.device_time)
        ask_for_device_time(shares);
}

void rs_cuda_subscribe(void)
{
    /* First, since it is what tells us of another profiler, whose buffers we must not take over. */
    CUptiResult result = rs_cupti.cuptiSubscribe(&subscriber, take_event, NULL);

    if (result == CUPTI_SUCCESS)
        ask_for_events(false);
    else
        give_up_after("CUDA is", "cuptiSubscribe", result);
}

bool rs_cuda_subscribe_shared(void)
{
    struct rs_cupti_subscription wishes = {sizeof wishes, "rankscope", .shares = 1};

    if (!rs_cupti_v2.subscribe ||
        rs_cupti_v2.subscribe(&subscriber, take_event, NULL, &wishes) != CUPTI_SUCCESS)
        return false;
    ask_for_events(true);
    return true;
}

void rs_cuda_unsubscribe(void)
{
    if (!is_subscribed)
        return;
    is_subscribed = false;
    rs_graph_watch = RS_GRAPHS_UNWATCHED;
    rs_cuda_activities_stop();
    rs_cupti.cuptiUnsubscribe(subscriber);
}
