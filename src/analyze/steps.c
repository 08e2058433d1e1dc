/* analyze/steps.c: sets the shares of each rank's main device beside the job's steps. */
#include "analyze/steps.h"

#include "job/shares.h"

enum {
    SHARES = 7
};

/* A rank's shares of one of its steps, or of all if `own_step` is unknown. */
struct row {
    int64_t own_step, on_device, shares_ns[SHARES];
};

/* It ends in the shares. */
static const struct rs_schema steps_schema = {
    "steps",
    (const struct rs_column[]){
        {"step", RS_INT, "step"},
        {"capture", RS_INT},
        {"ranks", RS_COUNTED, "ranks"},
        {"step_ns", RS_DURATION, "time"},
        {"shortest_ns", RS_DURATION, "fastest rank"},
        {"on_device", RS_BOOL},
        {"span_ns", RS_DURATION, "span"},
        {"compute_ns", RS_DURATION, "compute"},
        {"comm_ns", RS_DURATION, "comm"},
        {"overlap_ns", RS_DURATION, "overlap"},
        {"exposed_comm_ns", RS_DURATION, "exposed"},
        {"memory_ns", RS_DURATION, "memory"},
        {"idle_ns", RS_DURATION, "idle"},
        {0},
    },
};

static enum rs_status steps_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    const struct rs_outline *outline = rs_outline_of(rank, mapping);

    if (!outline)
        return rs_fail_memory(error);

    bool per_step = rs_is_measured_by_step(outline, mapping->settings);
    struct rs_shares shares = rs_shares_measure(rank, per_step, RS_UNKNOWN);
    RS_VEC(struct row) rows = {0};
    for (size_t i = 0; i < shares.rows.count; i++) {
        const struct rs_step_total *total = &shares.rows.items[i].total;
        struct row row = {RS_UNKNOWN,
                          total->device != RS_NONE || total->is_summary,
                          {total->span_ns, total->compute_ns, total->comm_ns, total->overlap_ns,
                           total->exposed_comm_ns, total->memory_ns, total->idle_ns}};

        row.own_step =
            per_step ? rs_outline_step_named(outline, total->step, shares.rows.items[i].capture)
                     : RS_UNKNOWN;
        if (total->device == outline->device && row.own_step != RS_NO_BUCKET)
            RS_PUSH(&rows, row);
    }
    rs_table_add_block(mapping->partials[0], rank->number, rows.items,
                       rows.count * sizeof *rows.items);

    bool failed = rows.failed || shares.rows.failed;
    RS_VEC_FREE(&rows);
    RS_VEC_FREE(&shares.rows);
    return failed ? rs_fail_memory(error) : RS_OK;
}

/* Each share has its own count of ranks, since a rank may know only some. */
struct sum {
    int64_t ranks, shortest_ns;
    int64_t knowing[SHARES], shares_ns[SHARES];
};

static void add_shares(struct sum *sum, const struct row *row, bool is_new_rank)
{
    for (size_t i = 0; i < SHARES; i++) {
        sum->knowing[i] += is_new_rank && row->shares_ns[i] != RS_UNKNOWN;
        sum->shares_ns[i] = rs_add(sum->shares_ns[i], row->shares_ns[i]);
    }
}

static void add_member(const struct rs_member *member, const struct rs_table_block *block,
                       bool per_step, bool on_device, struct sum *sums)
{
    const struct row *rows = block->data;
    int64_t whole_ns = RS_UNKNOWN;

    for (size_t i = 0; i < member->step_count; i++) {
        const struct rs_member_step *own = &member->steps[i];

        whole_ns = rs_add(whole_ns, own->end_ns - own->begin_ns);
        if (per_step && own->job_step != RS_NO_BUCKET) {
            struct sum *sum = &sums[own->job_step];

            sum->shortest_ns =
                rs_min(sum->ranks++ ? sum->shortest_ns : RS_UNKNOWN, own->end_ns - own->begin_ns);
        }
    }
    if (!per_step)
        sums->shortest_ns = rs_min(sums->ranks++ ? sums->shortest_ns : RS_UNKNOWN, whole_ns);
    /* A host's shares mean something else than a device's, so the two are not mixed. */
    for (size_t i = 0; i < block->size / sizeof *rows; i++) {
        uint32_t step = !per_step                        ? 0
                        : rows[i].own_step == RS_UNKNOWN ? RS_NO_BUCKET
                                                         : member->steps[rows[i].own_step].job_step;

        if (step != RS_NO_BUCKET && rows[i].on_device == on_device)
            add_shares(&sums[step], &rows[i], i == 0 || rows[i].own_step != rows[i - 1].own_step);
    }
}

static void add_row(struct rs_table *table, struct rs_job_step step, int64_t time_ns,
                    const struct sum *sum, bool on_device)
{
    enum {
        FIRST_SHARE = 6
    };
    union rs_cell cells[FIRST_SHARE + SHARES] = {rs_id(step.number),       rs_id(step.capture),
                                                 rs_int(sum->ranks),       rs_int(time_ns),
                                                 rs_int(sum->shortest_ns), rs_int(on_device)};

    for (size_t i = 0; i < SHARES; i++)
        cells[FIRST_SHARE + i] = rs_int(sum->knowing[i] > 0 && sum->shares_ns[i] != RS_OVERFLOW
                                            ? sum->shares_ns[i] / sum->knowing[i]
                                            : RS_UNKNOWN);
    rs_table_add(table, (struct rs_row){cells, RS_COUNT(cells)});
}

static enum rs_status steps_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_model *job = rs_job_model_of(finishing->used[0]);
    struct rs_table *partial = finishing->partials[0],
                    *table = rs_result_add(finishing->result, &steps_schema);
    bool per_step = job->has_steps && !rs_settings_has(finishing->settings, "whole"),
         on_device = false;
    struct sum *sums = RS_NEW(finishing->scratch, struct sum, job->step_count + 1);
    size_t without_marks = 0;

    if (!table || !sums)
        return rs_fail_memory(error);
    rs_messages_free(&finishing->result->notes);
    rs_table_sort_blocks(partial);
    for (size_t i = 0; i < job->member_count; i++)
        on_device |= partial->blocks.items[i].size > 0 &&
                     ((const struct row *)partial->blocks.items[i].data)->on_device;
    for (size_t i = 0; i < job->member_count; i++) {
        add_member(&job->members[i], &partial->blocks.items[i], per_step, on_device, sums);
        without_marks += per_step && !job->members[i].is_in_steps;
    }
    for (size_t i = 0; per_step && i < job->step_count; i++)
        add_row(table, job->steps[i], job->steps[i].end_ns - job->steps[i].begin_ns, &sums[i],
                on_device);
    if (!per_step && job->member_count > 0)
        add_row(table, (struct rs_job_step){RS_NO_STEP, RS_NONE}, job->time_ns, sums, on_device);
    if (without_marks > 0)
        rs_messages_add(&finishing->result->notes, NULL,
                        "Times of steps leave out %zu rank%s without step marks.", without_marks,
                        rs_plural(without_marks));
    return RS_OK;
}

const struct rs_analysis rs_analysis_steps = {
    .name = "steps",
    .uses = {&rs_analysis_job},
    .partials = {&rs_blocks_schema},
    .needs = RS_OUTLINE_NEEDS,
    .map = steps_map,
    .finish = steps_finish,
};
