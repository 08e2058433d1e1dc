/* read/xla/groups.c: which devices share a collective, in each of XLA's ways of saying so. */
#include "read/xla/hlo.h"

/* The numbers of the fields. */
enum {
    LIST_GROUPS = 1,
    INSTRUCTION_GROUPS = 49,
    INSTRUCTION_PAIRS = 52,
    GROUP_IDS = 1,
    PAIR_SOURCE = 1,
    PAIR_TARGET = 2,
    IOTA_GROUP_SIZE = 2,
    IOTA_SIZES = 3,
    IOTA_ORDER = 4,
    MESH_LIST_MESH = 1,
    MESH_LIST_AXES = 2,
    MESH_AXES = 1,
    MESH_IDS = 2,
    MESH_TRANSFORM = 3,
    AXIS_SIZE = 2,
    TRANSFORM_SIZES = 1,
    TRANSFORM_ORDER = 2,
    REFERENCE_AXIS = 1,
    REFERENCE_PART = 2,
    PART_BEFORE = 1,
    PART_SIZE = 2,
};

enum {
    AXES_MAX = 16
};

static void find_listed(struct rs_bytes message, uint64_t number, int64_t position,
                        rs_hlo_positions *members)
{
    struct rs_proto groups = rs_proto_enter(message);

    for (struct rs_proto_field group; rs_proto_next_of(&groups, number, &group);) {
        struct rs_proto_numbers ids = rs_proto_numbers_of(group.bytes, GROUP_IDS);
        bool is_member = false;

        for (int64_t id; rs_proto_next_number(&ids, &id) && RS_PUSH(members, id);)
            is_member |= id == position;
        if (is_member)
            return;
        members->count = 0;
    }
}

static void find_pair(struct rs_bytes instruction, int64_t position, rs_hlo_positions *members)
{
    struct rs_proto pairs = rs_proto_enter(instruction);
    int64_t target = RS_NONE, source = RS_NONE;

    for (struct rs_proto_field pair; rs_proto_next_of(&pairs, INSTRUCTION_PAIRS, &pair);) {
        int64_t from = rs_proto_get(pair.bytes, PAIR_SOURCE).value;
        int64_t to = rs_proto_get(pair.bytes, PAIR_TARGET).value;

        target = from == position ? to : target;
        source = to == position ? from : source;
    }
    RS_PUSH(members, target);
    RS_PUSH(members, source);
}

/* A way through an array of positions: how many steps of what length, the slowest first. */
struct axes {
    size_t count;
    int64_t sizes[AXES_MAX], strides[AXES_MAX];
};

/* False unless the sizes multiply to `count`. */
static bool set_strides(struct axes *axes, int64_t count)
{
    int64_t stride = 1;

    if (axes->count > AXES_MAX)
        return false;
    for (size_t i = axes->count; i-- > 0;) {
        if (axes->sizes[i] < 1 || axes->sizes[i] > count / stride)
            return false;
        axes->strides[i] = stride;
        stride *= axes->sizes[i];
    }
    return stride == count;
}

static int64_t walk(const struct axes *axes, int64_t steps)
{
    int64_t position = 0;

    for (size_t i = axes->count; i-- > 0; steps /= axes->sizes[i])
        position += steps % axes->sizes[i] * axes->strides[i];
    return position;
}

/* The numbers below `count`, reshaped and then transposed. */
static void list_iota(struct rs_bytes message, uint64_t sizes_field, uint64_t order_field,
                      int64_t count, rs_hlo_positions *all)
{
    struct axes plain, turned;
    int64_t order[AXES_MAX];

    plain.count = turned.count = rs_proto_get_numbers(message, sizes_field, plain.sizes, AXES_MAX);
    if (!set_strides(&plain, count) ||
        rs_proto_get_numbers(message, order_field, order, AXES_MAX) != plain.count)
        return;
    for (size_t i = 0; i < plain.count; i++) {
        if ((uint64_t)order[i] >= plain.count)
            return;
        turned.sizes[i] = plain.sizes[order[i]];
        turned.strides[i] = plain.strides[order[i]];
    }
    for (int64_t i = 0; i < count; i++)
        RS_PUSH(all, walk(&turned, i));
}

static int64_t place_of(const rs_hlo_positions *all, int64_t position)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i] == position)
            return (int64_t)i;
    return RS_NONE;
}

static void find_in_iota(struct rs_bytes list, int64_t position, int64_t count,
                         rs_hlo_positions *all, rs_hlo_positions *members)
{
    int64_t size = rs_proto_get(list, IOTA_GROUP_SIZE).value;

    list_iota(list, IOTA_SIZES, IOTA_ORDER, count, all);

    int64_t place = place_of(all, position);
    for (int64_t i = 0; place != RS_NONE && i < size && all->count % (size_t)size == 0; i++)
        RS_PUSH(members, all->items[place / size * size + i]);
}

static void list_mesh(struct rs_bytes mesh, int64_t count, rs_hlo_positions *all)
{
    struct rs_proto_numbers ids = rs_proto_numbers_of(mesh, MESH_IDS);
    struct rs_bytes transform = rs_proto_get(mesh, MESH_TRANSFORM).bytes;

    for (int64_t id; rs_proto_next_number(&ids, &id);)
        RS_PUSH(all, id);
    if (all->count == 0 && transform.size > 0)
        list_iota(transform, TRANSFORM_SIZES, TRANSFORM_ORDER, count, all);
    else if (all->count == 0)
        for (int64_t i = 0; i < count; i++)
            RS_PUSH(all, i);
}

/* A group runs along some axes of a mesh, or along parts of them. */
static bool choose_axes(struct rs_bytes list, const struct axes *mesh, struct axes *chosen)
{
    struct rs_proto references = rs_proto_enter(list);

    chosen->count = 0;
    for (struct rs_proto_field field; rs_proto_next_of(&references, MESH_LIST_AXES, &field);) {
        uint64_t axis = (uint64_t)rs_proto_get(field.bytes, REFERENCE_AXIS).value;
        struct rs_bytes part = rs_proto_get(field.bytes, REFERENCE_PART).bytes;

        if (axis >= mesh->count || chosen->count == AXES_MAX)
            return false;

        int64_t size = part.size ? rs_proto_get(part, PART_SIZE).value : mesh->sizes[axis];
        int64_t before = part.size ? rs_proto_get(part, PART_BEFORE).value : 1;
        if (size < 1 || before < 1 || size > mesh->sizes[axis] / before)
            return false;
        chosen->sizes[chosen->count] = size;
        chosen->strides[chosen->count++] =
            mesh->strides[axis] * (mesh->sizes[axis] / before / size);
    }
    return true;
}

static void find_in_mesh(struct rs_bytes list, int64_t position, int64_t count,
                         rs_hlo_positions *all, rs_hlo_positions *members)
{
    struct rs_bytes message = rs_proto_get(list, MESH_LIST_MESH).bytes;
    struct rs_proto fields = rs_proto_enter(message);
    struct axes mesh = {0}, chosen;

    for (struct rs_proto_field axis;
         mesh.count < AXES_MAX && rs_proto_next_of(&fields, MESH_AXES, &axis);)
        mesh.sizes[mesh.count++] = rs_proto_get(axis.bytes, AXIS_SIZE).value;
    list_mesh(message, count, all);

    int64_t place = place_of(all, position), first = place, size = 1;
    if (place == RS_NONE || !set_strides(&mesh, (int64_t)all->count) ||
        !choose_axes(list, &mesh, &chosen))
        return;
    for (size_t i = 0; i < chosen.count && size <= count; i++) {
        first -= place / chosen.strides[i] % chosen.sizes[i] * chosen.strides[i];
        size *= chosen.sizes[i];
    }
    for (int64_t i = 0; size <= count && i < size; i++) {
        uint64_t member = (uint64_t)(first + walk(&chosen, i));

        RS_PUSH(members, member < all->count ? all->items[member] : RS_NONE);
    }
}

void rs_hlo_group(const struct rs_hlo_op *op, int64_t position, int64_t count,
                  rs_hlo_positions *members)
{
    rs_hlo_positions all = {0};

    members->count = 0;
    if (op->grouping == RS_HLO_LISTED || op->grouping == RS_HLO_LISTED_OLD)
        find_listed(op->groups, op->grouping == RS_HLO_LISTED ? LIST_GROUPS : INSTRUCTION_GROUPS,
                    position, members);
    else if (op->grouping == RS_HLO_IOTA)
        find_in_iota(op->groups, position, count, &all, members);
    else if (op->grouping == RS_HLO_MESH)
        find_in_mesh(op->groups, position, count, &all, members);
    else if (op->grouping == RS_HLO_PAIRS)
        find_pair(op->groups, position, members);
    for (int64_t i = 0; op->grouping == RS_HLO_ALL_DEVICES && i < count; i++)
        RS_PUSH(members, i);
    members->failed |= all.failed;
    RS_VEC_FREE(&all);
}
