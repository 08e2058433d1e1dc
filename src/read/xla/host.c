/* read/xla/host.c: the events of a host thread. On a CPU these include the devices' operations. */
#include "read/memory.h"
#include "read/xla/profile.h"

struct thread {
    struct rs_xla_profile *profile;
    const struct rs_xline *line;
    uint32_t track; /* UINT32_MAX until it has an event */
};

static void judge(struct rs_xla_profile *profile, const struct rs_xevent_type *stated,
                  struct rs_xla_type *type)
{
    /* TensorFlow shows an operator `dense/MatMul:MatMul` by its type. */
    bool is_operator = stated->display_name.size > 0 && rs_bytes_contains(stated->name, ":") &&
                       !rs_bytes_contains(stated->name, "::");
    struct rs_bytes name = stated->display_name.size > 0 ? stated->display_name : stated->name;

    type->is_judged = true;
    type->is_executor = rs_bytes_starts(name, "ThunkExecutor::");
    type->is_call_on_one_device = rs_bytes_ends(name, "::ExecuteHelperOnSingleDevice");
    type->kind = rs_bytes_starts(name, "$")       ? RS_KIND_PYTHON
                 : rs_bytes_starts(name, "end: ") ? RS_KIND_DROPPED
                 : is_operator                    ? RS_KIND_OP
                                                  : RS_KIND_ANNOTATION;
    if (type->kind == RS_KIND_PYTHON)
        name = rs_bytes_after(name, "$");
    if (type->kind != RS_KIND_DROPPED)
        type->name = rs_rank_intern(profile->whole, name);
}

static uint32_t add_to_thread(struct thread *thread, const struct rs_xevent *event, uint32_t name,
                              enum rs_kind kind)
{
    if (thread->track == UINT32_MAX)
        thread->track = rs_xla_add_track(thread->profile, thread->line, RS_NONE);
    return thread->track == UINT32_MAX
               ? RS_NO_EVENT
               : rs_xla_add_event(thread->profile, event, name, thread->track, kind);
}

/* A GPU's allocator is called GPU_3_bfc. */
static void take_memory(struct rs_xla_profile *profile, const struct rs_xevent *event)
{
    struct rs_bytes allocator = rs_xstats_text(&event->stats, RS_XSTAT_ALLOCATOR);
    struct rs_bytes number = rs_bytes_after(allocator, "GPU_");
    int64_t device = allocator.size ? rs_take_int(&number)
                                    : rs_xstats_int(&event->stats, RS_XSTAT_ALLOCATOR_DEVICE);
    int64_t bytes = rs_xstats_int(&event->stats, RS_XSTAT_ALLOCATED);

    if (device < 0 || device > RS_RANK_MAX || bytes < 0)
        return;
    profile->whole->facets |= RS_FACET_MEMORY;
    rs_memory_add_use(profile->whole, (struct rs_memory_use){(int32_t)device, event->start_ns,
                                                             bytes, RS_UNKNOWN, RS_UNKNOWN});
}

static void take_range(struct thread *thread, const struct rs_xla_type *type,
                       const struct rs_xevent *event)
{
    struct rs_xla_profile *profile = thread->profile;
    const struct rs_xstats *stats = &event->stats;
    bool is_call = rs_xstats_have(stats, RS_XSTAT_CORRELATION);
    uint32_t added = add_to_thread(thread, event, type->name, is_call ? RS_KIND_API : type->kind);
    int64_t step = rs_xstats_int(stats, RS_XSTAT_STEP);

    if (step >= 0 && step <= INT32_MAX)
        RS_PUSH(&profile->whole->steps,
                (struct rs_step){(int32_t)step, event->start_ns, event->start_ns + event->dur_ns});
    if (added == RS_NO_EVENT || !profile->whole->events.launch)
        return;
    if (is_call)
        rs_correlations_add(&profile->launches.calls, rs_xstats_int(stats, RS_XSTAT_CORRELATION),
                            event->start_ns, added);
    else if (rs_xstats_have(stats, RS_XSTAT_RUN) && !rs_xstats_have(stats, RS_XSTAT_CONSUMER) &&
             !type->is_executor)
        rs_correlations_add(&profile->runs.calls, rs_xstats_int(stats, RS_XSTAT_RUN),
                            event->start_ns, added);
    else if (type->is_call_on_one_device && !profile->has_accelerators)
        RS_PUSH(&profile->calls_without_id,
                (struct rs_key){thread->line->id, event->start_ns, added});
    if (profile->has_accelerators)
        rs_xla_note_handovers(profile, stats, added);
}

void rs_xla_read_thread(struct rs_xla_profile *profile, struct rs_xplane *plane,
                        struct rs_xla_type *types, struct rs_xline *line)
{
    struct thread thread = {profile, line, UINT32_MAX};

    for (struct rs_xevent event; rs_xplane_next_event(plane, line, &event);) {
        struct rs_xla_type *type = &types[event.type];
        const struct rs_xstats *stats = &event.stats;

        if (!type->is_judged)
            judge(profile, &plane->types.items[event.type], type);
        rs_xla_count_event(profile, &event);
        if (rs_xstats_have(stats, RS_XSTAT_ALLOCATED))
            take_memory(profile, &event);
        if (rs_xstats_have(stats, RS_XSTAT_RUN) && !profile->has_accelerators &&
            (type->is_executor || rs_xstats_have(stats, RS_XSTAT_HLO_OP)))
            rs_xla_note_run(profile, line, &event);
        if (type->kind == RS_KIND_DROPPED)
            rs_xla_take_cpu_end(profile, &event);
        else if (rs_xstats_have(stats, RS_XSTAT_HLO_OP) && !profile->has_accelerators)
            rs_xla_take_cpu_op(profile, type, &event);
        else if (event.dur_ns == 0 && rs_rank_needs(profile->whole, RS_NEED_INSTANTS))
            add_to_thread(&thread, &event, type->name, RS_KIND_INSTANT);
        else if (event.dur_ns > 0 &&
                 (type->kind != RS_KIND_PYTHON || rs_rank_needs(profile->whole, RS_NEED_PYTHON)))
            take_range(&thread, type, &event);
    }
}
