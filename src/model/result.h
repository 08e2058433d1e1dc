/* model/result.h: what an analysis answers. */
#ifndef RS_MODEL_RESULT_H
#define RS_MODEL_RESULT_H

#include "base/messages.h"
#include "model/table.h"

/* A zeroed result is empty. */
struct rs_result {
    RS_VEC(struct rs_table *) tables; /* owned; the first has the analysis's name */
    struct rs_messages headlines;     /* sentences that text output starts with */
    struct rs_messages notes;         /* how to read the numbers; nothing is wrong */
    struct rs_messages warnings;      /* something was lost or assumed */

    /* Optional, and owned: what the analyses that use this one need beyond tables. */
    void *attachment;
    void (*destroy_attachment)(void *attachment);
};

/* Adds a new table and lends it. NULL if memory has run out. */
struct rs_table *rs_result_add(struct rs_result *result, const struct rs_schema *schema);

/* Takes the table over, leaving NULL in its place, and lends it back. */
struct rs_table *rs_result_adopt(struct rs_result *result, struct rs_table **table);

/* Adds a copy of a table and lends it. */
struct rs_table *rs_result_copy(struct rs_result *result, const struct rs_table *table);

/* NULL if there is none. */
struct rs_table *rs_result_find(const struct rs_result *result, const char *name);

/* Turns each sum that overflowed into null, with a warning, and puts the messages in order. */
void rs_result_settle(struct rs_result *result);

bool rs_result_failed(const struct rs_result *result);
void rs_result_free(struct rs_result *result);

#endif
