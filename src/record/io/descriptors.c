/* record/io/descriptors.c: see descriptors.h. */
#include "record/io/descriptors.h"

#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SLOTS = 4096
};

/* One more than the descriptor, above the id of its path. */
static _Atomic uint64_t known[SLOTS];

/* Which file each of those paths was found for. */
static _Atomic uint64_t identities[SLOTS];

static _Atomic uint64_t *slot_of(int descriptor)
{
    return &known[(unsigned)descriptor % SLOTS];
}

static uint64_t entry_of(int descriptor, uint32_t path)
{
    return ((uint64_t)descriptor + 1) << 32 | path;
}

bool rs_descriptor_may_be_file(int descriptor)
{
    return descriptor >= 0 && *slot_of(descriptor) != entry_of(descriptor, 0);
}

void rs_descriptor_forget(int descriptor)
{
    atomic_store_explicit(slot_of(descriptor), 0, memory_order_relaxed);
}

void rs_descriptors_forget_range(unsigned first, unsigned last)
{
    for (unsigned descriptor = first; descriptor <= last && descriptor - first < SLOTS;
         descriptor++)
        atomic_store_explicit(&known[descriptor % SLOTS], 0, memory_order_relaxed);
}

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool rs_path_is_special(const char *path)
{
    return starts(path, "/proc/") || starts(path, "/sys/") || starts(path, "/memfd:") ||
           (starts(path, "/dev/") && !starts(path, "/dev/shm/"));
}

/* 0 unless it is a regular file. A plain fstat makes a parallel file system ask its servers for the
 * size. */
static uint64_t identity_of(int descriptor)
{
    struct statx status;

    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO,
              &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return 0;

    uint64_t device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor;
    return (status.stx_ino + device * 0x9e3779b97f4a7c15) << 1 | 1;
}

static uint32_t ask_for_path(int descriptor)
{
    char link[32], path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);

    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    return *path == '/' && !rs_path_is_special(path) ? rs_file_name(path) : 0;
}

/* A descriptor can be replaced in ways that no wrapper sees, as by a bare system call. So a known
 * path counts only while the file is the same. */
uint32_t rs_descriptor_path(int descriptor)
{
    int error = errno;
    _Atomic uint64_t *known_identity = &identities[(unsigned)descriptor % SLOTS];
    uint64_t entry = *slot_of(descriptor), identity = identity_of(descriptor);
    uint32_t path = (uint32_t)entry;

    if (entry != entry_of(descriptor, path) || identity != *known_identity) {
        path = identity ? ask_for_path(descriptor) : 0;
        /* A descriptor that is not open now can be anything later. */
        *slot_of(descriptor) =
            identity || fcntl(descriptor, F_GETFD) >= 0 ? entry_of(descriptor, path) : 0;
        *known_identity = identity;
    }
    errno = error;
    return path;
}
