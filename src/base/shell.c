/* base/shell.c: quotes text for a shell. */
#include "base/shell.h"

#include "base/bytes.h"
#include "base/controls.h"

#include <ctype.h>
#include <stdio.h>

/* Of the character at `p`; 0 if it cannot be shown and pasted. */
static size_t printable_length(const char *p)
{
    size_t length = rs_utf8_length((struct rs_bytes){p, strnlen(p, 4)});

    return length && !rs_is_control(rs_utf8_code(p, length)) ? length : 0;
}

/* As $'...', in which bash, zsh and POSIX take escapes. */
static void write_escaped(const char *text, char *out)
{
    out = stpcpy(out, "$'");
    for (const char *p = text; *p;) {
        size_t length = strchr("'\\", *p) ? 0 : printable_length(p);

        out = length ? mempcpy(out, p, length)
                     : out + snprintf(out, sizeof "\\000", "\\%03o", (unsigned char)*p);
        p += length ? length : 1;
    }
    *out = '\'';
}

const char *rs_shell_word(const char *text, struct rs_arena *arena)
{
    char *word = RS_NEW(arena, char, 4 * strlen(text) + sizeof "$''"), *out = word;
    bool is_plain = *text;

    for (const char *p = text; *p; p++)
        is_plain = is_plain && (isalnum((unsigned char)*p) || strchr("/._-+=:,@%", *p));
    if (is_plain || !word)
        return text;
    for (const char *p = text; *p; p += printable_length(p)) {
        if (printable_length(p) == 0) {
            write_escaped(text, word);
            return word;
        }
    }
    *out++ = '\'';
    for (const char *p = text; *p; p++)
        out = *p == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, p, 1);
    *out = '\'';
    return word;
}
