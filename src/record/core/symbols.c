/* record/core/symbols.c: finds a runtime's functions where no global search sees them. */
#include "record/core/core.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

struct object_search {
    size_t skip;
    char path[PATH_MAX];
};

static int take_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct object_search *search = context;

    (void)size;
    if (search->skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

void *rs_recorder_find_private(const char *symbol, const void *own)
{
    Dl_info caller;
    const char *own_path = dladdr(own, &caller) ? caller.dli_fname : "";
    void *found = NULL;

    for (size_t index = 1; !found; index++) {
        struct object_search search = {index};

        if (!dl_iterate_phdr(take_object, &search))
            break;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (object && *search.path && strcmp(search.path, own_path) != 0)
            found = dlsym(object, symbol);
        /* The object that we will call into must stay loaded. */
        if (object && !found)
            dlclose(object);
    }
    return found;
}
