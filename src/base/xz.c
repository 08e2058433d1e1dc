/* base/xz.c: decodes xz through liblzma, which comes with libarchive. */
#include "base/xz.h"

#include "base/library.h"

#include <lzma.h>
#include <stdlib.h>

#define FUNCTIONS(X) X(lzma_, stream_decoder) X(lzma_, code) X(lzma_, end)

static const char *const function_names[] = {FUNCTIONS(RS_LIBRARY_NAME) NULL};

enum {
    INPUT_SIZE = 128 << 10
};

struct rs_xz {
    struct {
        FUNCTIONS(RS_LIBRARY_POINTER)
    } library;
    struct rs_stream *stream;
    lzma_stream state;
    lzma_ret result;
    char input[INPUT_SIZE];
};

enum rs_status rs_xz_create(struct rs_stream *stream, struct rs_error *error, struct rs_xz **xz)
{
    struct rs_xz *created = calloc(1, sizeof *created);

    if (!created)
        return rs_fail_memory(error);
    created->stream = stream;

    enum rs_status status =
        rs_library_load("liblzma.so.5", function_names,
                        "unpacking it needs liblzma (Debian: liblzma5)", error, &created->library);
    if (status == RS_OK &&
        created->library.stream_decoder(&created->state, UINT64_MAX, LZMA_CONCATENATED) != LZMA_OK)
        status = rs_fail_memory(error);
    if (status == RS_OK)
        *xz = created;
    else
        free(created);
    return status;
}

void rs_xz_destroy(struct rs_xz *xz)
{
    if (xz)
        xz->library.end(&xz->state);
    free(xz);
}

enum rs_status rs_xz_read(struct rs_xz *xz, char *buffer, size_t size, struct rs_error *error,
                          size_t *got)
{
    lzma_stream *state = &xz->state;

    state->next_out = (uint8_t *)buffer;
    state->avail_out = size;
    while (state->avail_out > 0 && xz->result == LZMA_OK) {
        if (state->avail_in == 0) {
            enum rs_status status =
                rs_stream_read(xz->stream, xz->input, INPUT_SIZE, error, &state->avail_in);

            if (status != RS_OK)
                return status;
            state->next_in = (const uint8_t *)xz->input;
        }
        xz->result = xz->library.code(state, state->avail_in > 0 ? LZMA_RUN : LZMA_FINISH);
    }
    *got = size - state->avail_out;
    return xz->result == LZMA_MEM_ERROR ? rs_fail_memory(error) : RS_OK;
}

const char *rs_xz_damage(const struct rs_xz *xz)
{
    if (xz->result == LZMA_OK || xz->result == LZMA_STREAM_END)
        return NULL;
    return xz->result == LZMA_BUF_ERROR ? "the xz data is cut off" : "the xz data is damaged";
}
