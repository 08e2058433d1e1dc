/* base/csv.h: streams the rows of a CSV file, as programs and spreadsheets write them. */
#ifndef RS_BASE_CSV_H
#define RS_BASE_CSV_H

#include "base/number.h"
#include "base/vec.h"
#include "base/window.h"

struct rs_csv {
    /* The current row: unquoted and trimmed, followed by padding, valid until the next one. */
    RS_VEC(struct rs_bytes) fields;
    int64_t line;    /* where it starts, from 1 */
    bool is_unended; /* the file ends inside it, with no line end */
    bool is_cut;     /* and it is surely incomplete: inside quotes, or in a damaged stream */
    enum rs_status status;

    struct rs_window window;
    struct rs_error *error;
    char separator;
    bool rows_are_lines;
    bool points_may_group; /* between semicolons, with no sure decimal point in the first rows */
    bool scalar;           /* keeps to the plain splitter, which tests compare with the fast one */
    bool stops[256];
    int64_t next_line;
};

/* Whether a row is the header that a reader looks for. */
typedef bool rs_csv_is_header(const struct rs_bytes *fields, size_t count);

/* Looks for the header among the lines of `head`, past any title rows, with a comma, semicolon,
 * tab or bar as separator. */
bool rs_csv_find_header(struct rs_bytes head, rs_csv_is_header *is_header, char *separator,
                        struct rs_bytes *line);

/* Opens a file with its header as the current row. Close it whatever the status. */
enum rs_status rs_csv_open(struct rs_csv *csv, const struct rs_file *file,
                           rs_csv_is_header *is_header, struct rs_error *error);

/* Opens a file before its first line, for tables that lack a header or stand among other text.
 * There a stray quote must not swallow lines, so no field spans two. `is_row` only serves to find
 * the separator, which is otherwise a comma. Close it whatever the status. */
enum rs_status rs_csv_open_lines(struct rs_csv *csv, const struct rs_file *file,
                                 rs_csv_is_header *is_row, struct rs_error *error);

/* Moves to the next row that is not empty. False at the end, or when `status` tells a failure. */
bool rs_csv_next(struct rs_csv *csv);

/* The position of the field that equals `name` in any letter case, or -1. */
int rs_csv_find(const struct rs_bytes *fields, size_t count, const char *name);

/* Empty if `column` is -1 or the row is too short. */
static inline struct rs_bytes rs_csv_field(const struct rs_csv *csv, int column)
{
    return (size_t)column < csv->fields.count ? csv->fields.items[column] : rs_bytes_of("");
}

/* A field as rs_parse_decimal reads it. It also takes a decimal comma, unless that could be a
 * thousands separator: 1,234 is unknown except between semicolons, where 1.234 may be. */
int64_t rs_csv_decimal(const struct rs_csv *csv, int column, int shift);

/* Whether the row starts like the sum that people add in a spreadsheet. */
bool rs_csv_is_total(const struct rs_csv *csv);

void rs_csv_close(struct rs_csv *csv);

#endif
