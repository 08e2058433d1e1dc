/* graph/graph.h: the job as a graph of what waits for what.
 *
 * A *node* is a run of one thread's or stream's time. It begins when the node `before` it and the
 * one that it comes `after` have both ended, and lasts as long as its *portions* together. A *join*
 * ends when all its inputs have, as when every member has come to a collective.
 *
 * For comparing ranks, a member's work is cut into *stretches*: a pipeline's pass, or the work
 * between two collectives. A *period* is a step or, without steps, the time between two collectives
 * of all ranks. */
#ifndef RS_GRAPH_GRAPH_H
#define RS_GRAPH_GRAPH_H

#include "job/job.h"

#define RS_NO_NODE UINT32_MAX

/* What a portion of time is used for. */
enum rs_use {
    /* The job's work. */
    RS_USE_KERNEL,
    RS_USE_WASTE,    /* the part of a kernel that a better one would save */
    RS_USE_OPERATOR, /* on a host without a device */
    RS_USE_BETWEEN,  /* between calls, where the input does not show the work */

    RS_USE_COPY,
    RS_USE_PAGEABLE, /* a copy of pageable memory */

    /* The host's time beside the work. The stalls are in the order of enum rs_stall_kind. */
    RS_USE_HOST,  /* it keeps launching work, or running operators */
    RS_USE_PAUSE, /* it does not, for a reason that the input does not name */
    RS_USE_IDLE,  /* the device has no work, and the input has no launch calls to say why */
    RS_USE_COLLECTION,
    RS_USE_LOADER,
    RS_USE_CHECKPOINT,
    RS_USE_COMPILATION,
    RS_USE_FILE,

    RS_USE_LAUNCH, /* from a launch call to the start of its work */
    RS_USE_SYNC,   /* from the end of work to the return of the call that waited for it */
    RS_USE_GAP,    /* from the end of work to the start of the queued work that waited for it */

    RS_USE_TRANSFER,
    RS_USE_UNMATCHED, /* transfer, or waiting for a rank that is absent or in doubt */

    RS_USE_UNKNOWN,  /* in which something ran that the input does not hold */
    RS_USE_SKEW,     /* less than nothing, where two clocks disagree on what came first */
    RS_USE_HELD,     /* by a full queue, which a later edge stands for; it is not replayed */
    RS_USE_UNLOGGED, /* between a log's rows; it may be waiting, and is not replayed */
    RS_USES
};

/* Sets of uses. */
#define RS_USE(name) (1u << RS_USE_##name)
#define RS_WORK (RS_USE(KERNEL) | RS_USE(WASTE) | RS_USE(OPERATOR) | RS_USE(BETWEEN))
#define RS_COPIES (RS_USE(COPY) | RS_USE(PAGEABLE))
#define RS_STALLS \
    (RS_USE(COLLECTION) | RS_USE(LOADER) | RS_USE(CHECKPOINT) | RS_USE(COMPILATION) | RS_USE(FILE))
#define RS_HOST_TIME (RS_USE(HOST) | RS_USE(PAUSE) | RS_USE(IDLE))
#define RS_OWN_TIME (RS_WORK | RS_COPIES | RS_STALLS | RS_HOST_TIME)
#define RS_COMMUNICATION (RS_USE(TRANSFER) | RS_USE(UNMATCHED))

struct rs_portion {
    int64_t ns;
    uint32_t label;      /* an index, or 0 */
    uint32_t count : 24; /* of the pieces that it sums up */
    uint32_t use : 8;
};

/* Why a node comes `after` another, for those edges that a scenario may cut. */
enum rs_edge {
    RS_EDGE_OTHER,
    RS_EDGE_SYNC,
    RS_EDGE_MESSAGE,
    RS_EDGE_PIPELINE,
};

struct rs_node {
    int64_t end_ns;         /* as recorded */
    uint32_t before, after; /* may be RS_NO_NODE; from the graph's `node_count` on, a join */
    uint32_t first_portion; /* its portions end where the next node's begin */
    uint32_t stretch;
    uint8_t edge;    /* enum rs_edge */
    bool is_partial; /* a call whose event goes on in the next node, as in a wait for several */
};

/* The name of an event, and through `parent` those of the events around it or behind it. */
struct rs_label {
    uint32_t parent;
    uint32_t name, track; /* places in the graph's text, or 0 */
    int32_t device;
    enum rs_kind kind;
    enum rs_remedy_kind remedy; /* of waste */
    bool is_stall;
    bool is_product; /* it or one around it multiplies by weights; needs RS_FACET_CLASSES */
};

struct rs_stretch {
    uint64_t signature; /* equal for the same kernels or operators on the same sizes */
    uint32_t names;     /* equal for the same ones on any sizes */
    float growth_ns;    /* of their time: what larger sizes than this member's usual ones explain */
    uint32_t member;
    uint32_t period;    /* RS_NO_BUCKET outside the job's time; until linked, the member's step */
    uint32_t key;       /* equal for the stretches of peers that do the same part of a period */
    uint32_t ends_with; /* a call, or RS_NO_BUCKET */
    float earlier_ns;   /* work that is left out, since not all captures had begun */
    uint8_t action;     /* of a pass; else RS_ACTION_NONE */
    bool shows_sizes;   /* most of its work has shapes or grids */
};

/* All of a member's kernels or outermost operators that have one name and nearly the same sizes. */
struct rs_specimen {
    uint64_t signature;
    int64_t count, total_ns, least_ns;
};

/* The time of one of the names that a member's work has most of. */
struct rs_heavy_name {
    uint32_t label; /* 0 where it has fewer names */
    float ns;
};

enum {
    RS_HEAVY_NAMES = 8
};

struct rs_call_nodes {
    uint32_t post; /* when it ends, partners can go ahead */
    uint32_t end;  /* its one portion is the call's transfer */
    float bytes;   /* the larger of what it sends and receives; 0 if unknown */
};

struct rs_graph_member {
    uint32_t first_node, end_node;
    uint32_t first_stretch, end_stretch; /* the first has all that lies outside the job's time */
    uint32_t first_specimen, end_specimen;
    const uint32_t *step_ends; /* a node for each of its steps */
    double work_overlap;       /* the time in which it computed, over the sum of its work */
    uint32_t end_driver;       /* its nodes before this one are its driver's, in order of time */
};

struct rs_period {
    int64_t begin_ns, end_ns;
    uint32_t step; /* of the job's */
    uint32_t span; /* steps that follow each other without a break have the same */
};

/* Such a run of steps. */
struct rs_span {
    int64_t begin_ns, end_ns;
    uint32_t end; /* a join */
};

/* A host that is ahead of its device as a span begins does a part of that span's work before it.
 * A faster device would cut that lead too, so the span cannot be shorter than these nodes. */
struct rs_head_start {
    uint32_t span, first_node, end_node;
    float first_share; /* of the first node's length */
};

struct rs_graph {
    const struct rs_job_model *job;
    struct rs_graph_member *members;
    struct rs_node *nodes; /* and one more, for the end of the portions */
    struct rs_portion *portions;
    struct rs_stretch *stretches;
    struct rs_specimen *specimens;
    struct rs_heavy_name *heavy_names; /* RS_HEAVY_NAMES for each member, the heaviest first */
    struct rs_label *labels;
    const char *text;
    size_t node_count, portion_count, stretch_count, specimen_count, label_count;
    struct rs_call_nodes *calls; /* for each of the job's */

    RS_VEC(struct rs_period) periods;
    RS_VEC(struct rs_span) spans;
    RS_VEC(struct rs_head_start) head_starts;
    RS_VEC(uint32_t) join_firsts, join_inputs; /* the inputs of each begin with its latest */
    struct rs_buckets by_stretch;              /* of nodes */
    struct rs_arena arena;
};

/* Each has a graph as its result. The first keeps only the labels of pauses, stalls, waits for a
 * device and waste, so that its size follows the communication. The second labels every portion.
 * The third also keeps every event apart and in order, with its track. */
extern const struct rs_analysis rs_analysis_graph, rs_analysis_named_graph, rs_analysis_whole_graph;

/* Whether the user asked for something that shows single events, which makes a named graph whole.
 */
static inline bool rs_graph_wants_events(const struct rs_settings *settings)
{
    const char *table = rs_settings_text(settings, "table");

    return rs_settings_has(settings, "chain") ||
           (table && (strcmp(table, "chain") == 0 || strcmp(table, "timeline") == 0));
}

/* For the analyses of a named graph: a list of its events does not add up. */
static inline bool rs_graph_adds_up(const struct rs_settings *settings, bool has_gaps)
{
    (void)has_gaps;
    return !rs_graph_wants_events(settings);
}

static inline struct rs_graph *rs_graph_of(const struct rs_result *result)
{
    return result->attachment;
}

/* NULL for no label, or no name. */
static inline const char *rs_graph_name(const struct rs_graph *graph, uint32_t label)
{
    return label && graph->labels[label].name ? graph->text + graph->labels[label].name : NULL;
}

static inline const struct rs_stretch *rs_node_stretch(const struct rs_graph *graph, size_t node)
{
    return &graph->stretches[graph->nodes[node].stretch];
}

/* A node itself, and of a join the input that ended last. */
static inline uint32_t rs_graph_latest(const struct rs_graph *graph, uint32_t vertex)
{
    return vertex == RS_NO_NODE || vertex < graph->node_count
               ? vertex
               : graph->join_inputs.items[graph->join_firsts.items[vertex - graph->node_count]];
}

/* Unknown for RS_NO_NODE. */
static inline int64_t rs_graph_end_ns(const struct rs_graph *graph, uint32_t vertex)
{
    return vertex == RS_NO_NODE ? RS_UNKNOWN : graph->nodes[rs_graph_latest(graph, vertex)].end_ns;
}

static inline struct rs_portion *rs_graph_transfer(const struct rs_graph *graph, size_t call)
{
    return &graph->portions[graph->nodes[graph->calls[call].end].first_portion];
}

#define RS_FOR_PORTIONS(graph, node, portion)                   \
    for (uint32_t portion = (graph)->nodes[node].first_portion; \
         (portion) < (graph)->nodes[(node) + 1].first_portion; (portion)++)

/* The time of those uses for each member and period, in this order. NULL if memory has run out. */
double *rs_graph_sum(const struct rs_graph *graph, unsigned uses, struct rs_arena *arena);

#endif
