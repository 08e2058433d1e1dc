/* base/window.c: a sliding view of a stream. */
#include "base/window.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LARGEST = RS_RECORD_MAX_MIB << 20,
    BLOCKS_READ_ALONE = 8 /* a shorter file is not worth a thread */
};

static void show(struct rs_window *window, char *start, size_t size)
{
    window->next = start;
    window->end = start + size;
}

static void show_buffer(struct rs_window *window, size_t size)
{
    memset(window->buffer + size, 0, RS_WINDOW_PADDING);
    window->buffer[size] = '"';
    show(window, window->buffer, size);
}

static enum rs_status fill_after(struct rs_window *window, size_t kept, struct rs_error *error)
{
    size_t room = window->capacity - kept, got = 0;
    enum rs_status status =
        rs_stream_read(window->stream, window->buffer + kept, room, error, &got);

    show_buffer(window, kept + got);
    window->end_offset += (int64_t)got;
    window->at_end = got < room;
    return status;
}

/* Moves the bytes that are still wanted to the start of a buffer of at least `capacity`. */
static bool keep_in_buffer(struct rs_window *window, size_t kept, size_t capacity)
{
    char *buffer =
        capacity > window->capacity ? malloc(capacity + RS_WINDOW_PADDING) : window->buffer;

    if (!buffer)
        return false;
    memmove(buffer, window->next, kept);
    if (buffer != window->buffer) {
        free(window->buffer);
        window->buffer = buffer;
        window->capacity = capacity;
    }
    return true;
}

static enum rs_status take_block(struct rs_window *window, struct rs_error *error,
                                 struct rs_block *block)
{
    enum rs_status status = rs_ahead_take(window->ahead, error, block);

    window->end_offset += (int64_t)block->size;
    window->at_end = block->is_last;
    return status;
}

/* The window moves onto the next block, so only the record that crosses into it is copied. */
static enum rs_status move_to_block(struct rs_window *window, size_t kept, struct rs_error *error)
{
    struct rs_block block;
    enum rs_status status = take_block(window, error, &block);

    memcpy(block.data - kept, window->next, kept);
    show(window, block.data - kept, kept + block.size);
    window->notes = block.notes;
    return status;
}

static enum rs_status join_blocks(struct rs_window *window, size_t kept, struct rs_error *error)
{
    size_t wanted = 2 * kept < LARGEST ? 2 * kept : LARGEST, size = kept;
    enum rs_status status = RS_OK;

    if (!keep_in_buffer(window, kept, wanted + window->block_size))
        return rs_fail_memory(error);
    for (struct rs_block block; size < wanted && !window->at_end; size += block.size) {
        status = take_block(window, error, &block);
        memcpy(window->buffer + size, block.data, block.size);
    }
    show_buffer(window, size);
    window->notes = NULL;
    return status;
}

enum rs_status rs_window_open(struct rs_window *window, const struct rs_file *file, size_t size,
                              struct rs_error *error)
{
    *window = (struct rs_window){.buffer = malloc(size + RS_WINDOW_PADDING),
                                 .capacity = size,
                                 .block_size = size < RS_WINDOW_SIZE ? size : RS_WINDOW_SIZE,
                                 .spare_threads = file->spare_threads};
    if (!window->buffer)
        return rs_fail_memory(error);

    enum rs_status status = rs_stream_open(file, error, &window->stream);
    if (status == RS_OK)
        status = fill_after(window, 0, error);
    if (status != RS_OK)
        return status;

    struct rs_bytes head = rs_window_bytes(window);
    if (rs_bytes_starts(head, "\xFF\xFE") || rs_bytes_starts(head, "\xFE\xFF"))
        return rs_fail(error, RS_BAD_INPUT,
                       "the text is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
    if (rs_bytes_starts(head, "\xEF\xBB\xBF"))
        window->next += 3;
    return RS_OK;
}

enum rs_status rs_window_refill(struct rs_window *window, struct rs_error *error)
{
    size_t kept = (size_t)(window->end - window->next);

    if (kept >= LARGEST)
        return rs_fail(error, RS_BAD_INPUT,
                       "at byte %" PRId64
                       ": one record or token is longer than the limit of %d MiB",
                       rs_window_offset(window, window->next), RS_RECORD_MAX_MIB);
    if (!window->ahead && !window->at_end && window->spare_threads &&
        window->end_offset >= BLOCKS_READ_ALONE * (int64_t)window->block_size)
        window->ahead = rs_ahead_start(window->stream, window->block_size, window->study,
                                       window->spare_threads);
    if (window->ahead && window->at_end)
        return RS_OK;
    if (window->ahead)
        return (kept <= RS_BLOCK_HEADROOM ? move_to_block : join_blocks)(window, kept, error);

    /* Doubling keeps the rescanning of a long record linear in its size. */
    bool doubles = kept > window->capacity / 2 && window->capacity < LARGEST;
    if (!keep_in_buffer(window, kept, window->capacity * (doubles ? 2 : 1)))
        return rs_fail_memory(error);
    return fill_after(window, kept, error);
}

void rs_window_close(struct rs_window *window)
{
    rs_ahead_stop(window->ahead);
    rs_stream_close(window->stream);
    free(window->buffer);
    *window = (struct rs_window){0};
}
