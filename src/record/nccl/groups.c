/* record/nccl/groups.c: see operations.h. */
#include "record/nccl/operations.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* ---- Graphs ---- */

struct captured {
    struct rs_nccl_operation operation;
    bool ends_batch;
};

static void replay(const void *work, struct rs_thread *thread, uint64_t launch_ticks)
{
    const struct captured *captured = work;
    struct rs_nccl_operation operation = captured->operation;
    const struct rs_rec_group *group = operation.comm->group;

    /* Its communicator may be gone. */
    if (!group || group->number != operation.row->group)
        return;
    operation.called_ticks = launch_ticks;
    rs_nccl_enter(&operation, 0);
    rs_nccl_count(thread, &operation);
    rs_nccl_add_traffic(thread, &operation);
    if (captured->ends_batch)
        rs_nccl_trace_launch(thread, launch_ticks, launch_ticks, true);
}

/* ---- Groups ---- */

static pthread_key_t group_key;

static void free_group(void *group)
{
    free(((struct rs_nccl_group *)group)->operations);
    free(group);
    rs_nccl_open_group = NULL;
}

static void make_key(void)
{
    pthread_key_create(&group_key, free_group);
}

struct rs_nccl_group *rs_nccl_group(void)
{
    static pthread_once_t has_key = PTHREAD_ONCE_INIT;

    if (RS_LIKELY(rs_nccl_open_group))
        return rs_nccl_open_group;

    int error = errno;
    pthread_once(&has_key, make_key);
    rs_nccl_open_group = calloc(1, sizeof *rs_nccl_open_group);
    pthread_setspecific(group_key, rs_nccl_open_group);
    errno = error;
    return rs_nccl_open_group;
}

void rs_nccl_group_add(struct rs_nccl_operation operation)
{
    struct rs_nccl_group *group = rs_nccl_group();

    if (group &&
        rs_nccl_make_room(&group->operations, sizeof operation, group->count, &group->room))
        group->operations[group->count++] = operation;
    else
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
}

void rs_nccl_group_post(struct rs_thread *thread, uint64_t batch)
{
    for (struct rs_nccl_group *group = rs_nccl_open_group; group && group->posted < group->count;) {
        struct rs_nccl_operation *operation = &group->operations[group->posted++];

        rs_nccl_find_row(operation);
        if (operation->graph && rs_graph_watch == RS_GRAPHS_UNWATCHED)
            rs_backend_note(&rs_nccl_backend,
                            "NCCL's operations in CUDA graphs count once, however often they ran: "
                            "only the back end cuda sees a graph's launches");
        if (rs_graph_watch == RS_GRAPHS_UNWATCHED || !operation->row)
            operation->graph = NULL;
        if (operation->graph)
            continue;
        rs_nccl_enter(operation, batch);
        rs_nccl_count(thread, operation);
    }
}

void rs_nccl_group_finish(struct rs_thread *thread)
{
    struct rs_nccl_group *group = rs_nccl_open_group;

    if (!group)
        return;
    for (size_t i = 0; i < group->posted; i++) {
        const struct rs_nccl_operation *operation = &group->operations[i];

        if (operation->graph)
            rs_graph_add(operation->graph, replay,
                         &(struct captured){*operation, i + 1 == group->posted},
                         sizeof(struct captured));
        else
            rs_nccl_add_traffic(thread, operation);
    }
    group->count = group->posted = 0;
    group->has_failed = false;
}
