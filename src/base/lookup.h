/* base/lookup.h: asks a pool of interned strings for one, without adding it. */
#ifndef RS_BASE_LOOKUP_H
#define RS_BASE_LOOKUP_H

#include "base/intern.h"

/* 0 if it was never interned. */
uint32_t rs_strings_find(const struct rs_strings *strings, struct rs_bytes bytes);

#endif
