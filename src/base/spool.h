/* base/spool.h: a temporary file without a name, for bytes that cannot be read twice. */
#ifndef RS_BASE_SPOOL_H
#define RS_BASE_SPOOL_H

#include "base/bytes.h"
#include "base/status.h"

/* Makes it in TMPDIR. Closing `fd` frees the room. */
enum rs_status rs_spool_create(struct rs_error *error, int *fd);

enum rs_status rs_spool_write(int fd, struct rs_bytes bytes, struct rs_error *error);

#endif
