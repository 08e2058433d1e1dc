/* run/join.c: drops duplicate parts and combines the rest. */
#include "run/join.h"

#include "model/steps.h"

static struct rs_capture extent_of(const struct rs_rank *part)
{
    struct rs_capture extent = {RS_UNKNOWN, RS_UNKNOWN};

    for (size_t i = 0; i < part->captures.count; i++) {
        extent.start_ns = rs_min(extent.start_ns, part->captures.items[i].start_ns);
        extent.end_ns = rs_max(extent.end_ns, part->captures.items[i].end_ns);
    }
    return extent;
}

/* Successive captures can overlap a little, through work still in flight. */
static bool are_simultaneous(const struct rs_rank *a, const struct rs_rank *b)
{
    struct rs_capture x = extent_of(a), y = extent_of(b);

    if (a->captures.count == 0 || b->captures.count == 0)
        return true;

    int64_t shared_ns = rs_min(x.end_ns, y.end_ns) - rs_max(x.start_ns, y.start_ns);
    return shared_ns >= 0 && shared_ns >= rs_min(x.end_ns - x.start_ns, y.end_ns - y.start_ns) / 2;
}

static bool are_on_two_hosts(const struct rs_rank *a, const struct rs_rank *b)
{
    return a->host && b->host && strcmp(rs_rank_text(a, a->host), rs_rank_text(b, b->host)) != 0;
}

static bool are_two_processes(const struct rs_rank *a, const struct rs_rank *b)
{
    return are_on_two_hosts(a, b) ||
           (a->pid != RS_UNKNOWN && b->pid != RS_UNKNOWN && a->pid != b->pid);
}

static bool are_duplicates(const struct rs_rank *a, const struct rs_rank *b)
{
    return (a->facets & b->facets) && !are_two_processes(a, b) && are_simultaneous(a, b);
}

static bool is_left(const struct rs_piece *piece)
{
    return piece->part && !*piece->is_duplicate;
}

static void drop_duplicates(struct rs_piece *pieces, size_t count, struct rs_messages *warnings)
{
    for (size_t i = 1; i < count; i++) {
        for (size_t j = 0; j < i && is_left(&pieces[i]); j++) {
            if (!is_left(&pieces[j]) || !are_duplicates(pieces[j].part, pieces[i].part))
                continue;

            bool later_is_richer = pieces[i].part->richness > pieces[j].part->richness;
            struct rs_piece *poorer = &pieces[later_is_richer ? j : i];

            *poorer->is_duplicate = true;
            rs_messages_add(warnings, poorer->path,
                            "left out as a duplicate: %s has rank %d over the same time",
                            pieces[later_is_richer ? i : j].path, poorer->part->number);
        }
    }
}

/* A server captures its graphs once, before any request. Those launches never ran, but they say
 * what the graphs' kernels are. Returns the start-ups as one, which may be NULL. */
static struct rs_rank *take_start_ups(struct rs_piece *pieces, size_t count)
{
    struct rs_rank *all = NULL;
    bool has_run = false;

    for (size_t i = 0; i < count; i++)
        has_run |= !pieces[i].part->is_start_up && !pieces[i].part->is_memory_snapshot;
    for (size_t i = 0; has_run && i < count; i++) {
        struct rs_rank *part = pieces[i].part;

        *pieces[i].is_duplicate |= part->is_start_up;
        if (!part->is_start_up || part->graph_nodes.count == 0)
            continue;
        if (all) {
            rs_rank_absorb(all, part);
        } else {
            all = part;
            pieces[i].part = NULL;
        }
    }
    return all;
}

/* Snapshots of one process overlap, so the latest serves. It is returned if the rank has other
 * parts too. */
static struct rs_rank *take_snapshot(struct rs_piece *pieces, size_t count,
                                     struct rs_messages *warnings)
{
    struct rs_piece *latest = NULL;
    bool has_others = false;

    for (size_t i = 0; i < count; i++) {
        if (*pieces[i].is_duplicate)
            continue;
        has_others |= !pieces[i].part->is_memory_snapshot;
        if (pieces[i].part->is_memory_snapshot &&
            (!latest || extent_of(pieces[i].part).end_ns >= extent_of(latest->part).end_ns))
            latest = &pieces[i];
    }
    for (size_t i = 0; latest && i < count; i++) {
        if (*pieces[i].is_duplicate || !pieces[i].part->is_memory_snapshot || &pieces[i] == latest)
            continue;
        *pieces[i].is_duplicate = true;
        rs_messages_add(warnings, pieces[i].path, "left out: %s is a later snapshot of rank %d",
                        latest->path, latest->part->number);
    }
    if (!latest || !has_others)
        return NULL;

    struct rs_rank *snapshot = latest->part;
    latest->part = NULL;
    return snapshot;
}

static int compare_starts(const void *a, const void *b)
{
    return rs_compare(((const struct rs_capture *)a)->start_ns,
                      ((const struct rs_capture *)b)->start_ns);
}

static void merge_captures(struct rs_rank *rank)
{
    struct rs_capture *captures = rank->captures.items;
    size_t kept = 0;

    RS_VEC_SORT(&rank->captures, compare_starts);
    for (size_t i = 0; i < rank->captures.count; i++) {
        if (kept > 0 && captures[i].start_ns <= captures[kept - 1].end_ns)
            captures[kept - 1].end_ns = rs_max(captures[kept - 1].end_ns, captures[i].end_ns);
        else
            captures[kept++] = captures[i];
    }
    rank->captures.count = kept;
}

struct rs_rank *rs_join_parts(struct rs_piece *pieces, size_t count, struct rs_messages *warnings)
{
    size_t first = 0;
    struct rs_rank *start_up = take_start_ups(pieces, count);
    struct rs_rank *snapshot = take_snapshot(pieces, count, warnings);

    drop_duplicates(pieces, count, warnings);
    while (!is_left(&pieces[first]))
        first++;

    struct rs_rank *rank = pieces[first].part;
    for (size_t i = 0; i < count; i++) {
        if (i != first && is_left(&pieces[i]))
            rs_rank_absorb(rank, pieces[i].part);
        if (i != first)
            rs_rank_destroy(pieces[i].part);
        pieces[i].part = NULL;
    }
    merge_captures(rank);
    rs_steps_sort(rank);
    rank->graph_capture = start_up;
    rank->memory_snapshot = snapshot;
    rank->failed |=
        (start_up && rs_rank_failed(start_up)) || (snapshot && rs_rank_failed(snapshot));
    return rank;
}
