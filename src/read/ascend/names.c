/* read/ascend/names.c: what the names of Ascend's tasks, calls and groups mean. */
#include "read/ascend/part.h"

/* Takes "<separator><digits>" off the end of a name. */
static int64_t take_last_number(struct rs_bytes *name, const char *separator)
{
    struct rs_bytes stem = *name;

    while (stem.size > 0 && rs_is_digit(stem.data[stem.size - 1]))
        stem.size--;

    int64_t number = rs_parse_int(rs_bytes_between(rs_bytes_end(stem), rs_bytes_end(*name)));
    if (number == RS_UNKNOWN || stem.size <= strlen(separator) || !rs_bytes_ends(stem, separator))
        return RS_UNKNOWN;
    name->size = stem.size - strlen(separator);
    return number;
}

/* <type>_<group>_<sequence>, later with one more number, and in summaries then @<group's id>.
 * MindSpore's graphs have <scope>/<type>-op<number>. */
struct rs_ascend_call_name rs_ascend_parse_call(struct rs_bytes name)
{
    const char *at = memchr(name.data, '@', name.size);
    struct rs_ascend_call_name call = {at ? rs_bytes_between(name.data, at) : name,
                                       RS_ASCEND_NO_GROUP, RS_UNKNOWN};

    for (int i = 0; i < 3; i++) {
        int64_t number = take_last_number(&call.type, "_");

        if (number == RS_UNKNOWN)
            break;
        call.sequence = call.group;
        call.group = number;
    }
    if (call.sequence == RS_UNKNOWN)
        call.group = RS_ASCEND_NO_GROUP;
    if (at)
        call.group = rs_ascend_parse_group(rs_bytes_after(name, "@"));
    take_last_number(&call.type, "-op");

    const char *slash = memrchr(call.type.data, '/', call.type.size);
    if (slash)
        call.type = rs_bytes_between(slash + 1, rs_bytes_end(call.type));
    return call;
}

int64_t rs_ascend_hash_group(struct rs_bytes name)
{
    uint32_t high = 0, low = 0;

    for (size_t i = 0; i < name.size; i++) {
        high = high * 29 + (unsigned char)name.data[i];
        low = low * 131 + (unsigned char)name.data[i];
    }
    return name.size ? (int64_t)((uint64_t)high << 32 | low) : RS_ASCEND_NO_GROUP;
}

int64_t rs_ascend_parse_group(struct rs_bytes digits)
{
    uint64_t id = 0;

    for (size_t i = 0; i < digits.size; i++) {
        if (!rs_is_digit(digits.data[i]))
            return rs_ascend_hash_group(digits);
        id = id * 10 + (uint64_t)(digits.data[i] - '0');
    }
    return digits.size ? (int64_t)id : RS_ASCEND_NO_GROUP;
}

int32_t rs_ascend_parse_step(struct rs_bytes text)
{
    return rs_ascend_small(
        rs_parse_decimal(rs_bytes_starts(text, "step") ? rs_bytes_after(text, "step") : text, 0));
}

/* Like EVENT_WAIT: the runtime's own tasks are named after its constants. */
static bool is_constant(struct rs_bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] >= 'a' && name.data[i] <= 'z')
            return false;
    return memchr(name.data, '_', name.size) != NULL;
}

enum rs_kind rs_ascend_task_kind(struct rs_bytes name, struct rs_bytes type)
{
    static const char *const controls[] = {"Notify Wait", "Notify Record", "Write Value", "SDMA"};

    if (rs_bytes_starts(name, "MEMCPY_ASYNC"))
        return RS_KIND_COPY;
    /* What carries out a collective on a stream repeats the time of its call. */
    if (rs_bytes_equal(name, type) || rs_bytes_starts(name, "hcom_") ||
        rs_bytes_ends(name, "AicpuKernel") || rs_bytes_is(type, "COMMUNICATION"))
        return RS_KIND_DEVICE_MARK;
    if (rs_bytes_starts(type, "AI_") || rs_bytes_starts(type, "MIX_") ||
        rs_bytes_starts(type, "KERNEL_"))
        return RS_KIND_KERNEL;
    for (size_t i = 0; i < RS_COUNT(controls); i++)
        if (rs_bytes_is(name, controls[i]))
            return RS_KIND_DEVICE_MARK;
    return is_constant(name) ? RS_KIND_DEVICE_MARK : RS_KIND_KERNEL;
}

enum rs_kind rs_ascend_operator_kind(struct rs_bytes name)
{
    if (rs_bytes_starts(name, "aten::"))
        return RS_KIND_OP;
    if (rs_bytes_starts(name, "c10d::") || rs_bytes_starts(name, "Hccl"))
        return RS_KIND_COMM_OP;
    /* Annotations share the operators' category. PyTorch's own have a #. */
    return memchr(name.data, '#', name.size) ? RS_KIND_ANNOTATION : RS_KIND_OP;
}

struct rs_bytes rs_ascend_api_name(struct rs_bytes name)
{
    return memchr(name.data, '@', name.size) ? rs_bytes_after(name, "@") : name;
}
