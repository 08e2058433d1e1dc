/* read/costs/operands.c: parses an operator's inputs, and knows the types of PyTorch and Ascend. */
#include "read/costs/operands.h"

#include "base/json/value.h"
#include "base/status.h"
#include "read/names.h"

static void take_type(struct rs_bytes dtype, struct rs_operand *operand)
{
    static const struct {
        const char *name;
        enum rs_precision precision;
        int bits;
    } types[] = {
        {"BFloat16", RS_PRECISION_BF16, 16},   {"BF16", RS_PRECISION_BF16, 16},
        {"Half", RS_PRECISION_FP16, 16},       {"FLOAT16", RS_PRECISION_FP16, 16},
        {"float", RS_PRECISION_FP32, 32},      {"FLOAT", RS_PRECISION_FP32, 32},
        {"double", RS_PRECISION_FP64, 64},     {"DOUBLE", RS_PRECISION_FP64, 64},
        {"signed char", RS_PRECISION_INT8, 8}, {"INT8", RS_PRECISION_INT8, 8},
    };
    struct rs_bytes name = rs_bytes_starts(dtype, "c10::") ? rs_bytes_after(dtype, "::")
                           : rs_bytes_starts(dtype, "DT_") ? rs_bytes_after(dtype, "_")
                                                           : dtype;

    operand->dtype = dtype;
    /* Old traces call their scalars Int, Bool and Double, and their tensors int, bool and double.
     */
    if (!rs_type_is_tensor(name) || rs_bytes_is(name, "Int") || rs_bytes_is(name, "Bool") ||
        rs_bytes_is(name, "Double"))
        return;
    for (size_t i = 0; i < RS_COUNT(types); i++) {
        if (rs_bytes_is(name, types[i].name)) {
            operand->precision = types[i].precision;
            operand->bits = types[i].bits;
            return;
        }
    }
    operand->bits = 8 * (int)rs_max(rs_dtype_bytes(name), 0);
    if (rs_bytes_starts(name, "Float8") || rs_bytes_starts(name, "FLOAT8"))
        operand->precision = RS_PRECISION_FP8;
    else if (rs_bytes_starts(name, "Float4"))
        operand->precision = RS_PRECISION_FP4;
}

static bool take_shape(struct rs_json_value shape, struct rs_operand *tensor)
{
    struct rs_json_cursor cursor = rs_json_enter(shape);

    tensor->elements = 1;
    for (struct rs_json_value item; rs_json_next_item(&cursor, &item) && item.type;) {
        int64_t size = rs_json_int(item);

        if (size < 0 || tensor->dimensions == RS_DIMENSIONS_MAX)
            return false;
        tensor->sizes[tensor->dimensions++] = size;
        tensor->elements = rs_multiply(tensor->elements, size);
    }
    return tensor->elements != RS_UNKNOWN;
}

bool rs_operands_parse(struct rs_bytes shapes, struct rs_bytes types, struct rs_bytes values,
                       struct rs_operands *operands)
{
    struct rs_json_cursor all_shapes = rs_json_enter_text(shapes),
                          all_types = rs_json_enter_text(types),
                          all_values = rs_json_enter_text(values);
    struct rs_json_value shape, type, value;

    operands->count = 0;
    for (size_t i = 0; i < RS_OPERANDS_MAX; i++)
        operands->at[i] = (struct rs_operand){.dtype = {"", 0}, .value = {"", 0}};
    while (operands->count < RS_OPERANDS_MAX && rs_json_next_item(&all_shapes, &shape) &&
           rs_json_next_item(&all_types, &type)) {
        struct rs_operand *operand = &operands->at[operands->count++];

        take_type(rs_json_bytes(type), operand);
        if (rs_json_next_item(&all_values, &value))
            operand->value = rs_json_bytes(value);
        if (operand->bits && !take_shape(shape, operand))
            return false;
    }
    return operands->count > 0;
}

int64_t rs_operands_bytes(struct rs_bytes shapes, struct rs_bytes types)
{
    struct rs_json_cursor all_shapes = rs_json_enter_text(shapes),
                          all_types = rs_json_enter_text(types);
    struct rs_json_value shape, type;
    int64_t bytes = shapes.size && types.size ? 0 : RS_UNKNOWN;

    while (rs_json_next_item(&all_shapes, &shape) && rs_json_next_item(&all_types, &type)) {
        struct rs_operand tensor = {0};

        take_type(rs_json_bytes(type), &tensor);
        if (!take_shape(shape, &tensor) || (!tensor.bits && tensor.dimensions > 0))
            return RS_UNKNOWN;
        bytes = rs_plus(bytes, rs_operand_bytes(&tensor));
    }
    return bytes;
}

int64_t rs_operand_number(const struct rs_operand *operand, size_t item)
{
    struct rs_bytes rest = operand->value, text = rest;

    if (rs_bytes_starts(rest, "[") && rs_bytes_ends(rest, "]") && rest.size > 1)
        rest = text = (struct rs_bytes){rest.data + 1, rest.size - 2};
    if (memchr(rest.data, ',', rest.size))
        for (size_t i = 0; i <= item; i++)
            if (!rs_bytes_split(&rest, ',', &text))
                return RS_UNKNOWN;
    text = rs_bytes_trim(text);
    if (rs_bytes_is(text, "True") || rs_bytes_is(text, "False"))
        return text.data[0] == 'T';
    return rs_parse_int(text);
}
