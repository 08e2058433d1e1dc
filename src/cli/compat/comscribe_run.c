/* cli/compat/comscribe_run.c: runs the user's command for each of ComScribe's files. */
#include "cli/compat/comscribe.h"
#include "cli/record/environment.h"
#include "cli/record/ncu.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#define LOG_NCCL                                                       \
    "export NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,GRAPH,COLL,TUNING " \
    "NCCL_DEBUG_FILE=\"$PWD/comscribe_nccl.%h.%p.log\"; "

struct runner {
    const char *command;
    struct rs_messages *warnings;
    struct rs_comscribe_runs *runs;
    struct rs_arena arena;
};

/* The command is shell text, as it is for ComScribe. */
static struct rs_ending run_shell(const char *text)
{
    char shell[] = "/bin/sh", flag[] = "-c", *script = strdup(text);
    struct rs_ending ending = {.start_errno = ENOMEM, .status = 126};

    if (script)
        ending = rs_process_run((char *[]){shell, flag, script, NULL});
    free(script);
    return ending;
}

static void run(struct runner *runner, const char *prefix, const char *what)
{
    if (runner->runs->ending.signal)
        return;
    runner->runs->ending =
        run_shell(rs_arena_printf(&runner->arena, "%s%s", prefix, runner->command));
    if (runner->runs->ending.status != 0)
        rs_messages_add(runner->warnings, NULL,
                        "the run %s ended with status %d, so its figures may be incomplete", what,
                        runner->runs->ending.status);
}

/* What an earlier run left must not pass for this run's. */
static enum rs_status remove_earlier(const char *pattern, struct rs_error *error)
{
    enum rs_status status = RS_OK;
    glob_t found = {0};

    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && status == RS_OK; i++)
            if (unlink(found.gl_pathv[i]) != 0)
                status = rs_fail(error, RS_IO_ERROR, "cannot replace %s: %s", found.gl_pathv[i],
                                 strerror(errno));
    globfree(&found);
    return status;
}

/* On a GPU that it does not support, nvprof runs the program and logs a warning only. */
static bool nvprof_has_refused(void)
{
    char head[4096];
    FILE *file = fopen(RS_COMSCRIBE_GPU_TRACE, "re");

    if (!file)
        return true;

    struct rs_bytes text = {head, fread(head, 1, sizeof head, file)};
    fclose(file);
    return rs_bytes_contains(text, "nvprof is not supported") ||
           (rs_bytes_contains(text, "compute capability") &&
            !rs_bytes_contains(text, "Profiling result"));
}

/* NULL if it worked; else why it did not. */
static const char *run_nvprof(struct runner *runner, struct rs_error *error, enum rs_status *status)
{
    if (run_shell("command -v nvprof >/dev/null").status != 0)
        return "nvprof is not on PATH";
    *status = remove_earlier(RS_COMSCRIBE_GPU_TRACE, error);
    if (*status == RS_OK)
        *status = remove_earlier(RS_COMSCRIBE_METRIC_TRACE, error);
    if (*status != RS_OK)
        return NULL;
    run(runner, "nvprof --print-gpu-trace --csv --log-file " RS_COMSCRIBE_GPU_TRACE " ",
        "for " RS_COMSCRIBE_GPU_TRACE);
    if (nvprof_has_refused())
        return "nvprof wrote no trace (it refuses GPUs of compute capability 8.0 and above)";
    run(runner,
        "nvprof --print-gpu-trace --metrics nvlink_user_data_received,nvlink_user_data_transmitted,"
        "sysmem_read_bytes,sysmem_write_bytes --csv --log-file " RS_COMSCRIBE_METRIC_TRACE " ",
        "for " RS_COMSCRIBE_METRIC_TRACE);
    runner->runs->has_traces = true;
    return NULL;
}

enum rs_status rs_comscribe_run(const char *command, bool logs_nccl, struct rs_messages *warnings,
                                struct rs_error *error, struct rs_comscribe_runs *runs)
{
    static const char instead[] =
        "`rankscope record --list` says what our own CUDA recorder lacks, or give the result of "
        "`nsys export --type sqlite` to `rankscope matrix`";
    struct runner runner = {command, warnings, runs};
    enum rs_status status = logs_nccl ? remove_earlier(RS_COMSCRIBE_NCCL_LOGS, error) : RS_OK;
    const char *obstacle = NULL;

    *runs = (struct rs_comscribe_runs){0};
    if (status == RS_OK && logs_nccl)
        run(&runner, LOG_NCCL, "for NCCL's logs");
    if (status == RS_OK && !runs->ending.signal)
        obstacle = run_nvprof(&runner, error, &status);
    if (obstacle && logs_nccl)
        rs_messages_add(warnings, NULL, "copies and zero-copy accesses are missing: %s; %s",
                        obstacle, instead);
    else if (obstacle)
        status = rs_fail(error, RS_IO_ERROR, "%s; %s", obstacle, instead);
    if (runner.arena.failed)
        status = rs_fail_memory(error);
    rs_arena_free(&runner.arena);
    return status;
}

/* ---- With our own recorder ---- */

static int remove_mark(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void note_recording(const char *folder, const rs_paths *files, void *runs)
{
    (void)folder;
    ((struct rs_comscribe_runs *)runs)->has_recording = files->count > 0;
}

enum rs_status rs_comscribe_record(const char *command, bool logs_nccl, bool uses_ncu,
                                   struct rs_messages *warnings, struct rs_error *error,
                                   struct rs_comscribe_runs *runs)
{
    static const char *const earlier[] = {RS_COMSCRIBE_RECORDING "/*.rsrec",
                                          RS_COMSCRIBE_RECORDING "/" RS_NCU_FILE};
    struct rs_backends built = {0};
    enum rs_status status = rs_backends_find(&built, NULL, error);
    char shell[] = "/bin/sh", flag[] = "-c", *script = NULL;

    *runs = (struct rs_comscribe_runs){0};
    for (size_t i = 0; i < RS_COUNT(earlier) && status == RS_OK; i++)
        status = remove_earlier(earlier[i], error);
    nftw(RS_COMSCRIBE_RECORDING "/.rankscope", remove_mark, 8, FTW_DEPTH | FTW_PHYS);
    if (status == RS_OK && logs_nccl)
        status = remove_earlier(RS_COMSCRIBE_NCCL_LOGS, error);
    /* Only the recorded run has the output variable, and only that one is to log. */
    if (status == RS_OK &&
        asprintf(&script, "%s%s", logs_nccl ? "[ -z \"$" RS_ENV_OUTPUT "\" ] || " LOG_NCCL : "",
                 command) < 0)
        status = rs_fail_memory(error);
    if (status == RS_OK) {
        runs->ending = rs_record_run(&(struct rs_record_options){
            (char *[]){shell, flag, script, NULL}, RS_COMSCRIBE_RECORDING,
            rs_backends_have(&built, "nccl") ? "cuda,nccl" : "cuda", .ncu = uses_ncu, .quiet = true,
            .report = note_recording, .context = runs});
        free(script);
    }
    rs_backends_free(&built);
    if (status != RS_OK || runs->ending.signal)
        return status;
    if (runs->ending.status != 0)
        rs_messages_add(warnings, NULL,
                        "the run ended with status %d, so its figures may be incomplete",
                        runs->ending.status);
    return runs->has_recording ? RS_OK
                               : rs_fail(error, RS_BAD_INPUT, "the command made no call to CUDA");
}
