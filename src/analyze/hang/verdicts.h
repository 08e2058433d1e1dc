/* analyze/hang/verdicts.h: what the files that word findings share. */
#ifndef RS_ANALYZE_HANG_VERDICTS_H
#define RS_ANALYZE_HANG_VERDICTS_H

#include "analyze/hang/scene.h"

enum {
    RS_HANG_PARTS_SHOWN = 4, /* of a cycle's steps, or of the ways to call one collective */
};

struct rs_hang_verdicts {
    struct rs_hang_scene *scene;
    struct rs_table *table;
    rs_keys waiters; /* (node, rank, rank), for the ranks with an edge to it */
    bool is_alone;
    bool is_settled;     /* what is open is known to have stayed so */
    uint32_t *came_from; /* for each node, for finding cycles */
};

static inline void rs_hang_blame(struct rs_hang_scene *scene, uint32_t rank, uint32_t root)
{
    scene->ranks.items[rank].is_culprit = true;
    if (rank < scene->nodes.items[root].culprit)
        scene->nodes.items[root].culprit = rank;
}

/* `rank` is the first culprit and `call` the one that the message is about. Both may be NULL. */
void rs_hang_add_finding(const struct rs_hang_verdicts *verdicts, const char *kind,
                         const struct rs_hang_rank *rank, const struct rs_hang_call *call,
                         const char *message);

/* As keys whose items are ranks; NULL if there are none. */
const struct rs_key *rs_hang_waiters_of(const struct rs_hang_verdicts *verdicts, uint32_t node,
                                        size_t *count);
/* Those ranks, followed by the verb that fits their number. */
const char *rs_hang_name_waiters(const struct rs_hang_verdicts *verdicts, uint32_t node,
                                 const char *one, const char *several);

/* Says whether any rank died of its own signal. */
bool rs_hang_report_deaths(struct rs_hang_verdicts *verdicts);
void rs_hang_report_stalled_meeting(struct rs_hang_verdicts *verdicts, uint32_t index);
void rs_hang_report_stalled_transfers(struct rs_hang_verdicts *verdicts, uint32_t index);
void rs_hang_report_mismatch(struct rs_hang_verdicts *verdicts, uint32_t index);
void rs_hang_report_cycles(struct rs_hang_verdicts *verdicts);

#endif
