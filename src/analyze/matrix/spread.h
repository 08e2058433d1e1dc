/* analyze/matrix/spread.h: the model of which links a collective's bytes cross.
 *
 * Each rank's share is worked out alone, and bytes that do not divide evenly go to the first
 * members and channels, so that the shares of all ranks add up to the collective's total. */
#ifndef RS_ANALYZE_MATRIX_SPREAD_H
#define RS_ANALYZE_MATRIX_SPREAD_H

#include "base/sort.h"
#include "model/rank.h"

enum {
    /* In place of a peer: the bytes are cut into a piece for each member, the sender included. */
    RS_EVERY_MEMBER = -2
};

struct rs_spreading {
    const struct rs_rank *rank;
    /* Called once for each peer. A peer may be RS_NONE, and bytes may be unknown. */
    void (*send)(void *context, const struct rs_collective_total *total, int32_t peer,
                 int64_t bytes);
    void *context;

    rs_keys routes, shares;
};

enum rs_spread_way {
    RS_SPREAD_NOTHING,  /* it moves no data */
    RS_SPREAD_DIRECT,   /* its definition names the peers */
    RS_SPREAD_STATED,   /* over a ring or tree of the input's */
    RS_SPREAD_ASSUMED,  /* over a ring in the order of the members */
    RS_SPREAD_NO_GROUP, /* to an unknown peer */
    RS_SPREAD_NO_MODEL,
};

/* Call it after setting the first three fields. */
void rs_spreading_begin(struct rs_spreading *spreading);

/* `members` takes the place of the total's. Where it is NULL, `size` may still be known. */
enum rs_spread_way rs_spread(struct rs_spreading *spreading,
                             const struct rs_collective_total *total, const char *members,
                             int32_t size);

/* False if memory ran out on the way. */
bool rs_spreading_end(struct rs_spreading *spreading);

/* Piece `index` of `amount` cut into `count`. */
static inline int64_t rs_piece_of(int64_t amount, int64_t count, int64_t index)
{
    if (amount == RS_UNKNOWN || amount == RS_OVERFLOW)
        return amount;
    return amount / count + (index < amount % count);
}

/* Like rs_multiply, but an overflow stays one. */
static inline int64_t rs_times(int64_t amount, int64_t factor)
{
    int64_t product = rs_multiply(amount, factor);

    return amount != RS_UNKNOWN && product == RS_UNKNOWN ? RS_OVERFLOW : product;
}

#endif
