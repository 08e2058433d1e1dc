/* read/names.c: tables of kernel, operation, type and copy names. */
#include "read/names.h"

#include <ctype.h>

enum {
    LETTERS_MAX = 96
};

/* The first letters and digits of a name in lower case, so that all spellings compare alike. */
static struct rs_bytes letters_of(struct rs_bytes name, char letters[LETTERS_MAX])
{
    size_t size = 0;

    for (size_t i = 0; i < name.size && size < LETTERS_MAX && name.data[i] != '('; i++)
        if (isalnum((unsigned char)name.data[i]))
            letters[size++] = (char)tolower((unsigned char)name.data[i]);
    return (struct rs_bytes){letters, size};
}

struct op_marker {
    const char *text;
    enum rs_op op;
};

enum rs_op rs_op_from_name(struct rs_bytes name)
{
    /* A word comes before those that it contains. */
    static const struct op_marker words[] = {
        {"barrier", RS_OP_BARRIER},
        {"reducescatter", RS_OP_REDUCE_SCATTER},
        {"allreduce", RS_OP_ALL_REDUCE},
        {"allgather", RS_OP_ALL_GATHER},
        {"alltoall", RS_OP_ALL_TO_ALL},
        {"sendrecv", RS_OP_SEND_RECV},
        {"broadcast", RS_OP_BROADCAST},
        {"bcast", RS_OP_BROADCAST},
        {"reduce", RS_OP_REDUCE},
        {"gather", RS_OP_GATHER},
        {"scatter", RS_OP_SCATTER},
        {"send", RS_OP_SEND},
        {"recv", RS_OP_RECV},
        {"receive", RS_OP_RECV},
    };
    char buffer[LETTERS_MAX];
    struct rs_bytes letters = letters_of(name, buffer);

    for (size_t i = 0; i < RS_COUNT(words); i++)
        if (rs_bytes_contains(letters, words[i].text))
            return words[i].op;
    return RS_OP_UNKNOWN;
}

int64_t rs_dtype_bytes(struct rs_bytes name)
{
    static const struct {
        int64_t bytes;
        const char *names;
    } types[] = {
        {1, "byte char bool signedchar unsignedchar qint8 quint8 bits8 int8 uint8"},
        {2, "half bfloat16 short shortint uint16 shortunsignedint unsignedshort int16 float16"},
        {4, "float int uint32 unsignedint qint32 complexhalf complexc10half int32 float32"},
        {8, "double long longint longlong uint64 longunsignedint unsignedlong complexfloat int64 "
            "float64"},
        {16, "complexdouble"},
    };
    char buffer[LETTERS_MAX];
    struct rs_bytes letters =
        letters_of(rs_bytes_starts(name, "c10::") ? rs_bytes_after(name, "c10::") : name, buffer);

    if (rs_bytes_starts(letters, "float8") || rs_bytes_starts(letters, "float4"))
        return 1; /* four-bit types are packed in pairs, and a pair counts as an element */
    for (size_t i = 0; i < RS_COUNT(types); i++)
        for (struct rs_bytes rest = rs_bytes_of(types[i].names), one;
             rs_bytes_split(&rest, ' ', &one);)
            if (rs_bytes_equal(letters, one))
                return types[i].bytes;
    return RS_UNKNOWN;
}

/* H is the host and M Intel's pageable memory; A is an array on the device. Of a peer (P) or
 * shared memory (S) the name does not say where it is. */
static struct rs_endpoint end_of(char letter, int32_t device)
{
    if (letter == 'h' || letter == 'm')
        return (struct rs_endpoint){RS_PLACE_HOST, RS_NONE};
    if (letter == 'd' || letter == 'a')
        return (struct rs_endpoint){RS_PLACE_DEVICE, device};
    return (struct rs_endpoint){RS_PLACE_UNKNOWN, RS_NONE};
}

void rs_copy_ends(struct rs_bytes name, int32_t device, struct rs_copy *copy)
{
    char buffer[LETTERS_MAX];
    struct rs_bytes letters = letters_of(name, buffer);
    struct rs_bytes rest =
        rs_bytes_contains(letters, "cpy") ? rs_bytes_after(letters, "cpy") : letters;

    if (rs_bytes_starts(rest, "copy"))
        rest = rs_bytes_after(rest, "copy");

    struct rs_bytes target = rs_bytes_after(rest, rs_bytes_contains(rest, "to") ? "to" : "2");
    if (target.size == 0)
        rest = target = rs_bytes_of("?");
    copy->source = end_of(rest.data[0], device);
    copy->target = end_of(target.data[0], device);
}

enum rs_paging rs_copy_paging(struct rs_bytes name)
{
    if (rs_bytes_contains(name, "Pageable"))
        return RS_PAGING_PAGEABLE;
    return rs_bytes_contains(name, "Pinned") ? RS_PAGING_NONE : RS_PAGING_UNKNOWN;
}

int64_t rs_range_step(struct rs_bytes name)
{
    if (rs_bytes_starts(name, "ProfilerStep#"))
        return rs_parse_int(rs_bytes_after(name, "#"));
    if (!rs_bytes_starts(name, "iteration"))
        return RS_UNKNOWN;
    name = rs_bytes_after(name, "iteration");
    if (name.size > 0 && (name.data[0] == ' ' || name.data[0] == '_'))
        name = (struct rs_bytes){name.data + 1, name.size - 1};
    return rs_parse_int(name);
}
