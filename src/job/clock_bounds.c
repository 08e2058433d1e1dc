/* job/clock_bounds.c: clocks that no calls tie, such as those of a halo exchange, are believed as
 * they are. Only where a message would arrive before it was sent is the receiver's moved on. */
#include "job/assembly.h"

/* The largest lead of a sender's clock over a receiver's that some message shows. */
struct bound {
    uint32_t sender, receiver; /* clock roots */
    int64_t lead_ns;
};

typedef RS_VEC(struct bound) bounds;

static void list_bounds(const struct rs_job_model *job, bounds *list, struct rs_arena *scratch)
{
    struct rs_numbering known = {0};

    for (size_t i = 0; i < job->call_count; i++) {
        const struct rs_call *receive = &job->calls[i], *send = rs_call_partner(job, receive);
        struct bound bound = {job->members[send->member].clock_root,
                              job->members[receive->member].clock_root,
                              send->posted_ns - receive->end_ns};

        if (receive->op != RS_OP_RECV || bound.sender == bound.receiver)
            continue;

        uint32_t at = rs_numbering_take(&known, (uint64_t)bound.sender << 32 | bound.receiver);
        if (at == list->count)
            RS_PUSH(list, bound);
        if (at < list->count)
            list->items[at].lead_ns = rs_max(list->items[at].lead_ns, bound.lead_ns);
    }
    rs_numbering_free(&known, scratch);
}

/* False if no shifts fit all bounds. */
static bool relax(const bounds *list, int64_t *shifts_ns)
{
    enum {
        ROUNDS_MAX = 1024
    };

    for (int round = 0; round < ROUNDS_MAX; round++) {
        bool has_moved = false;

        for (size_t i = 0; i < list->count; i++) {
            struct bound bound = list->items[i];
            int64_t least_ns = rs_add(shifts_ns[bound.sender], bound.lead_ns);

            if (least_ns > RS_TIME_MAX_NS / 2)
                return false;
            if (least_ns - RS_JITTER_NS > shifts_ns[bound.receiver]) {
                shifts_ns[bound.receiver] = least_ns;
                has_moved = true;
            }
        }
        if (!has_moved)
            return true;
    }
    return false;
}

bool rs_job_model_bound_clocks(struct rs_job_model *job)
{
    struct rs_arena scratch = {0};
    int64_t *shifts_ns = RS_NEW(&scratch, int64_t, job->member_count);
    bounds list = {0};
    bool has_moved = false;

    list_bounds(job, &list, &scratch);
    if (shifts_ns && list.count > 0 && relax(&list, shifts_ns)) {
        for (size_t i = 0; i < job->member_count; i++) {
            int64_t offset_ns = shifts_ns[0] - shifts_ns[job->members[i].clock_root];

            has_moved |= offset_ns != 0;
            rs_member_shift(job, &job->members[i], offset_ns);
        }
    }
    job->arena.failed |= scratch.failed || list.failed;
    RS_VEC_FREE(&list);
    rs_arena_free(&scratch);
    return has_moved;
}
