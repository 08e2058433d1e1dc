/* cli/compat/comscribe.c: ComScribe's command line, answered by the matrix analysis. */
#include "cli/compat/comscribe.h"

#include "cli/record/list.h"
#include "cli/record/ncu.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

enum {
    GPUS_MAX = 1024
};

/* ComScribe's names of collectives, and ours. */
static const char *const collectives[] = {"broadcast", "reduce",        "allgather",
                                          "allreduce", "reducescatter", NULL};
static const enum rs_op collective_ops[] = {RS_OP_BROADCAST, RS_OP_REDUCE, RS_OP_ALL_GATHER,
                                            RS_OP_ALL_REDUCE, RS_OP_REDUCE_SCATTER};

struct comscribe {
    const char *command, *folder;
    int64_t gpus;
    bool shows_nccl, uses_ncu, uses_nvprof;
    const char *collective, *op; /* NULL for all */
    enum rs_scaling scaling;

    struct rs_comscribe_grid grids[RS_COMSCRIBE_SECTIONS];
    size_t files_read;
    bool spans_hosts;
    struct rs_messages warnings, notes;
    struct rs_arena arena;
};

typedef RS_VEC(const char *) paths;

static enum rs_status take_options(const struct rs_invocation *invocation, struct comscribe *tool,
                                   struct rs_error *error)
{
    static const char *const scales[] = {"linear", "log", NULL};
    const struct rs_settings *settings = &invocation->settings;
    const char *scale = rs_settings_text(settings, "scale");
    const char *collective = rs_settings_text(settings, "coll-type");
    size_t choice = 0;

    tool->command = rs_settings_text(settings, "ifile");
    tool->folder = rs_settings_text(settings, "from");
    tool->shows_nccl = rs_settings_has(settings, "nccl");
    tool->uses_ncu = rs_settings_has(settings, "ncu");
    tool->uses_nvprof = rs_settings_has(settings, "nvprof");
    if (invocation->operand_count > 0)
        return rs_fail(error, RS_BAD_USAGE,
                       "unexpected '%s'; quote the whole command, as in -i './app 100'",
                       invocation->operands[0]);
    if (!rs_settings_has(settings, "num-gpus"))
        return rs_fail(error, RS_BAD_USAGE, "-g, the number of GPUs, is required");
    if (!tool->folder && !(tool->command && *tool->command))
        return rs_fail(error, RS_BAD_USAGE, "give a command with -i, or files with --from");

    enum rs_status status = rs_settings_int(settings, "num-gpus", 1, error, &tool->gpus);
    if (status == RS_OK && tool->gpus > GPUS_MAX)
        return rs_fail(error, RS_BAD_USAGE, "-g takes at most %d; `rankscope matrix` has no limit",
                       GPUS_MAX);
    if (status == RS_OK && scale)
        status = rs_settings_choose("scale", rs_bytes_of(scale), scales, error, &choice);
    tool->scaling = choice ? RS_SCALE_LOG : RS_SCALE_LINEAR;
    if (status != RS_OK || !collective || strcmp(collective, "*") == 0)
        return status;
    status = rs_settings_choose("coll-type", rs_bytes_of(collective), collectives, error, &choice);
    if (status == RS_OK) {
        tool->collective = collectives[choice];
        tool->op = rs_op_name(collective_ops[choice]);
    }
    return status;
}

static bool make_grids(struct comscribe *tool)
{
    for (size_t i = 0; i < RS_COMSCRIBE_SECTIONS; i++) {
        struct rs_comscribe_grid *grid = &tool->grids[i];

        grid->rows = (size_t)tool->gpus + (i != RS_COMSCRIBE_NCCL && i != RS_COMSCRIBE_ZERO_COPY);
        grid->columns = i == RS_COMSCRIBE_ZERO_COPY ? RS_BAR_SERIES : grid->rows;
        for (size_t measure = 0; measure < RS_COUNT(grid->values); measure++)
            grid->values[measure] = RS_NEW(&tool->arena, int64_t, grid->rows * grid->columns);
    }
    return !tool->arena.failed;
}

/* ---- From a result to the grids ---- */

/* The position of an end in a grid that starts with the host; unknown if it has none. */
static enum rs_status place_end(const struct comscribe *tool, const char *name,
                                struct rs_error *error, int64_t *position)
{
    struct rs_bytes digits = rs_bytes_of(name ? name + strcspn(name, "0123456789") : "");

    *position = name && strcmp(name, "host") == 0 ? 0 : rs_parse_int(digits);
    if (*position == RS_UNKNOWN || digits.size == 0)
        return RS_OK;
    if (++*position > tool->gpus)
        return rs_fail(error, RS_BAD_USAGE, "-g %" PRId64 " is too few: the run used %s",
                       tool->gpus, name);
    return RS_OK;
}

static void add_to(struct rs_comscribe_grid *grid, int64_t row, int64_t column, int64_t bytes,
                   int64_t count)
{
    size_t at = (size_t)row * grid->columns + (size_t)column;
    int64_t amounts[] = {bytes, count};

    for (size_t i = 0; i < RS_COUNT(amounts); i++)
        grid->values[i][at] =
            grid->values[i][at] ? rs_add(grid->values[i][at], amounts[i]) : amounts[i];
}

static enum rs_status take_link(struct comscribe *tool, const struct rs_table *matrix, size_t row,
                                struct rs_error *error)
{
    struct rs_bytes kind = rs_bytes_of(rs_table_get(matrix, row, "kind").text);
    const char *from = rs_table_get(matrix, row, "src").text;
    int64_t bytes = rs_table_get(matrix, row, "bytes").number, source, target = RS_UNKNOWN;
    int64_t count = rs_table_get(matrix, row, "count").number;
    enum rs_status status = place_end(tool, from, error, &source);

    if (status == RS_OK)
        status = place_end(tool, rs_table_get(matrix, row, "dst").text, error, &target);
    if (status != RS_OK || rs_bytes_is(kind, "zero-copy"))
        return status;

    bool is_copy = rs_bytes_is(kind, "explicit"), is_unified = rs_bytes_is(kind, "unified");
    if (source < !(is_copy || is_unified) || target < !(is_copy || is_unified)) {
        rs_messages_add(&tool->warnings, NULL, "%s of %s traffic with an unknown end are left out",
                        rs_human_bytes(bytes).text, kind.data);
        return RS_OK;
    }
    if (is_copy || is_unified)
        add_to(&tool->grids[is_copy ? RS_COMSCRIBE_EXPLICIT : RS_COMSCRIBE_UNIFIED], target, source,
               bytes, count);
    else
        add_to(&tool->grids[RS_COMSCRIBE_NCCL], target - 1, source - 1, bytes, count);
    if (!is_unified)
        add_to(&tool->grids[RS_COMSCRIBE_INTRA_NODE], target, source, bytes, count);
    tool->spans_hosts |= rs_bytes_starts(rs_bytes_of(from), "rank");
    return RS_OK;
}

static enum rs_status take_accesses(struct comscribe *tool, const struct rs_table *accesses,
                                    size_t row, struct rs_error *error)
{
    const union rs_cell *cells = rs_table_row(accesses, row);
    int bytes = rs_table_column(accesses, "peer_read_bytes");
    int counts = rs_table_column(accesses, "peer_reads");
    int64_t position;
    enum rs_status status =
        place_end(tool, rs_table_get(accesses, row, "name").text, error, &position);

    for (int i = 0; i < RS_BAR_SERIES && status == RS_OK && position > 0; i++)
        add_to(&tool->grids[RS_COMSCRIBE_ZERO_COPY], position - 1, i, cells[bytes + i].number,
               cells[counts + i].number);
    return status;
}

static enum rs_status take_result(struct comscribe *tool, const struct rs_result *result,
                                  struct rs_error *error)
{
    const struct rs_table *matrix = rs_result_find(result, "matrix");
    const struct rs_table *accesses = rs_result_find(result, "accesses");
    enum rs_status status = RS_OK;

    for (size_t row = 0; row < matrix->row_count && status == RS_OK; row++)
        status = take_link(tool, matrix, row, error);
    for (size_t row = 0; row < accesses->row_count && status == RS_OK; row++)
        status = take_accesses(tool, accesses, row, error);
    if (matrix->row_count > 0 || accesses->row_count > 0)
        rs_messages_append(&tool->notes, &result->notes);
    return status;
}

/* ---- Files ---- */

static enum rs_status find_files(struct comscribe *tool, const char *pattern, paths *found,
                                 struct rs_error *error)
{
    const char *folder = tool->folder ? tool->folder : ".", *slash = strchr(pattern, '/');

    if (slash) {
        folder = rs_arena_printf(&tool->arena, "%s/%.*s", folder, (int)(slash - pattern), pattern);
        pattern = slash + 1;
    }

    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);

    if (count < 0 && slash && errno == ENOENT)
        return RS_OK;
    if (count < 0)
        return rs_fail(error, RS_IO_ERROR, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_EXTMATCH) == 0)
            RS_PUSH(found, rs_arena_printf(&tool->arena, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return found->failed || tool->arena.failed ? rs_fail_memory(error) : RS_OK;
}

/* The files of one pattern are a job of their own, since each comes from a run of its own. */
static enum rs_status read_files(struct comscribe *tool, const char *pattern, const char *kinds,
                                 const char *op, struct rs_error *error)
{
    struct rs_invocation reading = {&(struct rs_command){.analysis = &rs_analysis_matrix}};
    struct rs_result result = {0};
    paths found = {0};
    enum rs_status status = find_files(tool, pattern, &found, error);

    if (status == RS_OK && kinds)
        status = rs_settings_add(&reading.settings, "kind", kinds, error);
    if (status == RS_OK && op)
        status = rs_settings_add(&reading.settings, "op", op, error);
    if (status == RS_OK && found.count > 0) {
        reading.operands = found.items;
        reading.operand_count = found.count;
        tool->files_read += found.count;
        status = rs_cli_analyze(&reading, error, &result);
        rs_messages_append(&tool->warnings, &result.warnings);
        if (status == RS_OK)
            status = take_result(tool, &result, error);
    }
    rs_result_free(&result);
    rs_settings_free(&reading.settings);
    RS_VEC_FREE(&found);
    return status;
}

static enum rs_status read_nccl(struct comscribe *tool, bool has_recording, struct rs_error *error)
{
    enum rs_status status = read_files(tool, RS_COMSCRIBE_NCCL_LOGS, NULL, tool->op, error);

    /* The logs come first, since only they state the rings and trees. */
    if (status == RS_OK && tool->files_read == 0 && has_recording)
        status =
            read_files(tool, RS_COMSCRIBE_RECORDING "/*.rsrec", "p2p,collective", tool->op, error);

    /* ComScribe's own files say less than the logs, and after a run they are an earlier one's. */
    if (status == RS_OK && tool->files_read == 0 && tool->folder)
        status = read_files(tool,
                            rs_arena_printf(&tool->arena, "comscribe_%s_*.csv",
                                            tool->collective ? tool->collective : "*"),
                            NULL, NULL, error);
    if (status == RS_OK && tool->files_read == 0) {
        tool->shows_nccl = false;
        rs_messages_add(
            &tool->warnings, NULL, "%s",
            tool->folder
                ? "-n finds no file of NCCL's traffic; it reads " RS_COMSCRIBE_NCCL_LOGS
                  " or comscribe_OP_RANK.csv, and `rankscope matrix` reads logs of any name"
                : "the command left no NCCL log; does it use NCCL?");
    }
    return status;
}

static enum rs_status read_traces(struct comscribe *tool, struct rs_error *error)
{
    enum rs_status status =
        read_files(tool, RS_COMSCRIBE_GPU_TRACE, "explicit,unified", NULL, error);

    if (status != RS_OK)
        return status;
    /* Metrics need NVLink and permissions that copies do not, so the rest stands without them. */
    status = read_files(tool, RS_COMSCRIBE_METRIC_TRACE, "zero-copy", NULL, error);
    if (status != RS_BAD_INPUT || tool->files_read == 1)
        return status;
    rs_messages_add(&tool->warnings, NULL, "zero-copy accesses are missing: %s", error->message);
    return RS_OK;
}

static enum rs_status read_recording(struct comscribe *tool, bool *is_there, struct rs_error *error)
{
    size_t before = tool->files_read;
    enum rs_status status = read_files(tool, RS_COMSCRIBE_RECORDING "/@(*.rsrec|" RS_NCU_FILE ")",
                                       "explicit,unified,zero-copy", NULL, error);

    *is_there = tool->files_read > before;
    return status;
}

static enum rs_status report(struct comscribe *tool, struct rs_comscribe_runs runs,
                             struct rs_error *error)
{
    enum rs_status status = make_grids(tool) ? RS_OK : rs_fail_memory(error);

    if (status == RS_OK && tool->shows_nccl)
        status = read_nccl(tool, runs.has_recording, error);
    if (status == RS_OK && runs.has_recording)
        status = read_recording(tool, &runs.has_recording, error);
    if (status == RS_OK && runs.has_traces && !runs.has_recording)
        status = read_traces(tool, error);
    if (status == RS_OK && tool->files_read == 0)
        status = rs_fail(error, RS_BAD_INPUT,
                         "%s: there is no " RS_COMSCRIBE_GPU_TRACE " or " RS_COMSCRIBE_METRIC_TRACE
                         ", and nothing of NCCL's (which needs -n)",
                         tool->folder ? tool->folder : ".");
    if (tool->spans_hosts) {
        tool->grids[RS_COMSCRIBE_INTRA_NODE].rows = 0;
        rs_messages_add(&tool->notes, NULL,
                        "NCCL's ranks are not the GPUs of one host, so its matrix is by rank, and "
                        "there is no intra-node matrix.");
    }
    if (status == RS_OK)
        status = rs_comscribe_print(tool->grids, tool->shows_nccl, error);
    return status == RS_OK ? rs_comscribe_plot(tool->grids, tool->shows_nccl, tool->scaling, error)
                           : status;
}

static int run(struct rs_invocation *invocation)
{
    struct comscribe tool = {0};
    struct rs_comscribe_runs runs = {.has_traces = true, .has_recording = true};
    struct rs_error error;
    enum rs_status status = take_options(invocation, &tool, &error);

    if (status == RS_OK && !tool.folder && !tool.uses_nvprof && rs_backend_is_on("cuda"))
        status = rs_comscribe_record(tool.command, tool.shows_nccl, tool.uses_ncu, &tool.warnings,
                                     &error, &runs);
    else if (status == RS_OK && !tool.folder)
        status = rs_comscribe_run(tool.command, tool.shows_nccl, &tool.warnings, &error, &runs);
    if (status == RS_OK && !runs.ending.signal)
        status = report(&tool, runs, &error);
    rs_cli_tell("note", &tool.notes);
    rs_cli_tell("warning", &tool.warnings);
    rs_messages_free(&tool.notes);
    rs_messages_free(&tool.warnings);
    rs_arena_free(&tool.arena);
    if (runs.ending.signal)
        return rs_process_end_alike(runs.ending);
    return status == RS_OK ? RS_EXIT_DONE : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_comscribe = {
    .name = "compat comscribe",
    .summary = "ComScribe's matrices and plots of traffic between GPUs",
    .operands = "",
    .help = "Records one run of COMMAND; where CUDA cannot be recorded, it uses nvprof. It prints\n"
            "each matrix as [destination][source], and draws it into a PDF in the current folder.\n"
            "\n"
            "Examples:\n"
            "  rankscope compat comscribe -g 4 -i './jacobi 1000' -s log\n"
            "  rankscope compat comscribe -g 8 -n -c allreduce --from earlier-run/",
    .options = {(const struct rs_option[]){
        {"num-gpus", "N", "the number of GPUs (required)", 'g'},
        {"ifile", "COMMAND", "the program and its arguments, as a shell takes them", 'i'},
        {"scale", "SCALE", "linear (the default) or log colours", 's'},
        {"nccl", NULL, "NCCL's traffic too", 'n'},
        {"coll-type", "OP", "only broadcast, reduce, allgather, allreduce or reducescatter", 'c'},
        {"ncu", NULL, "one more run, under Nsight Compute, for accesses to system memory"},
        {"nvprof", NULL, "use nvprof, as ComScribe does, in place of the recorder"},
        {"from", "DIR", "run nothing; read the files that are in DIR"},
        {0},
    }},
    .run = run,
};
