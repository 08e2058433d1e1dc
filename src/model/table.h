/* model/table.h: a typed table. Partial and final results are both tables. */
#ifndef RS_MODEL_TABLE_H
#define RS_MODEL_TABLE_H

#include "base/intern.h"
#include "base/number.h"

#include <math.h>

enum rs_type {
    /* Integers; RS_UNKNOWN is null. */
    RS_INT, /* a number that names something, like a rank */
    RS_COUNTED,
    RS_DURATION, /* nanoseconds */
    RS_SIZE,     /* bytes */
    RS_BOOL,
    /* Doubles; NaN is null. */
    RS_REAL,
    RS_RATIO, /* shown as a percentage */
    /* Strings; NULL is null. */
    RS_TEXT,
    RS_SYMBOL,  /* a kernel's or function's name, which text output demangles and shortens */
    RS_NUMERAL, /* a number spelt as in JSON, for a column of both 64-bit integers and fractions */
};

static inline bool rs_type_is_int(enum rs_type type)
{
    return type <= RS_BOOL;
}

static inline bool rs_type_is_text(enum rs_type type)
{
    return type >= RS_TEXT;
}

/* How rows with equal keys combine. A table without keys only collects rows. Nulls are skipped.
 * A sum of doubles depends on their order, so `map` must make none; a NaN stays in it. */
enum rs_fold {
    RS_MAX,
    RS_MIN,
    RS_SUM,
    RS_KEY
};

struct rs_column {
    const char *name;
    enum rs_type type;
    const char *label; /* its heading in text output; NULL keeps it to JSON and CSV */
    enum rs_fold fold; /* text takes RS_KEY or RS_MAX; doubles fold only by RS_SUM */
};

struct rs_schema {
    const char *name;
    const struct rs_column *columns; /* ending in {0} */
    const char *title;               /* for text output; may be NULL */
};

/* Of an analysis's table. The answer to a query may have more. */
enum {
    RS_COLUMNS_MAX = 32
};

union rs_cell {
    int64_t number;
    double real;
    const char *text;
};

static inline union rs_cell rs_int(int64_t number)
{
    return (union rs_cell){.number = number};
}

/* A rank, device, step or the like, where a negative number means none. */
static inline union rs_cell rs_id(int64_t number)
{
    return rs_int(number < 0 ? RS_UNKNOWN : number);
}

/* A hash as a table's integer, which must not be one of the two special values. */
static inline int64_t rs_hash_cell(uint64_t hash)
{
    return (int64_t)(hash >> 2);
}

static inline union rs_cell rs_real(double real)
{
    return (union rs_cell){.real = real};
}

static inline union rs_cell rs_text(const char *text)
{
    return (union rs_cell){.text = text};
}

static inline bool rs_cell_is_null(union rs_cell cell, enum rs_type type)
{
    if (rs_type_is_text(type))
        return !cell.text;
    return rs_type_is_int(type) ? cell.number == RS_UNKNOWN : !isfinite(cell.real);
}

struct rs_row {
    const union rs_cell *cells;
    size_t count;
};

#define RS_ROW(...)                                        \
    ((struct rs_row){(const union rs_cell[]){__VA_ARGS__}, \
                     sizeof((const union rs_cell[]){__VA_ARGS__}) / sizeof(union rs_cell)})

/* Bytes that a partial table carries beside its rows, where those would be too many. They hold no
 * pointers, since they may travel between processes. */
struct rs_table_block {
    int64_t key;
    size_t size;
    void *data;
};

/* For a table that holds only blocks. */
extern const struct rs_schema rs_blocks_schema;

/* It owns its strings and interns them, so equal texts of one table are equal pointers. */
struct rs_table {
    const char *name, *title;
    size_t column_count, row_count;

    /* For text output. */
    size_t section_columns;   /* a new value in one of the first so many columns starts a section */
    const char *only_section; /* if set, only rows with this text in the first column are shown */
    size_t top;               /* rows a section by default; 0 for the usual number */
    bool is_findings;         /* numbered paragraphs, from the columns message and next */
    bool is_ledger;           /* one bar, from the columns part, share and finding */
    bool only_on_request;     /* shown only if asked for by name */
    bool is_verbatim;         /* the user chose the columns: all are shown, even with no rows */

    RS_VEC(union rs_cell) cells;
    RS_VEC(struct rs_table_block) blocks;
    struct rs_strings strings;
    struct rs_index index;
    bool has_keys, failed;
    struct rs_column columns[];
};

/* NULL if memory has run out. Adding to NULL does nothing. */
struct rs_table *rs_table_create(const struct rs_schema *schema);

/* Accepts NULL. */
void rs_table_destroy(struct rs_table *table);

/* Whether memory ran out at any point. */
bool rs_table_failed(const struct rs_table *table);

/* Adds a row, or folds it into the row with the same keys. */
void rs_table_add(struct rs_table *table, struct rs_row row);

/* Adds every row of `more`. It is associative and, up to the order of rows, commutative. */
void rs_table_merge(struct rs_table *table, const struct rs_table *more);

/* Adds a block with a copy of `data`, or with zeros if that is NULL, and lends it. NULL if memory
 * has run out. */
void *rs_table_add_block(struct rs_table *table, int64_t key, const void *data, size_t size);
void rs_table_move_blocks(struct rs_table *table, struct rs_table *from);
void rs_table_sort_blocks(struct rs_table *table);

static inline union rs_cell *rs_table_row(const struct rs_table *table, size_t row)
{
    return table->cells.items + row * table->column_count;
}

/* -1 if there is none. */
int rs_table_column(const struct rs_table *table, const char *name);

/* A cell by its column's name, which must exist. */
union rs_cell rs_table_get(const struct rs_table *table, size_t row, const char *column);

/* In a table sorted by its first column, of integers: how many rows have less than `value` there.
 */
size_t rs_table_rows_below(const struct rs_table *table, int64_t value);

/* A copy with the same columns and rows, or NULL. */
struct rs_table *rs_table_copy(const struct rs_table *table);

/* The three below end folding: rows added afterwards are only collected. */

/* `order` lists columns, as in "domain,-total_ns". Nulls come last. Ties go by the remaining
 * columns, so the result does not depend on the order in which rows arrived. */
void rs_table_sort(struct rs_table *table, const char *order);
void rs_table_remove_column(struct rs_table *table, const char *name);
void rs_table_truncate(struct rs_table *table, size_t row_count);

#endif
