/* base/json/value.h: JSON values in place, and the plain way to find their ends.
 *
 * The grammar is as lenient as real traces demand: a string may hold any byte but NUL, and a bare
 * token (a number, true, null, inf) is not checked until someone converts it. */
#ifndef RS_BASE_JSON_VALUE_H
#define RS_BASE_JSON_VALUE_H

#include "base/number.h"

enum {
    RS_JSON_DEPTH_MAX = 256
};

enum rs_json_type {
    RS_JSON_ABSENT,
    RS_JSON_BARE,
    RS_JSON_STRING,
    RS_JSON_ESCAPED, /* a string that holds a backslash */
    RS_JSON_ARRAY,
    RS_JSON_OBJECT,
};

struct rs_json_value {
    const char *data; /* a string without its quotes; a container with its brackets */
    uint32_t size;
    enum rs_json_type type;
};

#define RS_JSON_NONE ((struct rs_json_value){"", 0, RS_JSON_ABSENT})

enum rs_json_verdict {
    RS_JSON_WHOLE,
    RS_JSON_INCOMPLETE,
    RS_JSON_BROKEN,
    RS_JSON_TOO_DEEP
};

struct rs_json_cursor {
    const char *p, *end;
};

/* Moves past white space and says whether anything is left. */
static inline bool rs_json_skip_space(struct rs_json_cursor *cursor)
{
    while (cursor->p < cursor->end && rs_is_space(*cursor->p))
        cursor->p++;
    return cursor->p < cursor->end;
}

/* Moves past white space and then `mark`. */
static inline enum rs_json_verdict rs_json_expect(struct rs_json_cursor *cursor, char mark)
{
    if (!rs_json_skip_space(cursor))
        return RS_JSON_INCOMPLETE;
    if (*cursor->p != mark)
        return RS_JSON_BROKEN;
    cursor->p++;
    return RS_JSON_WHOLE;
}

static inline bool rs_json_is_bare(char c)
{
    return rs_is_digit(c) || (unsigned char)((c | 0x20) - 'a') < 26 || c == '.' || c == '-' ||
           c == '+';
}

/* Takes the next value. Nothing before a comma or a closing brace gives an absent one. */
enum rs_json_verdict rs_json_take_value(struct rs_json_cursor *cursor, struct rs_json_value *value);

/* Takes a quoted key and its colon. */
enum rs_json_verdict rs_json_take_key(struct rs_json_cursor *cursor, struct rs_json_value *key);

/* The same, but faster for text that is mostly keys without spaces or escapes. */
static inline bool rs_json_take_tight_key(struct rs_json_cursor *cursor, struct rs_json_value *key)
{
    const char *quote = cursor->p < cursor->end && *cursor->p == '"'
                            ? memchr(cursor->p + 1, '"', (size_t)(cursor->end - cursor->p - 1))
                            : NULL;

    if (!quote || quote[-1] == '\\' || quote + 1 == cursor->end || quote[1] != ':')
        return rs_json_take_key(cursor, key) == RS_JSON_WHOLE;
    *key = (struct rs_json_value){cursor->p + 1, (uint32_t)(quote - cursor->p - 1), RS_JSON_STRING};
    cursor->p = quote + 2;
    return true;
}

static inline struct rs_bytes rs_json_bytes(struct rs_json_value value)
{
    return (struct rs_bytes){value.data, value.size};
}

static inline bool rs_json_is_string(struct rs_json_value value)
{
    return value.type == RS_JSON_STRING || value.type == RS_JSON_ESCAPED;
}

/* The value as the input spells it, quotes included. */
static inline struct rs_bytes rs_json_spelling(struct rs_json_value value)
{
    return rs_json_is_string(value) ? (struct rs_bytes){value.data - 1, value.size + 2}
                                    : rs_json_bytes(value);
}

/* A number, quoted or not, rounded to an integer; else unknown. */
static inline int64_t rs_json_int(struct rs_json_value value)
{
    return rs_parse_decimal(rs_json_bytes(value), 0);
}

/* Walks a container. It also takes a string that holds one, as Kineto writes lists. */
struct rs_json_cursor rs_json_enter(struct rs_json_value container);
static inline struct rs_json_cursor rs_json_enter_text(struct rs_bytes text)
{
    return rs_json_enter(text.size
                             ? (struct rs_json_value){text.data, (uint32_t)text.size, RS_JSON_ARRAY}
                             : RS_JSON_NONE);
}
bool rs_json_next_item(struct rs_json_cursor *cursor, struct rs_json_value *item);
bool rs_json_next_member(struct rs_json_cursor *cursor, struct rs_json_value *key,
                         struct rs_json_value *value);

/* Absent if there is none. */
struct rs_json_value rs_json_member(struct rs_json_value object, const char *key);
struct rs_json_value rs_json_item(struct rs_json_value array, size_t position);

/* Writes the text of a string to `out`, which has room for `raw.size` bytes, and returns its size.
 * One invalid escape shows that the writer escaped nothing: then all backslashes stay. */
size_t rs_json_unescape(struct rs_bytes raw, char *out, bool *valid);

#endif
