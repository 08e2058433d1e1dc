/* read/rocm/plain_rows.c: the fast way through a file with a row for each counter.
 *
 * The rows of one dispatch differ only in the counter's name and value. So only the first is split,
 * and of the others just the text between the same beginning and the same end. */
#include "read/rocm/formats.h"

struct frame {
    struct rs_bytes before, after; /* the latter with the line end */
};

static bool is_trimmed(struct rs_bytes field)
{
    return field.size > 0 && !rs_is_space(field.data[0]) &&
           !rs_is_space(field.data[field.size - 1]);
}

/* Takes a field and returns what follows it; NULL if it is empty, or needs trimming or unquoting
 * beyond its two ends. `end` is where the line ends. */
static inline const char *take_field(const struct rs_csv *csv, const char *p, const char *end,
                                     struct rs_bytes *field)
{
    const char *start = p;

    if (*p == '"') {
        p = memchr(p + 1, '"', (size_t)(end - p));
        if (!p)
            return NULL;
        *field = rs_bytes_between(start + 1, p++);
    } else {
        while (!csv->stops[(unsigned char)*p])
            p++;
        *field = rs_bytes_between(start, p);
    }
    return is_trimmed(*field) ? p : NULL;
}

static bool take_framed_row(struct rs_csv *csv, struct rs_rocm_rows *rows,
                            const struct frame *frame, const char *end)
{
    const char *p = csv->window.next;
    struct rs_bytes name, value;

    if (!frame->before.data || frame->after.size == 0 || (size_t)(end - p) <= frame->before.size ||
        memcmp(p, frame->before.data, frame->before.size) != 0)
        return false;
    p = take_field(csv, p + frame->before.size, end, &name);
    p = p && *p == csv->separator ? take_field(csv, p + 1, end, &value) : NULL;
    if (!p || !rs_bytes_equal(rs_bytes_between(p, end + 1), frame->after))
        return false;
    rs_rocm_rows_take_value(rows, name, value);
    return true;
}

static bool take_whole_row(struct rs_csv *csv, struct rs_rocm_rows *rows, size_t columns,
                           const char *end, struct frame *frame)
{
    const int *position = rows->layout.position;
    const char *p = csv->window.next;
    struct rs_bytes *fields = csv->fields.items;
    int64_t skipped = rows->process->skipped.count;

    for (size_t i = 0; i < columns; i++) {
        if (i > 0 && *p++ != csv->separator)
            return false;
        if ((int)i == position[RS_ROCM_COUNTER_NAME])
            frame->before = rs_bytes_between(csv->window.next, p);
        if (!(p = take_field(csv, p, end, &fields[i])))
            return false;
        if ((int)i == position[RS_ROCM_COUNTER_VALUE])
            frame->after = rs_bytes_between(p, end + 1);
    }
    /* A header that comes again has no number for a value. */
    if (p + (*p == '\r') != end || !rs_is_digit(*fields[position[RS_ROCM_COUNTER_VALUE]].data))
        return false;
    rs_rocm_rows_take(rows, fields, columns);
    if (position[RS_ROCM_COUNTER_VALUE] != position[RS_ROCM_COUNTER_NAME] + 1 ||
        rows->process->skipped.count != skipped)
        frame->after.size = 0;
    return true;
}

void rs_rocm_take_plain_rows(struct rs_csv *csv, struct rs_rocm_rows *rows, size_t columns)
{
    struct rs_window *window = &csv->window;
    struct frame frame = {0};

    /* In a file whose lines end in CR alone, each search for a line end would fill a window. */
    if (window->next[-1] != '\n' || csv->fields.capacity < columns)
        return;
    for (const char *end;
         (end = memchr(window->next, '\n', (size_t)(window->end - window->next)));) {
        rows->process->place = csv->next_line;
        if (!take_framed_row(csv, rows, &frame, end) &&
            !take_whole_row(csv, rows, columns, end, &frame))
            return;
        csv->next_line++;
        window->next = end + 1;
        /* Where no row repeats the one before, the general splitter is faster. */
        if (rows->are_single)
            return;
    }
}
