/* base/libotf2.h: loads libotf2, for the reader and for the timeline. */
#ifndef RS_BASE_LIBOTF2_H
#define RS_BASE_LIBOTF2_H

#include "base/library.h"

#include <otf2/otf2.h>

_Static_assert(OTF2_VERSION_MAJOR == 3, "rankscope needs the headers of OTF2 3");

/* An archive NAME is its anchor file NAME.otf2, the definitions in NAME.def, and a folder NAME with
 * the events of each location. */
#define RS_OTF2_SUFFIX ".otf2"

/* The creator that an archive of ours states. */
#define RS_OTF2_CREATOR "rankscope timeline"

/* As rs_library_load. Debian gives the library another name than its makers do. */
static inline enum rs_status rs_libotf2_load(const char *const *names, struct rs_error *error,
                                             void *pointers)
{
    const char *need = "OTF2 needs libotf2 3 (Debian: libopen-trace-format2-10)";

    return rs_library_load("libopen-trace-format2.so.10", names, need, error, pointers) == RS_OK
               ? RS_OK
               : rs_library_load("libotf2.so.10", names, need, error, pointers);
}

#endif
