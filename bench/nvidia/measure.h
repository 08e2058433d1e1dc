/* Times a cheap call in batches, and prints the fastest batch and the mean for cost.py. */
#ifndef MEASURE_H
#define MEASURE_H

#include <stdio.h>
#include <time.h>

enum {
    BATCHES = 200,
    CALLS = 1000
};

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*call)(void))
{
    double best = 1e18, first = cpu_ns();

    for (int batch = 0; batch < BATCHES; batch++) {
        double start = cpu_ns();

        for (int i = 0; i < CALLS; i++)
            call();
        double took = cpu_ns() - start;
        best = took < best ? took : best;
    }
    printf("pattern %s %f %f\n", name, best / CALLS, (cpu_ns() - first) / BATCHES / CALLS);
}

#endif
