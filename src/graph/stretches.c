/* graph/stretches.c: cuts a rank's work into stretches. */
#include "graph/building.h"

static uint32_t add_stretch(struct rs_building *building, uint32_t step, uint32_t key,
                            enum rs_action action)
{
    RS_PUSH(&building->stretches,
            (struct rs_stretch){
                .period = step, .key = key, .ends_with = RS_NO_BUCKET, .action = (uint8_t)action});
    return (uint32_t)building->stretches.count - 1;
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
                                            rs_building_asked_ns(building, source->event), i});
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
        rs_building_sign_work(building);
}
