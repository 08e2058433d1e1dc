/* analyze/skeleton/partials.h: what the skeleton keeps of each rank, as tables. */
#ifndef RS_ANALYZE_SKELETON_PARTIALS_H
#define RS_ANALYZE_SKELETON_PARTIALS_H

#include "analyze/skeleton/activity.h"

enum {
    RS_SKELETON_NODES,
    RS_SKELETON_ENDS,
    RS_SKELETON_MEMBERS,
    RS_SKELETON_NAMES
};

extern const struct rs_schema rs_skeleton_nodes, rs_skeleton_ends, rs_skeleton_members,
    rs_skeleton_names;

/* A node's `channel` is the number of one of its rank's ends. */
void rs_node_store(struct rs_table *nodes, int32_t rank, size_t position,
                   const struct rs_node *node);
struct rs_node rs_node_load(const union rs_cell *row, int64_t *rank, size_t *position);

/* The columns of "ends": one rank's view of a channel. */
enum {
    RS_END_RANK,
    RS_END_NUMBER,
    RS_END_KEY,    /* equal on all members, unless there is an action */
    RS_END_ACTION, /* of a pipeline's message with no peer; else RS_ACTION_NONE */
    RS_END_TYPE,
    RS_END_CLASS,
    RS_END_SIZE,
    RS_END_GROUP,
    RS_END_DESCRIPTION
};

enum rs_old_stall {
    RS_STALL_NONE,
    RS_STALL_GARBAGE,
    RS_STALL_DATA,
    RS_STALL_SAVE
};

/* The columns of "names": a rank's longest computations, and its stalls, which have no name. */
enum {
    RS_NAME_RANK,
    RS_NAME_STALL,
    RS_NAME_TEXT,
    RS_NAME_CALLS,
    RS_NAME_TOTAL
};

/* ends.c: which channel each call of one rank is on. */
struct rs_channel_ends {
    const struct rs_rank *rank;
    struct rs_table *table;
    struct rs_arena *arena;
    uint32_t *group_of_name; /* by string id: a group's index plus one */
    uint32_t *phase_of_event;
    bool has_subgroups, has_messages;
    uint32_t *stream_of_track; /* numbers the streams whose collectives name no group */
    struct rs_numbering known, counted;
    RS_VEC(uint32_t) counts;
};

void rs_channel_ends_begin(const struct rs_rank *rank, struct rs_table *table,
                           struct rs_arena *arena, struct rs_channel_ends *ends);

/* Sets the node's channel and sequence. Calls must come in the order of their posting. */
void rs_channel_ends_place(struct rs_channel_ends *ends, const struct rs_comm *comm,
                           struct rs_node *node);
void rs_channel_ends_free(struct rs_channel_ends *ends);

/* names.c */
void rs_names_add(const struct rs_activity *activity, struct rs_table *names);

/* extract.c */
enum rs_status rs_skeleton_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error);

#endif
