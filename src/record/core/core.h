/* record/core/core.h: what the files of the core share. */
#ifndef RS_RECORD_CORE_CORE_H
#define RS_RECORD_CORE_CORE_H

#include "record/communication.h"

#include <limits.h>
#include <stddef.h>

/* ---- settings.c ---- */

struct rs_core_settings {
    char folder[PATH_MAX]; /* absolute; empty if nothing is to be recorded */
    char stage_folder[PATH_MAX];
    int64_t stage; /* 1 always, 0 never, -1 by file system */
    int64_t stage_ms;
    int64_t trace_bytes;
    int64_t detail_rows;
    int64_t depth;
    int32_t rank;
    int32_t world_size;
    bool some_ranks;
    bool system_clock;
    bool samples;
};

extern struct rs_core_settings rs_core_settings;

void rs_settings_load(void);
bool rs_settings_select(const char *backend);

/* ---- process.c ---- */

/* The lock behind every slow path. While it is held, errno is saved and cancellation is off. */
void rs_core_lock(void);
void rs_core_unlock(void);

/* With the lock: this process's header, or NULL if it cannot have a file. The first call makes it.
 */
struct rs_rec_header *rs_core_header(void);

/* ---- clock.c, with the lock ---- */

/* Chooses the clock and takes the first samples. */
void rs_clock_start(struct rs_rec_header *header);

/* Takes a sample if one is due, or if it is the last; returns when the next one is. */
uint64_t rs_clock_sample(struct rs_rec_header *header, bool last);

/* The clocks as they are now, and the rate of the ticks so far. */
struct rs_rec_clock_sample rs_clock_now(const struct rs_rec_header *header, double *ns_per_tick);

/* ---- store.c, with the lock ---- */

/* Makes and maps the file. NULL, after a complaint, if that fails. */
struct rs_rec_header *rs_store_open(void);

/* A zeroed record of at least `bytes` that readers pass over until it is published, or NULL. */
void *rs_store_reserve(size_t bytes);

/* The same in a mapping of its own, so that a trace never takes the room that counters have. */
void *rs_store_reserve_apart(size_t bytes);

void rs_store_publish(struct rs_rec_head *record, enum rs_rec_type type, uint32_t thread);

/* In a forked child: cuts every tie to the parent's file. */
void rs_store_disown(void);

/* A mapped stretch of the file. The list only grows, and may be walked without the lock. */
struct rs_extent {
    struct rs_extent *next;
    char *start;
    size_t bytes;
    uint64_t offset;
    bool copied_for_good, holds_latest; /* belong to stage.c */
};

/* How large this process may make a file; going beyond would raise SIGXFSZ. */
uint64_t rs_store_size_limit(void);

/* ---- stage.c ---- */

bool rs_stage_is_needed(const char *folder);

/* Starts copying the file at `staged`, mapped as `extents`, to `target`. */
void rs_stage_start(struct rs_extent *extents, const char *staged, const char *target);

/* Makes the last copy. Without the lock. */
void rs_stage_finish(void);
void rs_stage_disown(void);

/* ---- helpers.c ---- */

/* Starts a thread of our own, which gets none of the program's signals. */
void rs_helper_start(void *(*run)(void *), const char *name);

/* Every helper's name starts so. */
#define RS_HELPER_PREFIX "rankscope-"

/* A program whose main thread left by pthread_exit ends with its last thread, ours included. */
bool rs_helpers_are_alone(void);
void rs_helpers_disown(void);

/* Reads the start of a small file, such as one in /proc. The text is empty if that fails. */
void rs_helper_read(const char *path, char *text, size_t size);

/* ---- names.c, with the lock ---- */

uint32_t rs_names_intern(const char *text);

/* A new id, even for a text that has one. 0 if there is no room. */
uint32_t rs_names_add_alias(const char *text);

/* Writes the names and devices that the file does not have yet. False if some found no room. */
bool rs_names_store(void);
void rs_names_disown(void);

/* ---- rows.c ---- */

struct rs_row_key {
    uint64_t words[3];
};

/* A thread's rows by key, in open addressing. */
struct rs_row_map {
    struct rs_row_entry {
        struct rs_row_key key;
        void *row;
    } * entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

void rs_rows_disown(void);

/* The calling thread's row for a key, or NULL. */
void *rs_row_find(struct rs_row_key key);

/* Stores a copy of `model` as that row. NULL if there is no room. Without the lock. */
void *rs_row_add(struct rs_row_key key, const struct rs_rec_head *model);

/* ---- usage.c ---- */

struct rs_usage_state {
    struct rs_rec_usage *record; /* NULL until the first look, or without room */
    bool is_stopped, knows_delay;
    uint32_t looks;
    /* At the latest look. */
    uint64_t ticks;
    int64_t host_ns, cpu_ns, process_cpu_ns, delay_ns, voluntary, involuntary;
};

/* ---- sites.c, modules.c, sampler.c ---- */

struct rs_core_thread;

/* For a thread that takes over the rows of another. */
void rs_sites_forget_stack(struct rs_core_thread *thread);
void rs_sites_disown(void);
void rs_modules_disown(void);

/* With the lock, once the file is there. */
void rs_sampler_start(void);
void rs_sampler_finish(void);
void rs_sampler_disown(void);

/* ---- course.c, with the lock ---- */

/* Shows it each record that is published. */
void rs_course_meet(const struct rs_rec_head *record);

/* Adds a point if one is due, and returns the nanoseconds until the next is. `caller` is the record
 * of the calling thread, or NULL at exit. */
int64_t rs_course_advance(const struct rs_rec_clock_sample *now, double ns_per_tick,
                          const struct rs_rec_thread *caller);

/* Whether the process calls MPI and has no device, so that its latest calls say all. */
bool rs_course_is_on_host(void);
void rs_course_disown(void);

/* ---- trace.c ---- */

struct rs_thread_trace {
    struct rs_latest_chunk *latest; /* the one that it writes to, or NULL */
    uint32_t chunk_bytes;
    uint32_t serial;          /* of its next chunk */
    int64_t turn, turn_bytes; /* the stretch of wall time that it is in, and its items there */
    bool communicates, is_full, is_paused, owes_tallies;
};

/* Starts, resumes or ends the keeping of the thread's latest calls, between a call's item and its
 * messages. Without the lock. */
void rs_trace_advance(struct rs_core_thread *thread, int64_t wall_ns, bool is_on_host);
void rs_trace_disown(void);

/* ---- thread.c ---- */

struct rs_core_thread {
    struct rs_row_map map;
    struct rs_rec_total *unnamed_calls;
    struct rs_core_thread *next_ended;
    struct rs_known_walks *walks; /* belongs to sites.c */
    struct rs_usage_state usage;
    uint32_t number;
    struct rs_thread_trace trace;
    struct rs_thread shared;
};

static inline struct rs_core_thread *rs_core_thread_of(struct rs_thread *thread)
{
    return (struct rs_core_thread *)((char *)thread - offsetof(struct rs_core_thread, shared));
}

/* The calling thread, or NULL if it has no place in a file. Without the lock. */
struct rs_core_thread *rs_core_thread(void);

/* With the lock: an unpublished row with no amounts yet, or NULL. */
struct rs_rec_total *rs_total_reserve(enum rs_rec_measure measure, uint32_t buckets);

/* With the lock: a number by which trace items can know the calls of one site. */
uint32_t rs_threads_number_site(void);

void rs_threads_start(void);
void rs_threads_disown(void);

/* ---- groups.c ---- */

void rs_groups_disown(void);

#endif
