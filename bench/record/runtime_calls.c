/* Makes cheap calls of Level Zero, HIP or OpenMP, whichever it is built for, and prints for each
 * pattern the nanoseconds of the thread's CPU time in its fastest batch. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCHES = 100,
    ROUNDS = 2000
};

static void check(int status)
{
    if (status)
        abort();
}

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*pattern)(void))
{
    double best = 1e18;

    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();

        for (int round = 0; round < ROUNDS; round++)
            pattern();
        double each = (now_ns() - start) / ROUNDS;
        best = each < best ? each : best;
    }
    printf("pattern %.2f %s\n", best, name);
}

#if defined(FOR_ZE)
#include <level_zero/ze_api.h>

static ze_device_handle_t device;
static ze_command_list_handle_t list;
static ze_kernel_handle_t kernel;

static void query(void)
{
    check(zeDeviceGetStatus(device));
}

/* The test double's kernels take no time without groups. */
static void launch(void)
{
    check(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){0}, NULL, 0, NULL));
}

int main(void)
{
    ze_driver_handle_t driver;
    ze_context_handle_t context;
    ze_module_handle_t module;

    check(zeInit(0));
    check(zeDriverGet(&(uint32_t){1}, &driver));
    check(zeDeviceGet(driver, &(uint32_t){1}, &device));
    check(zeContextCreate(driver, &(ze_context_desc_t){0}, &context));
    check(zeCommandListCreateImmediate(context, device, &(ze_command_queue_desc_t){0}, &list));
    check(zeModuleCreate(context, device, &(ze_module_desc_t){0}, &module, NULL));
    check(zeKernelCreate(module, &(ze_kernel_desc_t){.pKernelName = "empty"}, &kernel));
    measure("zeDeviceGetStatus", query);
    measure("zeCommandListAppendLaunchKernel", launch);
    return 0;
}
#elif defined(FOR_HIP)
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

static void query(void)
{
    check(hipGetDevice(&(int){0}));
}

static void launch(void)
{
    check(hipLaunchKernel("empty", (dim3){0}, (dim3){1, 1, 1}, NULL, 0, NULL));
}

int main(void)
{
    measure("hipGetDevice", query);
    measure("hipLaunchKernel", launch);
    return 0;
}
#else
static volatile int work;

static void critical(void)
{
#pragma omp critical
    work = 1;
}

static void parallel(void)
{
#pragma omp parallel num_threads(1)
    work = 1;
}

int main(void)
{
    check(setenv("OMP_NUM_THREADS", "1", 1));
    measure("omp parallel", parallel);
    measure("omp critical", critical);
    return 0;
}
#endif
