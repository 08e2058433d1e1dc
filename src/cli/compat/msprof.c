/* cli/compat/msprof.c: the command line, file and status line of `msprof.py query`. */
#include "base/json/write.h"
#include "cli/cli.h"
#include "cli/compat/msprof_query.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

extern const struct rs_command rs_command_msprof;

/* For the help and for their names. msprof's -dir is beyond getopt, so they are parsed here. */
static const struct rs_option options[] = {
    {"collection-dir", "DIR", "the cluster's folder; also -dir DIR"},
    {"id", "-1", "the rank; only -1, all of them, has this table"},
    {"model-id", "M", "the model; any number will do for a job without models"},
    {"iteration-id", "I", "the iteration, or the step of today's profilers"},
    {"data-type", "6", "cluster communication, the only type"},
    {0},
};

static enum rs_status parse(int argc, char **argv, struct rs_settings *settings,
                            struct rs_arena *arena, struct rs_error *error)
{
    enum rs_status status = RS_OK;

    if (argc < 2 || strcmp(argv[1], "query") != 0)
        return rs_fail(error, RS_BAD_USAGE,
                       "%s%s: only query is replaced, and it needs no import before it",
                       argc < 2 ? "no command" : "cannot run ", argc < 2 ? "" : argv[1]);
    for (int i = 2; i < argc && status == RS_OK; i++) {
        const char *equals = strchr(argv[i], '=');
        struct rs_bytes word = equals ? rs_bytes_between(argv[i], equals) : rs_bytes_of(argv[i]);
        const struct rs_option *option =
            rs_bytes_is(word, "-dir") ? &options[0]
            : rs_bytes_starts(word, "--")
                ? rs_option_find(options, rs_arena_copy(arena, rs_bytes_after(word, "--")))
                : NULL;

        if (!option)
            return rs_fail(error, RS_BAD_USAGE, "unknown argument '%s'", argv[i]);
        if (!equals && i + 1 == argc)
            return rs_fail(error, RS_BAD_USAGE, "%s needs a value", argv[i]);
        status = rs_settings_add(settings, option->name, equals ? equals + 1 : argv[++i], error);
    }
    return status;
}

static enum rs_status check_type(const char *typed, struct rs_error *error)
{
    static const char *const names[] = {
        [1] = "step trace",
        [7] = "communication matrix",
        [9] = "communication on the critical path",
        [10] = "matrix of the critical path",
    };
    int64_t type = typed ? rs_parse_int(rs_bytes_of(typed)) : 6;

    if (type == 6)
        return RS_OK;
    return rs_fail(
        error, RS_BAD_USAGE,
        "--data-type %s (%s) is not supported: only 6, cluster communication, is%s", typed,
        type >= 0 && type < (int64_t)RS_COUNT(names) && names[type] ? names[type] : "another query",
        type == 7 ? "; see `rankscope matrix`" : "");
}

static enum rs_status require(const struct rs_settings *settings, const char *name,
                              int64_t smallest, struct rs_error *error, int64_t *value)
{
    return rs_settings_has(settings, name) ? rs_settings_int(settings, name, smallest, error, value)
                                           : rs_fail(error, RS_BAD_USAGE, "--%s is missing", name);
}

struct query {
    const char *folder;
    int64_t model, iteration;
};

static enum rs_status check(const struct rs_settings *settings, struct rs_error *error,
                            struct query *query)
{
    struct stat info;
    int64_t id = -1;
    enum rs_status status = check_type(rs_settings_text(settings, "data-type"), error);

    query->folder = rs_settings_text(settings, "collection-dir");
    if (status == RS_OK && !query->folder)
        return rs_fail(error, RS_BAD_USAGE, "-dir is missing");
    if (status == RS_OK)
        status = require(settings, "id", -1, error, &id);
    if (status == RS_OK && id != -1)
        return rs_fail(error, RS_BAD_USAGE,
                       "--id %" PRId64 " is not supported: this table is of all ranks, --id -1",
                       id);
    if (status == RS_OK)
        status = require(settings, "model-id", 0, error, &query->model);
    if (status == RS_OK)
        status = require(settings, "iteration-id", 1, error, &query->iteration);
    if (status == RS_OK && stat(query->folder, &info) != 0)
        return rs_fail_errno(error, query->folder);
    if (status == RS_OK && !S_ISDIR(info.st_mode))
        return rs_fail(error, RS_BAD_USAGE, "-dir %s is no folder", query->folder);
    return status;
}

static enum rs_status write_table(const struct rs_table *table, const char *path,
                                  struct rs_error *error)
{
    static const char *const keys[] = {"Rank ID", "Computation Time", "Communication Time",
                                       "Stage Time"};
    struct rs_output *out = NULL;
    enum rs_status status = rs_output_create(path, error, &out);

    for (size_t row = 0; status == RS_OK && row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);

        rs_put_format(out, "%s{\"%s\": %" PRId64, row ? ", " : "[", keys[0], cells[0].number);
        for (size_t i = 1; i < RS_COUNT(keys); i++) {
            rs_put_format(out, ", \"%s\": ", keys[i]);
            rs_put_json_real(out, cells[i].real);
        }
        rs_put(out, row + 1 == table->row_count ? "}]" : "}");
    }
    return rs_output_close(out, status, error);
}

static enum rs_status answer(const struct rs_settings *settings, struct query query,
                             struct rs_arena *arena, struct rs_error *error, const char **path)
{
    struct rs_settings none = {0};
    struct rs_result result = {0};
    struct rs_job *job = NULL;
    char *whole = realpath(query.folder, NULL);
    const char *folder = rs_arena_printf(arena, "%s/query", whole ? whole : query.folder);
    enum rs_status status =
        rs_job_open(&(struct rs_job_request){&query.folder, 1, &none}, error, &job);

    free(whole);
    *path = rs_arena_printf(arena, "%s/collective_communication_-1_%" PRId64 "_%" PRId64 ".json",
                            folder, query.model, query.iteration);
    if (status == RS_OK)
        status = rs_job_analyze(job, &rs_msprof_query, settings, error, &result);
    if (status == RS_OK && mkdir(folder, 0750) != 0 && errno != EEXIST)
        status = rs_fail_errno(error, rs_arena_printf(arena, "cannot create %s", folder));
    if (status == RS_OK)
        status = write_table(result.tables.items[0], *path, error);
    rs_cli_tell("warning", &result.warnings);
    rs_result_free(&result);
    rs_job_close(job);
    return status;
}

static bool print_status(const char *failure, const char *path)
{
    struct rs_output *out = NULL;
    struct rs_error error;
    enum rs_status status = rs_output_attach(STDOUT_FILENO, "standard output", &error, &out);

    if (status == RS_OK) {
        rs_put_format(out, "{\"status\": %d, \"info\": ", failure != NULL);
        rs_put_json_text(out, failure ? failure : "");
        rs_put(out, ", \"data\": ");
        rs_put_json_text(out, failure ? "" : path);
        rs_put(out, "}\n");
    }
    status = rs_output_close(out, status, &error);
    return status == RS_OK || rs_cli_fail(NULL, status, &error) == RS_EXIT_DONE;
}

static int run_msprof(int argc, char **argv)
{
    struct rs_settings settings = {0};
    struct rs_arena arena = {0};
    struct query query = {0};
    struct rs_error error;
    const char *path = "";

    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return rs_cli_help_command(&rs_command_msprof);

    enum rs_status status = parse(argc, argv, &settings, &arena, &error);
    if (status == RS_OK)
        status = check(&settings, &error, &query);
    if (status == RS_OK)
        status = answer(&settings, query, &arena, &error, &path);

    bool is_printed = print_status(status == RS_OK ? NULL : error.message, path);
    rs_settings_free(&settings);
    rs_arena_free(&arena);
    return status == RS_OK && is_printed ? RS_EXIT_DONE : RS_EXIT_FAILED;
}

const struct rs_command rs_command_msprof = {
    .name = "compat msprof",
    .summary = "msprof's query of computation, communication and stage time by rank",
    .operands = "query -dir DIR --id -1 --model-id M --iteration-id I",
    .help =
        "Writes DIR/query/collective_communication_-1_M_I.json, in microseconds, and prints\n"
        "msprof's status line. DIR holds msprof's sqlite/cluster_step_trace.db or the output of\n"
        "today's profilers. The formulas are msprof's, which add up concurrent calls; for times\n"
        "that cannot be negative, use `rankscope breakdown`.\n"
        "\n"
        "Example:\n"
        "  rankscope compat msprof query -dir cluster/ --id -1 --model-id 1 --iteration-id 2",
    .options = {options},
    .run_raw = run_msprof,
};
