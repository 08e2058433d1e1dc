/* analyze/memory/survey.c: chooses a rank's record of memory, and goes through its devices. */
#include "analyze/memory/survey.h"

/* A snapshot reaches further back and has each call's own line, but no operators or modules. */
static const struct rs_rank *record_of(const struct rs_rank *rank, enum rs_by by)
{
    const struct rs_rank *snapshot = rank->memory_snapshot;
    bool has_own = rank->allocations.count > 0;

    if (!snapshot || snapshot->memory_uses.count == 0)
        return rank;
    return has_own && (by == RS_BY_OP || by == RS_BY_MODULE || snapshot->captures.count == 0)
               ? rank
               : snapshot;
}

static void gather_uses(const struct rs_rank *record, bool wants_host, rs_keys *uses)
{
    bool has_device = false;

    for (size_t i = 0; i < record->memory_uses.count; i++)
        has_device |= record->memory_uses.items[i].device != RS_HOST_MEMORY;
    for (uint32_t i = 0; i < record->memory_uses.count; i++) {
        struct rs_memory_use use = record->memory_uses.items[i];

        if ((use.device == RS_HOST_MEMORY) == (wants_host || !has_device))
            RS_PUSH(uses, (struct rs_key){use.device, use.time_ns, i});
    }
    rs_keys_sort(uses);
}

static bool needs_threads(const struct rs_memory_survey *survey)
{
    return survey->holding.by == RS_BY_OP &&
           survey->record->allocations.count + survey->record->refusals.count > 0;
}

bool rs_memory_survey_make(const struct rs_rank *rank, enum rs_by by, bool wants_host,
                           struct rs_memory_survey *survey)
{
    const struct rs_rank *record = record_of(rank, by);

    if (by == RS_BY_NOTHING)
        by = record->is_memory_snapshot || rs_holders_are_known(record, RS_BY_LINE) ? RS_BY_LINE
                                                                                    : RS_BY_OP;
    *survey = (struct rs_memory_survey){rank, record, {{record}, by}};
    gather_uses(record, wants_host, &survey->uses);
    return (!needs_threads(survey) || rs_threads_make(record, &survey->holding.threads)) &&
           !survey->uses.failed;
}

void rs_memory_survey_free(struct rs_memory_survey *survey)
{
    if (needs_threads(survey))
        rs_threads_free(&survey->holding.threads);
    RS_VEC_FREE(&survey->uses);
}

bool rs_memory_survey_next(struct rs_memory_survey *survey, struct rs_memory_course *course)
{
    size_t first = survey->next;

    if (first == survey->uses.count)
        return false;

    const struct rs_key *uses = &survey->uses.items[first];
    survey->next = rs_keys_count_up_to(&survey->uses, uses->major, INT64_MAX);
    *course =
        (struct rs_memory_course){survey->record, (int32_t)uses->major, uses, survey->next - first};
    rs_course_follow(course);
    return true;
}
