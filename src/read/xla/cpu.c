/* read/xla/cpu.c: the operations of CPU devices.
 *
 * One pool of threads serves all devices, and a chain of operations hops from thread to thread. So
 * threads say nothing, and each device gets lanes in their place: the first for its chain, and
 * further ones for what ran beside that. */
#include "read/xla/profile.h"

#include <stdio.h>

enum {
    LANES_MAX = 256
};

/* The instruction, or failing that what its name says. NULL if memory has run out. */
static const struct rs_hlo_op *op_of(struct rs_xla_profile *profile, struct rs_xla_type *type,
                                     const struct rs_xstats *stats)
{
    size_t position = rs_xla_find_op(profile, type, stats);

    if (!position && !type->op) {
        struct rs_hlo_op by_name = RS_HLO_OP_UNKNOWN;

        by_name.role = rs_xla_role(rs_bytes_of(""), rs_xstats_text(stats, RS_XSTAT_HLO_OP));
        type->op = rs_xla_add_op(profile, by_name);
    }
    position = position ? position : type->op;
    return position ? &profile->hlo.ops.items[position - 1] : NULL;
}

void rs_xla_take_cpu_op(struct rs_xla_profile *profile, struct rs_xla_type *type,
                        const struct rs_xevent *event)
{
    const struct rs_xstats *stats = &event->stats;
    const struct rs_hlo_op *op = op_of(profile, type, stats);
    int64_t device = rs_xstats_int(stats, RS_XSTAT_DEVICE);

    /* A loop's event lasts only until its body first leaves the thread. */
    if (!op || op->role.kind == RS_KIND_DEVICE_MARK)
        return;

    /* Its device stands in for its track until the lanes are known. */
    device = device >= 0 && device <= RS_RANK_MAX ? device : 0;

    uint32_t added = rs_xla_add_event(profile, event, type->name, (uint32_t)device, op->role.kind);
    if (added == RS_NO_EVENT)
        return;
    RS_PUSH(&profile->cpu.ops, (struct rs_key){device, event->start_ns, added});
    if (rs_xstats_have(stats, RS_XSTAT_PRODUCER))
        RS_PUSH(&profile->cpu.unended,
                (struct rs_key){rs_xstats_int(stats, RS_XSTAT_PRODUCER), 0, added});
    if (op->role.kind == RS_KIND_COMM_KERNEL && !op->role.only_starts)
        RS_PUSH(&profile->collectives,
                (struct rs_xla_collective){added, (size_t)(op - profile->hlo.ops.items)});
    rs_xla_add_cost(profile, added, (size_t)(op - profile->hlo.ops.items), 1);
    if (profile->whole->events.launch && rs_xstats_have(stats, RS_XSTAT_RUN))
        rs_correlations_add(&profile->runs.work, rs_xstats_int(stats, RS_XSTAT_RUN),
                            event->start_ns, added);
}

void rs_xla_take_cpu_end(struct rs_xla_profile *profile, const struct rs_xevent *event)
{
    rs_keys *unended = &profile->cpu.unended;
    const struct rs_key *last = unended->count ? &unended->items[unended->count - 1] : NULL;
    int64_t id = rs_xstats_int(&event->stats, RS_XSTAT_CONSUMER);

    if (last && last->major == id &&
        event->start_ns <= rs_events_end_ns(&profile->whole->events, last->item))
        unended->count--;
    else
        RS_PUSH(&profile->cpu.ends, (struct rs_key){id, event->start_ns});
}

/* The end is noted only after the operations that waited for it have run on that thread, so the
 * device's next operation is the closer bound. */
static void extend(struct rs_xla_profile *profile, uint32_t op, int64_t noted_end_ns)
{
    const rs_keys *ops = &profile->cpu.ops;
    struct rs_events *events = &profile->whole->events;
    int64_t device = events->track[op], end_ns = rs_events_end_ns(events, op);
    size_t next = rs_keys_count_up_to(ops, device, rs_max(end_ns - 1, events->start_ns[op]));

    if (next < ops->count && ops->items[next].major == device)
        noted_end_ns = rs_min(noted_end_ns, ops->items[next].minor);
    events->dur_ns[op] = rs_max(end_ns, noted_end_ns) - events->start_ns[op];
}

static void end_in_background(struct rs_xla_profile *profile)
{
    struct rs_xla_cpu *cpu = &profile->cpu;

    rs_keys_sort(&cpu->ends);
    for (size_t i = 0; i < cpu->unended.count; i++) {
        const struct rs_key *end =
            rs_keys_last_up_to(&cpu->ends, cpu->unended.items[i].major, INT64_MAX);

        if (end)
            extend(profile, cpu->unended.items[i].item, end->minor);
    }
}

static void add_lane(struct rs_xla_profile *profile, int32_t device, size_t lane)
{
    struct rs_xla_device *listed = rs_xla_device(profile, device);
    char name[32];

    snprintf(name, sizeof name, "lane %zu", lane);
    rs_xla_add_track(profile, &(struct rs_xline){(int64_t)lane, .name = rs_bytes_of(name)}, device);
    /* A CPU's number is its id in the whole job. */
    if (listed)
        listed->id = device;
}

static void assign_lanes(struct rs_xla_profile *profile)
{
    const rs_keys *ops = &profile->cpu.ops;
    struct rs_events *events = &profile->whole->events;
    int64_t free_ns[LANES_MAX];
    size_t lanes = 0, first_track = 0;

    for (size_t i = 0; i < ops->count; i++) {
        struct rs_key op = ops->items[i];
        size_t lane = 0;

        if (i == 0 || op.major != ops->items[i - 1].major) {
            lanes = 0;
            first_track = profile->whole->tracks.count;
        }
        while (lane < lanes && lane + 1 < LANES_MAX && free_ns[lane] > op.minor)
            lane++;
        if (lane == lanes)
            add_lane(profile, (int32_t)op.major, lanes++);
        free_ns[lane] = rs_events_end_ns(events, op.item);
        events->track[op.item] = (uint32_t)(first_track + lane);
    }
}

void rs_xla_settle_cpus(struct rs_xla_profile *profile)
{
    struct rs_xla_cpu *cpu = &profile->cpu;

    rs_keys_sort(&cpu->ops);
    end_in_background(profile);
    assign_lanes(profile);
    profile->whole->failed |= cpu->ops.failed || cpu->unended.failed || cpu->ends.failed;
    RS_VEC_FREE(&cpu->ops);
    RS_VEC_FREE(&cpu->unended);
    RS_VEC_FREE(&cpu->ends);
}
