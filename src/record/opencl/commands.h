/* record/opencl/commands.h: follows a command from the call that enqueues it to its device times.
 */
#ifndef RS_RECORD_OPENCL_COMMANDS_H
#define RS_RECORD_OPENCL_COMMANDS_H

#include "record/opencl/queues.h"

/* A kernel's sizes in work-items. `global[0]` is 0 if there are none, `local[0]` if the runtime
 * chooses. */
struct rs_cl_geometry {
    size_t global[3], local[3];
};

/* A call that enqueues a command, on the wrapper's stack. */
struct rs_cl_launch {
    struct rs_call call;
    cl_command_queue queue_handle;
    struct rs_cl_queue *queue;
    cl_event *program_event, own_event;
    int64_t called_ns, returned_ns;
    int32_t device; /* the queue's, once the call has succeeded */

    /* What the command does, for the wrapper to fill in. */
    enum rs_rec_measure measure;
    uint32_t name; /* starts as the function's */
    bool blocking;
    struct rs_transfer transfer;
    struct rs_cl_geometry geometry;
};

/* Starts the call, and returns the event argument to pass on. */
cl_event *rs_cl_launch_begin(struct rs_cl_launch *launch, struct rs_function *function,
                             const void *caller, cl_command_queue queue, cl_event *event);

/* Stops the call. If it returns true, describe the command. */
bool rs_cl_launch_stop(struct rs_cl_launch *launch, cl_int status);

void rs_cl_launch_end(struct rs_cl_launch *launch, cl_int status);

/* Counts bytes that the command moves. It may be called for several buffers. */
void rs_cl_launch_move(struct rs_cl_launch *launch, struct rs_transfer transfer);

enum rs_cl_effort {
    RS_CL_POLL,   /* stop at the first command that has not ended */
    RS_CL_SEARCH, /* look at them all */
};

/* Counts the queue's commands that have ended. It never waits. Accepts NULL. */
void rs_cl_commands_collect(struct rs_cl_queue *queue, enum rs_cl_effort effort);

/* In a forked child: the commands in flight are the parent's. */
void rs_cl_commands_disown(void);

/* Like RS_CL_WRAP_AS, for a function whose `parameters` lie between a queue and the usual three for
 * events. `describe` fills in `launch`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists */
#define RS_CL_WRAP_COMMAND_AS(name, real, parameters, arguments, describe)                         \
    static cl_int wrap_##name(cl_command_queue queue, RS_CL_LIST parameters, cl_uint wait_count,   \
                              const cl_event *wait_list, cl_event *event)                          \
    {                                                                                              \
        static struct rs_function function = {#name, &rs_cl_backend};                              \
        struct rs_cl_launch launch;                                                                \
        event = rs_cl_launch_begin(&launch, &function, __builtin_return_address(0), queue, event); \
        cl_int status = real(queue, RS_CL_LIST arguments, wait_count, wait_list, event);           \
        if (rs_cl_launch_stop(&launch, status))                                                    \
            describe;                                                                              \
        rs_cl_launch_end(&launch, status);                                                         \
        return status;                                                                             \
    }                                                                                              \
    struct rs_call
/* NOLINTEND(bugprone-macro-parentheses) */

#define RS_CL_WRAP_COMMAND(name, ...) RS_CL_WRAP_COMMAND_AS(name, rs_cl_next.name, __VA_ARGS__)

#endif
