/* base/output.h: buffered output to a descriptor, or to a file that appears whole or not at all.
 * A failure sticks and later writes do nothing, so only rs_output_close needs checking. */
#ifndef RS_BASE_OUTPUT_H
#define RS_BASE_OUTPUT_H

#include "base/number.h"
#include "base/status.h"

enum {
    RS_OUTPUT_SIZE = 256 << 10
};

struct rs_output {
    char *next, *end; /* the free part of the buffer */
};

/* Writes `path`, compressed if it ends in .gz or .zst. A regular file is put in place on close. */
enum rs_status rs_output_create(const char *path, struct rs_error *error, struct rs_output **out);

/* Writes to a descriptor, which stays open. `name` is for messages. */
enum rs_status rs_output_attach(int fd, const char *name, struct rs_error *error,
                                struct rs_output **out);

/* Finishes and frees. Given a failed `status`, it discards the file and returns that status.
 * Accepts NULL. */
enum rs_status rs_output_close(struct rs_output *out, enum rs_status status,
                               struct rs_error *error);

/* Bytes written so far, before compression. */
int64_t rs_output_size(const struct rs_output *out);
bool rs_output_failed(const struct rs_output *out);
void rs_output_flush(struct rs_output *out);

/* Room for `size` bytes, at most RS_OUTPUT_SIZE. The caller then advances `next`. */
static inline char *rs_output_room(struct rs_output *out, size_t size)
{
    if ((size_t)(out->end - out->next) < size)
        rs_output_flush(out);
    return out->next;
}

void rs_put_long(struct rs_output *out, struct rs_bytes bytes);

static inline void rs_put_bytes(struct rs_output *out, struct rs_bytes bytes)
{
    if ((size_t)(out->end - out->next) >= bytes.size)
        out->next = mempcpy(out->next, bytes.data, bytes.size);
    else
        rs_put_long(out, bytes);
}

static inline void rs_put(struct rs_output *out, const char *text)
{
    rs_put_bytes(out, rs_bytes_of(text));
}

static inline void rs_put_char(struct rs_output *out, char c)
{
    *rs_output_room(out, 1) = c;
    out->next++;
}

static inline void rs_put_int(struct rs_output *out, int64_t value)
{
    out->next = rs_print_int(rs_output_room(out, RS_INT_TEXT_MAX), value);
}

void rs_put_repeated(struct rs_output *out, const char *text, size_t times);
void rs_put_format(struct rs_output *out, const char *format, ...) RS_PRINTF(2, 3);

#endif
