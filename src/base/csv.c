/* base/csv.c: splits rows in place, in a window. */
#include "base/csv.h"

enum {
    HEADER_FIELDS_MAX = 256
};

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool line_is_header(struct rs_bytes line, char separator, rs_csv_is_header *is_header)
{
    struct rs_bytes fields[HEADER_FIELDS_MAX];
    size_t count = 0;

    for (; count < HEADER_FIELDS_MAX && rs_bytes_split(&line, separator, &fields[count]); count++) {
        struct rs_bytes field = rs_bytes_trim(fields[count]);

        if (field.size >= 2 && field.data[0] == '"' && rs_bytes_ends(field, "\""))
            field = rs_bytes_trim((struct rs_bytes){field.data + 1, field.size - 2});
        fields[count] = field;
    }
    return count > 1 && is_header(fields, count);
}

bool rs_csv_find_header(struct rs_bytes head, rs_csv_is_header *is_header, char *separator,
                        struct rs_bytes *line)
{
    enum {
        LINES_MAX = 200
    };
    const char *p = head.data, *end = rs_bytes_end(head);

    for (int lines = 0; p < end && lines < LINES_MAX; lines++) {
        const char *start = p;

        while (p < end && !is_line_end(*p))
            p++;
        *line = rs_bytes_between(start, p);
        for (const char *candidate = ",;\t|"; *candidate; candidate++) {
            *separator = *candidate;
            if (line_is_header(*line, *candidate, is_header))
                return true;
        }
        while (p < end && is_line_end(*p))
            p++;
    }
    return false;
}

static int64_t count_lines(const char *p, const char *end)
{
    int64_t lines = 0;

    for (; p < end; p++)
        lines += *p == '\n' || (*p == '\r' && p[1] != '\n');
    return lines;
}

enum rs_status rs_csv_open(struct rs_csv *csv, const struct rs_file *file,
                           rs_csv_is_header *is_header, struct rs_error *error)
{
    struct rs_bytes header;

    *csv = (struct rs_csv){.error = error};
    csv->status = rs_window_open(&csv->window, file, RS_WINDOW_SIZE, error);
    if (csv->status != RS_OK)
        return csv->status;
    if (!rs_csv_find_header(rs_window_bytes(&csv->window), is_header, &csv->separator, &header))
        return csv->status = rs_fail(error, RS_NOT_A_TRACE, "it has no header row");
    csv->stops[(unsigned char)csv->separator] = csv->stops['\n'] = csv->stops['\r'] = true;
    csv->stops['\0'] = true;
    csv->next_line = 1 + count_lines(csv->window.next, header.data);
    csv->window.next = header.data;
    rs_csv_next(csv);
    return csv->status;
}

/* The closing quote of the field that opens at `p`, or the window's end. */
static const char *closing_quote(const char *p, const char *end)
{
    for (p++;; p += 2) {
        p = rawmemchr(p, '"');
        if (p >= end || p + 1 == end || p[1] != '"')
            return p;
    }
}

/* Splits the row at the window's position and returns its end. Quoted fields keep their quotes. */
static const char *split_row(struct rs_csv *csv, bool *has_quotes)
{
    const char *p = csv->window.next, *end = csv->window.end;

    csv->fields.count = 0;
    csv->is_cut = false;
    for (;; p++) {
        while (*p == ' ')
            p++;

        const char *start = p;
        if (*p == '"' && p < end) {
            *has_quotes = true;
            p = closing_quote(p, end);
            csv->is_cut = p == end;
        }
        /* The padding's first NUL lies just past the end. */
        while (!csv->stops[(unsigned char)*p])
            p++;
        p = p < end ? p : end;

        const char *stop = p;
        while (stop > start && rs_is_space(stop[-1]))
            stop--;
        RS_PUSH(&csv->fields, rs_bytes_between(start, stop));
        if (*p != csv->separator)
            return p;
    }
}

/* In place, once the row is known to be whole. */
static void unquote(struct rs_bytes *field)
{
    char *out = (char *)field->data;
    const char *end = rs_bytes_end(*field);

    if (!rs_bytes_starts(*field, "\""))
        return;
    for (const char *p = field->data + 1; p < end; p++)
        if (*p != '"' || (p + 1 < end && p[1] == '"' && p++))
            *out++ = *p;
    *field = rs_bytes_trim(rs_bytes_between(field->data, out));
    /* So that a number's digits do not run on into what was moved. */
    *out = '"';
}

static bool is_empty_row(const struct rs_csv *csv)
{
    for (size_t i = 0; i < csv->fields.count; i++)
        if (csv->fields.items[i].size > 0)
            return false;
    return true;
}

bool rs_csv_next(struct rs_csv *csv)
{
    struct rs_window *window = &csv->window;

    while (csv->status == RS_OK && (window->next < window->end || !window->at_end)) {
        bool has_quotes = false;
        const char *end = split_row(csv, &has_quotes);

        /* One byte of look-ahead tells CR from CRLF. */
        if (end + 1 >= window->end && !window->at_end) {
            csv->status = rs_window_refill(window, csv->error);
            continue;
        }
        csv->line = csv->next_line;
        csv->next_line += is_line_end(*end) + (has_quotes ? count_lines(window->next, end) : 0);
        csv->is_unended = !is_line_end(*end);
        /* NULs are what a killed writer leaves on a network file system. */
        csv->is_cut |= csv->is_unended && (*end == '\0' || rs_stream_damage(window->stream));
        window->next = end + (end < window->end) + (end[0] == '\r' && end[1] == '\n');
        for (size_t i = 0; has_quotes && i < csv->fields.count; i++)
            unquote(&csv->fields.items[i]);
        if (csv->fields.failed)
            csv->status = rs_fail_memory(csv->error);
        else if (!is_empty_row(csv))
            return true;
    }
    return false;
}

int rs_csv_find(const struct rs_bytes *fields, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (rs_bytes_is_nocase(fields[i], name))
            return (int)i;
    return -1;
}

int64_t rs_csv_decimal(const struct rs_csv *csv, int column, int shift)
{
    struct rs_bytes text = rs_csv_field(csv, column);
    char copy[64];

    if (text.size == 0)
        return RS_UNKNOWN;

    int64_t value = shift >= 0 && shift <= RS_PADDED_SHIFT_MAX
                        ? rs_parse_padded_decimal(text, shift)
                        : rs_parse_decimal(text, shift);
    const char *comma = value == RS_UNKNOWN ? memchr(text.data, ',', text.size) : NULL;
    if (!comma || text.size > sizeof copy)
        return value;

    size_t before = (size_t)(comma - text.data);
    if (csv->separator != ';' && before <= 3 && text.data[0] != '0' && text.size == before + 4)
        return RS_UNKNOWN;
    memcpy(copy, text.data, text.size);
    copy[before] = '.';
    return rs_parse_decimal((struct rs_bytes){copy, text.size}, shift);
}

void rs_csv_close(struct rs_csv *csv)
{
    RS_VEC_FREE(&csv->fields);
    rs_window_close(&csv->window);
}
