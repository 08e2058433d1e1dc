/* cli/sql.c: queries over the events and the analyses' tables. */
#include "sql/sql.h"
#include "base/units.h"
#include "cli/cli.h"
#include "render/terminal.h"

#include <stdio.h>

/* Turns each --set NAME=VALUE into the option itself. */
static enum rs_status pass_on_options(struct rs_settings *settings, struct rs_error *error)
{
    enum rs_status status = RS_OK;
    size_t position = 0;

    for (const char *text;
         status == RS_OK && (text = rs_settings_next(settings, "set", &position));) {
        const char *equals = strchrnul(text, '=');
        const char *name = rs_arena_copy(&settings->arena, rs_bytes_between(text, equals));
        const struct rs_option *option = NULL;

        for (size_t i = 0; rs_analyses()[i] && !option; i++)
            option = rs_option_find(rs_analyses()[i]->options, name);
        if (!option)
            return rs_fail(error, RS_BAD_USAGE, "--set: no analysis has an option '%s'", name);
        if (!option->value != !*equals)
            return rs_fail(error, RS_BAD_USAGE, "--set %s %s", name,
                           option->value ? "needs a value, after =" : "takes no value");
        status = rs_settings_add(settings, name, *equals ? equals + 1 : NULL, error);
    }
    return status;
}

/* A paragraph for each table is easier to look through than a row for each column. */
static void put_schema(struct rs_output *out, const struct rs_result *result,
                       const struct rs_text_style *style)
{
    const struct rs_table *schema = rs_result_find(result, "schema");
    struct rs_arena arena = {0};

    for (size_t row = 0; row < schema->row_count;) {
        const char *table = rs_table_get(schema, row, "table").text, *columns = NULL;
        int64_t rows = rs_table_get(schema, row, "rows").number;

        for (; row < schema->row_count && rs_table_get(schema, row, "table").text == table; row++)
            columns = rs_arena_printf(&arena, "%s%s%s", columns ? columns : "", columns ? ", " : "",
                                      rs_table_get(schema, row, "column").text);
        rs_put_format(out, style->colour ? RS_BOLD "%s" RS_PLAIN : "%s",
                      rs_safe_text(table, "", &arena));
        if (rows != RS_UNKNOWN)
            rs_put_format(out, " (%s row%s)", rs_human_count(rows).text, rs_plural((uint64_t)rows));
        rs_put(out, "\n    ");
        rs_put_wrapped(out, rs_safe_text(columns, "", &arena), 4, style->width);
    }
    rs_arena_free(&arena);
}

static enum rs_status do_work(struct rs_job *job, const struct rs_settings *settings,
                              struct rs_result *result, struct rs_error *error)
{
    const char *export = rs_settings_text(settings, "export");
    struct rs_sql *sql = NULL;
    enum rs_status status = rs_sql_open(job, settings, result, error, &sql);
    size_t position = 0;

    for (const char *text;
         status == RS_OK && (text = rs_settings_next(settings, "execute", &position));)
        status = rs_sql_run(sql, text, error);
    if (status == RS_OK && rs_settings_has(settings, "schema"))
        status = rs_sql_describe(sql, error);
    if (status == RS_OK && export)
        status = rs_sql_export(sql, export, error);
    if (status == RS_OK && !export && result->tables.count == 0)
        status = rs_fail(error, RS_BAD_USAGE, "no statement gives rows; end with a SELECT");
    rs_sql_close(sql);
    rs_messages_settle(&result->notes);
    rs_messages_settle(&result->warnings);
    return status == RS_OK && rs_result_failed(result) ? rs_fail_memory(error) : status;
}

static int run_sql(struct rs_invocation *invocation)
{
    struct rs_settings *settings = &invocation->settings;
    struct rs_reading reading = {0};
    struct rs_result result = {0};
    struct rs_printing printing;
    struct rs_error error;
    enum rs_status status = rs_cli_printing(settings, &error, &printing);

    if (!rs_settings_has(settings, "execute") && !rs_settings_has(settings, "schema") &&
        !rs_settings_has(settings, "export"))
        status = rs_fail(&error, RS_BAD_USAGE, "give -e QUERY, --schema or --export FILE");
    if (status == RS_OK)
        status = pass_on_options(settings, &error);
    if (status == RS_OK)
        status = rs_cli_open(invocation, &error, &reading);
    if (status == RS_OK)
        status = do_work(reading.job, settings, &result, &error);
    rs_progress_bar_clear(&reading.bar);
    rs_job_close(reading.job);
    if (status == RS_OK && rs_settings_has(settings, "schema")) {
        rs_result_find(&result, "schema")->only_on_request = true;
        printing.epilogue = put_schema;
    }
    if (status == RS_OK && result.tables.count > 0)
        status = rs_cli_print(&printing, &result, &error);

    int exit_status = rs_cli_warn(settings, &result.warnings);
    rs_result_free(&result);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_sql = {
    .name = "sql",
    .summary = "any other question, in SQL over the events and every analysis's tables",
    .operands = "-e QUERY PATH...",
    .help =
        "The dialect is SQLite's. Table events has every event of every rank. An analysis's first\n"
        "table has its name, and its others are named like pipeline_schedule. Only what a query\n"
        "names is computed. Text shows integer columns that end in _ns or bytes with units.\n"
        "\n"
        "Examples:\n"
        "  rankscope sql traces/ --schema\n"
        "  rankscope sql traces/ -e 'SELECT rank, idle_ns FROM breakdown ORDER BY 2 DESC'\n"
        "  rankscope sql traces/ -e \"SELECT rank, max(dur_ns) AS longest_ns FROM events\n"
        "                            WHERE domain = 'kernel' GROUP BY rank\"\n"
        "  rankscope sql traces/ --set per-step --export job.sqlite",
    .options = {(const struct rs_option[]){
                    {"execute", "QUERY", "statements to run, parted by ';'; repeatable", 'e'},
                    {"schema", NULL, "list every table and its columns"},
                    {"export", "FILE", "write every table to an SQLite file"},
                    {"set", "OPTION", "give the analyses an option, as in per-step or kind=p2p"},
                    {"python", NULL, "include Python frames in events"},
                    {"no-align", NULL, "leave the events on each rank's own clock"},
                    {0}},
                rs_job_phase_options, rs_job_options, rs_cli_output_options},
    .run = run_sql,
};
