/* A library that links no runtime, and looks for them in every way that programs do. */
#include <dlfcn.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))

extern int hipMalloc(void **start, size_t bytes) __attribute__((weak));
extern int zeInit(unsigned flags) __attribute__((weak));

/* As hipew and Orochi do, it keeps what it finds in variables with the functions' own names. */
EXPORT void *hipFree, *zeDriverGet;

static void *search(void *handle, const char *symbol)
{
    void *found = dlsym(handle, symbol);
    const char *error = dlerror();

    printf("%s: %d, %s\n", symbol, found != NULL, error ? error : "no error");
    return found;
}

EXPORT void probe(void)
{
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_LAZY)};

    printf("weak: %d %d\n", hipMalloc != NULL, zeInit != NULL);
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        hipFree = search(handles[i], "hipFree");
        zeDriverGet = search(handles[i], "zeDriverGet");
        search(handles[i], "hipMalloc");
        search(handles[i], "zeInit");
        search(handles[i], "probe");
    }
    fflush(stdout);
}

EXPORT int has_weak_hip(void)
{
    return hipMalloc != NULL;
}
