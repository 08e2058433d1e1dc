/* read/nvidia/nccl_calls.c: see nccl_calls.h. */
#include "read/nvidia/cuda.h"

/* A mark's item. Calls and then kernels follow, by their index. */
enum {
    OPENS,
    CLOSES,
    FIRST_CALL
};

enum {
    KERNELS_MAX = 64 /* of one group; NCCL launches one for each communicator */
};

void rs_nccl_calls_open(struct rs_nccl_calls *calls, const struct rs_cuda_activity *range)
{
    RS_PUSH(&calls->marks, (struct rs_key){range->lane, range->start_ns, OPENS});
}

/* Just after its end, so that a launch at that moment is still inside. */
void rs_nccl_calls_close(struct rs_nccl_calls *calls, const struct rs_cuda_activity *range)
{
    RS_PUSH(&calls->marks,
            (struct rs_key){range->lane, range->start_ns + range->dur_ns + 1, CLOSES});
}

/* A call outside any group is a group of its own. */
void rs_nccl_calls_add(struct rs_nccl_calls *calls, const struct rs_cuda_activity *range,
                       struct rs_comm comm)
{
    comm.called_ns = range->start_ns;
    rs_nccl_calls_open(calls, range);
    rs_nccl_calls_close(calls, range);
    if (RS_PUSH(&calls->comms, comm))
        RS_PUSH(&calls->marks, (struct rs_key){range->lane, range->start_ns,
                                               FIRST_CALL + (uint32_t)calls->comms.count - 1});
}

struct kernel {
    uint32_t row;   /* in the part's comms */
    uint32_t group; /* of the calls that it has been given */
};

static bool can_run(enum rs_op kernel, enum rs_op call)
{
    bool is_of_messages = rs_op_is_p2p(call) || call == RS_OP_ALL_TO_ALL || call == RS_OP_GATHER ||
                          call == RS_OP_SCATTER;

    return kernel == call || (is_of_messages && rs_op_is_p2p(kernel));
}

/* A kernel serves one communicator, and is named after one of the calls that it runs. */
static struct kernel *kernel_for(const struct rs_rank *part, const struct rs_comm *call,
                                 struct kernel *kernels, size_t count)
{
    struct kernel *best = NULL;
    int best_fit = -1;

    for (size_t i = 0; i < count; i++) {
        int fit = 2 * (!kernels[i].group || kernels[i].group == call->group) +
                  can_run(part->comms.items[kernels[i].row].op, call->op);

        if (fit > best_fit) {
            best = &kernels[i];
            best_fit = fit;
        }
    }
    return best;
}

/* Adds (row, time, call) for each call among the `count` marks of one group. */
static void join_group(const struct rs_nccl_calls *calls, const struct rs_rank *part,
                       const struct rs_key *marks, size_t count, rs_keys *joined)
{
    uint32_t first_kernel = FIRST_CALL + (uint32_t)calls->comms.count;
    struct kernel kernels[KERNELS_MAX];
    size_t launched = 0;

    for (size_t i = 0; i < count && launched < KERNELS_MAX; i++)
        if (marks[i].item >= first_kernel)
            kernels[launched++] = (struct kernel){marks[i].item - first_kernel};
    for (size_t i = 0; i < count && launched > 0; i++) {
        if (marks[i].item < FIRST_CALL || marks[i].item >= first_kernel)
            continue;

        const struct rs_comm *call = &calls->comms.items[marks[i].item - FIRST_CALL];
        struct kernel *kernel = kernel_for(part, call, kernels, launched);
        kernel->group = call->group;
        RS_PUSH(joined, (struct rs_key){kernel->row, call->called_ns, marks[i].item - FIRST_CALL});
    }
}

/* False if no kernel communicates. */
static bool mark_launches(struct rs_nccl_calls *calls, const struct rs_rank *part)
{
    const struct rs_events *events = &part->events;
    bool has_kernels = false;

    for (uint32_t i = 0; i < part->comms.count; i++) {
        uint32_t event = part->comms.items[i].event, launch = events->launch[event];

        has_kernels |= events->kind[event] == RS_KIND_COMM_KERNEL;
        if (launch != RS_NO_EVENT)
            RS_PUSH(&calls->marks, (struct rs_key){part->tracks.items[events->track[launch]].id,
                                                   events->start_ns[launch],
                                                   FIRST_CALL + (uint32_t)calls->comms.count + i});
    }
    rs_keys_sort(&calls->marks);
    return has_kernels;
}

static void join_groups(const struct rs_nccl_calls *calls, const struct rs_rank *part,
                        rs_keys *joined)
{
    const rs_keys *marks = &calls->marks;

    for (size_t first = 0, end = 0; first < marks->count; first = end) {
        int64_t depth = 0;

        do {
            depth += (marks->items[end].item == OPENS) - (marks->items[end].item == CLOSES);
            end++;
        } while (depth > 0 && end < marks->count &&
                 marks->items[end].major == marks->items[first].major);
        join_group(calls, part, &marks->items[first], end - first, joined);
    }
    rs_keys_sort(joined);
}

/* A kernel's row gives way to those of its calls. */
static void replace_rows(const struct rs_nccl_calls *calls, struct rs_rank *part,
                         const rs_keys *joined)
{
    __typeof__(part->comms) before = part->comms;
    size_t next = 0;

    part->comms = (__typeof__(part->comms)){.failed = before.failed};
    for (uint32_t row = 0; row < before.count; row++) {
        if (next == joined->count || joined->items[next].major != row)
            RS_PUSH(&part->comms, before.items[row]);
        for (; next < joined->count && joined->items[next].major == row; next++) {
            struct rs_comm comm = calls->comms.items[joined->items[next].item];

            comm.event = before.items[row].event;
            if (part->events.bytes)
                part->events.bytes[comm.event] =
                    rs_add(part->events.bytes[comm.event], comm.in_bytes);
            RS_PUSH(&part->comms, comm);
        }
    }
    RS_VEC_FREE(&before);
}

size_t rs_nccl_calls_join(struct rs_nccl_calls *calls, struct rs_rank *part)
{
    size_t left_out = 0;
    rs_keys joined = {0};

    if (calls->comms.count > 0 && mark_launches(calls, part)) {
        join_groups(calls, part, &joined);
        replace_rows(calls, part, &joined);
        left_out = calls->comms.count - joined.count;
    } else {
        /* CUDA was not traced, so the calls have no time. */
        part->facets |= calls->comms.count > 0 ? RS_FACET_COMMS : 0;
        for (size_t i = 0; i < calls->comms.count; i++)
            RS_PUSH(&part->comms, calls->comms.items[i]);
    }
    part->failed |= joined.failed || calls->comms.failed || calls->marks.failed;
    RS_VEC_FREE(&joined);
    return left_out;
}

void rs_nccl_calls_free(struct rs_nccl_calls *calls)
{
    RS_VEC_FREE(&calls->comms);
    RS_VEC_FREE(&calls->marks);
}
