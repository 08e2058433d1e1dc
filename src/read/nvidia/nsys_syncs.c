/* read/nvidia/nsys_syncs.c: joins each wait for a CUDA event with that event's latest record. */
#include "read/nvidia/nsys_syncs.h"

/* CUPTI's CUpti_ActivitySynchronizationType. */
enum {
    HOST_AWAITS_EVENT = 1,
    STREAM_AWAITS_EVENT,
    HOST_AWAITS_STREAM,
    HOST_AWAITS_CONTEXT
};

void rs_nsys_take_event_record(struct rs_cuda_process *process, const struct rs_cupti_row *row)
{
    RS_PUSH(&process->event_records,
            (struct rs_key){row->number[RS_CUPTI_SOURCE], row->number[RS_CUPTI_ID],
                            (uint32_t)row->number[RS_CUPTI_LANE]});
}

void rs_nsys_take_sync(struct rs_cuda_process *process, const struct rs_cupti_row *row,
                       int32_t device)
{
    int64_t type = row->number[RS_CUPTI_KIND];
    struct rs_stated_dependency stated = {
        {.device = device,
         .waiting_stream = type == STREAM_AWAITS_EVENT ? row->number[RS_CUPTI_LANE] : RS_UNKNOWN,
         .awaited_stream = type == HOST_AWAITS_STREAM ? row->number[RS_CUPTI_LANE] : RS_UNKNOWN},
        row->number[RS_CUPTI_START],
        row->number[RS_CUPTI_ID],
        RS_UNKNOWN};

    if (!process->has_sorted_records)
        rs_keys_sort(&process->event_records);
    process->has_sorted_records = true;
    if (type == HOST_AWAITS_EVENT || type == STREAM_AWAITS_EVENT) {
        /* Correlation ids grow with each call. */
        const struct rs_key *record = rs_keys_last_up_to(
            &process->event_records, row->number[RS_CUPTI_SOURCE], stated.call_id);

        if (!record)
            return;
        stated.record_id = record->minor;
        stated.dependency.awaited_stream = record->item;
    }
    if (type >= HOST_AWAITS_EVENT && type <= HOST_AWAITS_CONTEXT)
        RS_PUSH(&process->dependencies, stated);
}
