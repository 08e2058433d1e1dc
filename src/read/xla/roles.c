/* read/xla/roles.c: the words of XLA's categories, opcodes and names. */
#include "read/xla/roles.h"

#include "base/status.h"

/* A name is an opcode or JAX's word for it, then a dot and a number. */
static bool is_word(struct rs_bytes text, const char *word)
{
    size_t size = strlen(word);

    return rs_bytes_starts(text, word) && (text.size == size || strchr(".- _", text.data[size]));
}

struct rs_xla_role rs_xla_role(struct rs_bytes category, struct rs_bytes name)
{
    /* A word comes before those that it starts with. */
    static const struct {
        const char *word;
        enum rs_kind kind;
        enum rs_op op;
    } roles[] = {
        {"all-reduce-scatter", RS_KIND_COMM_KERNEL, RS_OP_REDUCE_SCATTER},
        {"all-reduce", RS_KIND_COMM_KERNEL, RS_OP_ALL_REDUCE},
        {"all-gather", RS_KIND_COMM_KERNEL, RS_OP_ALL_GATHER},
        {"all_gather", RS_KIND_COMM_KERNEL, RS_OP_ALL_GATHER},
        {"reduce-scatter", RS_KIND_COMM_KERNEL, RS_OP_REDUCE_SCATTER},
        {"reduce_scatter", RS_KIND_COMM_KERNEL, RS_OP_REDUCE_SCATTER},
        {"psum_scatter", RS_KIND_COMM_KERNEL, RS_OP_REDUCE_SCATTER},
        {"psum", RS_KIND_COMM_KERNEL, RS_OP_ALL_REDUCE},
        {"all-to-all", RS_KIND_COMM_KERNEL, RS_OP_ALL_TO_ALL},
        {"all_to_all", RS_KIND_COMM_KERNEL, RS_OP_ALL_TO_ALL},
        {"ragged-all-to-all", RS_KIND_COMM_KERNEL, RS_OP_ALL_TO_ALL},
        {"collective-permute", RS_KIND_COMM_KERNEL, RS_OP_SEND_RECV},
        {"ppermute", RS_KIND_COMM_KERNEL, RS_OP_SEND_RECV},
        {"collective-broadcast", RS_KIND_COMM_KERNEL, RS_OP_BROADCAST},
        {"async-collective", RS_KIND_COMM_KERNEL, RS_OP_OTHER},
        {"send", RS_KIND_COMM_KERNEL, RS_OP_SEND},
        {"recv", RS_KIND_COMM_KERNEL, RS_OP_RECV},
        {"copy-start", RS_KIND_COPY},
        {"copy-done", RS_KIND_COPY},
        {"slice-start", RS_KIND_COPY},
        {"slice-done", RS_KIND_COPY},
        {"dynamic-slice-start", RS_KIND_COPY},
        {"dynamic-slice-done", RS_KIND_COPY},
        {"dynamic-update-slice-start", RS_KIND_COPY},
        {"dynamic-update-slice-done", RS_KIND_COPY},
        {"host send", RS_KIND_COPY},
        {"host recv", RS_KIND_COPY},
        {"infeed", RS_KIND_COPY},
        {"outfeed", RS_KIND_COPY},
        {"while", RS_KIND_DEVICE_MARK},
        {"conditional", RS_KIND_DEVICE_MARK},
        {"call", RS_KIND_DEVICE_MARK},
    };
    /* The category of an asynchronous operation does not say what it wraps. */
    struct rs_bytes text = category.size == 0 || is_word(category, "async") ? name : category;

    for (size_t i = 0; i < RS_COUNT(roles); i++) {
        if (!is_word(text, roles[i].word))
            continue;

        bool is_message = roles[i].op == RS_OP_SEND || roles[i].op == RS_OP_RECV;
        bool only_starts =
            is_message ? !rs_bytes_contains(text, "-done") && !rs_bytes_contains(name, "-done")
                       : rs_bytes_contains(text, "-start") || rs_bytes_contains(name, "-start") ||
                             rs_bytes_is(category, "async-start");
        return (struct rs_xla_role){roles[i].kind, roles[i].op, only_starts};
    }
    return (struct rs_xla_role){RS_KIND_KERNEL};
}

enum rs_kind rs_xla_stream_kind(struct rs_bytes name)
{
    /* On ROCm a copy is CopyHostToDevice, and a memset FillBuffer. */
    static const char *const copies[] = {"Memcpy", "CopyHostTo", "CopyDeviceTo"};

    for (size_t i = 0; i < RS_COUNT(copies); i++)
        if (rs_bytes_starts(name, copies[i]))
            return RS_KIND_COPY;
    return rs_bytes_starts(name, "Memset") || rs_bytes_is(name, "FillBuffer") ? RS_KIND_MEMSET
                                                                              : RS_KIND_KERNEL;
}
