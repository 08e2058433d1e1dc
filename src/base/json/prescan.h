/* base/json/prescan.h: scans the records of a block before the document's scanner gets there.
 *
 * It guesses where records start. A guess counts only if the scanner later arrives at that very
 * byte, where it would have found the same record. So a wrong guess costs time and nothing else,
 * and all recovery from damage stays with the scanner. */
#ifndef RS_BASE_JSON_PRESCAN_H
#define RS_BASE_JSON_PRESCAN_H

#include "base/ahead.h"
#include "base/json/record.h"

struct rs_json_notes;

struct rs_json_prescan {
    const struct rs_json_keys *keys;
    bool scalar; /* do not use the predictor */
};

/* A study whose notes are an rs_json_notes. */
struct rs_block_study rs_json_prescan_study(const struct rs_json_prescan *prescan);

/* Gives the record that was noted at `start`, which a comma follows. Ask in ascending order. */
bool rs_json_notes_recall(struct rs_json_notes *notes, const char *start,
                          struct rs_json_record *record);

#endif
