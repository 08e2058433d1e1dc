/* Scenarios about threads, callbacks, and the ends of objects and processes. */
#include "scenarios.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t signalled;

static void count_platforms(int times)
{
    cl_uint count;

    while (times-- > 0)
        OK(clGetPlatformIDs(0, NULL, &count));
}

static void fill(cl_command_queue queue, cl_mem buffer, cl_event after, cl_event *event)
{
    OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, 8, after ? 1 : 0, after ? &after : NULL,
                           event));
}

static void run_child(int calls)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        count_platforms(calls);
        exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void forks(void)
{
    count_platforms(10);
    run_child(5);
    EXPECT(system("true") == 0); /* NOLINT(cert-env33-c): the case under test */
    count_platforms(10);
}

static void *fill_many(void *unused)
{
    cl_mem buffers[] = {make_buffer(8), make_buffer(8)};

    for (int i = 0; i < 1000; i++) {
        fill(queues[i % 2], buffers[i % 2], NULL, NULL);
        if (i % 2 == 1 || i % 100 == 0)
            OK(clFinish(queues[i % 2]));
    }
    return unused;
}

void threads(void)
{
    pthread_t workers[4];

    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&workers[i], NULL, fill_many, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    OK(clFinish(queues[0]));
}

static void call_from_callback(cl_event event, cl_int state, void *buffer)
{
    (void)event, (void)state;
    count_platforms(3);
    for (int i = 0; i < 50; i++)
        fill(queues[0], buffer, NULL, NULL);
    sem_post(&signalled);
}

/* One callback runs inside a call of ours, and one on the runtime's thread. */
void callbacks(void)
{
    cl_event user = clCreateUserEvent(context, NULL), gate = clCreateUserEvent(context, NULL), done;
    cl_mem buffer = make_buffer(8);

    sem_init(&signalled, 0, 0);
    OK(clSetEventCallback(user, CL_COMPLETE, call_from_callback, buffer));
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    sem_wait(&signalled);
    fill(queues[0], buffer, gate, &done);
    OK(clSetEventCallback(done, CL_COMPLETE, call_from_callback, buffer));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&signalled);
    OK(clFinish(queues[0]));
}

static void signal_destroyed(cl_context gone, void *unused)
{
    (void)gone, (void)unused;
    sem_post(&signalled);
}

/* The context must die once its last command has run, without any further call. */
void release_early(void)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_mem buffer = make_buffer(8);

    sem_init(&signalled, 0, 0);
    OK(clSetContextDestructorCallback(context, signal_destroyed, NULL));
    for (int i = 0; i < 5; i++)
        fill(queues[0], buffer, gate, NULL);
    OK(clReleaseCommandQueue(queues[0]));
    OK(clReleaseCommandQueue(queues[1]));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseContext(context));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    sem_wait(&signalled);
}

static void signal_ended(cl_event event, cl_int state, void *unused)
{
    (void)event, (void)state, (void)unused;
    sem_post(&signalled);
}

/* Three fills end, two never do, and a child exits while all five are on the books. */
void exit_without_waiting(void)
{
    cl_event gate = clCreateUserEvent(context, NULL), done;
    cl_mem buffer = make_buffer(8);

    sem_init(&signalled, 0, 0);
    for (int i = 0; i < 3; i++)
        fill(queues[0], buffer, NULL, i == 2 ? &done : NULL);
    OK(clSetEventCallback(done, CL_COMPLETE, signal_ended, NULL));
    OK(clFlush(queues[0]));
    sem_wait(&signalled);
    for (int i = 0; i < 2; i++)
        fill(queues[0], buffer, gate, NULL);
    run_child(0);
}

void killed(void)
{
    cl_mem buffer = make_buffer(8);

    for (int i = 0; i < 10; i++)
        fill(queues[0], buffer, NULL, NULL);
    OK(clFinish(queues[0]));
    fill(queues[0], buffer, clCreateUserEvent(context, NULL), NULL);
    raise(SIGKILL);
}

/* New objects get the addresses of released ones, and nothing else of theirs. */
void reuse_handles(void)
{
    cl_mem buffer = make_buffer(64);

    for (int i = 0; i < 60; i++) {
        cl_command_queue queue = clCreateCommandQueue(context, devices[i % 2], 0, NULL);
        cl_kernel kernel = make_kernel(i % 2 ? "twice" : "add_one", buffer);

        launch(queue, kernel, 16, NULL, NULL);
        OK(clFinish(queue));
        OK(clReleaseKernel(kernel));
        OK(clReleaseCommandQueue(queue));
    }
}
