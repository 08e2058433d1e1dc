/* cli/html_report.c: the command `report`: every analysis on one read, as one HTML file. */
#include "analyze/gather.h"
#include "analyze/steps.h"
#include "base/units.h"
#include "cli/cli.h"
#include "job/job.h"
#include "render/report/report.h"
#include "render/terminal.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

static struct rs_analysis every_analysis(void)
{
    struct rs_analysis all = {.name = "report", .finish = rs_gather_finish};
    size_t count = 0;

    for (; rs_analyses()[count]; count++) {
        assert(count + 1 < RS_USES_MAX);
        all.uses[count] = rs_analyses()[count];
    }
    assert(all.uses[0] == &rs_analysis_summary);
    all.uses[count] = &rs_analysis_steps;
    return all;
}

static enum rs_status write_report(const char *path, const struct rs_result *bundle,
                                   struct rs_error *error)
{
    bool is_file = strcmp(path, "-") != 0;
    struct rs_output *out = NULL;
    struct rs_arena arena = {0};
    enum rs_status status = is_file
                                ? rs_output_create(path, error, &out)
                                : rs_output_attach(STDOUT_FILENO, "standard output", error, &out);

    if (status != RS_OK)
        return status;
    status = rs_render_report(out, bundle) ? RS_OK : rs_fail_memory(error);

    int64_t size_bytes = rs_output_size(out);
    status = rs_output_close(out, status, error);
    if (status == RS_OK && is_file)
        printf("Wrote %s (%s). It opens in any browser, with no network.\n",
               rs_safe_text(path, "", &arena), rs_human_bytes(size_bytes).text);
    rs_arena_free(&arena);
    return status;
}

static int run_report(struct rs_invocation *invocation)
{
    const char *path = rs_settings_text(&invocation->settings, "output");
    struct rs_analysis all = every_analysis();
    struct rs_result bundle = {0};
    struct rs_error error;
    enum rs_status status =
        path ? rs_cli_analyze_with(invocation, &all, &error, &bundle)
             : rs_fail(&error, RS_BAD_USAGE, "give the file to write, as in -o report.html");

    if (path && status == RS_OK)
        status = write_report(path, &bundle, &error);

    int exit_status = rs_cli_warn(&invocation->settings, &bundle.warnings);
    rs_result_free(&bundle);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_report = {
    .name = "report",
    .summary = "findings, charts and tables in one HTML file, to share",
    .operands = "-o FILE PATH...",
    .help = "Runs every analysis on one read, and writes a page with the findings and a section\n"
            "for each analysis that has data. The file needs no network and no other file. It\n"
            "holds the paths as you typed them, and the names of hosts and kernels.\n"
            "\n"
            "Example:\n"
            "  rankscope report traces/ -o report.html",
    .options = {(const struct rs_option[]){
                    {"output", "FILE", "the file to write, or - for standard output", 'o'},
                    RS_LAYOUT_OPTION,
                    {"strict", NULL, "exit with status 1 if there is any warning"},
                    {0}},
                rs_job_phase_options, rs_job_options},
    .run = run_report,
};
