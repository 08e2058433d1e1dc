/* record/opencl/queues.h: what we keep about a command queue. */
#ifndef RS_RECORD_OPENCL_QUEUES_H
#define RS_RECORD_OPENCL_QUEUES_H

#include "record/opencl/devices.h"

enum {
    RS_CL_MAX_PROPERTIES = 33
};

/* Commands whose times have not been read yet, oldest first. It belongs to commands.c. */
struct rs_cl_backlog {
    struct rs_cl_command *first, *last;
    size_t count;
    size_t poll_at;   /* look at the oldest again when there are this many */
    size_t search_at; /* and at all of them, when there are this many */
    bool listed;
    struct rs_cl_queue *next_listed;
    cl_ulong last_end;   /* of the command counted last, on the device's clock */
    int64_t last_end_ns; /* and on the host's */
};

struct rs_cl_queue {
    struct rs_handle_entry entry;
    struct rs_cl_device *device;
    uint32_t number;
    int references; /* the program's */
    bool profiled;
    bool hide_profiling; /* the program did not ask for it */
    bool hide_list;      /* the runtime got another list of properties than this one */
    size_t asked_count;
    cl_queue_properties asked[RS_CL_MAX_PROPERTIES];
    struct rs_cl_backlog backlog;
};

/* NULL if we never saw it. */
struct rs_cl_queue *rs_cl_queue_find(cl_command_queue handle);

/* NULL for a user event. */
struct rs_cl_queue *rs_cl_queue_of_event(cl_event event);

/* For a queue that has just taken a command; an extension may have made it behind our back. */
struct rs_cl_queue *rs_cl_queue_get(cl_command_queue handle);

typedef cl_command_queue (*rs_cl_queue_maker)(cl_context, cl_device_id, const cl_queue_properties *,
                                              cl_int *);

/* The whole wrapper of a function that makes a queue from a list of properties. */
cl_command_queue rs_cl_queue_create(struct rs_function *function, rs_cl_queue_maker make,
                                    cl_context context, cl_device_id device,
                                    const cl_queue_properties *asked, cl_int *status_out);

#endif
