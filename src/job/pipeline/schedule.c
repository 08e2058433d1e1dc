/* job/pipeline/schedule.c: names a schedule by the order of its passes. */
#include "job/pipeline/schedule.h"

#include <math.h>

struct evidence {
    bool has_whole, all_forward_first, all_alternate;
    double forward_ns, backward_ns, weight_ns;
};

/* A step that the capture cut is no evidence, unless all are such. */
static struct evidence gather(const struct rs_pipeline_step *steps, size_t count,
                              struct rs_pipeline_schedule *schedule)
{
    struct evidence evidence = {.all_forward_first = true, .all_alternate = true};

    for (size_t i = 0; i < count; i++)
        evidence.has_whole |= steps[i].shape != RS_UNKNOWN && (steps[i].shape & RS_SHAPE_WHOLE);
    for (size_t i = 0; i < count; i++) {
        const struct rs_pipeline_step *step = &steps[i];

        if (step->shape == RS_UNKNOWN || (evidence.has_whole && !(step->shape & RS_SHAPE_WHOLE)))
            continue;
        evidence.all_forward_first &= (step->shape & RS_SHAPE_ALL_FORWARD_FIRST) != 0;
        evidence.all_alternate &= (step->shape & RS_SHAPE_ALTERNATING) != 0;
        evidence.forward_ns += (double)step->forward_ns;
        evidence.backward_ns += (double)step->backward_ns;
        evidence.weight_ns += (double)step->weight_ns;
        schedule->microbatches = rs_max(schedule->microbatches, step->microbatches);
        schedule->chunks = rs_max(schedule->chunks, step->chunks);
    }
    return evidence;
}

struct rs_pipeline_schedule rs_schedule_name(const struct rs_pipeline_step *steps, size_t count,
                                             int64_t stages)
{
    struct rs_pipeline_schedule schedule = {"other", RS_UNKNOWN, RS_UNKNOWN, NAN};
    struct evidence evidence = gather(steps, count, &schedule);
    double pass_ns = evidence.forward_ns + evidence.backward_ns + evidence.weight_ns;
    /* The wait that each further stage adds, as a part of one microbatch's passes. */
    double wait = 1;

    if (!evidence.has_whole)
        return schedule;
    if (evidence.weight_ns > 0) {
        /* W passes fill the bubble, but not the wait for the first input. */
        schedule.name = "zero-bubble";
        wait = fmax(pass_ns - 2 * evidence.weight_ns, evidence.forward_ns) / pass_ns;
    } else if (schedule.chunks > 1) {
        /* Breadth-first looping runs all forward passes first even with many microbatches. */
        if (evidence.all_forward_first && schedule.microbatches > stages)
            return schedule;
        schedule.name = "interleaved";
    } else if (evidence.all_forward_first || evidence.all_alternate) {
        schedule.name = evidence.all_forward_first ? "gpipe" : "1f1b";
    } else {
        return schedule;
    }
    /* The finer schedules reach their bound only with a microbatch for each stage. */
    if (stages != RS_UNKNOWN &&
        (schedule.microbatches >= stages || (schedule.chunks == 1 && evidence.weight_ns <= 0))) {
        double bubble = (double)(stages - 1) * wait;

        schedule.ideal_bubble_ratio =
            bubble / ((double)(schedule.microbatches * schedule.chunks) + bubble);
    }
    return schedule;
}
