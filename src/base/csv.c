/* base/csv.c: splits rows in place, in a window. */
#include "base/csv.h"

#include <inttypes.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    HEADER_FIELDS_MAX = 256,
    FIELDS_MAX = 1 << 20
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

/* Whether the point at `point` stands as in 1.234, and not as in 0.123, 1234.567 or 1.23. */
static bool may_group(struct rs_bytes text, const char *point)
{
    const char *first = point, *last = point + 1;

    while (first > text.data && rs_is_digit(first[-1]))
        first--;
    while (last < rs_bytes_end(text) && rs_is_digit(*last))
        last++;
    return last - point == 4 && first < point && point - first <= 3 &&
           (*first != '0' || (first > text.data && first[-1] == '.'));
}

static bool shows_decimal_point(struct rs_bytes text)
{
    for (const char *p = text.data + 1; p + 1 < rs_bytes_end(text); p++)
        if (*p == '.' && rs_is_digit(p[-1]) && rs_is_digit(p[1]) && !may_group(text, p))
            return true;
    return false;
}

static void adopt_separator(struct rs_csv *csv)
{
    csv->points_may_group =
        csv->separator == ';' && !shows_decimal_point(rs_window_bytes(&csv->window));
    csv->stops[(unsigned char)csv->separator] = csv->stops['\n'] = csv->stops['\r'] = true;
    csv->stops['\0'] = true;
}

enum rs_status rs_csv_open_lines(struct rs_csv *csv, const struct rs_file *file,
                                 rs_csv_is_header *is_row, struct rs_error *error)
{
    struct rs_bytes row;

    *csv = (struct rs_csv){.error = error, .rows_are_lines = true, .next_line = 1};
    csv->status = rs_window_open(&csv->window, file, RS_WINDOW_SIZE, error);
    if (csv->status != RS_OK ||
        !rs_csv_find_header(rs_window_bytes(&csv->window), is_row, &csv->separator, &row))
        csv->separator = ',';
    adopt_separator(csv);
    return csv->status;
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
    csv->next_line = 1 + count_lines(csv->window.next, header.data);
    csv->window.next = header.data;
    adopt_separator(csv);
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
    const char *line_end = csv->rows_are_lines ? p + strcspn(p, "\r\n") : end;

    csv->fields.count = 0;
    for (;; p++) {
        while (*p == ' ')
            p++;

        const char *start = p;
        if (*p == '"' && p < end) {
            *has_quotes = true;
            p = closing_quote(p, end);
            p = p < line_end ? p : line_end;
            csv->is_cut = p >= end;
        }
        /* The padding's first NUL lies just past the end. */
        while (!csv->stops[(unsigned char)*p])
            p++;
        p = p < end ? p : end;

        const char *stop = p;
        while (stop > start && rs_is_space(stop[-1]))
            stop--;
        if (!RS_PUSH(&csv->fields, rs_bytes_between(start, stop)) || *p != csv->separator ||
            csv->fields.count > FIELDS_MAX)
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

#ifdef __SSE2__
enum {
    BLOCK = 64
};

struct marks {
    uint64_t separators, quotes, controls;
};

static inline struct marks find_marks(const char *block, char separator)
{
    struct marks marks = {0};

    for (int at = 0; at < BLOCK; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + at));
        __m128i low = _mm_min_epu8(bytes, _mm_set1_epi8('\r'));

        marks.separators |=
            (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator))) << at;
        marks.quotes |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')))
                        << at;
        marks.controls |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, low)) << at;
    }
    marks.controls &= ~marks.separators;
    return marks;
}

/* Sets each bit that has an odd number of set bits at or below it. */
static inline uint64_t odd_so_far(uint64_t bits)
{
    for (int shift = 1; shift < BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Returns how many enclosing quotes it took off. */
static inline int take_field(const char *start, const char *stop, struct rs_bytes *field)
{
    bool is_quoted = *start == '"' && stop - start >= 2 && stop[-1] == '"';

    *field = rs_bytes_between(start + is_quoted, stop - is_quoted);
    if (field->size > 0 && (rs_is_space(field->data[0]) || rs_is_space(stop[-1 - is_quoted])))
        *field = rs_bytes_trim(*field);
    return 2 * is_quoted;
}

/* Splits a whole line whose only quotes enclose fields, a block at a time, and returns its end.
 * NULL for any other row, which is then the job of split_row. */
static const char *split_plain_row(struct rs_csv *csv)
{
    const char *start = csv->window.next;
    uint64_t open_quote = 0;
    int64_t unexplained_quotes = 0;

    csv->fields.count = 0;
    /* The padding holds a NUL, which ends the loop. */
    for (const char *block = start;
         csv->fields.count <= FIELDS_MAX && RS_RESERVE(&csv->fields, BLOCK); block += BLOCK) {
        struct marks marks = find_marks(block, csv->separator);
        uint64_t last = marks.controls & -marks.controls, in_row = last - 1;
        uint64_t quoted = odd_so_far(marks.quotes) ^ open_quote;
        struct rs_bytes *field = csv->fields.items + csv->fields.count;

        for (uint64_t quotes = marks.quotes & in_row; quotes; quotes &= quotes - 1)
            unexplained_quotes++;
        for (uint64_t stops = (marks.separators & ~quoted & in_row) | last; stops;
             stops &= stops - 1) {
            const char *stop = block + __builtin_ctzll(stops);

            unexplained_quotes -= take_field(start, stop, field++);
            start = stop + 1;
        }
        csv->fields.count = (size_t)(field - csv->fields.items);
        if (last)
            return unexplained_quotes == 0 && is_line_end(start[-1]) && start < csv->window.end
                       ? start - 1
                       : NULL;
        open_quote = -(quoted >> (BLOCK - 1));
    }
    return NULL;
}
#else
static const char *split_plain_row(struct rs_csv *csv)
{
    (void)csv;
    return NULL;
}
#endif

bool rs_csv_next(struct rs_csv *csv)
{
    struct rs_window *window = &csv->window;

    while (csv->status == RS_OK && (window->next < window->end || !window->at_end)) {
        bool has_quotes = false;
        const char *end = csv->scalar ? NULL : split_plain_row(csv);

        csv->is_cut = false;
        end = end ? end : split_row(csv, &has_quotes);
        if (csv->fields.count > FIELDS_MAX) {
            csv->status = rs_fail(csv->error, RS_BAD_INPUT,
                                  "line %" PRId64 " has more than the limit of 1,048,576 fields",
                                  csv->next_line);
            break;
        }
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

    if (text.size == 0 ||
        (csv->points_may_group && text.size > 4 && text.data[text.size - 4] == '.' &&
         may_group(text, rs_bytes_end(text) - 4)))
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

bool rs_csv_is_total(const struct rs_csv *csv)
{
    struct rs_bytes label = csv->fields.items[0];

    /* In lower case, it is more likely a kernel's name. */
    return (rs_bytes_starts(label, "T") && rs_bytes_is_nocase(label, "total")) ||
           (rs_bytes_starts(label, "G") && rs_bytes_is_nocase(label, "grand total"));
}

void rs_csv_close(struct rs_csv *csv)
{
    RS_VEC_FREE(&csv->fields);
    rs_window_close(&csv->window);
}
