/* sql/tables.c: runs analyses, and copies their tables into the database. An analysis's first table
 * has its name, and the others NAME_TABLE, since two analyses may both have a table `sizes`. */
#include "analyze/gather.h"
#include "model/bundle.h"
#include "sql/internal.h"

#include <assert.h>
#include <ctype.h>

/* In SQL a dash would need quotes. */
static char sql_letter(char c)
{
    return (char)(c == '-' ? '_' : tolower((unsigned char)c));
}

rs_analysis_set rs_sql_owner(struct rs_bytes table)
{
    for (size_t i = 0; rs_analyses()[i]; i++) {
        const char *name = rs_analyses()[i]->name;
        size_t size = 0;

        while (name[size] && size < table.size &&
               sql_letter(name[size]) == sql_letter(table.data[size]))
            size++;
        if (!name[size] && (size == table.size || table.data[size] == '_'))
            return 1u << i;
    }
    return 0;
}

static const char *sql_name(const char *analysis, const char *table, struct rs_arena *arena)
{
    char *name =
        (char *)rs_arena_printf(arena, "%s%s%s", analysis, table ? "_" : "", table ? table : "");

    for (char *p = name; *p; p++)
        *p = sql_letter(*p);
    return name;
}

static const char *sql_type(enum rs_type type)
{
    if (type == RS_NUMERAL)
        return "NUMERIC";
    return rs_type_is_text(type) ? "TEXT" : rs_type_is_int(type) ? "INTEGER" : "REAL";
}

static void bind_cell(sqlite3_stmt *insert, int place, union rs_cell cell, enum rs_type type)
{
    if (rs_cell_is_null(cell, type))
        sqlite3_bind_null(insert, place);
    else if (rs_type_is_text(type))
        sqlite3_bind_text(insert, place, cell.text, -1, SQLITE_STATIC);
    else if (rs_type_is_int(type))
        sqlite3_bind_int64(insert, place, cell.number);
    else
        sqlite3_bind_double(insert, place, cell.real);
}

static enum rs_status insert_rows(struct rs_sql *sql, const char *text,
                                  const struct rs_table *table, struct rs_error *error)
{
    sqlite3_stmt *insert = NULL;
    int code = sqlite3_prepare_v2(sql->database, text, -1, &insert, NULL);

    for (size_t row = 0; row < table->row_count && code == SQLITE_OK; row++) {
        for (size_t i = 0; i < table->column_count; i++)
            bind_cell(insert, (int)i + 1, rs_table_row(table, row)[i], table->columns[i].type);
        sqlite3_step(insert);
        code = sqlite3_reset(insert);
    }

    enum rs_status status = code == SQLITE_OK ? RS_OK : rs_sql_fail(sql, RS_IO_ERROR, error);
    sqlite3_finalize(insert);
    return status;
}

static enum rs_status store_table(struct rs_sql *sql, const char *name,
                                  const struct rs_table *table, struct rs_arena *arena,
                                  struct rs_error *error)
{
    const char *columns = "", *places = "";

    for (size_t i = 0; i < table->column_count; i++) {
        columns = rs_arena_printf(arena, "%s%s\"%s\" %s", columns, i ? ", " : "",
                                  table->columns[i].name, sql_type(table->columns[i].type));
        places = rs_arena_printf(arena, "%s%s?", places, i ? ", " : "");
    }

    const char *insert = rs_arena_printf(arena, "INSERT INTO main.\"%s\" VALUES(%s)", name, places);
    if (arena->failed)
        return rs_fail_memory(error);

    enum rs_status status =
        rs_sql_execute(sql, error, "SAVEPOINT fill; CREATE TABLE main.\"%w\"(%s)", name, columns);
    if (status == RS_OK)
        status = insert_rows(sql, insert, table, error);
    return status == RS_OK ? rs_sql_execute(sql, error, "RELEASE fill") : status;
}

static enum rs_status store_part(struct rs_sql *sql, const char *analysis, struct rs_result part,
                                 struct rs_error *error)
{
    struct rs_arena arena = {0};
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < part.tables.count && status == RS_OK; i++) {
        const struct rs_table *table = part.tables.items[i];

        status = store_table(sql, sql_name(analysis, i ? table->name : NULL, &arena), table, &arena,
                             error);
    }
    rs_arena_free(&arena);
    return status;
}

static enum rs_status compute(struct rs_sql *sql, rs_analysis_set chosen,
                              const struct rs_settings *settings, bool keeps_notes,
                              struct rs_error *error)
{
    struct rs_analysis all = {.name = "sql", .finish = rs_gather_finish};
    struct rs_result bundle;
    size_t count = 0;

    for (size_t i = 0; rs_analyses()[i]; i++) {
        assert(i < RS_USES_MAX);
        if (chosen >> i & 1)
            all.uses[count++] = rs_analyses()[i];
    }
    if (count == 0)
        return RS_OK;

    enum rs_status status = rs_job_analyze(sql->job, &all, settings, error, &bundle);
    for (size_t i = 0; i < count && status == RS_OK; i++)
        status = store_part(sql, all.uses[i]->name, rs_bundle_part(&bundle, i), error);
    if (keeps_notes)
        rs_messages_append(&sql->result->notes, &bundle.notes);
    rs_messages_append(&sql->result->warnings, &bundle.warnings);
    rs_result_free(&bundle);
    return status;
}

static bool accepts(const struct rs_analysis *analysis, const struct rs_settings *settings)
{
    struct rs_error unused;
    unsigned needs = 0;

    for (size_t i = 0; i < RS_USES_MAX; i++)
        if (analysis->uses[i] && !accepts(analysis->uses[i], settings))
            return false;
    return !analysis->prepare || analysis->prepare(settings, &unused, &needs) == RS_OK;
}

/* Whether an analysis that accepts the settings has an option of the same name as one that does
 * not. */
static bool is_meant_for_others(const char *name, rs_analysis_set refusing)
{
    bool is_had[2] = {false, false};

    for (size_t i = 0; rs_analyses()[i]; i++)
        is_had[refusing >> i & 1] |= rs_option_find(rs_analyses()[i]->options, name) != NULL;
    return is_had[0] && is_had[1];
}

/* Analyses may share an option's name and take different values: `by=module` means nothing to the
 * matrix. Those that refuse a value which another takes run apart, without it. */
enum rs_status rs_sql_compute(struct rs_sql *sql, rs_analysis_set wanted, struct rs_error *error)
{
    /* Of every analysis at once, the notes would be on tables that the user did not ask for. */
    bool keeps_notes = wanted != RS_ALL_ANALYSES;
    rs_analysis_set lacking = wanted & ~sql->computed, refusing = 0;
    struct rs_settings fewer = {0};
    enum rs_status status = RS_OK;

    sql->computed |= wanted;
    for (size_t i = 0; rs_analyses()[i]; i++)
        refusing |= accepts(rs_analyses()[i], sql->settings) ? 0 : 1u << i;
    for (size_t i = 0; i < sql->settings->list.count && status == RS_OK; i++) {
        struct rs_setting setting = sql->settings->list.items[i];

        if (!is_meant_for_others(setting.name, refusing))
            status = rs_settings_add(&fewer, setting.name, setting.value, error);
    }
    if (status == RS_OK)
        status = compute(sql, lacking & refusing, &fewer, keeps_notes, error);
    if (status == RS_OK)
        status = compute(sql, lacking & ~refusing, sql->settings, keeps_notes, error);
    rs_settings_free(&fewer);
    return status;
}
