/* base/stream.h: a file's bytes, decompressed if they are gzip or zstd. */
#ifndef RS_BASE_STREAM_H
#define RS_BASE_STREAM_H

#include "base/bytes.h"
#include "base/status.h"

#include <stdatomic.h>

/* The limit on what a file may unpack to. A smaller one may unpack as far as it likes: a recording
 * is mostly zeros at first. */
enum {
    RS_RATIO_MAX = 1000,
    RS_RATIO_FREE_BYTES = 256 << 20
};

/* Where the bytes are. Every stream keeps its own position, so one file serves several. */
struct rs_file {
    const char *path;   /* also its name in messages */
    int64_t size_bytes; /* when it was found; unless this is 0, streams read no further */
    bool has_fd;        /* a spooled pipe, which has no path to open */
    int fd;
    atomic_int_fast64_t *progress_bytes; /* counts stored bytes as they are read; may be NULL */
    atomic_int *spare_threads;           /* may be borrowed to read ahead; may be NULL */

    /* Set if `path` only names the file, as for one on another node. */
    enum rs_status (*open)(const void *origin, struct rs_error *error, int *fd);
    const void *origin;
    const char *unpacked_path; /* where a file of an archive lies; else NULL */
};

/* A descriptor to close. It may share its position with others, so use pread or mmap. */
enum rs_status rs_file_open(const struct rs_file *file, struct rs_error *error, int *fd);

static inline const char *rs_file_location(const struct rs_file *file)
{
    return file->unpacked_path ? file->unpacked_path : file->path;
}

/* Whether a library or another program would find the file at its location. */
static inline bool rs_file_is_at_path(const struct rs_file *file)
{
    return !file->has_fd && !file->open;
}

struct rs_stream;

enum rs_status rs_stream_open(const struct rs_file *file, struct rs_error *error,
                              struct rs_stream **stream);

/* Fills `buffer`; fewer bytes than `size` mean the end. Damaged or cut-off compressed data ends
 * the stream early and is no failure: see rs_stream_damage. */
enum rs_status rs_stream_read(struct rs_stream *stream, char *buffer, size_t size,
                              struct rs_error *error, size_t *got);

/* Why the stream ended early, or NULL. */
const char *rs_stream_damage(const struct rs_stream *stream);

/* While other threads read ahead, damage is not told before the scanner gets there. */
void rs_stream_withhold_damage(struct rs_stream *stream, bool withholds);

/* "gzip", "zstd" or NULL. */
const char *rs_stream_compression(const struct rs_stream *stream);

/* Accepts NULL. */
void rs_stream_close(struct rs_stream *stream);

#endif
