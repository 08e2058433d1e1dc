/* record/shim/watch/watch.c: the preloaded library that loads a back end once its runtime is
 * loaded.
 *
 * It exports no name of any runtime, and stands in front of nothing, so a program without one sees
 * no difference. Its way in is gprof's: the start-up code of every library calls __gmon_start__ if
 * there is one, after the loader has bound the new libraries and before their constructors run. */
#include "record/launch.h"
#include "record/shim/runtimes.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Thread_local struct rs_shim_thread rs_ze_thread, rs_hip_thread;
_Thread_local struct rs_nccl_group *rs_nccl_open_group;

/* The loader runs start-up code on one thread at a time. */
static unsigned long long libraries_seen;
static struct {
    bool tried;
    void (*attach)(void);
} backends[RS_RUNTIMES];

struct sighting {
    unsigned long long added, removed;
    bool loaded[RS_RUNTIMES];
};

static int find_runtimes(struct dl_phdr_info *library, size_t size, void *context)
{
    struct rs_image image = rs_image_of(library);
    struct sighting *found = context;

    (void)size;
    found->added = library->dlpi_adds;
    found->removed = library->dlpi_subs;
    for (size_t i = 0; i < RS_RUNTIMES; i++)
        found->loaded[i] |= rs_runtime_has(&rs_runtimes[i], &image);
    return found->added == libraries_seen;
}

/* NULL if it was not chosen, or does not load. */
static void *load_backend(const char *name)
{
    const char *chosen = getenv(RS_ENV_BACKENDS);
    char path[PATH_MAX];
    Dl_info own;

    if ((chosen && *chosen && !strstr(chosen, name)) || !dladdr(backends, &own))
        return NULL;
    snprintf(path, sizeof path, "%.*slibrankscope-%s.so",
             (int)(basename(own.dli_fname) - own.dli_fname), own.dli_fname, name);

    void *library = dlopen(path, RTLD_NOW);
    void *attach = library ? dlsym(library, "rs_shim_attach") : NULL;
    if (!attach)
        rs_recorder_complain("the back end %s is off: %s", name, dlerror());
    return attach;
}

/* As a constructor, it is for programs built with -pg, which have a __gmon_start__ themselves. */
__attribute__((constructor)) static void watch(void)
{
    struct sighting found = {0};
    bool has_runtime = false;

    /* A library that does not link libc can start before it, and dlopen must not. */
    if (!environ)
        return;
    int error = errno;
    dl_iterate_phdr(find_runtimes, &found);
    libraries_seen = found.added;
    __atomic_store_n(&rs_site_salt, found.removed * 0x9e3779b97f4a7c15, __ATOMIC_RELAXED);
    for (size_t i = 0; i < RS_RUNTIMES; i++) {
        if (rs_runtimes[i].follows && !has_runtime)
            break;
        has_runtime |= found.loaded[i];
        /* The back end's own start-up code comes here too. */
        if (found.loaded[i] && !backends[i].tried) {
            backends[i].tried = true;
            backends[i].attach = (void (*)(void))load_backend(rs_runtimes[i].backend);
        }
        if (found.loaded[i] && backends[i].attach)
            backends[i].attach();
    }
    errno = error;
}

RS_EXPORT void rs_watch(void) __asm__("__gmon_start__") __attribute__((alias("watch")));
