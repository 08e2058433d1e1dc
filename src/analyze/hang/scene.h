/* analyze/hang/scene.h: all ranks as they were last seen, and who waits for whom. */
#ifndef RS_ANALYZE_HANG_SCENE_H
#define RS_ANALYZE_HANG_SCENE_H

#include "analyze/hang/hang.h"
#include "base/sort.h"

#define RS_HANG_NONE UINT32_MAX

enum {
    RS_HANG_RANKS,
    RS_HANG_CALLS,
    RS_HANG_POSITIONS,
    RS_HANG_RECENTS,
    RS_HANG_MESSAGES
};

enum rs_hang_state {
    RS_HANG_IN_CALL,
    RS_HANG_OUTSIDE,
    RS_HANG_FINISHED,
    RS_HANG_MISSING
};

/* How sure it is that an open call holds its rank. */
enum rs_hang_grip {
    RS_GRIP_NONE,     /* it waits for no rank */
    RS_GRIP_ANSWERED, /* its partners have done their part, so it may be about to end */
    RS_GRIP_LIKELY,   /* a partner has not, though it may have ended without */
    RS_GRIP_FIRM,
};

/* A uint32_t below is an index into the scene's ranks, groups or nodes, or RS_HANG_NONE. */
struct rs_hang_call {
    uint32_t rank, group;
    const char *name, *inside, *origin;
    enum rs_op op;
    enum rs_waiting waiting;
    int32_t peer;
    int64_t start_ns, sequence, tag;
    bool is_counted;

    enum rs_hang_grip grip;
    uint32_t target;    /* the node that it waits for */
    int64_t unreceived; /* messages that a receive's peer has sent in vain */
};

struct rs_hang_rank {
    int32_t number;
    enum rs_hang_state state;
    struct rs_process process; /* without its string */
    const char *host, *last_call;
    struct rs_hang_call *calls; /* oldest first */
    size_t call_count;

    bool has_advanced;
    bool is_idle;   /* it made no call at all between two looks */
    bool is_frozen; /* it is stopped or dead while others run */
    bool is_culprit;
    const struct rs_hang_call *shown; /* the call that best says where it is, or NULL */
};

struct rs_hang_group {
    const char *name, *description, *members;
    bool is_world;
    int64_t first_open; /* the lowest sequence that is waited for */
    uint32_t anyone;    /* its node of that kind */
};

enum rs_hang_node_kind {
    RS_NODE_RANK,     /* nodes start with the ranks, in their order */
    RS_NODE_MEETING,  /* one collective, which waits for members */
    RS_NODE_MISMATCH, /* one that members called in different ways */
    RS_NODE_ANYONE,   /* any member of a group, for a wildcard */
    RS_NODE_TRANSFER, /* messages that are matched and yet not over */
    RS_NODE_UNSEEN,   /* ranks that were not recorded or not chosen */
};

struct rs_hang_node {
    enum rs_hang_node_kind kind;
    uint32_t group;
    int64_t sequence;
    const struct rs_hang_call *call; /* the oldest that waits for it */
    bool is_firm;                    /* a meeting that cannot end as things stand */

    uint32_t component; /* nodes that wait for each other share it; none if nobody waits here */
    uint32_t root;      /* the first node of a component that it leads to and that leads nowhere */
    uint32_t culprit;   /* of a root: the first rank that is blamed for it */
};

struct rs_hang_scene {
    struct rs_finishing *finishing;
    struct rs_arena *arena;
    RS_VEC(struct rs_hang_rank) ranks; /* by number */
    RS_VEC(struct rs_hang_call) calls; /* by rank */
    RS_VEC(struct rs_hang_group) groups;
    RS_VEC(struct rs_hang_node) nodes;
    struct rs_strings group_names; /* a group's id is its index plus one */
    rs_keys positions;             /* (group, rank, row) */
    rs_keys recents;               /* (group, sequence, row) */
    rs_keys edges;                 /* (from, to), sorted in the end */
    size_t *first_edge;            /* for each node, and one more */

    bool is_live, is_dumped, is_logged, has_advanced;
    bool has_killed;    /* processes whose time of death is known */
    bool was_advancing; /* when it was killed */
    int crash;          /* the signal of a fault that ended the job, or 0 */
    int64_t watched_ns; /* since the earlier look; unknown without one that counts */
    bool failed;
};

/* scene.c */
extern const struct rs_schema rs_hang_partials[];
enum rs_status rs_hang_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                           struct rs_error *error);
void rs_hang_scene_load(struct rs_hang_scene *scene);
bool rs_hang_scene_failed(const struct rs_hang_scene *scene);
void rs_hang_scene_free(struct rs_hang_scene *scene);
uint32_t rs_hang_find_rank(const struct rs_hang_scene *scene, int64_t number);

/* Whether the call can hold its rank up. */
bool rs_hang_is_awaited(const struct rs_hang_scene *scene, const struct rs_hang_call *call);

/* looks.c: compares with the earlier look, and adds the table that the next one needs. */
void rs_hang_compare_looks(struct rs_hang_scene *scene);
void rs_hang_add_activity(struct rs_hang_scene *scene);

/* A running job must have been seen to stand still. */
static inline bool rs_hang_may_blame(const struct rs_hang_scene *scene)
{
    return !scene->has_advanced && (!scene->is_live || scene->watched_ns != RS_UNKNOWN);
}

/* collectives.c and messages.c: give calls their grip and target. */
void rs_hang_link_collectives(struct rs_hang_scene *scene);
void rs_hang_link_messages(struct rs_hang_scene *scene);

/* The ranks that belong to a group, and how many other members it has. Free the result. */
rs_keys rs_hang_members(struct rs_hang_scene *scene, uint32_t group, int64_t *unseen);

/* graph.c */
uint32_t rs_hang_add_node(struct rs_hang_scene *scene, struct rs_hang_node node);
void rs_hang_add_edge(struct rs_hang_scene *scene, uint32_t from, uint32_t to);

/* Builds the graph, and gives each node its component and root. */
void rs_hang_follow_waits(struct rs_hang_scene *scene);

static inline uint32_t rs_hang_unseen_node(const struct rs_hang_scene *scene)
{
    return (uint32_t)scene->ranks.count;
}

static inline uint32_t rs_hang_transfer_node(const struct rs_hang_scene *scene)
{
    return (uint32_t)scene->ranks.count + 1;
}

/* words.c. The texts live in the scene's arena. */

/* "rank 3" or "ranks 0-7,12", for the ranks whose indices are the items of `count` keys. */
const char *rs_hang_name_ranks(struct rs_hang_scene *scene, const struct rs_key *keys,
                               size_t count);
const char *rs_hang_list_ranks(struct rs_hang_scene *scene, const struct rs_key *keys, size_t count,
                               size_t most);
const char *rs_hang_name_group(struct rs_hang_scene *scene, uint32_t group);

/* "MPI_Recv from rank 1, tag 11" or "MPI_Barrier #7 of MPI_COMM_WORLD". */
const char *rs_hang_name_call(struct rs_hang_scene *scene, const struct rs_hang_call *call);

/* Where one rank is, to follow "is". Ranks at one place get equal texts. */
const char *rs_hang_name_place(struct rs_hang_scene *scene, const struct rs_hang_rank *rank);

/* How long it has been in its call, or outside any. */
int64_t rs_hang_waited_ns(const struct rs_hang_rank *rank);

/* deaths.c */
bool rs_hang_is_crash(int signal);
const char *rs_hang_name_signal(struct rs_hang_scene *scene, int signal);

/* findings.c: marks the culprits, and words each root. */
void rs_hang_add_findings(struct rs_hang_scene *scene, struct rs_table *findings);

#endif
