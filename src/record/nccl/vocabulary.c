/* record/nccl/vocabulary.c: NCCL's operations and datatypes. */
#include "record/nccl/backend.h"

#include <pthread.h>

struct rs_backend rs_nccl_backend = {"nccl"};

struct rs_nccl_kind rs_nccl_kinds[RS_NCCL_KINDS] = {
    [RS_NCCL_BROADCAST] = {RS_REC_OP_BROADCAST, {"ncclBroadcast"}},
    [RS_NCCL_REDUCE] = {RS_REC_OP_REDUCE, {"ncclReduce"}},
    [RS_NCCL_ALL_GATHER] = {RS_REC_OP_ALL_GATHER, {"ncclAllGather"}},
    [RS_NCCL_REDUCE_SCATTER] = {RS_REC_OP_REDUCE_SCATTER, {"ncclReduceScatter"}},
    [RS_NCCL_ALL_REDUCE] = {RS_REC_OP_ALL_REDUCE, {"ncclAllReduce"}},
    [RS_NCCL_OTHER] = {RS_REC_OP_NEIGHBOR, {"nccl[other]"}},
    [RS_NCCL_SEND] = {RS_REC_OP_SEND, {"ncclSend"}},
    [RS_NCCL_RECV] = {RS_REC_OP_RECV, {"ncclRecv"}},
    [RS_NCCL_ALL_TO_ALL] = {RS_REC_OP_ALL_TO_ALL, {"ncclAlltoAll"}},
    [RS_NCCL_SCATTER] = {RS_REC_OP_SCATTER, {"ncclScatter"}},
    [RS_NCCL_GATHER] = {RS_REC_OP_GATHER, {"ncclGather"}},
    [RS_NCCL_PUT] = {RS_REC_OP_PUT, {"ncclPutSignal"}},
    [RS_NCCL_AWAIT] = {RS_REC_OP_AWAIT, {"ncclWaitSignal"}},
};

enum {
    UINT8 = 1
};

struct rs_nccl_datatype rs_nccl_datatypes[RS_NCCL_DATATYPES + 1] = {
    {"ncclInt8", 1},    {"ncclUint8", 1},    {"ncclInt32", 4},      {"ncclUint32", 4},
    {"ncclInt64", 8},   {"ncclUint64", 8},   {"ncclFloat16", 2},    {"ncclFloat32", 4},
    {"ncclFloat64", 8}, {"ncclBfloat16", 2}, {"ncclFloat8e4m3", 1}, {"ncclFloat8e5m2", 1},
    {"unknown", 0},
};

static bool is_recorded;

static void start(void)
{
    is_recorded = rs_backend_start(&rs_nccl_backend);
    for (size_t i = 0; is_recorded && i < RS_NCCL_KINDS; i++)
        rs_nccl_kinds[i].function.name_id = rs_recorder_name(rs_nccl_kinds[i].function.name);
    for (size_t i = 0; is_recorded && i < RS_NCCL_DATATYPES; i++)
        rs_nccl_datatypes[i].name_id = rs_recorder_name(rs_nccl_datatypes[i].name);
}

bool rs_nccl_start(void)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;

    pthread_once(&started, start);
    return is_recorded;
}

/* A program mostly repeats itself, so the search starts at the last answer. */
struct rs_nccl_kind *rs_nccl_kind_named(const char *name)
{
    static _Atomic size_t last;
    size_t at = atomic_load_explicit(&last, memory_order_relaxed);

    for (size_t tries = 0; name && tries < RS_NCCL_KINDS; tries++, at = (at + 1) % RS_NCCL_KINDS) {
        if (strcmp(name, rs_nccl_kinds[at].function.name + strlen("nccl")) != 0)
            continue;
        if (tries > 0)
            atomic_store_explicit(&last, at, memory_order_relaxed);
        return &rs_nccl_kinds[at];
    }
    return &rs_nccl_kinds[RS_NCCL_OTHER];
}

const struct rs_nccl_datatype *rs_nccl_datatype_named(const char *name)
{
    static _Atomic size_t last;
    size_t at = atomic_load_explicit(&last, memory_order_relaxed);

    for (size_t tries = 0; name && tries < RS_NCCL_DATATYPES;
         tries++, at = (at + 1) % RS_NCCL_DATATYPES) {
        if (strcmp(name, rs_nccl_datatypes[at].name) != 0)
            continue;
        if (tries > 0)
            atomic_store_explicit(&last, at, memory_order_relaxed);
        return &rs_nccl_datatypes[at];
    }
    /* It is the one type for which NCCL has no name. */
    return &rs_nccl_datatypes[name && strcmp(name, "Unknown") == 0 ? UINT8 : RS_NCCL_DATATYPES];
}
