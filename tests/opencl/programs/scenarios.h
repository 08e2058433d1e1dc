/* What the OpenCL scenarios share: two devices in one context, each with a queue. */
#ifndef TESTS_OPENCL_SCENARIOS_H
#define TESTS_OPENCL_SCENARIOS_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == CL_SUCCESS)
#define NO_EVENTS 0, NULL, NULL

static inline void expect(int holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s\n", file, line, text);
    exit(1);
}

extern cl_platform_id platform;
extern cl_device_id devices[2];
extern cl_context context;
extern cl_command_queue queues[2]; /* without profiling */

void set_up(void);
cl_mem make_buffer(size_t bytes);

/* `add_one` or `twice`, with its argument set unless `buffer` is NULL. */
cl_kernel make_kernel(const char *name, cl_mem buffer);
void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event after,
            cl_event *event);

/* transfers.c */
void two_devices(void);
void shapes(void);
void shared_memory(void);
void unified_memory(void);

/* queues.c */
void own_timing(void);
void ask_queues(void);
void user_event(void);
void geometry(void);
void sub_device(void);
void failures(void);
void command_buffer(void);

/* lifetimes.c */
void forks(void);
void threads(void);
void callbacks(void);
void release_early(void);
void exit_without_waiting(void);
void killed(void);
void reuse_handles(void);

#endif
