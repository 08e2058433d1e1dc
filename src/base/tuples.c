/* base/tuples.c: the slow paths of the map. */
#include "base/tuples.h"

int64_t *rs_tuples_add(struct rs_tuples *tuples, struct rs_tuple key)
{
    size_t position = tuples->entries.count;

    if (RS_PUSH(&tuples->entries, (struct rs_tuple_entry){key, 0}) &&
        rs_index_add(&tuples->index, rs_tuple_hash(key), position))
        return &tuples->entries.items[position].value;
    tuples->entries.failed = true;
    tuples->spare = 0;
    return &tuples->spare;
}

bool rs_tuples_free(struct rs_tuples *tuples)
{
    bool failed = tuples->entries.failed;

    RS_VEC_FREE(&tuples->entries);
    rs_index_free(&tuples->index);
    *tuples = (struct rs_tuples){0};
    return !failed;
}
