/* analyze/analysis.h: the analyses that users can run. */
#ifndef RS_ANALYZE_ANALYSIS_H
#define RS_ANALYZE_ANALYSIS_H

#include "model/analysis.h"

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
    X(predict) \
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

/* The tables of `launches` but for its findings. */
extern const struct rs_analysis rs_analysis_device_gaps;

/* Gives no table; warns if kernels overlap on a stream. */
extern const struct rs_analysis rs_analysis_stream_overlap;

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
