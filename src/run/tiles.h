/* run/tiles.h: cuts a recording with too many calls into tiles, for analyses that add up. */
#ifndef RS_RUN_TILES_H
#define RS_RUN_TILES_H

#include "run/schedule.h"

/* Maps how many calls each rank has, and when. Give it the needs of the analyses in question. */
extern const struct rs_analysis rs_analysis_densities;

/* Sums a section into each rank's clock. */
extern const struct rs_analysis rs_analysis_section_clocks;

/* Before any read: whether it takes the densities to tell if the schedule's calls fit. */
bool rs_job_may_need_tiles(const struct rs_job *job, const struct rs_schedule *schedule);

/* Lists no tile if the run is to be read whole, and fails if that cannot fit in memory. */
enum rs_status rs_job_choose_tiles(struct rs_job *job, const struct rs_schedule *schedule,
                                   struct rs_table **densities, struct rs_error *error,
                                   struct rs_sections *tiles);

#endif
