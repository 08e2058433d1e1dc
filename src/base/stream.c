/* base/stream.c: reads a file, through a decoder if it needs one. */
#include "base/stream.h"

#include "base/decoder.h"
#include "base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    INPUT_SIZE = 128 << 10
};

struct rs_stream {
    const struct rs_file *file;
    int fd;
    int64_t offset, unpacked_bytes;
    unsigned long shortages; /* when it was opened */

    const struct rs_decoder *decoder;
    void *state;
    char *input;
    struct rs_decoding io;
    bool in_member, ended;
    char damage[96];
    bool withholds_damage;
};

enum rs_status rs_file_open(const struct rs_file *file, struct rs_error *error, int *fd)
{
    if (file->open)
        return file->open(file->origin, error, fd);

    int opened = file->has_fd ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0)
                              : open(rs_file_location(file), O_RDONLY | O_CLOEXEC);
    if (opened < 0)
        return rs_fail_errno(error, "cannot open");
    *fd = opened;
    return RS_OK;
}

/* Every read of a growing file ends at the same byte, so two passes agree and each comes to an end.
 */
static size_t bound_by_first_size(struct rs_stream *stream, size_t size)
{
    int64_t first_size = stream->file->size_bytes;
    char next;

    if (first_size <= 0 || (int64_t)size <= first_size - stream->offset)
        return size;
    if (!stream->decoder && pread(stream->fd, &next, 1, first_size) == 1)
        snprintf(stream->damage, sizeof stream->damage,
                 "the file is still growing; it was read up to byte %" PRId64, first_size);
    return (size_t)(first_size - stream->offset);
}

static enum rs_status read_stored(struct rs_stream *stream, char *buffer, size_t size,
                                  struct rs_error *error, size_t *got)
{
    size_t total = 0;

    size = bound_by_first_size(stream, size);
    while (total < size) {
        ssize_t count = pread(stream->fd, buffer + total, size - total, stream->offset);

        if (count == 0)
            break;
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return rs_fail_errno(error, "cannot read");
        total += (size_t)count;
        stream->offset += count;
    }
    /* Whoever wants the reading to stop makes the count negative. */
    if (stream->file->progress_bytes &&
        atomic_fetch_add_explicit(stream->file->progress_bytes, (int64_t)total,
                                  memory_order_relaxed) < 0)
        return rs_fail(error, RS_IO_ERROR, "interrupted");
    *got = total;
    return RS_OK;
}

static enum rs_status choose_decoder(struct rs_stream *stream, struct rs_error *error)
{
    char head[8];
    ssize_t size = pread(stream->fd, head, sizeof head, 0);

    if (size < 0)
        return rs_fail_errno(error, "cannot read");
    stream->decoder = rs_decoder_find((struct rs_bytes){head, (size_t)size});
    if (!stream->decoder)
        return RS_OK;
    stream->input = malloc(INPUT_SIZE);
    stream->state = stream->decoder->create();
    return stream->input && stream->state ? RS_OK : rs_fail_memory(error);
}

enum rs_status rs_stream_open(const struct rs_file *file, struct rs_error *error,
                              struct rs_stream **stream)
{
    struct rs_stream *opened = calloc(1, sizeof *opened);

    if (!opened)
        return rs_fail_memory(error);
    opened->file = file;
    opened->fd = -1;
    opened->shortages = rs_shortage_count();

    enum rs_status status = rs_file_open(file, error, &opened->fd);
    if (status == RS_OK)
        status = choose_decoder(opened, error);
    if (status == RS_OK)
        *stream = opened;
    else
        rs_stream_close(opened);
    return status;
}

static void end_early(struct rs_stream *stream, const char *how)
{
    snprintf(stream->damage, sizeof stream->damage, "the %s data is %s at byte %" PRId64,
             stream->decoder->name, how, stream->offset - (int64_t)stream->io.in_left);
    stream->ended = true;
}

static void decode_some(struct rs_stream *stream, bool file_ended)
{
    struct rs_decoding *io = &stream->io;
    size_t room = io->out_left;

    if (!stream->in_member) {
        /* Tape-style padding after the last member is harmless. */
        for (; io->in_left > 0 && *io->in == '\0'; io->in_left--)
            io->in++;
        stream->ended = file_ended;
        if (io->in_left == 0)
            return;
    }

    enum rs_decoded result = stream->decoder->decode(stream->state, io);
    stream->in_member = result != RS_DECODED_MEMBER;
    if (result == RS_DECODED_GARBAGE)
        end_early(stream, "damaged");
    else if (stream->in_member && file_ended && io->out_left == room)
        end_early(stream, "cut off");
}

enum rs_status rs_stream_read(struct rs_stream *stream, char *buffer, size_t size,
                              struct rs_error *error, size_t *got)
{
    struct rs_decoding *io = &stream->io;

    /* Readers look at their containers only at the end, which may be far off. */
    if (rs_shortage_count() != stream->shortages)
        return rs_fail_memory(error);
    if (!stream->decoder)
        return read_stored(stream, buffer, size, error, got);
    io->out = buffer;
    io->out_left = size;
    while (io->out_left > 0 && !stream->ended) {
        if (io->in_left == 0) {
            io->in = stream->input;

            enum rs_status status = read_stored(stream, io->in, INPUT_SIZE, error, &io->in_left);
            if (status != RS_OK)
                return status;
        }
        decode_some(stream, io->in_left == 0);
    }
    stream->unpacked_bytes += (int64_t)(size - io->out_left);
    if (stream->unpacked_bytes > RS_RATIO_FREE_BYTES &&
        stream->unpacked_bytes / RS_RATIO_MAX > stream->offset - (int64_t)io->in_left)
        return rs_fail(error, RS_BAD_INPUT,
                       "it unpacks to more than the limit of %d times its size; if it is a real "
                       "trace, decompress it first",
                       RS_RATIO_MAX);
    *got = size - io->out_left;
    return RS_OK;
}

const char *rs_stream_damage(const struct rs_stream *stream)
{
    return !stream->withholds_damage && stream->damage[0] ? stream->damage : NULL;
}

void rs_stream_withhold_damage(struct rs_stream *stream, bool withholds)
{
    stream->withholds_damage = withholds;
}

const char *rs_stream_compression(const struct rs_stream *stream)
{
    return stream->decoder ? stream->decoder->name : NULL;
}

void rs_stream_close(struct rs_stream *stream)
{
    if (!stream)
        return;
    if (stream->state)
        stream->decoder->destroy(stream->state);
    if (stream->fd >= 0)
        close(stream->fd);
    free(stream->input);
    free(stream);
}
