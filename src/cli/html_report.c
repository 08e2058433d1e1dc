/* cli/html_report.c: the command `report`: every analysis on one read, as one HTML file. */
#include "api/report.h"
#include "base/units.h"
#include "cli/cli.h"
#include "render/terminal.h"

#include <stdio.h>
#include <unistd.h>

static enum rs_status write_report(struct rs_invocation *invocation, const char *path,
                                   struct rs_error *error, struct rs_messages *warnings)
{
    bool is_file = strcmp(path, "-") != 0;
    struct rs_output *out = NULL;
    struct rs_arena arena = {0};
    struct rs_reading reading;
    enum rs_status status = rs_cli_open(invocation, error, &reading);

    if (status == RS_OK)
        status = is_file ? rs_output_create(path, error, &out)
                         : rs_output_attach(STDOUT_FILENO, "standard output", error, &out);
    if (status == RS_OK)
        status = rs_report_write(reading.job, &invocation->settings, out, error, warnings);
    rs_progress_bar_clear(&reading.bar);
    rs_job_close(reading.job);

    int64_t size_bytes = out ? rs_output_size(out) : 0;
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
    struct rs_messages warnings = {0};
    struct rs_error error;
    enum rs_status status =
        path ? write_report(invocation, path, &error, &warnings)
             : rs_fail(&error, RS_BAD_USAGE, "give the file to write, as in -o report.html");
    int exit_status = rs_cli_warn(&invocation->settings, &warnings);

    rs_messages_free(&warnings);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_report = {
    .name = "report",
    .summary = "findings, charts and tables in one HTML file, to share",
    .operands = "-o FILE PATH...",
    .help = "Writes a page with the findings, a timeline of each, and a section for each analysis\n"
            "that has something to show. The file needs no network and no other file. It holds\n"
            "the names of kernels and annotations and, without --anonymise, paths and hosts.\n"
            "\n"
            "Example:\n"
            "  rankscope report traces/ -o report.html",
    .options = {(const struct rs_option[]){
                    {"output", "FILE", "the file to write, or - for standard output", 'o'},
                    RS_REPORT_OPTIONS,
                    {"strict", NULL, "exit with status 1 if there is any warning"},
                    {0}},
                rs_job_phase_options, rs_job_options},
    .run = run_report,
};
