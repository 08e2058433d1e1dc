/* A test double of a back end and its program in one, to drive the recorder's core without any
 * runtime. Each argument is a step. */
#include "record/communication.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static struct rs_backend backend = {"double"};
static struct rs_function work = {"work", &backend}, pause_call = {"pause", &backend};
static struct rs_function send_call = {"send", &backend}, launch = {"launch", &backend};
static bool recording;

static void call(struct rs_function *function, long count)
{
    for (long i = 0; recording && i < count; i++) {
        struct rs_call open;

        errno = EDOM;
        if (rs_call_begin(&open, function))
            rs_call_end(&open, false);
        if (errno != EDOM)
            exit(9);
    }
}

static void *call_in_thread(void *count)
{
    call(&work, *(long *)count);
    return NULL;
}

static void run_threads(long threads, long at_once, long calls)
{
    pthread_t running[8];

    for (long done = 0; done < threads; done += at_once) {
        for (long i = 0; i < at_once; i++)
            pthread_create(&running[i], NULL, call_in_thread, &calls);
        for (long i = 0; i < at_once; i++)
            pthread_join(running[i], NULL);
    }
}

/* Prints how long the call took by the system's clock. */
static void sleep_in_call(long ms)
{
    struct rs_call open;

    if (!recording || !rs_call_begin(&open, &pause_call))
        return;
    int64_t start_ns = rs_clock_host_ns();
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    int64_t slept_ns = rs_clock_host_ns() - start_ns;
    rs_call_end(&open, false);
    printf("slept %lld\n", (long long)slept_ns);
    fflush(stdout);
}

/* Sizes 1 to `count`, to `peers` peers in turn. */
static void send_sizes(long count, long peers)
{
    for (long bytes = 1; recording && bytes <= count; bytes++) {
        struct rs_call open;
        char detail[32];

        if (!rs_call_begin(&open, &send_call))
            continue;
        rs_call_stop(&open, false);
        rs_function_add_traffic(open.thread, &send_call, RS_REC_SENT, (uint64_t)bytes);
        rs_link_add(open.thread, &backend, RS_REC_OP_SEND, (int32_t)(bytes % peers),
                    (uint64_t)bytes);
        if (rs_recorder_settings.details) {
            snprintf(detail, sizeof detail, "%ld", bytes);
            rs_call_add_detail(&open, detail);
            rs_traffic_add_detail(&send_call, RS_REC_SENT, detail, (uint64_t)bytes);
        }
        rs_call_leave(&open);
    }
}

/* On device 1: a copy of 4,096 bytes that takes 1 ms, a gap of 2 ms, and a kernel of 5 ms. */
static void use_device(void)
{
    struct rs_transfer upload = {RS_REC_COPIED, RS_REC_HOST, 1, 4096};
    uint32_t copy = rs_recorder_name("upload");
    struct rs_call open;

    if (!rs_call_begin(&open, &launch))
        return;
    rs_call_end(&open, false);
    int64_t now_ns = rs_clock_host_ns();
    rs_device_describe(&backend, 1, RS_REC_NONE, "Test device", NULL);
    rs_traffic_add(&backend, copy, NULL, &upload);
    rs_device_add(&backend, &(struct rs_device_command){RS_REC_COPY_NS, copy, NULL, 1, 3, now_ns,
                                                        1000000, open.start_ticks, upload});
    rs_device_add(&backend,
                  &(struct rs_device_command){RS_REC_KERNEL_NS, rs_recorder_name("saxpy"), "{64}",
                                              1, 3, now_ns + 3000000, 5000000, open.start_ticks});
    rs_backend_note(&backend, "a note from the double");
}

/* The fork comes in the middle of a call, which both processes then end. */
static void fork_and_call(long calls)
{
    struct rs_call open;
    bool opened = recording && rs_call_begin(&open, &launch);
    pid_t child = fork();

    if (opened)
        rs_call_end(&open, false);
    if (child == 0) {
        call(&work, calls);
        exit(0);
    }
    waitpid(child, NULL, 0);
}

/* Calls a function of any name, for ever. */
static _Noreturn void repeat(const char *name)
{
    struct rs_function function = {name, &backend};

    call(&function, 1);
    puts("repeating");
    fflush(stdout);
    for (;; usleep(1000))
        call(&function, 1);
}

static void run_shell(void)
{
    if (system("true") != 0) /* NOLINT(cert-env33-c): starting a shell is the point */
        exit(9);
}

/* As a daemon does. */
static void wander(void)
{
    for (int file = 3; file < 1024; file++)
        close(file);
    if (chdir("/") != 0 || clearenv() != 0)
        exit(9);
}

static void take_step(char **step)
{
    const char *equals = strchr(*step, '=');
    long number = equals ? strtol(equals + 1, NULL, 10) : 0;

#define IS(name) (strncmp(*step, name, strlen(name)) == 0)
    if (IS("calls="))
        call(&work, number);
    else if (IS("threads="))
        run_threads(4, 4, number);
    else if (IS("short-threads="))
        run_threads(number, 1, 1);
    else if (IS("sleep="))
        sleep_in_call(number);
    else if (IS("sizes="))
        send_sizes(number, 1);
    else if (IS("peers="))
        send_sizes(number, number);
    else if (IS("device"))
        use_device();
    else if (IS("fork="))
        fork_and_call(number);
    else if (IS("repeat="))
        repeat(*step + strlen("repeat="));
    else if (IS("system"))
        run_shell();
    else if (IS("exec"))
        execv("/proc/self/exe", step);
    else if (IS("wander"))
        wander();
    else if (IS("signal="))
        raise((int)number);
    else if (IS("pthread-exit"))
        pthread_exit(NULL);
    else if (IS("exit="))
        exit((int)number);
    else
        exit(8);
}

int main(int argc, char **argv)
{
    alarm(60); /* in case the test that should kill us has died */
    recording = rs_backend_start(&backend);
    for (int i = 1; i < argc; i++)
        take_step(&argv[i]);
    puts("done");
    return 0;
}
