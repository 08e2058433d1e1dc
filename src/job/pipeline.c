/* job/pipeline.c: finds the job's pipeline, and gives its members their stages. */
#include "job/assembly.h"

/* A table whose rows are structs of int64_t. */
static void *structs_of(struct rs_table *table, const char *order, struct rs_arena *arena)
{
    union rs_cell *cells = RS_NEW(arena, union rs_cell, table->cells.count);

    rs_table_sort(table, order);
    if (cells && table->row_count > 0)
        memcpy(cells, table->cells.items, table->cells.count * sizeof *cells);
    return cells;
}

void rs_job_model_find_pipeline(struct rs_job_model *job, struct rs_finishing *finishing)
{
    struct rs_job_pipeline *pipeline = &job->pipeline;
    struct rs_table **partials = finishing->partials;

    pipeline->layout.members = structs_of(partials[RS_PIPELINE_MEMBERS], "rank", &job->arena);
    pipeline->steps = structs_of(partials[RS_PIPELINE_STEPS], "rank,capture,step", &job->arena);
    pipeline->chunks = partials[RS_PIPELINE_CHUNKS];
    pipeline->slots = partials[RS_PIPELINE_SLOTS];
    partials[RS_PIPELINE_CHUNKS] = partials[RS_PIPELINE_SLOTS] = NULL;
    if (job->arena.failed)
        return;
    pipeline->layout.count = job->rounding_ns > 0 ? 0 : partials[RS_PIPELINE_MEMBERS]->row_count;
    rs_pipeline_lay_out(&pipeline->layout, &job->arena);
    for (size_t i = 0; i < partials[RS_PIPELINE_STEPS]->row_count; i++)
        if (rs_pipeline_member_of(&pipeline->layout, pipeline->steps[i].rank))
            pipeline->steps[pipeline->step_count++] = pipeline->steps[i];
    pipeline->schedule =
        rs_schedule_name(pipeline->steps, pipeline->step_count, pipeline->layout.stages);
    for (size_t i = 0; i < pipeline->layout.count; i++) {
        const struct rs_pipeline_member *placed = &pipeline->layout.members[i];
        struct rs_member *member = &job->members[rs_job_model_member(job, placed->rank)];

        if (member->stage == RS_NONE || member->replica == RS_NONE) {
            member->stage = (int32_t)rs_max(placed->stage, RS_NONE);
            member->replica = (int32_t)rs_max(placed->replica, RS_NONE);
        }
    }
}
