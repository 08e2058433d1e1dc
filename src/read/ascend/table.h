/* read/ascend/table.h: Ascend's CSV files: telling them apart, and walking their sound rows. */
#ifndef RS_READ_ASCEND_TABLE_H
#define RS_READ_ASCEND_TABLE_H

#include "base/csv.h"
#include "read/ascend/part.h"

struct rs_ascend_table {
    struct rs_csv csv;
    size_t width;
    int64_t taken, rejected;
    int64_t remarks; /* rejected rows without a digit, such as a row of units */
    char first_fault[200];
};

/* RS_ASCEND_KINDS if the text starts with none of these tables. */
enum rs_ascend_kind rs_ascend_table_kind(struct rs_bytes head);

/* Opens the file in hand at its header. Close it whatever happens. */
bool rs_ascend_table_open(struct rs_ascend_table *table, const struct rs_ascend_reading *reading,
                          struct rs_error *error);

/* While the header is the current row: the first column with one of the names in "a|b", or -1. */
int rs_ascend_table_column(const struct rs_ascend_table *table, const char *names);

/* Moves to the next row that is as wide as the header. */
bool rs_ascend_table_next(struct rs_ascend_table *table);

/* Counts the current row as left out because of a field that should be `what`. */
void rs_ascend_table_reject(struct rs_ascend_table *table, int column, const char *what);

/* Warns of the rows left out, or fails if none was sound. */
enum rs_status rs_ascend_table_close(struct rs_ascend_table *table,
                                     const struct rs_ascend_reading *reading);

#endif
