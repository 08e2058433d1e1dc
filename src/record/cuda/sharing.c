/* record/cuda/sharing.c: the back end's start, and who has CUPTI.
 *
 * CUPTI serves one tool, unless all of them ask to share it. A profiler that the program starts
 * itself must work as it does unrecorded, so we stand in front of the functions with which one
 * begins, and step back first. If it then offers to share, we join it. */
#include "record/cuda/backend.h"

#include <errno.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The driver may load us from within the program's own call to CUPTI. */
static bool is_injected;
static enum {
    UNCLAIMED,
    BEING_CLAIMED,
    SHARED,
    TAKEN
} claim;

static void follow_claim(void)
{
    if (!is_injected)
        return;
    if (claim == UNCLAIMED)
        rs_cuda_subscribe();
    else
        rs_cuda_unsubscribe();
    if (claim == TAKEN || (claim == SHARED && !rs_cuda_subscribe_shared()))
        rs_backend_note(&rs_cuda_backend,
                        "the program started a profiler of its own, which was given CUPTI; from "
                        "then on CUDA's calls, kernels, copies and graphs are not recorded");
}

static void set_claim(int new_claim)
{
    int error = errno;

    pthread_mutex_lock(&lock);
    if ((int)claim != new_claim) {
        claim = new_claim;
        follow_claim();
    }
    pthread_mutex_unlock(&lock);
    errno = error;
}

RS_EXPORT int InitializeInjection(void);

/* The driver calls it. It always reports success, since the program must run either way. */
int InitializeInjection(void)
{
    static atomic_flag was_called = ATOMIC_FLAG_INIT;
    int error = errno;

    if (!atomic_flag_test_and_set(&was_called) && rs_cuda_start()) {
        pthread_mutex_lock(&lock);
        is_injected = true;
        follow_claim();
        pthread_mutex_unlock(&lock);
    }
    errno = error;
    return 1;
}

/* ---- The functions with which a profiler begins ---- */

/* None of them has more parameters, nor other than integers and pointers. */
#define CLAIMING(name)                                                                  \
    static CUptiResult wrap_##name(void *first, void *second, void *third);             \
    static struct rs_replacement replaced_##name = {#name, (void *)wrap_##name};        \
    static CUptiResult wrap_##name(void *first, void *second, void *third)              \
    {                                                                                   \
        set_claim(TAKEN);                                                               \
        return ((__typeof__(wrap_##name) *)replaced_##name.real)(first, second, third); \
    }

CLAIMING(cuptiSubscribe)
CLAIMING(cuptiActivityEnable)
CLAIMING(cuptiActivityRegisterCallbacks)
CLAIMING(cuptiActivityRegisterTimestampCallback)
CLAIMING(cuptiFinalize)

static rs_cupti_subscribe_v2 wrap_subscribe_v2;
static struct rs_replacement replaced_subscribe_v2 = {"cuptiSubscribe_v2",
                                                      (void *)wrap_subscribe_v2};

static CUptiResult wrap_subscribe_v2(CUpti_SubscriberHandle *subscriber,
                                     CUpti_CallbackFunc callback, void *data,
                                     struct rs_cupti_subscription *wishes)
{
    bool shares =
        wishes && wishes->bytes > offsetof(struct rs_cupti_subscription, shares) && wishes->shares;

    set_claim(BEING_CLAIMED);

    CUptiResult result =
        ((rs_cupti_subscribe_v2 *)replaced_subscribe_v2.real)(subscriber, callback, data, wishes);
    set_claim(shares && result == CUPTI_SUCCESS ? SHARED : TAKEN);
    return result;
}

static struct rs_replacement *replacements[] = {&replaced_cuptiSubscribe,
                                                &replaced_subscribe_v2,
                                                &replaced_cuptiActivityEnable,
                                                &replaced_cuptiActivityRegisterCallbacks,
                                                &replaced_cuptiActivityRegisterTimestampCallback,
                                                &replaced_cuptiFinalize};

const struct rs_attachment rs_attachment = {"cuda", NULL, "cuptiSubscribe", replacements,
                                            sizeof replacements / sizeof *replacements};
