/* read/recording/view.c: makes one unit's share of a recording look like that of an MPI rank, so
 * that the rest of the reader need not know of seats. */
#include "read/recording/joint.h"

/* ---- Devices ---- */

size_t rs_view_unit(const struct rs_view *view, int32_t device)
{
    size_t owner = 0;

    for (size_t i = 1; view->file && device >= 0 && i < view->file->unit_count; i++)
        if (view->file->units[i].device == device)
            owner = i;
    return owner;
}

bool rs_view_has_device(const struct rs_view *view, int32_t device)
{
    return rs_view_unit(view, device) == view->unit;
}

int32_t rs_view_device(const struct rs_view *view, int32_t device)
{
    return view->file && view->file->devices && device >= 0 && device < RS_JOINT_DEVICES
               ? view->file->devices[device]
               : device;
}

/* The lists point to the recording's own copies, which are ours to change. */
#define EDITABLE(type, pointer) ((struct type *)(pointer))

static void keep_totals(struct rs_view *view, struct rs_recording *recording)
{
    size_t kept = 0;

    view->totals =
        RS_NEW(&recording->arena, const struct rs_rec_total *, recording->totals.count + 1);
    for (size_t i = 0; view->totals && i < recording->totals.count; i++) {
        struct rs_rec_total *row = EDITABLE(rs_rec_total, recording->totals.items[i]);

        view->totals[view->total_count++] = row;
        if (!rs_view_has_device(view, row->device >= 0 ? row->device : row->to_device))
            continue;
        row->device = rs_view_device(view, row->device);
        row->to_device = rs_view_device(view, row->to_device);
        recording->totals.items[kept++] = row;
    }
    recording->totals.count = kept;
}

/* Both the CUDA and the NCCL back end describe a GPU. */
static void keep_devices(const struct rs_view *view, struct rs_recording *recording)
{
    bool is_kept[RS_JOINT_DEVICES] = {0};
    size_t kept = 0;

    for (size_t i = 0; i < recording->devices.count; i++) {
        struct rs_rec_device *device = EDITABLE(rs_rec_device, recording->devices.items[i]);

        if (device->device < 0 || device->device >= RS_JOINT_DEVICES || is_kept[device->device] ||
            !rs_view_has_device(view, device->device))
            continue;
        is_kept[device->device] = true;
        device->device = rs_view_device(view, device->device);
        recording->devices.items[kept++] = device;
    }
    recording->devices.count = kept;
}

/* ---- Seats ---- */

static int compare_seats(const void *a, const void *b)
{
    return rs_compare(((const struct rs_view_seat *)a)->stored->group,
                      ((const struct rs_view_seat *)b)->stored->group);
}

/* Any seat of the process; its `group` is NULL unless it is this unit's. */
static const struct rs_view_seat *any_seat(const struct rs_view *view, uint32_t group)
{
    struct rs_view_seat wanted = {&(struct rs_rec_seat){.group = group}};

    return view->seat_count
               ? bsearch(&wanted, view->seats, view->seat_count, sizeof wanted, compare_seats)
               : NULL;
}

const struct rs_view_seat *rs_view_seat(const struct rs_view *view, uint32_t group)
{
    const struct rs_view_seat *seat = any_seat(view, group);

    return seat && seat->group ? seat : NULL;
}

int32_t rs_view_seat_device(const struct rs_view *view, uint32_t group)
{
    const struct rs_view_seat *seat = any_seat(view, group);

    return seat ? seat->stored->device : RS_REC_NONE;
}

static bool is_elsewhere(const struct rs_view *view, uint32_t group)
{
    return any_seat(view, group) ? !rs_view_seat(view, group) : view->unit > 0;
}

/* NULL also for a seat that a running process took after the survey. */
static const struct rs_joint_group *own_group(const struct rs_view *view,
                                              const struct rs_rec_seat *stored)
{
    const struct rs_joint_group *group = rs_joint_group(view->file->joint, stored->id);
    const struct rs_joint_seat *seat = group ? rs_joint_seat(group, stored->rank) : NULL;

    return seat && seat->unit->rank == view->file->units[view->unit].rank ? group : NULL;
}

/* Unknown members still give the size. */
static uint32_t add_members(struct rs_recording *recording, const struct rs_joint_group *group)
{
    struct rs_rec_members *unknown =
        rs_arena_array(&recording->arena, 1, sizeof *unknown + sizeof *unknown->runs);

    if (!unknown || (recording->members.count == 0 && !RS_PUSH(&recording->members, NULL)))
        return 0;
    unknown->runs[unknown->run_count++] = (struct rs_rec_run){RS_REC_NONE, 0, group->size};
    return RS_PUSH(&recording->members, group->members ? group->members : unknown)
               ? (uint32_t)recording->members.count - 1
               : 0;
}

static void list_seats(struct rs_view *view, struct rs_recording *recording)
{
    view->seats = RS_NEW(&recording->arena, struct rs_view_seat, recording->seats.count + 1);
    if (!view->seats)
        return;
    for (size_t i = 0; i < recording->seats.count; i++) {
        const struct rs_joint_group *group = own_group(view, recording->seats.items[i]);

        view->seats[view->seat_count++] = (struct rs_view_seat){
            recording->seats.items[i], group, group ? add_members(recording, group) : 0};
    }
    qsort(view->seats, view->seat_count, sizeof *view->seats, compare_seats);
}

static void translate(const struct rs_view *view, uint32_t group, int32_t *peer)
{
    const struct rs_view_seat *seat = any_seat(view, group);

    if (seat)
        *peer = seat->group ? rs_joint_rank(seat->group, *peer) : RS_REC_NONE;
}

static void keep_groups(const struct rs_view *view, struct rs_recording *recording)
{
    size_t kept = 0;

    for (size_t i = 0; i < recording->groups.count; i++) {
        struct rs_rec_group *group = EDITABLE(rs_rec_group, recording->groups.items[i]);
        const struct rs_view_seat *seat = rs_view_seat(view, group->number);

        if (is_elsewhere(view, group->number))
            continue;
        if (seat)
            group->members = seat->members;
        for (size_t at = 0; at < RS_REC_RECENT_COLLECTIVES; at++)
            translate(view, group->number, &group->recent[at].root);
        recording->groups.items[kept++] = group;
    }
    recording->groups.count = kept;
}

/* Every unit keeps the threads, since one of them may wait for all. */
static void keep_waits(const struct rs_view *view, struct rs_recording *recording)
{
    size_t kept = 0;

    for (size_t i = 0; i < recording->requests.count; i++) {
        struct rs_rec_request *request = EDITABLE(rs_rec_request, recording->requests.items[i]);

        translate(view, request->group, &request->peer);
        if (!is_elsewhere(view, request->group))
            recording->requests.items[kept++] = request;
    }
    recording->requests.count = kept;
    for (size_t i = 0; i < recording->threads.count; i++) {
        struct rs_rec_thread *thread = EDITABLE(rs_rec_thread, recording->threads.items[i]);

        translate(view, thread->group, &thread->peer);
    }
}

/* ---- Operations ---- */

uint64_t rs_view_input_bytes(const struct rs_view_seat *seat, uint32_t op, int32_t root,
                             uint64_t bytes)
{
    if (op == RS_REC_OP_SCATTER && root != seat->stored->rank)
        return 0;
    if (rs_rec_has_pieces(op) && __builtin_mul_overflow(bytes, (uint64_t)seat->group->size, &bytes))
        return UINT64_MAX;
    return bytes;
}

#define ADD_COPY(recording, list, type, ...)                             \
    do {                                                                 \
        struct type *copy = RS_NEW(&(recording)->arena, struct type, 1); \
        if (copy) {                                                      \
            *copy = (struct type){__VA_ARGS__};                          \
            RS_PUSH(&(recording)->list, copy);                           \
        }                                                                \
    } while (0)

static void add_sums(const struct rs_view_seat *seat, const struct rs_rec_operations *sum,
                     struct rs_recording *recording)
{
    uint64_t bytes = rs_view_input_bytes(seat, sum->op, sum->peer, sum->bytes);
    int32_t peer = rs_joint_rank(seat->group, sum->peer);
    double ticks = (double)sum->total_ns / recording->ns_per_tick + 0.5;
    bool is_timed = sum->timed_count == sum->count && ticks < (double)INT64_MAX;

    if (rs_rec_has_peer(sum->op))
        ADD_COPY(recording, links, rs_rec_link, .count = sum->count, .bytes = bytes,
                 .backend = seat->stored->backend, .op = sum->op, .peer = peer);
    else
        ADD_COPY(recording, collectives, rs_rec_collective, .count = sum->count, .bytes = bytes,
                 .ticks = is_timed ? (uint64_t)ticks : RS_UNTIMED, .backend = seat->stored->backend,
                 .op = sum->op, .members = seat->members, .root = peer);
}

static void add_operations(struct rs_view *view, struct rs_recording *recording)
{
    bool has_kernels = false;

    for (size_t i = 0; i < recording->totals.count; i++)
        has_kernels |= recording->totals.items[i]->measure == RS_REC_KERNEL_NS;
    for (size_t i = 0; i < recording->operations.count; i++) {
        const struct rs_rec_operations *sum = recording->operations.items[i];
        const struct rs_view_seat *seat = rs_view_seat(view, sum->group);

        if (!seat || sum->count == 0)
            continue;
        add_sums(seat, sum, recording);
        /* Otherwise the kernels that ran them are in the totals already. */
        if (has_kernels || sum->timed_count == 0)
            continue;
        view->has_only_operations = true;
        ADD_COPY(recording, totals, rs_rec_total, .count = sum->timed_count, .total = sum->total_ns,
                 .min = sum->min_ns, .max = sum->max_ns, .name = sum->name,
                 .backend = seat->stored->backend, .measure = RS_REC_KERNEL_NS,
                 .device = (int32_t)rs_max(rs_view_device(view, seat->stored->device), 0),
                 .first_ns = sum->first_ns, .last_ns = sum->last_ns);
    }
}

bool rs_view_apply(struct rs_view *view, struct rs_recording *recording)
{
    const struct rs_joint_file *file = view->file;
    struct rs_rec_header *header = &recording->header;

    if (file->units[view->unit].rank != RS_NONE) {
        header->rank = file->units[view->unit].rank;
        header->world_size = (int32_t)rs_max(header->world_size, file->joint->world_size);
    }
    if (recording->seats.count > 0)
        header->flags |= RS_REC_FLAG_RUNTIME_RANK;
    if (view->unit > 0)
        recording->links.count = recording->collectives.count = recording->samples.count =
            recording->files.count = 0;
    keep_totals(view, recording);
    keep_devices(view, recording);
    list_seats(view, recording);
    keep_groups(view, recording);
    keep_waits(view, recording);
    add_operations(view, recording);
    return !recording->arena.failed && !recording->members.failed && !recording->links.failed &&
           !recording->collectives.failed && !recording->totals.failed;
}
