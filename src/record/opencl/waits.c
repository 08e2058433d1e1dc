/* record/opencl/waits.c: the calls by which a program learns that commands have ended. */
#include "record/opencl/commands.h"

static void collect_for_events(cl_uint count, const cl_event *events)
{
    const struct rs_cl_queue *previous = NULL;

    for (cl_uint i = 0; i < count; i++) {
        struct rs_cl_queue *queue = rs_cl_queue_of_event(events[i]);

        if (queue != previous)
            rs_cl_commands_collect(queue, RS_CL_POLL);
        previous = queue;
    }
}

static void collect_if_told_ended(cl_event event, cl_event_info what, const void *value)
{
    cl_int state;

    if (what != CL_EVENT_COMMAND_EXECUTION_STATUS || !value)
        return;
    memcpy(&state, value, sizeof state);
    if (state <= CL_COMPLETE)
        collect_for_events(1, &event);
}

RS_CL_WRAP(clFinish, (cl_command_queue queue), (queue),
           rs_cl_commands_collect(rs_cl_queue_find(queue), RS_CL_POLL));

RS_CL_WRAP(clWaitForEvents, (cl_uint count, const cl_event *events), (count, events),
           collect_for_events(count, events));

RS_CL_WRAP(clGetEventInfo,
           (cl_event event, cl_event_info what, size_t room, void *value, size_t *size),
           (event, what, room, value, size), collect_if_told_ended(event, what, value));

void rs_cl_install_waits(cl_icd_dispatch *table)
{
    RS_CL_INSTALL(table, clFinish);
    RS_CL_INSTALL(table, clWaitForEvents);
    RS_CL_INSTALL(table, clGetEventInfo);
}
