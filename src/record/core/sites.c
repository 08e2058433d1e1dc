/* record/core/sites.c: finds the row for the place in the program that a call comes from.
 *
 * Unwinding takes microseconds, so each thread remembers its walks: where on the stack every return
 * address lay. A later call from the same address and stack pointer reads only those words. The
 * walks form a tree, in a table keyed by a hash of all that was read so far. */
#include "record/core/core.h"
#include "record/core/places.h"
#include "record/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    MAX_SITES = 4096,
    MAX_ROWS = 8192,
    SITE_SLOTS = 2 * MAX_SITES,
    MAX_SITES_A_BACKEND = MAX_SITES / 2, /* so that Python's imports leave room for its calls */
    STEP_SLOTS = 1 << 17,
    MAX_FRESH_STARTS = 8,
    STUB_FRAMES = 8,
    BINDING_FRAMES = 24,
    MAX_FRAMES = RS_DEPTH_MAX + STUB_FRAMES,
    MAX_WALK = MAX_FRAMES + BINDING_FRAMES
};

uint64_t rs_site_salt;

/* ---- The process's sites ---- */

static struct site {
    uint64_t hash;
    uint32_t name, number;
} sites[SITE_SLOTS];
static uint32_t site_count, row_count, backend_site_counts[32];

void rs_sites_disown(void)
{
    if (site_count)
        memset(sites, 0, sizeof sites);
    memset(backend_site_counts, 0, sizeof backend_site_counts);
    site_count = row_count = 0;
}

struct frames {
    struct rs_rec_frame items[MAX_FRAMES];
    size_t count;
};

/* With the lock. Its name is 0 if there is no room. */
static struct site find_site(const struct rs_function *function, const struct frames *frames)
{
    uint64_t hash = function->index;

    for (const struct rs_rec_frame *frame = frames->items; frame < frames->items + frames->count;
         frame++) {
        hash = rs_place_mix(rs_place_mix(hash, frame->offset),
                            (uint64_t)frame->module << 32 | frame->line);
        hash = rs_place_mix(hash, (uint64_t)frame->file << 32 | frame->function);
    }

    size_t slot = hash % SITE_SLOTS, bytes = frames->count * sizeof *frames->items;
    while (sites[slot].name && sites[slot].hash != hash)
        slot = (slot + 1) % SITE_SLOTS;

    uint32_t *backend_count = &backend_site_counts[__builtin_ctz(function->backend->bit)];
    if (sites[slot].name || site_count == MAX_SITES || *backend_count == MAX_SITES_A_BACKEND)
        return sites[slot];

    struct rs_rec_site *record = rs_store_reserve(sizeof *record + bytes);
    if (record && (record->name = rs_names_add_alias(function->name))) {
        record->frame_count = (uint16_t)frames->count;
        record->depth = (uint16_t)rs_core_settings.depth;
        memcpy(record->frames, frames->items, bytes);
        rs_store_publish(&record->head, RS_REC_SITE, 0);
        sites[slot] = (struct site){hash, record->name, rs_threads_number_site()};
        site_count++;
        ++*backend_count;
    }
    return sites[slot];
}

/* Without room, the function's own row takes the calls. */
static struct rs_rec_total *row_for(struct rs_thread *thread, const struct rs_function *function,
                                    const struct frames *frames)
{
    rs_core_lock();
    struct site site = find_site(function, frames);
    rs_core_unlock();

    struct rs_row_key key = {{RS_REC_SITE, site.name}};
    struct rs_rec_total *row = site.name ? rs_row_find(key) : NULL;
    if (!row && site.name && site.number <= UINT16_MAX &&
        __atomic_fetch_add(&row_count, 1, __ATOMIC_RELAXED) < MAX_ROWS) {
        struct rs_rec_total model = {{RS_REC_TOTAL, sizeof model},
                                     .min = UINT64_MAX,
                                     .name = function->name_id,
                                     .backend = function->backend->name_id,
                                     .measure = RS_REC_CALL_TICKS,
                                     .device = RS_REC_NONE,
                                     .to_device = RS_REC_NONE,
                                     .function = site.number,
                                     .site = site.name};

        row = rs_row_add(key, &model.head);
    }
    if (!row)
        rs_recorder_lose(RS_REC_LOSS_SITES, 1);
    return row ? row : thread->rows[function->index].calls;
}

/* ---- Remembered walks ---- */

/* What to do next, kept in the low bits of an aligned address. */
enum next {
    TAKE_ROW,
    READ_STACK,
    READ_PYTHON,
};

struct rs_known_walks {
    size_t count, fresh_starts;
    struct step {
        uint64_t path;
        char *next; /* NULL in a free slot */
    } steps[STEP_SLOTS];
};

RS_INLINE struct step *step_of(struct rs_known_walks *walks, uint64_t path)
{
    size_t slot = path % STEP_SLOTS;

    while (walks->steps[slot].next && walks->steps[slot].path != path)
        slot = (slot + 1) % STEP_SLOTS;
    return &walks->steps[slot];
}

static bool is_full(const struct rs_known_walks *walks)
{
    return walks && walks->count > (size_t)STEP_SLOTS / 4 * 3;
}

static void remember(struct rs_known_walks *walks, uint64_t path, enum next next,
                     const void *address)
{
    struct step *step = step_of(walks, path);

    walks->count += !step->next;
    *step = (struct step){path, (char *)address + next};
}

void rs_sites_forget_stack(struct rs_core_thread *thread)
{
    free(thread->walks);
    thread->walks = NULL;
}

static __attribute__((noinline)) uint64_t read_python(uint64_t path)
{
    struct rs_python_place places[RS_DEPTH_MAX];
    size_t count = rs_python_places(places, (size_t)rs_core_settings.depth, false);

    for (size_t i = 0; i < count; i++)
        path = rs_place_mix(path, rs_python_hash(places[i]));
    return rs_place_mix(path, count);
}

/* NULL if this way is new. */
RS_INLINE struct rs_rec_total *follow(struct rs_known_walks *walks, uint64_t path)
{
    for (char *next; (next = step_of(walks, path)->next);) {
        if ((uintptr_t)next & READ_STACK)
            path = rs_place_mix(path, *(const uintptr_t *)(next - READ_STACK));
        else if ((uintptr_t)next & READ_PYTHON)
            path = read_python(path);
        else
            return (struct rs_rec_total *)next;
    }
    return NULL;
}

/* ---- Unwinding ---- */

struct walk {
    uintptr_t caller;
    size_t wanted;
    struct frames frames;
    bool is_in_python;
    bool has_begun;                   /* our own frames are behind it */
    bool can_be_remembered;           /* every return address was found on the stack */
    const uintptr_t *words[MAX_WALK]; /* those after `caller` */
    size_t word_count;
    uintptr_t frame_pointer; /* of the frame before */
};

/* False once the walk has all that it needs. */
static bool take_frame(struct walk *walk, uintptr_t return_address)
{
    struct rs_rec_frame frame;
    enum rs_code_role role = rs_modules_locate(return_address - 1, &frame);
    bool is_first = walk->frames.count == 0;

    if (is_first && (role == RS_CODE_BINDING || role == RS_CODE_RECORDER))
        return true;
    walk->is_in_python |= is_first && role == RS_CODE_PYTHON;
    walk->frames.items[walk->frames.count++] = frame;
    /* Python's line lies beyond any stub. */
    return walk->frames.count <
           (walk->is_in_python ? (size_t)rs_core_settings.depth : walk->wanted);
}

/* Where the frame before keeps the address at which this one goes on. */
static const uintptr_t *return_word(struct walk *walk, struct _Unwind_Context *context)
{
#if defined(__aarch64__)
    uintptr_t word = walk->frame_pointer + sizeof word, frame_end = _Unwind_GetCFA(context);

    walk->frame_pointer = _Unwind_GetGR(context, 29);
    if (word >= frame_end || word < (uintptr_t)walk)
        return NULL;
#else
    uintptr_t word = _Unwind_GetCFA(context) - sizeof word;

    (void)walk;
#endif
    return (const uintptr_t *)word; /* NOLINT(performance-no-int-to-ptr) */
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *state)
{
    const uintptr_t address_bits = ((uintptr_t)1 << 48) - 1; /* the others may hold a signature */
    struct walk *walk = state;
    uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t *word = return_word(walk, context);

    if (!walk->has_begun) {
        walk->has_begun = address == walk->caller;
        return _URC_NO_REASON;
    }
    if (!address || walk->word_count == MAX_WALK)
        return _URC_END_OF_STACK;
    walk->can_be_remembered &= word && (*word & address_bits) == address;
    walk->words[walk->word_count++] = word;
    return take_frame(walk, address) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void take_python_frames(struct frames *frames)
{
    struct rs_python_place places[RS_DEPTH_MAX];
    size_t count = rs_python_places(places, (size_t)rs_core_settings.depth, false);

    for (size_t i = 0; i < count; i++)
        frames->items[i] = rs_python_frame(places[i]);
    frames->count = count ? count : frames->count;
}

/* ---- The two together ---- */

static __attribute__((noinline)) struct rs_rec_total *explore(struct rs_thread *shared,
                                                              const struct rs_function *function,
                                                              const void *caller, uint64_t path)
{
    struct rs_core_thread *thread = rs_core_thread_of(shared);
    struct walk walk = {(uintptr_t)caller,
                        (size_t)rs_core_settings.depth + (function->has_stubs ? STUB_FRAMES : 0),
                        .can_be_remembered = true};

    rs_python_find();

    bool unwinds = take_frame(&walk, walk.caller);
    if (unwinds)
        _Unwind_Backtrace(visit_frame, &walk);
    if (walk.is_in_python)
        take_python_frames(&walk.frames);
    if (walk.frames.count == 0)
        rs_modules_locate(walk.caller - 1, &walk.frames.items[walk.frames.count++]);

    struct rs_rec_total *row = row_for(shared, function, &walk.frames);
    if (is_full(thread->walks)) {
        memset(thread->walks->steps, 0, sizeof thread->walks->steps);
        thread->walks->count = 0;
        thread->walks->fresh_starts++;
    }
    if (!walk.can_be_remembered ||
        (!thread->walks && !(thread->walks = calloc(1, sizeof *thread->walks))))
        return row;
    if (!unwinds && !walk.is_in_python) {
        remember(thread->walks, rs_place_mix(0, rs_site_tag(function->index, caller)), TAKE_ROW,
                 row);
        return row;
    }
    for (size_t i = 0; i < walk.word_count; i++) {
        remember(thread->walks, path, READ_STACK, walk.words[i]);
        path = rs_place_mix(path, *walk.words[i]);
    }
    if (walk.is_in_python) {
        remember(thread->walks, path, READ_PYTHON, row);
        path = read_python(path);
    }
    remember(thread->walks, path, TAKE_ROW, row);
    return row;
}

struct rs_rec_total *rs_site_row(struct rs_thread *thread, struct rs_function *function,
                                 const void *caller)
{
    struct rs_known_walks *walks = rs_core_thread_of(thread)->walks;
    uint64_t tag = rs_site_tag(function->index, caller), start = rs_place_mix(0, tag);
    uint64_t path = rs_place_mix(start, (uintptr_t)__builtin_frame_address(0));
    struct rs_rec_total *row = walks ? follow(walks, path) : NULL;

    if (row)
        return row;
    /* A site that is the caller itself does not depend on the stack. */
    if (walks && (row = follow(walks, start))) {
        *rs_recent_site(thread, caller) = (struct rs_recent_site){tag, row};
        return row;
    }
    /* A thread with more ways than fit would unwind at every call. */
    if (is_full(walks) && walks->fresh_starts == MAX_FRESH_STARTS) {
        rs_recorder_lose(RS_REC_LOSS_SITES, 1);
        return thread->rows[function->index].calls;
    }

    int error = errno;
    uint32_t inside = rs_thread_hide();
    row = explore(thread, function, caller, path);
    rs_thread_show(inside);
    errno = error;
    return row;
}
