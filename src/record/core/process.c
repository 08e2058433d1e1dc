/* record/core/process.c: the life of a recorded process: start, fork and exit. */
#include "record/core/core.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holding_lock __attribute__((tls_model("initial-exec")));
static int saved_errno;
static int saved_cancel_state;

static struct rs_rec_header *header;
static bool open_tried;
static bool exit_hooked;
static bool watches_files;
static uint32_t backend_count;

void rs_core_lock(void)
{
    int error = errno;
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    holding_lock = true;
    pthread_mutex_lock(&lock);
    saved_errno = error;
    saved_cancel_state = cancel_state;
}

void rs_core_unlock(void)
{
    int error = saved_errno;
    int cancel_state = saved_cancel_state;

    pthread_mutex_unlock(&lock);
    holding_lock = false;
    pthread_setcancelstate(cancel_state, &cancel_state);
    errno = error;
}

/* A signal handler may fork or exit while its own thread holds the lock. */
static _Thread_local bool locked_for_fork __attribute__((tls_model("initial-exec")));

static void before_fork(void)
{
    locked_for_fork = !holding_lock;
    if (locked_for_fork)
        rs_core_lock();
}

static void after_fork_in_parent(void)
{
    if (locked_for_fork)
        rs_core_unlock();
}

static void after_fork_in_child(void)
{
    header = NULL;
    open_tried = false;
    rs_stage_disown();
    rs_store_disown();
    rs_names_disown();
    rs_threads_disown();
    rs_rows_disown();
    rs_trace_disown();
    rs_course_disown();
    rs_groups_disown();
    rs_sites_disown();
    rs_modules_disown();
    rs_sampler_disown();
    rs_helpers_disown();
    after_fork_in_parent();
}

static void start(void)
{
    rs_settings_load();
    if (!*rs_core_settings.folder)
        return;
    rs_threads_start();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Early, because some programs clear their environment before their first call. */
__attribute__((constructor)) static void start_once(void)
{
    int error = errno;

    pthread_once(&started, start);
    errno = error;
}

static void keep_exit_code(int code, void *unused)
{
    (void)unused;
    if (header)
        header->exit_code = code & 0xff;
}

/* The file stays mapped: other threads and later destructors may still make calls. */
__attribute__((destructor)) static void mark_exit(void)
{
    if (!header || header->pid != getpid() || holding_lock)
        return;
    rs_usage_stop();
    rs_sampler_finish();
    rs_core_lock();
    double ns_per_tick = 1;
    struct rs_rec_clock_sample now = rs_clock_now(header, &ns_per_tick);
    rs_course_advance(&now, ns_per_tick, NULL);
    rs_clock_sample(header, true);
    header->exit_ticks = header->clock[header->clock_count - 1].ticks;
    __atomic_fetch_or(&header->flags, RS_REC_FLAG_EXITED, __ATOMIC_RELEASE);
    rs_core_unlock();
    rs_stage_finish();
}

struct rs_rec_header *rs_core_header(void)
{
    if (open_tried)
        return header;
    open_tried = true;
    __atomic_store_n(&header, rs_store_open(), __ATOMIC_RELEASE);
    if (!header)
        return NULL;
    rs_names_store();
    if (watches_files)
        __atomic_fetch_or(&header->flags, RS_REC_FLAG_FILES, __ATOMIC_RELEASE);
    if (rs_core_settings.samples)
        rs_sampler_start();
    if (!exit_hooked)
        exit_hooked = on_exit(keep_exit_code, NULL) == 0;
    return header;
}

bool rs_backend_start(struct rs_backend *backend)
{
    start_once();
    if (!rs_settings_select(backend->name))
        return false;
    rs_core_lock();
    if (!backend->bit && backend_count < 32) {
        backend->name_id = rs_names_intern(backend->name);
        backend->bit = UINT32_C(1) << backend_count++;
    }
    rs_core_unlock();
    return backend->bit != 0;
}

void rs_recorder_lose(enum rs_rec_loss what, uint64_t count)
{
    struct rs_rec_header *open = __atomic_load_n(&header, __ATOMIC_ACQUIRE);

    if (!open) {
        rs_core_lock();
        open = rs_core_header();
        rs_core_unlock();
    }
    if (open)
        __atomic_fetch_add(&open->losses[what], count, __ATOMIC_RELAXED);
}

void rs_files_announce(void)
{
    rs_core_lock();
    watches_files = true;
    if (header)
        __atomic_fetch_or(&header->flags, RS_REC_FLAG_FILES, __ATOMIC_RELEASE);
    rs_core_unlock();
}

bool rs_thread_may_record_io(void)
{
    const uint32_t ended = RS_REC_FLAG_FINALIZED | RS_REC_FLAG_EXITED;

    if (!rs_this_thread || rs_this_thread->inside || holding_lock)
        return false;
    return !(__atomic_load_n(&header->flags, __ATOMIC_RELAXED) & ended);
}

void rs_recorder_set_rank(int32_t rank, int32_t world_size)
{
    rs_core_lock();
    /* Children forked from now on belong to this rank too. */
    rs_core_settings.rank = rank;
    rs_core_settings.world_size = world_size;
    if (rs_core_header()) {
        header->rank = rank;
        header->world_size = world_size;
    }
    rs_core_unlock();
    rs_recorder_set_flag(RS_REC_FLAG_RUNTIME_RANK);
}

void rs_recorder_set_flag(enum rs_rec_flag flag)
{
    rs_core_lock();
    if (rs_core_header())
        __atomic_fetch_or(&header->flags, flag, __ATOMIC_RELEASE);
    rs_core_unlock();
}

/* A closed pipe or a file at its size limit would answer the write with a fatal signal. */
static void write_without_signals(const char *text, size_t length)
{
    sigset_t fatal, before;

    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    if (write(STDERR_FILENO, text, length) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void rs_recorder_complain(const char *format, ...)
{
    int error = errno;
    char message[1024], line[sizeof message + 64];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int length = snprintf(line, sizeof line, "rankscope: process %d: %s\n", getpid(), message);
    write_without_signals(line, (size_t)length);
    errno = error;
}
