/* cli/efficiency.c: the efficiency analysis, with its plot. */
#include "analyze/efficiency/efficiency.h"

#include "cli/cli.h"
#include "render/efficiency_plot.h"

static enum rs_status plot(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error)
{
    (void)settings;
    return rs_efficiency_plot((struct rs_picture){path}, result, error);
}

const struct rs_command rs_command_efficiency = {
    .name = "efficiency",
    .summary = "MFU, and each operator against the device's roofline",
    .operands = "PATH...",
    .help =
        "Counts FLOPs and bytes from the operators' shapes, and sets them against the device's\n"
        "dense peak rates. The tables are:\n"
        "  efficiency  each device's MFU: matrix FLOPs over all of the time, idle included\n"
        "  waterfall   where the rest of the peak goes\n"
        "  phases      an inference engine's prefill and decode steps: percentiles and rates\n"
        "  remedies    kernels that a known change would speed up\n"
        "  classes     time in gemm, attention, norm and so on; it needs no shapes\n"
        "  roofline    each operator and its shapes: rates, limit and time beyond it\n"
        "  pop         parallel efficiency: load balance, serialisation, transfer and threads\n"
        "An operator that is not understood is unmodelled, and has no rates.\n"
        "\n"
        "Examples:\n"
        "  rankscope efficiency traces/ --plot efficiency.png\n"
        "  rankscope efficiency traces/ --flops-per-step 3.2e15 --peak bf16=376",
    .options = {rs_efficiency_options,
                (const struct rs_option[]){
                    {"plot", "FILE",
                     "draw the waterfall and the roofline into a .svg, .png or .pdf"},
                    {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_efficiency,
    .plot = plot,
    .run = rs_cli_run_analysis,
};
