/* base/bytes.h: a borrowed run of bytes, and questions about text. */
#ifndef RS_BASE_BYTES_H
#define RS_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct rs_bytes {
    const char *data; /* never NULL, not terminated */
    size_t size;
};

static inline struct rs_bytes rs_bytes_of(const char *text)
{
    return (struct rs_bytes){text, strlen(text)};
}

static inline struct rs_bytes rs_bytes_between(const char *start, const char *end)
{
    return (struct rs_bytes){start, (size_t)(end - start)};
}

static inline const char *rs_bytes_end(struct rs_bytes bytes)
{
    return bytes.data + bytes.size;
}

static inline bool rs_bytes_equal(struct rs_bytes a, struct rs_bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline bool rs_bytes_is(struct rs_bytes bytes, const char *text)
{
    return rs_bytes_equal(bytes, rs_bytes_of(text));
}

static inline bool rs_bytes_starts(struct rs_bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static inline bool rs_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool rs_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

bool rs_bytes_is_nocase(struct rs_bytes bytes, const char *text);
bool rs_bytes_ends(struct rs_bytes bytes, const char *suffix);
bool rs_bytes_contains(struct rs_bytes bytes, const char *text);

/* What follows the first `text`; empty when there is none. */
struct rs_bytes rs_bytes_after(struct rs_bytes bytes, const char *text);
struct rs_bytes rs_bytes_trim(struct rs_bytes bytes);

/* Takes the next field off `rest`, up to `separator`. False when nothing was left. */
bool rs_bytes_split(struct rs_bytes *rest, char separator, struct rs_bytes *field);

/* The length of the valid UTF-8 character that starts `bytes`, or 0. */
size_t rs_utf8_length(struct rs_bytes bytes);

/* How many bytes, up to `most`, can be kept without cutting a character. */
size_t rs_utf8_fit(struct rs_bytes text, size_t most);

/* Like strcmp, but runs of digits compare as numbers, so rank2 precedes rank10. */
int rs_compare_natural(const char *a, const char *b);

/* Whether a user's filter selects `name`: a substring, or with `*` or `?` a pattern for the whole
 * name. Letter case is ignored. */
bool rs_name_matches(const char *filter, const char *name);

/* Finds the candidate that a mistyped word most likely means. */
struct rs_suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near */
    size_t distance;
};

void rs_suggestion_offer(struct rs_suggestion *suggestion, const char *candidate);

const char *rs_path_name(const char *path);

static inline const char *rs_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
