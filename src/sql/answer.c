/* sql/answer.c: a statement's rows as a table. SQLite types values, not columns, so a column's type
 * is chosen from all its values, and its unit from its name. */
#include "sql/internal.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    ROWS_SHOWN = 50
};

struct answer {
    struct rs_table *table;
    RS_VEC(uint8_t) types; /* SQLite's, for each of the table's cells */
    unsigned *seen;        /* for each column, a bit for each type in it */
    union rs_cell *row;
    struct rs_arena arena;
};

/* A table owns its texts, so this keeps a name as long as the table. */
static const char *keep(struct rs_table *table, struct rs_bytes text)
{
    return rs_strings_get(&table->strings, rs_strings_intern(&table->strings, text)).data;
}

/* JSON needs each name once. */
static void name_columns(struct rs_table *table, sqlite3_stmt *statement, struct rs_arena *arena)
{
    table->column_count = 0;
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *given = sqlite3_column_name(statement, i), *name = given ? given : "";

        for (int repeat = 2; rs_table_column(table, name) >= 0 && !arena->failed; repeat++)
            name = rs_arena_printf(arena, "%s_%d", given ? given : "", repeat);
        name = keep(table, rs_bytes_of(name));
        table->columns[table->column_count++] = (struct rs_column){name, RS_INT, name};
    }
}

static const char *hex_of(struct rs_table *table, sqlite3_stmt *statement, int column)
{
    const unsigned char *bytes = sqlite3_column_blob(statement, column);
    size_t size = (size_t)sqlite3_column_bytes(statement, column);
    char *digits = malloc(2 * size + 1);

    table->failed |= !digits;
    for (size_t i = 0; digits && i < size; i++)
        snprintf(digits + 2 * i, 3, "%02X", bytes[i]);

    const char *text = digits ? keep(table, (struct rs_bytes){digits, 2 * size}) : "";
    free(digits);
    return text;
}

static void take_row(struct answer *answer, sqlite3_stmt *statement)
{
    struct rs_table *table = answer->table;
    union rs_cell *cells = answer->row;

    for (int i = 0; i < (int)table->column_count; i++) {
        int type = sqlite3_column_type(statement, i);

        if (type == SQLITE_TEXT) {
            const char *text = (const char *)sqlite3_column_text(statement, i);

            cells[i] = rs_text(keep(table, rs_bytes_of(text ? text : "")));
        } else if (type == SQLITE_BLOB) {
            cells[i] = rs_text(hex_of(table, statement, i));
            type = SQLITE_TEXT;
        } else if (type == SQLITE_FLOAT) {
            cells[i] = rs_real(sqlite3_column_double(statement, i));
            type = isfinite(cells[i].real) ? type : SQLITE_NULL;
        } else {
            cells[i] = rs_int(sqlite3_column_int64(statement, i));
            /* A table's integers give these two another meaning. */
            if (cells[i].number == RS_UNKNOWN || cells[i].number == RS_OVERFLOW)
                answer->seen[i] |= 1u << SQLITE_FLOAT;
        }
        answer->seen[i] |= 1u << type;
        RS_PUSH(&answer->types, (uint8_t)type);
    }
    rs_table_add(table, (struct rs_row){cells, table->column_count});
}

static enum rs_type type_for(const char *column, unsigned seen)
{
    struct rs_bytes name = rs_bytes_of(column);

    if (seen & 1u << SQLITE_TEXT)
        return rs_bytes_is(name, "name") || rs_bytes_is(name, "kernel") ? RS_SYMBOL : RS_TEXT;
    if (seen & 1u << SQLITE_FLOAT)
        return RS_NUMERAL;
    if (rs_bytes_is(name, "start_ns") || rs_bytes_is(name, "end_ns"))
        return RS_INT;
    return rs_bytes_ends(name, "_ns")     ? RS_DURATION
           : rs_bytes_ends(name, "bytes") ? RS_SIZE
                                          : RS_INT;
}

static const char *spell(struct rs_table *table, union rs_cell cell, int type)
{
    char text[32] = "";

    if (type == SQLITE_INTEGER)
        snprintf(text, sizeof text, "%" PRId64, cell.number);
    for (int digits = 15; type == SQLITE_FLOAT && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, cell.real);
        if (strtod(text, NULL) == cell.real)
            break;
    }
    return keep(table, rs_bytes_of(text));
}

static void settle_column(const struct answer *answer, size_t column)
{
    struct rs_table *table = answer->table;
    enum rs_type type = type_for(table->columns[column].name, answer->seen[column]);

    table->columns[column].type = type;
    for (size_t i = column; i < table->cells.count; i += table->column_count) {
        union rs_cell *cell = &table->cells.items[i];

        if (answer->types.items[i] == SQLITE_NULL)
            *cell = rs_type_is_text(type) ? rs_text(NULL) : rs_int(RS_UNKNOWN);
        else if (rs_type_is_text(type) && answer->types.items[i] != SQLITE_TEXT)
            *cell = rs_text(spell(table, *cell, answer->types.items[i]));
    }
}

static struct rs_table *add_table(struct rs_sql *sql, sqlite3_stmt *statement,
                                  struct rs_arena *arena)
{
    size_t count = (size_t)sqlite3_column_count(statement);
    struct rs_column *unnamed = RS_NEW(arena, struct rs_column, count + 1);

    if (!unnamed)
        return NULL;
    for (size_t i = 0; i < count; i++)
        unnamed[i].name = "";

    struct rs_table *table = rs_result_add(sql->result, &(struct rs_schema){"sql", unnamed});
    if (!table)
        return NULL;
    if (++sql->answers > 1)
        table->name = keep(table, rs_bytes_of(rs_arena_printf(arena, "sql_%zu", sql->answers)));
    name_columns(table, statement, arena);
    table->top = ROWS_SHOWN;
    table->is_verbatim = true;
    table->failed |= arena->failed;
    return table;
}

enum rs_status rs_sql_answer(struct rs_sql *sql, sqlite3_stmt *statement, struct rs_error *error)
{
    int columns = sqlite3_column_count(statement), code;
    struct answer answer = {0};

    answer.seen = RS_NEW(&answer.arena, unsigned, (size_t)columns);
    answer.row = RS_NEW(&answer.arena, union rs_cell, (size_t)columns);
    if (answer.arena.failed ||
        (columns > 0 && !(answer.table = add_table(sql, statement, &answer.arena)))) {
        rs_arena_free(&answer.arena);
        return rs_fail_memory(error);
    }
    while ((code = sqlite3_step(statement)) == SQLITE_ROW && !answer.types.failed)
        if (answer.table)
            take_row(&answer, statement);

    enum rs_status status = RS_OK;
    if (answer.types.failed || (answer.table && rs_table_failed(answer.table)))
        status = rs_fail_memory(error);
    else if (code != SQLITE_DONE)
        status = rs_sql_fail(sql, RS_BAD_INPUT, error);
    for (size_t i = 0; answer.table && i < answer.table->column_count && status == RS_OK; i++)
        settle_column(&answer, i);
    RS_VEC_FREE(&answer.types);
    rs_arena_free(&answer.arena);
    return status;
}
