/* tests/limits/faults_double.c: a test double of a failing system, to preload.
 *
 *   FAULT_ALLOCATION=N   the Nth allocation fails; with 0, their number is printed at exit
 *   FAULT_INTERRUPT=1    Ctrl-C comes just before a file is put in place */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_long allocations;
static long failing = -1;

__attribute__((constructor)) static void begin(void)
{
    const char *setting = getenv("FAULT_ALLOCATION");

    failing = setting ? strtol(setting, NULL, 10) : -1;
    allocations = 0;
}

__attribute__((destructor)) static void end(void)
{
    if (failing == 0)
        fprintf(stderr, "allocations: %ld\n", (long)allocations);
}

static bool fails(void)
{
    if (++allocations != failing)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return fails() ? NULL : __libc_realloc(old, size);
}

int rename(const char *from, const char *to)
{
    if (getenv("FAULT_INTERRUPT"))
        raise(SIGINT);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
