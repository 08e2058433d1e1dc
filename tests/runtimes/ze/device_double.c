/* See device_double.h. */
#include "device_double.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ze_command_queue_handle_t busy_queues;

uint32_t timestamp_bits(void)
{
    static uint32_t bits;

    if (!bits) {
        const char *text = getenv("ZE_DOUBLE_BITS");

        bits = text ? (uint32_t)strtol(text, NULL, 10) : 32;
    }
    return bits;
}

uint64_t ticks_at(int64_t host_ns)
{
    static int64_t origin_ns;
    int64_t first_ns = 0;

    if (__atomic_compare_exchange_n(&origin_ns, &first_ns, host_ns, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        first_ns = host_ns;
    return (UINT64_C(5) << 32) + (host_ns - first_ns - 15000000) * TICKS_IN_5_US / 5000;
}

static uint64_t later(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

static bool finish_first(ze_command_queue_handle_t queue, uint64_t now)
{
    struct operation *first = queue->first;

    if (!first || (first->wait && !first->wait->is_signalled))
        return false;
    uint64_t start =
        later(later(first->submitted, queue->free_at), first->wait ? first->wait->end : 0);
    if (start + first->ticks > now)
        return false;
    queue->free_at = start + first->ticks;
    if (first->signal) {
        first->signal->is_signalled = true;
        first->signal->awaited_signals--;
        first->signal->start = start;
        first->signal->end = queue->free_at;
    }
    if (first->reset)
        first->reset->is_signalled = false;
    queue->first = first->next;
    free(first);
    return true;
}

void lock_devices(void)
{
    pthread_mutex_lock(&lock);

    uint64_t now = busy_queues ? ticks_at(now_ns()) : 0;
    for (ze_command_queue_handle_t *link = &busy_queues; *link;) {
        while (finish_first(*link, now))
            continue;
        if ((*link)->first)
            link = &(*link)->next_busy;
        else
            *link = (*link)->next_busy;
    }
}

void unlock_devices(void)
{
    pthread_mutex_unlock(&lock);
}

void submit(ze_command_queue_handle_t queue, struct operation operation)
{
    struct operation *copy = malloc(sizeof *copy);

    EXPECT(copy);
    *copy = operation;
    copy->submitted = ticks_at(now_ns());
    if (copy->signal) {
        EXPECT(!copy->signal->is_destroyed);
        copy->signal->awaited_signals++;
    }
    if (queue->first) {
        queue->last->next = copy;
    } else {
        queue->first = copy;
        queue->next_busy = busy_queues;
        busy_queues = queue;
    }
    queue->last = copy;
}
