/* read/ascend/costs.c: the work in a kernel, from the shapes of its inputs and outputs. */
#include "read/costs/costs.h"

#include "read/ascend/part.h"
#include "read/vocabulary/classes.h"

/* The inputs are not transposed as the product needs them, so the output says which way they go. */
static const struct rs_operand *product(const struct rs_operand *in, const struct rs_operand *out,
                                        struct rs_cost *cost)
{
    const struct rs_operand *left = &in[0], *right = &in[1];
    int64_t rows = rs_size_from_end(left, 2), columns = rs_size_from_end(left, 1);

    if (left->dimensions < 2 || right->dimensions < 2 || out->dimensions < 2 ||
        (rs_size_from_end(out, 2) != rows && rs_size_from_end(out, 2) != columns))
        return NULL;

    int64_t inner = rs_size_from_end(out, 2) == rows ? columns : rows;
    if (rs_multiply(inner, rs_size_from_end(out, 1)) !=
        rs_multiply(rs_size_from_end(right, 1), rs_size_from_end(right, 2)))
        return NULL;
    cost->flops = rs_multiply(2, rs_multiply(out->elements, inner));
    cost->is_batched = right->dimensions > 2;
    return left;
}

/* Whatever the layout, the softmax's maxima are [B, H, S, 8]; where they are flat, the mask gives
 * the queries' length S. Keys lie as queries do, so the size in the same place is their length. A
 * mask of 2048 by 2048 is the vendor's compressed form of a causal one. */
static const struct rs_operand *attention(const struct rs_operand *in, const struct rs_operand *out,
                                          bool is_backward, struct rs_cost *cost)
{
    enum {
        COMPRESSED_MASK = 2048
    };
    const struct rs_operand *query = &in[0], *key = &in[1], *maxima = is_backward ? NULL : out;
    int64_t queries = RS_UNKNOWN, keys = RS_UNKNOWN;
    bool is_causal = false;

    for (const struct rs_operand *more = in + 3; more < in + RS_OPERANDS_MAX; more++) {
        if (!maxima && more->dimensions == 4 && more->sizes[3] == 8)
            maxima = more;
        if (more->dimensions == 4)
            queries = more->sizes[2];
        is_causal |= more->bits == 8 && more->dimensions == 2 &&
                     more->sizes[0] == COMPRESSED_MASK && more->sizes[1] == COMPRESSED_MASK;
    }
    if (maxima && maxima->dimensions == 4)
        queries = maxima->sizes[2];
    if (key->dimensions != query->dimensions)
        return NULL;
    for (int i = query->dimensions - 1; i-- > 0;)
        if (query->sizes[i] == queries)
            keys = rs_max(keys, key->sizes[i]);
    cost->flops = rs_multiply(rs_multiply(query->elements, keys),
                              (is_backward ? 10 : 4) / (is_causal && keys == queries ? 2 : 1));
    return query;
}

/* Each place of the output image meets every weight. In the device's own formats the weights
 * include their padding, which is multiplied too. */
static const struct rs_operand *convolution(const struct rs_operand *image,
                                            const struct rs_operand *weights, struct rs_cost *cost)
{
    if (image->dimensions < 4 || weights->dimensions != 4)
        return NULL;
    cost->flops = rs_multiply(rs_multiply(rs_multiply(2, image->sizes[0]), weights->elements),
                              rs_multiply(image->sizes[2], image->sizes[3]));
    return weights;
}

static const struct rs_operand *matrix_work(const struct rs_ascend_tensors *kernel,
                                            const struct rs_operand *in,
                                            const struct rs_operand *out, struct rs_cost *cost)
{
    struct rs_bytes type = kernel->op_type;

    /* In a fractal format the sizes are those of tiles. */
    if (rs_bytes_starts(type, "MatMul") || rs_bytes_starts(type, "BatchMatMul"))
        return rs_bytes_contains(kernel->formats, "FRACTAL") ? NULL : product(in, out, cost);
    if (rs_bytes_is(type, "FlashAttentionScore") || rs_bytes_is(type, "FlashAttentionScoreGrad"))
        return attention(in, out, rs_bytes_ends(type, "Grad"), cost);
    if (rs_bytes_contains(kernel->formats, "NHWC"))
        return NULL;
    if (rs_bytes_is(type, "Conv2D"))
        return convolution(out, &in[1], cost);
    if (rs_bytes_is(type, "Conv2DBackpropInput"))
        return convolution(&in[2], &in[1], cost);
    return rs_bytes_is(type, "Conv2DBackpropFilter") ? convolution(&in[2], out, cost) : NULL;
}

/* These touch only a part of an input, and the shapes do not say which. */
static bool picks_elements(struct rs_bytes type)
{
    static const char *const words[] = {"Gather",  "Scatter",  "Slice",    "Index",
                                        "Strided", "ViewCopy", "Embedding"};

    for (size_t i = 0; i < RS_COUNT(words); i++)
        if (rs_bytes_contains(type, words[i]))
            return true;
    return false;
}

void rs_ascend_add_cost(struct rs_ascend_part *part, uint32_t event,
                        const struct rs_ascend_tensors *kernel, const uint32_t outputs[2])
{
    struct rs_rank *rank = part->rank;
    struct rs_bytes shapes = rs_strings_get(&rank->strings, rank->events.shapes[event]);
    struct rs_bytes types = rs_strings_get(&rank->strings, rank->events.types[event]);
    struct rs_bytes out_shapes = rs_strings_get(&rank->strings, outputs[0]);
    struct rs_bytes out_types = outputs[1] ? rs_strings_get(&rank->strings, outputs[1]) : types;
    int64_t *class = rs_tuples_at(&part->classes, RS_TUPLE(rs_rank_intern(rank, kernel->op_type)));
    struct rs_operands in, out;

    if (!*class)
        *class = 1 + rs_kernel_class(&(rs_vocabulary){0}, kernel->op_type);
    if (*class - 1 == RS_CLASS_OTHER || picks_elements(kernel->op_type) ||
        !rs_operands_parse(shapes, types, rs_bytes_of(""), &in))
        return;

    /* A kernel that works in place states no outputs, so its bytes are a lower bound. */
    bool has_outputs = rs_operands_parse(out_shapes, out_types, rs_bytes_of(""), &out);
    struct rs_cost cost = {
        .event = event,
        .class = (uint8_t)(*class - 1),
        .bytes = rs_plus(rs_operands_bytes(shapes, types),
                         has_outputs ? rs_operands_bytes(out_shapes, out_types) : 0),
        .elements = rs_max(in.at[0].elements, out.at[0].elements),
    };
    cost.flops = rs_multiply(cost.elements, rs_flops_an_element(cost.class));
    rs_costs_add(rank, &cost,
                 rs_class_is_matrix(cost.class) ? matrix_work(kernel, in.at, out.at, &cost)
                                                : in.at);
}
