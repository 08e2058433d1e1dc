/* diagnose/summary.c: the first screen: the job, its findings, and where its time went. */
#include "analyze/analysis.h"
#include "analyze/efficiency/waste.h"
#include "analyze/memory/leaks.h"
#include "base/units.h"
#include "diagnose/words.h"

enum {
    WASTES,
    DIAGNOSIS,
    BREAKDOWN,
    TALLY,
    HANG,
    COUNTERS,
    LEAKS
};

static const struct rs_schema job_schema = {
    "job",
    (const struct rs_column[]){
        {"ranks", RS_COUNTED, "ranks"},
        {"steps", RS_COUNTED, "steps"},
        {"step_ns", RS_DURATION, "a step"},
        {"time_ns", RS_DURATION, "time"},
        {"replay_error", RS_RATIO, "replay error"},
        {"coverage", RS_RATIO, "coverage"},
        {0},
    },
    "The job",
};

static const struct rs_schema ledger_schema = {
    "ledger",
    (const struct rs_column[]){
        {"part", RS_TEXT, "part"},
        {"time_ns", RS_DURATION, "time"},
        {"share", RS_RATIO, "share"},
        {"finding", RS_INT, "finding"},
        {0},
    },
    "The job's time",
};

static const struct rs_table *table_of(const struct rs_finishing *finishing, int used,
                                       const char *name)
{
    return rs_result_find(finishing->used[used], name);
}

static void add_hangs(const struct rs_finishing *finishing, struct rs_table *findings)
{
    const struct rs_table *hangs = table_of(finishing, HANG, "findings");

    for (size_t row = 0; row < hangs->row_count; row++)
        rs_findings_add_plain(findings,
                              (struct rs_plain_finding){rs_table_get(hangs, row, "kind").text,
                                                        rs_table_get(hangs, row, "rank").number,
                                                        rs_table_get(hangs, row, "cost_ns").number,
                                                        rs_table_get(hangs, row, "message").text,
                                                        rs_table_get(hangs, row, "next").text});
}

static void add_counters(const struct rs_finishing *finishing, struct rs_table *findings)
{
    const struct rs_table *counters = table_of(finishing, COUNTERS, "counters");
    int64_t anomalous = 0;

    for (size_t row = 0; row < counters->row_count; row++)
        anomalous += strcmp(rs_table_get(counters, row, "verdict").text, "anomalous") == 0;
    if (anomalous > 0)
        rs_findings_add_plain(
            findings, (struct rs_plain_finding){
                          "anomalous-counters", RS_NONE, RS_UNKNOWN,
                          rs_arena_printf(
                              finishing->scratch,
                              "%s of %s hardware counter values cannot be right for their kernels.",
                              rs_human_count(anomalous).text,
                              rs_human_count((int64_t)counters->row_count).text),
                          rs_arena_printf(finishing->scratch, "rankscope counters %s",
                                          finishing->typed.same_ranks)});
}

static void add_job(const struct rs_diagnosis *diagnosis, struct rs_table *table)
{
    const struct rs_job_model *job = diagnosis->job;
    int64_t steps = job->has_steps ? rs_diagnosis_step_count(diagnosis) : RS_UNKNOWN;

    rs_table_add(
        table, RS_ROW(rs_int((int64_t)job->member_count), rs_int(steps),
                      rs_int(steps > 0 ? rs_diagnosis_time_ns(diagnosis) / steps : RS_UNKNOWN),
                      rs_int(rs_diagnosis_time_ns(diagnosis)),
                      rs_real(rs_diagnosis_replay_error(diagnosis)), rs_real(diagnosis->coverage)));
}

static void add_part(struct rs_table *ledger, const char *part, int64_t time_ns, int64_t whole_ns,
                     int64_t finding)
{
    rs_table_add(ledger, RS_ROW(rs_text(part), rs_int(time_ns),
                                rs_real(rs_ratio(time_ns, whole_ns)), rs_int(finding)));
}

/* `other` has the losses below the cut-off, and whatever the replay does not explain. */
static void add_ledger(const struct rs_diagnosis *diagnosis, size_t first_number,
                       struct rs_table *ledger)
{
    int64_t whole_ns = rs_diagnosis_time_ns(diagnosis), left_ns = whole_ns;

    if (whole_ns <= 0)
        return;
    for (size_t i = 0;
         first_number > 0 && rs_diagnosis_has_gains(diagnosis) && i < diagnosis->shown_count; i++) {
        const struct rs_finding *finding = diagnosis->findings.items[i];

        if (finding->kind == RS_FINDING_CANNOT_TELL)
            continue;
        add_part(ledger, rs_finding_kind_name(finding->kind), rs_time_cell(finding->cost_ns).number,
                 whole_ns, (int64_t)(first_number + i));
        left_ns -= rs_time_cell(finding->cost_ns).number;
    }

    int64_t work_ns = rs_min(rs_time_cell(diagnosis->work_ns).number, left_ns);
    add_part(ledger, "other", left_ns - work_ns, whole_ns, RS_UNKNOWN);
    add_part(ledger, "work", work_ns, whole_ns, RS_UNKNOWN);
}

static const char *counted(const char *text, int64_t count, const char *noun, const char *plural,
                           struct rs_arena *arena)
{
    return count > 0 ? rs_arena_printf(arena, "%s, %s %s%s", text, rs_human_count(count).text, noun,
                                       count == 1 ? "" : plural)
                     : text;
}

static void add_headline(const struct rs_diagnosis *diagnosis, const struct rs_finishing *finishing)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_arena *arena = finishing->scratch;
    int64_t world_size = rs_max(job->world_size, (int64_t)job->member_count), events = 0;
    const char *text =
        rs_arena_printf(arena, "%.200s: %zu", finishing->typed.paths, job->member_count);

    for (size_t row = 0; row < finishing->ranks->row_count; row++)
        events = rs_add(events, rs_table_get(finishing->ranks, row, "events").number);
    if (world_size > (int64_t)job->member_count)
        text = rs_arena_printf(arena, "%s of %lld", text, (long long)world_size);
    text = rs_arena_printf(arena, "%s rank%s", text, rs_plural(world_size));
    if (diagnosis->stages.count > 1)
        text = counted(text, (int64_t)diagnosis->stages.count, "stage", "s", arena);
    if (diagnosis->stages.count > 1 && diagnosis->replicas.count > 1)
        text = rs_arena_printf(arena, "%s x %zu replicas", text, diagnosis->replicas.count);
    if (job->pipeline.layout.count > 0)
        text = counted(text, job->pipeline.schedule.microbatches, "microbatch", "es", arena);
    if (job->has_steps && job->step_count > 0)
        text = rs_arena_printf(
            arena, "%s of %s",
            counted(text, rs_diagnosis_step_count(diagnosis), "step", "s", arena),
            rs_human_time(rs_diagnosis_time_ns(diagnosis) / rs_diagnosis_step_count(diagnosis))
                .text);
    else if (diagnosis->time_ns > 0)
        text = rs_arena_printf(arena, "%s, %s", text,
                               rs_human_moment(rs_diagnosis_time_ns(diagnosis)).text);
    rs_messages_add(&finishing->result->headlines, NULL, "%s, %s event%s", text,
                    rs_human_count(events).text, rs_plural(events));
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

/* The course ends where the first rank gets stuck. Where it is short, the job's time is mostly the
 * hang, in which the other ranks only wait for the culprit. */
static bool ran_long_before_hang(const struct rs_diagnosis *diagnosis)
{
    const struct rs_course *course = diagnosis->course;

    return course->count > 0 &&
           rs_course_ns(course) >= fmax(RS_LASTING_NS, (1 - RS_CUT_OFF) * diagnosis->time_ns);
}

/* Returns the number of the diagnosis's first finding; 0 if those are left out. */
static size_t add_findings(const struct rs_diagnosis *diagnosis, struct rs_finishing *finishing,
                           struct rs_table *findings)
{
    const unsigned doubts = 1u << RS_FINDING_CANNOT_TELL;

    add_hangs(finishing, findings);

    size_t first =
        findings->row_count == 0 || ran_long_before_hang(diagnosis) ? findings->row_count + 1 : 0;
    rs_findings_add(findings, diagnosis, first ? ~doubts : 0, first, finishing);
    rs_add_memory_growth(findings, finishing->used[LEAKS], finishing);
    add_counters(finishing, findings);
    rs_findings_add(findings, diagnosis, first ? doubts : 0, first, finishing);
    return first;
}

static const char *without_findings(const struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;

    if (diagnosis->time_ns <= 0)
        return "No rank has the whole times that findings need.";
    if (diagnosis->passing.cost_ns > 0)
        return "Nothing stands out in the run as a whole, but a fault came and went: see the "
               "notes.";
    for (size_t i = 0; i < job->member_count; i++)
        if (job->members[i].call_count > 0 ||
            job->members[i].shows & (RS_SHOWS_WORK | RS_SHOWS_DEVICE) ||
            !(job->members[i].shows & RS_SHOWS_TIMES))
            return "Nothing stands out.";
    return "Cannot tell where the time goes: the input has no operator, kernel or communication.";
}

static enum rs_status summary_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_diagnosis *diagnosis = rs_diagnosis_of(finishing->used[DIAGNOSIS]);
    struct rs_result *result = finishing->result;
    struct rs_table *findings = rs_findings_table(result, "summary");
    struct rs_table *job = rs_result_add(result, &job_schema),
                    *ledger = rs_result_add(result, &ledger_schema);
    struct rs_table *times = rs_result_copy(result, table_of(finishing, BREAKDOWN, "breakdown"));
    struct rs_table *tally = rs_result_copy(result, table_of(finishing, TALLY, "tally"));

    if (!findings || !job || !ledger || !times || !tally)
        return rs_fail_memory(error);

    size_t first_number = add_findings(diagnosis, finishing, findings);
    size_t first_hidden = result->tables.count;
    add_job(diagnosis, job);
    add_ledger(diagnosis, first_number, ledger);
    add_headline(diagnosis, finishing);
    rs_add_rank_verdicts(diagnosis, result, finishing->scratch);
    rs_add_whatif(diagnosis, result);
    if (first_number > 0)
        rs_add_hosts(diagnosis, result, finishing->scratch);
    if (findings->row_count == 0)
        rs_messages_add(&result->headlines, NULL, "%s", without_findings(diagnosis));
    for (size_t i = first_hidden; i < result->tables.count; i++)
        result->tables.items[i]->only_on_request = true;
    /* The other notes are on tables that are not shown here. */
    rs_messages_free(&result->notes);
    for (int used = DIAGNOSIS; used <= TALLY; used++)
        rs_messages_append(&result->notes, &finishing->used[used]->notes);
    if (diagnosis->is_by_sums && rs_settings_has(finishing->settings, "time"))
        rs_messages_add(&result->notes, NULL,
                        "The tally counts only the single calls that were read.");
    job->only_on_request = true;
    ledger->is_ledger = true;
    times->top = 8;
    show_leading_domain(tally);
    return RS_OK;
}

const struct rs_analysis rs_analysis_summary = {
    .name = "summary",
    .summary = "the diagnosis: findings in order of time lost, and what to run next",
    .options = (const struct rs_option[]){RS_LAYOUT_OPTION, {0}},
    .uses = {&rs_analysis_wastes, &rs_analysis_diagnosis, &rs_analysis_breakdown,
             &rs_analysis_tally, &rs_analysis_hang, &rs_analysis_counters, &rs_analysis_leaks},
    .finish = summary_finish,
};
