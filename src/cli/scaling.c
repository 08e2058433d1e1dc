/* cli/scaling.c: reads runs of several sizes, and compares them. */
#include "analyze/scaling/scaling.h"

#include "cli/cli.h"
#include "render/canvas.h"
#include "render/scaling_plot.h"

static enum rs_status compare(const struct rs_invocation *whole, struct rs_error *error,
                              struct rs_result *result)
{
    struct rs_scaling_run *runs = calloc(whole->operand_count, sizeof *runs);
    enum rs_status status = RS_OK;

    if (!runs)
        return rs_fail_memory(error);
    for (size_t i = 0; i < whole->operand_count && status == RS_OK; i++) {
        const char *paths[] = {whole->operands[i], NULL};
        struct rs_invocation part = *whole;

        part.operands = paths;
        part.operand_count = 1;
        runs[i].label = paths[0];
        status = rs_cli_analyze(&part, error, &runs[i].profile);
        rs_scaling_pass_on(&runs[i], result);
    }
    if (status == RS_OK)
        status = rs_scaling_compare(runs, whole->operand_count,
                                    rs_settings_has(&whole->settings, "weak"), error, result);
    rs_result_settle(result);
    for (size_t i = 0; i < whole->operand_count; i++)
        rs_result_free(&runs[i].profile);
    free(runs);
    return status;
}

static int run_scaling(struct rs_invocation *invocation)
{
    const char *plot = rs_settings_text(&invocation->settings, "plot");
    struct rs_printing printing;
    struct rs_result result = {0};
    struct rs_error error;
    enum rs_status status = rs_cli_printing(&invocation->settings, &error, &printing);

    if (status == RS_OK && invocation->operand_count < 2)
        status = rs_fail(&error, RS_BAD_USAGE,
                         "give two or more runs, each a file or a folder, as in run2/ run4/ run8/");
    if (status == RS_OK && plot)
        status = rs_canvas_check(plot, &error);
    if (status == RS_OK)
        status = compare(invocation, &error, &result);
    if (status == RS_OK)
        status = rs_cli_print(&printing, &result, &error);
    if (status == RS_OK && plot)
        status = rs_scaling_plot(plot, &result, &error);

    int exit_status = rs_cli_warn(&invocation->settings, &result.warnings);
    rs_result_free(&result);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_scaling = {
    .name = "scaling",
    .summary = "speed-up and efficiency over runs of several sizes, and what stops them",
    .operands = "RUN RUN...",
    .help = "Sets each run against the one with the fewest ranks. The tables are:\n"
            "  scaling  speed-up, efficiency, and the factors that explain it\n"
            "  sites    the calls, functions or kernels that lose most in the largest run\n"
            "Where all runs mark their steps, the times are those of a step.\n"
            "\n"
            "Examples:\n"
            "  rankscope scaling run2/ run4/ run8/ --plot scaling.png\n"
            "  rankscope scaling gpus8/ gpus64/ --weak",
    .options = {(const struct rs_option[]){
                    {"weak", NULL, "the problem grows with the ranks, so equal times are ideal"},
                    {"plot", "FILE", "draw the speed-up and the factors into a .svg, .png or .pdf"},
                    {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_scaling_run,
    .run = run_scaling,
};
