/* base/library.c: dlopen and dlsym. */
#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

enum rs_status rs_library_load(const char *file, const char *const *names, const char *need,
                               struct rs_error *error, void *pointers)
{
    void *library = dlopen(file, RTLD_NOW);

    for (; library && *names; names++) {
        void *function = dlsym(library, *names);

        if (!function)
            break;
        pointers = mempcpy(pointers, &function, sizeof function);
    }
    return library && !*names ? RS_OK : rs_fail(error, RS_IO_ERROR, "%s: %s", need, dlerror());
}
