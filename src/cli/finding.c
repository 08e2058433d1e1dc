/* cli/finding.c: turns a finding's number into --ranks, and --steps or --from and --to. */
#include "cli/finding.h"

#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

static int64_t cell(const struct rs_table *findings, size_t row, const char *column)
{
    return rs_table_get(findings, row, column).number;
}

/* Every value of a repeated option counts, so the old ones must go. */
static enum rs_status replace(struct rs_settings *settings, const char *name, const char *value,
                              struct rs_error *error)
{
    size_t kept = 0;

    for (size_t i = 0; i < settings->list.count; i++)
        if (strcmp(settings->list.items[i].name, name) != 0)
            settings->list.items[kept++] = settings->list.items[i];
    settings->list.count = kept;
    return rs_settings_add(settings, name, value, error);
}

static enum rs_status choose_time(struct rs_settings *settings, int64_t from_ns, int64_t to_ns,
                                  struct rs_error *error)
{
    enum rs_status status = replace(
        settings, "from", rs_arena_printf(&settings->arena, "%" PRId64 "ns", from_ns), error);

    printf(", from %s to %s", rs_human_time(from_ns).text, rs_human_time(to_ns).text);
    return status == RS_OK
               ? replace(settings, "to", rs_arena_printf(&settings->arena, "%" PRId64 "ns", to_ns),
                         error)
               : status;
}

static enum rs_status choose(struct rs_settings *settings, const struct rs_table *findings,
                             size_t row, struct rs_error *error)
{
    int64_t rank = cell(findings, row, "shown_rank"), peer = cell(findings, row, "shown_peer");
    int64_t step = cell(findings, row, "shown_step");

    if (rank == RS_UNKNOWN)
        return rs_fail(error, RS_BAD_USAGE, "finding %zu has no one rank's events to show; try: %s",
                       row + 1, rs_table_get(findings, row, "next").text);

    enum rs_status status =
        replace(settings, "ranks",
                rs_arena_printf(&settings->arena, "%" PRId64 ",%" PRId64, rank, peer), error);
    printf("Finding %zu: rank %" PRId64 " beside rank %" PRId64, row + 1, rank, peer);
    if (status == RS_OK && step != RS_UNKNOWN) {
        printf(", in step %" PRId64, step);
        status =
            replace(settings, "steps", rs_arena_printf(&settings->arena, "%" PRId64, step), error);
    } else if (status == RS_OK && cell(findings, row, "shown_from_ns") != RS_UNKNOWN) {
        status = choose_time(settings, cell(findings, row, "shown_from_ns"),
                             cell(findings, row, "shown_to_ns"), error);
    }
    puts(".");
    return status;
}

static enum rs_status refuse_pipes(const struct rs_invocation *invocation, struct rs_error *error)
{
    for (size_t i = 0; i < invocation->operand_count; i++) {
        struct stat info;

        if (strcmp(invocation->operands[i], "-") == 0 ||
            (stat(invocation->operands[i], &info) == 0 && S_ISFIFO(info.st_mode)))
            return rs_fail(
                error, RS_BAD_USAGE,
                "--finding opens the input twice, so %s cannot be a pipe; save it to a file",
                invocation->operands[i]);
    }
    return RS_OK;
}

enum rs_status rs_cli_narrow_to_finding(struct rs_invocation *invocation, struct rs_error *error)
{
    struct rs_result result = {0};
    int64_t number = 1;
    enum rs_status status = rs_settings_int(&invocation->settings, "finding", 1, error, &number);

    if (status == RS_OK)
        status = refuse_pipes(invocation, error);
    if (status == RS_OK)
        status = rs_cli_analyze_with(invocation, &rs_analysis_summary, error, &result);
    if (status == RS_OK) {
        const struct rs_table *findings = result.tables.items[0];

        status = (size_t)number <= findings->row_count
                     ? choose(&invocation->settings, findings, (size_t)number - 1, error)
                     : rs_fail(error, RS_BAD_USAGE,
                               "there is no finding %" PRId64 ": the summary has %zu", number,
                               findings->row_count);
    }
    rs_result_free(&result);
    return status;
}
