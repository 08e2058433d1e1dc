/* record/nccl/resolve.c: finds the function that a call would have reached without the wrappers.
 *
 * Python's modules may each bring an NCCL. A communicator of one would crash another, so the answer
 * depends on the caller. */
#include "record/nccl/wrapping.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

_Thread_local void *rs_nccl_entered;

static int fail(void)
{
    return RS_NCCL_SYSTEM_ERROR;
}

static const struct link_map *object_at(const void *address)
{
    struct link_map *object;
    Dl_info info;

    return address && dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

struct race {
    const struct link_map *first, *second;
};

static int compare_ages(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct race *race = context;

    (void)size;
    return (object->dlpi_addr == race->first->l_addr) - (object->dlpi_addr == race->second->l_addr);
}

/* The loader prefers a global library to the caller's own, if it was there first. */
static void *find(const char *name, const struct link_map *caller)
{
    void *scope =
        caller && *caller->l_name ? dlopen(caller->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *own = scope ? dlsym(scope, name) : NULL, *global = dlsym(RTLD_NEXT, name);
    struct race race = {object_at(own), object_at(global)};

    if (race.first && race.first != object_at(&rs_nccl_backend) &&
        (!race.second || dl_iterate_phdr(compare_ages, &race) > 0))
        return own;
    if (scope)
        dlclose(scope);
    return global ? global : rs_recorder_find_private(name, &rs_nccl_backend);
}

/* `real` is NULL for a caller that is one of our wrappers. */
static void remember(struct rs_nccl_function *function, const void *caller, void *real)
{
    struct rs_nccl_site *site = malloc(sizeof *site);

    if (!site)
        return;
    *site = (struct rs_nccl_site){caller, real, function->sites};
    while (!atomic_compare_exchange_weak(&function->sites, &site->next, site))
        continue;
}

static void *real_for(struct rs_nccl_function *function, const void *caller)
{
    for (const struct rs_nccl_site *site = function->sites; site; site = site->next)
        if (site->caller == caller)
            return site->real;

    int error = errno;
    const struct link_map *object = object_at(caller);
    bool is_ours = object == object_at(&rs_nccl_backend);
    void *real = is_ours ? NULL : find(function->base.name, object);

    if (real)
        function->is_recorded = rs_nccl_start();
    if (real || is_ours)
        remember(function, caller, real);
    errno = error;
    return real;
}

void *rs_nccl_resolve(struct rs_nccl_function *function, const void *caller)
{
    void *real = real_for(function, caller);

    /* When one of NCCL's functions ends by jumping to another, we seem to be the caller. */
    if (!real && caller != rs_nccl_entered)
        real = real_for(function, rs_nccl_entered);
    if (!real)
        rs_recorder_complain("%s was called, but no loaded library has it", function->base.name);
    return real ? real : (void *)fail;
}
