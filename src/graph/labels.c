/* graph/labels.c: names the portions of a rank's time. */
#include "graph/building.h"

#include <stdio.h>

static bool is_own_task(const struct rs_building *building, uint32_t event)
{
    return rs_building_drives(building, building->events->track[event]) ||
           (!building->has_launches && building->events->kind[event] == RS_KIND_OP);
}

static void mark_names(struct rs_building *building)
{
    const struct rs_rank *rank = building->rank;

    building->is_product = RS_NEW(&building->arena, bool, rs_strings_limit(&rank->strings));
    building->is_stall = RS_NEW(&building->arena, bool, rs_strings_limit(&rank->strings));
    for (size_t i = 0; building->is_product && i < rank->named_classes.count; i++) {
        struct rs_named_class named = rank->named_classes.items[i];

        building->is_product[named.name] |=
            rs_class_is_matrix(named.class) && named.class != RS_CLASS_ATTENTION;
    }
    for (size_t i = 0; building->is_stall && i < rank->stalls.count; i++)
        building->is_stall[rs_name_of(rank, rank->stalls.items[i].event)] = true;
}

void rs_building_prepare_labels(struct rs_building *building)
{
    const struct rs_rank *rank = building->rank;
    const struct rs_threads *threads = &building->outline->threads;

    building->text_of_string = RS_NEW(&building->arena, uint32_t, rs_strings_limit(&rank->strings));
    if (building->detail != RS_DETAIL_SUMS) {
        building->label_of_event = RS_NEW(&building->arena, uint32_t, rank->events.count);
        mark_names(building);
    }
    RS_PUSH(&building->text, '\0');
    RS_PUSH(&building->labels, (struct rs_label){0});
    RS_PUSH(&building->portion_of_label, 0);
    for (size_t track = 0; track < rank->tracks.count; track++) {
        const rs_keys *tasks = &threads->by_track[track].tasks.keys;

        for (size_t i = 0; track != threads->main && i < tasks->count; i++)
            if (is_own_task(building, tasks->items[i].item))
                RS_PUSH(&building->tasks.keys, tasks->items[i]);
    }
    rs_keys_sort(&building->tasks.keys);
    for (uint32_t i = 0; i < rank->sites.count; i++) {
        uint32_t event = rank->sites.items[i].event;

        if (event != RS_NO_EVENT && rs_building_drives(building, rank->events.track[event]))
            RS_PUSH(&building->sites.keys,
                    (struct rs_key){rank->events.start_ns[event], -rank->events.dur_ns[event], i});
    }
    rs_keys_sort(&building->sites.keys);
}

/* While a helper such as a backward pass's thread is in a task, the main thread only waits. */
struct rs_moment rs_building_host_at(struct rs_building *building, int64_t time_ns)
{
    struct rs_threads *threads = &building->outline->threads;
    size_t begun = rs_series_count(&building->tasks, time_ns);
    const struct rs_key *tasks = building->tasks.keys.items;
    bool is_on_helper = begun > 0 && tasks[begun - 1].minor > time_ns;
    uint32_t track = is_on_helper ? building->events->track[tasks[begun - 1].item] : threads->main;
    struct rs_moment moment = track == RS_NO_TRACK
                                  ? (struct rs_moment){RS_NO_EVENT, RS_TIME_MIN_NS, INT64_MAX}
                                  : rs_threads_at(threads, track, time_ns);

    if (is_on_helper)
        moment.until_ns = rs_min(moment.until_ns, tasks[begun - 1].minor);
    if (begun < building->tasks.keys.count)
        moment.until_ns = rs_min(moment.until_ns, tasks[begun].major);
    return moment;
}

static uint32_t add_text(struct rs_building *building, struct rs_bytes text)
{
    uint32_t place = (uint32_t)building->text.count;

    if (!RS_RESERVE(&building->text, text.size + 1))
        return 0;
    memcpy(building->text.items + place, text.data, text.size + 1);
    building->text.count += text.size + 1;
    return place;
}

static uint32_t text_of(struct rs_building *building, uint32_t string)
{
    if (string && !building->text_of_string[string])
        building->text_of_string[string] =
            add_text(building, rs_strings_get(&building->rank->strings, string));
    return building->text_of_string[string];
}

static uint32_t add_label(struct rs_building *building, struct rs_label label)
{
    return RS_PUSH(&building->portion_of_label, 0) && RS_PUSH(&building->labels, label)
               ? (uint32_t)building->labels.count - 1
               : 0;
}

static uint32_t outer_event(struct rs_building *building, uint32_t event)
{
    struct rs_threads *threads = &building->outline->threads;

    return threads->parent[event] != RS_NO_EVENT ||
                   rs_rank_device_of(building->rank, event) != RS_NONE
               ? threads->parent[event]
               : rs_threads_annotation_of(threads, event);
}

static uint32_t label_within(struct rs_building *building, uint32_t event, uint32_t parent)
{
    const struct rs_events *events = building->events;
    bool keeps_track = building->detail == RS_DETAIL_EVENTS;
    struct rs_track track = building->rank->tracks.items[events->track[event]];
    int64_t *label = rs_tuples_at(&building->known_labels,
                                  RS_TUPLE(parent, events->name[event], events->kind[event],
                                           keeps_track ? events->track[event] : 0));

    if (!*label)
        *label = add_label(building,
                           (struct rs_label){parent, text_of(building, events->name[event]),
                                             keeps_track ? text_of(building, track.name) : 0,
                                             track.device, events->kind[event],
                                             .is_stall = building->is_stall[events->name[event]],
                                             building->is_product[events->name[event]] ||
                                                 building->labels.items[parent].is_product});
    return (uint32_t)*label;
}

uint32_t rs_building_label(struct rs_building *building, uint32_t event)
{
    uint32_t unlabelled[RS_NESTING_MAX], label = 0;
    size_t count = 0;

    if (!building->label_of_event)
        return 0;
    for (; event != RS_NO_EVENT && count < RS_NESTING_MAX; event = outer_event(building, event)) {
        if ((label = building->label_of_event[event]))
            break;
        unlabelled[count++] = event;
    }
    while (count-- > 0)
        label = building->label_of_event[unlabelled[count]] =
            label_within(building, unlabelled[count], label);
    return label;
}

uint32_t rs_building_label_text(struct rs_building *building, const char *text)
{
    uint32_t id = text ? rs_strings_intern(&building->places, rs_bytes_of(text)) : 0;
    int64_t *label = id ? rs_tuples_at(&building->known_labels, RS_TUPLE(-1, id)) : NULL;

    if (label && !*label)
        *label =
            add_label(building, (struct rs_label){.name = add_text(building, rs_bytes_of(text)),
                                                  .device = RS_NONE});
    return label ? (uint32_t)*label : 0;
}

uint32_t rs_building_label_waste(struct rs_building *building, const struct rs_waste *waste)
{
    int64_t *label =
        rs_tuples_at(&building->known_labels, RS_TUPLE(-2, (intptr_t)waste->place, waste->remedy));

    if (!*label)
        *label = add_label(building,
                           (struct rs_label){.name = add_text(building, rs_bytes_of(waste->place)),
                                             .device = RS_NONE,
                                             .remedy = waste->remedy});
    return (uint32_t)*label;
}

static bool covers_most(const struct rs_events *events, uint32_t event, int64_t start_ns,
                        int64_t end_ns)
{
    return rs_min(rs_events_end_ns(events, event), end_ns) -
               rs_max(events->start_ns[event], start_ns) >=
           (end_ns - start_ns) / 2;
}

/* The innermost frame of the user's own code, as file:line. */
static const char *site_of(struct rs_building *building, int64_t start_ns, int64_t end_ns)
{
    size_t begun = rs_series_count(&building->sites, start_ns + (end_ns - start_ns) / 2);

    for (size_t tried = 0; begun-- > 0 && tried < RS_NESTING_MAX; tried++) {
        struct rs_site site = building->rank->sites.items[building->sites.keys.items[begun].item];

        if (covers_most(building->events, site.event, start_ns, end_ns))
            return rs_rank_text(building->rank, site.place);
    }
    return NULL;
}

uint32_t rs_building_place(struct rs_building *building, uint32_t event, int64_t start_ns,
                           int64_t end_ns)
{
    struct rs_threads *threads = &building->outline->threads;
    char text[256];

    if (building->detail != RS_DETAIL_SUMS)
        return 0;
    if (event == RS_NO_EVENT) {
        event = rs_building_host_at(building, start_ns + (end_ns - start_ns) / 2).event;
        for (int level = 0; event != RS_NO_EVENT && level < RS_NESTING_MAX &&
                            !covers_most(building->events, event, start_ns, end_ns);
             level++)
            event = outer_event(building, event);
    }
    /* The operator that the program called says more than the runtime's call inside it. */
    if (event != RS_NO_EVENT && building->events->kind[event] == RS_KIND_API)
        event = rs_threads_task_of(threads, event);

    const char *name = rs_rank_text(building->rank, rs_name_of(building->rank, event));
    const char *site = event != RS_NO_EVENT && building->events->site[event]
                           ? rs_rank_text(building->rank, building->events->site[event])
                           : site_of(building, start_ns, end_ns);
    if (!name || !site)
        return rs_building_label_text(building, name ? name : site);
    snprintf(text, sizeof text, "%.120s at %.120s", name, site);
    return rs_building_label_text(building, text);
}
