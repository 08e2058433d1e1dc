/* model/analysis.h: what an analysis is: map, merge and finish. It prints nothing. */
#ifndef RS_MODEL_ANALYSIS_H
#define RS_MODEL_ANALYSIS_H

#include "base/settings.h"
#include "model/metrics.h"
#include "model/rank.h"
#include "model/result.h"
#include "model/sections.h"

enum {
    RS_PARTIALS_MAX = 10,
    RS_USES_MAX = 20
};

/* What the analyses of one rank work out once, and share. It is destroyed with the rank. */
struct rs_shared {
    void *value;
    void (*destroy)(void *value);
};

/* `map` runs on many threads, each with partial tables of its own. It only adds to them. */
struct rs_mapping {
    const struct rs_settings *settings;
    struct rs_table *partials[RS_PARTIALS_MAX];
    struct rs_messages *warnings;
    struct rs_shared *shared;
};

/* The inputs as they would be typed in a shell, for headlines and suggested commands. */
struct rs_typed {
    const char *paths;
    const char *any_ranks,
        *same_ranks; /* with the options that shaped the job, but for --ranks or with it */
};

/* What is kept of sections: an analysis's partial tables, once it has summed. Zeros are none. */
struct rs_sums {
    struct rs_table *partials[RS_PARTIALS_MAX];
    struct rs_messages notes, warnings;
};

/* It may take tables out of `more`. False if memory has run out. */
bool rs_sums_add(struct rs_sums *sums, struct rs_sums *more);
void rs_sums_free(struct rs_sums *sums);

struct rs_finishing {
    const struct rs_settings *settings;
    /* Merged over all ranks, with rows in no particular order. `finish` may adopt them. */
    struct rs_table *partials[RS_PARTIALS_MAX];
    struct rs_result *used[RS_USES_MAX];

    /* What was read: see run/roster.c for their columns. */
    const struct rs_table *files, *ranks, *runs;
    struct rs_typed typed;
    const struct rs_metrics *metrics; /* the vocabulary's */
    size_t workers;                   /* the threads that it may use; at least 1 */
    bool has_gaps;                    /* some rank's sums cover calls that were not kept */
    bool is_used; /* by another analysis, whose reader needs no notes on this one's tables */

    /* While a section is summed, its number from 1; then there are no files, runs or typed paths.
     * Else 0. */
    size_t section;
    /* Optional. Reads some sections of the job again, and adds their sums in order. */
    enum rs_status (*sum_sections)(const struct rs_finishing *finishing,
                                   const struct rs_sections *sections, struct rs_error *error,
                                   struct rs_sums *sums);
    struct rs_job *job; /* for that alone */

    struct rs_result *result;
    struct rs_arena *scratch;
};

/* What --time counts from; unknown if the input has no times. Not for a section. */
static inline int64_t rs_run_start_ns(const struct rs_finishing *finishing)
{
    for (size_t row = 0; row < finishing->runs->row_count; row++)
        if (rs_table_get(finishing->runs, row, "chosen").number)
            return rs_table_get(finishing->runs, row, "start_ns").number;
    return RS_UNKNOWN;
}

struct rs_analysis {
    const char *name;
    const char *summary;
    const char *help; /* paragraphs for --help */
    const struct rs_option *options;

    /* These are fed by the same read and finish first. Their notes and warnings carry over. */
    const struct rs_analysis *uses[RS_USES_MAX];
    const struct rs_schema *partials[RS_PARTIALS_MAX];

    unsigned needs;
    /* Optional. Checks the settings, and adds what they make necessary to `needs`. */
    enum rs_status (*prepare)(const struct rs_settings *settings, struct rs_error *error,
                              unsigned *needs);
    /* Optional. */
    enum rs_status (*map)(const struct rs_rank *rank, struct rs_mapping *mapping,
                          struct rs_error *error);
    /* Optional; the default is rs_table_merge. It must not depend on the order of ranks. */
    void (*merge)(struct rs_table *partial, const struct rs_table *more);
    /* Optional. Before `finish`, it adds to the partial tables what the used results show. */
    enum rs_status (*sum)(struct rs_finishing *finishing, struct rs_error *error);
    /* Optional. Whether the partial tables of a run's tiles add up to those of the run. Then
     * `finish` may get those, and no used results. With gaps, sums cover calls that are not kept.
     */
    bool (*adds_up)(const struct rs_settings *settings, bool has_gaps);
    /* Optional for one that only adds to what the others share. */
    enum rs_status (*finish)(struct rs_finishing *finishing, struct rs_error *error);
};

#endif
