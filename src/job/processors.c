/* job/processors.c: see processors.h. */
#include "job/processors.h"

enum {
    USES,
    SAMPLES
};

static const struct rs_schema uses_schema = {
    "uses",
    (const struct rs_column[]){{"rank"}, {"allowed", RS_TEXT}, {0}},
};

static const struct rs_schema samples_schema = {
    "samples",
    (const struct rs_column[]){{"rank", RS_INT, .fold = RS_KEY},
                               {"function", RS_TEXT, .fold = RS_KEY},
                               {"site", RS_TEXT, .fold = RS_KEY},
                               {"total_ns", RS_DURATION, .fold = RS_SUM},
                               {0}},
};

const struct rs_processor_use *rs_rank_processor_use(const struct rs_rank *rank)
{
    const struct rs_processor_use *longest = NULL;

    for (size_t i = 0; i < rank->processor_uses.count; i++)
        if (!longest || rank->processor_uses.items[i].span_ns > longest->span_ns)
            longest = &rank->processor_uses.items[i];
    return longest;
}

static enum rs_status processors_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                     struct rs_error *error)
{
    const struct rs_processor_use *use = rs_rank_processor_use(rank);

    (void)error;
    if (use) {
        rs_table_add(mapping->partials[USES],
                     RS_ROW(rs_int(rank->number), rs_text(rs_rank_text(rank, use->allowed))));
        rs_table_add_block(mapping->partials[USES], rank->number, use, sizeof *use);
    }
    for (size_t i = 0; i < rank->site_totals.count; i++) {
        const struct rs_site_total *site = &rank->site_totals.items[i];

        if (site->domain == RS_DOMAIN_SAMPLE)
            rs_table_add(mapping->partials[SAMPLES],
                         RS_ROW(rs_int(rank->number), rs_text(rs_rank_text(rank, site->name)),
                                rs_text(rs_rank_text(rank, site->site)), rs_int(site->total_ns)));
    }
    return RS_OK;
}

static void destroy(void *attachment)
{
    struct rs_job_processors *processors = attachment;

    rs_table_destroy(processors->samples);
    rs_arena_free(&processors->arena);
    free(processors);
}

static enum rs_status processors_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_model *job = rs_job_model_of(finishing->used[0]);
    struct rs_job_processors *processors = calloc(1, sizeof *processors);
    struct rs_table *uses = finishing->partials[USES];

    if (!processors)
        return rs_fail_memory(error);
    finishing->result->attachment = processors;
    finishing->result->destroy_attachment = destroy;
    processors->uses = RS_NEW(&processors->arena, struct rs_processor_use, job->member_count);
    processors->allowed = RS_NEW(&processors->arena, const char *, job->member_count);
    processors->samples = finishing->partials[SAMPLES];
    finishing->partials[SAMPLES] = NULL;
    rs_table_sort(processors->samples, "rank");
    rs_table_sort(uses, "rank");
    rs_table_sort_blocks(uses);
    for (size_t row = 0; !processors->arena.failed && row < uses->row_count; row++) {
        const union rs_cell *cells = rs_table_row(uses, row);
        uint32_t member = rs_job_model_member(job, cells[0].number);

        memcpy(&processors->uses[member], uses->blocks.items[row].data, sizeof *processors->uses);
        if (cells[1].text)
            processors->allowed[member] =
                rs_arena_copy(&processors->arena, rs_bytes_of(cells[1].text));
    }
    return processors->arena.failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_job_processors = {
    .name = "job-processors",
    .uses = {&rs_analysis_job},
    .partials = {&uses_schema, &samples_schema},
    .needs = RS_NEED_SITES,
    .map = processors_map,
    .finish = processors_finish,
};
