/* cli/compat/iprof.c: `rankscope compat iprof`: records or replays, then reports as iprof does. */
#include "cli/compat/iprof.h"

#include "read/thapi/trace.h"
#include "record/format.h"

#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

extern const struct rs_command rs_command_timeline;

/* ---- Finding a recording ---- */

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return rs_compare_natural((*a)->fts_name, (*b)->fts_name);
}

static enum rs_status list_files(const char *path, struct rs_arena *arena, struct rs_error *error,
                                 rs_paths *files)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, compare_entries);
    enum rs_status status = walk ? RS_OK : rs_fail_errno(error, path);

    for (FTSENT *entry; status == RS_OK && (entry = fts_read(walk));) {
        bool is_named = entry->fts_level == FTS_ROOTLEVEL;

        if (!is_named && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR)
            status = rs_fail(error, RS_IO_ERROR, "%s: cannot open: %s", entry->fts_path,
                             strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_F && (is_named || strstr(entry->fts_name, RS_REC_SUFFIX) ||
                                              rs_thapi_is_trace(entry->fts_path)))
            RS_PUSH(files, rs_arena_copy(arena, rs_bytes_of(entry->fts_path)));
    }
    if (walk)
        fts_close(walk);
    if (status == RS_OK && (files->failed || arena->failed))
        return rs_fail_memory(error);
    if (status == RS_OK && files->count == 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "%s: it holds no recording (*" RS_REC_SUFFIX "), and no interval or "
                       "aggreg trace of iprof; its raw traces cannot be replayed",
                       path);
    return status;
}

static enum rs_status find_newest(struct rs_arena *arena, struct rs_error *error, const char **path)
{
    const char *newest = NULL;
    int64_t newest_ns = INT64_MIN;
    glob_t found = {0};

    const char *home = getenv("THAPI_HOME") ? getenv("THAPI_HOME") : getenv("HOME");
    bool is_ours = glob("rankscope-[0-9]*/", 0, NULL, &found) == 0;
    if (!is_ours && home)
        glob(rs_arena_printf(arena, "%s/thapi-traces/thapi*/", home), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i];
        struct stat info;

        /* The pattern also fits our own source archive, unpacked. */
        if ((is_ours && strchr(name, '.')) || stat(name, &info) != 0)
            continue;
        int64_t changed_ns =
            rs_add(rs_multiply(info.st_mtim.tv_sec, 1000000000), info.st_mtim.tv_nsec);
        if (!newest || changed_ns > newest_ns ||
            (changed_ns == newest_ns && rs_compare_natural(name, newest) > 0)) {
            newest = name;
            newest_ns = changed_ns;
        }
    }
    if (newest)
        *path = rs_arena_copy(arena, (struct rs_bytes){newest, strlen(newest) - 1});
    globfree(&found);
    return newest ? RS_OK
                  : rs_fail(error, RS_BAD_INPUT,
                            "there is no folder rankscope-N here to replay; name one: -r PATH");
}

/* ---- Reporting ---- */

static enum rs_status print_tally(struct rs_output *out, const rs_paths *files,
                                  const struct rs_iprof_options *options,
                                  struct rs_messages *warnings, struct rs_error *error)
{
    struct rs_iprof_tally tally = {0};
    enum rs_status status = rs_iprof_tally_read(&tally, files, options, warnings, error);

    if (status == RS_OK && tally.tables.count == 0)
        rs_messages_add(warnings, NULL, "the recording holds no calls%s",
                        options->record.backends ? " of the chosen back ends" : "");
    if (status == RS_OK && options->json)
        rs_iprof_print_json(out, &tally, options);
    else if (status == RS_OK)
        status = rs_iprof_print_text(out, &tally, options, error);
    rs_iprof_tally_free(&tally);
    return status;
}

static int write_timeline(const rs_paths *files, const char *path)
{
    char *const start[] = {"timeline", "-o", (char *)path, "--"};
    char **words = calloc(RS_COUNT(start) + files->count + 1, sizeof *words);
    struct rs_error error;

    if (!words)
        return rs_cli_fail(NULL, rs_fail_memory(&error), &error);
    memcpy(words, start, sizeof start);
    memcpy(words + RS_COUNT(start), files->items, files->count * sizeof *words);

    int exit_status =
        rs_cli_dispatch(&rs_command_timeline, (int)(RS_COUNT(start) + files->count), words);
    free(words);
    return exit_status;
}

static int report(const rs_paths *files, const struct rs_iprof_options *options)
{
    struct rs_messages warnings = {0};
    struct rs_output *out = NULL;
    struct rs_error error;

    if (options->timeline)
        return write_timeline(files, options->timeline);

    enum rs_status status =
        options->output ? rs_job_check_output(NULL, options->output, &error) : RS_OK;
    if (status == RS_OK)
        status = options->output ? rs_output_create(options->output, &error, &out)
                                 : rs_output_attach(STDOUT_FILENO, "standard output", &error, &out);
    if (status == RS_OK)
        status = options->events ? rs_iprof_print_events(out, files, &warnings, &error)
                                 : print_tally(out, files, options, &warnings, &error);
    status = rs_output_close(out, status, &error);
    rs_cli_tell("warning", &warnings);
    rs_messages_free(&warnings);
    return status == RS_OK ? RS_EXIT_DONE : rs_cli_fail(&rs_command_iprof, status, &error);
}

static void report_recorded(const char *folder, const rs_paths *files, void *options)
{
    (void)folder;
    report(files, options);
}

static int replay(struct rs_iprof_options *options)
{
    const char *path = options->replay_path;
    rs_paths files = {0};
    struct rs_error error;
    enum rs_status status = path ? RS_OK : find_newest(&options->arena, &error, &path);

    if (status == RS_OK && !options->replay_path)
        fprintf(stderr, "rankscope: replaying %s\n", path);
    if (status == RS_OK)
        status = list_files(path, &options->arena, &error, &files);

    int exit_status =
        status == RS_OK ? report(&files, options) : rs_cli_fail(&rs_command_iprof, status, &error);
    RS_VEC_FREE(&files);
    return exit_status;
}

static int run(struct rs_iprof_options *options)
{
    if (options->help)
        return rs_cli_help_command(&rs_command_iprof);
    if (options->version)
        return puts("rankscope " RS_VERSION) < 0 ? RS_EXIT_FAILED : RS_EXIT_DONE;
    if (options->replay)
        return replay(options);
    options->record.report = options->no_analysis ? NULL : report_recorded;
    options->record.context = options;
    return rs_record(&options->record);
}

static int run_iprof(int argc, char **argv)
{
    struct rs_iprof_options options;
    struct rs_error error;
    enum rs_status status = rs_iprof_parse(argc, argv, &error, &options);
    int exit_status =
        status == RS_OK ? run(&options) : rs_cli_fail(&rs_command_iprof, status, &error);

    rs_arena_free(&options.arena);
    return exit_status;
}

const struct rs_command rs_command_iprof = {
    .name = "compat iprof",
    .summary = "record and tally with the flags and the output of THAPI's iprof",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .help = "Records a program as `rankscope record` does, and prints iprof's tally.\n"
            "A link named iprof that points to rankscope does the same.\n"
            "\n"
            "Examples:\n"
            "  mpirun -n 4 iprof -- ./app\n"
            "  iprof -r -j",
    .options = {rs_iprof_flags},
    .run_raw = run_iprof,
};
