/* read/nvidia/nccl_job.h: NCCL's communicators, and the global ranks of their members.
 *
 * NCCL's logs, Inspector and ComScribe know ranks only within a communicator. We take a rank of the
 * job to be a GPU, and number it as in the largest communicator. */
#ifndef RS_READ_NVIDIA_NCCL_JOB_H
#define RS_READ_NVIDIA_NCCL_JOB_H

#include "base/tuples.h"
#include "read/reader.h"

enum {
    RS_NCCL_RANKS_MAX = 1 << 20
};

/* One GPU's place in one communicator. */
struct rs_nccl_member {
    uint32_t host; /* in the job's strings */
    int64_t pid;
    int64_t gpu;    /* anything that tells apart the GPUs of a host */
    int32_t device; /* its number on the host, or RS_NONE */
    int32_t rank;   /* RS_NONE if the input lacks it */
    int32_t size;

    /* What the members of a communicator share: an id, or else the member from whose communicator
     * this one was split (an earlier one, plus one), its colour, and which split it was. */
    int64_t id; /* 0 if there is none */
    size_t parent;
    int64_t colour, split;

    bool lacks_calls; /* the input starts after the communicator did, or has lost some */
    bool has_ended;   /* the program destroyed the communicator */
    bool is_left_out; /* it gets no seat and no communicator */

    /* Set by rs_nccl_job_settle. */
    size_t seat, communicator;
};

struct rs_nccl_seat {
    size_t member; /* its first in a communicator of the largest size */
    struct rs_rank *part;
};

struct rs_nccl_communicator {
    int32_t size, known;
    bool follows_world; /* each member's rank in it is its global one */
    const char *ranks;  /* as in rs_group; NULL if some are unknown */
};

/* Set `sink` and `path`, and leave the rest zero. */
struct rs_nccl_job {
    struct rs_sink *sink;
    const char *path;
    int64_t hosts; /* how many the job had, whichever we have files of; 0 if it is not stated */

    struct rs_strings strings;
    RS_VEC(struct rs_nccl_member) members;
    RS_VEC(struct rs_nccl_seat) seats;
    RS_VEC(struct rs_nccl_communicator) communicators;
    struct rs_tuples places; /* (communicator, rank): the member, plus one */
    struct rs_tuples rows;   /* what has been folded into the parts' facets, and where */
    struct rs_arena arena;
    bool failed;
};

/* Calls of one member that differ at most in size. */
struct rs_nccl_calls {
    size_t member;
    enum rs_op op;
    int32_t peer;         /* or root, within the communicator; RS_NONE if unknown */
    int64_t count, bytes; /* the sum of count x element size, as passed to NCCL */
    int64_t total_ns, min_ns, max_ns;
    enum rs_algorithm algorithm;
    int32_t first_channel, channel_count;
};

/* Finds the communicators, and opens a part for each GPU. The calls below come after it. */
enum rs_status rs_nccl_job_settle(struct rs_nccl_job *job, struct rs_error *error);

static inline struct rs_rank *rs_nccl_part(const struct rs_nccl_job *job, size_t member)
{
    return job->seats.items[job->members.items[member].seat].part;
}

/* The global rank of a rank in this member's communicator, or RS_NONE. */
int32_t rs_nccl_global_rank(const struct rs_nccl_job *job, size_t member, int64_t rank);

/* The name of the member's communicator, as a string id of its part. */
uint32_t rs_nccl_group(struct rs_nccl_job *job, size_t member);

/* Traffic from this member to a rank of its communicator. The link's ends are filled in. */
void rs_nccl_add_link(struct rs_nccl_job *job, size_t member, int64_t peer, struct rs_link link);

/* Adds them to the tally as `kind`, and to the traffic. */
void rs_nccl_add_calls(struct rs_nccl_job *job, const struct rs_nccl_calls *calls,
                       enum rs_kind kind);

/* NCCL's name for an op that rs_nccl_op gives. */
const char *rs_nccl_op_name(enum rs_op op);

/* The op that NCCL calls `AllReduce`, `Send` and so on, in any letter case; else unknown. */
enum rs_op rs_nccl_op(struct rs_bytes name);

/* Closes the parts if `status` is RS_OK, frees the rest, and returns the final status. */
enum rs_status rs_nccl_job_close(struct rs_nccl_job *job, enum rs_status status,
                                 struct rs_error *error);

#endif
