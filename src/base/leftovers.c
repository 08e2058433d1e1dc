/* base/leftovers.c: a fixed table, global because a signal handler has no context. */
#include "base/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLOTS = 64
};

enum state {
    FREE,
    FILLING,
    HELD
};

static atomic_int states[SLOTS];
static char paths[SLOTS][PATH_MAX];

int rs_leftovers_add(const char *path)
{
    size_t size = strlen(path) + 1;

    for (int i = 0; i < SLOTS && size <= PATH_MAX; i++) {
        int expected = FREE;

        if (atomic_compare_exchange_strong(&states[i], &expected, FILLING)) {
            memcpy(paths[i], path, size);
            states[i] = HELD;
            return i + 1;
        }
    }
    return 0;
}

void rs_leftovers_forget(int ticket)
{
    if (ticket > 0)
        states[ticket - 1] = FREE;
}

/* opendir allocates, which a signal handler must not. */
static void remove_at(int folder, const char *name)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || unlinkat(folder, name, 0) == 0)
        return;

    int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[2048];
    if (fd < 0)
        return;
    for (long size; (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            unsigned short length;

            memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
            remove_at(fd, entries + at + offsetof(struct dirent64, d_name));
            at += length;
        }
    }
    close(fd);
    unlinkat(folder, name, AT_REMOVEDIR);
}

void rs_remove_tree(const char *path)
{
    remove_at(AT_FDCWD, path);
}

void rs_leftovers_remove(void)
{
    for (int i = 0; i < SLOTS; i++)
        if (states[i] == HELD)
            rs_remove_tree(paths[i]);
}
