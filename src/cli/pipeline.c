/* cli/pipeline.c: the pipeline analysis, with its chart. */
#include "cli/cli.h"
#include "job/job.h"
#include "render/gantt.h"

static enum rs_status plot(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error)
{
    (void)settings;
    if (rs_result_find(result, "gantt")->row_count == 0)
        return rs_fail(error, RS_BAD_INPUT, "%s is not written: there is no pipeline to draw",
                       path);
    return rs_gantt_plot(path, result, error);
}

const struct rs_command rs_command_pipeline = {
    .name = "pipeline",
    .summary = "a pipeline's schedule and its bubbles",
    .operands = "PATH...",
    .help =
        "Finds the forward (F), backward (B) and weight-gradient (W) passes of each rank, names\n"
        "the schedule, sets its bubble beside the ideal, and charts one step (choose it with\n"
        "--steps). Passes come from an operation log, from ranges named like SCH-F-3, PP:1F0,\n"
        "'Forward 3' or attn(F), or else from the sends and receives between stages.\n"
        "\n"
        "In a --pattern, A is F, B, W, send_F, recv_F, send_B or recv_B; in NAME, * is any text,\n"
        "{mb} the microbatch and {stage} the stage.\n"
        "\n"
        "Examples:\n"
        "  rankscope pipeline traces/ --plot schedule.png\n"
        "  rankscope pipeline traces/ --pattern 'F=fwd_{mb}' --pattern 'B=bwd_{mb}' --per-step",
    .options = {(const struct rs_option[]){
                    {"per-step", NULL, "a row for each step"},
                    RS_LAYOUT_OPTION,
                    {"plot", "FILE", "draw the chart into a .svg, .png or .pdf"},
                    {0}},
                rs_job_phase_options, rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_pipeline,
    .epilogue = rs_gantt_text,
    .plot = plot,
    .run = rs_cli_run_analysis,
};
