/* read/recording/items.h: one item of a recording's trace. */
#ifndef RS_READ_RECORDING_ITEMS_H
#define RS_READ_RECORDING_ITEMS_H

#include "record/format.h"

#include <string.h>

union rs_item {
    struct rs_rec_call_item call;
    struct rs_rec_message_item message;
    struct rs_rec_repeat_item repeat;
    struct rs_rec_repeat_pair_item pair;
    struct rs_rec_command_item command;
    struct rs_rec_operation_item operation;
    struct rs_rec_launch_item launch;
    struct rs_rec_operation_time_item operation_time;
    struct rs_rec_range_item range;
    uint64_t word;
};

static inline size_t rs_item_words(uint64_t first_word)
{
    return first_word >> 8 & 0xff;
}

/* Fields that a shorter item lacks are zero. */
static inline union rs_item rs_item_load(const uint64_t *words, size_t count)
{
    union rs_item item;

    memset(&item, 0, sizeof item);
    memcpy(&item, words, count * sizeof *words < sizeof item ? count * sizeof *words : sizeof item);
    return item;
}

#endif
