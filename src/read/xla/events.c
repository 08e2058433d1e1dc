/* read/xla/events.c: what the readers of threads, streams and operations share. */
#include "read/xla/profile.h"

uint32_t rs_xla_add_track(struct rs_xla_profile *profile, const struct rs_xline *line,
                          int32_t device)
{
    struct rs_rank *whole = profile->whole;
    /* A thread's id may be a hash. The export as JSON keeps these bits of it too. */
    struct rs_track track = {rs_rank_intern(whole, line->name), device, (uint32_t)line->id};

    return RS_PUSH(&whole->tracks, track) ? (uint32_t)whole->tracks.count - 1 : UINT32_MAX;
}

struct rs_xla_device *rs_xla_device(struct rs_xla_profile *profile, int32_t number)
{
    int64_t *position = rs_tuples_at(&profile->device_positions, RS_TUPLE(number));

    if (*position == 0 &&
        RS_PUSH(&profile->devices, (struct rs_xla_device){number, RS_UNKNOWN, RS_NONE}))
        *position = (int64_t)profile->devices.count;
    return *position ? &profile->devices.items[*position - 1] : NULL;
}

void rs_xla_forget_devices(struct rs_xla_profile *profile)
{
    profile->devices.count = profile->whole->devices.count = 0;
    profile->whole->failed |= !rs_tuples_free(&profile->device_positions);
}

size_t rs_xla_add_op(struct rs_xla_profile *profile, struct rs_hlo_op op)
{
    return RS_PUSH(&profile->hlo.ops, op) ? profile->hlo.ops.count : 0;
}

size_t rs_xla_find_op(struct rs_xla_profile *profile, struct rs_xla_type *type,
                      const struct rs_xstats *stats)
{
    int64_t program = rs_xstats_int(stats, RS_XSTAT_PROGRAM);
    struct rs_bytes name = rs_xstats_text(stats, RS_XSTAT_HLO_OP);

    if (name.data != type->last_name || program != type->last_program) {
        type->last_program = program;
        type->last_name = name.data;
        type->last_op = name.size > 0 ? rs_hlo_find(&profile->hlo, program, name) : 0;
    }
    return type->last_op;
}
