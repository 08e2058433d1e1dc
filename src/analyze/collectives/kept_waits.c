/* analyze/collectives/kept_waits.c: see kept_waits.h. */
#include "analyze/collectives/kept_waits.h"

#include "analyze/collectives/waits.h"
#include "base/units.h"

enum {
    WAITS,
    COVERED
};

static const struct rs_schema covered_schema = {
    "covered",
    (const struct rs_column[]){{"calls"}, {"start_ns"}, {"end_ns"}, {0}},
};

static enum rs_status kept_waits_sum(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_places *places = rs_job_places_of(finishing->used[0]);
    int64_t calls = 0, start_ns = RS_UNKNOWN, end_ns = RS_UNKNOWN;

    (void)error;
    rs_waits_sum(places, finishing->partials[WAITS]);
    for (size_t i = 0; i < places->job->call_count; i++) {
        const struct rs_call *call = &places->job->calls[i];

        if (call->channel == RS_NO_BUCKET)
            continue;
        calls++;
        start_ns = rs_min(start_ns, call->start_ns);
        end_ns = rs_max(end_ns, call->end_ns);
    }
    if (calls > 0)
        rs_table_add(finishing->partials[COVERED],
                     RS_ROW(rs_int(calls), rs_int(start_ns), rs_int(end_ns)));
    return RS_OK;
}

const struct rs_analysis rs_analysis_kept_waits = {
    .name = "kept-waits",
    .uses = {&rs_analysis_job_places},
    .partials = {&rs_wait_sums, &covered_schema},
    .sum = kept_waits_sum,
};

static void add_note(struct rs_finishing *finishing, const struct rs_table *covered, bool has_waits)
{
    int64_t origin_ns = rs_run_start_ns(finishing);
    int64_t from_ns = rs_max(rs_table_get(covered, 0, "start_ns").number - origin_ns, 0);
    int64_t to_ns = rs_max(rs_table_get(covered, 0, "end_ns").number - origin_ns, 0);

    rs_messages_add(&finishing->result->notes, NULL,
                    "Waits are known only for the %s calls that were kept, between %s and %s%s. "
                    "'tally --by site' has each line's time in the whole run, and 'record --trace' "
                    "keeps all calls.",
                    rs_human_count(rs_table_get(covered, 0, "calls").number).text,
                    rs_human_moment(from_ns).text, rs_human_moment(to_ns).text,
                    has_waits ? "" : ", and none was found there");
}

enum rs_status rs_kept_waits_add(struct rs_finishing *finishing, struct rs_table *waits,
                                 struct rs_error *error, bool *found)
{
    struct rs_sections sections = {&rs_analysis_kept_waits};
    struct rs_sums sums = {0};
    int64_t ranks = rs_max((int64_t)finishing->ranks->row_count, 1);

    RS_PUSH(&sections.list,
            (struct rs_section){RS_SECTION_LATEST, .time = {RS_TIME_MIN_NS, RS_TIME_MAX_NS},
                                rs_max(RS_MOST_CALLS / ranks, 1)});

    enum rs_status status = finishing->sum_sections(finishing, &sections, error, &sums);
    *found = status == RS_OK && sums.partials[COVERED] && sums.partials[COVERED]->row_count > 0 &&
             rs_run_start_ns(finishing) != RS_UNKNOWN;
    if (*found) {
        rs_table_merge(waits, sums.partials[WAITS]);
        add_note(finishing, sums.partials[COVERED], waits->row_count > 0);
    }
    rs_sums_free(&sums);
    rs_sections_free(&sections);
    return status;
}
