/* run/sections.h: analyses sections of a run, over threads and processes.
 *
 * They go in *rounds* of as many as there are threads. The ranks of a round's sections are mapped;
 * then each section is summed on one thread, and only those sums are kept. */
#ifndef RS_RUN_SECTIONS_H
#define RS_RUN_SECTIONS_H

#include "run/schedule.h"

/* After a first read. Adds to `sums` in the order of the sections; free it whatever the status. */
enum rs_status rs_job_sum_sections(struct rs_job *job, const struct rs_sections *sections,
                                   const struct rs_settings *settings, struct rs_error *error,
                                   struct rs_sums *sums);

/* For run/team/. */

struct rs_section_work {
    struct rs_section section;
    size_t number; /* from 1 */
    struct rs_schedule schedule;
    struct rs_pass_outcome outcome;
    struct rs_sums sums;
    bool is_summed_elsewhere;
    enum rs_status status;
    struct rs_error error;
};

struct rs_round {
    struct rs_job *job;
    const struct rs_analysis *analysis;
    const struct rs_settings *settings;
    const struct rs_plan *plan; /* this process's share of the reading */
    RS_VEC(struct rs_section_work) works;
};

/* Each gives the failure of the first section that has one. */
enum rs_status rs_round_map(struct rs_round *round, struct rs_error *error);
enum rs_status rs_round_sum(struct rs_round *round, struct rs_error *error);

void rs_round_free(struct rs_round *round);

#endif
