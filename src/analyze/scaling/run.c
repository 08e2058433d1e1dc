/* analyze/scaling/run.c: one run's time, its factors, and its parts summed over the ranks. */
#include "analyze/pop.h"
#include "analyze/scaling/scaling.h"
#include "job/job.h"

enum {
    PARTS,
    MARKS
};

static const struct rs_schema parts = {
    "parts",
    (const struct rs_column[]){{"domain", RS_TEXT, .fold = RS_KEY},
                               {"name", RS_TEXT, .fold = RS_KEY},
                               {"site", RS_TEXT, .fold = RS_KEY},
                               {"total_ns", RS_DURATION, .fold = RS_SUM},
                               {0}},
};

static const struct rs_schema marks = {
    "marks",
    (const struct rs_column[]){{"is_marked", RS_INT, .fold = RS_KEY}, {0}},
};

static const struct rs_schema run = {
    "run",
    (const struct rs_column[]){{"world_size", RS_COUNTED}, {"marked_steps", RS_COUNTED}, {0}},
};

static void add_part(const struct rs_rank *rank, struct rs_table *table, enum rs_domain domain,
                     uint32_t name, uint32_t site, int64_t total_ns)
{
    rs_table_add(table, RS_ROW(rs_text(rs_domain_name(domain)), rs_text(rs_rank_text(rank, name)),
                               rs_text(rs_rank_text(rank, site)), rs_int(total_ns)));
}

/* Each function counts whole, since a sample's line may differ by chance. */
static void add_sites(const struct rs_rank *rank, struct rs_table *table)
{
    for (size_t i = 0; i < rank->site_totals.count; i++) {
        const struct rs_site_total *site = &rank->site_totals.items[i];

        if (!site->starts_or_ends && site->calls > 0)
            add_part(rank, table, site->domain, site->name,
                     site->domain == RS_DOMAIN_SAMPLE ? 0 : site->site, site->total_ns);
    }
}

static enum rs_status run_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                              struct rs_error *error)
{
    bool *is_left_out = calloc(rs_strings_limit(&rank->strings), sizeof *is_left_out);
    bool has_device = false;

    if (!is_left_out)
        return rs_fail_memory(error);
    for (size_t i = 0; i < rank->waits.count; i++)
        is_left_out[rank->events.name[rank->waits.items[i].event]] |=
            rank->waits.items[i].awaits >= RS_AWAITS_START;
    for (size_t i = 0; i < rank->site_totals.count; i++)
        is_left_out[rank->site_totals.items[i].name] = true;
    for (size_t i = 0; i < rank->totals.count; i++)
        has_device |= rs_kind_is_device_work(rank->totals.items[i].kind);
    for (size_t i = 0; i < rank->totals.count; i++) {
        const struct rs_total *total = &rank->totals.items[i];

        if (has_device ? rs_kind_is_device_work(total->kind)
                       : rs_kind_is_comm(total->kind) && !is_left_out[total->name])
            add_part(rank, mapping->partials[PARTS], rs_kind_domain(total->kind), total->name, 0,
                     total->total_ns);
    }
    if (!has_device)
        add_sites(rank, mapping->partials[PARTS]);
    rs_table_add(mapping->partials[MARKS],
                 RS_ROW(rs_int(!rank->steps_are_inferred && rank->untraced_ns == 0)));
    free(is_left_out);
    return RS_OK;
}

static enum rs_status run_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_model *job = rs_job_model_of(finishing->used[1]);
    const struct rs_table *seen = finishing->partials[MARKS];
    bool is_marked = job->has_steps && seen->row_count == 1 && rs_table_row(seen, 0)->number;

    (void)error;
    rs_result_copy(finishing->result, finishing->used[0]->tables.items[0]);
    rs_table_add(rs_result_add(finishing->result, &run),
                 RS_ROW(rs_int(rs_max(job->world_size, (int64_t)job->member_count)),
                        rs_int(is_marked ? (int64_t)job->step_count : RS_UNKNOWN)));
    rs_result_adopt(finishing->result, &finishing->partials[PARTS]);
    return RS_OK;
}

const struct rs_analysis rs_analysis_scaling_run = {
    .name = "scaling",
    .uses = {&rs_analysis_pop, &rs_analysis_job},
    .partials = {&parts, &marks},
    .needs = RS_FACET_TOTALS | RS_NEED_SITES | RS_NEED_CAUSES,
    .map = run_map,
    .finish = run_finish,
};
