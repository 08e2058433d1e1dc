/* base/ahead.c: a ring of blocks, filled by helpers, and by the scanner when it would wait. */
#include "base/ahead.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    HELPERS_MAX = 3, /* more would only wait for the scanner */
    RING = 10,
    BLOCKS_HELD = 2
};

struct rs_ahead {
    struct rs_stream *stream;
    size_t block_size;
    const struct rs_block_study *study;
    atomic_int *spare_threads;
    pthread_t helpers[HELPERS_MAX];
    int helper_count;

    pthread_mutex_t lock;
    pthread_cond_t may_read, block_is_ready;
    struct rs_block blocks[RING];
    bool is_ready[RING];
    size_t started, taken; /* blocks so far */
    bool is_reading, has_ended;
    enum rs_status status; /* of the last block */
    struct rs_error error;
};

static bool can_read(const struct rs_ahead *ahead)
{
    return !ahead->is_reading && !ahead->has_ended &&
           ahead->started - ahead->taken < RING - BLOCKS_HELD;
}

/* Called with the lock held, which it drops while it works. */
static void fill_block(struct rs_ahead *ahead)
{
    size_t slot = ahead->started++ % RING;
    struct rs_block *block = &ahead->blocks[slot];

    ahead->is_reading = true;
    pthread_mutex_unlock(&ahead->lock);
    block->size = 0;

    enum rs_status status =
        rs_stream_read(ahead->stream, block->data, ahead->block_size, &ahead->error, &block->size);
    block->is_last = block->size < ahead->block_size;
    pthread_mutex_lock(&ahead->lock);
    ahead->status = status;
    ahead->has_ended |= block->is_last;
    ahead->is_reading = false;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->may_read);

    memset(block->data + block->size, 0, RS_BLOCK_PADDING);
    block->data[block->size] = '"';
    if (block->notes)
        ahead->study->take_notes(block->notes, (struct rs_bytes){block->data, block->size});
    pthread_mutex_lock(&ahead->lock);
    ahead->is_ready[slot] = true;
    pthread_cond_signal(&ahead->block_is_ready);
}

static void *help(void *context)
{
    struct rs_ahead *ahead = context;

    pthread_mutex_lock(&ahead->lock);
    while (!ahead->has_ended) {
        if (can_read(ahead))
            fill_block(ahead);
        else
            pthread_cond_wait(&ahead->may_read, &ahead->lock);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

static void recruit(struct rs_ahead *ahead)
{
    int spare = *ahead->spare_threads;

    /* Without a study there is only the reading to do, and that takes one thread. */
    if (spare <= 0 || ahead->helper_count == (ahead->study ? HELPERS_MAX : 1) ||
        !atomic_compare_exchange_strong(ahead->spare_threads, &spare, spare - 1))
        return;
    if (pthread_create(&ahead->helpers[ahead->helper_count], NULL, help, ahead) == 0)
        ahead->helper_count++;
    else
        ++*ahead->spare_threads;
}

static bool make_block(const struct rs_ahead *ahead, struct rs_block *block)
{
    char *memory = malloc(RS_BLOCK_HEADROOM + ahead->block_size + RS_BLOCK_PADDING);

    block->data = memory ? memory + RS_BLOCK_HEADROOM : NULL;
    block->notes = ahead->study ? ahead->study->create(ahead->study->context) : NULL;
    return memory != NULL;
}

struct rs_ahead *rs_ahead_start(struct rs_stream *stream, size_t block_size,
                                const struct rs_block_study *study, atomic_int *spare_threads)
{
    struct rs_ahead *ahead = *spare_threads > 0 ? malloc(sizeof *ahead) : NULL;

    if (!ahead)
        return NULL;
    *ahead = (struct rs_ahead){stream,
                               block_size,
                               study,
                               spare_threads,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .may_read = PTHREAD_COND_INITIALIZER,
                               .block_is_ready = PTHREAD_COND_INITIALIZER};

    size_t made = 0;
    while (made < RING && make_block(ahead, &ahead->blocks[made]))
        made++;
    rs_stream_withhold_damage(stream, true);
    if (made == RING)
        recruit(ahead);
    if (ahead->helper_count > 0)
        return ahead;
    rs_stream_withhold_damage(stream, false);
    rs_ahead_stop(ahead);
    return NULL;
}

enum rs_status rs_ahead_take(struct rs_ahead *ahead, struct rs_error *error, struct rs_block *block)
{
    size_t slot = ahead->taken % RING;

    recruit(ahead);
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_ready[slot]) {
        if (can_read(ahead))
            fill_block(ahead);
        else
            pthread_cond_wait(&ahead->block_is_ready, &ahead->lock);
    }
    ahead->is_ready[slot] = false;
    ahead->taken++;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->may_read);
    *block = ahead->blocks[slot];
    if (!block->is_last)
        return RS_OK;
    rs_stream_withhold_damage(ahead->stream, false);
    if (ahead->status != RS_OK)
        *error = ahead->error;
    return ahead->status;
}

void rs_ahead_stop(struct rs_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->has_ended = true;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_broadcast(&ahead->may_read);
    for (int i = 0; i < ahead->helper_count; i++)
        pthread_join(ahead->helpers[i], NULL);
    *ahead->spare_threads += ahead->helper_count;
    for (size_t i = 0; i < RING; i++) {
        if (ahead->blocks[i].data)
            free(ahead->blocks[i].data - RS_BLOCK_HEADROOM);
        if (ahead->blocks[i].notes)
            ahead->study->destroy(ahead->blocks[i].notes);
    }
    free(ahead);
}
