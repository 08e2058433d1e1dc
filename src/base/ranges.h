/* base/ranges.h: sets of integers as users write them: 0,8-15,0-511:64. */
#ifndef RS_BASE_RANGES_H
#define RS_BASE_RANGES_H

#include "base/arena.h"
#include "base/vec.h"

struct rs_range {
    int64_t first, last, stride;
};

/* An empty set stands for no selection, and so holds everything. */
typedef RS_VEC(struct rs_range) rs_ranges;

/* Adds the ranges of `text`. A range may be open: `8-`. */
enum rs_status rs_ranges_parse(rs_ranges *ranges, const char *text, struct rs_error *error);

bool rs_ranges_hold(const rs_ranges *ranges, int64_t value);

/* The ranges as a list: its length, the value at a position (or -1), a value's position (or -1). */
int64_t rs_ranges_length(const rs_ranges *ranges);
int64_t rs_ranges_at(const rs_ranges *ranges, int64_t position);
int64_t rs_ranges_position(const rs_ranges *ranges, int64_t value);

/* Adds a value that is not negative to the end of the list. */
void rs_ranges_append(rs_ranges *ranges, int64_t value);

/* In the syntax that rs_ranges_parse takes, ending in ",..." after `most` ranges. */
const char *rs_ranges_describe(const rs_ranges *ranges, size_t most, struct rs_arena *arena);

#endif
