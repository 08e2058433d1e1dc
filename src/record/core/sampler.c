/* record/core/sampler.c: samples what every thread does between calls.
 *
 * Each thread gets a timer on its own CPU clock, so a thread that sleeps gets no signal. The kernel
 * sends the signal on the way back to the program's code, so no system call is interrupted. That
 * holds only while the signal is never blocked: a pending one would end a later pselect or sigwait.
 * So it is one that the C library keeps for itself, and lets no program block, catch or wait for.
 *
 * The handler only queues an address; a helper thread finds new threads, and adds the queue to
 * rows. */
#include "record/core/core.h"
#include "record/core/places.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    /* glibc's SIGSETXID, with which it has all threads follow a change of user. */
    SAMPLE_SIGNAL = __SIGRTMIN + 1,
    SAMPLE_NS = 10000000,
    ROUND_NS = 125000000,
    FIRST_ROUND_NS = 2000000,
    ROUNDS_BETWEEN_CHECKS = 8,
    QUEUE_SLOTS = 1 << 13,
    MAX_THREADS = 1024,
    MAX_ROWS = 1 << 16
};

static struct rs_backend backend = {"sample"};

static struct sample {
    _Atomic uint32_t periods; /* 0 while the slot is free; stored last */
    int32_t tid;
    uintptr_t address;
    struct rs_python_place python;
} queue[QUEUE_SLOTS];

static _Atomic uint64_t queued, taken, dropped;

static struct sampler {
    pthread_mutex_t lock; /* for all the rest */
    _Atomic bool is_running;
    struct watched {
        int32_t tid;
        bool is_seen, has_timer;
        int64_t cpu_ns; /* at the round before */
        timer_t timer;
    } threads[MAX_THREADS];
    size_t thread_count, row_count;
} sampler = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- The handler ---- */

typedef void signal_handler(int, siginfo_t *, void *);

static signal_handler *_Atomic library_handler;

static uintptr_t address_of(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
    uint64_t at = queued;
    int error = errno;

    if (info->si_code != SI_TIMER) {
        library_handler(signal, info, context);
        return;
    }
    if (rs_this_thread && rs_this_thread->inside)
        return;
    do {
        if (at - taken >= QUEUE_SLOTS) {
            dropped++;
            return;
        }
    } while (!atomic_compare_exchange_weak(&queued, &at, at + 1));

    struct sample *sample = &queue[at % QUEUE_SLOTS];
    sample->tid = info->si_value.sival_int;
    sample->address = address_of(context);
    sample->python.code = NULL;
    rs_python_places(&sample->python, 1, true);
    sample->periods = 1 + (uint32_t)(info->si_overrun > 0 ? info->si_overrun : 0);
    errno = error;
}

/* The C library has installed its own handler by the time that a second thread runs. Its sigaction
 * refuses this signal. */
static bool install_handler(void)
{
    struct {
        signal_handler *handler;
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {0};

    syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler == take_sample) /* from before a fork */
        return true;
    if (!(action.flags & SA_SIGINFO))
        return false;
    library_handler = action.handler;
    action.handler = take_sample;
    action.flags |= SA_RESTART | SA_ONSTACK;
    return syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}

/* ---- From the queue to rows ---- */

static struct rs_rec_samples *row_at(int32_t tid, struct rs_rec_frame frame)
{
    struct rs_row_key key = {
        {(uint64_t)tid << 32 | RS_REC_SAMPLES, (uint64_t)frame.module << 32 | frame.file,
         frame.module ? frame.offset : (uint64_t)frame.function << 32 | frame.line}};
    struct rs_rec_samples *row = rs_row_find(key);
    struct rs_rec_samples model = {{RS_REC_SAMPLES, sizeof model}, tid, .frame = frame};

    if (row || sampler.row_count == MAX_ROWS)
        return row;
    sampler.row_count++;
    return rs_row_add(key, &model.head);
}

static void add_sample(const struct sample *sample)
{
    struct rs_rec_frame frame, python = {0};
    enum rs_code_role role = rs_modules_locate(sample->address, &frame);

    /* A wrapper runs a little before its call opens, and after it has ended. */
    if (role == RS_CODE_RECORDER)
        return;
    /* What the interpreter, a package or the C library does for Python code counts as that code's.
     */
    if (sample->python.code && (role != RS_CODE_PROGRAM || !frame.module))
        python = rs_python_frame(sample->python);

    struct rs_rec_samples *row = row_at(sample->tid, python.file ? python : frame);
    if (row) {
        uint32_t change = rs_rec_change_begin(&row->head);
        row->count += sample->periods;
        row->ns += (uint64_t)sample->periods * SAMPLE_NS;
        rs_rec_change_end(&row->head, change);
    }
    dropped += !row;
}

static void drain(void)
{
    for (struct sample *sample; (sample = &queue[taken % QUEUE_SLOTS])->periods; taken++) {
        add_sample(sample);
        sample->periods = 0;
    }
    if (dropped)
        rs_recorder_lose(RS_REC_LOSS_SAMPLES, atomic_exchange(&dropped, 0));
}

/* ---- Timers ---- */

/* As pthread_getcpuclockid makes it. */
static clockid_t cpu_clock_of(int32_t tid)
{
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

/* Not the recorder's own threads, nor one that went past the C library to block the signal. */
static bool may_sample(int32_t tid)
{
    char path[64], status[8192];

    snprintf(path, sizeof path, "/proc/self/task/%d/status", tid);
    rs_helper_read(path, status, sizeof status);

    const char *mask = strstr(status, "\nSigBlk:");
    return mask && !strstr(status, "Name:\t" RS_HELPER_PREFIX) &&
           !(strtoull(mask + strlen("\nSigBlk:"), NULL, 16) >> (SAMPLE_SIGNAL - 1) & 1);
}

static void start_timer_if_busy(struct watched *thread)
{
    struct sigevent event = {.sigev_value.sival_int = thread->tid,
                             .sigev_signo = SAMPLE_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = thread->tid};
    struct timespec now = {0}, period = {0, SAMPLE_NS};
    int64_t before_ns = thread->cpu_ns;

    clock_gettime(cpu_clock_of(thread->tid), &now);
    thread->cpu_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (thread->cpu_ns - before_ns < SAMPLE_NS / 10 || !may_sample(thread->tid))
        return;
    thread->has_timer = timer_create(cpu_clock_of(thread->tid), &event, &thread->timer) == 0;
    if (thread->has_timer)
        timer_settime(thread->timer, 0, &(struct itimerspec){period, period}, NULL);
}

/* NULL if there are too many. */
static struct watched *watched_thread(int32_t tid)
{
    for (size_t i = 0; i < sampler.thread_count; i++)
        if (sampler.threads[i].tid == tid)
            return &sampler.threads[i];
    if (sampler.thread_count == MAX_THREADS)
        return NULL;
    sampler.threads[sampler.thread_count] = (struct watched){tid};
    return &sampler.threads[sampler.thread_count++];
}

static void drop_unseen_threads(void)
{
    for (size_t i = sampler.thread_count; i-- > 0;) {
        struct watched *thread = &sampler.threads[i];

        if (!thread->is_seen && thread->has_timer)
            timer_delete(thread->timer);
        if (!thread->is_seen)
            *thread = sampler.threads[--sampler.thread_count];
        thread->is_seen = false;
    }
}

static void watch_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");

    if (!tasks)
        return;
    for (const struct dirent *task; (task = readdir(tasks));) {
        int32_t tid = (int32_t)strtol(task->d_name, NULL, 10);
        struct watched *thread = tid > 0 ? watched_thread(tid) : NULL;

        if (thread && !thread->has_timer)
            start_timer_if_busy(thread);
        if (thread)
            thread->is_seen = true;
    }
    closedir(tasks);
    drop_unseen_threads();
}

/* ---- The helper ---- */

/* Older kernels send the signal from the timer's interrupt, even to a thread about to sleep. Some
 * distributions have carried the change back. */
static bool kernel_waits_for_return(void)
{
    struct utsname system = {0};
    char *minor, *line = NULL;
    size_t size = 0;
    bool found = false;

    uname(&system);
    long major = strtol(system.release, &minor, 10);
    if (major > 5 || (major == 5 && strtol(minor + 1, NULL, 10) >= 16))
        return true;

    FILE *symbols = fopen("/proc/kallsyms", "re");
    while (symbols && !found && getline(&line, &size, symbols) > 0)
        found = strstr(line, " posix_cpu_timers_work");
    free(line);
    if (symbols)
        fclose(symbols);
    return found;
}

static void do_round(void)
{
    pthread_mutex_lock(&sampler.lock);
    drain();
    if (sampler.is_running)
        watch_threads();
    else
        drop_unseen_threads();
    pthread_mutex_unlock(&sampler.lock);
}

static void *run(void *unused)
{
    rs_thread_hide();
    backend.name_id = rs_recorder_name(backend.name);
    if (!kernel_waits_for_return()) {
        rs_backend_note(&backend,
                        "nothing was sampled: on this kernel the timers would make the "
                        "program's system calls fail. Sampling needs Linux 5.10, or 5.16 on Arm");
        sampler.is_running = false;
    } else if (!install_handler()) {
        rs_backend_note(&backend, "nothing was sampled: the C library has no signal to spare");
        sampler.is_running = false;
    }
    if (sampler.is_running)
        rs_recorder_set_flag(RS_REC_FLAG_SAMPLED);
    rs_python_find();
    /* It stays to the end even when it has stopped sampling, since helpers leave together. */
    for (long round = 1, pause_ns = FIRST_ROUND_NS;
         round % ROUNDS_BETWEEN_CHECKS || !rs_helpers_are_alone(); round++) {
        if (rs_this_thread)
            do_round();
        nanosleep(&(struct timespec){0, pause_ns}, NULL);
        pause_ns = 2 * pause_ns < ROUND_NS ? 2 * pause_ns : ROUND_NS;
    }
    return unused;
}

void rs_sampler_start(void)
{
    sampler.is_running = true;
    rs_helper_start(run, RS_HELPER_PREFIX "timer");
}

void rs_sampler_finish(void)
{
    if (!rs_core_settings.samples)
        return;

    uint32_t inside = rs_thread_hide();
    sampler.is_running = false;
    if (rs_this_thread)
        do_round();
    rs_thread_show(inside);
}

/* A child inherits no timers. */
void rs_sampler_disown(void)
{
    if (!rs_core_settings.samples)
        return;
    sampler = (struct sampler){.lock = PTHREAD_MUTEX_INITIALIZER};
    memset(queue, 0, sizeof queue);
    queued = taken = dropped = 0;
}
