/* record/omp/tool.h: what the files of callbacks share. */
#ifndef RS_RECORD_OMP_TOOL_H
#define RS_RECORD_OMP_TOOL_H

#include "record/omp/scopes.h"

#include <omp-tools.h>

#define RS_OMP_ROW(name)             \
    {                                \
        "omp " name, &rs_omp_backend \
    }

/* The row for a kind, from an array whose first row is for all that it does not list. */
#define RS_OMP_ROW_OF(rows, kind) \
    (&(rows)[(size_t)(kind) < sizeof(rows) / sizeof *(rows) && (rows)[kind].name ? (kind) : 0])

/* Each returns whether the runtime will make its calls. */
bool rs_omp_follow_host(ompt_set_callback_t set);
bool rs_omp_follow_targets(ompt_set_callback_t set);

#define RS_OMP_SET(set, event) \
    ((set)(ompt_callback_##event, (ompt_callback_t)on_##event) > ompt_set_impossible)

#endif
