/* cli/diff.c: reads two runs, or two parts of one, and compares them. */
#include "analyze/diff/diff.h"
#include "analyze/domains.h"
#include "base/units.h"
#include "cli/cli.h"

#include <stdio.h>

/* What may differ between the sides: the common option, and each side's own. */
static const char *const choices[][3] = {{"ranks", "ranks-a", "ranks-b"},
                                         {"steps", "steps-a", "steps-b"}};

/* A share, in parts of a thousand million; unknown if the option was not given. */
static enum rs_status parse_limit(const struct rs_settings *settings, struct rs_error *error,
                                  int64_t *limit)
{
    const char *given = rs_settings_text(settings, "fail-over");
    struct rs_bytes text = rs_bytes_trim(rs_bytes_of(given ? given : ""));

    *limit = rs_bytes_ends(text, "%")
                 ? rs_parse_decimal(rs_bytes_trim((struct rs_bytes){text.data, text.size - 1}), 7)
                 : RS_UNKNOWN;
    if (given && *limit < 0)
        return rs_fail(error, RS_BAD_USAGE, "--fail-over takes a percentage like 5%%, not '%s'",
                       given);
    return RS_OK;
}

/* With one path, the sides must differ in ranks or steps. `--ranks 0,2` is short for two ranks. */
static enum rs_status check_operands(struct rs_invocation *invocation, struct rs_error *error)
{
    struct rs_settings *settings = &invocation->settings;
    const char *given = rs_settings_text(settings, "ranks");
    rs_ranges ranks = {0};

    if (invocation->operand_count == 2)
        return RS_OK;
    if (invocation->operand_count != 1)
        return rs_fail(error, RS_BAD_USAGE, "give two runs, each a file or a folder, not %zu",
                       invocation->operand_count);
    for (size_t i = 0; i < RS_COUNT(choices); i++)
        if (rs_settings_has(settings, choices[i][1]) || rs_settings_has(settings, choices[i][2]))
            return RS_OK;

    enum rs_status status = given ? rs_ranges_parse(&ranks, given, error) : RS_OK;
    if (status == RS_OK && rs_ranges_length(&ranks) != 2)
        status = rs_fail(error, RS_BAD_USAGE,
                         "give a second run, or two ranks of this one, as in --ranks 0,2");
    for (int side = 0; side < 2 && status == RS_OK; side++)
        status = rs_settings_add(
            settings, choices[0][1 + side],
            rs_arena_printf(&settings->arena, "%lld", (long long)rs_ranges_at(&ranks, side)),
            error);
    RS_VEC_FREE(&ranks);
    return status;
}

/* The name under which a setting holds for a side, or NULL if the side's own replaces it. */
static const char *name_for_side(const struct rs_settings *settings, const char *name, int side)
{
    for (size_t i = 0; i < RS_COUNT(choices); i++) {
        if (strcmp(name, choices[i][1 + side]) == 0)
            return choices[i][0];
        if (strcmp(name, choices[i][0]) == 0 && rs_settings_has(settings, choices[i][1 + side]))
            return NULL;
    }
    return name;
}

static enum rs_status read_side(const struct rs_invocation *whole, int side, struct rs_arena *arena,
                                struct rs_error *error, struct rs_diff_side *read)
{
    const char *paths[] = {whole->operands[whole->operand_count == 2 ? side : 0], NULL};
    struct rs_invocation part = {whole->command, .operands = paths, .operand_count = 1,
                                 .team = whole->team};
    enum rs_status status = RS_OK;

    read->label = paths[0];
    for (size_t i = 0; i < whole->settings.list.count && status == RS_OK; i++) {
        struct rs_setting setting = whole->settings.list.items[i];
        const char *name = name_for_side(&whole->settings, setting.name, side);

        if (name)
            status = rs_settings_add(&part.settings, name, setting.value, error);
        if (name && name != setting.name)
            read->label = rs_arena_printf(arena, "%s --%s %s", read->label, name, setting.value);
    }
    if (status == RS_OK)
        status = rs_cli_analyze(&part, error, &read->profile);
    if (status != RS_OK)
        rs_error_prefix(error, side ? "B" : "A");
    rs_settings_free(&part.settings);
    return status;
}

static enum rs_status compare(const struct rs_invocation *invocation, struct rs_error *error,
                              struct rs_result *result)
{
    struct rs_diff_side sides[2] = {0};
    struct rs_arena arena = {0};
    enum rs_status status = RS_OK;

    for (int side = 0; side < 2 && status == RS_OK; side++) {
        status = read_side(invocation, side, &arena, error, &sides[side]);
        rs_diff_pass_on(result, &sides[side].profile, side);
    }
    if (status == RS_OK)
        status = rs_diff_compare(sides, error, result);
    rs_result_free(&sides[0].profile);
    rs_result_free(&sides[1].profile);
    rs_arena_free(&arena);
    return status;
}

static int check_limit(const struct rs_invocation *invocation, const struct rs_table *diff,
                       int64_t limit)
{
    double ratio = rs_table_get(diff, 0, "change_ratio").real;
    struct rs_error error;

    if (isnan(ratio))
        return rs_cli_fail(invocation->command,
                           rs_fail(&error, RS_BAD_INPUT,
                                   "--fail-over has nothing to check: a step's time is unknown"),
                           &error);
    if (ratio <= (double)limit / 1e9)
        return RS_EXIT_DONE;
    fprintf(stderr, "rankscope: B takes %s longer than A, which is over the limit of %g%%\n",
            rs_human_percent(ratio).text, (double)limit / 1e7);
    return RS_EXIT_CHECK_FAILED;
}

static int run_diff(struct rs_invocation *invocation)
{
    struct rs_printing printing;
    struct rs_result result = {0};
    struct rs_error error;
    int64_t limit = RS_UNKNOWN;
    enum rs_status status = rs_cli_printing(&invocation->settings, &error, &printing);

    if (status == RS_OK)
        status = parse_limit(&invocation->settings, &error, &limit);
    if (status == RS_OK)
        status = check_operands(invocation, &error);
    if (status == RS_OK)
        status = compare(invocation, &error, &result);
    if (status == RS_OK)
        status = rs_cli_print(&printing, &result, &error);

    int exit_status = rs_cli_warn(&invocation->settings, &result.warnings);
    if (status == RS_OK && exit_status == RS_EXIT_DONE && limit != RS_UNKNOWN)
        exit_status = check_limit(invocation, result.tables.items[0], limit);
    rs_result_free(&result);
    return status == RS_OK ? exit_status : rs_cli_fail(invocation->command, status, &error);
}

const struct rs_command rs_command_diff = {
    .name = "diff",
    .summary = "two runs compared, or two ranks of one",
    .operands = "A [B]",
    .help =
        "Compares the time of a step, its breakdown, and each kernel, copy, call and operator.\n"
        "All are means over the steps and the ranks, so the runs may differ in both. A change is\n"
        "B minus A, the largest first; 'noise' marks one that the variation between steps can\n"
        "explain (Welch's test, 95%).\n"
        "\n"
        "Examples:\n"
        "  rankscope diff before/ after/\n"
        "  rankscope diff baseline/ nightly/ --steps 3- --fail-over 5%\n"
        "  rankscope diff nvidia/ amd/ --by op\n"
        "  rankscope diff before/ after/ --by module\n"
        "  rankscope diff traces/ --ranks 0,2\n"
        "  rankscope diff traces/ --steps-a 10-19 --steps-b 90-99",
    .options = {(const struct rs_option[]){
                    {"fail-over", "N%", "exit with status 3 if B's step is over N% longer"},
                    {"whole", NULL, "compare the runs from end to end, not step by step"},
                    {"ranks-a", "LIST", "only these ranks of A"},
                    {"ranks-b", "LIST", "only these ranks of B"},
                    {"steps-a", "LIST", "only these steps of A"},
                    {"steps-b", "LIST", "only these steps of B"},
                    {"by", "WHAT", "compare device time by the op, module or line behind it"},
                    RS_DOMAIN_OPTION,
                    {0}},
                rs_job_options, rs_cli_output_options},
    .analysis = &rs_analysis_profile,
    .run = run_diff,
};
