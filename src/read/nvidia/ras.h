/* read/nvidia/ras.h: a report of NCCL's RAS, whether it came as text or as JSON. */
#ifndef RS_READ_NVIDIA_RAS_H
#define RS_READ_NVIDIA_RAS_H

#include "read/nvidia/nccl_job.h"

enum rs_ras_status {
    RS_RAS_RUNNING,
    RS_RAS_STARTING, /* it is making the communicator */
    RS_RAS_ENDING,   /* it finalises or aborts it */
    RS_RAS_OUTSIDE,  /* it answers, but does not have it */
    RS_RAS_SILENT,
};

/* What a report says of one of the job's members. */
struct rs_ras_member {
    enum rs_ras_status status;
    int64_t launched[RS_OP_SEND]; /* collectives, by op */
};

struct rs_ras {
    struct rs_nccl_job job;
    RS_VEC(struct rs_ras_member) members; /* beside the job's */
    int64_t errors;                       /* members that report one */
};

static inline void rs_ras_add(struct rs_ras *ras, struct rs_nccl_member member,
                              struct rs_ras_member state)
{
    ras->job.failed |= !RS_RESERVE(&ras->members, 1) || !RS_PUSH(&ras->job.members, member) ||
                       !RS_PUSH(&ras->members, state);
}

/* ras_text.c. It adds the members of one communicator after another. */
enum rs_status rs_ras_read_text(struct rs_ras *ras, const struct rs_file *file,
                                struct rs_error *error);

#endif
