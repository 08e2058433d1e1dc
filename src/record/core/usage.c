/* record/core/usage.c: what each thread gets of the processors.
 *
 * A thread looks at its CPU clock at the first start or end of a call after half a millisecond. A
 * longer time without a processor is thus noticed at the end of the very call, or gap between
 * calls, that it fell in. */
#include "record/core/core.h"
#include "record/core/places.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LOOK_NS = 500000,
    LOOKS_BETWEEN_SURVEYS = 256,
    /* The two clocks, read one after the other, differ by less. */
    CLOCK_NOISE_NS = 10000
};

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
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
    cpu_set_t allowed;

    _Static_assert(sizeof allowed == sizeof usage->record->allowed, "a bit for each processor");
    usage->record->process_cpu_ns +=
        growth(&usage->process_cpu_ns, read_clock(CLOCK_PROCESS_CPUTIME_ID));
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        memcpy(usage->record->allowed, &allowed, sizeof allowed);
}

/* Without any switch the time went to a hypervisor, and with both kinds it may have been sleep. */
static void account_for_absence(struct rs_usage_state *usage, uint64_t absent_ns, bool in_call)
{
    struct rs_rec_usage *record = usage->record;
    struct rusage now;

    if (getrusage(RUSAGE_THREAD, &now) != 0)
        return;

    uint64_t voluntary = growth(&usage->voluntary, now.ru_nvcsw);
    uint64_t involuntary = growth(&usage->involuntary, now.ru_nivcsw);
    record->voluntary_switches += voluntary;
    record->involuntary_switches += involuntary;
    if (voluntary && !in_call)
        record->asleep_between_ns += absent_ns;
    else if (involuntary && !voluntary)
        *(in_call ? &record->preempted_in_calls_ns : &record->preempted_between_ns) += absent_ns;
}

/* Returns the time since the look before. */
static uint64_t update(struct rs_usage_state *usage, bool in_call, bool thoroughly)
{
    struct rs_rec_usage *record = usage->record;
    /* Reading the CPU clock can end the thread's turn, which must not fall between two looks. */
    uint64_t cpu_ns = growth(&usage->cpu_ns, read_clock(CLOCK_THREAD_CPUTIME_ID));
    uint64_t span_ns = growth(&usage->host_ns, rs_clock_host_ns());
    uint32_t change = rs_rec_change_begin(&record->head);

    record->span_ns += span_ns;
    record->cpu_ns += cpu_ns;
    if (thoroughly || span_ns > cpu_ns + CLOCK_NOISE_NS)
        account_for_absence(usage, span_ns > cpu_ns ? span_ns - cpu_ns : 0, in_call);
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
    if (!usage->ticks && !usage->is_stopped) {
        restart(thread);
    } else if (!usage->is_stopped) {
        uint64_t span_ns =
            update(usage, is_at_end || shared->inside, ++usage->looks % LOOKS_BETWEEN_SURVEYS == 0);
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
    errno = error;
}
