/* base/protobuf.c: finds single fields of a message. */
#include "base/protobuf.h"

struct rs_proto_field rs_proto_get(struct rs_bytes message, uint64_t number)
{
    struct rs_proto rest = rs_proto_enter(message);
    struct rs_proto_field field;

    return rs_proto_next_of(&rest, number, &field) ? field
                                                   : (struct rs_proto_field){.bytes = {"", 0}};
}

bool rs_proto_next_number(struct rs_proto_numbers *numbers, int64_t *value)
{
    struct rs_proto_field field;
    uint64_t packed;

    while (!rs_proto_take_varint(&numbers->packed, &packed)) {
        if (!rs_proto_next_of(&numbers->message, numbers->number, &field))
            return false;
        if (!field.has_length) {
            *value = field.value;
            return true;
        }
        numbers->packed = rs_proto_enter(field.bytes);
    }
    *value = (int64_t)packed;
    return true;
}

size_t rs_proto_get_numbers(struct rs_bytes message, uint64_t number, int64_t *values, size_t most)
{
    struct rs_proto_numbers numbers = rs_proto_numbers_of(message, number);
    size_t count = 0;

    for (int64_t value; rs_proto_next_number(&numbers, &value); count++)
        if (count < most)
            values[count] = value;
    return count;
}
