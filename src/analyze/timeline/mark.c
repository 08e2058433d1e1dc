/* analyze/timeline/mark.c: a rank's part of the critical path as one more track. */
#include "analyze/timeline/view.h"

enum {
    RANK,
    START,
    END,
    KIND,
    NAME
};

struct marking {
    struct rs_rank *marked;
    int64_t first_ns; /* a timeline begins with the first event, and a step may begin earlier */
};

static void add_slice(const struct marking *marking, int64_t start_ns, int64_t end_ns,
                      const char *name)
{
    struct rs_rank *marked = marking->marked;

    start_ns = rs_max(start_ns, marking->first_ns);
    if (end_ns > start_ns && name)
        rs_events_add(&marked->events,
                      (struct rs_event){start_ns, end_ns - start_ns,
                                        rs_rank_intern(marked, rs_bytes_of(name)),
                                        (uint32_t)marked->tracks.count - 1, RS_KIND_ANNOTATION});
}

/* A slice for each run of one kind, and under it one for each event. */
static void mark_runs(const struct marking *marking, const struct rs_table *path)
{
    size_t end = rs_table_rows_below(path, marking->marked->number + 1);

    for (size_t first = rs_table_rows_below(path, marking->marked->number), last; first < end;
         first = last + 1) {
        const union rs_cell *row = rs_table_row(path, first);

        for (last = first;
             last + 1 < end && rs_table_row(path, last + 1)[KIND].text == row[KIND].text &&
             rs_table_row(path, last + 1)[START].number == rs_table_row(path, last)[END].number;)
            last++;
        add_slice(marking, row[START].number, rs_table_row(path, last)[END].number, row[KIND].text);
        for (size_t i = first; i <= last; i++)
            add_slice(marking, rs_table_row(path, i)[START].number,
                      rs_table_row(path, i)[END].number, rs_table_row(path, i)[NAME].text);
    }
}

struct rs_rank *rs_mark_path(const struct rs_rank *rank, const struct rs_table *path)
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
    if (!rs_rank_failed(marked))
        mark_runs(&marking, path);
    if (!rs_rank_failed(marked))
        return marked;
    rs_rank_destroy(marked);
    return NULL;
}
