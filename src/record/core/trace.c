/* record/core/trace.c: hands threads room for trace items.
 *
 * With --trace, half the cap keeps the first items, and the other half goes round to keep the
 * latest. Without, only a small ring of the latest is kept. A thread that fills it within one
 * *turn* of the wall clock pauses until the next, so that a tight loop pays almost nothing. */
#include "record/core/core.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    FIRST_CHUNK_BYTES = 16 << 10,
    LARGEST_CHUNK_BYTES = 2 << 20,
    SMALLEST_CHUNK_BYTES = 4 << 10,
    DEFAULT_RING_BYTES = 2 << 20,
    CHUNKS_A_RING = 32,
    TURN_NS = 1 << 29,
    /* A thread with more peers would fill its chunks with their counts. */
    TALLIES_MAX = 128,
};

struct rs_latest_chunk {
    struct rs_rec_trace *chunk;
    struct rs_latest_chunk *next;
};

static struct room {
    int64_t first_bytes, ring_bytes;         /* granted so far */
    struct rs_latest_chunk *oldest, *newest; /* of those that no thread writes to */
} room;

void rs_trace_disown(void)
{
    room = (struct room){0};
}

static int64_t ring_limit_bytes(void)
{
    int64_t half = rs_core_settings.trace_bytes / 2;

    return rs_recorder_settings.trace ? half - half % SMALLEST_CHUNK_BYTES : DEFAULT_RING_BYTES;
}

/* ---- With the lock ---- */

/* One call for the whole chunk costs much less than a fault for each page. */
static void prefault(struct rs_rec_trace *chunk)
{
#ifdef MADV_POPULATE_WRITE
    int error = errno;

    madvise(chunk, chunk->head.bytes, MADV_POPULATE_WRITE);
    errno = error;
#else
    (void)chunk;
#endif
}

/* Each of a thread's chunks is twice its last. */
static struct rs_rec_trace *reserve(struct rs_core_thread *thread, int64_t most_bytes)
{
    int64_t bytes = thread->trace.chunk_bytes ? thread->trace.chunk_bytes * 2 : FIRST_CHUNK_BYTES;

    most_bytes = most_bytes < LARGEST_CHUNK_BYTES ? most_bytes : LARGEST_CHUNK_BYTES;
    if (bytes > most_bytes)
        bytes = most_bytes - most_bytes % SMALLEST_CHUNK_BYTES;

    struct rs_rec_trace *chunk = bytes > 0 ? rs_store_reserve_apart((size_t)bytes) : NULL;
    if (chunk)
        thread->trace.chunk_bytes = chunk->head.bytes;
    return chunk;
}

static struct rs_rec_trace *add_first_chunk(struct rs_core_thread *thread)
{
    struct rs_rec_trace *chunk =
        reserve(thread, rs_core_settings.trace_bytes - ring_limit_bytes() - room.first_bytes);

    if (chunk) {
        room.first_bytes += chunk->head.bytes;
        chunk->tid = thread->shared.record->tid;
        rs_store_publish(&chunk->head, RS_REC_TRACE, thread->number);
    }
    return chunk;
}

static void note_gap(void)
{
    __atomic_fetch_or(&rs_core_header()->flags, RS_REC_FLAG_GAPS, __ATOMIC_RELEASE);
}

static struct rs_latest_chunk *take_oldest(void)
{
    struct rs_latest_chunk *oldest = room.oldest;
    uint64_t items = 0;

    if (!oldest)
        return NULL;
    room.oldest = oldest->next;
    note_gap();
    for (uint32_t at = 1; rs_recorder_settings.trace && at < oldest->chunk->used_words;
         at += oldest->chunk->words[at] >> 8 & 0xff)
        items += (oldest->chunk->words[at] & 0xff) != RS_REC_ITEM_TALLY;
    __atomic_fetch_add(&rs_core_header()->losses[RS_REC_LOSS_TRACE], items, __ATOMIC_RELAXED);
    return oldest;
}

static struct rs_latest_chunk *widen_ring(struct rs_core_thread *thread)
{
    int64_t left_bytes = ring_limit_bytes() - room.ring_bytes;
    int64_t bytes = ring_limit_bytes() / CHUNKS_A_RING;

    bytes = bytes > SMALLEST_CHUNK_BYTES ? bytes : SMALLEST_CHUNK_BYTES;

    /* A file that could not grow is not tried again. */
    struct rs_latest_chunk *added = rs_core_header()->disk_errno ? NULL : calloc(1, sizeof *added);
    if (added && (added->chunk = reserve(thread, bytes < left_bytes ? bytes : left_bytes))) {
        room.ring_bytes += added->chunk->head.bytes;
        return added;
    }
    free(added);
    return NULL;
}

static struct rs_rec_trace *add_latest_chunk(struct rs_core_thread *thread)
{
    struct rs_latest_chunk *latest = widen_ring(thread);

    thread->trace.latest = latest = latest ? latest : take_oldest();
    if (!latest)
        return NULL;

    struct rs_rec_trace *chunk = latest->chunk;
    struct rs_rec_serial_item serial = {RS_REC_ITEM_SERIAL, 1, .serial = thread->trace.serial};
    uint32_t change = rs_rec_change_begin(&chunk->head);
    chunk->tid = thread->shared.record->tid;
    chunk->used_words = 1;
    memcpy(chunk->words, &serial, sizeof serial);
    rs_store_publish(&chunk->head, RS_REC_LATEST, thread->number);
    rs_rec_change_end(&chunk->head, change);
    return chunk;
}

static void close_chunk(struct rs_core_thread *thread, bool is_before_gap)
{
    struct rs_latest_chunk *latest = thread->trace.latest;

    if (latest) {
        memcpy((char *)latest->chunk->words + offsetof(struct rs_rec_serial_item, is_before_gap),
               &is_before_gap, 1);
        latest->next = NULL;
        *(room.oldest ? &room.newest->next : &room.oldest) = latest;
        room.newest = latest;
    } else if (thread->shared.trace) {
        __atomic_store_n(&thread->shared.trace->head.sequence, 2, __ATOMIC_RELEASE);
    }
    thread->trace.latest = NULL;
    thread->shared.trace = NULL;
    thread->shared.trace_used_words = thread->shared.trace_room_words = 0;
}

static void pause_thread(struct rs_core_thread *thread)
{
    close_chunk(thread, true);
    note_gap();
    thread->trace.serial++;
    thread->trace.is_paused = true;
    thread->shared.tracing = false;
}

static struct rs_rec_trace *next_chunk(struct rs_core_thread *thread)
{
    struct rs_rec_trace *chunk = NULL;

    if (!rs_recorder_settings.trace &&
        thread->trace.turn_bytes + DEFAULT_RING_BYTES / CHUNKS_A_RING > DEFAULT_RING_BYTES) {
        pause_thread(thread);
        return NULL;
    }

    bool is_among_first = rs_recorder_settings.trace && !thread->trace.latest;
    close_chunk(thread, false);
    chunk = is_among_first ? add_first_chunk(thread) : NULL;
    chunk = chunk ? chunk : add_latest_chunk(thread);
    if (!chunk && !rs_recorder_settings.trace)
        pause_thread(thread);
    else if (!chunk)
        note_gap();
    return chunk;
}

/* ---- Without it ---- */

bool rs_trace_extend(struct rs_thread *shared)
{
    struct rs_core_thread *thread = rs_core_thread_of(shared);
    struct rs_rec_trace *chunk = NULL;

    if (shared != rs_this_thread) /* the call began before a fork */
        return false;
    if (!thread->trace.is_full) {
        rs_core_lock();
        chunk = next_chunk(thread);
        rs_core_unlock();
    }
    if (!chunk) {
        /* For good: a message after a gap would be taken for part of the wrong call. */
        thread->trace.is_full = rs_recorder_settings.trace;
        if (thread->trace.is_full)
            rs_recorder_lose(RS_REC_LOSS_TRACE, 1);
        return false;
    }
    if (chunk->head.sequence <= 2)
        prefault(chunk);
    thread->trace.turn_bytes += chunk->head.bytes;
    thread->trace.owes_tallies = thread->trace.serial++ > 0;
    if (thread->trace.owes_tallies)
        shared->look_ticks = shared->calibrate_ticks = 0;
    shared->trace = chunk;
    shared->trace_used_words = chunk->used_words;
    shared->trace_repeat_end = 0;
    shared->trace_end_ticks = 0;
    memset(shared->recent_messages, 0, sizeof shared->recent_messages);
    shared->trace_room_words = (uint32_t)((chunk->head.bytes - sizeof *chunk) / sizeof(uint64_t));
    return true;
}

static const struct rs_rec_link *messages_at(const struct rs_row_map *map, size_t position)
{
    const struct rs_rec_link *link = map->entries[position].row;

    return link && link->head.type == RS_REC_LINK && link->peer >= 0 &&
                   (link->op == RS_REC_OP_SEND || link->op == RS_REC_OP_RECV)
               ? link
               : NULL;
}

/* They let a reader number the messages of a chunk without those before it. A first item without
 * a peer says that the list is whole. */
static void add_tallies(struct rs_core_thread *thread)
{
    enum {
        WORDS = sizeof(struct rs_rec_tally_item) / sizeof(uint64_t)
    };
    uint32_t count = 1;

    for (size_t i = 0; i < thread->map.capacity; i++)
        count += messages_at(&thread->map, i) != NULL;

    struct rs_rec_tally_item *item =
        count <= TALLIES_MAX ? rs_trace_reserve(&thread->shared, count * WORDS) : NULL;
    thread->trace.owes_tallies = false;
    if (!item)
        return;
    *item++ = (struct rs_rec_tally_item){RS_REC_ITEM_TALLY, WORDS, .peer = RS_REC_NONE};
    for (size_t i = 0; i < thread->map.capacity; i++) {
        const struct rs_rec_link *link = messages_at(&thread->map, i);

        if (link)
            *item++ = (struct rs_rec_tally_item){RS_REC_ITEM_TALLY, WORDS, (uint8_t)link->op,
                                                 link->peer, link->count};
    }
    rs_trace_commit(&thread->shared, count * WORDS);
}

void rs_trace_advance(struct rs_core_thread *thread, int64_t wall_ns, bool is_on_host)
{
    struct rs_thread_trace *trace = &thread->trace;

    if (wall_ns / TURN_NS != trace->turn) {
        trace->turn = wall_ns / TURN_NS;
        trace->turn_bytes = 0;
        trace->owes_tallies |= trace->is_paused;
        trace->is_paused = false;
    }
    if (!rs_recorder_settings.trace && thread->shared.tracing && !is_on_host) {
        rs_core_lock();
        pause_thread(thread);
        rs_core_unlock();
    }
    thread->shared.tracing =
        rs_recorder_settings.trace || (is_on_host && trace->communicates && !trace->is_paused);
    if (trace->owes_tallies && thread->shared.tracing)
        add_tallies(thread);
}
