/* base/protobuf.h: walks the fields of a protocol buffer in place.
 *
 *     struct rs_proto message = rs_proto_enter(bytes);
 *     for (struct rs_proto_field field; rs_proto_next(&message, &field);)
 *         ...
 */
#ifndef RS_BASE_PROTOBUF_H
#define RS_BASE_PROTOBUF_H

#include "base/bytes.h"

#include <endian.h>

/* After the walk, `p` is short of `end` if the field there is malformed or cut off. */
struct rs_proto {
    const char *p, *end;
};

struct rs_proto_field {
    uint64_t number;
    bool has_length;       /* a text, a message or packed numbers */
    int64_t value;         /* 0 if it has a length; of a double, the bits */
    struct rs_bytes bytes; /* empty unless it has a length */
};

static inline struct rs_proto rs_proto_enter(struct rs_bytes message)
{
    return (struct rs_proto){message.data, rs_bytes_end(message)};
}

static inline bool rs_proto_is_done(struct rs_proto message)
{
    return message.p == message.end;
}

static inline bool rs_proto_take_varint(struct rs_proto *message, uint64_t *value)
{
    const char *p = message->p;

    if (p < message->end && !(*p & 0x80)) {
        *value = (unsigned char)*message->p++;
        return true;
    }
    *value = 0;
    for (int shift = 0; p < message->end && shift < 64; shift += 7) {
        *value |= (uint64_t)(*p & 0x7F) << shift;
        if (!(*p++ & 0x80)) {
            message->p = p;
            return true;
        }
    }
    return false;
}

/* The same without a loop, for a varint of up to 8 bytes where 8 can be read. Returns its end, or
 * NULL if it is longer. */
static inline const char *rs_proto_take_padded_varint(const char *p, int64_t *value)
{
    uint64_t word;

    memcpy(&word, p, 8);
    word = le64toh(word);

    uint64_t ends = ~word & 0x8080808080808080u;
    if (!ends)
        return NULL;
    /* Drop what follows it, then close the gaps in pairs, fours and eights. */
    word &= (ends ^ (ends - 1)) & 0x7F7F7F7F7F7F7F7Fu;
    word = (word & 0x007F007F007F007Fu) | (word >> 1 & 0x3F803F803F803F80u);
    word = (word & 0x00003FFF00003FFFu) | (word >> 2 & 0x0FFFC0000FFFC000u);
    *value = (int64_t)((word & 0x0FFFFFFFu) | (word >> 4 & 0x00FFFFFFF0000000u));
    return p + __builtin_ctzll(ends) / 8 + 1;
}

__attribute__((always_inline)) static inline bool rs_proto_next(struct rs_proto *message,
                                                                struct rs_proto_field *field)
{
    enum {
        VARINT = 0,
        FIXED_64 = 1,
        LENGTH = 2,
        FIXED_32 = 5
    };
    struct rs_proto rest = *message;
    uint64_t tag, value = 0, size = 0;

    if (!rs_proto_take_varint(&rest, &tag) || tag >> 3 == 0)
        return false;

    uint64_t type = tag & 7;
    if (type == VARINT || type == LENGTH) {
        if (!rs_proto_take_varint(&rest, type == VARINT ? &value : &size))
            return false;
    } else if (type == FIXED_64 || type == FIXED_32) {
        size = type == FIXED_64 ? 8 : 4;
    } else {
        return false;
    }
    if (size > (size_t)(rest.end - rest.p))
        return false;
    if (type == FIXED_64)
        memcpy(&value, rest.p, 8);
    *field = (struct rs_proto_field){
        tag >> 3, type == LENGTH, (int64_t)value, {rest.p, type == LENGTH ? size : 0}};
    message->p = rest.p + size;
    return true;
}

/* Moves to the next field of this number. */
static inline bool rs_proto_next_of(struct rs_proto *message, uint64_t number,
                                    struct rs_proto_field *field)
{
    while (rs_proto_next(message, field))
        if (field->number == number)
            return true;
    return false;
}

/* The first field of this number: 0 and empty if there is none, as the format has it. */
struct rs_proto_field rs_proto_get(struct rs_bytes message, uint64_t number);

/* The values of a repeated integer, packed or not. */
struct rs_proto_numbers {
    struct rs_proto message, packed;
    uint64_t number;
};

static inline struct rs_proto_numbers rs_proto_numbers_of(struct rs_bytes message, uint64_t number)
{
    return (struct rs_proto_numbers){rs_proto_enter(message), {message.data, message.data}, number};
}

bool rs_proto_next_number(struct rs_proto_numbers *numbers, int64_t *value);

/* Stores up to `most` of them, and returns how many there are. */
size_t rs_proto_get_numbers(struct rs_bytes message, uint64_t number, int64_t *values, size_t most);

#endif
