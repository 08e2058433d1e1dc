/* base/contents.h: all the bytes of a file at once, for formats that cannot be read in order. */
#ifndef RS_BASE_CONTENTS_H
#define RS_BASE_CONTENTS_H

#include "base/stream.h"
#include "base/vec.h"

struct rs_contents {
    struct rs_bytes bytes;
    char damage[96]; /* why compressed data ended early; else empty */

    void *mapping;
    RS_VEC(char) unpacked;
};

/* Maps a plain file, and unpacks a compressed one into memory. Free it whatever the result. */
enum rs_status rs_contents_load(struct rs_contents *contents, const struct rs_file *file,
                                struct rs_error *error);

void rs_contents_free(struct rs_contents *contents);

#endif
