/* job/job.h: what is true of the job, worked out once for every analysis.
 *
 * A *member* is a rank that was read. A *call* is one member's part in a communication. Calls that
 * come in the same order on all their members are on one *channel*, and those that are one
 * collective or message form an *instance*. All times are on one clock. */
#ifndef RS_JOB_JOB_H
#define RS_JOB_JOB_H

#include "base/buckets.h"
#include "base/intervals.h"
#include "job/pipeline/layout.h"
#include "job/pipeline/schedule.h"
#include "model/analysis.h"
#include "model/clock.h"

enum rs_call_flag {
    RS_CALL_ON_DEVICE = 1 << 0,
    RS_CALL_OVERLAPS = 1 << 1,     /* something computed while it ran */
    RS_CALL_WAITS_APART = 1 << 2,  /* one call posted it, and the one timed here completed it */
    RS_CALL_NUMBERED = 1 << 3,     /* its `sequence` is equal on all members */
    RS_CALL_STATED = 1 << 4,       /* and it is the number that the input states */
    RS_CALL_LEAVES_EARLY = 1 << 5, /* it did not need every member, like an eager send */
    RS_CALL_IN_MARGIN = 1 << 6     /* another tile counts it */
};

enum {
    RS_STREAMS_MAX = 16
};

struct rs_call {
    int64_t posted_ns, start_ns, end_ns; /* partners can go ahead from `posted_ns` */
    int64_t bytes;
    int64_t sequence;             /* tells it from its member's other calls on the channel */
    int64_t exposed_ns;           /* with nothing computing, and not counted for an earlier call */
    int64_t wait_ns, transfer_ns; /* unknown unless it is matched */
    /* Indexes. All but the first may be RS_NO_BUCKET. */
    uint32_t member, channel, instance;
    uint32_t released_by; /* the call whose posting ended its wait */
    int32_t step;         /* its number */
    uint16_t sharers;     /* the calls of its event, as in a batch of sends */
    uint8_t flags;
    uint8_t op : 4, stream : 4;
};

const char *rs_group_kind_name(enum rs_group_kind kind);

enum rs_channel_type {
    RS_CHANNEL_GROUP,    /* a group's collectives */
    RS_CHANNEL_MESSAGES, /* from one rank to another */
    RS_CHANNEL_BATCHES,  /* sends and receives that two ranks make at once */
    RS_CHANNEL_DOUBTFUL, /* the input does not say with whom, so nothing is matched */
};

struct rs_channel {
    enum rs_channel_type type;
    enum rs_group_kind kind;
    const char *group, *description; /* may be NULL */
    uint64_t label;                  /* a hash of its calls' label, or 0 */
    int64_t size;                    /* of the group, or unknown */
    uint32_t *members;               /* those present, ascending */
    uint32_t member_count;
};

struct rs_instance {
    uint32_t last; /* the call that was posted last */
    int64_t skew_ns;
};

/* What a rank's input has. */
enum rs_shows {
    RS_SHOWS_TIMES = 1 << 0,    /* single events, and not only sums */
    RS_SHOWS_DEVICE = 1 << 1,   /* work on one */
    RS_SHOWS_WORK = 1 << 2,     /* kernels or operators; else time outside calls is the work */
    RS_SHOWS_LAUNCHES = 1 << 3, /* the calls behind that device work */
    RS_SHOWS_PAUSES = 1 << 4,   /* time without an event is time in which nothing ran */
    RS_SHOWS_END = 1 << 5,      /* its file is not cut off */
    RS_SHOWS_COPIES = 1 << 6,
    RS_SHOWS_COUNTERS = 1 << 7, /* for which a profiler runs the kernels one at a time */
    RS_SHOWS_FRAMES = 1 << 8,   /* of the program's own code */
};

/* One member's share of a step. Without step marks, a capture is one step without a number. */
struct rs_member_step {
    int32_t number, capture;
    bool continues;              /* from the step before, with nothing left out between */
    int64_t mark_ns, reached_ns; /* when its host began it, and ended it */
    int64_t begin_ns;            /* its mark is reached, and its earlier work is done */
    int64_t end_ns;              /* its host, and the work that it launched, are done */
    uint32_t job_step;           /* an index, or RS_NO_BUCKET if not all members have it */
    bool is_outlasted;           /* by a member that it had been communicating with */
};

struct rs_job_step {
    int32_t number, capture;
    bool continues;
    int64_t begin_ns, end_ns; /* for members with only sums, from 0 */
};

struct rs_member {
    int32_t rank, stage, replica; /* the last two may be RS_NONE */
    int32_t device;               /* its main one, or RS_NONE */
    unsigned shows;               /* enum rs_shows */
    bool states_replica;
    bool is_in_steps;               /* the job's steps are measured on it */
    bool only_coordinates;          /* all messages are to or from it, as in a task farm */
    const char *host, *device_name; /* may be NULL */
    size_t first_call, call_count;  /* in order of posting */
    struct rs_member_step *steps;   /* in order of time */
    size_t step_count;
    int64_t first_ns;    /* of any event; may be unknown */
    int64_t slack_ns;    /* by how much its timers may put two events out of order */
    int64_t opaque_ns;   /* in device work that may be computing or communication */
    int64_t untraced_ns; /* known only from sums, beyond the end of its events */
    struct rs_arrivals arrivals;

    struct rs_clock clock;
    int64_t uncertainty_ns; /* unknown if nothing ties it to the lowest rank */
    uint32_t clock_root;    /* members with the same root were tied by their calls */
};

struct rs_job_pipeline {
    struct rs_pipeline_layout layout; /* has no members if there is no pipeline */
    struct rs_pipeline_schedule schedule;
    struct rs_pipeline_step *steps; /* of its members */
    size_t step_count;
    struct rs_table *chunks, *slots; /* see job/pipeline/partials.c; on each rank's own clock */
};

struct rs_job_model {
    struct rs_member *members; /* by rank */
    struct rs_call *calls;
    struct rs_channel *channels;
    struct rs_instance *instances;
    struct rs_job_step *steps; /* those that all members have, in order of time */
    size_t member_count, call_count, channel_count, step_count;
    struct rs_buckets by_instance; /* of calls; its count is that of the instances */
    int64_t world_size;            /* or unknown */
    int32_t stages, replicas;      /* one more than the highest of each */
    struct rs_job_pipeline pipeline;

    int64_t time_ns;            /* the sum over the steps; unknown if there is none */
    struct rs_interval counted; /* of a tile, its time without the margins; else all time */
    bool has_steps;             /* they have numbers */

    /* Of communications that the input states. */
    int64_t matched, unmatched;
    int64_t incomplete; /* matched, but some member of their group is absent */
    bool has_inferred_groups;

    /* The options that would name the kernels which seem to communicate, each after a space; or
     * NULL. Until then those are opaque. */
    const char *hidden_comm_options;
    /* The grid to which some member's starts were rounded, or 0. With one, nothing is matched, and
     * the job has no steps and no pipeline. */
    int64_t rounding_ns;
    /* The largest jump of one rank's clock against another's, which is not followed; else all 0. */
    struct {
        int64_t size_ns;
        int32_t ranks[2];
    } clock_jump;
    size_t workers; /* the threads that work on it may use */
    struct rs_arena arena;
};

/* Its result has the table "clocks", with notes on what is not matched, and the model. */
extern const struct rs_analysis rs_analysis_job;

#define RS_LAYOUT_OPTION                                                                 \
    {                                                                                    \
        "layout", "SIZES", "the parallel layout, innermost first, as in tp=8,pp=4,dp=16" \
    }

static inline const struct rs_job_model *rs_job_model_of(const struct rs_result *result)
{
    return result->attachment;
}

extern const struct rs_schema rs_job_clocks;

/* RS_NO_BUCKET if the rank is absent. */
uint32_t rs_job_model_member(const struct rs_job_model *job, int64_t rank);

/* Whether much of its device's time is in work that may be computing or communication. */
static inline bool rs_member_is_opaque(const struct rs_job_model *job,
                                       const struct rs_member *member)
{
    return member->opaque_ns > job->time_ns / 10;
}

static inline bool rs_job_model_has_doubts(const struct rs_job_model *job)
{
    for (size_t i = 0; i < job->channel_count; i++)
        if (job->channels[i].type == RS_CHANNEL_DOUBTFUL)
            return true;
    return false;
}

static inline bool rs_call_is_message(const struct rs_call *call)
{
    return call->op == RS_OP_SEND || call->op == RS_OP_RECV;
}

/* The other end of a matched send or receive; any other call itself. */
static inline const struct rs_call *rs_call_partner(const struct rs_job_model *job,
                                                    const struct rs_call *call)
{
    if (call->instance == RS_NO_BUCKET || !rs_call_is_message(call))
        return call;

    const uint32_t *ends = rs_bucket_items(&job->by_instance, call->instance);
    return &job->calls[ends[&job->calls[ends[0]] == call]];
}

/* Whether it is matched with every member of its group, so that its transfer holds no waiting. */
static inline bool rs_call_is_complete(const struct rs_job_model *job, const struct rs_call *call)
{
    return call->instance != RS_NO_BUCKET &&
           (int64_t)rs_bucket_size(&job->by_instance, call->instance) >=
               job->channels[call->channel].size;
}

/* Whether no member can finish before all have begun. */
static inline bool rs_op_synchronises(enum rs_op op)
{
    return op == RS_OP_ALL_REDUCE || op == RS_OP_ALL_GATHER || op == RS_OP_REDUCE_SCATTER ||
           op == RS_OP_ALL_TO_ALL || op == RS_OP_BARRIER || op == RS_OP_SEND_RECV;
}

#endif
