/* read/vocabulary/comm_kernels.c: the kernels that communicate, by their own names.
 *
 * Template arguments and parameters are left out, since a computing kernel may be given a
 * communication library's types. */
#include "read/names.h"

enum {
    OWN_NAME_MAX = 256,
    COMPUTES = RS_OP_OTHER + 1
};

struct own_name {
    char text[OWN_NAME_MAX];
    size_t size;
    size_t function; /* where it starts, after the namespaces */
};

/* Found in namespaces too. With RS_OP_UNKNOWN the function's name gives the op, if it can. */
static const struct rs_term libraries[] = {
    /* Compilers name a fused computing kernel after the operators around it. */
    {NULL, COMPUTES,
     "^triton * fused, ^loop * fusion, ^input * fusion, ^wrapped, get dispatch layout"},
    {NULL, RS_OP_OTHER, "nccl extension * signal, nccl extension * put, nccl extension * get"},
    {NULL, RS_OP_UNKNOWN, "nccl * kernel, rccl, msccl, mscclpp, oneccl"},
    {NULL, RS_OP_ALL_TO_ALL,
     "ep intranode, ep internode, ep dispatch, ep combine, deep ep * dispatch, deep ep * combine"},
    {NULL, RS_OP_BARRIER, "symmetric memory * barrier"},
    {NULL, RS_OP_OTHER, "symmetric memory * signal"},
    {NULL, RS_OP_OTHER, "nvshmem, nvshmemi, nvshmemx, rocshmem, on stream kernel threadgroup"},
    {0},
};

static const struct rs_term functions[] = {
    /* Mostly a product; or a sum among one device's threads. */
    {NULL, COMPUTES, "gemm, matmul, warp all reduce, block all reduce, prepare, sanitize"},
    {NULL, RS_OP_REDUCE_SCATTER, "reduce scatter, userbuffers * rs"},
    {NULL, RS_OP_ALL_GATHER, "all gather, userbuffers * ag"},
    {NULL, RS_OP_ALL_REDUCE, "all reduce, cross device reduce, userbuffers * sum"},
    {NULL, RS_OP_REDUCE, "multimem * reduce"},
    {NULL, RS_OP_ALL_TO_ALL, "all to all, a2a dispatch, a2a combine"},
    {NULL, RS_OP_OTHER, "kuserbuffers pushrecv, kuserbuffers pushsendrecv, kuserbuffers pullrecv"},
    {0},
};

static void append(struct own_name *own, char c)
{
    if (own->size < OWN_NAME_MAX)
        own->text[own->size++] = c;
    if (c == ':')
        own->function = own->size;
}

/* _ZN7deep_ep9intranode8dispatchILi8E...: each part has its length before it. */
static void take_mangled(struct rs_bytes rest, struct own_name *own)
{
    for (;;) {
        while (rs_bytes_starts(rest, "N") || rs_bytes_starts(rest, "L"))
            rest = (struct rs_bytes){rest.data + 1, rest.size - 1};

        bool is_nested = own->size > 0;
        int64_t size = rs_take_int(&rest);
        if (size <= 0 || (size_t)size > rest.size)
            return;
        if (is_nested)
            append(own, ':');
        for (int64_t i = 0; i < size; i++)
            append(own, rest.data[i]);
        rest = (struct rs_bytes){rest.data + size, rest.size - (size_t)size};
    }
}

static void take_plain(struct rs_bytes name, struct own_name *own)
{
    size_t depth = 0;

    for (size_t i = 0; i < name.size; i++) {
        if (strchr("<([", name.data[i]))
            depth++;
        else if (strchr(">)]", name.data[i]))
            depth -= depth > 0;
        else if (depth == 0)
            append(own, name.data[i]);
    }
}

static void find_own_name(struct rs_bytes name, struct own_name *own)
{
    own->size = own->function = 0;
    if (rs_bytes_starts(name, "_ZN")) {
        take_mangled(rs_bytes_after(name, "_Z"), own);
    } else if (rs_bytes_starts(name, "_Z")) {
        /* What follows a name outside any namespace is its first parameter. */
        struct rs_bytes rest = rs_bytes_after(name, rs_bytes_starts(name, "_ZL") ? "L" : "Z");
        int64_t size = rs_take_int(&rest);

        take_plain(
            (struct rs_bytes){rest.data, (size_t)rs_min(rs_max(size, 0), (int64_t)rest.size)}, own);
    } else {
        take_plain(rs_bytes_starts(name, "void ") ? rs_bytes_after(name, " ") : name, own);
    }
}

static bool is_users(const char *name, const struct rs_read_options *options)
{
    for (size_t i = 0; i < options->comm_kernels.count; i++)
        if (rs_name_matches(options->comm_kernels.items[i], name))
            return true;
    return options->vocabulary.count > 0 &&
           rs_vocabulary_find(&options->vocabulary, rs_terms_comm_kernels, rs_bytes_of(name)) >= 0;
}

bool rs_kernel_is_comm(const char *name, const struct rs_read_options *options, enum rs_op *op)
{
    const rs_vocabulary none = {0};
    struct own_name own;

    find_own_name(rs_bytes_of(name), &own);

    struct rs_bytes function = {own.text + own.function, own.size - own.function};
    int found = rs_vocabulary_find(&none, libraries, (struct rs_bytes){own.text, own.size});
    if (found < 0)
        found = rs_vocabulary_find(&none, functions, function);
    if (found >= 0 && found != COMPUTES) {
        *op = found == RS_OP_UNKNOWN ? rs_op_from_name(function) : (enum rs_op)found;
        return true;
    }
    *op = RS_OP_UNKNOWN;
    if (!is_users(name, options))
        return false;
    *op = rs_op_from_name(rs_bytes_of(name));
    *op = *op == RS_OP_UNKNOWN ? RS_OP_OTHER : *op;
    return true;
}
