/* read/xla/ranks.c: numbers devices over the whole job, and says who took part in each collective.
 *
 * A device has a number on its host, an id in the job, and in each program a position. Its rank is
 * the place of its id among those of the largest program, since ids may have gaps. */
#include "read/xla/profile.h"

static rs_keys list_ids(struct rs_xla_profile *profile)
{
    const struct rs_hlo_program *largest = NULL;
    rs_keys ids = {0};

    for (size_t i = 0; i < profile->hlo.programs.count; i++)
        if (!largest || profile->hlo.programs.items[i].devices.count > largest->devices.count)
            largest = &profile->hlo.programs.items[i];
    for (size_t i = 0; largest && i < largest->devices.count; i++)
        RS_PUSH(&ids, (struct rs_key){largest->devices.items[i]});
    rs_keys_sort(&ids);
    profile->whole->failed |= ids.failed;
    return ids;
}

static int32_t rank_of(const struct rs_xla_profile *profile, int64_t id)
{
    const struct rs_key *key = rs_keys_last_up_to(&profile->ids, id, 0);

    if (profile->ranks_are_ids)
        return id >= 0 && id <= RS_RANK_MAX ? (int32_t)id : RS_NONE;
    return key ? (int32_t)(key - profile->ids.items) : RS_NONE;
}

/* A GPU states no id. JAX counts them host by host. */
static void assume_ids(struct rs_xla_profile *profile, int64_t host, const rs_keys *order)
{
    struct rs_tuples seen = {0};
    bool are_stated = true;

    for (size_t i = 0; i < profile->devices.count; i++) {
        int64_t id = profile->devices.items[i].id;

        are_stated &= id != RS_UNKNOWN && ++*rs_tuples_at(&seen, RS_TUPLE(id)) == 1;
    }
    profile->whole->failed |= !rs_tuples_free(&seen);
    profile->ids_are_assumed = !are_stated;
    for (size_t i = 0; !are_stated && i < order->count; i++)
        profile->devices.items[order->items[i].item].id = host * (int64_t)order->count + (int64_t)i;
}

void rs_xla_number_devices(struct rs_xla_profile *profile, struct rs_xla_host host)
{
    struct rs_rank *whole = profile->whole;
    rs_keys order = {0};

    for (uint32_t i = 0; i < profile->devices.count; i++)
        RS_PUSH(&order, (struct rs_key){profile->devices.items[i].number, 0, i});
    rs_keys_sort(&order);
    assume_ids(profile, host.index, &order);
    whole->failed |= order.failed;
    RS_VEC_FREE(&order);

    profile->ids = list_ids(profile);
    for (size_t i = 0; i < profile->devices.count; i++)
        profile->ranks_are_ids |= rank_of(profile, profile->devices.items[i].id) == RS_NONE;
    for (size_t i = 0; i < profile->devices.count; i++)
        profile->devices.items[i].rank = rank_of(profile, profile->devices.items[i].id);
    if (!profile->ranks_are_ids && profile->ids.count > 1)
        whole->world_size = (int32_t)profile->ids.count;
    for (size_t i = 0; profile->ids.count == 0 && i < profile->hlo.ops.count; i++)
        whole->world_size =
            (int32_t)rs_max(whole->world_size, profile->hlo.ops.items[i].device_count);
    profile->ids_are_doubtful = profile->ids_are_assumed &&
                                host.count * (int64_t)profile->devices.count < whole->world_size;
}

/* ---- Collectives ---- */

/* Who shares an instruction with one device. */
struct partners {
    uint32_t group;
    int32_t size;
    bool is_permutation;
    int32_t target, source;
};

struct resolver {
    struct rs_xla_profile *profile;
    RS_VEC(struct partners) found;
    struct rs_tuples by_op;     /* (op, device): a position in `found` plus one */
    struct rs_tuples by_groups; /* (program, grouping, hash, device): the same */
    struct rs_tuples named;     /* (name): the groups that have a row */
    rs_hlo_positions positions;
};

/* A group has no name in XLA, so its members are its name. */
static uint32_t add_group(struct resolver *resolver, const rs_ranges *ranks)
{
    struct rs_rank *whole = resolver->profile->whole;
    uint32_t members = rs_rank_intern_members(whole, ranks);
    struct rs_arena arena = {0};
    uint32_t name = rs_rank_intern(
        whole, rs_bytes_of(rs_arena_printf(&arena, "ranks %s",
                                           rs_strings_get(&whole->strings, members).data)));

    if (++*rs_tuples_at(&resolver->named, RS_TUPLE(name)) == 1)
        RS_PUSH(&whole->groups,
                (struct rs_group){name, 0, members, (int32_t)rs_ranges_length(ranks)});
    whole->failed |= arena.failed;
    rs_arena_free(&arena);
    return name;
}

static int32_t rank_at(const struct rs_xla_profile *profile, const struct rs_hlo_program *program,
                       int64_t position)
{
    return (uint64_t)position < program->devices.count
               ? rank_of(profile, program->devices.items[position])
               : RS_NONE;
}

static void resolve_in_program(struct resolver *resolver, const struct rs_hlo_op *op, int64_t id,
                               struct partners *partners)
{
    struct rs_xla_profile *profile = resolver->profile;
    const struct rs_hlo_program *program = &profile->hlo.programs.items[op->program - 1];
    rs_hlo_positions *positions = &resolver->positions;
    size_t own = 0;

    while (own < program->devices.count && program->devices.items[own] != id)
        own++;
    if (own == program->devices.count)
        return;
    rs_hlo_group(op, (int64_t)own, (int64_t)program->devices.count, positions);
    if (profile->ids_are_doubtful &&
        (op->grouping == RS_HLO_PAIRS || positions->count != profile->ids.count)) {
        partners->size = op->grouping != RS_HLO_PAIRS && positions->count > 0
                             ? (int32_t)positions->count
                             : RS_NONE;
        return;
    }
    if (op->grouping == RS_HLO_PAIRS && positions->count == 2) {
        partners->is_permutation = true;
        partners->target = rank_at(profile, program, positions->items[0]);
        partners->source = rank_at(profile, program, positions->items[1]);
        return;
    }

    rs_ranges ranks = {0};
    bool are_known = positions->count > 0;
    for (size_t i = 0; are_known && i < positions->count; i++) {
        int32_t rank = rank_at(profile, program, positions->items[i]);

        are_known = rank != RS_NONE;
        rs_ranges_append(&ranks, rs_max(rank, 0));
    }
    if (are_known) {
        partners->group = add_group(resolver, &ranks);
        partners->size = (int32_t)positions->count;
    }
    RS_VEC_FREE(&ranks);
}

static struct partners resolve(struct resolver *resolver, const struct rs_hlo_op *op, int64_t id)
{
    struct partners partners = {.size = op->group_size};
    int32_t world_size = resolver->profile->whole->world_size;

    if (op->program) {
        resolve_in_program(resolver, op, id, &partners);
    } else if (op->grouping == RS_HLO_ALL_DEVICES && op->device_count == world_size &&
               world_size > 0) {
        rs_ranges all = {0};

        if (RS_PUSH(&all, (struct rs_range){0, world_size - 1, 1}))
            partners.group = add_group(resolver, &all);
        RS_VEC_FREE(&all);
    }
    return partners;
}

/* Thousands of instructions share a few ways of grouping, each as long as the job is large. */
static const struct partners *partners_of(struct resolver *resolver, size_t position,
                                          const struct rs_xla_device *device)
{
    const struct rs_hlo_op *op = &resolver->profile->hlo.ops.items[position];
    int64_t *known = rs_tuples_at(&resolver->by_op, RS_TUPLE((int64_t)position, device->id));

    if (*known == 0) {
        uint64_t hash =
            rs_hash_int(rs_hash_bytes(op->groups.data, op->groups.size), op->group_size);
        int64_t *alike =
            rs_tuples_at(&resolver->by_groups,
                         RS_TUPLE((int64_t)op->program, op->grouping, (int64_t)hash, device->id));

        if (*alike == 0 && RS_PUSH(&resolver->found, resolve(resolver, op, device->id)))
            *alike = (int64_t)resolver->found.count;
        *known = *alike;
    }
    return *known ? &resolver->found.items[*known - 1] : NULL;
}

static void add_comm(struct resolver *resolver, struct rs_xla_collective collective)
{
    struct rs_xla_profile *profile = resolver->profile;
    struct rs_rank *whole = profile->whole;
    const struct rs_hlo_op *op = &profile->hlo.ops.items[collective.op];
    const struct rs_xla_device *device =
        rs_xla_device(profile, rs_rank_device_of(whole, collective.event));
    const struct partners *partners = device ? partners_of(resolver, collective.op, device) : NULL;
    uint32_t launch = whole->events.launch[collective.event];
    struct rs_comm comm = RS_COMM_UNKNOWN;

    if (!partners)
        return;
    comm.event = collective.event;
    comm.op = op->role.op;
    comm.group = partners->group;
    comm.group_size = partners->size;
    comm.dtype = op->dtype ? rs_rank_intern(whole, rs_bytes_of(op->dtype)) : 0;
    comm.in_bytes = op->in_bytes;
    comm.out_bytes = op->out_bytes;
    /* Elsewhere the launch is that of a whole program. */
    if (launch != RS_NO_EVENT && whole->events.kind[launch] == RS_KIND_API)
        comm.called_ns = whole->events.start_ns[launch];
    if (whole->events.bytes)
        whole->events.bytes[comm.event] = comm.in_bytes;
    if (!partners->is_permutation) {
        RS_PUSH(&whole->comms, comm);
        return;
    }
    for (int receives = 0; receives <= 1; receives++) {
        comm.op = receives ? RS_OP_RECV : RS_OP_SEND;
        comm.peer = receives ? partners->source : partners->target;
        if (comm.peer != RS_NONE && comm.peer != device->rank)
            RS_PUSH(&whole->comms, comm);
    }
}

void rs_xla_add_comms(struct rs_xla_profile *profile)
{
    struct rs_rank *whole = profile->whole;
    struct resolver resolver = {profile};
    rs_keys order = {0};

    if (profile->collectives.count > 0)
        whole->facets |= RS_FACET_COMMS | RS_FACET_GROUPS;
    if (!rs_rank_needs(whole, RS_FACET_COMMS))
        return;
    /* A CPU device's collectives lie on many threads. */
    for (uint32_t i = 0; i < profile->collectives.count; i++) {
        uint32_t event = profile->collectives.items[i].event;

        RS_PUSH(&order,
                (struct rs_key){rs_rank_device_of(whole, event), whole->events.start_ns[event], i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        add_comm(&resolver, profile->collectives.items[order.items[i].item]);
    whole->failed |= order.failed || resolver.found.failed || resolver.positions.failed;
    whole->failed |= !rs_tuples_free(&resolver.by_op);
    whole->failed |= !rs_tuples_free(&resolver.by_groups);
    whole->failed |= !rs_tuples_free(&resolver.named);
    RS_VEC_FREE(&order);
    RS_VEC_FREE(&resolver.found);
    RS_VEC_FREE(&resolver.positions);
}
