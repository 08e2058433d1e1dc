/* base/window.c: a sliding view of a stream. */
#include "base/window.h"

#include <inttypes.h>
#include <stdlib.h>

static enum rs_status fill_after(struct rs_window *window, size_t kept, struct rs_error *error)
{
    size_t room = window->capacity - kept, got = 0;
    enum rs_status status =
        rs_stream_read(window->stream, window->buffer + kept, room, error, &got);
    char *end = window->buffer + kept + got;

    memset(end, 0, RS_WINDOW_PADDING);
    *end = '"';
    window->next = window->buffer;
    window->end = end;
    window->at_end = got < room;
    return status;
}

enum rs_status rs_window_open(struct rs_window *window, const struct rs_file *file, size_t size,
                              struct rs_error *error)
{
    *window = (struct rs_window){.capacity = size, .buffer = malloc(size + RS_WINDOW_PADDING)};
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
    const size_t largest = (size_t)RS_RECORD_MAX_MIB << 20;
    size_t kept = (size_t)(window->end - window->next);

    if (kept >= largest)
        return rs_fail(error, RS_BAD_INPUT,
                       "at byte %" PRId64
                       ": one record or token is longer than the limit of %d MiB",
                       rs_window_offset(window, window->next), RS_RECORD_MAX_MIB);
    window->buffer_offset = rs_window_offset(window, window->next);
    memmove(window->buffer, window->next, kept);
    /* Doubling keeps the rescanning of a long record linear in its size. */
    if (kept > window->capacity / 2 && window->capacity < largest) {
        char *buffer = realloc(window->buffer, window->capacity * 2 + RS_WINDOW_PADDING);

        if (!buffer)
            return rs_fail_memory(error);
        window->buffer = buffer;
        window->capacity *= 2;
    }
    return fill_after(window, kept, error);
}

void rs_window_close(struct rs_window *window)
{
    rs_stream_close(window->stream);
    free(window->buffer);
    *window = (struct rs_window){0};
}
