/* base/shell.c: quotes text for a shell. */
#include "base/shell.h"

#include <ctype.h>

const char *rs_shell_word(const char *text, struct rs_arena *arena)
{
    char *word = RS_NEW(arena, char, 4 * strlen(text) + sizeof "''"), *out = word;
    bool is_plain = *text;

    for (const char *p = text; *p; p++)
        is_plain = is_plain && (isalnum((unsigned char)*p) || strchr("/._-+=:,@%", *p));
    if (is_plain || !word)
        return text;
    *out++ = '\'';
    for (const char *p = text; *p; p++)
        out = *p == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, p, 1);
    *out = '\'';
    return word;
}
