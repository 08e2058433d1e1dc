/* base/json/value.c: finds the ends of JSON values, a byte at a time. */
#include "base/json/value.h"

static struct rs_json_value value_between(const char *start, const char *end,
                                          enum rs_json_type type)
{
    return (struct rs_json_value){start, (uint32_t)(end - start), type};
}

static enum rs_json_verdict take_string(struct rs_json_cursor *cursor, struct rs_json_value *value)
{
    enum rs_json_type type = RS_JSON_STRING;
    bool escaped = false;

    for (const char *p = cursor->p + 1; p < cursor->end; p++) {
        if (*p == '\0')
            return RS_JSON_BROKEN;
        if (*p == '"' && !escaped) {
            *value = value_between(cursor->p + 1, p, type);
            cursor->p = p + 1;
            return RS_JSON_WHOLE;
        }
        escaped = !escaped && *p == '\\';
        if (escaped)
            type = RS_JSON_ESCAPED;
    }
    return RS_JSON_INCOMPLETE;
}

/* Matches brackets and checks what follows each string. Without that check, one lost quote would
 * turn strings inside out and swallow the rest of the file. */
static enum rs_json_verdict skip_container(struct rs_json_cursor *cursor)
{
    char closers[RS_JSON_DEPTH_MAX];
    size_t depth = 0;

    while (cursor->p < cursor->end) {
        char c = *cursor->p;

        if (c == '"') {
            struct rs_json_value ignored;
            enum rs_json_verdict verdict = take_string(cursor, &ignored);

            if (verdict != RS_JSON_WHOLE)
                return verdict;
            if (cursor->p < cursor->end && !strchr(",:]} \t\r\n", *cursor->p))
                return RS_JSON_BROKEN;
            continue;
        }
        cursor->p++;
        if (c == '[' || c == '{') {
            if (depth == RS_JSON_DEPTH_MAX)
                return RS_JSON_TOO_DEEP;
            closers[depth++] = c == '[' ? ']' : '}';
        } else if (c == ']' || c == '}' || c == '\0') {
            if (depth == 0 || closers[--depth] != c)
                return RS_JSON_BROKEN;
            if (depth == 0)
                return RS_JSON_WHOLE;
        }
    }
    return RS_JSON_INCOMPLETE;
}

enum rs_json_verdict rs_json_take_value(struct rs_json_cursor *cursor, struct rs_json_value *value)
{
    if (!rs_json_skip_space(cursor))
        return RS_JSON_INCOMPLETE;

    const char *start = cursor->p;
    if (*start == '"')
        return take_string(cursor, value);
    if (*start == '[' || *start == '{') {
        enum rs_json_verdict verdict = skip_container(cursor);

        *value = value_between(start, cursor->p, *start == '[' ? RS_JSON_ARRAY : RS_JSON_OBJECT);
        return verdict;
    }
    while (cursor->p < cursor->end && rs_json_is_bare(*cursor->p))
        cursor->p++;
    if (cursor->p == cursor->end)
        return RS_JSON_INCOMPLETE;
    *value = value_between(start, cursor->p, cursor->p > start ? RS_JSON_BARE : RS_JSON_ABSENT);
    return cursor->p > start || *start == ',' || *start == '}' ? RS_JSON_WHOLE : RS_JSON_BROKEN;
}

enum rs_json_verdict rs_json_take_key(struct rs_json_cursor *cursor, struct rs_json_value *key)
{
    if (!rs_json_skip_space(cursor))
        return RS_JSON_INCOMPLETE;

    enum rs_json_verdict verdict = *cursor->p == '"' ? take_string(cursor, key) : RS_JSON_BROKEN;
    return verdict == RS_JSON_WHOLE ? rs_json_expect(cursor, ':') : verdict;
}

struct rs_json_cursor rs_json_enter(struct rs_json_value container)
{
    const char *end = container.data + container.size;
    bool opens = container.size > 0 && (container.data[0] == '[' || container.data[0] == '{');

    return (struct rs_json_cursor){opens ? container.data + 1 : end, end};
}

bool rs_json_next_item(struct rs_json_cursor *cursor, struct rs_json_value *item)
{
    if (rs_json_take_value(cursor, item) != RS_JSON_WHOLE)
        return false;
    if (rs_json_expect(cursor, ',') != RS_JSON_WHOLE)
        cursor->p = cursor->end;
    return true;
}

bool rs_json_next_member(struct rs_json_cursor *cursor, struct rs_json_value *key,
                         struct rs_json_value *value)
{
    return rs_json_take_key(cursor, key) == RS_JSON_WHOLE && rs_json_next_item(cursor, value);
}

struct rs_json_value rs_json_member(struct rs_json_value object, const char *key)
{
    struct rs_json_cursor cursor = rs_json_enter(object);
    struct rs_json_value name, value;

    while (rs_json_next_member(&cursor, &name, &value))
        if (rs_bytes_is(rs_json_bytes(name), key))
            return value;
    return RS_JSON_NONE;
}

struct rs_json_value rs_json_item(struct rs_json_value array, size_t position)
{
    struct rs_json_cursor cursor = rs_json_enter(array);
    struct rs_json_value item;

    while (rs_json_next_item(&cursor, &item))
        if (position-- == 0)
            return item;
    return RS_JSON_NONE;
}

/* The code unit of the \uXXXX at `p`, or -1. */
static int32_t code_unit(const char *p, const char *end)
{
    int32_t unit = 0;

    if (end - p < 6 || p[0] != '\\' || p[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++) {
        int letter = (p[i] | 0x20) - 'a';

        if (!rs_is_digit(p[i]) && (letter < 0 || letter > 5))
            return -1;
        unit = unit * 16 + (rs_is_digit(p[i]) ? p[i] - '0' : letter + 10);
    }
    return unit;
}

static char *put_utf8(char *out, int32_t code)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};

    if (code == 0 || (code >= 0xD800 && code <= 0xDFFF))
        code = 0xFFFD;

    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[trailing] | code >> 6 * trailing);
    while (trailing-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * trailing & 0x3F));
    return out;
}

size_t rs_json_unescape(struct rs_bytes raw, char *out, bool *valid)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *p = raw.data, *end = rs_bytes_end(raw);
    char *next = out;

    *valid = true;
    while (p < end) {
        if (*p != '\\') {
            *next++ = *p++;
            continue;
        }

        const char *letter = p + 1 < end ? memchr(letters, p[1], sizeof letters - 1) : NULL;
        int32_t code = letter ? meanings[letter - letters] : code_unit(p, end);
        if (code < 0) {
            *valid = false;
            memcpy(out, raw.data, raw.size);
            return raw.size;
        }
        p += letter ? 2 : 6;

        int32_t low = code >= 0xD800 && code < 0xDC00 ? code_unit(p, end) : -1;
        if (low >= 0xDC00 && low <= 0xDFFF) {
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
            p += 6;
        }
        next = put_utf8(next, code);
    }
    return (size_t)(next - out);
}
