/* record/recorder.h: what the recorder's core offers a back end.
 *
 * Every function may be called from any thread, leaves errno alone, and cannot fail: what cannot be
 * kept is counted as a loss. The process's file is made at the first thing recorded. */
#ifndef RS_RECORD_RECORDER_H
#define RS_RECORD_RECORDER_H

#include "record/format.h"

#include <time.h>

#define RS_EXPORT __attribute__((visibility("default")))
#define RS_INLINE static inline __attribute__((always_inline))
#define RS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* ---- Back ends and settings ---- */

/* One static object for each back end. Set `name`; the core fills in the rest. */
struct rs_backend {
    const char *name;
    uint32_t name_id;
    uint32_t bit;
};

struct rs_recorder_settings {
    bool trace;
    bool details;     /* -k */
    bool device_time; /* false: do not turn on the runtime's profiling */
};

/* Valid once rs_backend_start has returned. */
RS_EXPORT extern struct rs_recorder_settings rs_recorder_settings;

/* Call this first. If it returns false, this back end or this rank is not to be recorded: hand all
 * calls straight to the runtime and use nothing else here. */
RS_EXPORT bool rs_backend_start(struct rs_backend *backend);

/* Leaves a sentence in the recording, which every report shows as a warning. Repeats are dropped.
 */
RS_EXPORT void rs_backend_note(const struct rs_backend *backend, const char *text);

/* Prints one line on the program's stderr; only for when there will be no recording to put it in.
 */
RS_EXPORT void rs_recorder_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

RS_EXPORT void rs_recorder_lose(enum rs_rec_loss what, uint64_t count);

/* The id of a text, which is copied. It takes a lock, so keep the id; it stays valid after fork.
 * Once the table of names is full, new texts share the id of "[other names]". */
RS_EXPORT uint32_t rs_recorder_name(const char *text);

/* ---- Clocks ---- */

/* The clock to which device times must be aligned. */
static inline int64_t rs_clock_host_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

RS_INLINE uint64_t rs_clock_ticks(bool cycle_clock)
{
#if defined(__x86_64__)
    if (__builtin_expect(cycle_clock, 1))
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    if (__builtin_expect(cycle_clock, 1)) {
        uint64_t ticks;

        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    (void)cycle_clock;
    return (uint64_t)rs_clock_host_ns();
}

/* ---- Devices ---- */

/* `device` is the back end's own number for it, from 0. `uuid` may be NULL. */
RS_EXPORT void rs_device_describe(const struct rs_backend *backend, int32_t device, int32_t parent,
                                  const char *name, const char *uuid);

/* Bytes moved. Either end is a device, RS_REC_HOST, or RS_REC_NONE if it is unknown. */
struct rs_transfer {
    enum rs_rec_direction direction; /* 0: nothing is moved */
    int32_t from_device;
    int32_t to_device;
    uint64_t bytes;
};

/* Adds to the traffic of `name`. `detail` is its -k text, or NULL. */
RS_EXPORT void rs_traffic_add(const struct rs_backend *backend, uint32_t name, const char *detail,
                              const struct rs_transfer *transfer);

/* A kernel, copy or other command that has ended on a device. */
struct rs_device_command {
    enum rs_rec_measure measure; /* one of the _NS values */
    uint32_t name;
    const char *detail; /* its -k text, or NULL */
    int32_t device;
    uint32_t queue;
    int64_t start_ns; /* on the clock of rs_clock_host_ns */
    int64_t duration_ns;
    uint64_t launch_ticks;       /* rs_call.start_ticks of the call that launched it, or 0 */
    struct rs_transfer transfer; /* only labels the trace item: count it with rs_traffic_add */
    bool failed;
};

RS_EXPORT void rs_device_add(const struct rs_backend *backend,
                             const struct rs_device_command *command);

/* Ends a range that the program named, and that thread `tid` began. */
RS_EXPORT void rs_range_add(const struct rs_backend *backend, uint32_t name, int32_t tid,
                            uint64_t start_ticks);

/* ---- Calls ---- */

/* One static object for each wrapped function. Set the first two fields, and perhaps the last. */
struct rs_function {
    const char *name;
    struct rs_backend *backend;
    uint32_t index;
    uint32_t name_id; /* valid once rs_call_begin has returned true for it */
    bool has_stubs;   /* compilers put code of their own between the program's line and this call */
};

enum {
    RS_MAX_FUNCTIONS = 4096,
    RS_CACHE_SLOTS = 256
};

/* A thread's way into the file. It is here only so that calls can be counted inline. */
struct rs_thread {
    struct rs_rec_thread *record;
    uint32_t inside; /* the bits of the back ends that have a call open */
    bool cycle_clock;
    bool tracing;
    uint64_t look_ticks;      /* when rs_thread_look is next due */
    uint64_t calibrate_ticks; /* when the next clock sample is due */
    struct rs_rec_trace *trace;
    uint32_t trace_used_words;
    uint32_t trace_room_words;
    uint32_t trace_repeat_end; /* where the latest lone repeat in `trace` ends, or 0 */
    uint64_t trace_end_ticks;  /* of the latest call in `trace`, or 0 */
    uint64_t launch_ticks;     /* the start of its latest kernel launch, if a back end says */
    /* Direct-mapped caches. An entry is only a guess, to be checked. */
    uint32_t recent_messages[RS_CACHE_SLOTS]; /* one more than an offset in `trace` */
    struct rs_rec_link *recent_links[RS_CACHE_SLOTS];
    struct rs_recent_site {
        uint64_t tag;
        struct rs_rec_total *row;
    } recent_sites[RS_CACHE_SLOTS];
    struct rs_function_rows {
        struct rs_rec_total *calls;
        struct rs_rec_total *traffic[2];
        struct rs_rec_collective *recent_collective;
    } rows[RS_MAX_FUNCTIONS];
};

RS_EXPORT extern _Thread_local struct rs_thread *rs_this_thread
    __attribute__((tls_model("initial-exec")));

/* A call in progress, on the wrapper's stack. */
struct rs_call {
    struct rs_thread *thread;
    struct rs_function *function;
    struct rs_rec_total *row; /* of its function and site */
    uint32_t was_inside;
    bool failed;
    uint64_t start_ticks;
    uint64_t ticks; /* its duration, once it has stopped */
};

/* Until rs_thread_show, what the calling thread does is ours and not the program's. Pass on what
 * this returns. */
#define RS_THREAD_HIDDEN UINT32_MAX
RS_EXPORT uint32_t rs_thread_hide(void);
RS_EXPORT void rs_thread_show(uint32_t before);

/* The calling thread, for what is recorded outside a call. NULL if it has no place in a file. */
RS_EXPORT struct rs_thread *rs_thread_attach(void);

/* The slow halves of the inline functions below. */
RS_EXPORT struct rs_thread *rs_thread_prepare(struct rs_function *function);
RS_EXPORT void rs_thread_calibrate(struct rs_thread *thread);
RS_EXPORT void rs_thread_look(struct rs_thread *thread, bool is_at_end);
RS_EXPORT struct rs_rec_total *rs_site_row(struct rs_thread *thread, struct rs_function *function,
                                           const void *caller);
RS_EXPORT bool rs_trace_extend(struct rs_thread *thread);
RS_EXPORT void rs_function_add_detail(const struct rs_function *function, const char *detail,
                                      uint64_t ticks, bool failed);

RS_INLINE void rs_total_add(struct rs_rec_total *row, uint64_t amount, bool failed)
{
    uint32_t change = rs_rec_change_begin(&row->head);
    row->count++;
    if (RS_UNLIKELY(failed)) {
        row->errors++;
        row->error_total += amount;
    } else {
        row->total += amount;
        if (RS_UNLIKELY(amount < row->min))
            row->min = amount;
        if (RS_UNLIKELY(amount > row->max))
            row->max = amount;
    }
    rs_rec_change_end(&row->head, change);
}

/* Room for one item of the trace, or NULL if it must be dropped. Follow it with rs_trace_commit. */
RS_INLINE void *rs_trace_reserve(struct rs_thread *thread, uint32_t words)
{
    if (RS_UNLIKELY(thread->trace_used_words + words > thread->trace_room_words) &&
        !rs_trace_extend(thread))
        return NULL;
    return thread->trace->words + thread->trace_used_words;
}

RS_INLINE void rs_trace_commit(struct rs_thread *thread, uint32_t words)
{
    thread->trace_used_words += words;
    __atomic_store_n(&thread->trace->used_words, thread->trace_used_words, __ATOMIC_RELEASE);
}

/* It changes when a library is unloaded, since its addresses may then be given to another. */
RS_EXPORT extern uint64_t rs_site_salt;

RS_INLINE uint64_t rs_site_tag(uint32_t index, const void *caller)
{
    return ((uintptr_t)caller ^ (uint64_t)index << 48) +
           __atomic_load_n(&rs_site_salt, __ATOMIC_RELAXED);
}

RS_INLINE struct rs_recent_site *rs_recent_site(struct rs_thread *thread, const void *caller)
{
    return &thread->recent_sites[(uint32_t)(uintptr_t)caller * 0x9e3779b1u >> 24];
}

/* The name to store wherever a call is described. It also tells the site. */
RS_INLINE uint32_t rs_call_name(const struct rs_call *call)
{
    return call->row->site ? call->row->site : call->function->name_id;
}

/* Starts timing. False means: just call the real function, and do not end the call. That is so
 * when this back end already has a call open on this thread, or when there is no file.
 * `caller` is the wrapper's return address, or NULL to keep no site. */
RS_INLINE bool rs_call_begin_at(struct rs_call *call, struct rs_function *function,
                                const void *caller)
{
    struct rs_thread *thread = rs_this_thread;
    uint32_t index = __atomic_load_n(&function->index, __ATOMIC_RELAXED);

    if (RS_UNLIKELY(!thread || !thread->rows[index].calls)) {
        thread = rs_thread_prepare(function);
        if (!thread)
            return false;
        index = function->index;
    }
    uint32_t inside = thread->inside;
    if (RS_UNLIKELY(inside & function->backend->bit))
        return false;
    struct rs_rec_total *row = thread->rows[index].calls;
    if (caller) {
        const struct rs_recent_site *recent = rs_recent_site(thread, caller);

        row = RS_LIKELY(recent->tag == rs_site_tag(index, caller))
                  ? recent->row
                  : rs_site_row(thread, function, caller);
    }
    *call = (struct rs_call){thread, function, row, inside};
    call->start_ticks = rs_clock_ticks(thread->cycle_clock);
    if (RS_UNLIKELY(call->start_ticks >= thread->look_ticks)) {
        rs_thread_look(thread, false);
        call->start_ticks = rs_clock_ticks(thread->cycle_clock);
    }
    thread->inside = inside | function->backend->bit;
    if (__builtin_expect(!inside, 1)) {
        struct rs_rec_thread *record = thread->record;

        uint32_t change = rs_rec_change_begin(&record->head);
        record->start_ticks = call->start_ticks;
        record->end_ticks = 0;
        record->name = rs_call_name(call);
        record->group = 0;
        record->peer = RS_REC_NONE;
        record->tag = RS_REC_NONE;
        rs_rec_change_end(&record->head, change);
    }
    return true;
}

RS_INLINE bool rs_call_begin(struct rs_call *call, struct rs_function *function)
{
    return rs_call_begin_at(call, function, NULL);
}

RS_INLINE void rs_call_trace(const struct rs_call *call)
{
    struct rs_thread *thread = call->thread;
    uint64_t *item = rs_trace_reserve(thread, 3), function = call->row->function;

    if (!item)
        return;
    uint64_t gap = call->start_ticks - thread->trace_end_ticks;
    uint32_t words = 1;
    thread->trace_end_ticks = call->start_ticks + call->ticks;
    if (RS_LIKELY((gap | call->ticks | function << 6) < RS_REC_SHORT_LIMIT && !call->failed)) {
        item[0] = RS_REC_ITEM_SHORT_CALL | 1 << 8 | function << RS_REC_SHORT_FUNCTION_SHIFT |
                  gap << RS_REC_SHORT_GAP_SHIFT | call->ticks << RS_REC_SHORT_TICKS_SHIFT;
    } else {
        /* A struct rs_rec_call_item. */
        words = call->ticks >> 32 ? 3 : 2;
        item[0] = (call->failed ? RS_REC_ITEM_FAILED_CALL : RS_REC_ITEM_CALL) | words << 8 |
                  function << 16 | call->ticks << 32;
        item[1] = call->start_ticks;
        item[2] = call->ticks >> 32;
    }
    rs_trace_commit(thread, words);
}

/* Stops timing and counts the call. This back end's calls stay hidden until rs_call_leave. */
RS_INLINE void rs_call_stop(struct rs_call *call, bool failed)
{
    struct rs_thread *thread = call->thread;
    uint64_t now = rs_clock_ticks(thread->cycle_clock);

    /* A thread that moves to another core can see the counter step back a little. */
    call->ticks = RS_UNLIKELY(now < call->start_ticks) ? 0 : now - call->start_ticks;
    call->failed = failed;
    if (__builtin_expect(!call->was_inside, 1))
        __atomic_store_n(&thread->record->end_ticks, now, __ATOMIC_RELAXED);
    rs_total_add(call->row, call->ticks, failed);
    if (thread->tracing)
        rs_call_trace(call);
    if (RS_UNLIKELY(now >= thread->look_ticks))
        rs_thread_look(thread, true);
}

RS_INLINE void rs_call_leave(const struct rs_call *call)
{
    call->thread->inside = call->was_inside;
}

RS_INLINE void rs_call_end(struct rs_call *call, bool failed)
{
    rs_call_stop(call, failed);
    rs_call_leave(call);
}

/* Counts a stopped call again under its -k text. Build the text only if settings.details is set. */
RS_INLINE void rs_call_add_detail(const struct rs_call *call, const char *detail)
{
    rs_function_add_detail(call->function, detail, call->ticks, call->failed);
}

/* ---- Files ---- */

/* Says that POSIX I/O is watched, so that a recording without any has had none. */
RS_EXPORT void rs_files_announce(void);

/* The id of a file's path. Beyond a cap, new paths share that of "[other files]". */
RS_EXPORT uint32_t rs_file_name(const char *path);

/* Counts a stopped call for a file. */
RS_EXPORT void rs_file_add(const struct rs_call *call, uint32_t path, enum rs_rec_access access,
                           uint64_t bytes);

/* Whether file I/O on this thread is now the program's own, and a part of its run. */
RS_EXPORT bool rs_thread_may_record_io(void);

/* ---- The use of processors ---- */

/* Leave the start and the end of a communication library out of the calling thread's usage. */
RS_EXPORT void rs_usage_restart(void);
RS_EXPORT void rs_usage_stop(void);

#endif
