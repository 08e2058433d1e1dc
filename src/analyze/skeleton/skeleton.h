/* analyze/skeleton/skeleton.h: all ranks' communication, matched and on one clock.
 *
 * It is made once, for every analysis that compares ranks. docs/stragglers.md has the method. */
#ifndef RS_ANALYZE_SKELETON_SKELETON_H
#define RS_ANALYZE_SKELETON_SKELETON_H

#include "analyze/analysis.h"
#include "base/buckets.h"
#include "model/clock.h"

/* The time that a rank is not blocked in communication. */
struct rs_own {
    int64_t busy_ns, idle_ns;
};

static inline int64_t rs_own_ns(struct rs_own own)
{
    return own.busy_ns + own.idle_ns;
}

enum rs_node_flag {
    /* Marks, which are no communication. */
    RS_NODE_BEGINS_STEP = 1 << 0,
    RS_NODE_ENDS_STEP = 1 << 1,
    RS_NODE_ENDS_WORK = 1 << 2, /* of a log's computation, whose class is in `sequence` */
    RS_NODE_MARK = RS_NODE_BEGINS_STEP | RS_NODE_ENDS_STEP | RS_NODE_ENDS_WORK,
    RS_NODE_CONTINUES = 1 << 3, /* the step that begins follows straight on from the one before */

    RS_NODE_BLOCKS = 1 << 4,      /* nothing computed when it ended: the rank waited for it */
    RS_NODE_OVERLAPS = 1 << 5,    /* something computed while it ran */
    RS_NODE_QUEUED = 1 << 6,      /* it started when it did because its stream became free */
    RS_NODE_WAITS_APART = 1 << 7, /* one call posted it, and the one timed here completed it */
    RS_NODE_ON_DEVICE = 1 << 8,
    RS_NODE_NUMBERED = 1 << 9, /* `sequence` is equal on all members; else it only gives an order */
    RS_NODE_STATED = 1 << 10,  /* and it is the number that the input states */
    RS_NODE_LEAVES_EARLY = 1 << 11, /* it did not need every member, like an eager send */
    RS_NODE_READY_KNOWN = 1 << 12, /* queued, and `at_post` is where the work that it needs ended */
};

enum {
    RS_LANES_MAX = 8
};

/* One rank's part in a communication, or a mark. */
struct rs_node {
    int64_t posted_ns, start_ns, end_ns; /* partners can go ahead from `posted_ns` */
    int64_t bytes, sequence;
    int64_t exposed_ns;            /* with nothing computing, and not counted for an earlier node */
    int64_t wait_ns, transfer_ns;  /* unknown unless it is matched */
    struct rs_own at_post, at_end; /* since the rank's start */
    uint32_t member, channel, instance; /* indices; the last two may be RS_NO_BUCKET */
    int32_t step;
    uint16_t flags;
    uint16_t sharers; /* the nodes of its event, as in a batch of sends */
    uint8_t op, lane;
};

const char *rs_group_kind_name(enum rs_group_kind kind);

enum rs_channel_type {
    RS_CHANNEL_GROUP,    /* a group's collectives */
    RS_CHANNEL_MESSAGES, /* from one rank to another */
    RS_CHANNEL_BATCHES,  /* sends and receives that two ranks make at once */
    RS_CHANNEL_DOUBTFUL, /* the input does not say with whom, so nothing is matched */
};

/* Nodes that come in the same order on each of its members. */
struct rs_channel {
    enum rs_channel_type type;
    enum rs_group_kind kind;
    const char *group, *description; /* may be NULL */
    uint64_t class_key;              /* of a log's operation; else 0 */
    int64_t size;                    /* of the group, or unknown */
    uint32_t *members;               /* those present, ascending */
    uint32_t member_count;
};

/* One collective or message, with the nodes of all members present. */
struct rs_instance {
    uint32_t last; /* the node that was posted last */
    int64_t skew_ns;
};

enum rs_member_flag {
    RS_MEMBER_IS_LOG = 1 << 0,
    RS_MEMBER_HAS_STEPS = 1 << 1,
    RS_MEMBER_ON_DEVICE = 1 << 2,
    RS_MEMBER_ONLY_SUMS = 1 << 3, /* its nodes stand for sums, and have no true times */
    RS_MEMBER_IS_CUT = 1 << 4,
    RS_MEMBER_SEES_WORK = 1 << 5, /* else all time outside communication counts as busy */
};

/* By how much one rank's timers may put two of its events out of order. */
static inline int64_t rs_slack_ns(unsigned member_flags)
{
    return member_flags & RS_MEMBER_IS_LOG ? 1000000 : 25000;
}

struct rs_member {
    int32_t rank, stage, replica; /* the last two may be RS_NONE */
    int32_t device;               /* RS_NONE if it has none, or several */
    unsigned flags;
    const char *host, *device_name; /* may be NULL */
    size_t first_node, node_count;  /* in order of posting */
    int64_t first_ns;               /* of any event, on the job's clock; may be unknown */

    struct rs_clock clock;
    int64_t uncertainty_ns; /* unknown if nothing ties it to the lowest rank */
    uint32_t clock_root;    /* members with the same root share a clock now */
};

struct rs_skeleton {
    struct rs_member *members; /* by rank */
    struct rs_node *nodes;
    struct rs_channel *channels;
    struct rs_instance *instances;
    size_t member_count, node_count, channel_count;
    struct rs_buckets by_instance; /* of nodes; its count is that of the instances */
    int64_t world_size;            /* or unknown */
    int32_t stages, replicas;      /* one more than the highest of each */

    /* Of communications that the input states. */
    int64_t matched, unmatched;
    int64_t incomplete; /* matched, but some member of their group is absent */
    bool has_inferred_groups;
    struct rs_arena arena;
};

/* Its result has the table "clocks", with notes on what is not matched, and the skeleton. */
extern const struct rs_analysis rs_analysis_skeleton;

#define RS_LAYOUT_OPTION                                                                 \
    {                                                                                    \
        "layout", "SIZES", "the parallel layout, innermost first, as in tp=8,pp=4,dp=16" \
    }

static inline const struct rs_skeleton *rs_skeleton_of(const struct rs_result *result)
{
    return result->attachment;
}

/* RS_NO_BUCKET if the rank is absent. */
uint32_t rs_skeleton_member(const struct rs_skeleton *skeleton, int64_t rank);

static inline bool rs_skeleton_has_doubts(const struct rs_skeleton *skeleton)
{
    for (size_t i = 0; i < skeleton->channel_count; i++)
        if (skeleton->channels[i].type == RS_CHANNEL_DOUBTFUL)
            return true;
    return false;
}

/* The other end of a matched send or receive; any other node itself. */
static inline const struct rs_node *rs_node_partner(const struct rs_skeleton *skeleton,
                                                    const struct rs_node *node)
{
    if (node->instance == RS_NO_BUCKET || (node->op != RS_OP_SEND && node->op != RS_OP_RECV))
        return node;

    const uint32_t *ends = rs_bucket_items(&skeleton->by_instance, node->instance);
    return &skeleton->nodes[ends[&skeleton->nodes[ends[0]] == node]];
}

/* Whether no member can finish before all have begun. */
static inline bool rs_op_synchronises(enum rs_op op)
{
    return op == RS_OP_ALL_REDUCE || op == RS_OP_ALL_GATHER || op == RS_OP_REDUCE_SCATTER ||
           op == RS_OP_ALL_TO_ALL || op == RS_OP_BARRIER || op == RS_OP_SEND_RECV;
}

#endif
