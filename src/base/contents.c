/* base/contents.c: maps or unpacks a file. */
#include "base/contents.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map(struct rs_contents *contents, const struct rs_file *file)
{
    struct stat info;
    int fd;

    if (rs_file_open(file, &(struct rs_error){0}, &fd) != RS_OK)
        return false;

    size_t size = fstat(fd, &info) == 0 ? (size_t)info.st_size : 0;
    if (file->size_bytes > 0 && (size_t)file->size_bytes < size)
        size = (size_t)file->size_bytes;

    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (mapping == MAP_FAILED)
        return false;
    contents->mapping = mapping;
    contents->bytes = (struct rs_bytes){mapping, size};
    if (file->progress_bytes)
        *file->progress_bytes += (int64_t)size;
    return true;
}

static enum rs_status unpack(struct rs_contents *contents, struct rs_stream *stream,
                             struct rs_error *error)
{
    enum {
        STEP_BYTES = 256 << 10
    };

    for (size_t got = STEP_BYTES; got == STEP_BYTES; contents->unpacked.count += got) {
        if (!RS_RESERVE(&contents->unpacked, STEP_BYTES))
            return rs_fail_memory(error);

        char *room = contents->unpacked.items + contents->unpacked.count;
        enum rs_status status = rs_stream_read(stream, room, STEP_BYTES, error, &got);
        if (status != RS_OK)
            return status;
    }
    contents->bytes = (struct rs_bytes){contents->unpacked.items, contents->unpacked.count};
    if (rs_stream_damage(stream))
        snprintf(contents->damage, sizeof contents->damage, "%s", rs_stream_damage(stream));
    return RS_OK;
}

enum rs_status rs_contents_load(struct rs_contents *contents, const struct rs_file *file,
                                struct rs_error *error)
{
    struct rs_stream *stream = NULL;
    enum rs_status status = rs_stream_open(file, error, &stream);

    *contents = (struct rs_contents){{"", 0}};
    if (status == RS_OK && (rs_stream_compression(stream) || !map(contents, file)))
        status = unpack(contents, stream, error);
    rs_stream_close(stream);
    return status;
}

void rs_contents_free(struct rs_contents *contents)
{
    if (contents->mapping)
        munmap(contents->mapping, contents->bytes.size);
    RS_VEC_FREE(&contents->unpacked);
}
