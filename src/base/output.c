/* base/output.c: buffered, optionally compressed output. */
#include "base/output.h"

#include "base/shortage.h"
#include "base/staged_file.h"

#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

struct gzip {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
};

struct writer {
    struct rs_output out; /* first, so that the two pointers convert */
    char *name;
    int fd;
    struct rs_staged_file file;
    int failure; /* an errno */
    int64_t flushed_bytes;

    /* Passes `size` bytes of the buffer on; `last` ends a compressed stream. */
    void (*drain)(struct writer *writer, size_t size, bool last);
    struct gzip *gzip;
    ZSTD_CCtx *zstd;
    char buffer[RS_OUTPUT_SIZE], packed[RS_OUTPUT_SIZE];
};

static void write_all(struct writer *writer, const char *data, size_t size)
{
    while (size > 0 && !writer->failure) {
        ssize_t count = write(writer->fd, data, size);

        if (count >= 0)
            data += count, size -= (size_t)count;
        else if (errno != EINTR)
            writer->failure = errno;
    }
}

static void drain_plain(struct writer *writer, size_t size, bool last)
{
    (void)last;
    write_all(writer, writer->buffer, size);
}

static void drain_gzip(struct writer *writer, size_t size, bool last)
{
    struct isal_zstream *gzip = &writer->gzip->stream;

    gzip->next_in = (uint8_t *)writer->buffer;
    gzip->avail_in = (uint32_t)size;
    gzip->end_of_stream = last;
    do {
        gzip->next_out = (uint8_t *)writer->packed;
        gzip->avail_out = sizeof writer->packed;
        if (isal_deflate(gzip) != COMP_OK)
            writer->failure = EINVAL;
        write_all(writer, writer->packed, sizeof writer->packed - gzip->avail_out);
    } while (!writer->failure &&
             (last ? gzip->internal_state.state != ZSTATE_END : gzip->avail_in > 0));
}

static void drain_zstd(struct writer *writer, size_t size, bool last)
{
    ZSTD_inBuffer in = {writer->buffer, size, 0};
    size_t pending;

    do {
        ZSTD_outBuffer out = {writer->packed, sizeof writer->packed, 0};

        pending =
            ZSTD_compressStream2(writer->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(pending))
            writer->failure = ENOMEM;
        write_all(writer, writer->packed, out.pos);
    } while (!writer->failure && (last ? pending != 0 : in.pos < in.size));
}

static enum rs_status choose_compression(struct writer *writer, struct rs_error *error)
{
    if (rs_bytes_ends(rs_bytes_of(writer->name), ".gz")) {
        struct gzip *gzip = writer->gzip = calloc(1, sizeof *gzip);

        if (!gzip)
            return rs_fail_memory(error);
        isal_deflate_init(&gzip->stream);
        gzip->stream.gzip_flag = IGZIP_GZIP;
        gzip->stream.level = 2;
        gzip->stream.level_buf = gzip->tables;
        gzip->stream.level_buf_size = sizeof gzip->tables;
        writer->drain = drain_gzip;
    } else if (rs_bytes_ends(rs_bytes_of(writer->name), ".zst")) {
        writer->zstd = ZSTD_createCCtx();
        if (!writer->zstd)
            return rs_fail_memory(error);
        writer->drain = drain_zstd;
    }
    return RS_OK;
}

enum rs_status rs_output_attach(int fd, const char *name, struct rs_error *error,
                                struct rs_output **out)
{
    struct writer *writer = calloc(1, sizeof *writer);

    if (!writer || !(writer->name = strdup(name))) {
        free(writer);
        return rs_fail_memory(error);
    }
    writer->out = (struct rs_output){writer->buffer, writer->buffer + sizeof writer->buffer};
    writer->fd = fd;
    writer->file.fd = -1;
    writer->drain = drain_plain;
    *out = &writer->out;
    return RS_OK;
}

enum rs_status rs_output_create(const char *path, struct rs_error *error, struct rs_output **out)
{
    struct rs_output *created;
    enum rs_status status = rs_output_attach(-1, path, error, &created);

    if (status != RS_OK)
        return status;

    struct writer *writer = (struct writer *)created;
    status = choose_compression(writer, error);
    if (status == RS_OK)
        status = rs_staged_file_open(&writer->file, path, error);
    if (status != RS_OK) {
        rs_error_prefix(error, path);
        rs_output_close(created, status, error);
        return status;
    }
    writer->fd = writer->file.fd;
    *out = created;
    return RS_OK;
}

static void flush(struct writer *writer, bool last)
{
    size_t size = (size_t)(writer->out.next - writer->buffer);

    if (!writer->failure && rs_shortage_count() > 0)
        writer->failure = ENOMEM;
    if (!writer->failure)
        writer->drain(writer, size, last);
    writer->flushed_bytes += (int64_t)size;
    writer->out.next = writer->buffer;
}

void rs_output_flush(struct rs_output *out)
{
    flush((struct writer *)out, false);
}

enum rs_status rs_output_close(struct rs_output *out, enum rs_status status, struct rs_error *error)
{
    struct writer *writer = (struct writer *)out;

    if (!writer)
        return status;
    if (status == RS_OK) {
        flush(writer, true);
        errno = writer->failure;
        status = writer->failure == ENOMEM ? rs_fail_memory(error)
                 : writer->failure         ? rs_fail_errno(error, "cannot write")
                                           : rs_staged_file_publish(&writer->file, error);
        if (status != RS_OK)
            rs_error_prefix(error, writer->name);
    }
    rs_staged_file_discard(&writer->file);
    free(writer->gzip);
    ZSTD_freeCCtx(writer->zstd);
    free(writer->name);
    free(writer);
    return status;
}

int64_t rs_output_size(const struct rs_output *out)
{
    const struct writer *writer = (const struct writer *)out;

    return writer->flushed_bytes + (out->next - writer->buffer);
}

bool rs_output_failed(const struct rs_output *out)
{
    return ((const struct writer *)out)->failure != 0;
}

void rs_put_long(struct rs_output *out, struct rs_bytes bytes)
{
    while (bytes.size > 0) {
        size_t size = bytes.size < RS_OUTPUT_SIZE ? bytes.size : RS_OUTPUT_SIZE;

        out->next = mempcpy(rs_output_room(out, size), bytes.data, size);
        bytes = (struct rs_bytes){bytes.data + size, bytes.size - size};
    }
}

void rs_put_repeated(struct rs_output *out, const char *text, size_t times)
{
    while (times-- > 0)
        rs_put(out, text);
}

void rs_put_format(struct rs_output *out, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        ((struct writer *)out)->failure = ENOMEM;
        return;
    }
    rs_put_bytes(out, (struct rs_bytes){text, (size_t)size});
    free(text);
}
