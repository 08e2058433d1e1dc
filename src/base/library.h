/* base/library.h: a library that is loaded on demand, so that other commands neither need it nor
 * pay for starting it.
 *
 *     #define FUNCTIONS(X) X(cairo_, create) X(cairo_, destroy)
 *     struct cairo { FUNCTIONS(RS_LIBRARY_POINTER) };
 *     static const char *const names[] = {FUNCTIONS(RS_LIBRARY_NAME) NULL};
 */
#ifndef RS_BASE_LIBRARY_H
#define RS_BASE_LIBRARY_H

#include "base/status.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define RS_LIBRARY_POINTER(prefix, name) __typeof__(prefix##name) *name;
#define RS_LIBRARY_NAME(prefix, name) #prefix #name,

/* Fills `pointers`, a struct with one for each of `names`. A failure's message starts with `need`.
 * The library stays loaded, since some keep caches that they cannot give back. */
enum rs_status rs_library_load(const char *file, const char *const *names, const char *need,
                               struct rs_error *error, void *pointers);

#endif
