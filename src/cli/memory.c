/* cli/memory.c: the memory analysis, with its plot. */
#include "analyze/memory/memory.h"

#include "cli/cli.h"
#include "render/memory_plot.h"

static enum rs_status plot(const char *path, const struct rs_settings *settings,
                           const struct rs_result *result, struct rs_error *error)
{
    (void)settings;
    return rs_memory_plot((struct rs_picture){path}, result, error);
}

const struct rs_command rs_command_memory = {
    .name = "memory",
    .summary = "the peak of each device's memory, what is alive then, and whether it grows",
    .operands = "PATH...",
    .help = "Reads PyTorch's profile_memory traces and memory snapshots, Nsight Systems'\n"
            "allocations and Ascend's. The tables are:\n"
            "  memory    each device's peak, allocated and reserved, and its growth a step\n"
            "  holders   what is alive at the peak, by line if there are stacks, else by operator\n"
            "  refusals  allocations that failed\n"
            "  steps     each step's peak and end\n"
            "  usage     memory in use over time\n"
            "\n"
            "Examples:\n"
            "  rankscope memory traces/ --by module --plot memory.png\n"
            "  rankscope memory snapshot.pickle",
    .options = {rs_memory_options,
                (const struct rs_option[]){
                    {"plot", "FILE",
                     "draw use over time and its holders into a .svg, .png or .pdf"},
                    {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_memory,
    .plot = plot,
    .run = rs_cli_run_analysis,
};
