/* read/ascend/part.c: opens parts, and adds the tracks and events that all files have in common. */
#include "read/ascend/part.h"

#include <inttypes.h>
#include <stdio.h>

static unsigned facets_of(unsigned facts)
{
    const unsigned timed = RS_ASCEND_HAS_HOST | RS_ASCEND_HAS_KERNELS | RS_ASCEND_HAS_CALLS;

    return (facts & timed ? RS_FACET_EVENTS : 0) |
           (facts & RS_ASCEND_HAS_TIMES ? RS_FACET_STEP_TOTALS : 0) |
           (facts & RS_ASCEND_HAS_LINKS ? RS_FACET_LINKS : 0);
}

struct rs_ascend_part *rs_ascend_find_part(const struct rs_ascend_reading *reading, int32_t rank)
{
    const struct rs_index *index = &reading->part_index;

    if (!reading->folder->has_many_ranks)
        return reading->parts.count ? reading->parts.items[0] : NULL;
    for (struct rs_probe probe = rs_index_probe(index, rs_hash_int(0, rank));
         rs_index_next(index, &probe);)
        if (reading->parts.items[probe.item]->rank->number == rank)
            return reading->parts.items[probe.item];
    return NULL;
}

static struct rs_ascend_part *open_part(struct rs_ascend_reading *reading, int32_t number)
{
    struct rs_rank *rank = rs_sink_open(reading->sink);
    struct rs_ascend_part *part = rank ? malloc(sizeof *part) : NULL;

    if (!part || !RS_RESERVE(&reading->parts, 1) ||
        !rs_index_add(&reading->part_index, rs_hash_int(0, number), reading->parts.count)) {
        reading->sink->parts.failed = true;
        free(part);
        return NULL;
    }
    *part = (struct rs_ascend_part){
        .rank = rank,
        .first_ns = INT64_MAX,
        .last_ns = INT64_MIN,
        .session = {RS_UNKNOWN, RS_UNKNOWN},
    };
    rank->number = number;
    reading->parts.items[reading->parts.count++] = part;
    return part;
}

struct rs_ascend_part *rs_ascend_part_for(struct rs_ascend_reading *reading, int32_t rank,
                                          enum rs_ascend_fact fact)
{
    const struct rs_ascend_folder *folder = reading->folder;
    const struct rs_key *own =
        folder->has_many_ranks ? rs_keys_last_up_to(&folder->job->facts_by_rank, rank, INT64_MAX)
                               : NULL;

    if (own && own->minor & fact) {
        reading->rows_held_elsewhere++;
        return NULL;
    }

    struct rs_ascend_part *part = rs_ascend_find_part(reading, rank);
    if (!part)
        part = open_part(reading, rank);
    if (part)
        part->rank->facets |= facets_of(folder->has_many_ranks ? fact : folder->facts);
    return part;
}

uint32_t rs_ascend_track(struct rs_ascend_part *part, int32_t device, const char *noun, int64_t id)
{
    struct rs_rank *rank = part->rank;
    int64_t *plus_one = rs_tuples_at(&part->tracks, RS_TUPLE(device, noun[0], id));
    char name[48];

    if (*plus_one)
        return (uint32_t)*plus_one - 1;
    snprintf(name, sizeof name, id == RS_UNKNOWN ? "%s" : "%s %" PRId64, noun, id);
    if (!part->tracks.entries.failed &&
        RS_PUSH(&rank->tracks,
                (struct rs_track){rs_rank_intern(rank, rs_bytes_of(name)), device, id}))
        *plus_one = (int64_t)rank->tracks.count;
    rank->failed |= !*plus_one;
    return (uint32_t)*plus_one - 1;
}

void rs_ascend_count_event(struct rs_ascend_part *part, struct rs_event event)
{
    part->first_ns = event.start_ns < part->first_ns ? event.start_ns : part->first_ns;
    part->last_ns = rs_max(part->last_ns, event.start_ns + event.dur_ns);
    part->has_kernels |= event.kind == RS_KIND_KERNEL;
    part->rank->richness++;
}

uint32_t rs_ascend_add_event(struct rs_ascend_part *part, struct rs_event event)
{
    rs_ascend_count_event(part, event);
    return event.track == UINT32_MAX ? RS_NO_EVENT : rs_events_add(&part->rank->events, event);
}

void rs_ascend_set_model(struct rs_ascend_part *part, uint32_t event, int64_t model)
{
    if (event != RS_NO_EVENT && rs_ascend_model(model) != RS_UNKNOWN &&
        rs_rank_needs(part->rank, RS_FACET_MODELS))
        RS_PUSH(&part->rank->model_events, (struct rs_model_event){event, model});
}

void rs_ascend_mark_step(struct rs_ascend_part *part, struct rs_bytes name, struct rs_event event)
{
    struct rs_step step = {rs_ascend_small(rs_parse_int(rs_bytes_after(name, "#"))), event.start_ns,
                           event.start_ns + event.dur_ns};

    if (rs_bytes_starts(name, "ProfilerStep#") && step.number != RS_NONE)
        RS_PUSH(&part->rank->steps, step);
}

void rs_ascend_set_step(struct rs_ascend_part *part, uint32_t event, int32_t step, int64_t start_ns,
                        int64_t dur_ns)
{
    enum {
        RECENT = 64 /* rows come roughly in order of time, and a repeated step does no harm */
    };
    struct rs_rank *rank = part->rank;

    if (step == RS_NO_STEP || event == RS_NO_EVENT)
        return;
    if (rank->events.step)
        rank->events.step[event] = step;
    for (size_t i = rank->steps.count; i-- > 0 && i + RECENT >= rank->steps.count;) {
        struct rs_step *known = &rank->steps.items[i];

        if (known->number != step)
            continue;
        /* With host events, the step is theirs to bound. */
        if (part->has_stated_steps) {
            known->start_ns = rs_min(known->start_ns, start_ns);
            known->end_ns = rs_max(known->end_ns, start_ns + dur_ns);
        }
        return;
    }
    part->has_stated_steps |= rank->steps.count == 0;
    RS_PUSH(&rank->steps, (struct rs_step){step, start_ns, start_ns + dur_ns});
}

bool rs_ascend_part_failed(const struct rs_ascend_part *part)
{
    return rs_rank_failed(part->rank) || part->operators.failed || part->asked.failed ||
           part->calls.failed || part->hops.failed || part->groups.failed || part->list.failed;
}

void rs_ascend_part_free(struct rs_ascend_part *part)
{
    for (size_t i = 0; i < part->groups.count; i++)
        RS_VEC_FREE(&part->groups.items[i].members);
    RS_VEC_FREE(&part->groups);
    rs_index_free(&part->group_index);
    rs_tuples_free(&part->tracks);
    rs_correlations_free(&part->correlations);
    RS_VEC_FREE(&part->operators);
    RS_VEC_FREE(&part->asked);
    RS_VEC_FREE(&part->list);
    rs_tuples_free(&part->classes);
    RS_VEC_FREE(&part->calls);
    RS_VEC_FREE(&part->hops);
    free(part);
}
