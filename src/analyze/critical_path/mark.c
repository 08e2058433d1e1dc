/* analyze/critical_path/mark.c: a rank's paths as one more track, for a timeline. */
#include "analyze/critical_path/path.h"

struct marking {
    struct rs_rank *marked;
    int64_t first_ns; /* a timeline begins with the first event, and a step may begin earlier */
};

static void add_slice(const struct marking *marking, int64_t start_ns, int64_t end_ns,
                      uint32_t name)
{
    struct rs_rank *marked = marking->marked;

    start_ns = rs_max(start_ns, marking->first_ns);
    if (end_ns > start_ns)
        rs_events_add(&marked->events,
                      (struct rs_event){start_ns, end_ns - start_ns, name,
                                        (uint32_t)marked->tracks.count - 1, RS_KIND_ANNOTATION});
}

/* A slice for each run of one kind, and under it one for each event. */
static void mark_path(void *context, const struct rs_path *path)
{
    struct rs_rank *marked = ((const struct marking *)context)->marked;

    for (size_t end = path->count, last; end > 0; end = last) {
        enum rs_bound bound = path->segments[end - 1].bound;

        for (last = end - 1; last > 0 && path->segments[last - 1].bound == bound;)
            last--;
        add_slice(context, path->segments[end - 1].start_ns, path->segments[last].end_ns,
                  rs_rank_intern(marked, rs_bytes_of(rs_bound_name(bound))));
        for (size_t i = end; i-- > last;)
            if (path->segments[i].event != RS_NO_EVENT)
                add_slice(context, path->segments[i].start_ns, path->segments[i].end_ns,
                          marked->events.name[path->segments[i].event]);
    }
}

struct rs_rank *rs_paths_mark(const struct rs_rank *rank)
{
    struct rs_rank *marked = rs_rank_create(rank->events.needs);
    struct marking marking = {marked, INT64_MAX};

    if (!marked)
        return NULL;
    for (size_t i = 0; i < rank->events.count; i++)
        marking.first_ns = rs_min(marking.first_ns, rank->events.start_ns[i]);
    rs_rank_absorb(marked, rank);
    marked->number = rank->number;
    /* Tracks are drawn in order of id. */
    RS_PUSH(&marked->tracks, (struct rs_track){rs_rank_intern(marked, rs_bytes_of("critical path")),
                                               RS_NONE, RS_UNKNOWN});
    if (!rs_rank_failed(marked) && rs_paths_visit(rank, mark_path, &marking) &&
        !rs_rank_failed(marked))
        return marked;
    rs_rank_destroy(marked);
    return NULL;
}
