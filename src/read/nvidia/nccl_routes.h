/* read/nvidia/nccl_routes.h: rings and trees, as NCCL's debug logs state them. */
#ifndef RS_READ_NVIDIA_NCCL_ROUTES_H
#define RS_READ_NVIDIA_NCCL_ROUTES_H

#include "read/nvidia/nccl_job.h"

enum {
    RS_NCCL_CHANNELS_MAX = 256
};

/* Whom a rank sends to on one channel, in ranks of the communicator. */
struct rs_nccl_hop {
    enum rs_algorithm algorithm;
    int32_t channel;
    int32_t rank;
    int32_t ring_size; /* from a line with a whole ring; else 0 */
    int32_t peers[RS_ROUTE_PEERS];
    size_t member; /* whose thread printed it, plus one; 0 until that is known */
};

typedef RS_VEC(struct rs_nccl_hop) rs_nccl_hops;

/* Adds the hops of a message that describes rings or trees; other messages add nothing. */
void rs_nccl_parse_hops(struct rs_bytes message, rs_nccl_hops *hops);

/* Gives the parts of a settled job their routes. */
void rs_nccl_add_routes(struct rs_nccl_job *job, const rs_nccl_hops *hops);

/* Takes `word` off the start of `text`, if it is there. */
static inline bool rs_nccl_skip(struct rs_bytes *text, const char *word)
{
    if (!rs_bytes_starts(*text, word))
        return false;
    *text = (struct rs_bytes){text->data + strlen(word), text->size - strlen(word)};
    return true;
}

/* The number that follows `label`, or unknown. */
static inline int64_t rs_nccl_number_after(struct rs_bytes text, const char *label)
{
    text = rs_bytes_after(text, label);
    return rs_take_int(&text);
}

#endif
