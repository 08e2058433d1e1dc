/* record/core/trace.c: hands threads room for trace items, up to the cap. */
#include "record/core/core.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    FIRST_CHUNK_BYTES = 16 << 10,
    LARGEST_CHUNK_BYTES = 2 << 20,
    SMALLEST_CHUNK_BYTES = 4 << 10,
};

static int64_t granted_bytes;

void rs_trace_disown(void)
{
    granted_bytes = 0;
}

static struct rs_rec_trace *add_chunk(struct rs_core_thread *thread)
{
    int64_t left = rs_core_settings.trace_bytes - granted_bytes;
    int64_t bytes = thread->trace_chunk_bytes ? thread->trace_chunk_bytes * 2 : FIRST_CHUNK_BYTES;

    if (bytes > LARGEST_CHUNK_BYTES)
        bytes = LARGEST_CHUNK_BYTES;
    if (bytes > left)
        bytes = left - left % SMALLEST_CHUNK_BYTES;
    struct rs_rec_trace *chunk = bytes > 0 ? rs_store_reserve_apart((size_t)bytes) : NULL;
    if (!chunk)
        return NULL;
    granted_bytes += chunk->head.bytes;
    thread->trace_chunk_bytes = chunk->head.bytes;
    chunk->tid = thread->shared.record->tid;
    rs_store_publish(&chunk->head, RS_REC_TRACE, thread->number);
    return chunk;
}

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

bool rs_trace_extend(struct rs_thread *shared)
{
    struct rs_core_thread *thread = rs_core_thread_of(shared);
    struct rs_rec_trace *chunk = NULL;

    if (shared != rs_this_thread) /* the call began before a fork */
        return false;
    if (!thread->trace_full) {
        if (shared->trace)
            __atomic_store_n(&shared->trace->head.sequence, 2, __ATOMIC_RELEASE);
        rs_core_lock();
        chunk = add_chunk(thread);
        rs_core_unlock();
    }
    shared->trace_used_words = shared->trace_room_words = 0;
    if (!chunk) {
        /* For good: a message after a gap would be taken for part of the wrong call. */
        thread->trace_full = true;
        rs_recorder_lose(RS_REC_LOSS_TRACE, 1);
        return false;
    }
    prefault(chunk);
    shared->trace = chunk;
    shared->trace_repeat_end = 0;
    shared->trace_end_ticks = 0;
    memset(shared->recent_messages, 0, sizeof shared->recent_messages);
    shared->trace_room_words = (uint32_t)((chunk->head.bytes - sizeof *chunk) / sizeof(uint64_t));
    return true;
}
