/* diagnose/findings.c: findings as rows, each with the command to run next and what a timeline
 * would show of it. */
#include "diagnose/words.h"

#include "base/shell.h"

static const struct rs_column columns[] = {
    {"kind", RS_TEXT},
    {"rank", RS_INT},
    {"cost_ns", RS_DURATION},
    {"message", RS_TEXT},
    {"next", RS_TEXT},
    {"shown_rank", RS_INT},
    {"shown_peer", RS_INT},
    {"shown_step", RS_INT},
    {"shown_from_ns", RS_DURATION},
    {"shown_to_ns", RS_DURATION},
    {"ranks", RS_TEXT},
    {"cause", RS_TEXT},
    {"gain_ratio", RS_RATIO},
    {"where", RS_TEXT},
    {"gain", RS_TEXT},
    {"advice", RS_TEXT},
    {"from_ns", RS_DURATION},
    {"to_ns", RS_DURATION},
    {"began", RS_BOOL},
    {"ended", RS_BOOL},
    {0},
};

struct rs_table *rs_findings_table(struct rs_result *result, const char *name)
{
    struct rs_table *table = rs_result_add(result, &(struct rs_schema){name, columns});

    if (table)
        table->is_findings = true;
    return table;
}

#define DATE_CELLS(dates)                                                 \
    rs_int((dates).from_ns), rs_int((dates).to_ns),                       \
        rs_int((dates).to_ns == RS_UNKNOWN ? RS_UNKNOWN : (dates).began), \
        rs_int((dates).to_ns == RS_UNKNOWN ? RS_UNKNOWN : (dates).ended)

void rs_findings_add_plain(struct rs_table *table, struct rs_plain_finding finding)
{
    const union rs_cell none = rs_int(RS_UNKNOWN), no_text = rs_text(NULL);
    struct rs_dates dates =
        finding.dates ? *finding.dates : (struct rs_dates){RS_UNKNOWN, RS_UNKNOWN};
    char rank[RS_INT_TEXT_MAX + 1] = "";

    rs_print_int(rank, finding.rank);
    if (!finding.ranks && finding.rank >= 0)
        finding.ranks = rank;
    rs_table_add(table,
                 RS_ROW(rs_text(finding.kind), rs_id(finding.rank), rs_int(finding.cost_ns),
                        rs_text(finding.message), rs_text(finding.next), none, none, none, none,
                        none, rs_text(finding.ranks), no_text, rs_real(NAN), rs_text(finding.where),
                        no_text, rs_text(finding.advice), DATE_CELLS(dates)));
}

/* Lower is better: a sound one of its own stage, or for a heavy stage of another. */
static int unfitness(const struct rs_diagnosis *diagnosis, const struct rs_finding *finding,
                     size_t peer)
{
    const struct rs_member *members = diagnosis->job->members;

    return 4 * (finding->names && finding->names[peer]) +
           2 * ((members[peer].stage != members[finding->worst].stage) !=
                (finding->kind == RS_FINDING_UNBALANCED_STAGE)) +
           !(members[peer].shows & RS_SHOWS_WORK);
}

/* One that it communicates with if there is one, so that the two show the waiting and tie their
 * clocks. */
static uint32_t peer_to_show(const struct rs_diagnosis *diagnosis, const struct rs_finding *finding)
{
    const struct rs_job_model *job = diagnosis->job;
    uint32_t best = finding->worst;

    for (size_t i = 0; i < job->channel_count; i++) {
        const struct rs_channel *channel = &job->channels[i];
        bool is_in = false;

        for (size_t j = 0; j < channel->member_count; j++)
            is_in |= channel->members[j] == finding->worst;
        for (size_t j = 0; is_in && j < channel->member_count; j++)
            if (channel->members[j] != finding->worst &&
                (best == finding->worst || unfitness(diagnosis, finding, channel->members[j]) <
                                               unfitness(diagnosis, finding, best)))
                best = channel->members[j];
    }
    return best == finding->worst && job->member_count > 1 ? finding->worst == 0 : best;
}

static const char *list_ranks(const struct rs_job_model *job, const bool *is_named,
                              struct rs_arena *arena)
{
    rs_ranges ranks = {0};

    for (size_t i = 0; i < job->member_count; i++)
        if (is_named[i])
            rs_ranges_append(&ranks, job->members[i].rank);

    const char *text = rs_ranges_describe(&ranks, SIZE_MAX, arena);
    arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
    return text;
}

static const char *next_command(const struct rs_finding *finding, struct rs_wording wording,
                                struct rs_dates dates, bool has_events, size_t number,
                                const struct rs_finishing *finishing)
{
    const char *layout = rs_settings_text(finishing->settings, "layout"),
               *inputs = finishing->typed.same_ranks;
    struct rs_arena *arena = finishing->scratch;
    bool is_link = finding->cause == RS_FAULT_SLOW_LINK;

    layout = layout ? rs_arena_printf(arena, " --layout %s", rs_shell_word(layout, arena)) : "";
    if (!has_events && (dates.began || dates.ended))
        return rs_arena_printf(arena, "rankscope %s %s%s%s",
                               is_link ? wording.command : "breakdown", inputs,
                               is_link ? wording.options : "", rs_word_time_option(dates, arena));
    if (wording.command)
        return rs_arena_printf(arena, "rankscope %s %s%s%s", wording.command, inputs,
                               strcmp(wording.command, "predict") == 0 ? layout : "",
                               wording.options);
    if (!has_events)
        return rs_arena_printf(arena, "rankscope breakdown %s --per-step", inputs);
    return rs_arena_printf(arena, "rankscope timeline %s%s --finding %zu -o finding-%zu.pftrace",
                           inputs, layout, number, number);
}

static void add_finding(struct rs_table *table, const struct rs_diagnosis *diagnosis,
                        const struct rs_finding *finding, size_t number,
                        const struct rs_finishing *finishing)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_wording wording = rs_word_finding(diagnosis, finding, finishing->scratch);
    struct rs_dates dates = rs_finding_dates(diagnosis, finding);
    const struct rs_member *worst =
        finding->worst == RS_NO_BUCKET ? NULL : &job->members[finding->worst];
    bool has_events = finding->worst != RS_NO_BUCKET && worst->shows & RS_SHOWS_TIMES &&
                      finding->worst_period != RS_NO_BUCKET;
    bool names_one = finding->kind == RS_FINDING_SLOW_RANK ||
                     finding->kind == RS_FINDING_UNBALANCED_STAGE || finding->is_on_worst;
    const struct rs_member *peer =
        has_events ? &job->members[peer_to_show(diagnosis, finding)] : NULL;
    struct rs_period period =
        has_events ? diagnosis->graph->periods.items[finding->worst_period] : (struct rs_period){0};
    int64_t origin_ns =
        has_events && !job->has_steps ? rs_min(worst->first_ns, peer->first_ns) : RS_UNKNOWN;
    double known = rs_diagnosis_has_gains(diagnosis) ? 1 : NAN;

    rs_table_add(
        table,
        RS_ROW(
            rs_text(rs_finding_kind_name(finding->kind)),
            rs_id(names_one && finding->worst != RS_NO_BUCKET ? worst->rank : RS_NONE),
            rs_time_cell(known * finding->cost_ns), rs_text(wording.message),
            rs_text(next_command(finding, wording, dates, has_events, number, finishing)),
            rs_id(has_events ? worst->rank : RS_NONE), rs_id(has_events ? peer->rank : RS_NONE),
            rs_id(has_events ? job->steps[period.step].number : RS_NONE),
            rs_int(origin_ns == RS_UNKNOWN ? RS_UNKNOWN : rs_max(period.begin_ns - origin_ns, 0)),
            rs_int(origin_ns == RS_UNKNOWN ? RS_UNKNOWN : rs_max(period.end_ns - origin_ns, 0)),
            rs_text(finding->names ? list_ranks(job, finding->names, finishing->scratch) : NULL),
            rs_text(finding->kind == RS_FINDING_INEFFICIENT_KERNELS
                        ? rs_remedy_cause(finding->remedy)
                        : rs_fault_name(finding->cause)),
            rs_real(known * finding->gain_ns / diagnosis->time_ns), rs_text(finding->where),
            rs_text(wording.gain), rs_text(wording.advice), DATE_CELLS(dates)));
}

void rs_findings_add(struct rs_table *table, const struct rs_diagnosis *diagnosis, unsigned kinds,
                     size_t first_number, const struct rs_finishing *finishing)
{
    for (size_t i = 0; i < diagnosis->shown_count; i++)
        if (kinds >> diagnosis->findings.items[i]->kind & 1)
            add_finding(table, diagnosis, diagnosis->findings.items[i], first_number + i,
                        finishing);
}
