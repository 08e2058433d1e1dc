/* read/costs/operands.h: an operator's inputs, from its lists of shapes, types and values. */
#ifndef RS_READ_COSTS_OPERANDS_H
#define RS_READ_COSTS_OPERANDS_H

#include "model/costs.h"

enum {
    RS_DIMENSIONS_MAX = 8,
    RS_OPERANDS_MAX = 24
};

/* An input that is no tensor has 0 bits, and no elements. */
struct rs_operand {
    int64_t sizes[RS_DIMENSIONS_MAX];
    int dimensions;
    int64_t elements;
    int bits; /* of an element; of two numbers, for a type that packs pairs */
    enum rs_precision precision;
    struct rs_bytes dtype;
    struct rs_bytes value; /* of a scalar or a list of them, as in "[1, 1]"; else empty */
};

struct rs_operands {
    struct rs_operand at[RS_OPERANDS_MAX];
    size_t count;
};

/* Each text is a JSON list with an item for each input, or empty. False if a tensor's shape makes
 * no sense. The result points into the texts. */
bool rs_operands_parse(struct rs_bytes shapes, struct rs_bytes types, struct rs_bytes values,
                       struct rs_operands *operands);

/* The bytes of all tensors in such lists, however many; unknown if a type or a shape is. */
int64_t rs_operands_bytes(struct rs_bytes shapes, struct rs_bytes types);

/* A size counted from the end: 1 is the last. Unknown if there is none. */
static inline int64_t rs_size_from_end(const struct rs_operand *tensor, int place)
{
    return place <= tensor->dimensions ? tensor->sizes[tensor->dimensions - place] : RS_UNKNOWN;
}

static inline int64_t rs_bytes_of_elements(int64_t elements, int bits)
{
    return rs_multiply(elements, bits / 8);
}

static inline int64_t rs_operand_bytes(const struct rs_operand *tensor)
{
    return rs_bytes_of_elements(tensor->elements, tensor->bits);
}

/* Unknown if either is, or if the sum leaves 64 bits. */
static inline int64_t rs_plus(int64_t a, int64_t b)
{
    int64_t sum = rs_add(a, b);

    return a == RS_UNKNOWN || b == RS_UNKNOWN || sum == RS_OVERFLOW ? RS_UNKNOWN : sum;
}

/* An item of a list of integers or truth values; a single one stands for all. Else unknown. */
int64_t rs_operand_number(const struct rs_operand *operand, size_t item);

#endif
