/* sql/words.c: guesses from its words which analyses a query uses. */
#include "sql/internal.h"

#include <ctype.h>

static bool is_word_letter(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The next word outside strings and comments; empty at the end. */
static struct rs_bytes take_word(const char **text)
{
    const char *p = *text;

    while (*p && !is_word_letter(*p)) {
        const char *closing = *p == '\''                 ? "'"
                              : strncmp(p, "--", 2) == 0 ? "\n"
                              : strncmp(p, "/*", 2) == 0 ? "*/"
                                                         : "";
        const char *end = strstr(p + 1, closing);

        p = end ? end + strlen(closing) : p + strlen(p);
    }
    for (*text = p; is_word_letter(**text);)
        ++*text;
    return rs_bytes_between(p, *text);
}

rs_analysis_set rs_sql_analyses_named(const char *text)
{
    rs_analysis_set named = 0;

    for (struct rs_bytes before = take_word(&text), word; (word = take_word(&text)).size;
         before = word)
        if (rs_bytes_is_nocase(before, "from") || rs_bytes_is_nocase(before, "join"))
            named |= rs_sql_owner(word);
    return named;
}
