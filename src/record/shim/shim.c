/* record/shim/shim.c: starting a back end, its lock, and timing a call. */
#include "record/shim/shim.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool locked_for_fork;

static pthread_once_t started = PTHREAD_ONCE_INIT;
static bool is_on;
static void (*collect_at_exit)(void);

void rs_shim_lock(void)
{
    RS_SHIM_THREAD.holds_lock = true;
    pthread_mutex_lock(&lock);
}

void rs_shim_unlock(void)
{
    pthread_mutex_unlock(&lock);
    RS_SHIM_THREAD.holds_lock = false;
}

/* The runtime, or a signal handler, may fork while its own thread holds the lock. */
static void before_fork(void)
{
    locked_for_fork = !RS_SHIM_THREAD.holds_lock;
    if (locked_for_fork)
        rs_shim_lock();
}

static void after_fork_in_parent(void)
{
    if (locked_for_fork)
        rs_shim_unlock();
}

static void after_fork_in_child(void)
{
    rs_shim.after_fork_in_child();
    after_fork_in_parent();
}

static void start(void)
{
    const char *path = rs_attached_path();

    if (!rs_backend_start(&rs_shim.backend))
        return;

    const char *suffix = rs_attached_is_vendors() ? strstr(basename(path), ".so.") : NULL;
    long version = suffix ? strtol(suffix + strlen(".so."), NULL, 10) : rs_shim.newest;
    if (version < rs_shim.oldest || version > rs_shim.newest) {
        rs_recorder_complain("%s is a version that this rankscope does not know, so %s is not "
                             "recorded",
                             path, rs_attachment.title);
        return;
    }
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    is_on = true;
}

void *rs_shim_resolve(struct rs_shim_function *function)
{
    int error = errno;
    void *real = rs_shim_real(function);

    pthread_once(&started, start);
    if (is_on) {
        rs_attached_keep_loaded();
        __atomic_store_n(&function->recorded, real, __ATOMIC_RELEASE);
    }
    errno = error;
    return real;
}

static int answer_error(void)
{
    return 1;
}

void *rs_shim_real(struct rs_shim_function *function)
{
    void *real = __atomic_load_n(&function->replaced.real, __ATOMIC_ACQUIRE);

    return real ? real : (void *)answer_error;
}

static void run_at_exit(void)
{
    /* A signal handler that exits may have interrupted the runtime, or us. */
    if (RS_SHIM_THREAD.is_busy)
        return;
    RS_SHIM_THREAD.is_busy = true;
    collect_at_exit();
    RS_SHIM_THREAD.is_busy = false;
}

void rs_shim_at_exit(void (*collect)(void))
{
    if (!__atomic_load_n(&collect_at_exit, __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(&collect_at_exit, collect, __ATOMIC_RELAXED))
        atexit(run_at_exit);
}

void rs_shim_note(const char *text)
{
    rs_backend_note(&rs_shim.backend, text);
}

void rs_shim_begin(struct rs_call *call, struct rs_shim_function *function, const void *caller)
{
    if (RS_UNLIKELY(!rs_call_begin_at(call, &function->counted, caller)))
        *call = (struct rs_call){.function = &function->counted};
}

void rs_shim_end(struct rs_call *call, bool failed)
{
    if (call->thread)
        rs_call_end(call, failed);
}
