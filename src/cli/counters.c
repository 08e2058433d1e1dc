/* cli/counters.c: the counters analysis, with its plot and its exit status. */
#include "analyze/counters/counters.h"

#include "cli/cli.h"
#include "render/canvas.h"
#include "render/deviation_plot.h"

static enum rs_status plot(const char *path, const struct rs_result *result, struct rs_error *error)
{
    const struct rs_table *deviations = rs_result_find(result, "deviations");

    if (deviations->row_count == 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "%s is not written: no counter has anything to deviate from; give --expect",
                       path);
    return rs_deviation_plot(path, deviations, error);
}

static enum rs_status answer(struct rs_invocation *invocation, struct rs_error *error,
                             struct rs_result *result)
{
    const char *path = rs_settings_text(&invocation->settings, "plot");
    struct rs_printing printing;
    enum rs_status status = path ? rs_canvas_check(path, error) : RS_OK;

    if (status == RS_OK)
        status = rs_cli_printing(&invocation->settings, error, &printing);
    if (status == RS_OK)
        status = rs_cli_analyze(invocation, error, result);
    if (status == RS_OK)
        status = rs_cli_print(&printing, result, error);
    return status == RS_OK && path ? plot(path, result, error) : status;
}

static int run(struct rs_invocation *invocation)
{
    struct rs_result result = {0};
    struct rs_error error;
    enum rs_status status = answer(invocation, &error, &result);
    int exit_status = rs_cli_warn(&invocation->settings, &result.warnings);

    if (status != RS_OK)
        exit_status = rs_cli_fail(invocation->command, status, &error);
    else if (rs_settings_has(&invocation->settings, "check") && rs_counters_are_anomalous(&result))
        exit_status = RS_EXIT_CHECK_FAILED;
    rs_result_free(&result);
    return exit_status;
}

const struct rs_command rs_command_counters = {
    .name = "counters",
    .summary = "hardware counters, checked",
    .operands = "PATH...",
    .help =
        "Shows each kernel's hardware counters on each device, and whether they can be trusted.\n"
        "Every dispatch is checked: its waves against the launch geometry, its counters against\n"
        "the other devices, ranks or runs, and against your own --expect. The verdict is exact,\n"
        "explained (by a context save, or your --tolerance), anomalous or unchecked.\n"
        "\n"
        "Reads rocprof v1, v2 and v3, rocprof-compute, PAPI, Nsight Compute, nvprof and Kineto.\n"
        "\n"
        "Examples:\n"
        "  rankscope counters profile/ --counter 'SQ_*' --plot waves.png\n"
        "  rankscope counters papi.txt --expect SQ_WAVES=4096 --check",
    .options = {rs_counters_options,
                (const struct rs_option[]){
                    {"check", NULL, "exit with status 3 if any counter shown is anomalous"},
                    {"plot", "FILE", "draw each device's deviation into a .svg, .png or .pdf"},
                    {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_counters,
    .run = run,
};
