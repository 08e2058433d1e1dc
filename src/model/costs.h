/* model/costs.h: what operators and kernels have to do, and what devices can do.
 * Classes and graphs come with RS_FACET_CLASSES. Costs and ratings take RS_FACET_COSTS. */
#ifndef RS_MODEL_COSTS_H
#define RS_MODEL_COSTS_H

#include "base/bytes.h"
#include "model/facet_layout.h"

enum rs_class {
    RS_CLASS_OTHER,
    /* Matrix work. */
    RS_CLASS_GEMM,
    RS_CLASS_ATTENTION,
    RS_CLASS_CONVOLUTION,
    RS_CLASS_MOE,
    /* Work that the memory's bandwidth limits. */
    RS_CLASS_NORM,
    RS_CLASS_SOFTMAX,
    RS_CLASS_ELEMENTWISE,
    RS_CLASS_REDUCTION,
    RS_CLASS_OPTIMIZER,
    RS_CLASS_COPY,
    RS_CLASS_COMM,
    RS_CLASSES
};

static inline bool rs_class_is_matrix(enum rs_class class)
{
    return class >= RS_CLASS_GEMM && class <= RS_CLASS_MOE;
}

const char *rs_class_name(enum rs_class class);

/* The kinds of arithmetic that have a peak rate of their own. */
enum rs_precision {
    RS_PRECISION_UNKNOWN,
    RS_PRECISION_FP64,
    RS_PRECISION_FP32,
    RS_PRECISION_TF32,
    RS_PRECISION_FP16,
    RS_PRECISION_BF16,
    RS_PRECISION_FP8,
    RS_PRECISION_INT8,
    RS_PRECISION_FP4,
    RS_PRECISIONS
};

/* As in "bf16"; NULL if it is unknown. */
const char *rs_precision_name(enum rs_precision precision);

/* For an item of an event's `types`, where other inputs are empty, `Scalar...` or `...List`. */
static inline bool rs_type_is_tensor(struct rs_bytes type)
{
    return type.size > 0 && !rs_bytes_starts(type, "Scalar") && !rs_bytes_ends(type, "List");
}

/* An event's `values` if an input is sparse, so that the shapes do not tell its work. */
#define RS_SPARSE_VALUES "sparse"

/* What the name of a kernel, or of an operator, says that it does. */
struct rs_named_class {
    uint32_t name;
    enum rs_class class;
    bool is_operator;
    bool uses_tf32; /* the kernel multiplies FP32 matrices at the precision TF32 */
};

/* The work in one call of an operator, or in a kernel that states its own shapes. */
struct rs_cost {
    uint32_t event;   /* an event's index */
    uint32_t dtype;   /* the input's own name for the type of the main operand */
    int64_t flops;    /* two for each multiply and add */
    int64_t bytes;    /* each input read once, and each output written once */
    int64_t elements; /* of the largest tensor that it reads or writes */
    uint8_t class;    /* enum rs_class */
    uint8_t precision;
    bool is_batched;    /* a product of many pairs of matrices */
    bool is_misaligned; /* a product whose rows are no multiple of 16 bytes long */
    bool is_fused;      /* by a compiler or by hand, so that little is left to fuse */
    /* Attention over a cache, whose shapes do not say how many keys there are. `flops` is then for
     * one pair of query and key, and `bytes` for one key. */
    bool is_per_key;
};

/* What a known change to the program would mend. */
enum rs_remedy_kind {
    RS_REMEDY_UNFUSED_ATTENTION,
    RS_REMEDY_SMALL_KERNELS,
    RS_REMEDY_FP32,
    RS_REMEDY_MISALIGNED,
    RS_REMEDY_FEW_BLOCKS,
    RS_REMEDY_KINDS
};

/* As in "unfused attention". */
const char *rs_remedy_cause(enum rs_remedy_kind kind);

/* Dense peak rates; 0 where they are unknown. */
struct rs_peaks {
    double tflops[RS_PRECISIONS];
    double gbps; /* of the device's memory */
};

struct rs_rating {
    int32_t device;
    struct rs_peaks peaks;
};

/* The launch of a kernel that went into a graph instead of running. Each replay runs it. */
struct rs_graph_node {
    uint32_t event;  /* the launch call, as an event's index */
    uint32_t graph;  /* the call that began the graph's capture, likewise */
    uint32_t kernel; /* its name, if the launch states it */
    int32_t tokens;  /* the size of batch that the graph is for, or 0 */
    int32_t place;   /* of the graph among those that one step replays, from 0; or RS_NONE */
};

/* A call that runs a graph. */
struct rs_graph_launch {
    uint32_t event; /* an event's index */
};

#define RS_COST_FACETS(X)                                                              \
    X(rs_named_class, named_classes, RS_STRING_FIELD(rs_named_class, name))            \
    X(rs_cost, costs, RS_EVENT_FIELD(rs_cost, event), RS_STRING_FIELD(rs_cost, dtype)) \
    X(rs_graph_launch, graph_launches, RS_EVENT_FIELD(rs_graph_launch, event))         \
    X(rs_rating, ratings, {0})                                                         \
    X(rs_graph_node, graph_nodes, RS_EVENT_FIELD(rs_graph_node, event),                \
      RS_EVENT_FIELD(rs_graph_node, graph), RS_STRING_FIELD(rs_graph_node, kernel))

#endif
