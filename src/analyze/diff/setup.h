/* analyze/diff/setup.h: what a run ran on, and what differs in that between two. */
#ifndef RS_ANALYZE_DIFF_SETUP_H
#define RS_ANALYZE_DIFF_SETUP_H

#include "analyze/analysis.h"

/* Gives the table `setup`: each value that some rank has for an item, in order. */
extern const struct rs_analysis rs_analysis_setup;

/* Adds the table `setup`, and a headline for what differs. */
void rs_setup_compare(const struct rs_table *a, const struct rs_table *b, struct rs_result *result,
                      struct rs_arena *arena);

#endif
