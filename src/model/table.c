/* model/table.c: adds, folds and sorts rows. */
#include "model/table.h"

#include <assert.h>

struct rs_table *rs_table_create(const struct rs_schema *schema)
{
    size_t count = 0;

    while (schema->columns[count].name)
        count++;

    struct rs_table *table = calloc(1, sizeof *table + count * sizeof table->columns[0]);
    if (!table)
        return NULL;
    table->name = schema->name;
    table->title = schema->title;
    for (const struct rs_column *column = schema->columns; column->name; column++) {
        table->columns[table->column_count++] = *column;
        table->has_keys |= column->fold == RS_KEY;
    }
    return table;
}

void rs_table_destroy(struct rs_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->blocks.count; i++)
        free(table->blocks.items[i].data);
    RS_VEC_FREE(&table->blocks);
    RS_VEC_FREE(&table->cells);
    rs_strings_free(&table->strings);
    rs_index_free(&table->index);
    free(table);
}

bool rs_table_failed(const struct rs_table *table)
{
    return !table || table->failed || table->cells.failed || table->strings.failed;
}

static int64_t key_of(const struct rs_column *column, union rs_cell cell)
{
    return rs_type_is_text(column->type) ? (int64_t)(intptr_t)cell.text : cell.number;
}

static bool same_keys(const struct rs_table *table, const union rs_cell *a, const union rs_cell *b)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct rs_column *column = &table->columns[i];

        if (column->fold == RS_KEY && key_of(column, a[i]) != key_of(column, b[i]))
            return false;
    }
    return true;
}

static void fold_cell(const struct rs_column *column, union rs_cell *cell, union rs_cell more)
{
    if (rs_type_is_text(column->type)) {
        if (more.text && (!cell->text || strcmp(more.text, cell->text) > 0))
            *cell = more;
    } else if (!rs_type_is_int(column->type)) {
        if (column->fold == RS_SUM)
            cell->real += more.real;
    } else if (column->fold == RS_SUM) {
        cell->number = rs_add(cell->number, more.number);
    } else {
        cell->number = (column->fold == RS_MIN ? rs_min : rs_max)(cell->number, more.number);
    }
}

/* Folds `row` into the one with its keys; if there is none, indexes it as the next row. */
static bool fold_row(struct rs_table *table, const union rs_cell *row)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].fold == RS_KEY)
            hash = rs_hash_int(hash, key_of(&table->columns[i], row[i]));
    for (struct rs_probe probe = rs_index_probe(&table->index, hash);
         rs_index_next(&table->index, &probe);) {
        union rs_cell *match = rs_table_row(table, probe.item);

        if (!same_keys(table, match, row))
            continue;
        for (size_t i = 0; i < table->column_count; i++)
            if (table->columns[i].fold != RS_KEY)
                fold_cell(&table->columns[i], &match[i], row[i]);
        return true;
    }
    table->failed |= !rs_index_add(&table->index, hash, table->row_count);
    return false;
}

void rs_table_add(struct rs_table *table, struct rs_row row)
{
    if (!table || !RS_RESERVE(&table->cells, row.count))
        return;
    assert(row.count == table->column_count);

    union rs_cell *cells = rs_table_row(table, table->row_count);
    for (size_t i = 0; i < row.count; i++) {
        cells[i] = row.cells[i];
        if (rs_type_is_text(table->columns[i].type) && cells[i].text) {
            uint32_t id = rs_strings_intern(&table->strings, rs_bytes_of(cells[i].text));

            cells[i].text = rs_strings_get(&table->strings, id).data;
        }
    }
    if (!table->has_keys || !fold_row(table, cells)) {
        table->row_count++;
        table->cells.count += row.count;
    }
}

void rs_table_merge(struct rs_table *table, const struct rs_table *more)
{
    for (size_t row = 0; row < more->row_count; row++)
        rs_table_add(table, (struct rs_row){rs_table_row(more, row), more->column_count});
    table->failed |= rs_table_failed(more);
}

struct rs_table *rs_table_copy(const struct rs_table *table)
{
    size_t size = sizeof *table + table->column_count * sizeof table->columns[0];
    struct rs_table *copy = malloc(size);

    if (!copy)
        return NULL;
    memcpy(copy, table, size);
    copy->row_count = 0;
    copy->cells.raw = copy->blocks.raw = (struct rs_vec){0};
    copy->strings = (struct rs_strings){0};
    copy->index = (struct rs_index){0};
    rs_table_merge(copy, table);
    return copy;
}

static size_t find_column(const struct rs_table *table, struct rs_bytes name)
{
    size_t i = 0;

    while (i < table->column_count && !rs_bytes_is(name, table->columns[i].name))
        i++;
    return i;
}

int rs_table_column(const struct rs_table *table, const char *name)
{
    size_t column = find_column(table, rs_bytes_of(name));

    return column < table->column_count ? (int)column : -1;
}

union rs_cell rs_table_get(const struct rs_table *table, size_t row, const char *column)
{
    assert(rs_table_column(table, column) >= 0);
    return rs_table_row(table, row)[rs_table_column(table, column)];
}

size_t rs_table_rows_below(const struct rs_table *table, int64_t value)
{
    size_t low = 0, high = table->row_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (rs_table_row(table, middle)[0].number < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void end_folding(struct rs_table *table)
{
    rs_index_free(&table->index);
    table->has_keys = false;
}

struct ordering {
    size_t count;
    struct {
        size_t column;
        enum rs_type type;
        int sign;
    } by[2 * RS_COLUMNS_MAX];
};

static int compare_cells(union rs_cell a, union rs_cell b, enum rs_type type)
{
    if (rs_type_is_text(type))
        return a.text == b.text ? 0 : rs_compare_natural(a.text, b.text);
    return rs_type_is_int(type) ? rs_compare(a.number, b.number)
                                : (a.real > b.real) - (a.real < b.real);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;

    for (size_t i = 0; i < ordering->count; i++) {
        union rs_cell a = ((const union rs_cell *)left)[ordering->by[i].column];
        union rs_cell b = ((const union rs_cell *)right)[ordering->by[i].column];
        enum rs_type type = ordering->by[i].type;
        bool a_null = rs_cell_is_null(a, type), b_null = rs_cell_is_null(b, type);
        int order =
            a_null || b_null ? a_null - b_null : ordering->by[i].sign * compare_cells(a, b, type);

        if (order != 0)
            return order;
    }
    return 0;
}

static void order_by(struct ordering *ordering, const struct rs_table *table, size_t column,
                     int sign)
{
    assert(column < table->column_count && ordering->count < RS_COUNT(ordering->by));
    ordering->by[ordering->count].column = column;
    ordering->by[ordering->count].type = table->columns[column].type;
    ordering->by[ordering->count++].sign = sign;
}

void rs_table_sort(struct rs_table *table, const char *order)
{
    struct ordering ordering = {0};
    struct rs_bytes rest = rs_bytes_of(order), name;

    if (!table)
        return;
    while (rs_bytes_split(&rest, ',', &name)) {
        bool descends = rs_bytes_starts(name, "-");

        order_by(&ordering, table, find_column(table, descends ? rs_bytes_after(name, "-") : name),
                 descends ? -1 : 1);
    }
    for (size_t column = 0; column < table->column_count; column++)
        order_by(&ordering, table, column, 1);
    end_folding(table);
    if (table->row_count > 1)
        qsort_r(table->cells.items, table->row_count, table->column_count * sizeof(union rs_cell),
                compare_rows, &ordering);
}

void rs_table_remove_column(struct rs_table *table, const char *name)
{
    size_t column = find_column(table, rs_bytes_of(name)), kept = 0;

    assert(column < table->column_count);
    for (size_t row = 0; row < table->row_count; row++)
        for (size_t i = 0; i < table->column_count; i++)
            if (i != column)
                table->cells.items[kept++] = rs_table_row(table, row)[i];
    table->cells.count = kept;
    table->column_count--;
    memmove(&table->columns[column], &table->columns[column + 1],
            (table->column_count - column) * sizeof table->columns[0]);
    end_folding(table);
}

void rs_table_truncate(struct rs_table *table, size_t row_count)
{
    if (row_count < table->row_count) {
        table->row_count = row_count;
        table->cells.count = row_count * table->column_count;
    }
    end_folding(table);
}
