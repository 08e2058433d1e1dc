/* cli/watch/hooks.c: runs the user's command with a finding on its standard input. */
#include "cli/watch/watch.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its output goes to standard error, so that ours stays JSON. Returns an errno. */
static int spawn(const char *command, int input, pid_t *pid)
{
    char shell[] = "sh", option[] = "-c", *line = strdup(command);
    posix_spawn_file_actions_t actions;
    int failure = line ? posix_spawn_file_actions_init(&actions) : ENOMEM;

    if (!failure) {
        failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
        if (!failure)
            failure = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
        if (!failure)
            failure = posix_spawn(pid, "/bin/sh", &actions, NULL,
                                  (char *[]){shell, option, line, NULL}, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    free(line);
    return failure;
}

/* A file, unlike a pipe, cannot hold us up if the command does not read it. */
void rs_hooks_start(rs_hooks *hooks, const char *command, const struct rs_table *findings,
                    size_t row)
{
    int input = memfd_create("rankscope-finding", MFD_CLOEXEC);
    struct rs_output *out = NULL;
    struct rs_error error;
    pid_t pid = 0;
    enum rs_status status = input < 0 ? rs_fail(&error, RS_IO_ERROR, "%s", strerror(errno))
                                      : rs_output_attach(input, "its input", &error, &out);

    if (out) {
        rs_put_json_row(out, findings, row);
        rs_put_char(out, '\n');
        status = rs_output_close(out, RS_OK, &error);
    }

    int failure =
        status == RS_OK && lseek(input, 0, SEEK_SET) == 0 ? spawn(command, input, &pid) : 0;
    if (pid > 0 && !failure)
        RS_PUSH(hooks, pid);
    else
        fprintf(stderr, "rankscope: warning: cannot run --on-finding: %s\n",
                status == RS_OK ? strerror(failure ? failure : errno) : error.message);
    if (input >= 0)
        close(input);
}

void rs_hooks_collect(rs_hooks *hooks, bool waits)
{
    size_t kept = 0;

    for (size_t i = 0; i < hooks->count; i++) {
        int status = 0;

        if (waitpid(hooks->items[i], &status, waits ? 0 : WNOHANG) == 0)
            hooks->items[kept++] = hooks->items[i];
        else if (status != 0)
            fprintf(stderr, "rankscope: warning: the command of --on-finding %s %d\n",
                    WIFEXITED(status) ? "exited with status" : "was ended by signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
    hooks->count = kept;
}
