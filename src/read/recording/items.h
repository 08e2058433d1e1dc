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
    struct rs_rec_tally_item tally;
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

/* The ticks at which a call began, and how many it took. */
struct rs_item_call {
    uint64_t function, start_ticks, ticks;
};

static inline bool rs_item_is_call(uint64_t word)
{
    return (word & 0xff) == RS_REC_ITEM_SHORT_CALL || (word & 0xff) == RS_REC_ITEM_CALL ||
           (word & 0xff) == RS_REC_ITEM_FAILED_CALL;
}

/* `end_ticks` is where the record's previous call ended. */
static inline struct rs_item_call rs_item_call(const uint64_t *words, size_t count,
                                               uint64_t end_ticks)
{
    uint64_t word = words[0];

    if ((word & 0xff) == RS_REC_ITEM_SHORT_CALL)
        return (struct rs_item_call){
            word >> RS_REC_SHORT_FUNCTION_SHIFT & 0xfff,
            end_ticks + (word >> RS_REC_SHORT_GAP_SHIFT & (RS_REC_SHORT_LIMIT - 1)),
            word >> RS_REC_SHORT_TICKS_SHIFT};
    return (struct rs_item_call){word >> 16 & 0xffff, count > 1 ? words[1] : 0,
                                 (count > 2 ? words[2] << 32 : 0) | word >> 32};
}

#endif
