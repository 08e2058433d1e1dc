/* analyze/memory/holders.h: who asked for the blocks that are alive at the peak. */
#ifndef RS_ANALYZE_MEMORY_HOLDERS_H
#define RS_ANALYZE_MEMORY_HOLDERS_H

#include "analyze/memory/course.h"
#include "analyze/owners.h"
#include "model/table.h"

extern const struct rs_schema rs_holders_schema;

struct rs_holding {
    struct rs_threads threads;
    enum rs_by by; /* operator, module or line */
};

/* Whether any of the rank's blocks has, or could have, a holder of that kind. */
bool rs_holders_are_known(const struct rs_rank *rank, enum rs_by by);

/* The holder's name, or NULL. */
const char *rs_holder_of(struct rs_holding *holding, const struct rs_allocation *block);

/* Adds a device's rows, unless `table` is NULL. `growing` gets the holder that grows most, or NULL.
 * False if memory ran out. */
bool rs_holders_map(struct rs_holding *holding, const struct rs_memory_course *course,
                    struct rs_table *table, const char **growing);

#endif
