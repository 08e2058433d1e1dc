/* cli/matrix.c: the matrix analysis, with its heat map and plot. */
#include "analyze/matrix/partials.h"
#include "cli/cli.h"
#include "render/heat_map.h"

static enum rs_status plot(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error)
{
    struct rs_arena arena = {0};
    struct rs_traffic_figure figure = rs_traffic_figure_of(result, RS_PLOT_LINES_MAX, &arena);
    enum rs_status status;

    (void)settings;
    if (arena.failed)
        status = rs_fail_memory(error);
    else if (figure.map_count == 0 && figure.bars.size == 0)
        status =
            rs_fail(error, RS_BAD_INPUT, "%s is not written: there is no traffic to draw", path);
    else
        status = rs_traffic_plot(path, &figure, error);
    rs_arena_free(&arena);
    return status;
}

const struct rs_command rs_command_matrix = {
    .name = "matrix",
    .summary = "who sent how much to whom",
    .operands = "PATH...",
    .help = "Gives a row for each kind of traffic, source and destination, the largest first,\n"
            "then the busiest and slowest links, and a heat map of the sum. Ranks are those of\n"
            "the whole job. Collectives are spread over the ring or tree that the input states,\n"
            "else over an assumed ring; such cells are marked as estimated.\n"
            "\n"
            "Examples:\n"
            "  rankscope matrix traces/\n"
            "  rankscope matrix nccl.log --by host --plot nodes.pdf\n"
            "  rankscope matrix report.sqlite --kind unified --counts\n"
            "  rankscope matrix rankscope-1/ -o matrix.csv",
    .options = {rs_matrix_options,
                (const struct rs_option[]){
                    {"plot", "FILE", "draw the heat map into a .svg, .png or .pdf"}, {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_matrix,
    .epilogue = rs_heat_map_text,
    .plot = plot,
    .run = rs_cli_run_analysis,
};
