/* graph/nodes.c: adds nodes and portions to a rank's part of the graph. */
#include "graph/building.h"

uint32_t rs_building_add_node(struct rs_building *building, struct rs_node node)
{
    node.first_portion = (uint32_t)building->portions.count;
    building->nodes.failed |= building->nodes.count >= RS_END_OF_OP - 1;
    return RS_PUSH(&building->nodes, node) ? (uint32_t)building->nodes.count - 1 : RS_NO_NODE;
}

void rs_building_spend(struct rs_building *building, enum rs_use use, uint32_t label, int64_t ns)
{
    if (ns == 0 || building->nodes.count == 0)
        return;
    if (ns < 0) {
        use = RS_USE_SKEW;
        label = 0;
    }

    uint32_t count = (uint32_t)building->portions.count;
    uint32_t *latest =
        label ? &building->portion_of_label.items[label] : &building->portion_of_use[use];
    struct rs_portion *portions = building->portions.items;
    bool is_in_node = *latest >= building->nodes.items[building->nodes.count - 1].first_portion &&
                      *latest < count;

    if (is_in_node && portions[*latest].use == use && portions[*latest].label == label &&
        (building->detail != RS_DETAIL_EVENTS || (!label && *latest + 1 == count))) {
        portions[*latest].ns += ns;
        portions[*latest].count++;
    } else if (RS_PUSH(&building->portions, (struct rs_portion){ns, label, 1, use})) {
        *latest = count;
    }
}

void rs_building_spend_work(struct rs_building *building, uint32_t event, int64_t ns)
{
    const struct rs_waste *wastes = building->outline->wastes;
    enum rs_kind kind = building->events->kind[event];
    enum rs_use use = kind == RS_KIND_KERNEL ? RS_USE_KERNEL
                      : kind == RS_KIND_OP   ? RS_USE_OPERATOR
                                             : RS_USE_COPY;
    uint32_t label = rs_building_label(building, event);

    if (wastes && wastes[event].share > 0 && use == RS_USE_KERNEL &&
        building->detail == RS_DETAIL_SUMS) {
        int64_t waste_ns = (int64_t)(wastes[event].share * (double)ns);

        rs_building_spend(building, RS_USE_WASTE, rs_building_label_waste(building, &wastes[event]),
                          waste_ns);
        ns -= waste_ns;
    }
    if (building->is_pageable[event]) {
        uint32_t launch = building->events->launch[event];

        use = RS_USE_PAGEABLE;
        if (!label && launch != RS_NO_EVENT)
            label = rs_building_place(building, launch, building->events->start_ns[launch],
                                      rs_events_end_ns(building->events, launch));
    }
    rs_building_spend(building, use, label, ns);
}

/* The same few places come by millions of times. */
static uint32_t place_of_call(struct rs_building *building, const struct rs_op_run *op)
{
    struct rs_tuple key =
        RS_TUPLE(-3, building->events->name[op->event], building->events->site[op->event]);
    uint32_t label = (uint32_t)rs_tuples_get(&building->known_labels, key);

    if (!label && (label = rs_building_place(building, op->event, op->start_ns, op->end_ns)))
        *rs_tuples_at(&building->known_labels, key) = label;
    return label;
}

uint32_t rs_building_add_calls(struct rs_building *building, const struct rs_op_run *op,
                               uint32_t start)
{
    uint32_t node = start;
    uint32_t label = op->event == RS_NO_EVENT ? 0 : rs_building_label(building, op->event);
    bool is_on_file = op->event != RS_NO_EVENT && building->is_on_file[op->event];

    if (!label && op->event != RS_NO_EVENT && (is_on_file || building->events->site[op->event]))
        label = place_of_call(building, op);
    for (uint32_t call = op->call; call != RS_NO_BUCKET; call = building->next_sharer[call]) {
        node = rs_building_add_node(
            building, (struct rs_node){op->end_ns, node, RS_NO_NODE, .stretch = op->stretch,
                                       .is_partial = building->next_sharer[call] != RS_NO_BUCKET});
        /* Its length is known once the partners are. */
        RS_PUSH(&building->portions,
                (struct rs_portion){0, label, 1, is_on_file ? RS_USE_FILE : RS_USE_TRANSFER});

        const struct rs_comm *comm = &building->outline->sources.items[call].comm;
        building->calls[call] = (struct rs_call_nodes){
            start, node, (float)rs_max(rs_max(comm->in_bytes, comm->out_bytes), 0)};
    }
    return node;
}
