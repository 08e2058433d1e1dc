/* cli/stragglers.c: the straggler analysis and the summary, with their heat map. */
#include "cli/cli.h"
#include "job/job.h"
#include "render/work_map.h"

static enum rs_status plot(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error)
{
    (void)settings;
    return rs_work_map_plot(path, result, error);
}

const struct rs_command rs_command_stragglers = {
    .name = "stragglers",
    .summary = "who holds the job back, why, and the gain from fixing it",
    .operands = "PATH...",
    .help =
        "Compares each rank's own time, which leaves out waiting, with that of its peers in the\n"
        "same stage. Then it replays the job with only that rank as recorded and all else ideal.\n"
        "A straggler stands out from its peers and slows that replay.\n"
        "  slowdown        of the job, by this rank alone; 1.0 is none\n"
        "  causes waiting  of all other ranks together, in that replay\n"
        "  came last       calls in which it was the last to come, whatever the reason\n"
        "  waited for      the others' waiting in those calls\n"
        "  waits for       the straggler at the end of the chain that it waits in\n"
        "\n"
        "Examples:\n"
        "  rankscope stragglers traces/ --plot map.png\n"
        "  rankscope stragglers traces/ --layout tp=8,pp=4,dp=16 --table whatif\n"
        "  rankscope stragglers traces/ --table clocks",
    .options = {(const struct rs_option[]){
                    RS_LAYOUT_OPTION,
                    {"plot", "FILE", "draw the heat map into a .svg, .png or .pdf"},
                    {0}},
                rs_job_phase_options, rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_stragglers,
    .epilogue = rs_work_map_text,
    .plot = plot,
    .run = rs_cli_run_analysis,
};

/* Only where it shows a straggler's place in a pipeline; the breakdown covers the rest. */
static void summary_epilogue(struct rs_output *out, const struct rs_result *result,
                             const struct rs_text_style *style)
{
    const struct rs_table *ranks = rs_result_find(result, "stragglers");

    if (ranks->row_count > 0 && rs_table_get(ranks, 0, "straggler").number == 1 &&
        rs_table_get(ranks, 0, "stage").number != RS_UNKNOWN)
        rs_work_map_text(out, result, style);
}

const struct rs_command rs_command_summary = {
    .name = "summary",
    .summary = "the diagnosis: findings in order of time lost, and what to run next (the default)",
    .operands = "PATH...",
    .help =
        "Reads the traces once, and lists hangs, stragglers and other large losses, each with its\n"
        "evidence and the command to run next. `rankscope PATH...` is short for it.\n"
        "\n"
        "Example:\n"
        "  rankscope traces/",
    .options = {(const struct rs_option[]){RS_LAYOUT_OPTION, {0}}, rs_job_phase_options,
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_summary,
    .epilogue = summary_epilogue,
    .run = rs_cli_run_analysis,
};
