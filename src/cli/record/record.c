/* cli/record/record.c: `rankscope record`: its options, and the tally at the end. */
#include "cli/record/record.h"

#include "cli/cli.h"
#include "cli/record/list.h"

#include <stdio.h>

enum {
    SMALLEST_TRACE_BYTES = 4096
};

static const struct rs_option record_options[] = {
    {"output", "FOLDER", "record into FOLDER (default: the first free of rankscope-1, -2, ...)",
     'o'},
    {"trace", NULL, "also keep every call, for `timeline` and an exact `breakdown`", 't'},
    {"trace-limit", "SIZE", "the trace's cap for each process, such as 50MB (default: 256MiB)"},
    {"details", NULL, "split totals by datatype and count, or by kernel geometry", 'k'},
    {"detail-rows", "N", "the cap on such rows for each process (default: 4096)"},
    {"sample", NULL, "also sample what each thread does between calls, by function and line"},
    {"depth", "N", "keep N frames of each call site, up to 32 (default: 1)"},
    {"backends", "LIST", "only these back ends, such as mpi or cuda,nccl (default: all)", 'b'},
    {"list", NULL, "show which back ends are built, which runtimes are here, and why one is off"},
    {"traced-ranks", "LIST", "record only these ranks, such as 0,8-15,0-511:64"},
    {"no-device-time", NULL, "do not time kernels and copies on the device"},
    {"cuda-getters", NULL, "also record the calls that only ask CUDA something"},
    {"nccl-channels", NULL, "have NCCL report when each operation ends; some releases crash on it"},
    {"ncu", NULL, "first run it under Nsight Compute, for its kernels' accesses to host memory"},
    {"no-tally", NULL, "print no tally at the end"},
    {"format", "FORMAT", "of the tally: text, json or csv"},
    {"top", "N", "rows of the tally to show in text, 0 for all"},
    {0},
};

static enum rs_status parse_size(const char *text, struct rs_error *error, int64_t *bytes)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"", 1},          {"B", 1},         {"k", 1000},       {"kB", 1000},
                 {"M", 1000000},   {"MB", 1000000},  {"G", 1000000000}, {"GB", 1000000000},
                 {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};
    size_t digits = strspn(text, "0123456789.");
    int64_t thousandths = rs_parse_decimal((struct rs_bytes){text, digits}, 3);

    for (size_t i = 0; i < RS_COUNT(units); i++) {
        int64_t scaled = rs_multiply(thousandths, units[i].bytes);

        if (rs_bytes_is_nocase(rs_bytes_trim(rs_bytes_of(text + digits)), units[i].name) &&
            scaled / 1000 >= SMALLEST_TRACE_BYTES) {
            *bytes = scaled / 1000;
            return RS_OK;
        }
    }
    return rs_fail(error, RS_BAD_USAGE,
                   "--trace-limit: '%s' is not a size of 4KiB or more; write it like 50MB or 1GiB",
                   text);
}

static enum rs_status read_options(const struct rs_invocation *invocation, struct rs_error *error,
                                   struct rs_record_options *options)
{
    const struct rs_settings *settings = &invocation->settings;
    const char *limit = rs_settings_text(settings, "trace-limit");

    *options = (struct rs_record_options){
        .command = (char *const *)invocation->operands,
        .folder = rs_settings_text(settings, "output"),
        .backends = rs_settings_text(settings, "backends"),
        .ranks = rs_settings_text(settings, "traced-ranks"),
        .trace = limit || rs_settings_has(settings, "trace"),
        .details = rs_settings_has(settings, "details") || rs_settings_has(settings, "detail-rows"),
        .sample = rs_settings_has(settings, "sample"),
        .no_device_time = rs_settings_has(settings, "no-device-time"),
        .nccl_channels = rs_settings_has(settings, "nccl-channels"),
        .cuda_getters = rs_settings_has(settings, "cuda-getters"),
        .ncu = rs_settings_has(settings, "ncu"),
    };
    if (invocation->operand_count == 0)
        return rs_fail(error, RS_BAD_USAGE, "name a program to record: rankscope record -- ./app");
    if (options->ncu && rs_launch_find().size > 1)
        return rs_fail(
            error, RS_BAD_USAGE,
            "--ncu runs the program twice, so put `rankscope record` outside the launcher");
    if (options->folder && !*options->folder)
        return rs_fail(error, RS_BAD_USAGE, "--output: the folder's name is empty");

    enum rs_status status = limit ? parse_size(limit, error, &options->trace_bytes) : RS_OK;
    if (status == RS_OK)
        status = rs_settings_int(settings, "depth", 1, error, &options->depth);
    if (status == RS_OK && options->depth > RS_DEPTH_MAX)
        return rs_fail(error, RS_BAD_USAGE, "--depth: a site keeps at most %d frames",
                       RS_DEPTH_MAX);
    return status == RS_OK
               ? rs_settings_int(settings, "detail-rows", 1, error, &options->detail_rows)
               : status;
}

/* Of the usual output options, only these apply: our -o names the recording. */
static enum rs_status read_printing(const struct rs_settings *given, struct rs_error *error,
                                    struct rs_settings *kept, struct rs_printing *printing)
{
    static const char *const names[] = {"format", "top"};
    enum rs_status status = RS_OK;

    for (size_t i = 0; i < RS_COUNT(names) && status == RS_OK; i++)
        if (rs_settings_has(given, names[i]))
            status = rs_settings_add(kept, names[i], rs_settings_text(given, names[i]), error);
    if (status == RS_OK)
        status = rs_cli_printing(kept, error, printing);
    /* mpirun gives its ranks a terminal even when its own output goes to a file. */
    if (rs_launch_find().rank >= 0)
        printing->style.colour = false;
    return status;
}

/* It reads the recorded files by name, since the folder may hold other traces too. */
static void print_tally(const char *folder, const rs_paths *files, void *printing)
{
    struct rs_command tally = rs_cli_analysis_command(&rs_analysis_tally);
    struct rs_invocation invocation = {&tally, .operands = files->items,
                                       .operand_count = files->count};
    struct rs_result result;
    struct rs_error error;
    enum rs_status status = rs_cli_analyze(&invocation, &error, &result);

    if (status == RS_OK)
        status = rs_cli_print(printing, &result, &error);
    rs_cli_tell("warning", &result.warnings);
    if (status == RS_OK)
        fprintf(stderr, "rankscope: recorded %zu process%s; next: rankscope %s\n", files->count,
                files->count == 1 ? "" : "es", folder);
    else
        rs_cli_fail(NULL, status, &error);
    rs_result_free(&result);
    rs_settings_free(&invocation.settings);
}

static int list_backends(const struct rs_invocation *invocation)
{
    struct rs_settings settings = {0};
    struct rs_result result = {0};
    struct rs_printing printing;
    struct rs_error error;
    enum rs_status status =
        invocation->operand_count
            ? rs_fail(&error, RS_BAD_USAGE, "--list runs no program; leave out one of the two")
            : read_printing(&invocation->settings, &error, &settings, &printing);

    if (status == RS_OK)
        status = rs_backends_list(&error, &result);
    if (status == RS_OK)
        status = rs_cli_print(&printing, &result, &error);
    rs_cli_tell("warning", &result.warnings);
    rs_result_free(&result);
    rs_settings_free(&settings);
    return status == RS_OK ? RS_EXIT_DONE : rs_cli_fail(invocation->command, status, &error);
}

static int run_record(struct rs_invocation *invocation)
{
    if (rs_settings_has(&invocation->settings, "list"))
        return list_backends(invocation);

    struct rs_record_options options;
    struct rs_settings tally_settings = {0};
    struct rs_printing printing;
    struct rs_error error;
    enum rs_status status = read_options(invocation, &error, &options);

    if (status == RS_OK)
        status = read_printing(&invocation->settings, &error, &tally_settings, &printing);
    if (!rs_settings_has(&invocation->settings, "no-tally")) {
        options.report = print_tally;
        options.context = &printing;
    }

    int exit_status =
        status == RS_OK ? rs_record(&options) : rs_cli_fail(invocation->command, status, &error);
    rs_settings_free(&tally_settings);
    return exit_status;
}

const struct rs_command rs_command_record = {
    .name = "record",
    .summary = "run an MPI, OpenMP or GPU program and record it",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .help =
        "Runs an unmodified program, records each of its processes into one folder, and prints\n"
        "the tally once, at the end. It may stand inside or outside mpirun, srun or torchrun.\n"
        "The folder can be read while the job runs, and after it was killed.\n"
        "The exit status is the program's.\n"
        "\n"
        "Examples:\n"
        "  mpirun -n 512 rankscope record -- ./app\n"
        "  rankscope record --trace -o run1 -- mpirun -n 4 ./app",
    .options = {record_options},
    .options_end_at_operand = true,
    .run = run_record,
};
