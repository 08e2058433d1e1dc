/* analyze/owners.c: the operator, annotations, modules or line behind a piece of work. */
#include "analyze/owners.h"

enum rs_status rs_by_choose(const struct rs_settings *settings, enum rs_by last,
                            struct rs_error *error, enum rs_by *by)
{
    const char *words[] = {"op", "module", "line", "annotation", "shape", "site", NULL};
    const char *word = rs_settings_text(settings, "by");
    size_t choice = RS_BY_NOTHING;

    words[last + 1] = NULL;

    enum rs_status status =
        word ? rs_settings_choose("by", rs_bytes_of(word), words, error, &choice) : RS_OK;
    *by = (enum rs_by)choice;
    return status;
}

unsigned rs_by_needs(enum rs_by by)
{
    if (by >= RS_BY_SITE)
        return 0;
    return RS_FACET_CLASSES | (rs_by_uses_stacks(by) ? RS_FACET_STACKS : 0);
}

struct rs_caller rs_owning_caller(const struct rs_callers *callers, enum rs_by by, uint32_t work)
{
    if (by == RS_BY_SHAPE && callers->own.rank->events.shapes[work])
        return (struct rs_caller){&callers->own, work, work, RS_NO_EVENT, true};
    return rs_caller_of(callers, work);
}

/* Of nested annotations with one name, the outermost has the time. */
static void add_annotations(struct rs_threads *threads, uint32_t work, struct rs_owners *owners)
{
    uint32_t event = threads->parent[work];

    for (int level = 0; event != RS_NO_EVENT && level < RS_NESTING_MAX; level++) {
        size_t same = 0;

        if ((event = rs_threads_annotation_of(threads, event)) == RS_NO_EVENT)
            break;
        while (same < owners->count && owners->all[same].name != threads->rank->events.name[event])
            same++;
        if (same < RS_COUNT(owners->all)) {
            owners->all[same] =
                (struct rs_owner){threads->rank, threads->rank->events.name[event], 0, event};
            owners->count += same == owners->count;
        }
    }
}

static void add_frame(struct rs_caller caller, const struct rs_frame *frame,
                      struct rs_owners *owners)
{
    const struct rs_rank *rank = caller.trace->rank;

    caller.op = (uint32_t)(frame - rank->frames.items);
    owners->all[owners->count++] =
        (struct rs_owner){rank, frame->name, frame->function, rs_caller_call(caller)};
}

void rs_owners_of(struct rs_callers *callers, enum rs_by by, uint32_t work,
                  struct rs_owners *owners)
{
    struct rs_caller caller = rs_owning_caller(callers, by, work);
    const struct rs_frame *frame = rs_by_uses_stacks(by) ? rs_caller_frame(caller) : NULL;
    struct rs_modules modules;

    owners->count = 0;
    if (by == RS_BY_ANNOTATION) {
        add_annotations(&callers->own.threads, work, owners);
    } else if (by == RS_BY_MODULE) {
        rs_frame_modules(frame, &modules);
        for (size_t i = 0; i < modules.count; i++)
            add_frame(caller, modules.calls[i], owners);
    } else if (by == RS_BY_LINE) {
        if ((frame = rs_frame_function(frame)))
            add_frame(caller, frame, owners);
    } else {
        owners->all[owners->count++] =
            (struct rs_owner){caller.trace->rank, caller.trace->rank->events.name[caller.op], 0,
                              rs_caller_call(caller)};
    }
    /* Each such piece is a call of its own, and no owner's calls have negative numbers. */
    if (owners->count == 0)
        owners->all[owners->count++] =
            (struct rs_owner){callers->own.rank, 0, 0, -1 - (int64_t)work};
}
