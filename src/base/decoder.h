/* base/decoder.h: the decompressors behind a stream. */
#ifndef RS_BASE_DECODER_H
#define RS_BASE_DECODER_H

#include "base/bytes.h"

struct rs_decoding {
    char *in, *out;
    size_t in_left, out_left;
};

enum rs_decoded {
    RS_DECODED_SOME,
    RS_DECODED_MEMBER,
    RS_DECODED_GARBAGE
};

struct rs_decoder {
    const char *name;
    const char *magic;
    void *(*create)(void);
    /* Advances `io`. After RS_DECODED_MEMBER it is ready for another member. */
    enum rs_decoded (*decode)(void *state, struct rs_decoding *io);
    void (*destroy)(void *state);
};

/* The decoder for a file that starts with `head`; NULL for a plain one. */
const struct rs_decoder *rs_decoder_find(struct rs_bytes head);

#endif
