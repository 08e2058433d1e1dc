/* record/core/graphs.c: see record/graphs.h. */
#include "record/graphs.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    BUCKETS = 1024
};

struct work {
    struct work *next;
    rs_graph_replayer *replay;
    size_t bytes;
    uint64_t data[];
};

struct graph {
    const void *handle;
    struct work *first, *last;
    struct graph *next;
};

_Atomic enum rs_graph_watch rs_graph_watch;

/* Not the core's lock, which a replay may need. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct graph *buckets[BUCKETS];

static struct graph **place_of(const void *handle)
{
    struct graph **place = &buckets[((uintptr_t)handle * 0x9e3779b97f4a7c15 >> 32) % BUCKETS];

    while (*place && (*place)->handle != handle)
        place = &(*place)->next;
    return place;
}

static void add(const void *handle, rs_graph_replayer *replay, const void *data, size_t bytes)
{
    int error = errno;
    struct graph **place = place_of(handle);
    struct graph *graph = *place ? *place : (*place = calloc(1, sizeof *graph));
    struct work *work = graph ? malloc(sizeof *work + bytes) : NULL;

    if (graph)
        graph->handle = handle;
    if (work) {
        *work = (struct work){NULL, replay, bytes};
        memcpy(work->data, data, bytes);
        *(graph->last ? &graph->last->next : &graph->first) = work;
        graph->last = work;
    } else {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
    }
    errno = error;
}

static const struct work *first_work(const void *handle)
{
    const struct graph *graph = *place_of(handle);

    return graph ? graph->first : NULL;
}

void rs_graph_add(const void *graph, rs_graph_replayer *replay, const void *work, size_t bytes)
{
    pthread_mutex_lock(&lock);
    add(graph, replay, work, bytes);
    pthread_mutex_unlock(&lock);
}

void rs_graph_append(const void *graph, const void *other)
{
    pthread_mutex_lock(&lock);
    for (const struct work *work = first_work(other); work && graph != other; work = work->next)
        add(graph, work->replay, work->data, work->bytes);
    pthread_mutex_unlock(&lock);
}

void rs_graph_forget(const void *graph)
{
    pthread_mutex_lock(&lock);
    struct graph **place = place_of(graph), *found = *place;
    if (found)
        *place = found->next;
    pthread_mutex_unlock(&lock);
    for (struct work *work = found ? found->first : NULL, *next; work; work = next) {
        next = work->next;
        free(work);
    }
    free(found);
}

void rs_graph_replay(const void *graph, struct rs_thread *thread, uint64_t launch_ticks)
{
    pthread_mutex_lock(&lock);
    for (const struct work *work = first_work(graph); work; work = work->next)
        work->replay(work->data, thread, launch_ticks);
    pthread_mutex_unlock(&lock);
}
