/* api/report.c: gathers what the report shows into one bundle, and has it rendered. */
#include "api/report.h"

#include "analyze/gather.h"
#include "analyze/steps.h"
#include "analyze/tally/parts.h"
#include "analyze/timeline/cutout.h"
#include "diagnose/moments.h"
#include "model/bundle.h"
#include "render/report/report.h"

#include <assert.h>

/* The summary comes first, and the moments last. */
static struct rs_analysis every_analysis(void)
{
    static const struct rs_analysis *const more[] = {&rs_analysis_steps, &rs_analysis_modules,
                                                     &rs_analysis_moments};
    struct rs_analysis all = {.name = "report", .finish = rs_gather_finish};
    size_t count = 0;

    for (; rs_analyses()[count]; count++)
        all.uses[count] = rs_analyses()[count];
    assert(all.uses[0] == &rs_analysis_summary && count + RS_COUNT(more) <= RS_USES_MAX);
    for (size_t i = 0; i < RS_COUNT(more); i++)
        all.uses[count++] = more[i];
    return all;
}

struct cutting {
    const struct rs_table *moments;
    struct rs_result cutouts;
};

static enum rs_status cut_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    struct cutting *cutting = context;

    rs_cutouts_add(&cutting->cutouts, rank, cutting->moments);
    return rs_result_failed(&cutting->cutouts) ? rs_fail_memory(error) : RS_OK;
}

static enum rs_status add_cutouts(struct rs_job *job, struct rs_result *bundle,
                                  struct rs_error *error)
{
    struct rs_result moments = rs_bundle_part(bundle, rs_bundle_count(bundle) - 1);
    struct cutting cutting = {moments.tables.items[0]};
    struct rs_visit visit = {RS_FACET_EVENTS | RS_NEED_CAUSES | RS_FACET_COMMS,
                             rs_result_find(&moments, "clocks"), cut_rank, &cutting};
    rs_ranges ranks = {0};

    for (size_t row = 0; row < cutting.moments->row_count; row++)
        rs_ranges_append(&ranks, rs_table_get(cutting.moments, row, "rank").number);

    enum rs_status status =
        rs_cutouts_begin(&cutting.cutouts) && !ranks.failed ? RS_OK : rs_fail_memory(error);
    if (status == RS_OK && ranks.count > 0)
        status = rs_job_visit_some(job, &ranks, &visit, error);
    if (status == RS_OK)
        rs_bundle_add(bundle, &cutting.cutouts);
    rs_result_free(&cutting.cutouts);
    RS_VEC_FREE(&ranks);
    return status == RS_OK && rs_result_failed(bundle) ? rs_fail_memory(error) : status;
}

enum rs_status rs_report_write(struct rs_job *job, const struct rs_settings *settings,
                               struct rs_output *out, struct rs_error *error,
                               struct rs_messages *warnings)
{
    bool anonymises = rs_settings_has(settings, "anonymise");
    struct rs_analysis all = every_analysis();
    struct rs_aliases aliases = {0};
    struct rs_result bundle = {0};
    enum rs_status status =
        anonymises ? rs_job_analyze_unnamed(job, &all, settings, error, &bundle, &aliases)
                   : rs_job_analyze(job, &all, settings, error, &bundle);

    rs_messages_append(warnings, &bundle.warnings);
    if (status == RS_OK)
        status = add_cutouts(job, &bundle, error);
    if (status == RS_OK && ((anonymises && !rs_result_anonymise(&bundle, &aliases)) ||
                            !rs_render_report(out, &bundle)))
        status = rs_fail_memory(error);
    rs_aliases_free(&aliases);
    rs_result_free(&bundle);
    return status;
}
