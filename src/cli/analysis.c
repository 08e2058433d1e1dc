/* cli/analysis.c: opens the inputs, runs an analysis and prints its result. */
#include "cli/cli.h"
#include "render/canvas.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    TEXT,
    JSON,
    CSV
};
static const char *const formats[] = {"text", "json", "csv", NULL};

const struct rs_option rs_cli_output_options[] = {
    {"format", "FORMAT", "text, json or csv (default: by the extension of -o, else text)"},
    {"output", "FILE", "write to FILE, compressed if it ends in .gz or .zst", 'o'},
    {"top", "N", "rows to show in text, 0 for all; JSON and CSV always hold every row"},
    {"table", "NAME", "only this table (CSV gives the first by default)"},
    {"strict", NULL, "exit with status 1 if there is any warning"},
    {0},
};

/* Open MPI hands a process a terminal even if its own output goes to a file. */
bool rs_cli_is_terminal(int fd, const struct rs_settings *settings)
{
    const char *term = getenv("TERM");

    return isatty(fd) && !rs_settings_has(settings, "mpi") && !(term && strcmp(term, "dumb") == 0);
}

enum rs_status rs_cli_add_environment(struct rs_settings *settings, struct rs_error *error)
{
    const char *list = getenv("RANKSCOPE_COMM_KERNELS");
    enum rs_status status = RS_OK;

    for (struct rs_bytes rest = rs_bytes_of(list ? list : ""), text;
         status == RS_OK && rs_bytes_split(&rest, ',', &text);)
        if (rs_bytes_trim(text).size > 0)
            status = rs_settings_add(settings, "comm-kernel",
                                     rs_arena_copy(&settings->arena, rs_bytes_trim(text)), error);
    return status;
}

enum rs_status rs_cli_open(struct rs_invocation *invocation, struct rs_error *error,
                           struct rs_reading *reading)
{
    static const char *const outputs[] = {"output", "plot"};
    struct rs_job_request request = {
        .paths = invocation->operands,
        .path_count = invocation->operand_count,
        .settings = &invocation->settings,
        .progress =
            rs_cli_is_terminal(STDERR_FILENO, &invocation->settings) ? rs_progress_bar_draw : NULL,
        .progress_context = &reading->bar,
        .team = invocation->team,
    };
    enum rs_status status = rs_cli_add_environment(&invocation->settings, error);

    *reading = (struct rs_reading){0};
    if (status == RS_OK)
        status = rs_job_open(&request, error, &reading->job);
    for (size_t i = 0; i < RS_COUNT(outputs) && status == RS_OK; i++) {
        const char *path = rs_settings_text(&invocation->settings, outputs[i]);

        if (path)
            status = rs_job_check_output(reading->job, path, error);
    }
    return status;
}

static size_t format_by_extension(const char *path)
{
    const char *name = path ? rs_path_name(path) : "";

    return strstr(name, ".json") ? JSON : strstr(name, ".csv") ? CSV : TEXT;
}

static struct rs_text_style style_for(bool on_terminal)
{
    enum {
        USUAL_WIDTH = 120
    };
    const char *no_colour = getenv("NO_COLOR"), *columns = getenv("COLUMNS");
    struct rs_text_style style = {USUAL_WIDTH, on_terminal && !(no_colour && *no_colour),
                                  RS_UNKNOWN};
    struct winsize size;

    if (columns && rs_parse_int(rs_bytes_of(columns)) > 0)
        style.width = (size_t)rs_parse_int(rs_bytes_of(columns));
    else if (on_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        style.width = size.ws_col;
    return style;
}

enum rs_status rs_cli_printing(const struct rs_settings *settings, struct rs_error *error,
                               struct rs_printing *printing)
{
    return rs_cli_printing_to(rs_settings_text(settings, "output"), settings, error, printing);
}

enum rs_status rs_cli_printing_to(const char *path, const struct rs_settings *settings,
                                  struct rs_error *error, struct rs_printing *printing)
{
    const char *format = rs_settings_text(settings, "format");

    if (path && strcmp(path, "-") == 0)
        path = NULL;
    *printing = (struct rs_printing){
        .format = format_by_extension(path),
        .path = path,
        .table = rs_settings_text(settings, "table"),
        .style = style_for(!path && rs_cli_is_terminal(STDOUT_FILENO, settings)),
    };

    enum rs_status status = rs_settings_int(settings, "top", 0, error, &printing->style.top);
    if (status == RS_OK && format)
        status =
            rs_settings_choose("format", rs_bytes_of(format), formats, error, &printing->format);
    return status;
}

static enum rs_status choose_table(const struct rs_result *result, const char *name,
                                   struct rs_error *error, const struct rs_table **table)
{
    const char *names[32] = {0};
    size_t choice;

    for (size_t i = 0; i < result->tables.count && i + 1 < RS_COUNT(names); i++)
        names[i] = result->tables.items[i]->name;

    enum rs_status status = rs_settings_choose("table", rs_bytes_of(name), names, error, &choice);
    if (status == RS_OK)
        *table = result->tables.items[choice];
    return status;
}

enum rs_status rs_cli_print(const struct rs_printing *printing, const struct rs_result *result,
                            struct rs_error *error)
{
    const struct rs_table *only = NULL;
    struct rs_output *out = NULL;
    enum rs_status status =
        printing->table ? choose_table(result, printing->table, error, &only) : RS_OK;

    if (status == RS_OK)
        status = printing->path ? rs_output_create(printing->path, error, &out)
                                : rs_output_attach(STDOUT_FILENO, "standard output", error, &out);
    if (status != RS_OK)
        return status;
    if (printing->format == JSON)
        rs_render_json(out, result, only);
    else if (printing->format == CSV)
        rs_render_csv(out, only ? only : result->tables.items[0]);
    else
        rs_render_text(out, result, only, &printing->style);
    if (printing->format == TEXT && !only && printing->epilogue)
        printing->epilogue(out, result, &printing->style);
    status = rs_output_close(out, RS_OK, error);
    if (printing->format != TEXT)
        rs_cli_tell("note", &result->notes);
    return status;
}

enum rs_status rs_cli_analyze_with(struct rs_invocation *invocation,
                                   const struct rs_analysis *analysis, struct rs_error *error,
                                   struct rs_result *result)
{
    struct rs_reading reading;
    enum rs_status status = rs_cli_open(invocation, error, &reading);

    *result = (struct rs_result){0};
    if (status == RS_OK)
        status = rs_job_analyze(reading.job, analysis, &invocation->settings, error, result);
    rs_progress_bar_clear(&reading.bar);
    rs_job_close(reading.job);
    return status;
}

enum rs_status rs_cli_analyze(struct rs_invocation *invocation, struct rs_error *error,
                              struct rs_result *result)
{
    return rs_cli_analyze_with(invocation, invocation->command->analysis, error, result);
}

int rs_cli_run_analysis(struct rs_invocation *invocation)
{
    const char *plot = rs_settings_text(&invocation->settings, "plot");
    struct rs_printing printing;
    struct rs_result result = {0};
    struct rs_error error;
    enum rs_status status = rs_cli_printing(&invocation->settings, &error, &printing);

    printing.epilogue = invocation->command->epilogue;
    if (status == RS_OK && plot)
        status = rs_canvas_check(plot, &error);
    if (status == RS_OK)
        status = rs_cli_analyze(invocation, &error, &result);
    if (status == RS_OK)
        status = rs_cli_print(&printing, &result, &error);
    if (status == RS_OK && plot)
        status = invocation->command->plot(plot, &invocation->settings, &result, &error);

    int exit_status = rs_cli_warn(&invocation->settings, &result.warnings);
    rs_result_free(&result);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

struct rs_command rs_cli_analysis_command(const struct rs_analysis *analysis)
{
    return (struct rs_command){
        .name = analysis->name,
        .summary = analysis->summary,
        .operands = "PATH...",
        .help = analysis->help,
        .options = {analysis->options, rs_job_options, rs_cli_output_options},
        .analysis = analysis,
        .run = rs_cli_run_analysis,
    };
}
