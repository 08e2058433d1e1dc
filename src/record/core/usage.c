/* record/core/usage.c: what each thread gets of the processors.
 *
 * A thread looks at its count of switches at the first start or end of a call after half a
 * millisecond. A longer time without a processor is thus noticed at the end of the very call, or
 * gap between calls, that it fell in. The thread's CPU clock is no use for this: reading it makes
 * the kernel end a turn that is used up, which would move the program's waits into ours. */
#include "record/core/core.h"
#include "record/core/places.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOOK_NS = 500000,
    LOOKS_BETWEEN_SURVEYS = 256,
    LONG_SLEEP_NS = 2000000,
    /* A shorter time says little about the rate of the cycle counter. */
    CLOCK_NOISE_NS = 10000
};

static int64_t cpu_ns_of(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * INT64_C(1000000000) +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * INT64_C(1000);
}

/* How long the thread has been ready without running; negative if the kernel does not say. The
 * C library's functions may be watched, and a thread can be cancelled in them. */
static int64_t read_delay_ns(void)
{
    char text[96] = "", *rest;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return -1;
    syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);

    int64_t delay_ns = strtoll(text + strcspn(text, " "), &rest, 10);
    return strtoll(rest, NULL, 10) > 0 ? delay_ns : -1; /* the count of its turns */
}

static uint64_t growth(int64_t *before, int64_t now)
{
    int64_t grown = now - *before;

    *before = now;
    return grown > 0 ? (uint64_t)grown : 0;
}

/* What changes rarely, or takes longer to ask for. */
static void survey(struct rs_usage_state *usage)
{
    struct rusage process = {0};
    cpu_set_t allowed;

    _Static_assert(sizeof allowed == sizeof usage->record->allowed, "a bit for each processor");
    if (getrusage(RUSAGE_SELF, &process) == 0)
        usage->record->process_cpu_ns += growth(&usage->process_cpu_ns, cpu_ns_of(&process));
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        memcpy(usage->record->allowed, &allowed, sizeof allowed);
}

static void account_for_delay(struct rs_usage_state *usage, bool in_call)
{
    struct rs_rec_usage *record = usage->record;
    int64_t delay_ns = usage->knows_delay ? read_delay_ns() : -1;

    if (delay_ns >= 0)
        *(in_call ? &record->preempted_in_calls_ns : &record->preempted_between_ns) +=
            growth(&usage->delay_ns, delay_ns);
}

/* Returns the time since the look before. */
static uint64_t update(struct rs_usage_state *usage, bool in_call, bool thoroughly)
{
    struct rs_rec_usage *record = usage->record;
    uint64_t span_ns = growth(&usage->host_ns, rs_clock_host_ns());
    struct rusage now;

    if (getrusage(RUSAGE_THREAD, &now) != 0)
        return span_ns;

    uint64_t voluntary = growth(&usage->voluntary, now.ru_nvcsw);
    uint64_t involuntary = growth(&usage->involuntary, now.ru_nivcsw);
    uint32_t change = rs_rec_change_begin(&record->head);
    record->span_ns += span_ns;
    record->cpu_ns += growth(&usage->cpu_ns, cpu_ns_of(&now));
    record->voluntary_switches += voluntary;
    record->involuntary_switches += involuntary;
    /* A thread that wakes may have to wait too, but one that sleeps often must not pay each time.
     */
    if (thoroughly || involuntary || (voluntary && span_ns > LONG_SLEEP_NS))
        account_for_delay(usage, in_call);
    if (thoroughly)
        survey(usage);
    rs_rec_change_end(&record->head, change);
    return span_ns;
}

static void restart(struct rs_core_thread *thread)
{
    struct rs_usage_state *usage = &thread->usage;
    struct rs_rec_usage *record = usage->record;
    struct rs_rec_usage fresh = {.tid = thread->shared.record->tid};

    rs_core_lock();
    fresh.processors = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    if (!record && (record = usage->record = rs_store_reserve(sizeof *record)))
        rs_store_publish(&record->head, RS_REC_USAGE, thread->number);
    rs_core_unlock();
    usage->is_stopped = !record;
    if (!record)
        return;
    usage->delay_ns = read_delay_ns();
    usage->knows_delay = usage->delay_ns >= 0;
    fresh.knows_preemption = usage->knows_delay;
    update(usage, false, true);
    memcpy(fresh.allowed, record->allowed, sizeof fresh.allowed);

    uint32_t change = rs_rec_change_begin(&record->head);
    memcpy(&record->head + 1, &fresh.head + 1, sizeof fresh - sizeof fresh.head);
    rs_rec_change_end(&record->head, change);
    usage->ticks = rs_clock_ticks(thread->shared.cycle_clock);
    if (rs_modules_have("libgomp"))
        rs_recorder_set_flag(RS_REC_FLAG_SILENT_OPENMP);
}

void rs_usage_restart(void)
{
    int error = errno;

    if (rs_this_thread)
        restart(rs_core_thread_of(rs_this_thread));
    errno = error;
}

void rs_usage_stop(void)
{
    struct rs_usage_state *usage =
        rs_this_thread ? &rs_core_thread_of(rs_this_thread)->usage : NULL;
    int error = errno;

    if (!usage || !usage->ticks || usage->is_stopped)
        return;
    update(usage, rs_this_thread->inside, true);
    usage->is_stopped = true;
    errno = error;
}

void rs_thread_look(struct rs_thread *shared, bool is_at_end)
{
    struct rs_core_thread *thread = rs_core_thread_of(shared);
    struct rs_usage_state *usage = &thread->usage;
    double ticks_a_ns = 1;
    int error = errno;

    if (shared != rs_this_thread) /* the call began before a fork */
        return;

    uint32_t inside = rs_thread_hide(); /* from the sampler */
    if (!usage->ticks && !usage->is_stopped) {
        restart(thread);
    } else if (!usage->is_stopped) {
        uint64_t span_ns =
            update(usage, is_at_end || inside, ++usage->looks % LOOKS_BETWEEN_SURVEYS == 0);
        uint64_t before = usage->ticks;

        usage->ticks = rs_clock_ticks(shared->cycle_clock);
        if (usage->ticks > before && span_ns > CLOCK_NOISE_NS)
            ticks_a_ns = (double)(usage->ticks - before) / (double)span_ns;
    }

    uint64_t now = rs_clock_ticks(shared->cycle_clock);
    if (is_at_end && now >= shared->calibrate_ticks)
        rs_thread_calibrate(shared);
    shared->look_ticks = now + (uint64_t)(LOOK_NS * ticks_a_ns);
    if (shared->look_ticks > shared->calibrate_ticks)
        shared->look_ticks = shared->calibrate_ticks;
    rs_thread_show(inside);
    errno = error;
}
