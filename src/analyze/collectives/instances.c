/* analyze/collectives/instances.c: lists the collectives and messages with the most waiting. */
#include "analyze/collectives/instances.h"

#include "base/sort.h"

enum {
    WORST_KEPT = 100
};

const struct rs_schema rs_instances_schema = {
    "instances",
    (const struct rs_column[]){{"op", RS_TEXT, "op"},
                               {"group", RS_TEXT, "group"},
                               {"sequence", RS_INT, "number"},
                               {"step", RS_INT, "step"},
                               {"time_ns", RS_DURATION, "at"},
                               {"bytes", RS_SIZE, "bytes"},
                               {"ranks", RS_COUNTED, "ranks"},
                               {"last_rank", RS_INT, "last rank"},
                               {"skew_ns", RS_DURATION, "skew"},
                               {"wait_ns", RS_DURATION, "all waiting"},
                               {"transfer_ns", RS_DURATION, "transfer"},
                               {"description", RS_TEXT},
                               {0}},
    "The instances with the most waiting",
};

void rs_instances_sum(const struct rs_job_model *job, struct rs_table *table)
{
    int64_t origin_ns = RS_UNKNOWN;
    rs_keys order = {0};

    for (size_t i = 0; i < job->member_count; i++)
        origin_ns = rs_min(origin_ns, job->members[i].first_ns);
    for (uint32_t instance = 0; instance < job->by_instance.count; instance++) {
        const struct rs_call *last = &job->calls[job->instances[instance].last];
        int64_t wait_ns = 0;

        for (size_t i = 0; i < rs_bucket_size(&job->by_instance, instance); i++)
            wait_ns = rs_add(wait_ns,
                             job->calls[rs_bucket_items(&job->by_instance, instance)[i]].wait_ns);
        if (wait_ns > 0 && !(last->flags & RS_CALL_IN_MARGIN))
            RS_PUSH(&order, (struct rs_key){-wait_ns, last->posted_ns, instance});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count && i < WORST_KEPT; i++) {
        struct rs_instance instance = job->instances[order.items[i].item];
        const struct rs_call *last = &job->calls[instance.last];

        rs_table_add(
            table,
            RS_ROW(rs_text(rs_op_name(last->op)), rs_text(job->channels[last->channel].group),
                   rs_int(last->flags & RS_CALL_STATED ? last->sequence : RS_UNKNOWN),
                   rs_id(last->step),
                   rs_int(origin_ns == RS_UNKNOWN ? RS_UNKNOWN : last->posted_ns - origin_ns),
                   rs_int(last->bytes),
                   rs_int((int64_t)rs_bucket_size(&job->by_instance, order.items[i].item)),
                   rs_int(job->members[last->member].rank), rs_int(instance.skew_ns),
                   rs_int(-order.items[i].major),
                   rs_int(rs_call_is_complete(job, last) ? last->transfer_ns : RS_UNKNOWN),
                   rs_text(NULL)));
    }
    table->failed |= order.failed;
    RS_VEC_FREE(&order);
}

void rs_instances_finish(struct rs_table *table)
{
    rs_table_sort(table, "-wait_ns,time_ns");
    if (table->row_count > WORST_KEPT)
        rs_table_truncate(table, WORST_KEPT);
}
