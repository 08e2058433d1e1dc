/* model/stacks.c: nests frames, and finds the modules and the function around a moment. */
#include "model/rank.h"

enum {
    /* Ranges that overlap without nesting can make a chain of any length. */
    DEPTH_MAX = 1024
};

static const struct rs_frame *outer_of(const struct rs_frame *frame)
{
    return frame->to_outer ? frame + frame->to_outer : NULL;
}

static const struct rs_frame *forward_of(const struct rs_frame *frame)
{
    return frame->to_forward ? frame + frame->to_forward : NULL;
}

/* Of frames that begin together the longer is outside. */
static int compare_frames(const void *left, const void *right)
{
    const struct rs_frame *a = left, *b = right;

    if (a->track != b->track)
        return rs_compare(a->track, b->track);
    if (a->start_ns != b->start_ns)
        return rs_compare(a->start_ns, b->start_ns);
    if (a->end_ns != b->end_ns)
        return rs_compare(b->end_ns, a->end_ns);
    return a->kind != b->kind ? rs_compare(a->kind, b->kind) : rs_compare(a->name, b->name);
}

void rs_frames_nest(struct rs_rank *part)
{
    struct rs_frame *frames = part->frames.items;
    const struct rs_frame *open = NULL;
    bool is_sorted = true;

    for (size_t i = 1; i < part->frames.count && is_sorted; i++)
        is_sorted = compare_frames(&frames[i - 1], &frames[i]) <= 0;
    if (!is_sorted)
        RS_VEC_SORT(&part->frames, compare_frames);
    for (size_t i = 0; i < part->frames.count; i++) {
        while (open && (open->track != frames[i].track || open->end_ns <= frames[i].start_ns))
            open = outer_of(open);
        frames[i].to_outer = open ? (int32_t)(open - &frames[i]) : 0;
        open = &frames[i];
    }
}

const struct rs_frame *rs_frame_at(const struct rs_rank *rank, uint32_t track, int64_t time_ns)
{
    const struct rs_frame *frames = rank->frames.items;
    size_t low = 0, high = rank->frames.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (frames[middle].track != track ? frames[middle].track < track
                                          : frames[middle].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }

    const struct rs_frame *frame = low && frames[low - 1].track == track ? &frames[low - 1] : NULL;
    for (int depth = 0; frame && depth < DEPTH_MAX; depth++, frame = outer_of(frame))
        if (frame->end_ns > time_ns)
            return frame;
    return NULL;
}

/* The next frame to blame: for a backward pass, where its forward operator ran. */
static const struct rs_frame *cause_of(const struct rs_frame *frame)
{
    return frame->to_forward ? forward_of(frame) : outer_of(frame);
}

static const struct rs_frame *first_of_kind(const struct rs_frame *frame, enum rs_frame_kind kind)
{
    for (int depth = 0; frame && depth < DEPTH_MAX; depth++, frame = cause_of(frame))
        if (frame->kind == kind)
            return frame;
    return NULL;
}

const struct rs_frame *rs_frame_function(const struct rs_frame *frame)
{
    return first_of_kind(frame, RS_FRAME_FUNCTION);
}

uint32_t rs_frame_module(const struct rs_frame *frame)
{
    frame = first_of_kind(frame, RS_FRAME_MODULE);
    return frame ? frame->name : 0;
}

static void add_module(struct rs_modules *modules, const struct rs_frame *call)
{
    size_t same = 0;

    while (same < modules->count && modules->calls[same]->name != call->name)
        same++;
    if (same < RS_MODULES_MAX) {
        modules->calls[same] = call;
        modules->count += same == modules->count;
    }
}

void rs_frame_modules(const struct rs_frame *frame, struct rs_modules *modules)
{
    /* A recomputation runs in the backward pass of whichever operator first needs its results. It
     * lies in that operator's modules only from the recomputed one outwards. */
    uint32_t latest = 0, recomputed = 0;

    modules->count = 0;
    for (int depth = 0; frame && depth < DEPTH_MAX; depth++, frame = cause_of(frame)) {
        if (frame->kind == RS_FRAME_BACKWARD && frame->to_forward)
            recomputed = latest;
        if (frame->kind != RS_FRAME_MODULE)
            continue;
        if (!recomputed)
            add_module(modules, frame);
        if (!recomputed || frame->name == recomputed) {
            latest = frame->name;
            recomputed = 0;
        }
    }
}
