/* diagnose/stragglers.c: who holds the job back, and the gain from fixing it. */
#include "analyze/analysis.h"
#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/words.h"

static const struct rs_schema by_kind = {
    "groups",
    (const struct rs_column[]){
        {"kind", RS_TEXT, "kind of group"},
        {"calls", RS_COUNTED, "calls"},
        {"total_ns", RS_DURATION, "total"},
        {"wait_ns", RS_DURATION, "wait"},
        {"exposed_ns", RS_DURATION, "exposed"},
        {0},
    },
    "Communication of a rank, on average (exposed: with nothing computing)",
};

static const struct rs_schema stalls = {
    "stalls",
    (const struct rs_column[]){
        {"cause", RS_TEXT, "cause"},
        {"ranks", RS_COUNTED, "ranks"},
        {"median_ns", RS_DURATION, "median"},
        {"max_ns", RS_DURATION, "most"},
        {0},
    },
    "A rank's time in stalls that the trace names",
};

static void add_kinds(const struct rs_job_model *job, struct rs_table *table)
{
    struct sums {
        double calls, total_ns, wait_ns, exposed_ns, matched;
    } sums[RS_GROUP_KINDS] = {0};
    double members = 0, seeing = 0;

    for (const struct rs_member *member = job->members; member < job->members + job->member_count;
         member++) {
        /* A host's call with no operators around it is all exposed; a device's may not be. */
        bool sees = member->shows & RS_SHOWS_WORK || !(member->shows & RS_SHOWS_DEVICE),
             communicates = false;

        for (const struct rs_call *call = job->calls + member->first_call;
             call < job->calls + member->first_call + member->call_count; call++) {
            if (call->channel == RS_NO_BUCKET)
                continue;

            struct sums *sum = &sums[job->channels[call->channel].kind];
            communicates = true;
            sum->calls++;
            sum->matched += call->instance != RS_NO_BUCKET;
            sum->total_ns += (double)(call->end_ns - call->start_ns) / call->sharers;
            sum->wait_ns += (double)rs_max(call->wait_ns, 0) / call->sharers;
            sum->exposed_ns += sees ? (double)call->exposed_ns : 0;
        }
        members += communicates;
        seeing += communicates && sees;
    }
    for (enum rs_group_kind kind = 0; kind < RS_GROUP_KINDS; kind++)
        if (sums[kind].calls > 0)
            rs_table_add(
                table,
                RS_ROW(rs_text(rs_group_kind_name(kind)),
                       rs_time_cell(ceil(sums[kind].calls / members)),
                       rs_time_cell(sums[kind].total_ns / members),
                       rs_time_cell(sums[kind].matched > 0 ? sums[kind].wait_ns / members : NAN),
                       rs_time_cell(sums[kind].exposed_ns / seeing)));
    rs_table_sort(table, "-exposed_ns");
}

static void add_stalls(const struct rs_diagnosis *diagnosis, struct rs_table *table,
                       struct rs_arena *scratch)
{
    size_t count = diagnosis->job->member_count, periods = diagnosis->graph->periods.count;

    for (enum rs_stall_kind kind = 0; kind < RS_STALL_KINDS; kind++) {
        if (diagnosis->use_ns[RS_USE_COLLECTION + kind] == 0)
            continue;

        const double *by_period_ns =
            rs_graph_sum(diagnosis->graph, 1u << (RS_USE_COLLECTION + kind), scratch);
        double *times_ns = RS_NEW(scratch, double, count), most_ns = 0;
        int64_t ranks = 0;
        if (scratch->failed)
            return;
        for (size_t i = 0; i < count; i++) {
            for (size_t period = 0; period < periods; period++)
                times_ns[i] += by_period_ns[i * periods + period];
            ranks += times_ns[i] > 0;
            most_ns = fmax(most_ns, times_ns[i]);
        }
        rs_table_add(table,
                     RS_ROW(rs_text(rs_fault_name(RS_FAULT_COLLECTION + kind)), rs_int(ranks),
                            rs_time_cell(rs_median(times_ns, count)), rs_time_cell(most_ns)));
    }
}

static void add_headlines(const struct rs_diagnosis *diagnosis, struct rs_result *result,
                          struct rs_arena *scratch)
{
    const struct rs_job_model *job = diagnosis->job;
    bool *is_straggler = RS_NEW(scratch, bool, job->member_count);
    size_t count = 0, judged = 0, moving = 0;

    for (size_t i = 0; is_straggler && i < job->member_count; i++) {
        const struct rs_finding *finding = diagnosis->verdicts[i].finding;

        judged += diagnosis->verdicts[i].is_judged;
        moving += finding && finding->pattern == RS_PATTERN_MOVING;
        count += is_straggler[i] = finding != NULL;
    }
    if (count > 0)
        rs_messages_add(&result->headlines, NULL, "Straggler%s: %s.",
                        moving == count ? "s change; the worst are" : rs_plural(count),
                        rs_word_members(job, is_straggler, scratch));
    else
        rs_messages_add(&result->headlines, NULL, "%s",
                        judged == 0
                            ? "No rank can be judged: that takes the timed calls of two or more."
                        : job->world_size > (int64_t)job->member_count
                            ? "No rank of those in the input is a straggler."
                            : "No rank is a straggler.");
    if (judged > 0 && judged < job->member_count)
        rs_messages_add(&result->notes, NULL,
                        "%zu of the ranks are not judged: they have no peer, no device events "
                        "where others do, graphs that are traced whole, or a file that is cut off.",
                        job->member_count - judged);
    if (judged > 0 && !isnan(rs_diagnosis_slowdown(diagnosis)))
        rs_messages_add(&result->headlines, NULL,
                        "The job's slowdown is %s %.2fx; replay error %s.",
                        diagnosis->coverage < 1 - RS_BLIND_SHARE ? "at least" : "about",
                        rs_diagnosis_slowdown(diagnosis),
                        rs_human_percent(rs_diagnosis_replay_error(diagnosis)).text);
}

static enum rs_status stragglers_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const unsigned kinds = 1u << RS_FINDING_SLOW_RANK | 1u << RS_FINDING_UNBALANCED_STAGE |
                           1u << RS_FINDING_MOVING | 1u << RS_FINDING_SLOW_LINK |
                           1u << RS_FINDING_SERIALISED | 1u << RS_FINDING_CANNOT_TELL;
    const struct rs_diagnosis *diagnosis = rs_diagnosis_of(finishing->used[0]);
    struct rs_result *result = finishing->result;

    rs_add_rank_verdicts(diagnosis, result, finishing->scratch);
    rs_findings_add(rs_findings_table(result, "findings"), diagnosis, kinds, 1, finishing);
    add_headlines(diagnosis, result, finishing->scratch);
    rs_add_hosts(diagnosis, result, finishing->scratch);
    rs_add_whatif(diagnosis, result);

    struct rs_table *kinds_table = rs_result_add(result, &by_kind);
    rs_result_copy(result, rs_result_find(finishing->used[1], "clocks"));

    struct rs_table *stalls_table = rs_result_add(result, &stalls);
    if (!kinds_table || !stalls_table)
        return rs_fail_memory(error);
    add_kinds(diagnosis->job, kinds_table);
    add_stalls(diagnosis, stalls_table, finishing->scratch);
    stalls_table->only_on_request = true;
    return RS_OK;
}

const struct rs_analysis rs_analysis_stragglers = {
    .name = "stragglers",
    .summary = "who holds the job back, why, and the gain from fixing it",
    .options = (const struct rs_option[]){RS_LAYOUT_OPTION, {0}},
    .uses = {&rs_analysis_diagnosis, &rs_analysis_job},
    .finish = stragglers_finish,
};
