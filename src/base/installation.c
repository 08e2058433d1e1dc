/* base/installation.c: finds lib/rankscope from the program's own path. */
#include "base/installation.h"

#include <limits.h>
#include <stdlib.h>

const char *rs_library_folder(struct rs_arena *arena)
{
    static const char *const places[] = {"lib/rankscope", "../lib/rankscope"};
    char program[PATH_MAX], found[PATH_MAX];

    if (!realpath("/proc/self/exe", program))
        return NULL;
    program[rs_path_name(program) - program] = '\0';
    for (size_t i = 0; i < RS_COUNT(places); i++)
        if (realpath(rs_arena_printf(arena, "%s%s", program, places[i]), found))
            return rs_arena_printf(arena, "%s", found);
    return NULL;
}
