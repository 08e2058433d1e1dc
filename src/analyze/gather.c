/* analyze/gather.c: bundles the results of the analyses used. */
#include "analyze/gather.h"

#include "model/bundle.h"

enum rs_status rs_gather_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    (void)error;
    for (size_t i = 0; i < RS_USES_MAX && finishing->used[i]; i++)
        rs_bundle_add(finishing->result, finishing->used[i]);
    return RS_OK;
}
