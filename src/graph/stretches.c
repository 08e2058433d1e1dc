/* graph/stretches.c: cuts a rank's work into stretches, and notes what work each holds. */
#include "graph/building.h"

static uint32_t add_stretch(struct rs_building *building, uint32_t step, uint32_t key,
                            enum rs_action action)
{
    RS_PUSH(&building->stretches,
            (struct rs_stretch){
                .period = step, .key = key, .ends_with = RS_NO_BUCKET, .action = (uint8_t)action});
    return (uint32_t)building->stretches.count - 1;
}

/* When the driver comes to an event. */
static int64_t asked_ns(const struct rs_building *building, uint32_t event)
{
    return building->has_launches ? rs_asked_ns(building->events, event)
                                  : building->events->start_ns[event];
}

/* As (step, time, slot). */
static rs_keys list_passes(const struct rs_building *building)
{
    const struct rs_slots *slots = &building->outline->slots;
    bool are_usable = !slots->has_pieces && (slots->on_device || !building->has_launches);
    rs_keys passes = {0};

    for (uint32_t i = 0; are_usable && i < slots->slots.count; i++) {
        const struct rs_slot *slot = &slots->slots.items[i];
        int64_t from_ns =
            slots->on_device && !building->has_launches ? slot->start_ns : slot->issued_ns;

        if (rs_action_is_work(slot->action))
            RS_PUSH(&passes,
                    (struct rs_key){rs_outline_step_at(building->outline, slot->issued_ns + 1),
                                    from_ns, i});
    }
    return passes;
}

/* As (step, time, call). */
static rs_keys list_collectives(const struct rs_building *building)
{
    const struct rs_outline *outline = building->outline;
    rs_keys calls = {0};

    for (uint32_t i = 0; i < outline->calls.count; i++) {
        const struct rs_call_source *source = &outline->sources.items[i];

        if (source->is_stated && !rs_call_is_message(&outline->calls.items[i]))
            RS_PUSH(&calls, (struct rs_key){rs_outline_step_of(outline, source->event),
                                            asked_ns(building, source->event), i});
    }
    return calls;
}

/* What lies between a step's passes is all in its first stretch. */
static void cut_steps(struct rs_building *building, const rs_keys *cuts, bool are_passes)
{
    size_t next = 0;

    for (uint32_t step = 0; step < building->outline->steps.count; step++) {
        uint32_t stretch = add_stretch(building, step, 0, RS_ACTION_NONE);

        building->step_stretches[step] = stretch;
        for (; next < cuts->count && cuts->items[next].major == step && !building->stretches.failed;
             next++) {
            struct rs_key cut = cuts->items[next];
            struct rs_boundary boundary = {cut.minor, INT64_MAX};

            if (are_passes) {
                const struct rs_slot *slot = &building->outline->slots.slots.items[cut.item];

                boundary.until_ns = slot->end_ns;
                stretch = add_stretch(
                    building, step, 1 + slot->action + RS_ACTION_NONE * (uint32_t)(slot->chunk + 1),
                    slot->action);
            } else {
                building->stretches.items[stretch].ends_with = cut.item;
                stretch = add_stretch(building, step, 0, RS_ACTION_NONE);
            }
            boundary.stretch = stretch;
            if (building->boundaries.count > 0)
                boundary.from_ns =
                    rs_max(boundary.from_ns,
                           building->boundaries.items[building->boundaries.count - 1].from_ns);
            RS_PUSH(&building->boundaries, boundary);
        }
    }
}

uint32_t rs_building_stretch_at(const struct rs_building *building, uint32_t step, int64_t asked_ns,
                                int64_t start_ns)
{
    if (step == RS_NO_BUCKET)
        return 0;

    /* Every stretch but the first of all, and the first of each step, has a boundary. */
    bool is_last = step + 1 == building->outline->steps.count;
    size_t first = building->step_stretches[step] - step - 1, low = first;
    size_t high =
        is_last ? building->boundaries.count : building->step_stretches[step + 1] - step - 2;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (building->boundaries.items[middle].from_ns <= asked_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low > first && start_ns < building->boundaries.items[low - 1].until_ns
               ? building->boundaries.items[low - 1].stretch
               : building->step_stretches[step];
}

struct signing {
    struct rs_building *building;
    uint64_t *hashes;   /* by string id; 0 until needed */
    int64_t *sized_ns;  /* by stretch: the work with sizes, less that without */
    uint64_t *previous; /* by track: the signature of its last work */
    rs_intervals communicating;
    struct rs_numbering specimens;
};

static uint64_t hash_of(struct signing *signing, uint32_t string)
{
    if (string && !signing->hashes[string]) {
        struct rs_bytes text = rs_strings_get(&signing->building->rank->strings, string);

        signing->hashes[string] = rs_hash_bytes(text.data, text.size) | 1;
    }
    return signing->hashes[string];
}

/* A kernel has the shapes of the operator behind it. */
static uint64_t sizes_of(struct signing *signing, uint32_t event, bool *any_has_shapes)
{
    const struct rs_building *building = signing->building;
    const struct rs_events *events = building->events;
    uint32_t owner = events->kind[event] == RS_KIND_OP
                         ? event
                         : rs_threads_operator_of(&building->outline->threads, event);
    struct rs_bytes shapes = rs_strings_get(&building->rank->strings, events->shapes[owner]);
    bool has_shapes = shapes.data[strspn(shapes.data, "[], ")];

    *any_has_shapes |= has_shapes;
    return !has_shapes && !events->blocks[event]
               ? 0
               : rs_key_join(hash_of(signing, events->shapes[owner]), events->blocks[event]) | 1;
}

/* What an all-to-all brought may decide the work of kernels whose grids never change. */
static int64_t bytes_brought(const struct rs_building *building, uint32_t stretch)
{
    uint32_t call = building->stretches.items[stretch - 1].ends_with;
    const struct rs_comm *comm =
        call == RS_NO_BUCKET ? NULL : &building->outline->sources.items[call].comm;

    return comm && comm->op == RS_OP_ALL_TO_ALL ? comm->out_bytes : 0;
}

/* A grid shows the size of a kernel's output alone. That of its input, as of the batch behind a
 * weight's gradient, shows in the kernel before it, which is then its `context`. */
static void sign(struct signing *signing, struct rs_key work, uint64_t signature, uint64_t context,
                 bool is_sized)
{
    struct rs_building *building = signing->building;
    int64_t dur_ns = -work.minor - work.major;
    uint32_t stretch =
        rs_building_stretch_at(building, rs_outline_step_of(building->outline, work.item),
                               asked_ns(building, work.item), work.major);

    if (stretch == 0)
        return;
    signature = rs_key_join(signature, bytes_brought(building, stretch));
    building->stretches.items[stretch].signature += signature;
    signing->sized_ns[stretch] += is_sized ? dur_ns : -dur_ns;
    if (!is_sized)
        return;

    /* Communication slows the work beside it. */
    bool has_company =
        2 * rs_intervals_within_ns(&signing->communicating, work.major, -work.minor) > dur_ns;
    signature = rs_key_join(rs_key_join(signature, has_company), (int64_t)context);

    uint32_t number = rs_numbering_take(&signing->specimens, signature);
    if (number == building->specimens.count)
        RS_PUSH(&building->specimens, (struct rs_specimen){signature, .least_ns = dur_ns});
    if (number >= building->specimens.count)
        return;

    struct rs_specimen *specimen = &building->specimens.items[number];
    specimen->count++;
    specimen->total_ns = rs_add(specimen->total_ns, dur_ns);
    specimen->least_ns = rs_min(specimen->least_ns, dur_ns);
}

/* An operator counts as one with those inside it. */
static void sign_work(struct signing *signing)
{
    const struct rs_events *events = signing->building->events;
    const rs_keys *work = &signing->building->outline->work;

    for (size_t first = 0, end; first < work->count; first = end) {
        enum rs_kind kind = events->kind[work->items[first].item];
        uint64_t signature = 0;
        uint64_t *previous = &signing->previous[events->track[work->items[first].item]];
        bool is_sized = false, has_shapes = false;

        for (end = first; end < work->count &&
                          (end == first || (kind == RS_KIND_OP &&
                                            work->items[end].minor >= work->items[first].minor));
             end++) {
            uint32_t event = work->items[end].item;
            uint64_t sizes = sizes_of(signing, event, &has_shapes);

            signature += rs_key_join(hash_of(signing, events->name[event]), (int64_t)sizes);
            is_sized |= sizes != 0;
        }
        if (kind != RS_KIND_KERNEL && kind != RS_KIND_OP)
            continue;
        sign(signing, work->items[first], signature, has_shapes ? 0 : *previous, is_sized);
        *previous = signature;
    }
}

static int compare_totals(const void *left, const void *right)
{
    const struct rs_specimen *a = left, *b = right;

    return a->total_ns != b->total_ns
               ? rs_compare(b->total_ns, a->total_ns)
               : (a->signature > b->signature) - (a->signature < b->signature);
}

static void find_signatures(struct rs_building *building)
{
    enum {
        SPECIMENS_KEPT = 2048
    };
    const struct rs_outline *outline = building->outline;
    struct signing signing = {
        building, RS_NEW(&building->arena, uint64_t, rs_strings_limit(&building->rank->strings)),
        RS_NEW(&building->arena, int64_t, building->stretches.count),
        RS_NEW(&building->arena, uint64_t, building->rank->tracks.count)};
    rs_keys calls = {0};

    for (size_t i = 0; i < outline->calls.count; i++)
        if (outline->calls.items[i].flags & RS_CALL_OVERLAPS)
            RS_PUSH(&calls, (struct rs_key){outline->calls.items[i].start_ns,
                                            outline->calls.items[i].end_ns});
    rs_keys_sort(&calls);
    for (size_t i = 0; i < calls.count; i++)
        rs_intervals_add(&signing.communicating, calls.items[i].major, calls.items[i].minor);
    if (!building->arena.failed)
        sign_work(&signing);
    for (size_t i = 0; !building->arena.failed && i < building->stretches.count; i++)
        building->stretches.items[i].shows_sizes = signing.sized_ns[i] > 0;
    RS_VEC_SORT(&building->specimens, compare_totals);
    building->specimens.count = (size_t)rs_min((int64_t)building->specimens.count, SPECIMENS_KEPT);
    building->arena.failed |= calls.failed || signing.communicating.failed;
    RS_VEC_FREE(&calls);
    RS_VEC_FREE(&signing.communicating);
    rs_numbering_free(&signing.specimens, &building->arena);
}

void rs_building_find_stretches(struct rs_building *building)
{
    bool has_events = building->outline->shows & RS_SHOWS_TIMES;
    rs_keys cuts = list_passes(building);
    bool are_passes = cuts.count > 0 || cuts.failed;

    if (!are_passes && has_events)
        cuts = list_collectives(building);
    rs_keys_sort(&cuts);
    add_stretch(building, RS_NO_BUCKET, 0, RS_ACTION_NONE);
    cut_steps(building, &cuts, are_passes);
    building->arena.failed |=
        cuts.failed || building->stretches.failed || building->boundaries.failed;
    RS_VEC_FREE(&cuts);
    if (!building->arena.failed && building->outline->shows & RS_SHOWS_WORK)
        find_signatures(building);
}
