/* read/nvidia/nsys_report.c: runs `nsys export` into a private folder. */
#include "read/nvidia/nsys_report.h"

#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADVICE                                                                                     \
    "run `nsys export --type sqlite --include-json true` on this file, and give the .sqlite file " \
    "instead"

bool rs_nsys_is_report(const struct rs_head *head)
{
    struct rs_bytes path = rs_bytes_of(head->path);

    return rs_bytes_starts(head->bytes, "NVIDIA Tegra Profiler Report") ||
           ((rs_bytes_ends(path, ".nsys-rep") || rs_bytes_ends(path, ".qdrep")) &&
            !rs_is_database(head->bytes));
}

/* Its messages are not passed on: they may quote the job's command line or environment. */
static enum rs_status run_export(const char *report, const char *output, const char *option,
                                 struct rs_error *error)
{
    const char *arguments[] = {"nsys",     "export", "--type=sqlite", option,
                               "--output", output,   report,          NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;
    int outcome;

    if (posix_spawn_file_actions_init(&actions) != 0)
        return rs_fail_memory(error);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);

    int failure = posix_spawnp(&child, "nsys", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure == ENOENT)
        return rs_fail(
            error, RS_BAD_INPUT,
            "only Nsight Systems can read its reports, and nsys is not on PATH; " ADVICE);
    errno = failure;
    if (failure)
        return rs_fail_errno(error, "cannot run nsys");
    while (waitpid(child, &outcome, 0) < 0)
        if (errno != EINTR)
            return rs_fail_errno(error, "cannot wait for nsys");
    if (outcome != 0 || access(output, R_OK) != 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "nsys could not export it (%s %d); it may be damaged, or from a newer "
                       "version. To see why, " ADVICE,
                       WIFEXITED(outcome) ? "exit status" : "signal",
                       WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome));
    return RS_OK;
}

static enum rs_status export_and_open(const char *report, struct rs_arena *arena,
                                      struct rs_error *error, sqlite3 **database)
{
    struct rs_scratch scratch = {0};
    enum rs_status status = rs_scratch_create(&scratch, error);

    if (status != RS_OK)
        return status;

    struct rs_file export = {rs_arena_printf(arena, "%s/export.sqlite", scratch.path)};
    status = arena->failed ? rs_fail_memory(error)
                           : run_export(report, export.path, "--include-json=true", error);
    /* Releases that have no payloads to export refuse that option. */
    if (status == RS_BAD_INPUT)
        status = run_export(report, export.path, "--force-overwrite=true", error);
    if (status == RS_OK)
        status = rs_database_open(&export, error, database);
    /* The open database outlives its name. */
    rs_scratch_remove(&scratch);
    return status;
}

enum rs_status rs_nsys_open_report(const struct rs_file *report, struct rs_error *error,
                                   sqlite3 **database)
{
    struct rs_arena arena = {0};

    if (report->has_fd)
        return rs_fail(error, RS_BAD_INPUT, "nsys cannot read a report from a pipe; " ADVICE);
    if (!rs_file_is_at_path(report))
        return rs_fail(error, RS_BAD_INPUT, "nsys cannot read another node's report; " ADVICE);

    /* So that no name is taken for an option. */
    const char *location = rs_file_location(report);
    const char *path = rs_arena_printf(&arena, "%s%s", location[0] == '/' ? "" : "./", location);
    enum rs_status status = export_and_open(path, &arena, error, database);
    rs_arena_free(&arena);
    return status;
}
