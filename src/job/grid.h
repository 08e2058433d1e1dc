/* job/grid.h: the layout that --layout states, as a grid of ranks. */
#ifndef RS_JOB_GRID_H
#define RS_JOB_GRID_H

#include "job/job.h"

/* Neighbouring ranks differ in the first dimension. */
struct rs_grid {
    struct rs_dimension {
        enum rs_group_kind kind; /* up to RS_GROUP_DATA */
        int64_t size;
    } dimensions[RS_GROUP_DATA + 1];
    size_t count;
};

/* `text` may be NULL, for an empty grid. */
enum rs_status rs_grid_parse(const char *text, struct rs_error *error, struct rs_grid *grid);

/* Checks it against the job, and takes another order of dimensions if the groups show one. */
enum rs_status rs_grid_fit(struct rs_grid *grid, const struct rs_job_model *job,
                           struct rs_messages *notes, struct rs_error *error);

/* Sets the member's stage and replica. */
void rs_grid_place(const struct rs_grid *grid, struct rs_member *member);

/* RS_GROUP_OTHER unless its members differ in one way only. */
enum rs_group_kind rs_grid_kind(const struct rs_grid *grid, const struct rs_job_model *job,
                                const struct rs_channel *channel);

#endif
