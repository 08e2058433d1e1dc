/* read/chrome/schema.c: the keys and categories of Kineto's every era, of JAX and of unitrace. */
#include "read/chrome/schema.h"

#include "base/status.h"

static const struct rs_json_field fields[] = {
    {"ph", RS_CHROME_PH},
    {"cat", RS_CHROME_CAT},
    {"name", RS_CHROME_NAME},
    {"pid", RS_CHROME_PID},
    {"tid", RS_CHROME_TID},
    {"ts", RS_CHROME_TS},
    {"dur", RS_CHROME_DUR},
    {"id", RS_CHROME_ID},
    {"s", RS_CHROME_OTHER},
    {"bp", RS_CHROME_OTHER},
    {"cname", RS_CHROME_OTHER},

    {"name", RS_CHROME_LABEL, true},
    {"device", RS_CHROME_DEVICE, true},
    {"correlation", RS_CHROME_CORRELATION, true},
    {"correlation_id", RS_CHROME_CORRELATION, true},
    {"bytes", RS_CHROME_BYTES, true},
    {"size", RS_CHROME_SIZE, true},
    {"direction", RS_CHROME_DIRECTION, true},
    {"fromDevice", RS_CHROME_FROM_DEVICE, true},
    {"toDevice", RS_CHROME_TO_DEVICE, true},
    {"inDevice", RS_CHROME_DEVICE, true},
    {"memcpy_details", RS_CHROME_COPY_DETAILS, true},
    {"memset_details", RS_CHROME_COPY_DETAILS, true},
    {"Input Dims", RS_CHROME_DIMS, true},
    {"Input dims", RS_CHROME_DIMS, true},
    {"Input type", RS_CHROME_TYPES, true},
    {"Input Strides", RS_CHROME_STRIDES, true},
    {"Concrete Inputs", RS_CHROME_CONCRETE_INPUTS, true},
    {"Collective name", RS_CHROME_COLLECTIVE, true},
    {"In msg nelems", RS_CHROME_IN_ELEMENTS, true},
    {"Out msg nelems", RS_CHROME_OUT_ELEMENTS, true},
    {"In split size", RS_CHROME_IN_SPLITS, true},
    {"dtype", RS_CHROME_DTYPE, true},
    {"Group size", RS_CHROME_GROUP_SIZE, true},
    {"Process Group Name", RS_CHROME_GROUP_NAME, true},
    {"Process Group Description", RS_CHROME_GROUP_DESCRIPTION, true},
    {"Process Group Ranks", RS_CHROME_GROUP_RANKS, true},
    {"Global rank start", RS_CHROME_RANK_START, true},
    {"Global rank stride", RS_CHROME_RANK_STRIDE, true},
    {"Rank", RS_CHROME_GROUP_RANK, true},
    {"Dst Rank", RS_CHROME_PEER, true},
    {"Src Rank", RS_CHROME_PEER, true},
    {"Seq", RS_CHROME_SEQUENCE, true},
    {"grid", RS_CHROME_GRID, true},
    {"hlo_op", RS_CHROME_HLO_OP, true},
    {"hlo_category", RS_CHROME_HLO_CATEGORY, true},
    {"id", RS_CHROME_COMMAND_ID, true},
    {"step_num", RS_CHROME_STEP, true},
    {"Device Type", RS_CHROME_MEMORY_DEVICE_TYPE, true},
    {"Device Id", RS_CHROME_MEMORY_DEVICE, true},
    {"Total Allocated", RS_CHROME_ALLOCATED, true},
    {"Total Reserved", RS_CHROME_RESERVED, true},
    {"Addr", RS_CHROME_ADDRESS, true},
    {"Bytes", RS_CHROME_BYTES, true},
    {"kernel", RS_CHROME_LAUNCHED, true},
    {0},
};

const struct rs_json_schema rs_chrome_schema = {
    .fields = fields,
    .nested_key = "args",
    .anchor_slot = RS_CHROME_PH,
    .text_slot = RS_CHROME_NAME,
};

const char *const rs_chrome_member_keys[] = {"distributedInfo", "baseTimeNanoseconds",
                                             "deviceProperties", "host_name", NULL};

static enum rs_chrome_category rare_category(struct rs_bytes cat)
{
    static const struct {
        const char *name;
        enum rs_chrome_category category;
    } names[] = {
        {"gpu_memcpy", RS_CHROME_COPY},
        {"gpu_op", RS_CHROME_COMMAND},
        {"gpu_memset", RS_CHROME_MEMSET},
        {"user_annotation", RS_CHROME_ANNOTATION},
        {"cuda_driver", RS_CHROME_API},
        {"gpu_user_annotation", RS_CHROME_DEVICE_MARK},
        {"Memcpy", RS_CHROME_COPY},
        {"Memset", RS_CHROME_MEMSET},
        {"cuda_sync", RS_CHROME_DEVICE_MARK},
        {"cuda_event", RS_CHROME_DEVICE_MARK},
        {"xpu_sync", RS_CHROME_DEVICE_MARK},
        {"mtia_ccp_events", RS_CHROME_MTIA},
        {"mtia_insight", RS_CHROME_DEVICE_MARK},
        {"collective_comm", RS_CHROME_COMM_KERNEL},
        {"hpu_op", RS_CHROME_API},
        {"cuda_profiler_range", RS_CHROME_COUNTERS},
        {"xpu_scope_profiler", RS_CHROME_COUNTERS},
        {"hardware_counters", RS_CHROME_COUNTERS},
        {"mtia_counters", RS_CHROME_COUNTERS},
        {"api", RS_CHROME_API},
        {"comm_api", RS_CHROME_COMM_API},
        {"comm_op", RS_CHROME_COMM_OP},
        {"comm_annotation", RS_CHROME_COMM_ANNOTATION},
        {"Trace", RS_CHROME_PROFILER},
        {"overhead", RS_CHROME_PROFILER},
        {"external_correlation", RS_CHROME_PROFILER},
        {"cpu_instant_event", RS_CHROME_PROFILER},
        {"cpu_op", RS_CHROME_OP},
        {"kernel", RS_CHROME_KERNEL},
        {"Operator", RS_CHROME_OLD_OP},
        {"Runtime", RS_CHROME_API},
    };

    for (size_t i = 0; i < RS_COUNT(names) && cat.size > 0; i++)
        if ((cat.data[0] | 0x20) == (names[i].name[0] | 0x20) &&
            rs_bytes_is_nocase(cat, names[i].name))
            return names[i].category;
    /* xpu, mtia, glow, privateuse1, and whatever name a back end registers. */
    if (rs_bytes_ends(cat, "_runtime") || rs_bytes_ends(cat, "_driver"))
        return RS_CHROME_API;
    return RS_CHROME_UNCATEGORISED;
}

enum rs_chrome_category rs_chrome_category(struct rs_bytes cat)
{
    /* These are nearly all of any file, and compile to integer compares. */
    if (rs_bytes_is(cat, "cpu_op"))
        return RS_CHROME_OP;
    if (rs_bytes_is(cat, "python_function"))
        return RS_CHROME_PYTHON;
    if (rs_bytes_is(cat, "cuda_runtime") || rs_bytes_is(cat, "Runtime"))
        return RS_CHROME_API;
    if (rs_bytes_is(cat, "kernel") || rs_bytes_is(cat, "Kernel"))
        return RS_CHROME_KERNEL;
    return rs_bytes_is(cat, "Operator") ? RS_CHROME_OLD_OP : rare_category(cat);
}
