/* base/parallel.h: numbered tasks over a few threads. */
#ifndef RS_BASE_PARALLEL_H
#define RS_BASE_PARALLEL_H

#include <stddef.h>

struct rs_parallel {
    size_t tasks;   /* started in order */
    size_t workers; /* at least 1 */
    void (*run)(void *context, size_t task, size_t worker);
    /* If set, called on the calling thread about ten times a second. */
    void (*tick)(void *context);
    void *context;
};

/* Returns when all tasks are done. If threads cannot be had, it uses fewer. */
void rs_parallel_run(const struct rs_parallel *work);

/* The processors that this process may use. */
size_t rs_processor_count(void);

#endif
