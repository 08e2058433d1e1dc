/* What the scenario programs share. Each runs the scenario that its argument names, and checks its
 * own results. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPECT(condition) \
    ((condition)          \
         ? (void)0        \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))
#define OK(call) EXPECT((call) == 0)
#define COUNT(array) (sizeof(array) / sizeof *(array))

struct scenario {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define SCENARIO(name) {#name, name}
// clang-format on

static inline int run_scenario(const struct scenario *scenarios, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    fputs("name a scenario\n", stderr);
    return 2;
}

static inline int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline void pause_us(long us)
{
    nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
}

static inline int is_set(const char *variable, const char *value)
{
    const char *text = getenv(variable);

    return text && strcmp(text, value) == 0;
}

/* Each of four threads gets a pointer to its number. */
static inline void on_four_threads(void *(*body)(void *))
{
    static int numbers[] = {0, 1, 2, 3};
    pthread_t threads[COUNT(numbers)];

    for (size_t i = 0; i < COUNT(threads); i++)
        OK(pthread_create(&threads[i], NULL, body, &numbers[i]));
    for (size_t i = 0; i < COUNT(threads); i++)
        OK(pthread_join(threads[i], NULL));
}

#endif
