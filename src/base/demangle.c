/* base/demangle.c: see demangle.h. */
#include "base/demangle.h"

#include <stdlib.h>

/* From the C++ runtime; its header is not C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

const char *rs_demangle(const char *name, struct rs_arena *arena)
{
    /* The demangler recurses, and gives up on longer names anyway. */
    enum {
        MANGLED_MAX = 4096
    };
    int status;
    char *demangled = strncmp(name, "_Z", 2) == 0 && strlen(name) < MANGLED_MAX
                          ? __cxa_demangle(name, NULL, NULL, &status)
                          : NULL;
    const char *text = demangled ? rs_arena_copy(arena, rs_bytes_of(demangled)) : name;

    free(demangled);
    return text;
}

static void remove_all(char *text, const char *part)
{
    size_t size = strlen(part);
    char *out = text;

    for (const char *p = text; *p;) {
        if (strncmp(p, part, size) == 0)
            p += size;
        else
            *out++ = *p++;
    }
    *out = '\0';
}

static void remove_parameters(char *name)
{
    size_t size = strlen(name), depth = 0;

    for (size_t i = size; i-- > 1 && name[size - 1] == ')';) {
        depth += name[i] == ')';
        if (name[i] == '(' && --depth == 0) {
            /* After a space it is prose, as in "Memcpy HtoD (Pinned -> Device)". */
            if (name[i - 1] != ' ')
                name[i] = '\0';
            return;
        }
    }
}

void rs_shorten_symbol(char *name)
{
    remove_all(name, "(anonymous namespace)::");
    remove_parameters(name);
}
