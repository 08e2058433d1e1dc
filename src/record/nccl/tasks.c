/* record/nccl/tasks.c: adds what the plugin says of NCCL's tasks to the operations that caused
 * them.
 *
 * A task names no operation. NCCL reorders those of a group, restates some counts in bytes, makes a
 * task for each peer of an all-to-all, and reports none at all for some broadcasts. */
#include "record/nccl/operations.h"

struct rs_nccl_expected {
    struct rs_nccl_operation operation;
    const char *algorithm, *protocol;
    void *flight;
    bool has_task;
};

void rs_nccl_task_expect(struct rs_nccl_operation operation, uint64_t batch)
{
    struct rs_nccl_comm *comm = operation.comm;

    rs_nccl_lock(comm);
    if (comm->batch != batch)
        comm->expected_count = 0;
    comm->batch = batch;
    if (rs_nccl_make_room(&comm->expected, sizeof *comm->expected, comm->expected_count,
                          &comm->expected_room))
        comm->expected[comm->expected_count++] = (struct rs_nccl_expected){operation};
    rs_nccl_unlock(comm);
}

static bool is_made_of_messages(enum rs_rec_op op)
{
    return op == RS_REC_OP_ALL_TO_ALL || op == RS_REC_OP_GATHER || op == RS_REC_OP_SCATTER;
}

static struct rs_nccl_expected *cause_of(const struct rs_nccl_operation *task)
{
    struct rs_nccl_expected *expected = task->comm->expected, *whole = NULL;
    bool is_message = rs_rec_has_peer(task->op);

    for (size_t i = 0; i < task->comm->expected_count; i++) {
        const struct rs_nccl_operation *operation = &expected[i].operation;

        if (rs_nccl_bytes(operation) != rs_nccl_bytes(task))
            continue;
        if (operation->op == task->op && !expected[i].has_task &&
            (!is_message || operation->peer == task->peer))
            return &expected[i];
        if (is_message && is_made_of_messages(operation->op) && !whole)
            whole = &expected[i];
    }
    return whole;
}

void *rs_nccl_task_start(const struct rs_nccl_operation *task, struct rs_nccl_route route)
{
    rs_nccl_lock(task->comm);
    struct rs_nccl_expected *cause = cause_of(task);
    void *flight = NULL;
    if (cause) {
        cause->has_task = true;
        cause->algorithm = route.algorithm;
        cause->protocol = route.protocol;
    }
    if (cause && route.channels > 0)
        flight = cause->flight =
            rs_nccl_flight_begin(&cause->operation, cause->flight, route.channels);
    rs_nccl_unlock(task->comm);
    return flight;
}

struct rs_nccl_route rs_nccl_task_route(const struct rs_nccl_operation *operation)
{
    struct rs_nccl_comm *comm = operation->comm;
    struct rs_nccl_route route = {0};

    if (!comm || !comm->has_tasks)
        return route;
    rs_nccl_lock(comm);
    for (size_t i = 0; i < comm->expected_count; i++)
        if (comm->expected[i].operation.serial == operation->serial)
            route = (struct rs_nccl_route){.algorithm = comm->expected[i].algorithm,
                                           .protocol = comm->expected[i].protocol};
    rs_nccl_unlock(comm);
    return route;
}
