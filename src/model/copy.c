/* model/copy.c: copies a rank's strings, facets and wanted columns. */
#include "model/copy.h"

static struct rs_vec *rows_of(const struct rs_rank *rank, const struct rs_facet_layout *layout)
{
    return (struct rs_vec *)((char *)rank + layout->vec_offset);
}

static void copy_facets(struct rs_rank *copy, const struct rs_rank *rank)
{
    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++) {
        const struct rs_vec *from = rows_of(rank, layout);
        struct rs_vec *to = rows_of(copy, layout);

        *to = (struct rs_vec){0};
        if (from->count > 0 && rs_vec_grow(to, from->count, layout->row_size)) {
            memcpy(to->items, from->items, from->count * layout->row_size);
            to->count = from->count;
        }
    }
}

/* Unless they are needed, readers leave out instants, the Python frames that explain pauses, and
 * the ranges that go with a snapshot's samples. */
static void drop_unneeded(struct rs_rank *copy, unsigned needs)
{
    bool has_dropped = false;

    for (size_t i = 0; i < copy->events.count; i++) {
        if ((copy->events.kind[i] == RS_KIND_PYTHON &&
             !(needs & (RS_NEED_PYTHON | RS_NEED_CAUSES))) ||
            (copy->is_memory_snapshot && !(needs & RS_FACET_SAMPLES)) ||
            (copy->events.kind[i] == RS_KIND_INSTANT && !(needs & RS_NEED_INSTANTS))) {
            copy->events.kind[i] = RS_KIND_DROPPED;
            has_dropped = true;
        }
    }
    if (has_dropped)
        rs_rank_compact(copy);
}

/* Without the ranks that it owns. */
static struct rs_rank *copy_one(const struct rs_rank *rank, unsigned needs)
{
    struct rs_rank *copy = malloc(sizeof *copy);

    if (!copy)
        return NULL;
    *copy = *rank;
    copy->graph_capture = copy->memory_snapshot = NULL;
    copy->strings = (struct rs_strings){0};
    copy->events = (struct rs_events){.needs = needs};
    copy_facets(copy, rank);
    for (uint32_t id = 1; id < rs_strings_limit(&rank->strings); id++)
        rs_rank_intern(copy, rs_strings_get(&rank->strings, id));
    if (rank->events.count > 0 && rs_events_grow(&copy->events, rank->events.count)) {
        rs_events_copy(&copy->events, 0, &rank->events, 0, rank->events.count);
        copy->events.count = rank->events.count;
    }
    if (!rs_rank_failed(copy))
        drop_unneeded(copy, needs);
    return copy;
}

struct rs_rank *rs_rank_copy(const struct rs_rank *rank, unsigned needs)
{
    struct rs_rank *copy = copy_one(rank, needs);

    if (copy && rank->graph_capture)
        copy->failed |= !(copy->graph_capture = copy_one(rank->graph_capture, needs));
    if (copy && rank->memory_snapshot)
        copy->failed |= !(copy->memory_snapshot = copy_one(rank->memory_snapshot, needs));
    if (copy && !rs_rank_failed(copy))
        return copy;
    rs_rank_destroy(copy);
    return NULL;
}

int64_t rs_rank_size_bytes(const struct rs_rank *rank)
{
    enum {
        EVENT_BYTES = 57, /* with every column */
        STRING_BYTES = 32 /* besides its text */
    };
    size_t size = sizeof *rank + rank->events.count * EVENT_BYTES;

    for (const struct rs_facet_layout *layout = rs_facet_layouts(); layout->row_size; layout++)
        size += rows_of(rank, layout)->count * layout->row_size;
    for (uint32_t id = 1; id < rs_strings_limit(&rank->strings); id++)
        size += rs_strings_get(&rank->strings, id).size + STRING_BYTES;
    return (int64_t)size;
}
