/* base/decoder.c: gzip through ISA-L, and zstd. */
#include "base/decoder.h"

#include "base/status.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zstd.h>

static void advance(struct rs_decoding *io, size_t in_left, size_t out_left)
{
    io->in += io->in_left - in_left;
    io->out += io->out_left - out_left;
    io->in_left = in_left;
    io->out_left = out_left;
}

static void *gzip_create(void)
{
    struct inflate_state *state = malloc(sizeof *state);

    if (state) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
    }
    return state;
}

static enum rs_decoded gzip_decode(void *opaque, struct rs_decoding *io)
{
    struct inflate_state *state = opaque;

    state->next_in = (uint8_t *)io->in;
    state->avail_in = (uint32_t)io->in_left;
    state->next_out = (uint8_t *)io->out;
    state->avail_out = (uint32_t)io->out_left;

    int result = isal_inflate(state);
    advance(io, state->avail_in, state->avail_out);
    if (result != ISAL_DECOMP_OK)
        return RS_DECODED_GARBAGE;
    if (state->block_state != ISAL_BLOCK_FINISH)
        return RS_DECODED_SOME;
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP;
    return RS_DECODED_MEMBER;
}

static void gzip_destroy(void *state)
{
    free(state);
}

static void *zstd_create(void)
{
    ZSTD_DStream *state = ZSTD_createDStream();

    /* `zstd --long=31` is a natural choice for traces, and the default limit would refuse it. */
    if (state)
        ZSTD_DCtx_setParameter(state, ZSTD_d_windowLogMax, 31);
    return state;
}

static enum rs_decoded zstd_decode(void *state, struct rs_decoding *io)
{
    ZSTD_inBuffer in = {io->in, io->in_left, 0};
    ZSTD_outBuffer out = {io->out, io->out_left, 0};
    size_t result = ZSTD_decompressStream(state, &out, &in);

    advance(io, in.size - in.pos, out.size - out.pos);
    if (ZSTD_isError(result))
        return RS_DECODED_GARBAGE;
    return result == 0 ? RS_DECODED_MEMBER : RS_DECODED_SOME;
}

static void zstd_destroy(void *state)
{
    ZSTD_freeDStream(state);
}

static const struct rs_decoder decoders[] = {
    {"gzip", "\x1F\x8B", gzip_create, gzip_decode, gzip_destroy},
    {"zstd", "\x28\xB5\x2F\xFD", zstd_create, zstd_decode, zstd_destroy},
    {"zstd", "\x50\x2A\x4D\x18", zstd_create, zstd_decode,
     zstd_destroy}, /* pzstd starts with a skippable frame */
};

const struct rs_decoder *rs_decoder_find(struct rs_bytes head)
{
    for (size_t i = 0; i < RS_COUNT(decoders); i++)
        if (rs_bytes_starts(head, decoders[i].magic))
            return &decoders[i];
    return NULL;
}
