/* analyze/skeleton/assembly.h: the steps from partial tables to a skeleton, in order.
 * Each notes a lack of memory in the skeleton's arena. */
#ifndef RS_ANALYZE_SKELETON_ASSEMBLY_H
#define RS_ANALYZE_SKELETON_ASSEMBLY_H

#include "analyze/skeleton/partials.h"

/* gather.c: members, nodes and channels. A member's replica is its own pipeline's so far. */
void rs_skeleton_gather(struct rs_skeleton *skeleton, struct rs_finishing *finishing);

/* layout.c: the kinds of groups, and the stages and replicas. */
enum rs_status rs_layout_check(const struct rs_settings *settings, struct rs_error *error);
enum rs_status rs_skeleton_lay_out(struct rs_skeleton *skeleton, struct rs_finishing *finishing,
                                   struct rs_error *error);

/* match.c: gives nodes their instances. */
void rs_skeleton_match(struct rs_skeleton *skeleton);

/* neighbours.c, for match.c. New instances are numbered from `*instances` on. */
void rs_skeleton_match_neighbours(struct rs_skeleton *skeleton, uint32_t *instances);

/* Numbers the instances anew, leaving out those with a single node that needs a partner. */
void rs_skeleton_index_instances(struct rs_skeleton *skeleton, size_t count);

/* clocks.c: moves all times to one clock. False if they were on one already. */
bool rs_skeleton_align_clocks(struct rs_skeleton *skeleton);

/* waits.c: splits each node into waiting and transfer, and counts what is matched. */
void rs_skeleton_find_waits(struct rs_skeleton *skeleton);

/* starts.c */
void rs_skeleton_fill_in_starts(struct rs_skeleton *skeleton);

/* line_up.c, for match.c: one member's calls on a channel, in order. */
struct rs_call_list {
    struct rs_node *nodes;
    const uint32_t *indices;
    size_t count;
};

/* Gives the calls of `other` the instances of those in `leader` that they surely are. */
void rs_calls_line_up(struct rs_call_list leader, struct rs_call_list other, bool on_one_host);

/* Timers of two ranks may disagree by this much about what came first. */
enum {
    RS_JITTER_NS = 50000
};

#endif
