/* job/pipeline/passes.c: sums one rank's step, and reads the shape of its schedule. */
#include "job/pipeline/passes.h"

#include "base/intervals.h"

/* Without step marks, several iterations follow each other. One ends when every pass begun is
 * done and the first microbatch comes round again. */
static size_t first_iteration(const struct rs_slot *slots, size_t count, int64_t *iterations)
{
    const struct rs_slot *first = NULL;
    int64_t in_flight = 0;
    size_t end = count;

    *iterations = 1;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].action == RS_ACTION_FORWARD) {
            if (first && in_flight == 0 && slots[i].microbatch == first->microbatch &&
                slots[i].chunk == first->chunk && ++*iterations == 2)
                end = i;
            first = first ? first : &slots[i];
        }
        in_flight +=
            (slots[i].action == RS_ACTION_FORWARD) - (slots[i].action == RS_ACTION_BACKWARD);
    }
    return end;
}

static void read_shape(const struct rs_slot *slots, size_t count, struct rs_pipeline_step *step)
{
    int64_t forwards = 0, backwards = 0, leading = 0, chunks = 0, backwards_in_a_row = 0;
    int32_t first_microbatch = RS_NONE;
    bool alternates = true;

    count = first_iteration(slots, count, &step->iterations);
    for (size_t i = 0; i < count; i++) {
        if (slots[i].action == RS_ACTION_OVERLAPPED)
            return;
        if (slots[i].action == RS_ACTION_BACKWARD) {
            backwards++;
            backwards_in_a_row++;
        } else if (slots[i].action == RS_ACTION_FORWARD) {
            first_microbatch = forwards++ == 0 ? slots[i].microbatch : first_microbatch;
            /* A microbatch passes each of a rank's virtual stages once. */
            chunks += slots[i].microbatch == first_microbatch;
            leading += backwards == 0;
            alternates &= backwards == 0 || backwards_in_a_row == 1;
            backwards_in_a_row = 0;
        }
    }
    if (forwards == 0)
        return;
    step->chunks = chunks;
    step->microbatches = forwards / chunks;
    step->leading_forwards = leading;
    step->shape = (leading == forwards ? RS_SHAPE_ALL_FORWARD_FIRST : 0) |
                  (alternates ? RS_SHAPE_ALTERNATING : 0) |
                  (forwards == backwards ? RS_SHAPE_WHOLE : 0);
}

static void sum_passes(const struct rs_slot *slots, size_t count, struct rs_pipeline_step *step)
{
    int64_t first_backward_ns = RS_UNKNOWN, last_forward_ns = RS_UNKNOWN;

    for (size_t i = 0; i < count; i++) {
        struct rs_slot slot = slots[i];
        bool overlaps = slot.action == RS_ACTION_OVERLAPPED;
        int64_t *sum_ns = overlaps                            ? &step->overlapped_ns
                          : slot.action == RS_ACTION_FORWARD  ? &step->forward_ns
                          : slot.action == RS_ACTION_BACKWARD ? &step->backward_ns
                                                              : &step->weight_ns;

        if (slot.work_ns == 0)
            continue;
        *sum_ns = rs_add(*sum_ns, slot.work_ns);
        if (overlaps || slot.action == RS_ACTION_BACKWARD)
            first_backward_ns = rs_min(first_backward_ns, slot.start_ns);
        if (overlaps || slot.action == RS_ACTION_FORWARD)
            last_forward_ns = rs_max(last_forward_ns, slot.end_ns);
    }
    /* With no backward pass, as in inference, the steady state is all of the rank's work. */
    step->steady_from_ns = first_backward_ns != RS_UNKNOWN ? first_backward_ns : step->first_ns;
    step->steady_until_ns = rs_max(last_forward_ns, step->steady_from_ns);
}

static int64_t busy_until(const struct rs_work *work, size_t count, int64_t until_ns)
{
    struct rs_cover cover = RS_COVER_EMPTY;

    for (size_t i = 0; i < count && work[i].start_ns < until_ns; i++)
        rs_cover_add(&cover, work[i].start_ns, rs_min(work[i].end_ns, until_ns));
    return cover.length_ns;
}

bool rs_pipeline_step_take(const struct rs_slots *slots, size_t *slot, size_t *work,
                           struct rs_pipeline_step *step)
{
    const struct rs_slot *first_slot = &slots->slots.items[*slot];
    const struct rs_work *first_work = &slots->work.items[*work];
    size_t slot_count = 0, work_count = 0;

    *step = (struct rs_pipeline_step){.step = first_slot->step,
                                      .capture = first_slot->capture,
                                      .first_ns = RS_UNKNOWN,
                                      .last_ns = RS_UNKNOWN,
                                      .microbatches = RS_UNKNOWN,
                                      .chunks = RS_UNKNOWN,
                                      .leading_forwards = RS_UNKNOWN,
                                      .shape = RS_UNKNOWN,
                                      .iterations = 1};
    for (; *slot < slots->slots.count && slots->slots.items[*slot].step == step->step &&
           slots->slots.items[*slot].capture == step->capture;
         ++*slot)
        slot_count++;
    for (; *work < slots->work.count && slots->work.items[*work].step == step->step &&
           slots->work.items[*work].capture == step->capture;
         ++*work) {
        step->first_ns = rs_min(step->first_ns, first_work[work_count].start_ns);
        step->last_ns = rs_max(step->last_ns, first_work[work_count++].end_ns);
    }
    if (work_count == 0)
        return false;
    sum_passes(first_slot, slot_count, step);
    step->busy_ns = busy_until(first_work, work_count, INT64_MAX);
    step->busy_before_ns = busy_until(first_work, work_count, step->steady_from_ns);
    step->busy_steady_ns =
        busy_until(first_work, work_count, step->steady_until_ns) - step->busy_before_ns;
    if (!slots->has_pieces)
        read_shape(first_slot, slot_count, step);
    return true;
}
