/* analyze/launches/pageable.c: copies from or to host memory that is not pinned. */
#include "analyze/launches/partials.h"
#include "base/intervals.h"

const struct rs_schema rs_launches_pageable = {
    "pageable",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"copies", RS_COUNTED, "copies", RS_SUM},
        {"bytes", RS_SIZE, "bytes", RS_SUM},
        {"total_ns", RS_DURATION, "total", RS_SUM},
        {"exposed_ns", RS_DURATION, "exposed", RS_SUM},
        {"call_ns", RS_DURATION, "in calls", RS_SUM},
        {"direction", RS_TEXT, "direction", RS_KEY},
        {"op", RS_TEXT, "operator or call", RS_KEY},
        {"annotation", RS_TEXT, "annotation", RS_KEY},
        {0},
    },
    "Copies of pageable memory",
};

static void add_copy(struct rs_launching *launching, const struct rs_copy *copy, int64_t exposed_ns)
{
    const struct rs_rank *rank = launching->rank;
    const struct rs_events *events = &rank->events;
    struct rs_threads *threads = launching->threads;
    uint32_t launch = events->launch[copy->event];
    uint32_t task = rs_threads_task_of(threads, threads->parent[copy->event]);
    uint32_t op = rs_name_of(rank, task);
    uint32_t annotation =
        task == RS_NO_EVENT ? 0 : rs_name_of(rank, rs_threads_annotation_of(threads, task));

    rs_table_add(launching->mapping->partials[RS_LAUNCHES_PAGEABLE],
                 RS_ROW(launching->rank_key, rs_int(1), rs_int(events->bytes[copy->event]),
                        rs_int(events->dur_ns[copy->event]), rs_int(exposed_ns),
                        rs_int(launch == RS_NO_EVENT ? RS_UNKNOWN : events->dur_ns[launch]),
                        rs_text(copy->target.place == RS_PLACE_HOST ? "to host" : "to device"),
                        rs_text(rs_rank_text(rank, op)), rs_text(rs_rank_text(rank, annotation))));
}

bool rs_pageable_map(struct rs_launching *launching)
{
    const struct rs_rank *rank = launching->rank;
    const struct rs_events *events = &rank->events;
    rs_keys copies = {0};
    rs_intervals kernels = {0};
    int64_t counted_ns = RS_UNKNOWN;

    for (uint32_t i = 0; i < rank->copies.count; i++) {
        uint32_t event = rank->copies.items[i].event;

        if (rank->copies.items[i].paging == RS_PAGING_PAGEABLE && event != RS_NO_EVENT &&
            rs_rank_device_of(rank, event) == launching->device)
            RS_PUSH(&copies,
                    (struct rs_key){events->start_ns[event], rs_events_end_ns(events, event), i});
    }
    rs_keys_sort(&copies);
    for (size_t i = 0; copies.count > 0 && i < launching->work_count; i++)
        if (events->kind[launching->work[i].item] <= RS_KIND_COMM_KERNEL)
            rs_intervals_add(&kernels, launching->work[i].minor,
                             rs_events_end_ns(events, launching->work[i].item));
    for (size_t i = 0; i < copies.count; i++) {
        /* Where two copies overlap, the first one has the time. */
        int64_t start_ns = rs_max(counted_ns, copies.items[i].major);

        counted_ns = rs_max(start_ns, copies.items[i].minor);
        add_copy(launching, &rank->copies.items[copies.items[i].item],
                 counted_ns - start_ns - rs_intervals_within_ns(&kernels, start_ns, counted_ns));
    }

    bool succeeded = !copies.failed && !kernels.failed;
    RS_VEC_FREE(&copies);
    RS_VEC_FREE(&kernels);
    return succeeded;
}
