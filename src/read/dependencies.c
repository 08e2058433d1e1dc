/* read/dependencies.c: turns correlation ids into events. */
#include "read/dependencies.h"

/* Where an id was reused, the latest call by then has it. */
static uint32_t call_with(const rs_keys *calls, int64_t id, int64_t time_ns)
{
    const struct rs_key *call = rs_keys_last_up_to(calls, id, time_ns);

    call = call ? call : rs_keys_last_up_to(calls, id, INT64_MAX);
    return call ? call->item : RS_NO_EVENT;
}

void rs_dependencies_link(rs_stated_dependencies *stated, struct rs_correlations *correlations,
                          struct rs_rank *part)
{
    if (stated->count > 0)
        rs_keys_sort(&correlations->calls);
    for (size_t i = 0; i < stated->count; i++) {
        struct rs_stated_dependency one = stated->items[i];

        one.dependency.call = call_with(&correlations->calls, one.call_id, one.time_ns);
        one.dependency.record = one.record_id == RS_UNKNOWN
                                    ? one.dependency.call
                                    : call_with(&correlations->calls, one.record_id, one.time_ns);
        if (one.dependency.call != RS_NO_EVENT && one.dependency.record != RS_NO_EVENT)
            RS_PUSH(&part->dependencies, one.dependency);
    }
    part->failed |= stated->failed;
    RS_VEC_FREE(stated);
}
