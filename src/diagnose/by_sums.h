/* diagnose/by_sums.h: what the sums by time say of a run. Each window is replayed as every member's
 * work, followed by a barrier. */
#ifndef RS_DIAGNOSE_BY_SUMS_H
#define RS_DIAGNOSE_BY_SUMS_H

#include "diagnose/diagnosis.h"
#include "diagnose/episodes.h"

/* A pace for each window of the course; without one, for each of the job's steps that has a time.
 */
rs_paces rs_list_paces(const struct rs_diagnosis *diagnosis, struct rs_arena *scratch);

/* Adds a slow rank for each time in which some members work clearly longer than their peers, with
 * its price, and fills the verdicts. */
void rs_find_slow_ranks_by_sums(struct rs_diagnosis *diagnosis);

/* Adds one, and returns it; NULL if memory has run out. */
struct rs_finding *rs_diagnosis_add_slowdown(struct rs_diagnosis *diagnosis, const rs_paces *paces,
                                             struct rs_slowdown slowdown);

/* By window: by how much a member's work exceeds the mean. NULL if memory has run out. */
double *rs_excess_by_sums(const struct rs_diagnosis *diagnosis, size_t member,
                          struct rs_arena *scratch);

/* By window. NULL if memory has run out. */
double *rs_window_lengths(const struct rs_course *course, struct rs_arena *scratch);

#endif
