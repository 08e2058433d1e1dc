/* read/lines.c: splits a log into lines, then strips colours and prefixes, then parts messages. */
#include "read/lines.h"

#include <ctype.h>

/* As in a log that was copied from a web page. */
#define NO_BREAK_SPACE "\xC2\xA0"

enum {
    ESCAPE = 0x1B
};

void rs_lines_open(struct rs_lines *lines, const struct rs_file *file, struct rs_error *error)
{
    *lines = (struct rs_lines){.error = error};
    lines->status = rs_window_open(&lines->window, file, RS_WINDOW_SIZE, error);
    lines->has_line_feeds =
        lines->status == RS_OK && rs_bytes_contains(rs_window_bytes(&lines->window), "\n");
}

void rs_lines_close(struct rs_lines *lines)
{
    rs_window_close(&lines->window);
    RS_VEC_FREE(&lines->plain);
}

/* Most logs have neither returns nor escapes, so one search serves a whole window. */
static const char *next_of(const struct rs_window *window, const char **known, char wanted)
{
    if (!*known || *known < window->next) {
        *known = memchr(window->next, wanted, (size_t)(window->end - window->next));
        *known = *known ? *known : window->end;
    }
    return *known;
}

static bool take_raw_line(struct rs_lines *lines, bool *is_dressed)
{
    struct rs_window *window = &lines->window;

    while (lines->status == RS_OK && (window->next < window->end || !window->at_end)) {
        const char *limit = next_of(window, &lines->next_return, '\r');
        const char *end = memchr(window->next, '\n', (size_t)(limit - window->next));

        end = end ? end : limit;
        /* After a return, the next byte says whether it is half of a CRLF. */
        if (end + (*end == '\r') >= window->end && !window->at_end) {
            lines->status = rs_window_refill(window, lines->error);
            lines->next_return = lines->next_escape = lines->next_wide = NULL;
            continue;
        }
        *is_dressed = next_of(window, &lines->next_escape, ESCAPE) < end ||
                      next_of(window, &lines->next_wide, NO_BREAK_SPACE[0]) < end;
        lines->text = rs_bytes_between(window->next, end);
        lines->is_unended = end == window->end;
        lines->number += !lines->continues_line;
        end += *end == '\r' && end[1] == '\n';
        lines->continues_line = *end == '\r' && lines->has_line_feeds;
        window->next = end + !lines->is_unended;
        return true;
    }
    return false;
}

/* Past ESC [ 1;31 m, ESC ] title BEL or ESC ( B. `p` follows the escape. */
static const char *past_sequence(const char *p, const char *end)
{
    if (p < end && *p == ']') {
        while (p < end && *p != '\a' && *p != ESCAPE)
            p++;
        return p + (p < end && *p == '\a');
    }

    bool has_parameters = p < end && *p == '[';
    for (p += has_parameters; p < end && *p >= ' ' && *p <= (has_parameters ? '?' : '/');)
        p++;
    return p + (p < end);
}

static bool make_plain(struct rs_lines *lines)
{
    const char *p = lines->text.data, *end = rs_bytes_end(lines->text);

    if (!RS_RESERVE(&lines->plain, lines->text.size + RS_WINDOW_PADDING)) {
        lines->status = rs_fail_memory(lines->error);
        return false;
    }

    char *out = lines->plain.items;
    while (p < end) {
        if (*p == ESCAPE) {
            p = past_sequence(p + 1, end);
        } else if (rs_bytes_starts(rs_bytes_between(p, end), NO_BREAK_SPACE)) {
            *out++ = ' ';
            p += strlen(NO_BREAK_SPACE);
        } else {
            *out++ = *p++;
        }
    }
    memset(out, 0, RS_WINDOW_PADDING);
    *out = '"';
    lines->text = rs_bytes_between(lines->plain.items, out);
    return true;
}

/* ---- Prefixes ---- */

enum token {
    NOTHING = 256,
    NUMBER,
    WORD
};

/* Numbers and words change from line to line, and so does the padding before them. */
static int take_token(const char **p, const char *end)
{
    int token = NUMBER;

    while (*p < end && (**p == ' ' || **p == '\t'))
        ++*p;
    if (*p == end)
        return NOTHING;
    if (!isalnum((unsigned char)**p))
        return (unsigned char)*(*p)++;
    for (; *p < end && isalnum((unsigned char)**p); ++*p)
        token = rs_is_digit(**p) ? token : WORD;
    return token;
}

static void strip_prefix(struct rs_lines *lines)
{
    const char *model = lines->prefix, *p = lines->text.data, *end = rs_bytes_end(lines->text);

    for (int token; (token = take_token(&model, lines->prefix + lines->prefix_size)) != NOTHING;)
        if (take_token(&p, end) != token)
            return;
    lines->text = rs_bytes_between(p, end);
}

static void learn_prefix(struct rs_lines *lines)
{
    struct rs_bytes text = lines->text;

    for (const char *const *anchor = lines->anchors; *anchor; anchor++) {
        const char *found = memmem(text.data, text.size, *anchor, strlen(*anchor));
        size_t size = found ? (size_t)(found - text.data) : 0;

        if (!found)
            continue;
        /* Output that is glued to it is no prefix. */
        if (size <= sizeof lines->prefix && (size == 0 || !isalnum((unsigned char)found[-1]))) {
            memcpy(lines->prefix, text.data, size);
            lines->prefix_size = size;
        }
        lines->text = rs_bytes_between(found, rs_bytes_end(text));
        return;
    }
    strip_prefix(lines);
}

/* ---- Messages ---- */

static const char *find_marker(const char *marker, struct rs_bytes text)
{
    const char *end = rs_bytes_end(text);

    for (const char *p = text.data; (p = memchr(p, *marker, (size_t)(end - p))); p++)
        if (p[1] == marker[1] && rs_bytes_starts(rs_bytes_between(p, end), marker))
            return p;
    return NULL;
}

static void take_message(struct rs_lines *lines, struct rs_bytes text, const char *marked)
{
    lines->marked = marked;
    lines->rest = rs_bytes_between(marked + strlen(lines->marker), rs_bytes_end(text));
    lines->next_marked = find_marker(lines->marker, lines->rest);
    lines->text = lines->next_marked ? rs_bytes_between(text.data, lines->next_marked) : text;
}

bool rs_lines_next(struct rs_lines *lines)
{
    bool is_dressed = false;

    if (lines->next_marked) {
        take_message(lines, lines->rest, lines->next_marked);
        return true;
    }
    if (!take_raw_line(lines, &is_dressed) || (is_dressed && !make_plain(lines)))
        return false;
    if (lines->anchors)
        learn_prefix(lines);
    lines->marked = lines->marker ? find_marker(lines->marker, lines->text) : NULL;
    if (lines->marked)
        take_message(lines, lines->text, lines->marked);
    return true;
}
