/* read/costs/products.c: the work in matrix products: plain, batched, grouped, and of experts. */
#include "read/costs/rules.h"

/* How many numbers an element holds. */
static int packing(const struct rs_operand *tensor)
{
    return tensor->precision == RS_PRECISION_FP4 ? 2 : 1;
}

/* Products of narrow types are given out as 16-bit numbers, and those of integers as 32-bit. */
static int output_bits(const struct rs_operand *left)
{
    return left->precision == RS_PRECISION_INT8 ? 32 : left->bits < 16 ? 16 : left->bits;
}

static bool is_misaligned(int64_t length, const struct rs_operand *tensor)
{
    enum {
        VECTOR_BYTES = 16 /* what tensor cores load at once */
    };

    return length > 1 && length % (VECTOR_BYTES * 8 / tensor->bits) != 0;
}

/* `right_bytes` is apart, since a grouped product may read only some of its matrices. */
static const struct rs_operand *multiply(const struct rs_operand *left, int64_t right_bytes,
                                         int64_t inner, int64_t outputs, struct rs_cost *cost)
{
    cost->flops = rs_multiply(rs_multiply(outputs, inner), 2 * packing(left));
    cost->bytes = rs_plus(rs_plus(rs_operand_bytes(left), right_bytes),
                          rs_bytes_of_elements(outputs, output_bits(left)));
    cost->elements = rs_max(outputs, left->elements);
    return left;
}

static bool has_matrices(const struct rs_operand *tensor)
{
    return tensor->dimensions > 0 && tensor->elements > 0;
}

/* As torch.matmul: a vector is one row on the left and one column on the right, and the leading
 * sizes are broadcast. */
const struct rs_operand *rs_cost_product(const struct rs_rule *rule, const struct rs_operand *in,
                                         struct rs_cost *cost)
{
    const struct rs_operand *left = &in[rule->first], *right = left + 1;

    if (!has_matrices(left) || !has_matrices(right))
        return NULL;

    int64_t inner = rs_size_from_end(left, 1), batch = 1;
    int64_t rows = left->dimensions > 1 ? rs_size_from_end(left, 2) : 1;
    int64_t columns = right->dimensions > 1 ? rs_size_from_end(right, 1) : 1;
    if (inner != rs_size_from_end(right, right->dimensions > 1 ? 2 : 1))
        return NULL;
    for (int place = 3; place <= left->dimensions || place <= right->dimensions; place++)
        batch = rs_multiply(batch,
                            rs_max(rs_size_from_end(left, place), rs_size_from_end(right, place)));
    cost->is_batched = right->dimensions > 2;
    cost->is_misaligned = is_misaligned(inner, left) || is_misaligned(columns, left);
    multiply(left, rs_operand_bytes(right), inner, rs_multiply(batch, rs_multiply(rows, columns)),
             cost);
    cost->elements = rs_max(cost->elements, right->elements);
    return left;
}

/* The weight is [outputs, inputs]. */
const struct rs_operand *rs_cost_linear(const struct rs_rule *rule, const struct rs_operand *in,
                                        struct rs_cost *cost)
{
    const struct rs_operand *input = &in[rule->first], *weight = input + 1;

    if (!has_matrices(input) || !has_matrices(weight) || weight->dimensions != 2 ||
        rs_size_from_end(input, 1) != weight->sizes[1])
        return NULL;
    return multiply(input, rs_operand_bytes(weight), weight->sizes[1],
                    rs_multiply(input->elements / weight->sizes[1], weight->sizes[0]), cost);
}

/* An operand with two dimensions holds all groups side by side, so each of its rows or columns
 * meets one matrix. With two such operands the groups split the inner dimension. */
const struct rs_operand *rs_cost_grouped_product(const struct rs_rule *rule,
                                                 const struct rs_operand *in, struct rs_cost *cost)
{
    const struct rs_operand *left = &in[rule->first], *right = left + 1;

    if (left->dimensions == 3 && right->dimensions == 3)
        return rs_cost_product(rule, in, cost);
    if (!has_matrices(left) || !has_matrices(right) || left->dimensions < 2 ||
        rs_size_from_end(left, 1) != rs_size_from_end(right, 2))
        return NULL;

    int64_t rows = rs_size_from_end(left, 2), right_bytes = rs_operand_bytes(right);
    int64_t outputs = rs_multiply(rows, rs_size_from_end(right, 1));
    if (right->dimensions == 3 && right->sizes[0] > rows)
        right_bytes = right_bytes / right->sizes[0] * rows;
    multiply(left, right_bytes, rs_size_from_end(left, 1), outputs, cost);
    if (left->dimensions > 2 || right->dimensions > 2)
        return left;
    /* Each group has an output of its own. The offsets are the one list of 32-bit integers. */
    for (const struct rs_operand *offsets = right + 1; offsets < in + RS_OPERANDS_MAX; offsets++)
        if (offsets->dimensions == 1 && rs_bytes_is(offsets->dtype, "int"))
            cost->bytes = rs_plus(cost->bytes,
                                  rs_bytes_of_elements(rs_multiply(outputs, offsets->elements - 1),
                                                       output_bits(left)));
    return left;
}

/* The inputs are tokens [T, H], the experts' two weights [E, 2N, H] and [E, H, N], and the weights
 * of each token's choices [T, K]. Routing is not recorded, so choices are taken as all different.
 */
const struct rs_operand *rs_cost_experts(const struct rs_rule *rule, const struct rs_operand *in,
                                         struct rs_cost *cost)
{
    const struct rs_operand *tokens = &in[rule->first], *up = tokens + 1, *down = tokens + 2,
                            *choices = tokens + 3;

    if (tokens->dimensions != 2 || up->dimensions != 3 || down->dimensions != 3 ||
        choices->dimensions != 2 || !has_matrices(up) || up->sizes[0] != down->sizes[0] ||
        choices->sizes[0] != tokens->sizes[0] || tokens->sizes[1] % up->sizes[2] != 0)
        return NULL;

    int64_t experts = up->sizes[0], numbers_an_element = tokens->sizes[1] / up->sizes[2];
    int64_t weights = rs_plus(up->elements / experts, down->elements / experts);
    cost->flops =
        rs_multiply(rs_multiply(choices->elements, weights), rs_multiply(2, numbers_an_element));
    cost->bytes = rs_plus(
        rs_multiply(2, rs_operand_bytes(tokens)),
        rs_bytes_of_elements(rs_multiply(weights, rs_min(experts, choices->elements)), up->bits));
    cost->elements = up->elements;
    return up->precision == RS_PRECISION_FP8 ? up : tokens;
}
