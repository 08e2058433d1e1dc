/* OpenMP programs, for LLVM's runtime. */
#include "scenario.h"

#include <omp.h>
#include <signal.h>

static int total;

static void constructs(void)
{
    omp_lock_t lock;

    omp_init_lock(&lock);
    for (int round = 0; round < 10; round++) {
#pragma omp parallel num_threads(4)
        {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < 100; i++) {
#pragma omp critical
                total++;
            }
#pragma omp barrier
            omp_set_lock(&lock);
            total++;
            omp_unset_lock(&lock);
        }
    }
    EXPECT(total == 1040);
}

/* The workers wait 30 ms for one thread; then 300 ms of serial code are nobody's wait. */
static void imbalance(void)
{
#pragma omp parallel num_threads(4)
    if (omp_get_thread_num() == 0) {
        while (__atomic_load_n(&total, __ATOMIC_RELAXED) < 3)
            pause_us(100);
        pause_us(30000);
    } else {
        __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
    }
    pause_us(300000);
}

static void teams(void)
{
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
    __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
    pause_us(200000);
}

static int fibonacci(int n)
{
    int first, second;

    if (n < 2)
        return n;
#pragma omp task shared(first)
    first = fibonacci(n - 1);
#pragma omp task shared(second)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void tasks(void)
{
#pragma omp parallel num_threads(4)
#pragma omp master
    total = fibonacci(12);
    EXPECT(total == 144);
}

/* More of them than scopes can nest; GCC's code ends none of the `single`s. */
static void unended(void)
{
    omp_lock_t held;

    omp_init_lock(&held);
    omp_set_lock(&held);
#pragma omp parallel num_threads(2)
    for (int i = 0; i < 600; i++) {
#pragma omp single nowait
        __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
        if (omp_get_thread_num() == 1)
            EXPECT(!omp_test_lock(&held));
    }
}

static void *nest(void *number)
{
    (void)number;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    __atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void nested(void)
{
    on_four_threads(nest);
    EXPECT(total == 16);
}

static void killed(void)
{
    constructs();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(constructs), SCENARIO(imbalance), SCENARIO(tasks), SCENARIO(unended),
        SCENARIO(nested),     SCENARIO(killed),    SCENARIO(teams),
    };

    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv[1]);
}
