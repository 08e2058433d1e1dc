/* graph/map.c: builds one rank's part of the graph, and keeps it as blocks. */
#include "graph/building.h"

/* Sums become, for each step, the rank's own time and then its one call. */
static void add_sums(struct rs_building *building)
{
    const struct rs_outline *outline = building->outline;
    rs_keys totals = rs_main_totals(building->rank, outline->device);

    for (uint32_t i = 0; i < totals.count && i < outline->calls.count; i++) {
        const struct rs_step_total *total =
            &building->rank->step_totals.items[totals.items[i].item];
        const struct rs_call *call = &outline->calls.items[i];
        struct rs_node node = {0, RS_NO_NODE, RS_NO_NODE, .stretch = building->step_stretches[i]};
        bool shows_work = outline->shows & RS_SHOWS_WORK && total->compute_ns >= 0;
        int64_t io_ns = rs_min(total->io_ns, call->start_ns), own_ns = call->start_ns - io_ns;
        int64_t work_ns = shows_work ? rs_min(total->compute_ns, own_ns) : own_ns;
        int64_t copy_ns = rs_min(rs_max(total->memory_ns, 0), own_ns - work_ns);

        node.before = rs_building_add_node(building, node);
        node.end_ns = call->start_ns;

        uint32_t own = rs_building_add_node(building, node);
        rs_building_spend(building,
                          !(outline->shows & RS_SHOWS_PAUSES) ? RS_USE_UNKNOWN
                          : shows_work                        ? RS_USE_KERNEL
                                                              : RS_USE_BETWEEN,
                          0, work_ns);
        rs_building_spend(building, RS_USE_COPY, 0, copy_ns);
        rs_building_spend(building, RS_USE_FILE, 0, io_ns);
        rs_building_spend(building, RS_USE_IDLE, 0, own_ns - work_ns - copy_ns);
        building->next_sharer[i] = RS_NO_BUCKET;
        building->step_ends[i] = rs_building_add_calls(
            building,
            &(struct rs_op_run){
                .end_ns = call->end_ns, .event = RS_NO_EVENT, .stretch = node.stretch, .call = i},
            own);
    }
    building->arena.failed |= totals.failed;
    RS_VEC_FREE(&totals);
}

/* A step ends when its host has, and the work that it launched, and the step before. */
static void join_steps(struct rs_building *building)
{
    const rs_keys *last = &building->last_in_step;
    size_t next = 0;

    for (uint32_t step = 0; step < building->outline->steps.count && !building->nodes.failed;
         step++) {
        uint32_t *end = &building->step_ends[step];
        struct rs_node node = {building->nodes.items[*end].end_ns,
                               .stretch = building->step_stretches[step]};

        if (building->has_launches && building->outline->steps.items[step].continues) {
            node.before = *end;
            node.after = end[-1];
            node.end_ns = rs_max(node.end_ns, building->nodes.items[node.after].end_ns);
            *end = rs_building_add_node(building, node);
        }
        for (; next < last->count && last->items[next].major == step; next++) {
            const struct rs_op_run *op = &building->ops.items[last->items[next].minor];

            node.before = *end;
            node.after = op->end_node;
            node.end_ns = rs_max(node.end_ns, op->end_ns);
            if (!op->is_direct)
                *end = rs_building_add_node(building, node);
        }
    }
}

static void resolve(const struct rs_building *building, uint32_t *node)
{
    if (*node != RS_NO_NODE && *node & RS_END_OF_OP)
        *node = building->ops.items[*node & ~RS_END_OF_OP].end_node;
}

static bool has_failed(const struct rs_building *building)
{
    return building->arena.failed || building->ops.failed || building->awaited.failed ||
           building->last_in_step.failed || building->holds.failed || building->stalls.failed ||
           building->activity.failed || building->tasks.keys.failed ||
           building->sites.keys.failed || building->portion_of_label.failed ||
           building->known_labels.entries.failed || building->places.failed ||
           building->nodes.failed || building->portions.failed || building->specimens.failed ||
           building->labels.failed || building->text.failed;
}

static void connect(struct rs_building *building)
{
    const struct rs_outline *outline = building->outline;

    for (size_t i = 0; i < building->nodes.count; i++) {
        resolve(building, &building->nodes.items[i].before);
        resolve(building, &building->nodes.items[i].after);
    }
    for (size_t i = 0; i < outline->calls.count; i++) {
        const struct rs_call *call = &outline->calls.items[i];
        uint32_t post = call->posted_ns < call->start_ns
                            ? rs_building_driver_at(building, call->posted_ns)
                            : RS_NO_NODE;

        if (post != RS_NO_NODE)
            building->calls[i].post = post;
    }
}

static void build(struct rs_building *building)
{
    static void (*const stages[])(struct rs_building *) = {rs_building_list_ops,
                                                           rs_building_find_holds,
                                                           rs_building_cut_streams,
                                                           rs_building_add_driver,
                                                           rs_building_add_streams,
                                                           join_steps,
                                                           connect};
    const struct rs_rank *rank = building->rank;

    for (size_t i = 0; i < rank->copies.count; i++)
        if (rank->copies.items[i].paging == RS_PAGING_PAGEABLE &&
            rank->copies.items[i].event != RS_NO_EVENT)
            building->is_pageable[rank->copies.items[i].event] = true;
    for (size_t i = 0; i < rank->file_accesses.count; i++)
        building->is_on_file[rank->file_accesses.items[i].event] = true;
    rs_building_prepare_labels(building);
    if (!has_failed(building))
        rs_building_find_stretches(building);
    if (!(building->outline->shows & RS_SHOWS_TIMES) && !has_failed(building))
        add_sums(building);
    for (size_t i = 0;
         building->outline->shows & RS_SHOWS_TIMES && i < RS_COUNT(stages) && !has_failed(building);
         i++)
        stages[i](building);
}

/* Below 1 where several streams compute at once. */
static double work_overlap(const struct rs_building *building)
{
    const struct rs_outline *outline = building->outline;
    double sum_ns = 0;

    for (size_t i = 0; building->has_launches && i < building->ops.count; i++)
        if (building->ops.items[i].call == RS_NO_BUCKET)
            sum_ns += (double)(building->ops.items[i].end_ns - building->ops.items[i].start_ns);
    return sum_ns > 0 ? (double)rs_outline_computed_ns(outline, INT64_MAX) / sum_ns : 1;
}

#define VEC_BYTES(vec)                                               \
    {                                                                \
        (const char *)(vec).items, (vec).count * sizeof *(vec).items \
    }

static void keep(const struct rs_building *building, struct rs_table *table)
{
    const struct rs_outline *outline = building->outline;
    struct rs_member_figures figures = {work_overlap(building), building->driver_nodes};
    const struct rs_bytes blocks[RS_BLOCKS] = {
        VEC_BYTES(building->nodes),
        VEC_BYTES(building->portions),
        VEC_BYTES(building->stretches),
        VEC_BYTES(building->specimens),
        VEC_BYTES(building->labels),
        VEC_BYTES(building->text),
        {(const char *)building->calls, outline->calls.count * sizeof *building->calls},
        {(const char *)building->step_ends, outline->steps.count * sizeof *building->step_ends},
        {(const char *)&figures, sizeof figures},
        {(const char *)building->heavy_names, sizeof building->heavy_names},
    };

    for (int64_t i = 0; i < RS_BLOCKS; i++)
        rs_table_add_block(table, (int64_t)building->rank->number * RS_BLOCKS + i, blocks[i].data,
                           blocks[i].size);
}

static void free_building(struct rs_building *building)
{
    struct rs_vec *const vectors[] = {&building->boundaries.raw, &building->ops.raw,
                                      &building->awaited.raw,    &building->last_in_step.raw,
                                      &building->holds.raw,      &building->stalls.raw,
                                      &building->activity.raw,   &building->tasks.keys.raw,
                                      &building->sites.keys.raw, &building->portion_of_label.raw,
                                      &building->nodes.raw,      &building->portions.raw,
                                      &building->stretches.raw,  &building->specimens.raw,
                                      &building->labels.raw,     &building->text.raw};

    for (size_t i = 0; i < RS_COUNT(vectors); i++)
        rs_vec_free(vectors[i]);
    rs_tuples_free(&building->known_labels);
    rs_strings_free(&building->places);
    rs_arena_free(&building->arena);
}

enum rs_status rs_graph_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                            enum rs_graph_detail detail, struct rs_error *error)
{
    struct rs_outline *outline = rs_outline_of(rank, mapping);

    if (!outline)
        return rs_fail_memory(error);

    struct rs_building building = {outline, rank, &rank->events, detail,
                                   outline->shows & RS_SHOWS_LAUNCHES};
    building.step_stretches = RS_NEW(&building.arena, uint32_t, outline->steps.count);
    building.step_ends = RS_NEW(&building.arena, uint32_t, outline->steps.count);
    building.next_sharer = RS_NEW(&building.arena, uint32_t, outline->calls.count);
    building.calls = RS_NEW(&building.arena, struct rs_call_nodes, outline->calls.count);
    building.is_on_file = RS_NEW(&building.arena, bool, rank->events.count);
    building.is_pageable = RS_NEW(&building.arena, bool, rank->events.count);
    if (!building.arena.failed)
        build(&building);

    bool failed = has_failed(&building);
    if (!failed)
        keep(&building, mapping->partials[0]);
    free_building(&building);
    return failed ? rs_fail_memory(error) : RS_OK;
}
