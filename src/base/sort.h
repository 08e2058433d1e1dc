/* base/sort.h: a stable sort that is linear on data already in order, as traces mostly are. */
#ifndef RS_BASE_SORT_H
#define RS_BASE_SORT_H

#include "base/vec.h"

#include <stdint.h>

struct rs_key {
    int64_t major, minor;
    uint32_t item; /* what the key stands for; not compared */
};

typedef RS_VEC(struct rs_key) rs_keys;

/* Sorts by major, then minor. Sets `failed` if memory runs out. */
void rs_keys_sort(rs_keys *keys);

/* How many sorted keys are at most (major, minor). */
size_t rs_keys_count_up_to(const rs_keys *keys, int64_t major, int64_t minor);

/* The last sorted key of this `major` whose minor is at most `minor`, or NULL. */
const struct rs_key *rs_keys_last_up_to(const rs_keys *keys, int64_t major, int64_t minor);

#endif
