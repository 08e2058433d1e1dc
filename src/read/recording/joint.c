/* read/recording/joint.c: gathers the seats of all files into groups, and numbers the ranks. */
#include "read/recording/joint.h"

#include "base/sort.h"

/* Far above the GPUs of a host. It bounds the work for a damaged file. */
enum {
    MAX_UNITS = 64
};

struct survey {
    struct rs_arena *arena;
    struct rs_joint *joint;
    RS_VEC(struct rs_joint_seat) seats;
    RS_VEC(struct rs_joint_gpu) gpus;
    struct rs_strings strings;
    int64_t stated_size; /* by launchers and MPI */
    int64_t free_rank;
};

/* ---- One file ---- */

static bool is_possible(const struct rs_rec_seat *seat)
{
    return seat->rank >= 0 && seat->rank < RS_RANK_MAX && seat->size <= RS_RANK_MAX &&
           (seat->size < 0 || seat->rank < seat->size);
}

/* The unit for a device, made if it is new. */
static struct rs_joint_unit *unit_on(struct rs_joint_file *file, int32_t device)
{
    for (size_t i = 0; i < file->unit_count; i++)
        if (file->units[i].device == device)
            return &file->units[i];
    if (file->unit_count == MAX_UNITS)
        return NULL;
    file->units[file->unit_count] = (struct rs_joint_unit){RS_NONE, device};
    return &file->units[file->unit_count++];
}

static void take_seats(struct survey *survey, const struct rs_recording *recording,
                       struct rs_joint_file *file)
{
    rs_keys order = {0};
    bool splits = false;

    for (uint32_t i = 0; i < recording->seats.count; i++)
        if (is_possible(recording->seats.items[i]))
            RS_PUSH(&order, (struct rs_key){(int64_t)recording->seats.items[i]->id,
                                            recording->seats.items[i]->rank, i});
    rs_keys_sort(&order);
    for (size_t i = 1; i < order.count; i++)
        splits |= order.items[i].major == order.items[i - 1].major &&
                  order.items[i].minor != order.items[i - 1].minor;
    file->units = RS_NEW(survey->arena, struct rs_joint_unit, splits ? MAX_UNITS : 1);
    if (file->units && !splits)
        unit_on(file, RS_NONE);
    for (size_t i = 0, first = 0; file->units && i < order.count; i++) {
        const struct rs_rec_seat *seat = recording->seats.items[order.items[i].item];

        first = order.items[i].major == order.items[first].major ? first : i;
        /* Without devices, the nth seat of each group is taken to be the same GPU. */
        int32_t device = seat->device >= 0 ? seat->device : -1 - (int32_t)(i - first);
        struct rs_joint_unit *unit = splits ? unit_on(file, device) : file->units;
        if (unit)
            RS_PUSH(&survey->seats,
                    (struct rs_joint_seat){seat->id, seat->rank, seat->size, seat->group, unit});
    }
    survey->seats.failed |= order.failed;
    RS_VEC_FREE(&order);
}

static void take_gpus(struct survey *survey, const struct rs_recording *recording,
                      struct rs_joint_file *file)
{
    uint32_t host = rs_strings_intern(&survey->strings, rs_bytes_of(recording->header.host));

    for (size_t i = 0; i < recording->devices.count; i++) {
        const struct rs_rec_device *device = recording->devices.items[i];
        const char *uuid = rs_recording_name(recording, device->uuid);

        if (uuid && strncmp(uuid, "GPU-", 4) == 0 && device->device >= 0 &&
            device->device < RS_JOINT_DEVICES)
            RS_PUSH(&survey->gpus, (struct rs_joint_gpu){
                                       host, rs_strings_intern(&survey->strings, rs_bytes_of(uuid)),
                                       device->device, file});
    }
}

static void take_file(struct survey *survey, struct rs_input *input)
{
    struct rs_joint_file *file = RS_NEW(survey->arena, struct rs_joint_file, 1);
    struct rs_file uncounted = input->file;
    struct rs_recording recording;
    struct rs_error error;

    uncounted.progress_bytes = NULL;
    if (rs_recording_read(&uncounted, &error, &recording) == RS_OK && file) {
        const struct rs_rec_header *header = &recording.header;

        file->joint = survey->joint;
        take_seats(survey, &recording, file);
        if (file->unit_count > 0) {
            take_gpus(survey, &recording, file);
            input->shared = file;
        }
        if (file->unit_count > 0 && header->rank >= 0 && header->rank <= RS_RANK_MAX) {
            file->units[0].rank = header->rank;
            survey->stated_size = rs_max(survey->stated_size, header->world_size);
            survey->free_rank = rs_max(survey->free_rank, header->rank + 1);
        }
    }
    rs_recording_free(&recording);
}

/* ---- Groups ---- */

static int compare_seats(const void *first, const void *second)
{
    const struct rs_joint_seat *a = first, *b = second;

    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return rs_compare(a->position, b->position);
}

/* Old plugins state no size, so the highest position gives it. */
static struct rs_joint_group *form_groups(struct survey *survey)
{
    size_t count = survey->seats.count;
    struct rs_joint_seat *seats = RS_NEW(survey->arena, struct rs_joint_seat, count + 1);
    struct rs_joint_group *groups = RS_NEW(survey->arena, struct rs_joint_group, count + 1);
    struct rs_joint *joint = survey->joint;

    RS_VEC_SORT(&survey->seats, compare_seats);
    for (size_t i = 0; seats && groups && i < count; i++) {
        seats[i] = survey->seats.items[i];
        if (i == 0 || seats[i].id != seats[i - 1].id)
            groups[joint->group_count++] =
                (struct rs_joint_group){seats[i].id, 0, RS_NONE, &seats[i]};

        struct rs_joint_group *group = &groups[joint->group_count - 1];
        group->size = (int32_t)rs_max(group->size, rs_max(seats[i].size, seats[i].position + 1));
        group->seat_count++;
    }
    joint->groups = groups;
    return groups;
}

static void number_members(struct survey *survey, struct rs_joint_group *group)
{
    bool is_all_new = survey->free_rank + group->size <= RS_RANK_MAX;

    for (size_t i = 0; i < group->seat_count; i++)
        is_all_new &= group->seats[i].unit->rank == RS_NONE;
    if (is_all_new) {
        group->base = (int32_t)survey->free_rank;
        survey->free_rank += group->size;
    }
    for (size_t i = 0; i < group->seat_count; i++) {
        struct rs_joint_unit *unit = group->seats[i].unit;

        if (unit->rank != RS_NONE || survey->free_rank > RS_RANK_MAX)
            continue;
        unit->rank =
            is_all_new ? group->base + group->seats[i].position : (int32_t)survey->free_rank++;
        survey->joint->world_size = (int32_t)survey->free_rank;
    }
}

/* Units that no launcher numbered take their places in the largest group, as a job's first
 * communicator usually has everyone. */
static void number_units(struct survey *survey, struct rs_joint_group *groups)
{
    rs_keys order = {0};

    survey->free_rank = rs_max(survey->free_rank, survey->stated_size);
    for (uint32_t i = 0; i < survey->joint->group_count; i++)
        RS_PUSH(&order, (struct rs_key){-groups[i].size, groups[i].seats[0].group, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++)
        number_members(survey, &groups[order.items[i].item]);
    survey->seats.failed |= order.failed;
    RS_VEC_FREE(&order);
}

/* A group as large as the world, in the world's order, also has the ranks that left no file. */
static bool is_world(const struct survey *survey, const struct rs_joint_group *group)
{
    for (size_t i = 0; i < group->seat_count; i++)
        if (group->seats[i].unit->rank != group->seats[i].position)
            return false;
    return group->size == rs_max(survey->stated_size, survey->joint->world_size);
}

static const struct rs_rec_members *list_members(const struct rs_joint_group *group,
                                                 struct rs_arena *arena)
{
    bool is_one_run = group->base != RS_NONE;

    if (!is_one_run && group->seat_count < (size_t)group->size)
        return NULL;

    size_t most_runs = is_one_run ? 1 : (size_t)group->size / 2 + 1;
    struct rs_rec_members *members =
        rs_arena_array(arena, 1, sizeof *members + most_runs * sizeof *members->runs);
    if (members && is_one_run)
        members->runs[members->run_count++] = (struct rs_rec_run){group->base, 1, group->size};
    for (int32_t i = 0, previous = 0; members && !is_one_run && i < group->size; i++) {
        struct rs_rec_run *run = &members->runs[members->run_count - (i > 0)];
        int32_t rank = rs_joint_rank(group, i);

        if (rank == RS_NONE)
            return NULL;
        if (i > 0 && (run->count == 1 || rank - previous == run->step))
            *run = (struct rs_rec_run){run->first, rank - previous, run->count + 1};
        else
            members->runs[members->run_count++] = (struct rs_rec_run){rank, 0, 1};
        previous = rank;
    }
    return members;
}

void rs_joint_survey(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    struct survey survey = {arena, RS_NEW(arena, struct rs_joint, 1)};

    if (!survey.joint)
        return;
    survey.joint->world_size = RS_NONE;
    for (size_t i = 0; i < count; i++)
        if (inputs[i]->probe.variant == RS_RECORDING_JOINT)
            take_file(&survey, inputs[i]);

    struct rs_joint_group *groups = form_groups(&survey);
    number_units(&survey, groups);
    for (size_t i = 0; i < survey.joint->group_count; i++) {
        if (is_world(&survey, &groups[i]))
            groups[i].base = 0;
        groups[i].members = list_members(&groups[i], arena);
    }
    rs_joint_number_gpus(survey.gpus.items, survey.gpus.count, arena);
    arena->failed |= survey.seats.failed || survey.gpus.failed || survey.strings.failed;
    RS_VEC_FREE(&survey.seats);
    RS_VEC_FREE(&survey.gpus);
    rs_strings_free(&survey.strings);
}

/* ---- Look-ups ---- */

static int compare_ids(const void *id, const void *group)
{
    uint64_t a = *(const uint64_t *)id, b = ((const struct rs_joint_group *)group)->id;

    return (a > b) - (a < b);
}

const struct rs_joint_group *rs_joint_group(const struct rs_joint *joint, uint64_t id)
{
    return bsearch(&id, joint->groups, joint->group_count, sizeof *joint->groups, compare_ids);
}

const struct rs_joint_seat *rs_joint_seat(const struct rs_joint_group *group, int32_t position)
{
    return bsearch(&(struct rs_joint_seat){group->id, position}, group->seats, group->seat_count,
                   sizeof *group->seats, compare_seats);
}

int32_t rs_joint_rank(const struct rs_joint_group *group, int32_t position)
{
    if (position < 0 || position >= group->size)
        return RS_NONE;
    if (group->base != RS_NONE)
        return group->base + position;

    const struct rs_joint_seat *seat = rs_joint_seat(group, position);
    return seat ? seat->unit->rank : RS_NONE;
}
