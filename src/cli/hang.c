/* cli/hang.c: the hang analysis, run twice if the job may still be running. */
#include "analyze/hang/hang.h"
#include "base/units.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)

/* A process in another container can seem dead, so even then there is a second look. Files on a
 * network are copied every five seconds. */
static const int64_t usual_wait_ns[] = {
    [RS_HANG_SEEMS_DEAD] = SECOND_NS / 10,
    [RS_HANG_MAY_RUN] = 5 * SECOND_NS,
    [RS_HANG_RUNS_COPYING] = 11 * SECOND_NS,
};

static bool can_be_read_again(const struct rs_invocation *invocation)
{
    struct stat status;

    for (size_t i = 0; i < invocation->operand_count; i++)
        if (strcmp(invocation->operands[i], "-") == 0 ||
            stat(invocation->operands[i], &status) != 0 ||
            !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            return false;
    return true;
}

static enum rs_status look_again(struct rs_invocation *invocation, int64_t wait_ns,
                                 struct rs_error *error, struct rs_result *result)
{
    struct timespec left = {wait_ns / SECOND_NS, wait_ns % SECOND_NS};
    enum rs_status status = rs_hang_remember(result, wait_ns, &invocation->settings, error);

    if (status != RS_OK)
        return status;
    if (wait_ns >= SECOND_NS && isatty(STDERR_FILENO))
        fprintf(stderr, "rankscope: the job may be running; looking again in %s\n",
                rs_human_time(wait_ns).text);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        ;
    rs_result_free(result);
    return rs_cli_analyze(invocation, error, result);
}

static int run(struct rs_invocation *invocation)
{
    struct rs_settings *settings = &invocation->settings;
    struct rs_printing printing;
    struct rs_result result = {0};
    struct rs_error error;
    int64_t wait_ns = RS_UNKNOWN;
    enum rs_status status = rs_cli_printing(settings, &error, &printing);

    if (status == RS_OK)
        status = rs_cli_duration(settings, "wait", &error, &wait_ns);
    if (status == RS_OK)
        status = rs_settings_add(settings, RS_HANG_ALONE, NULL, &error);
    if (status == RS_OK)
        status = rs_cli_analyze(invocation, &error, &result);

    enum rs_hang_liveness liveness = status == RS_OK ? rs_hang_liveness(&result) : RS_HANG_OVER;
    if (liveness != RS_HANG_OVER && can_be_read_again(invocation))
        status = look_again(invocation, wait_ns == RS_UNKNOWN ? usual_wait_ns[liveness] : wait_ns,
                            &error, &result);
    if (status == RS_OK)
        status = rs_cli_print(&printing, &result, &error);

    int exit_status = rs_cli_warn(settings, &result.warnings);
    rs_result_free(&result);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_hang = {
    .name = "hang",
    .summary = "who is stuck where, and on whom",
    .operands = "PATH...",
    .help =
        "Groups ranks by where they are and follows who waits for whom, to name ranks that\n"
        "never arrived, mismatched collectives and deadlocks. It reads the folder of\n"
        "`rankscope record`, while the job runs or after it was killed, the dumps of\n"
        "PyTorch's Flight Recorder, and NCCL's logs and RAS reports. A running job is looked at\n"
        "twice, and nobody is blamed if anything advanced.\n"
        "\n"
        "Examples:\n"
        "  rankscope hang run/ --wait 60s\n"
        "  rankscope hang /tmp/nccl_trace_rank_* --table hang",
    .options = {(const struct rs_option[]){
                    {"wait", "TIME",
                     "between the two looks (default: 5s; 11s on a network file system)"},
                    {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_hang,
    .run = run,
};
