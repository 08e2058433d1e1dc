/* base/parallel.c: numbered tasks over a few threads. */
#include "base/parallel.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

struct pool {
    const struct rs_parallel *work;
    atomic_size_t next_task, next_worker;
};

static void *run_tasks(void *opaque)
{
    struct pool *pool = opaque;
    size_t worker = atomic_fetch_add(&pool->next_worker, 1);

    for (size_t task; (task = atomic_fetch_add(&pool->next_task, 1)) < pool->work->tasks;)
        pool->work->run(pool->work->context, task, worker);
    return NULL;
}

static void join_ticking(pthread_t thread, const struct rs_parallel *work)
{
    enum {
        TICK_NS = 100000000,
        SECOND_NS = 1000000000
    };

    for (;;) {
        struct timespec deadline;

        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + TICK_NS) / SECOND_NS;
        deadline.tv_nsec = (deadline.tv_nsec + TICK_NS) % SECOND_NS;
        if (pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT)
            return;
        work->tick(work->context);
    }
}

void rs_parallel_run(const struct rs_parallel *work)
{
    struct pool pool = {.work = work};
    size_t workers = work->workers < work->tasks ? work->workers : work->tasks;

    if (workers == 0)
        return;

    /* The caller works too, unless it has to tick. */
    size_t wanted = work->tick ? workers : workers - 1, started = 0;
    pthread_t *threads = calloc(workers, sizeof *threads);

    while (threads && started < wanted &&
           !pthread_create(&threads[started], NULL, run_tasks, &pool))
        started++;
    if (!work->tick || started == 0)
        run_tasks(&pool);
    for (size_t i = 0; i < started; i++) {
        if (work->tick)
            join_ticking(threads[i], work);
        else
            pthread_join(threads[i], NULL);
    }
    free(threads);
}

size_t rs_processor_count(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}
