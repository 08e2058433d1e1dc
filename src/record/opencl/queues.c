/* record/opencl/queues.c: turns profiling on for every queue, and hides that from the program. */
#include "record/opencl/queues.h"
#include "record/opencl/commands.h"

static struct rs_handles queues;
static uint32_t queue_count;

struct rs_cl_queue *rs_cl_queue_find(cl_command_queue handle)
{
    return rs_handles_find(&queues, handle);
}

struct rs_cl_queue *rs_cl_queue_of_event(cl_event event)
{
    cl_command_queue handle = NULL;

    rs_cl_next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof handle, &handle, NULL);
    return handle ? rs_cl_queue_find(handle) : NULL;
}

static struct rs_cl_queue *add_queue(cl_command_queue handle)
{
    struct rs_cl_queue *queue = rs_handles_add(&queues, handle, sizeof *queue);
    cl_command_queue_properties flags = 0;
    cl_device_id device_handle = NULL;

    rs_cl_next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    rs_cl_next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof device_handle, &device_handle,
                                     NULL);
    struct rs_cl_device *device = device_handle ? rs_cl_device_get(device_handle) : NULL;
    if (!queue)
        return NULL;
    rs_cl_lock();
    queue->device = device;
    queue->number = queue_count++;
    queue->profiled = device && flags & CL_QUEUE_PROFILING_ENABLE;
    queue->hide_profiling = queue->hide_list = false;
    queue->backlog.last_end = 0;
    __atomic_store_n(&queue->references, 1, __ATOMIC_RELEASE);
    rs_cl_unlock();
    return queue;
}

struct rs_cl_queue *rs_cl_queue_get(cl_command_queue handle)
{
    struct rs_cl_queue *queue = rs_cl_queue_find(handle);

    if (queue && __atomic_load_n(&queue->references, __ATOMIC_ACQUIRE) > 0)
        return queue;
    return add_queue(handle);
}

/* ---- Making queues ---- */

static bool should_force(cl_command_queue_properties flags)
{
    return rs_recorder_settings.device_time &&
           !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

/* Copies `asked` to `forced`, with profiling on. False if the list should stay as it is. */
static bool force_in_list(const cl_queue_properties *asked, cl_queue_properties *forced,
                          size_t *asked_count)
{
    cl_queue_properties *flags = NULL;
    size_t end = 0;

    for (; asked && asked[end]; end += 2) {
        if (end + 2 >= RS_CL_MAX_PROPERTIES)
            return false;
        forced[end] = asked[end];
        forced[end + 1] = asked[end + 1];
        if (asked[end] == CL_QUEUE_PROPERTIES)
            flags = &forced[end + 1];
    }
    *asked_count = asked ? end + 1 : 0;
    if (!flags) {
        forced[end] = CL_QUEUE_PROPERTIES;
        flags = &forced[end + 1];
    }
    bool force = should_force(*flags);
    *flags |= CL_QUEUE_PROFILING_ENABLE;
    return force;
}

cl_command_queue rs_cl_queue_create(struct rs_function *function, rs_cl_queue_maker make,
                                    cl_context context, cl_device_id device,
                                    const cl_queue_properties *asked, cl_int *status_out)
{
    cl_queue_properties forced[RS_CL_MAX_PROPERTIES + 2] = {0};
    size_t asked_count = 0;
    bool force = force_in_list(asked, forced, &asked_count);
    cl_int status = CL_SUCCESS;
    struct rs_call call;

    rs_cl_begin(&call, function, NULL);
    cl_command_queue made = force ? make(context, device, forced, &status) : NULL;
    if (!made) {
        force = false;
        status = CL_SUCCESS;
        made = make(context, device, asked, &status);
    }
    struct rs_cl_queue *queue = rs_cl_stop(&call, status) ? add_queue(made) : NULL;
    if (queue && force) {
        queue->hide_profiling = queue->hide_list = true;
        queue->asked_count = asked_count;
        if (asked)
            memcpy(queue->asked, asked, asked_count * sizeof *asked);
    }
    rs_cl_leave(&call);
    if (status_out)
        *status_out = status;
    return made;
}

static cl_command_queue wrap_clCreateCommandQueueWithProperties(cl_context context,
                                                                cl_device_id device,
                                                                const cl_queue_properties *asked,
                                                                cl_int *status_out)
{
    static struct rs_function function = {"clCreateCommandQueueWithProperties", &rs_cl_backend};

    return rs_cl_queue_create(&function, rs_cl_next.clCreateCommandQueueWithProperties, context,
                              device, asked, status_out);
}

static cl_command_queue wrap_clCreateCommandQueue(cl_context context, cl_device_id device,
                                                  cl_command_queue_properties asked,
                                                  cl_int *status_out)
{
    cl_command_queue made = NULL;
    cl_int status = CL_SUCCESS;

    RS_CL_BEGIN(clCreateCommandQueue);
    if (should_force(asked))
        made = rs_cl_next.clCreateCommandQueue(context, device, asked | CL_QUEUE_PROFILING_ENABLE,
                                               &status);
    bool forced = made != NULL;
    if (!forced) {
        status = CL_SUCCESS;
        made = rs_cl_next.clCreateCommandQueue(context, device, asked, &status);
    }
    struct rs_cl_queue *queue = rs_cl_stop(&call, status) ? add_queue(made) : NULL;
    if (queue)
        queue->hide_profiling = forced;
    rs_cl_leave(&call);
    if (status_out)
        *status_out = status;
    return made;
}

static void retain(struct rs_cl_queue *queue)
{
    if (queue)
        __atomic_fetch_add(&queue->references, 1, __ATOMIC_RELAXED);
}

RS_CL_WRAP(clRetainCommandQueue, (cl_command_queue handle), (handle),
           retain(rs_cl_queue_find(handle)));

static cl_int wrap_clReleaseCommandQueue(cl_command_queue handle)
{
    struct rs_cl_queue *queue = rs_cl_queue_find(handle);
    /* Counted first: once it is released, another thread's new queue can have its handle. */
    bool last = queue && __atomic_sub_fetch(&queue->references, 1, __ATOMIC_ACQ_REL) <= 0;

    RS_CL_BEGIN(clReleaseCommandQueue);
    cl_int status = rs_cl_next.clReleaseCommandQueue(handle);
    if (!rs_cl_stop(&call, status))
        retain(queue);
    else if (last)
        rs_cl_commands_collect(queue, RS_CL_SEARCH);
    rs_cl_leave(&call);
    return status;
}

/* ---- Answering as if profiling were off ---- */

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info what, size_t room,
                             void *value, size_t *size)
{
    const struct rs_cl_queue *queue = rs_cl_queue_find(handle);

    if (queue && queue->hide_list && what == CL_QUEUE_PROPERTIES_ARRAY) {
        size_t bytes = queue->asked_count * sizeof *queue->asked;
        /* A runtime older than 3.0 does not know this query. */
        cl_int status = rs_cl_next.clGetCommandQueueInfo(handle, what, 0, NULL, &(size_t){0});

        if (status != CL_SUCCESS)
            return status;
        if (value && room < bytes)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, queue->asked, bytes);
        if (size)
            *size = bytes;
        return CL_SUCCESS;
    }
    cl_int status = rs_cl_next.clGetCommandQueueInfo(handle, what, room, value, size);
    if (queue && queue->hide_profiling && what == CL_QUEUE_PROPERTIES && value && !status) {
        cl_command_queue_properties flags;

        memcpy(&flags, value, sizeof flags);
        flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
        memcpy(value, &flags, sizeof flags);
    }
    return status;
}

RS_CL_WRAP_AS(clGetCommandQueueInfo, get_queue_info,
              (cl_command_queue handle, cl_command_queue_info what, size_t room, void *value,
               size_t *size),
              (handle, what, room, value, size), RS_CL_NOTHING);

static cl_int set_queue_property(cl_command_queue handle, cl_command_queue_properties flags,
                                 cl_bool enable, cl_command_queue_properties *old_flags)
{
    const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;
    struct rs_cl_queue *queue = rs_cl_queue_find(handle);
    bool keep_on = queue && queue->profiled && !enable && rs_recorder_settings.device_time;
    cl_int status = rs_cl_next.clSetCommandQueueProperty(
        handle, keep_on ? flags & ~profiling : flags, enable, old_flags);

    if (!queue || status != CL_SUCCESS)
        return status;
    if (old_flags && queue->hide_profiling)
        *old_flags &= ~profiling;
    if (flags & profiling) {
        queue->hide_profiling = keep_on;
        queue->profiled = queue->device && (enable || keep_on);
    }
    return status;
}

RS_CL_WRAP_AS(clSetCommandQueueProperty, set_queue_property,
              (cl_command_queue handle, cl_command_queue_properties flags, cl_bool enable,
               cl_command_queue_properties *old_flags),
              (handle, flags, enable, old_flags), RS_CL_NOTHING);

static cl_int get_profiling_info(cl_event event, cl_profiling_info what, size_t room, void *value,
                                 size_t *size)
{
    const struct rs_cl_queue *queue = event ? rs_cl_queue_of_event(event) : NULL;

    if (queue && queue->hide_profiling)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return rs_cl_next.clGetEventProfilingInfo(event, what, room, value, size);
}

RS_CL_WRAP_AS(clGetEventProfilingInfo, get_profiling_info,
              (cl_event event, cl_profiling_info what, size_t room, void *value, size_t *size),
              (event, what, room, value, size), RS_CL_NOTHING);

void rs_cl_install_queues(cl_icd_dispatch *table)
{
    RS_CL_INSTALL(table, clCreateCommandQueue);
    RS_CL_INSTALL(table, clCreateCommandQueueWithProperties);
    RS_CL_INSTALL(table, clRetainCommandQueue);
    RS_CL_INSTALL(table, clReleaseCommandQueue);
    RS_CL_INSTALL(table, clGetCommandQueueInfo);
    RS_CL_INSTALL(table, clSetCommandQueueProperty);
    RS_CL_INSTALL(table, clGetEventProfilingInfo);
}
