/* analyze/summary/summary.c: the job, the findings of all analyses in order of cost, and where the
 * time went. */
#include "analyze/summary/diagnosis.h"

#include "analyze/skeleton/skeleton.h"
#include "base/units.h"

#include <inttypes.h>

static const struct rs_schema summary = {
    "summary",
    (const struct rs_column[]){RS_FINDING_COLUMNS, RS_SHOWN_COLUMNS, {0}},
};

enum {
    NEXT = 4,
    COLUMNS = 10
};

/* The cells beyond those given are unknown. */
static void add_row(struct rs_table *findings, struct rs_row row)
{
    union rs_cell cells[COLUMNS];

    for (size_t i = 0; i < COLUMNS; i++)
        cells[i] = i < row.count ? row.cells[i] : rs_int(RS_UNKNOWN);
    rs_table_add(findings, (struct rs_row){cells, COLUMNS});
}

static struct rs_row row_of(const struct rs_table *table, size_t row)
{
    return (struct rs_row){rs_table_row(table, row), table->column_count};
}

void rs_diagnosis_add(const struct rs_diagnosis *diagnosis, const char *kind, int64_t cost_ns,
                      const char *message, const char *command, const char *options)
{
    const struct rs_finishing *finishing = diagnosis->finishing;

    add_row(diagnosis->findings,
            RS_ROW(rs_text(kind), rs_id(RS_NONE), rs_int(cost_ns), rs_text(message),
                   rs_text(rs_arena_printf(finishing->scratch, "rankscope %s %s%s", command,
                                           finishing->typed.same_ranks, options))));
}

bool rs_diagnosis_has(const struct rs_diagnosis *diagnosis, const char *kind)
{
    for (size_t row = 0; row < diagnosis->findings->row_count; row++)
        if (strcmp(rs_table_get(diagnosis->findings, row, "kind").text, kind) == 0)
            return true;
    return false;
}

/* The stragglers come first in their table. */
static bool is_straggler(const struct rs_diagnosis *diagnosis, int64_t rank)
{
    const struct rs_table *ranks = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "stragglers");

    for (size_t row = 0;
         row < ranks->row_count && rs_table_get(ranks, row, "straggler").number == 1; row++)
        if (rs_table_get(ranks, row, "rank").number == rank)
            return true;
    return false;
}

static void add_findings_of(const struct rs_diagnosis *diagnosis, int used)
{
    const struct rs_table *table = rs_diagnosis_table(diagnosis, used, "findings");

    for (size_t row = 0; row < table->row_count; row++)
        if (used != RS_USED_LAUNCHES ||
            !is_straggler(diagnosis, rs_table_get(table, row, "rank").number))
            add_row(diagnosis->findings, row_of(table, row));
}

static void add_counters(const struct rs_diagnosis *diagnosis)
{
    const struct rs_table *counters = rs_diagnosis_table(diagnosis, RS_USED_COUNTERS, "counters");
    int64_t anomalous = 0;

    for (size_t row = 0; row < counters->row_count; row++)
        anomalous += strcmp(rs_table_get(counters, row, "verdict").text, "anomalous") == 0;
    if (anomalous > 0)
        rs_diagnosis_add(
            diagnosis, "anomalous-counters", RS_UNKNOWN,
            rs_arena_printf(diagnosis->finishing->scratch,
                            "%s of %s hardware counter values cannot be right for their kernels.",
                            rs_human_count(anomalous).text,
                            rs_human_count((int64_t)counters->row_count).text),
            "counters", "");
}

/* Its number in the list is known only now. */
static void add_numbered(const struct rs_diagnosis *diagnosis, struct rs_table *list)
{
    const struct rs_finishing *finishing = diagnosis->finishing;
    const char *layout = rs_settings_text(finishing->settings, "layout");

    for (size_t row = 0; row < diagnosis->findings->row_count; row++) {
        union rs_cell cells[COLUMNS];

        memcpy(cells, rs_table_row(diagnosis->findings, row), sizeof cells);
        if (rs_table_get(diagnosis->findings, row, "shown_rank").number != RS_UNKNOWN &&
            !rs_bytes_starts(rs_bytes_of(cells[NEXT].text), "rankscope collectives"))
            cells[NEXT].text = rs_arena_printf(
                finishing->scratch, "rankscope timeline %s%s --finding %zu -o finding-%zu.pftrace",
                finishing->typed.same_ranks,
                layout ? rs_arena_printf(finishing->scratch, " --layout '%s'", layout) : "",
                list->row_count + 1, list->row_count + 1);
        add_row(list, (struct rs_row){cells, COLUMNS});
    }
}

static const char *counted(const char *text, int64_t count, const char *noun, const char *plural,
                           struct rs_arena *arena)
{
    return count > 0 ? rs_arena_printf(arena, "%s, %s %s%s", text, rs_human_count(count).text, noun,
                                       count == 1 ? "" : plural)
                     : text;
}

static int64_t count_parts(const struct rs_table *whatif, const char *scope)
{
    int64_t count = 0;

    for (size_t row = 0; row < whatif->row_count; row++)
        count += strcmp(rs_table_get(whatif, row, "scope").text, scope) == 0;
    return count;
}

static void add_headline(const struct rs_diagnosis *diagnosis)
{
    const struct rs_finishing *finishing = diagnosis->finishing;
    const struct rs_table *ranks = finishing->ranks;
    const struct rs_table *whatif = rs_diagnosis_table(diagnosis, RS_USED_STRAGGLERS, "whatif");
    const struct rs_table *schedule = rs_diagnosis_table(diagnosis, RS_USED_PIPELINE, "schedule");
    struct rs_arena *arena = finishing->scratch;
    int64_t world_size = (int64_t)ranks->row_count, events = 0, steps = 0;
    int64_t stages = count_parts(whatif, "stage"), replicas = count_parts(whatif, "replica");
    const char *text =
        rs_arena_printf(arena, "%.200s: %zu", finishing->typed.paths, ranks->row_count);

    for (size_t row = 0; row < ranks->row_count; row++) {
        world_size = rs_max(world_size, rs_table_get(ranks, row, "world_size").number);
        events = rs_add(events, rs_table_get(ranks, row, "events").number);
        steps = rs_max(steps, rs_table_get(ranks, row, "steps").number);
    }
    if (world_size > (int64_t)ranks->row_count)
        text = rs_arena_printf(arena, "%s of %" PRId64, text, world_size);
    text = rs_arena_printf(arena, "%s rank%s", text, rs_plural(world_size));
    if (stages > 1)
        text = counted(text, stages, "stage", "s", arena);
    if (stages > 1 && replicas > 1)
        text = rs_arena_printf(arena, "%s x %" PRId64 " replicas", text, replicas);
    if (schedule->row_count > 0)
        text = counted(text, rs_table_get(schedule, 0, "microbatches").number, "microbatch", "es",
                       arena);
    rs_messages_add(&finishing->result->headlines, NULL, "%s, %s event%s",
                    counted(text, steps, "step", "s", arena), rs_human_count(events).text,
                    rs_plural(events));
}

/* Text shows the kernels, or else the first domain that has rows. */
static void show_leading_domain(struct rs_table *tally)
{
    static const char *const titles[][2] = {{"kernel", "Top kernels, over all ranks"},
                                            {"op", "Top operators, over all ranks"},
                                            {"api", "Top calls, over all ranks"}};

    tally->top = 5;
    for (size_t i = 0; i < RS_COUNT(titles); i++) {
        for (size_t row = 0; row < tally->row_count; row++) {
            if (strcmp(rs_table_get(tally, row, "domain").text, titles[i][0]) == 0) {
                tally->only_section = titles[i][0];
                tally->title = titles[i][1];
                return;
            }
        }
    }
}

/* A hang comes before all else, whatever it has cost so far. */
static void diagnose(struct rs_finishing *finishing, struct rs_table *list)
{
    struct rs_diagnosis hangs = {finishing, list},
                        diagnosis = {finishing, rs_table_create(&summary)};
    const struct rs_result *stragglers = finishing->used[RS_USED_STRAGGLERS];

    finishing->scratch->failed |= !diagnosis.findings;
    if (!diagnosis.findings)
        return;
    add_findings_of(&hangs, RS_USED_HANG);
    add_findings_of(&diagnosis, RS_USED_STRAGGLERS);
    add_findings_of(&diagnosis, RS_USED_LAUNCHES);
    add_counters(&diagnosis);

    /* The time of a job that hung is mostly the hang. */
    bool has_times = list->row_count > 0 || rs_diagnosis_add_losses(&diagnosis);
    rs_table_sort(diagnosis.findings, "-cost_ns");
    add_numbered(&diagnosis, list);
    add_headline(&diagnosis);
    /* Its first headline names the stragglers, as the findings do. */
    for (size_t i = 1; rs_result_find(stragglers, "findings")->row_count > 0 &&
                       i < stragglers->headlines.list.count;
         i++)
        rs_messages_add(&finishing->result->headlines, NULL, "%s",
                        stragglers->headlines.list.items[i].text);
    if (list->row_count == 0)
        rs_messages_add(
            &finishing->result->headlines, NULL, "%s",
            has_times ||
                    (finishing->ranks->row_count > 0 &&
                     rs_table_get(stragglers->tables.items[0], 0, "straggler").number != RS_UNKNOWN)
                ? "Nothing stands out."
                : "No rank has the whole times that findings need.");
    finishing->scratch->failed |= rs_table_failed(diagnosis.findings);
    rs_table_destroy(diagnosis.findings);
}

static struct rs_table *copy(struct rs_finishing *finishing, int used, const char *name)
{
    return rs_result_copy(finishing->result, rs_result_find(finishing->used[used], name));
}

static enum rs_status summary_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    struct rs_table *findings = rs_result_add(result, &summary);
    struct rs_table *times = copy(finishing, RS_USED_BREAKDOWN, "breakdown");
    struct rs_table *tally = copy(finishing, RS_USED_TALLY, "tally");
    struct rs_table *ranks = copy(finishing, RS_USED_STRAGGLERS, "stragglers");
    struct rs_table *whatif = copy(finishing, RS_USED_STRAGGLERS, "whatif");

    if (!findings || !times || !tally || !ranks || !whatif)
        return rs_fail_memory(error);
    diagnose(finishing, findings);
    /* The other notes are on tables that are not shown here. */
    rs_messages_free(&result->notes);
    for (int used = RS_USED_BREAKDOWN; used <= RS_USED_STRAGGLERS; used++)
        rs_messages_append(&result->notes, &finishing->used[used]->notes);
    findings->is_findings = ranks->only_on_request = whatif->only_on_request = true;
    times->top = 8;
    show_leading_domain(tally);
    return RS_OK;
}

const struct rs_analysis rs_analysis_summary = {
    .name = "summary",
    .summary = "the diagnosis: findings in order of time lost, and what to run next",
    .options = (const struct rs_option[]){RS_LAYOUT_OPTION, {0}},
    .uses = {&rs_analysis_breakdown, &rs_analysis_tally, &rs_analysis_stragglers,
             &rs_analysis_pipeline, &rs_analysis_launches, &rs_analysis_hang,
             &rs_analysis_counters},
    .finish = summary_finish,
};
