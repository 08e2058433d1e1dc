/* base/sets.h: disjoint sets of the numbers from 0. A set is known by its lowest member. */
#ifndef RS_BASE_SETS_H
#define RS_BASE_SETS_H

#include "base/arena.h"

/* Each number alone. NULL if memory has run out. */
static inline uint32_t *rs_sets_make(size_t count, struct rs_arena *arena)
{
    uint32_t *parents = RS_NEW(arena, uint32_t, count);

    for (uint32_t i = 0; parents && i < count; i++)
        parents[i] = i;
    return parents;
}

static inline uint32_t rs_sets_find(uint32_t *parents, uint32_t number)
{
    while (parents[number] != number)
        number = parents[number] = parents[parents[number]];
    return number;
}

static inline void rs_sets_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = rs_sets_find(parents, a);
    b = rs_sets_find(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}

#endif
