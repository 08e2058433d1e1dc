/* read/causes.c: the names of operators that multiply matrices. */
#include "read/causes.h"

#include "base/json/value.h"

/* What a name stands for. A product's role is PRODUCT plus the position of its first matrix. */
enum {
    UNJUDGED,
    PLAIN,
    PRODUCT
};

static bool is_among(struct rs_bytes name, const char *words)
{
    for (struct rs_bytes rest = rs_bytes_of(words), word; rs_bytes_split(&rest, ' ', &word);)
        if (rs_bytes_equal(name, word))
            return true;
    return false;
}

static uint8_t role_of_operator(struct rs_bytes name)
{
    if (!rs_bytes_starts(name, "aten::"))
        return PLAIN;
    name = rs_bytes_after(name, "::");
    if (is_among(name, "mm bmm _scaled_mm _int_mm"))
        return PRODUCT;
    if (is_among(name, "addmm addmm_ _addmm_activation baddbmm baddbmm_ addbmm addbmm_"))
        return PRODUCT + 1;
    return PLAIN;
}

/* A batch of matrices. */
struct matrices {
    int64_t elements, rows, columns;
};

static struct rs_json_value item_of(struct rs_bytes list, size_t position)
{
    return list.size
               ? rs_json_item((struct rs_json_value){list.data, (uint32_t)list.size, RS_JSON_ARRAY},
                              position)
               : RS_JSON_NONE;
}

static bool take_matrices(struct rs_json_value shape, struct matrices *matrices)
{
    struct rs_json_cursor cursor = rs_json_enter(shape);

    *matrices = (struct matrices){1, RS_UNKNOWN, RS_UNKNOWN};
    for (struct rs_json_value size; rs_json_next_item(&cursor, &size);) {
        matrices->rows = matrices->columns;
        matrices->columns = rs_json_int(size);
        if (matrices->columns <= 0)
            return false;
        matrices->elements = rs_multiply(matrices->elements, matrices->columns);
    }
    return matrices->rows > 0 && matrices->elements > 0;
}

int64_t rs_product_flops(struct rs_bytes shapes, size_t first, const struct rs_bytes *output)
{
    struct matrices left, right, out;

    if (!take_matrices(item_of(shapes, first), &left) ||
        !take_matrices(item_of(shapes, first + 1), &right))
        return RS_UNKNOWN;
    if (!output)
        return left.columns == right.rows
                   ? rs_multiply(2, rs_multiply(left.elements, right.columns))
                   : RS_UNKNOWN;
    if (!take_matrices(item_of(*output, 0), &out) ||
        (out.rows != left.rows && out.rows != left.columns))
        return RS_UNKNOWN;

    int64_t inner = out.rows == left.rows ? left.columns : left.rows;
    if (rs_multiply(inner, out.columns) != right.rows * right.columns)
        return RS_UNKNOWN;
    return rs_multiply(2, rs_multiply(out.elements, inner));
}

static void add_product(struct rs_rank *part, uint32_t event, size_t first)
{
    struct rs_bytes shapes = rs_strings_get(&part->strings, part->events.shapes[event]);
    struct rs_bytes dtype =
        rs_json_bytes(item_of(rs_strings_get(&part->strings, part->events.types[event]), first));
    int64_t flops = rs_product_flops(shapes, first, NULL);

    /* An element of a four-bit type is a pair of numbers. */
    if (rs_bytes_contains(dtype, "Float4"))
        flops = rs_multiply(flops, 2);
    if (flops != RS_UNKNOWN)
        RS_PUSH(&part->products, (struct rs_product){event, rs_rank_intern(part, dtype), flops});
}

void rs_causes_recognise(struct rs_rank *part)
{
    const struct rs_events *events = &part->events;
    uint8_t *roles = calloc(rs_strings_limit(&part->strings), sizeof *roles);

    part->failed |= !roles;
    for (uint32_t i = 0; roles && events->shapes && i < events->count; i++) {
        uint8_t *role = &roles[events->name[i]];

        if (events->kind[i] != RS_KIND_OP)
            continue;
        if (*role == UNJUDGED)
            *role = role_of_operator(rs_strings_get(&part->strings, events->name[i]));
        if (*role >= PRODUCT)
            add_product(part, i, *role - PRODUCT);
    }
    free(roles);
}
