/* job/pipeline/partials.c: maps a rank to its member row, its steps and a few steps' slots. */
#include "job/pipeline/partials.h"

#include "job/pipeline/layout.h"
#include "job/pipeline/passes.h"

/* Slots are kept only for the chart, which shows one of the first steps. */
enum {
    CHARTED_STEPS = 2
};

const struct rs_schema rs_pipeline_members = {
    "members",
    (const struct rs_column[]){{"rank"},
                               {"stage"},
                               {"replica"},
                               {"group_head"},
                               {"stages"},
                               {"previous"},
                               {"lowest_chunk"},
                               {"leading_forwards"},
                               {"leading_a_stage"},
                               {"turn_ns"},
                               {"fits_1f1b"},
                               {"sends_forward"},
                               {"receives_forward"},
                               {"first_step"},
                               {"first_start_ns"},
                               {"first_end_ns"},
                               {"is_inferred"},
                               {"on_device"},
                               {0}},
};

const struct rs_schema rs_pipeline_steps = {
    "steps",
    (const struct rs_column[]){{"rank"},
                               {"step"},
                               {"capture"},
                               {"first_ns"},
                               {"last_ns"},
                               {"steady_from_ns"},
                               {"steady_until_ns"},
                               {"busy_ns"},
                               {"busy_before_ns"},
                               {"busy_steady_ns"},
                               {"forward_ns"},
                               {"backward_ns"},
                               {"weight_ns"},
                               {"overlapped_ns"},
                               {"microbatches"},
                               {"chunks"},
                               {"leading_forwards"},
                               {"shape"},
                               {"iterations"},
                               {0}},
};

const struct rs_schema rs_pipeline_chunks = {
    "chunks",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"chunk", RS_INT, "chunk", RS_KEY},
        {"forward_ns", RS_DURATION, "F", RS_SUM},
        {"backward_ns", RS_DURATION, "B", RS_SUM},
        {"weight_ns", RS_DURATION, "W", RS_SUM},
        {0},
    },
    "Virtual stages",
};

const struct rs_schema rs_pipeline_slots = {
    "slots",
    (const struct rs_column[]){
        {"rank"}, {"step"}, {"action"}, {"microbatch"}, {"chunk"}, {"start_ns"}, {"end_ns"}, {0}},
};

static void add_struct(struct rs_table *table, const void *fields, size_t size)
{
    union rs_cell cells[RS_COLUMNS_MAX];

    memcpy(cells, fields, size);
    rs_table_add(table, (struct rs_row){cells, size / sizeof *cells});
}

static void add_slots(const struct rs_rank *rank, const struct rs_slot *slots, size_t count,
                      bool is_charted, struct rs_mapping *mapping)
{
    for (size_t i = 0; i < count; i++) {
        struct rs_slot slot = slots[i];

        if (slot.work_ns == 0)
            continue;
        if (slot.chunk != RS_NONE)
            rs_table_add(mapping->partials[RS_PIPELINE_CHUNKS],
                         RS_ROW(rs_int(rank->number), rs_int(slot.chunk),
                                rs_int(slot.action == RS_ACTION_FORWARD ? slot.work_ns : 0),
                                rs_int(slot.action == RS_ACTION_BACKWARD ? slot.work_ns : 0),
                                rs_int(slot.action == RS_ACTION_WEIGHT ? slot.work_ns : 0)));
        if (is_charted)
            rs_table_add(mapping->partials[RS_PIPELINE_SLOTS],
                         RS_ROW(rs_int(rank->number), rs_int(slot.step), rs_int(slot.action),
                                rs_id(slot.microbatch), rs_id(slot.chunk), rs_int(slot.start_ns),
                                rs_int(slot.end_ns)));
    }
}

static struct rs_pipeline_member describe(const struct rs_rank *rank, const struct rs_slots *slots)
{
    const struct rs_group *group = rs_pipeline_group(rank);
    struct rs_pipeline_member member = {
        .rank = rank->number,
        .stage = rs_id(rank->stage).number,
        .replica = rs_id(rank->replica).number,
        .group_head = RS_UNKNOWN,
        .stages = RS_UNKNOWN,
        .previous = slots->knows_neighbours ? slots->previous : RS_UNKNOWN,
        .lowest_chunk = RS_UNKNOWN,
        .leading_forwards = RS_UNKNOWN,
        .turn_ns = RS_UNKNOWN,
        .first_start_ns = RS_UNKNOWN,
        .is_inferred = slots->is_inferred,
        .on_device = slots->on_device,
    };

    if (group && member.stage == RS_UNKNOWN) {
        rs_ranges ranks = rs_rank_members(rank, group);

        member.stage = rs_ranges_position(&ranks, rank->number);
        member.group_head = rs_ranges_at(&ranks, 0);
        member.stages = rs_ranges_length(&ranks);
        RS_VEC_FREE(&ranks);
    }
    for (size_t i = 0; i < slots->slots.count; i++) {
        struct rs_slot slot = slots->slots.items[i];

        member.lowest_chunk = rs_min(member.lowest_chunk, rs_id(slot.chunk).number);
        member.receives_forward |= slot.action == RS_ACTION_RECV_FORWARD;
        member.sends_forward |= slot.action == RS_ACTION_SEND_FORWARD;
        if (slot.work_ns > 0 && member.first_start_ns == RS_UNKNOWN) {
            member.first_step = slot.step;
            member.first_start_ns = slot.start_ns;
            member.first_end_ns = slot.end_ns;
        }
    }
    return member;
}

static void take_shape(struct rs_pipeline_member *member, const struct rs_pipeline_step *step,
                       const struct rs_slots *slots)
{
    if (member->leading_forwards != RS_UNKNOWN || step->shape == RS_UNKNOWN ||
        !(step->shape & RS_SHAPE_WHOLE))
        return;

    bool all_forward_first = step->shape & RS_SHAPE_ALL_FORWARD_FIRST;
    bool has_chunks = step->chunks > 1, splits_weights = step->weight_ns > 0;
    int64_t highest_chunk = RS_NONE;

    member->leading_forwards = step->leading_forwards;
    member->fits_1f1b =
        step->shape & RS_SHAPE_ALTERNATING && !all_forward_first && !has_chunks && !splits_weights;
    if (!all_forward_first && !(has_chunks && splits_weights))
        member->leading_a_stage = has_chunks ? 2 : 1;
    if (all_forward_first && !has_chunks)
        member->turn_ns = step->steady_from_ns - step->first_ns;
    /* With virtual stages, the end stages send and receive forward too. */
    member->sends_forward &= !has_chunks;
    member->receives_forward &= !has_chunks;
    for (size_t i = 0; i < slots->slots.count; i++)
        highest_chunk = rs_max(highest_chunk, slots->slots.items[i].chunk);
    /* Interleaving gives a rank every p-th virtual stage. */
    if (has_chunks && !splits_weights && member->stages == RS_UNKNOWN && highest_chunk != RS_NONE &&
        highest_chunk - member->lowest_chunk >= step->chunks)
        member->stages = (highest_chunk - member->lowest_chunk) / (step->chunks - 1);
}

void rs_pipeline_map(const struct rs_rank *rank, const struct rs_slots *slots,
                     struct rs_mapping *mapping)
{
    struct rs_pipeline_member member = describe(rank, slots);
    size_t steps = 0;

    for (size_t slot = 0, work = 0; slot < slots->slots.count;) {
        struct rs_pipeline_step step;
        size_t first = slot;

        if (!rs_pipeline_step_take(slots, &slot, &work, &step))
            continue;
        step.rank = rank->number;
        take_shape(&member, &step, slots);
        add_struct(mapping->partials[RS_PIPELINE_STEPS], &step, sizeof step);
        add_slots(rank, &slots->slots.items[first], slot - first,
                  steps++ < CHARTED_STEPS && step.capture == slots->slots.items[0].capture,
                  mapping);
    }
    if (steps > 0 && member.first_start_ns != RS_UNKNOWN)
        add_struct(mapping->partials[RS_PIPELINE_MEMBERS], &member, sizeof member);
}
