/* base/leftovers.c: a fixed table, global because a signal handler has no context. */
#include "base/leftovers.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>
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

void rs_leftovers_remove(void)
{
    for (int i = 0; i < SLOTS; i++)
        if (states[i] == HELD)
            unlink(paths[i]);
    for (int i = 0; i < SLOTS; i++)
        if (states[i] == HELD)
            rmdir(paths[i]);
}
