/* render/terminal.c: escapes, measures and shortens text. */
#include "render/terminal.h"

#include "base/controls.h"
#include "base/demangle.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static size_t safe_length(struct rs_bytes rest, const char *keep)
{
    size_t length = rs_utf8_length(rest);

    return length && rs_is_control(rs_utf8_code(rest.data, length)) && !strchr(keep, *rest.data)
               ? 0
               : length;
}

const char *rs_safe_text(const char *text, const char *keep, struct rs_arena *arena)
{
    const char *p = text, *end = text + strlen(text);

    for (size_t length; p < end && (length = safe_length(rs_bytes_between(p, end), keep));)
        p += length;
    if (p == end)
        return text;

    char *safe = RS_NEW(arena, char, 4 * (size_t)(end - text) + 1), *out = safe;
    for (p = text; safe && p < end;) {
        size_t length = safe_length(rs_bytes_between(p, end), keep);

        out = length ? mempcpy(out, p, length)
                     : out + snprintf(out, sizeof "\\x00", "\\x%02x", (unsigned char)*p);
        p += length ? length : 1;
    }
    return safe ? safe : "";
}

/* Of the character at `p`; 0 inside one. East Asian scripts and emoji take two columns. */
static size_t width_at(const char *p)
{
    unsigned char lead = (unsigned char)*p;

    if ((lead & 0xC0) == 0x80)
        return 0;
    return (lead >= 0xE3 && lead <= 0xED) || lead >= 0xF0 ? 2 : 1;
}

size_t rs_text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += width_at(text);
    return width;
}

/* As in `models/gpt.py:200`. */
static bool is_source_line(const char *text)
{
    const char *colon = strrchr(text, ':');

    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] && strchr(text, '/');
}

const char *rs_fit_text(const char *text, size_t width, bool keep_end, struct rs_arena *arena)
{
    size_t full = rs_text_width(text);
    const char *cut = text;

    if (full <= width || width < 4)
        return text;
    if (keep_end || is_source_line(text)) {
        for (; full > width - 3 || width_at(cut) == 0; cut++)
            full -= width_at(cut);
        return rs_arena_printf(arena, "...%s", cut);
    }
    for (size_t used = 0; used + width_at(cut) <= width - 3; cut++)
        used += width_at(cut);
    return rs_arena_printf(arena, "%.*s...", (int)(cut - text), text);
}

/* Only in templates: aten::mm is an operator's whole name. */
static void remove_namespaces(char *name)
{
    char *out = name;

    if (!strchr(name, '<'))
        return;
    for (const char *p = name; *p;) {
        if (p[0] == ':' && p[1] == ':' && out > name &&
            (isalnum((unsigned char)out[-1]) || out[-1] == '_')) {
            while (out > name && (isalnum((unsigned char)out[-1]) || out[-1] == '_'))
                out--;
            p += 2;
        } else {
            *out++ = *p++;
        }
    }
    *out = '\0';
}

const char *rs_fit_symbol(const char *name, size_t width, struct rs_arena *arena)
{
    static const char sycl_prefix[] = "typeinfo name for ";
    char *text = (char *)rs_arena_copy(
        arena, rs_bytes_of(rs_safe_text(rs_demangle(name, arena), "", arena)));

    if (arena->failed)
        return "";
    /* SYCL names a kernel by the type information of a class. */
    if (strncmp(text, sycl_prefix, strlen(sycl_prefix)) == 0)
        text += strlen(sycl_prefix);
    if (strncmp(text, "void ", 5) == 0)
        text += 5;
    if (rs_text_width(text) > width)
        rs_shorten_symbol(text);
    if (rs_text_width(text) > width)
        remove_namespaces(text);
    return rs_fit_text(text, width, false, arena);
}

void rs_put_wrapped(struct rs_output *out, const char *text, size_t indent, size_t width)
{
    size_t column = indent;

    for (struct rs_bytes rest = rs_bytes_of(text), word; rs_bytes_split(&rest, ' ', &word);) {
        if (column > indent && column + 1 + word.size > width) {
            rs_put_char(out, '\n');
            rs_put_repeated(out, " ", indent);
            column = indent;
        } else if (column > indent) {
            rs_put_char(out, ' ');
            column++;
        }
        rs_put_bytes(out, word);
        column += word.size;
    }
    rs_put_char(out, '\n');
}

void rs_put_markup_text(struct rs_output *out, const char *text)
{
    for (const char *p = text; *p; p++) {
        if (*p == '<' || *p == '>' || *p == '&')
            rs_put(out, *p == '<' ? "&lt;" : *p == '>' ? "&gt;" : "&amp;");
        else
            rs_put_char(out, *p);
    }
}
