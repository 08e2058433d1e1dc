/* read/xla/gpu.c: the kernels and copies of a GPU's stream. */
#include "read/names.h"
#include "read/xla/profile.h"

/* The kernels that one execution of an instruction has launched so far. */
struct execution {
    size_t op; /* a position plus one, or 0 */
    uint32_t first, end;
    int64_t kernels_ns;
};

/* A library may run a product as several kernels, which then share its FLOPs by their times. */
static void end_execution(struct rs_xla_profile *profile, struct execution *execution)
{
    const struct rs_events *events = &profile->whole->events;

    for (uint32_t i = execution->first; execution->op && i < execution->end; i++)
        if (events->kind[i] == RS_KIND_KERNEL && execution->kernels_ns > 0)
            rs_xla_add_cost(profile, i, execution->op - 1,
                            (double)events->dur_ns[i] / (double)execution->kernels_ns);
    *execution = (struct execution){0};
}

/* Its first kernel, coming again, starts a new execution. Only a convolution repeats its kernels,
 * for each image of a batch. */
static void join_execution(struct rs_xla_profile *profile, struct execution *execution, size_t op,
                           uint32_t event)
{
    const struct rs_events *events = &profile->whole->events;
    bool continues = op && op == execution->op &&
                     (events->name[event] != events->name[execution->first] ||
                      (profile->hlo.ops.items[op - 1].is_convolution &&
                       events->name[event] != events->name[execution->end - 1]));

    if (!continues) {
        end_execution(profile, execution);
        *execution = (struct execution){op, event};
    }
    execution->end = event + 1;
    execution->kernels_ns = rs_add(execution->kernels_ns, events->dur_ns[event]);
}

static void judge(struct rs_xla_profile *profile, struct rs_bytes name, struct rs_xla_type *type)
{
    struct rs_hlo_op op = RS_HLO_OP_UNKNOWN;

    type->is_judged = true;
    type->name = rs_rank_intern(profile->whole, name);
    type->kind = rs_xla_stream_kind(name);
    if (type->kind == RS_KIND_KERNEL &&
        rs_kernel_is_comm(rs_strings_get(&profile->whole->strings, type->name).data,
                          profile->sink->options, &op.role.op)) {
        op.role.kind = RS_KIND_COMM_KERNEL;
        type->op = rs_xla_add_op(profile, op);
    }
}

/* Its details read `kind_src:pinned kind_dst:device size:4096 dest:0 async:1`. */
static void take_copy(struct rs_rank *whole, uint32_t event, struct rs_bytes details)
{
    struct rs_bytes name = rs_strings_get(&whole->strings, whole->events.name[event]);
    struct rs_bytes size =
        rs_bytes_after(details, rs_bytes_contains(details, "num_bytes:") ? "num_bytes:" : "size:");
    struct rs_bytes destination = rs_bytes_after(details, "dest:");
    int32_t device = rs_rank_device_of(whole, event);
    struct rs_copy copy = {.event = event};

    whole->events.bytes[event] = rs_take_int(&size);
    if (whole->events.kind[event] != RS_KIND_COPY || !rs_rank_needs(whole, RS_FACET_COPIES))
        return;
    rs_copy_ends(name, device, &copy);
    copy.paging = rs_bytes_contains(details, ":pageable") ? RS_PAGING_PAGEABLE
                  : rs_bytes_contains(details, ":pinned") ? RS_PAGING_NONE
                                                          : RS_PAGING_UNKNOWN;

    int64_t peer = rs_take_int(&destination);
    if (rs_bytes_is(name, "MemcpyP2P") && peer >= 0 && peer <= RS_RANK_MAX) {
        copy.source = (struct rs_endpoint){RS_PLACE_DEVICE, device};
        copy.target = (struct rs_endpoint){RS_PLACE_DEVICE, (int32_t)peer};
    }
    RS_PUSH(&whole->copies, copy);
}

/* The instruction decides whether a kernel communicates, and failing that the kernel's name. */
static void take_kernel(struct rs_xla_profile *profile, struct rs_xla_type *type,
                        const struct rs_xstats *stats, uint32_t event, struct execution *execution)
{
    size_t op = rs_xla_find_op(profile, type, stats);
    bool is_collective = op && profile->hlo.ops.items[op - 1].role.kind == RS_KIND_COMM_KERNEL;

    if (is_collective || type->op) {
        profile->whole->events.kind[event] = RS_KIND_COMM_KERNEL;
        RS_PUSH(&profile->collectives,
                (struct rs_xla_collective){event, (is_collective ? op : type->op) - 1});
    } else if (rs_rank_needs(profile->whole, RS_FACET_COSTS)) {
        join_execution(profile, execution, op, event);
    }
}

void rs_xla_read_stream(struct rs_xla_profile *profile, struct rs_xplane *plane,
                        struct rs_xla_type *types, struct rs_xline *line, int32_t device)
{
    struct rs_rank *whole = profile->whole;
    uint32_t track = rs_xla_add_track(profile, line, device);
    struct execution execution = {0};

    for (struct rs_xevent event;
         track != UINT32_MAX && rs_xplane_next_event(plane, line, &event);) {
        struct rs_xla_type *type = &types[event.type];

        if (!type->is_judged)
            judge(profile, plane->types.items[event.type].name, type);
        rs_xla_count_event(profile, &event);

        uint32_t added = rs_xla_add_event(profile, &event, type->name, track, type->kind);
        if (added == RS_NO_EVENT)
            return;
        if (type->kind == RS_KIND_KERNEL)
            take_kernel(profile, type, &event.stats, added, &execution);
        else if (whole->events.bytes)
            take_copy(whole, added, rs_xstats_text(&event.stats, RS_XSTAT_COPY_DETAILS));
        if (whole->events.launch && rs_xstats_have(&event.stats, RS_XSTAT_CORRELATION))
            rs_correlations_add(&profile->launches.work,
                                rs_xstats_int(&event.stats, RS_XSTAT_CORRELATION), event.start_ns,
                                added);
    }
    end_execution(profile, &execution);
}
