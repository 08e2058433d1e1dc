/* record/shim/lookup.c: finds the real functions, and gives the wrappers to whoever asks dlsym for
 * them. SYCL, OpenMP offloading, MKL and Python all reach their runtime that way.
 *
 * There is no lock here, since one held around dlopen can deadlock against a library's constructor.
 * Threads that race find the same answers. */
#include "record/shim/lookup.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#endif

typedef void *symbol_finder(void *handle, const char *symbol);

/* libc's dlsym, or that of the next library that stands in front of it. */
static symbol_finder *next_dlsym(void)
{
#ifdef FIRST_GLIBC
    static symbol_finder *known;
    symbol_finder *next = __atomic_load_n(&known, __ATOMIC_RELAXED);

    if (!next) {
        symbol_finder *any = (symbol_finder *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);

        next = (symbol_finder *)any(RTLD_NEXT, "dlsym");
        __atomic_store_n(&known, next, __ATOMIC_RELAXED);
    }
    return next;
#else
    return dlsym;
#endif
}

/* ---- The real functions ---- */

struct search {
    const char *start; /* of the file's name */
    size_t skip;
    struct rs_lookup_path *path;
};

static int take_library(struct dl_phdr_info *library, size_t size, void *context)
{
    struct search *search = context;
    const char *name = basename(library->dlpi_name);

    (void)size;
    if (!*name || strstr(name, "librankscope-") ||
        strncmp(name, search->start, strlen(search->start)) != 0 || search->skip-- > 0)
        return 0;
    snprintf(search->path->text, sizeof search->path->text, "%s", library->dlpi_name);
    return 1;
}

bool rs_lookup_library(struct rs_lookup_path *path)
{
    return dl_iterate_phdr(take_library, &(struct search){rs_shim.library, 0, path});
}

static void *find_in_libraries(const char *start, const char *symbol)
{
    struct rs_lookup_path path;
    void *found = NULL;

    for (size_t i = 0; !found && dl_iterate_phdr(take_library, &(struct search){start, i, &path});
         i++) {
        void *library = dlopen(path.text, RTLD_LAZY | RTLD_NOLOAD);

        found = library ? next_dlsym()(library, symbol) : NULL;
        /* The library that we will call into must stay loaded. */
        if (library && !found)
            dlclose(library);
    }
    return found;
}

static void *keep_loaded(const void *code)
{
    Dl_info library;

    return dladdr(code, &library) && library.dli_fname
               ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
               : NULL;
}

static void *find_real(const char *symbol)
{
    struct rs_lookup_path path;
    void *found = next_dlsym()(RTLD_NEXT, symbol);

    /* A library that was opened privately is out of that search's sight. */
    if (found)
        keep_loaded(found);
    else
        found = find_in_libraries(rs_lookup_library(&path) ? rs_shim.library : "", symbol);
    dlerror(); /* our failed searches are not the program's */
    return found;
}

void *rs_lookup_real(struct rs_shim_function *function)
{
    void *real = __atomic_load_n(&function->real, __ATOMIC_ACQUIRE);

    if (!real) {
        real = find_real(function->symbol);
        if (real)
            __atomic_store_n(&function->real, real, __ATOMIC_RELEASE);
    }
    return real;
}

void rs_lookup_siblings(const void *known)
{
    static bool done;
    struct rs_lookup_path path;

    if (__atomic_load_n(&done, __ATOMIC_ACQUIRE))
        return;
    void *library =
        rs_lookup_library(&path) ? dlopen(path.text, RTLD_LAZY | RTLD_NOLOAD) : keep_loaded(known);
    for (struct rs_shim_function *const *function = rs_shim.functions; *function; function++) {
        void *real = next_dlsym()(RTLD_NEXT, (*function)->symbol);

        if (!real && library)
            real = next_dlsym()(library, (*function)->symbol);
        __atomic_compare_exchange_n(&(*function)->real, &(void *){NULL}, real, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    dlerror();
    __atomic_store_n(&done, true, __ATOMIC_RELEASE);
}

/* ---- dlsym ---- */

#ifdef FIRST_GLIBC
/* It calls nothing, since sanitizers ask for strcmp itself. */
static const char *after_prefix(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

static struct rs_shim_function *function_named(const char *symbol)
{
    for (struct rs_shim_function *const *function = rs_shim.functions; *function; function++)
        if (strcmp((*function)->symbol, symbol) == 0)
            return *function;
    return NULL;
}

/* Each way out ends in a search of the program's, so that dlerror tells of that one. */
static __attribute__((noinline)) void *find_for_program(void *handle,
                                                        struct rs_shim_function *function)
{
    void *real = rs_lookup_real(function);
    void *volatile found = next_dlsym()(handle, function->symbol);

    /* A program that probes for the runtime, or for a newer function, must not find ours alone. */
    if (found == function->wrapper && !real)
        found = next_dlsym()(RTLD_NEXT, function->symbol);
    return found && found == real ? function->wrapper : found;
}

/* What RTLD_NEXT and RTLD_DEFAULT mean depends on the return address, so other searches are passed
 * on with a jump. */
RS_EXPORT void *dlsym(void *restrict handle, const char *restrict symbol)
{
    struct rs_shim_function *function =
        handle != RTLD_NEXT && after_prefix(symbol, rs_shim.backend.name) ? function_named(symbol)
                                                                          : NULL;

    if (function)
        return find_for_program(handle, function);
    return next_dlsym()(handle, symbol);
}
#endif
