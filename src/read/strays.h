/* read/strays.h: leaves out events whose times cannot be true. */
#ifndef RS_READ_STRAYS_H
#define RS_READ_STRAYS_H

#include "read/reader.h"

/* Marks them RS_KIND_DROPPED, narrows the capture to the rest, and warns. */
void rs_strays_drop(struct rs_rank *part, const char *path, struct rs_messages *warnings);

#endif
