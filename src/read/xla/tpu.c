/* read/xla/tpu.c: a TPU's operations. Each type of event is one instruction, and is named by its
 * whole text. */
#include "read/xla/profile.h"

/* `%fusion.3 = ...`, where there is no shorter name. */
static struct rs_bytes instruction_name(const struct rs_xevent_type *type)
{
    struct rs_bytes rest = type->name, name = rest;

    if (!rs_bytes_starts(rest, "%"))
        return type->display_name.size > 0 ? type->display_name : type->name;
    rs_bytes_split(&rest, ' ', &name);
    return rs_bytes_after(name, "%");
}

static void judge(struct rs_xla_profile *profile, const struct rs_xplane *plane, size_t position,
                  struct rs_xla_type *type)
{
    const struct rs_xevent_type *stated = &plane->types.items[position];
    struct rs_bytes name = instruction_name(stated);
    struct rs_hlo_op op = RS_HLO_OP_UNKNOWN;
    struct rs_xstats stats;

    rs_xplane_type_stats(plane, position, &stats);

    struct rs_bytes category = rs_xstats_text(&stats, RS_XSTAT_CATEGORY);
    op.role = rs_xla_role(category, name);
    rs_hlo_parse_text(stated->name, &op);
    if (op.role.kind == RS_KIND_COMM_KERNEL || rs_bytes_starts(category, "async")) {
        size_t known = rs_hlo_find(&profile->hlo, rs_xstats_int(&stats, RS_XSTAT_PROGRAM), name);

        if (known && profile->hlo.ops.items[known - 1].role.kind == RS_KIND_COMM_KERNEL)
            op = profile->hlo.ops.items[known - 1];
    }
    /* A matrix product is a convolution to a TPU, and a custom call states its own cost. */
    if (rs_bytes_contains(category, "convolution") || rs_bytes_contains(category, "custom")) {
        op.flops = rs_xstats_int(&stats, RS_XSTAT_MODEL_FLOPS);
        op.flops = op.flops > 0 ? op.flops : rs_xstats_int(&stats, RS_XSTAT_FLOPS);
    }
    if (rs_bytes_is(category, "loop fusion") || rs_bytes_is(category, "non-fusion elementwise")) {
        op.loop_flops = rs_max(rs_xstats_int(&stats, RS_XSTAT_FLOPS), 0);
        op.loop_bytes = rs_max(rs_xstats_int(&stats, RS_XSTAT_BYTES_ACCESSED), 0);
    }
    type->is_judged = true;
    type->name = rs_rank_intern(profile->whole, name);
    type->op = rs_xla_add_op(profile, op);
}

/* An array in the host's memory has S(5) in its layout. */
static struct rs_copy copy_ends(struct rs_bytes text, uint32_t event, int32_t device)
{
    struct rs_endpoint own = {RS_PLACE_DEVICE, device}, host = {RS_PLACE_HOST, RS_NONE};
    size_t result_size = text.size - rs_bytes_after(text, "-done(").size;
    bool to_host = rs_bytes_contains((struct rs_bytes){text.data, result_size}, "S(5)");
    bool from_host = !to_host && rs_bytes_contains(text, "S(5)");

    return (struct rs_copy){event, from_host ? host : own, to_host ? host : own};
}

static void take_copy(struct rs_rank *whole, const struct rs_hlo_op *op, struct rs_bytes text,
                      uint32_t event)
{
    whole->events.bytes[event] = op->out_bytes;
    if (rs_rank_needs(whole, RS_FACET_COPIES) && rs_bytes_contains(text, "-done("))
        RS_PUSH(&whole->copies, copy_ends(text, event, rs_rank_device_of(whole, event)));
}

void rs_xla_read_operations(struct rs_xla_profile *profile, struct rs_xplane *plane,
                            struct rs_xla_type *types, struct rs_xline *line, int32_t device)
{
    uint32_t track = rs_xla_add_track(profile, line, device);

    for (struct rs_xevent event;
         track != UINT32_MAX && rs_xplane_next_event(plane, line, &event);) {
        struct rs_xla_type *type = &types[event.type];

        if (!type->is_judged)
            judge(profile, plane, event.type, type);
        if (!type->op)
            return;
        rs_xla_count_event(profile, &event);

        const struct rs_hlo_op *op = &profile->hlo.ops.items[type->op - 1];
        uint32_t added = rs_xla_add_event(profile, &event, type->name, track, op->role.kind);
        if (added == RS_NO_EVENT || op->role.only_starts)
            continue;
        if (op->role.kind == RS_KIND_COMM_KERNEL)
            RS_PUSH(&profile->collectives, (struct rs_xla_collective){added, type->op - 1});
        else if (op->role.kind == RS_KIND_COPY && profile->whole->events.bytes)
            take_copy(profile->whole, op, plane->types.items[event.type].name, added);
        else if (op->flops > 0 || op->loop_bytes > 0)
            rs_xla_add_cost(profile, added, type->op - 1, 1);
    }
}
