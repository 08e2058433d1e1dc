/* graph/building.h: one rank's part of the graph, while its events are at hand.
 *
 * The *driver* is the one line of nodes that decides what happens next: the host, or the device's
 * computation where the input has no launch calls. An *op* runs beside it, on a stream or on
 * another thread. A *hold* is time in which the driver waits for an op. */
#ifndef RS_GRAPH_BUILDING_H
#define RS_GRAPH_BUILDING_H

#include "base/tuples.h"
#include "graph/graph.h"
#include "job/outline.h"

enum {
    /* A node has at most so many ops, and so knows of at least every such launch. */
    RS_OPS_A_NODE = 64
};

enum rs_graph_detail {
    RS_DETAIL_SUMS,
    RS_DETAIL_NAMES,
    RS_DETAIL_EVENTS
};

/* The blocks of one rank, in this order. */
enum rs_graph_block {
    RS_BLOCK_NODES,
    RS_BLOCK_PORTIONS,
    RS_BLOCK_STRETCHES,
    RS_BLOCK_SPECIMENS,
    RS_BLOCK_LABELS,
    RS_BLOCK_TEXT,
    RS_BLOCK_CALLS,
    RS_BLOCK_STEP_ENDS,
    RS_BLOCK_FIGURES,
    RS_BLOCK_HEAVY_NAMES,
    RS_BLOCKS
};

/* For struct rs_graph_member. */
struct rs_member_figures {
    double work_overlap;
    uint64_t driver_nodes;
};

#define RS_NO_OP UINT32_MAX
/* In place of a node, with an op's index: the node in which that op will end. */
#define RS_END_OF_OP (1u << 31)

struct rs_op_run {
    int64_t start_ns, end_ns;
    int64_t asked_ns; /* when the driver let it go; unknown if the input does not say */
    int64_t ready_ns; /* when the last op that it waits for ended; may be unknown */
    uint32_t event, stretch;
    uint32_t call;     /* the first of its event's, or RS_NO_BUCKET */
    uint32_t previous; /* the op before it on its track, or RS_NO_OP */
    uint32_t end_node;
    bool starts_node, ends_node;
    bool is_direct; /* the driver waits from its start to its end, so it needs no line of its own */
};

struct rs_hold {
    int64_t start_ns, end_ns;
    uint32_t op;    /* may be RS_NO_OP */
    uint32_t event; /* the call that waits, or RS_NO_EVENT */
    enum rs_edge edge;
    enum rs_use rest; /* of the time after the op's end */
};

/* Time of the driver that has one use. */
struct rs_piece {
    int64_t start_ns, end_ns;
    uint32_t event;
    enum rs_use use;
};

typedef RS_VEC(struct rs_piece) rs_pieces; /* ascending and disjoint */

/* What the driver asks for from `from_ns` on is in `stretch`, if it begins before `until_ns`. */
struct rs_boundary {
    int64_t from_ns, until_ns;
    uint32_t stretch;
};

struct rs_building {
    struct rs_outline *outline;
    const struct rs_rank *rank;
    const struct rs_events *events;
    enum rs_graph_detail detail;
    bool has_launches;
    struct rs_arena arena;

    RS_VEC(struct rs_boundary) boundaries;
    uint32_t *step_stretches; /* for each step, its first */
    uint32_t *next_sharer;    /* by call: the next one of its event, or RS_NO_BUCKET */
    bool *is_on_file;         /* by event */
    bool *is_pageable;        /* by event */

    RS_VEC(struct rs_op_run) ops; /* by start */
    rs_keys awaited;              /* (an op, an op on another track that it waits for) */
    rs_keys last_in_step;         /* (step, an op that is the last of its track there) */
    RS_VEC(struct rs_hold) holds; /* ascending and disjoint */
    rs_pieces stalls, activity;   /* the second has the work, or else the launches */
    size_t driver_nodes;

    /* For labels.c. */
    struct rs_series tasks, sites;
    uint32_t *label_of_event, *text_of_string;
    bool *is_product, *is_stall; /* by string id */
    RS_VEC(uint32_t) portion_of_label;
    uint32_t portion_of_use[RS_USES];
    struct rs_tuples known_labels;
    struct rs_strings places;

    RS_VEC(struct rs_node) nodes;
    RS_VEC(struct rs_portion) portions;
    RS_VEC(struct rs_stretch) stretches;
    RS_VEC(struct rs_specimen) specimens;
    struct rs_heavy_name heavy_names[RS_HEAVY_NAMES];
    RS_VEC(struct rs_label) labels;
    RS_VEC(char) text;
    struct rs_call_nodes *calls;
    uint32_t *step_ends;
};

/* Whether a host thread has a part in the driver. */
static inline bool rs_building_drives(const struct rs_building *building, uint32_t track)
{
    const struct rs_threads *threads = &building->outline->threads;

    return track == threads->main || threads->by_track[track].launches;
}

/* When the driver comes to an event. */
static inline int64_t rs_building_asked_ns(const struct rs_building *building, uint32_t event)
{
    return building->has_launches ? rs_asked_ns(building->events, event)
                                  : building->events->start_ns[event];
}

/* When the driver ends a step. */
static inline int64_t rs_building_step_end_ns(const struct rs_building *building, size_t step)
{
    const struct rs_member_step *own = &building->outline->steps.items[step];

    return building->has_launches ? own->reached_ns : own->end_ns;
}

/* The stages, in order. Each notes a lack of memory in the arena or in a vector. */

/* labels.c */
void rs_building_prepare_labels(struct rs_building *building);
/* stretches.c */
void rs_building_find_stretches(struct rs_building *building);
/* signing.c, as a part of that */
void rs_building_sign_work(struct rs_building *building);
/* ops.c */
void rs_building_list_ops(struct rs_building *building);
/* holds.c: also fills `stalls` and `activity`. */
void rs_building_find_holds(struct rs_building *building);
/* streams.c: decides where the ops' nodes begin and end. */
void rs_building_cut_streams(struct rs_building *building);
/* driver.c */
void rs_building_add_driver(struct rs_building *building);
/* streams.c */
void rs_building_add_streams(struct rs_building *building);

/* stretches.c */
uint32_t rs_building_stretch_at(const struct rs_building *building, uint32_t step, int64_t asked_ns,
                                int64_t start_ns);

/* ops.c: of the ops in `ends`, as (end, 0, op), the last to end in (after_ns, until_ns] that was
 * asked for by `asked_ns` and started before `started_ns`. */
struct rs_op_search {
    int64_t after_ns, until_ns, asked_ns, started_ns;
};
rs_keys rs_building_device_ends(const struct rs_building *building);
uint32_t rs_building_last_to_end(const struct rs_building *building, struct rs_series *ends,
                                 struct rs_op_search search);

/* driver.c: its last node that has ended by then, or RS_NO_NODE. */
uint32_t rs_building_driver_at(const struct rs_building *building, int64_t time_ns);

/* nodes.c. Portions go to the node that was added last. */
uint32_t rs_building_add_node(struct rs_building *building, struct rs_node node);
void rs_building_spend(struct rs_building *building, enum rs_use use, uint32_t label, int64_t ns);
/* For `ns` of a kernel, copy or operator. */
void rs_building_spend_work(struct rs_building *building, uint32_t event, int64_t ns);
/* Adds the nodes of an op's calls, which begin when `start` ends. Returns the last. */
uint32_t rs_building_add_calls(struct rs_building *building, const struct rs_op_run *op,
                               uint32_t start);

/* labels.c. All give 0 where the graph keeps no such label. */
uint32_t rs_building_label(struct rs_building *building, uint32_t event);
uint32_t rs_building_label_text(struct rs_building *building, const char *text);
uint32_t rs_building_label_waste(struct rs_building *building, const struct rs_waste *waste);
/* The place in the program that the host spent that time in. `event` may be RS_NO_EVENT. */
uint32_t rs_building_place(struct rs_building *building, uint32_t event, int64_t start_ns,
                           int64_t end_ns);
/* The host's innermost event at some time. */
struct rs_moment rs_building_host_at(struct rs_building *building, int64_t time_ns);

/* map.c */
enum rs_status rs_graph_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                            enum rs_graph_detail detail, struct rs_error *error);

#endif
