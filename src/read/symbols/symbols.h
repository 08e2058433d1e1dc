/* read/symbols/symbols.h: the function and line at an address of a program or library.
 *
 * All ranks run the same files, so one cache serves a whole job, from any thread. Only files on
 * this machine are read: no server is asked for debug information. */
#ifndef RS_READ_SYMBOLS_SYMBOLS_H
#define RS_READ_SYMBOLS_SYMBOLS_H

#include "base/bytes.h"

/* A file as it was when it ran. Without a build id, its size and time must still be the same. */
struct rs_module {
    const char *path;
    struct rs_bytes build_id;
    int64_t file_bytes, modified_s;
};

/* The texts live as long as the cache. */
struct rs_code_place {
    const char *function, *file;       /* may be NULL */
    int32_t line;                      /* 0 if unknown */
    const char *problem;               /* why the module could not be read, or NULL */
    const struct rs_code_place *outer; /* the call that the function was inlined at, or NULL */
};

/* NULL if memory has run out. */
struct rs_symbols *rs_symbols_create(void);

/* Accepts NULL. */
void rs_symbols_destroy(struct rs_symbols *symbols);

/* False if memory has run out. */
bool rs_symbols_find(struct rs_symbols *symbols, const struct rs_module *module, uint64_t offset,
                     struct rs_code_place *place);

#endif
