/* analyze/analysis.h: what an analysis is: map, merge and finish. It prints nothing. */
#ifndef RS_ANALYZE_ANALYSIS_H
#define RS_ANALYZE_ANALYSIS_H

#include "base/settings.h"
#include "model/rank.h"
#include "model/result.h"

enum {
    RS_PARTIALS_MAX = 6,
    RS_USES_MAX = 20
};

/* `map` runs on many threads, each with partial tables of its own. It only adds to them. */
struct rs_mapping {
    const struct rs_settings *settings;
    struct rs_table *partials[RS_PARTIALS_MAX];
    struct rs_messages *warnings;
};

/* The inputs as they would be typed in a shell, for headlines and suggested commands. */
struct rs_typed {
    const char *paths;
    const char *any_ranks,
        *same_ranks; /* with the options that shaped the job, but for --ranks or with it */
};

struct rs_finishing {
    const struct rs_settings *settings;
    /* Merged over all ranks, with rows in no particular order. `finish` may adopt them. */
    struct rs_table *partials[RS_PARTIALS_MAX];
    struct rs_result *used[RS_USES_MAX];

    /* What was read: see run/roster.c for their columns. */
    const struct rs_table *files, *ranks, *runs;
    struct rs_typed typed;
    size_t workers; /* the threads that it may use; at least 1 */
    bool is_used;   /* by another analysis, whose reader needs no notes on this one's tables */

    struct rs_result *result;
    struct rs_arena *scratch;
};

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
    enum rs_status (*finish)(struct rs_finishing *finishing, struct rs_error *error);
};

/* The analyses that users can run by name, in the order of --help. */
/* clang-format off */
#define RS_ANALYSES(X) \
    X(summary) \
    X(info) \
    X(tally) \
    X(breakdown) \
    X(matrix) \
    X(collectives) \
    X(stragglers) \
    X(pipeline) \
    X(launches) \
    X(critical_path) \
    X(efficiency) \
    X(memory) \
    X(hang) \
    X(counters)
/* clang-format on */

#define RS_DECLARE_ANALYSIS(name) extern const struct rs_analysis rs_analysis_##name;
RS_ANALYSES(RS_DECLARE_ANALYSIS)

/* Gives no table; warns if kernels overlap on a stream. */
extern const struct rs_analysis rs_analysis_stream_overlap;

/* What an analysis would tell in a summary: a table "findings" with the columns kind, rank, cost_ns
 * (a rank's time lost over the whole input, or null), message and next. `summary` gathers them from
 * the analyses that it uses. */
extern const struct rs_schema rs_findings_schema;

/* clang-format off */
#define RS_FINDING_COLUMNS \
    {"kind", RS_TEXT}, {"rank", RS_INT}, {"cost_ns", RS_DURATION}, {"message", RS_TEXT}, \
    {"next", RS_TEXT}

/* May follow those: what `timeline --finding` shows. */
#define RS_SHOWN_COLUMNS \
    {"shown_rank", RS_INT}, {"shown_peer", RS_INT}, {"shown_step", RS_INT}, \
    {"shown_from_ns", RS_DURATION}, {"shown_to_ns", RS_DURATION}
/* clang-format on */

/* Ends in NULL. */
const struct rs_analysis *const *rs_analyses(void);

/* NULL if there is none. */
const struct rs_analysis *rs_analysis_find(const char *name);

/* "rank 3" or "ranks 0-7,12", for the values of a table's rank column. It sorts the table. */
const char *rs_describe_ranks(struct rs_table *table, struct rs_arena *arena);

/* A partial table of the ranks that each of an analysis's notes is about: rank and note. */
extern const struct rs_schema rs_noted_ranks;

/* Those of one note, described; NULL if there are none. */
const char *rs_ranks_noted(const struct rs_table *noted, int64_t note, struct rs_arena *arena);

/* Adds each note that is about some rank, as in "No shapes on" ranks 0-3: "profile with...". */
void rs_add_rank_notes(struct rs_finishing *finishing, const struct rs_table *noted,
                       const char *const notes[][2], size_t count);

#endif
