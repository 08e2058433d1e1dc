/* analyze/memory/survey.h: which record of a rank's memory is used, and its uses by device. */
#ifndef RS_ANALYZE_MEMORY_SURVEY_H
#define RS_ANALYZE_MEMORY_SURVEY_H

#include "analyze/memory/holders.h"

struct rs_memory_survey {
    const struct rs_rank *rank;
    const struct rs_rank *record; /* the rank itself, or a snapshot that lay beside its files */
    struct rs_holding holding;
    rs_keys uses; /* (device, time, an index into the record's memory_uses) */
    size_t next;
};

/* `by` may be RS_BY_NOTHING, for the best that the record has. The host's memory is taken on
 * request, or for want of a device's. False if memory ran out; free the result either way. */
bool rs_memory_survey_make(const struct rs_rank *rank, enum rs_by by, bool wants_host,
                           struct rs_memory_survey *survey);
void rs_memory_survey_free(struct rs_memory_survey *survey);

/* Follows the next device; false if there is none. The caller frees the course's steps. */
bool rs_memory_survey_next(struct rs_memory_survey *survey, struct rs_memory_course *course);

#endif
