/* model/events.c: the storage of event columns. */
#include "model/events.h"

#include "base/shortage.h"
#include "base/status.h"

#include <stdlib.h>

struct column {
    size_t offset, item_size;
    unsigned need; /* 0 if it is always there */
};

#define COLUMN(field, need)                                                             \
    {                                                                                   \
        offsetof(struct rs_events, field), sizeof *((struct rs_events *)0)->field, need \
    }

static const struct column columns[] = {
    COLUMN(start_ns, 0),
    COLUMN(dur_ns, 0),
    COLUMN(name, 0),
    COLUMN(track, 0),
    COLUMN(kind, 0),
    COLUMN(launch, RS_NEED_LAUNCHES),
    COLUMN(step, RS_NEED_STEPS),
    COLUMN(bytes, RS_NEED_BYTES),
    COLUMN(shapes, RS_NEED_SHAPES),
    COLUMN(types, RS_NEED_SHAPES),
    COLUMN(blocks, RS_NEED_SHAPES),
    COLUMN(values, RS_FACET_COSTS),
    COLUMN(site, RS_NEED_SITES),
};

static char *column_data(const struct rs_events *events, const struct column *column)
{
    char *data;

    memcpy(&data, (const char *)events + column->offset, sizeof data);
    return data;
}

bool rs_events_grow(struct rs_events *events, size_t extra)
{
    size_t capacity = events->capacity ? events->capacity * 2 : 64;

    if (capacity < events->count + extra)
        capacity = events->count + extra;
    events->failed |= capacity >= RS_NO_EVENT;
    for (size_t i = 0; i < RS_COUNT(columns) && !events->failed; i++) {
        if (columns[i].need && !(events->needs & columns[i].need))
            continue;

        char *data = reallocarray(column_data(events, &columns[i]), capacity, columns[i].item_size);
        if (data)
            memcpy((char *)events + columns[i].offset, &data, sizeof data);
        else
            rs_shortage_note();
        events->failed = !data;
    }
    if (!events->failed)
        events->capacity = capacity;
    return !events->failed;
}

void rs_events_copy(struct rs_events *to, size_t to_index, const struct rs_events *from,
                    size_t from_index, size_t count)
{
    for (size_t i = 0; i < RS_COUNT(columns) && count > 0; i++) {
        char *target = column_data(to, &columns[i]);
        size_t size = columns[i].item_size;

        if (target)
            memmove(target + to_index * size, column_data(from, &columns[i]) + from_index * size,
                    count * size);
    }
}

void rs_events_free(struct rs_events *events)
{
    for (size_t i = 0; i < RS_COUNT(columns); i++)
        free(column_data(events, &columns[i]));
    *events = (struct rs_events){.needs = events->needs};
}

enum rs_domain rs_kind_domain(enum rs_kind kind)
{
    static const uint8_t domains[] = {
        [RS_KIND_KERNEL] = RS_DOMAIN_KERNEL,
        [RS_KIND_COMM_KERNEL] = RS_DOMAIN_KERNEL,
        [RS_KIND_COPY] = RS_DOMAIN_COPY,
        [RS_KIND_MEMSET] = RS_DOMAIN_COPY,
        [RS_KIND_DEVICE_MARK] = RS_DOMAIN_NONE,
        [RS_KIND_API] = RS_DOMAIN_API,
        [RS_KIND_COMM_API] = RS_DOMAIN_API,
        [RS_KIND_OP] = RS_DOMAIN_OP,
        [RS_KIND_COMM_OP] = RS_DOMAIN_OP,
        [RS_KIND_ANNOTATION] = RS_DOMAIN_ANNOTATION,
        [RS_KIND_COMM_ANNOTATION] = RS_DOMAIN_ANNOTATION,
        [RS_KIND_PYTHON] = RS_DOMAIN_PYTHON,
        [RS_KIND_INSTANT] = RS_DOMAIN_NONE,
        [RS_KIND_DROPPED] = RS_DOMAIN_NONE,
    };

    return (enum rs_domain)domains[kind];
}

const char *rs_kind_category(enum rs_kind kind)
{
    static const char *const categories[] = {
        [RS_KIND_KERNEL] = "kernel",
        [RS_KIND_COMM_KERNEL] = "collective_comm",
        [RS_KIND_COPY] = "gpu_memcpy",
        [RS_KIND_MEMSET] = "gpu_memset",
        [RS_KIND_DEVICE_MARK] = "gpu_user_annotation",
        [RS_KIND_API] = "api",
        [RS_KIND_COMM_API] = "comm_api",
        [RS_KIND_OP] = "cpu_op",
        [RS_KIND_COMM_OP] = "comm_op",
        [RS_KIND_ANNOTATION] = "user_annotation",
        [RS_KIND_COMM_ANNOTATION] = "comm_annotation",
        [RS_KIND_PYTHON] = "python_function",
        [RS_KIND_INSTANT] = "instant",
    };

    return categories[kind];
}

const char *rs_domain_name(enum rs_domain domain)
{
    static const char *const names[] = {"kernel",     "copy",   "api",    "op",
                                        "annotation", "python", "sample", NULL};

    return names[domain];
}
