/* read/xla/shapes.c: the types and sizes of XLA's arrays, from messages and from text. */
#include "read/xla/hlo.h"

#include <ctype.h>

enum {
    SHAPE_TYPE = 2,
    SHAPE_SIZES = 3,
    SHAPE_PARTS = 4,
    TUPLE = 13,
    NESTING_MAX = 8,
};

/* By XLA's PrimitiveType. */
static const struct rs_hlo_type types[] = {
    [1] = {"pred", "bool", 8},
    [2] = {"s8", "int8", 8},
    [3] = {"s16", "int16", 16},
    [4] = {"s32", "int32", 32},
    [5] = {"s64", "int64", 64},
    [6] = {"u8", "uint8", 8},
    [7] = {"u16", "uint16", 16},
    [8] = {"u32", "uint32", 32},
    [9] = {"u64", "uint64", 64},
    [10] = {"f16", "float16", 16},
    [11] = {"f32", "float32", 32},
    [12] = {"f64", "float64", 64},
    [15] = {"c64", "complex64", 64},
    [16] = {"bf16", "bfloat16", 16},
    [18] = {"c128", "complex128", 128},
    [19] = {"f8e5m2", "float8_e5m2", 8},
    [20] = {"f8e4m3fn", "float8_e4m3fn", 8},
    [21] = {"s4", "int4", 4},
    [22] = {"u4", "uint4", 4},
    [23] = {"f8e4m3b11fnuz", "float8_e4m3b11fnuz", 8},
    [24] = {"f8e5m2fnuz", "float8_e5m2fnuz", 8},
    [25] = {"f8e4m3fnuz", "float8_e4m3fnuz", 8},
    [28] = {"f8e4m3", "float8_e4m3", 8},
    [32] = {"f4e2m1fn", "float4_e2m1fn", 4},
};

static int64_t bytes_of(const struct rs_hlo_type *type, int64_t elements)
{
    int64_t bits = type ? rs_multiply(elements, type->bits) : RS_UNKNOWN;

    return bits >= 0 ? bits / 8 + (bits % 8 > 0) : RS_UNKNOWN;
}

/* ---- Messages ---- */

struct rs_bytes rs_hlo_first_array(struct rs_bytes shape)
{
    for (int depth = 0; depth < NESTING_MAX && rs_proto_get(shape, SHAPE_TYPE).value == TUPLE;
         depth++)
        shape = rs_proto_get(shape, SHAPE_PARTS).bytes;
    return shape;
}

const struct rs_hlo_type *rs_hlo_shape_type(struct rs_bytes shape)
{
    uint64_t type = (uint64_t)rs_proto_get(rs_hlo_first_array(shape), SHAPE_TYPE).value;

    return type < RS_COUNT(types) && types[type].name ? &types[type] : NULL;
}

int64_t rs_hlo_shape_elements(struct rs_bytes shape)
{
    struct rs_proto_numbers sizes = rs_proto_numbers_of(rs_hlo_first_array(shape), SHAPE_SIZES);
    int64_t elements = rs_hlo_shape_type(shape) ? 1 : RS_UNKNOWN;

    for (int64_t size; rs_proto_next_number(&sizes, &size);)
        elements = rs_multiply(elements, size >= 0 ? size : RS_UNKNOWN);
    return elements;
}

int64_t rs_hlo_shape_size(struct rs_bytes shape, int64_t dimension)
{
    struct rs_proto_numbers sizes = rs_proto_numbers_of(rs_hlo_first_array(shape), SHAPE_SIZES);

    for (int64_t size; dimension >= 0 && rs_proto_next_number(&sizes, &size);)
        if (dimension-- == 0)
            return size >= 0 ? size : RS_UNKNOWN;
    return RS_UNKNOWN;
}

int64_t rs_hlo_shape_bytes(struct rs_bytes shape)
{
    struct rs_proto parts = rs_proto_enter(shape);
    int64_t bytes = RS_UNKNOWN;

    if (rs_proto_get(shape, SHAPE_TYPE).value != TUPLE)
        return bytes_of(rs_hlo_shape_type(shape), rs_hlo_shape_elements(shape));
    for (struct rs_proto_field part; rs_proto_next_of(&parts, SHAPE_PARTS, &part);)
        bytes = rs_add(bytes,
                       bytes_of(rs_hlo_shape_type(part.bytes), rs_hlo_shape_elements(part.bytes)));
    return bytes;
}

/* ---- Text ---- */

static bool skip(struct rs_bytes *text, const char *prefix)
{
    if (!rs_bytes_starts(*text, prefix))
        return false;
    *text = rs_bytes_after(*text, prefix);
    return true;
}

/* Takes text up to a `stop` that no bracket encloses. */
static struct rs_bytes take_until(struct rs_bytes *text, char stop)
{
    size_t size = 0;

    for (int64_t depth = 0; size < text->size && (depth > 0 || text->data[size] != stop); size++) {
        char c = text->data[size];

        depth += (c == '(' || c == '{') - (c == ')' || c == '}');
    }

    struct rs_bytes taken = {text->data, size};
    *text = rs_bytes_between(text->data + size + (size < text->size), rs_bytes_end(*text));
    return taken;
}

/* The bytes of up to `most` arrays like `bf16[8,128]` in `text`, and the first one's type. */
static int64_t bytes_in_text(struct rs_bytes text, size_t most, const char **dtype)
{
    int64_t bytes = RS_UNKNOWN;

    for (struct rs_bytes before; most-- > 0 && rs_bytes_split(&text, '[', &before) && text.size;) {
        const char *start = rs_bytes_end(before);
        const struct rs_hlo_type *type = NULL;
        int64_t elements = 1;

        while (start > before.data && isalnum((unsigned char)start[-1]))
            start--;
        for (size_t i = 0; i < RS_COUNT(types); i++)
            if (types[i].name &&
                rs_bytes_is(rs_bytes_between(start, rs_bytes_end(before)), types[i].short_name))
                type = &types[i];
        for (bool has_more = !rs_bytes_starts(text, "]"); has_more; has_more = skip(&text, ","))
            elements = rs_multiply(elements, rs_take_int(&text));
        bytes = rs_add(bytes, bytes_of(type, elements));
        if (type && !*dtype)
            *dtype = type->name;
    }
    return bytes;
}

static int32_t device_count(int64_t count)
{
    return count > 0 && count <= RS_HLO_DEVICES_MAX ? (int32_t)count : RS_NONE;
}

static int64_t numbers_in(struct rs_bytes text)
{
    int64_t count = 0;

    for (size_t i = 0; i < text.size; i++)
        count += rs_is_digit(text.data[i]) && (i == 0 || !rs_is_digit(text.data[i - 1]));
    return count;
}

/* `{{0,1},{2,3}}`, `[2,2]<=[4]`, or `{}` for all. */
static void parse_groups(struct rs_bytes text, struct rs_hlo_op *op)
{
    if (skip(&text, "[")) {
        int64_t groups = rs_take_int(&text);

        op->group_size = device_count(skip(&text, ",") ? rs_take_int(&text) : RS_NONE);
        op->device_count = device_count(rs_multiply(groups, op->group_size));
    } else if (skip(&text, "{")) {
        struct rs_bytes groups = take_until(&text, '}');

        op->device_count = device_count(numbers_in(groups));
        op->group_size = device_count(numbers_in(take_until(&groups, ',')));
    } else {
        return;
    }
    if (op->group_size == op->device_count)
        op->grouping = RS_HLO_ALL_DEVICES;
}

void rs_hlo_parse_text(struct rs_bytes text, struct rs_hlo_op *op)
{
    struct rs_bytes rest = rs_bytes_after(text, " = "), result = take_until(&rest, ' ');
    struct rs_bytes opcode = take_until(&rest, '('), operands = take_until(&rest, ')');

    /* The second half of a transfer is given a tuple of input, output and bookkeeping. */
    op->in_bytes =
        bytes_in_text(operands, rs_bytes_ends(opcode, "-done") ? 1 : SIZE_MAX, &op->dtype);
    op->out_bytes = bytes_in_text(result, SIZE_MAX, &op->dtype);
    parse_groups(rs_bytes_after(rest, "replica_groups="), op);
}
