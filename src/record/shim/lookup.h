/* record/shim/lookup.h: finds the runtime among the libraries that the program has loaded. */
#ifndef RS_RECORD_SHIM_LOOKUP_H
#define RS_RECORD_SHIM_LOOKUP_H

#include "record/shim/shim.h"

#include <limits.h>

struct rs_lookup_path {
    char text[PATH_MAX];
};

/* Whether the vendor's library is loaded. */
bool rs_lookup_library(struct rs_lookup_path *path);

/* Fills in `real`, and returns it. */
void *rs_lookup_real(struct rs_shim_function *function);

/* Once: fills in `real` for all the functions of the library that holds `known`. */
void rs_lookup_siblings(const void *known);

#endif
