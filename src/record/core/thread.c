/* record/core/thread.c: gives each thread its record, and a row for each function that it calls. */
#include "record/core/core.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Beyond this many, a new thread takes over the rows of one that has ended. */
enum {
    SEPARATE_THREADS = 256
};

_Thread_local struct rs_thread *rs_this_thread;

static pthread_key_t end_key;
static bool has_end_key;
static struct rs_core_thread *ended_threads;
static uint32_t thread_count;
static uint32_t function_count;
static bool no_file;

static void end_thread(void *state)
{
    struct rs_core_thread *thread = state;

    rs_usage_stop();
    rs_core_lock();
    thread->shared.record->ended = 1;
    thread->next_ended = ended_threads;
    ended_threads = thread;
    rs_this_thread = NULL;
    rs_core_unlock();
}

void rs_threads_start(void)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

void rs_threads_disown(void)
{
    if (has_end_key)
        pthread_setspecific(end_key, NULL);
    rs_this_thread = NULL;
    ended_threads = NULL;
    thread_count = 0;
    no_file = false;
}

struct rs_rec_total *rs_total_reserve(enum rs_rec_measure measure, uint32_t buckets)
{
    struct rs_rec_total *row = rs_store_reserve(sizeof *row + buckets * sizeof *row->sizes);

    if (row) {
        row->min = UINT64_MAX;
        row->measure = (uint16_t)measure;
        row->device = row->to_device = RS_REC_NONE;
        row->buckets = buckets;
    }
    return row;
}

static struct rs_core_thread *create_thread(const struct rs_rec_header *header)
{
    struct rs_rec_thread *record = rs_store_reserve(sizeof *record);
    struct rs_rec_total *unnamed = record ? rs_total_reserve(RS_REC_CALL_TICKS, 0) : NULL;
    struct rs_core_thread *thread = unnamed ? calloc(1, sizeof *thread) : NULL;

    if (!thread)
        return NULL;
    thread->number = ++thread_count;
    thread->unnamed_calls = unnamed;
    thread->shared.record = record;
    thread->shared.cycle_clock = header->flags & RS_REC_FLAG_CYCLE_CLOCK;
    thread->shared.tracing = rs_recorder_settings.trace;
    record->first_ticks = rs_clock_ticks(thread->shared.cycle_clock);
    rs_store_publish(&record->head, RS_REC_THREAD, thread->number);
    rs_store_publish(&unnamed->head, RS_REC_TOTAL, thread->number);
    return thread;
}

static struct rs_core_thread *attach_thread(void)
{
    const struct rs_rec_header *header = rs_core_header();

    if (!header) {
        __atomic_store_n(&no_file, true, __ATOMIC_RELAXED);
        return NULL;
    }
    struct rs_core_thread *thread =
        ended_threads && thread_count >= SEPARATE_THREADS ? NULL : create_thread(header);
    if (!thread && ended_threads) {
        thread = ended_threads;
        ended_threads = thread->next_ended;
        thread->shared.inside = 0;
        thread->shared.look_ticks = 0;
        thread->usage = (struct rs_usage_state){thread->usage.record};
        rs_sites_forget_stack(thread);
    }
    if (!thread)
        return NULL;
    thread->shared.record->tid = (int32_t)syscall(SYS_gettid); /* glibc 2.28 has no gettid() */
    thread->shared.record->ended = 0;
    if (has_end_key)
        pthread_setspecific(end_key, thread);
    rs_this_thread = &thread->shared;
    return thread;
}

struct rs_core_thread *rs_core_thread(void)
{
    if (rs_this_thread)
        return rs_core_thread_of(rs_this_thread);
    if (__atomic_load_n(&no_file, __ATOMIC_RELAXED))
        return NULL;
    rs_core_lock();
    struct rs_core_thread *thread = attach_thread();
    rs_core_unlock();
    return thread;
}

struct rs_thread *rs_thread_attach(void)
{
    struct rs_core_thread *thread = rs_core_thread();

    return thread ? &thread->shared : NULL;
}

/* Small numbers make short items, so sites get them for as long as plenty are left for functions.
 */
uint32_t rs_threads_number_site(void)
{
    static uint32_t large_numbers;

    return function_count < RS_MAX_FUNCTIONS / 4 * 3 ? ++function_count
                                                     : RS_MAX_FUNCTIONS + large_numbers++;
}

static bool add_call_row(struct rs_core_thread *thread, struct rs_function *function)
{
    if (!function->index) {
        if (function_count + 1 == RS_MAX_FUNCTIONS)
            return false;
        function->name_id = rs_names_intern(function->name);
        __atomic_store_n(&function->index, ++function_count, __ATOMIC_RELEASE);
    }
    struct rs_rec_total **slot = &thread->shared.rows[function->index].calls;
    if (*slot)
        return true;
    struct rs_rec_total *row = rs_names_store() ? rs_total_reserve(RS_REC_CALL_TICKS, 0) : NULL;
    if (row) {
        row->name = function->name_id;
        row->backend = function->backend->name_id;
        row->function = function->index;
        rs_store_publish(&row->head, RS_REC_TOTAL, thread->number);
    }
    *slot = row ? row : thread->unnamed_calls;
    return true;
}

struct rs_thread *rs_thread_prepare(struct rs_function *function)
{
    struct rs_core_thread *thread = rs_core_thread();
    bool ready = false;

    if (thread) {
        if (thread->shared.inside & function->backend->bit)
            return NULL;
        rs_core_lock();
        ready = add_call_row(thread, function);
        thread->trace.communicates |= strcmp(function->backend->name, "mpi") == 0;
        thread->shared.tracing |=
            thread->trace.communicates && !thread->trace.is_paused && rs_course_is_on_host();
        rs_core_unlock();
    }
    if (!ready && !__atomic_load_n(&no_file, __ATOMIC_RELAXED))
        rs_recorder_lose(RS_REC_LOSS_CALLS, 1);
    return ready ? &thread->shared : NULL;
}

void rs_thread_calibrate(struct rs_thread *thread)
{
    double ns_per_tick = 1;

    if (thread != rs_this_thread) /* the call began before a fork */
        return;
    rs_core_lock();
    uint64_t sample_due = rs_clock_sample(rs_core_header(), false);
    struct rs_rec_clock_sample now = rs_clock_now(rs_core_header(), &ns_per_tick);
    int64_t until_point_ns = rs_course_advance(&now, ns_per_tick, thread->record);
    uint64_t point_due = now.ticks + (uint64_t)((double)until_point_ns / ns_per_tick);
    bool is_on_host = rs_course_is_on_host();
    rs_core_unlock();
    thread->calibrate_ticks = point_due < sample_due ? point_due : sample_due;
    rs_trace_advance(rs_core_thread_of(thread), now.wall_ns, is_on_host);
}

uint32_t rs_thread_hide(void)
{
    struct rs_thread *thread = rs_this_thread ? rs_this_thread : rs_thread_attach();
    uint32_t before = thread ? thread->inside : 0;

    if (thread)
        thread->inside = RS_THREAD_HIDDEN;
    return before;
}

void rs_thread_show(uint32_t before)
{
    if (rs_this_thread)
        rs_this_thread->inside = before;
}
