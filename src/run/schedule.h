/* run/schedule.h: the analyses that one read feeds, and their partial tables. */
#ifndef RS_RUN_SCHEDULE_H
#define RS_RUN_SCHEDULE_H

#include "run/pass.h"

enum {
    RS_SCHEDULED_MAX = 48
};

struct rs_schedule {
    const struct rs_settings *settings;
    const struct rs_analysis *analyses[RS_SCHEDULED_MAX]; /* each after those it uses */
    size_t count, workers;
    unsigned needs;
    int64_t
        sampled_sources; /* if the job's calls may be sampled, how many sources it has; else 0 */
    struct rs_mapping *mappings; /* for each worker, one an analysis */
};

/* Adds an analysis and those it uses. */
enum rs_status rs_schedule_add(struct rs_schedule *schedule, const struct rs_analysis *analysis,
                               struct rs_error *error);

/* `count` if it is not there. */
size_t rs_schedule_position(const struct rs_schedule *schedule, const struct rs_analysis *analysis);

/* How many partial tables the analysis at `position` has. */
size_t rs_schedule_partials(const struct rs_schedule *schedule, size_t position);

/* Gives each worker empty partial tables. */
enum rs_status rs_schedule_start(struct rs_schedule *schedule, struct rs_error *error);

/* The pass that maps each rank into them. */
struct rs_pass rs_schedule_pass(struct rs_schedule *schedule);

/* Maps one of so many ranks. The analyses that look at it alone see all of it, and those of the
 * job's model only its sample; see job/sample.h. */
enum rs_status rs_schedule_map_sample(const struct rs_schedule *schedule, size_t worker,
                                      struct rs_rank *rank, int64_t ranks,
                                      struct rs_messages *warnings, struct rs_error *error);

/* Moves all rows into the first worker's tables, so those of analysis i are in mappings[i]. */
void rs_schedule_merge(struct rs_schedule *schedule);

/* finish.c */

/* Merges, and finishes all analyses. `result` is the last one's, and may have messages already. */
enum rs_status rs_schedule_finish(struct rs_schedule *schedule, struct rs_finishing shared,
                                  struct rs_error *error, struct rs_result *result);

/* The same, but the last analysis is only summed. */
enum rs_status rs_schedule_sum(struct rs_schedule *schedule, struct rs_finishing shared,
                               struct rs_error *error, struct rs_sums *sums);

/* What is left after that. */
enum rs_status rs_analysis_finish(const struct rs_analysis *analysis,
                                  struct rs_finishing *finishing, struct rs_error *error);

void rs_schedule_free(struct rs_schedule *schedule);

#endif
