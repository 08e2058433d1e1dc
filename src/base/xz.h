/* base/xz.h: decodes a stream of xz data. libarchive can too, but at a cut it drops up to 64 kB
 * that it has decoded already. */
#ifndef RS_BASE_XZ_H
#define RS_BASE_XZ_H

#include "base/stream.h"

#define RS_XZ_MAGIC "\xFD\x37zXZ"

struct rs_xz;

/* Borrows `stream`. */
enum rs_status rs_xz_create(struct rs_stream *stream, struct rs_error *error, struct rs_xz **xz);
void rs_xz_destroy(struct rs_xz *xz);

/* As rs_stream_read: damage ends the data early, and is no failure. */
enum rs_status rs_xz_read(struct rs_xz *xz, char *buffer, size_t size, struct rs_error *error,
                          size_t *got);

/* Why the data ended early, or NULL. */
const char *rs_xz_damage(const struct rs_xz *xz);

#endif
