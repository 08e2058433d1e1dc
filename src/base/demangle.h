/* base/demangle.h: the names of C++ functions as their source has them. */
#ifndef RS_BASE_DEMANGLE_H
#define RS_BASE_DEMANGLE_H

#include "base/arena.h"

/* A name that is not mangled is returned as it is. */
const char *rs_demangle(const char *name, struct rs_arena *arena);

/* Takes the parameters and anonymous namespaces out of a demangled name. */
void rs_shorten_symbol(char *name);

#endif
