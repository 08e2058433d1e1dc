/* analyze/tally/parts.h: the analyses that the tally uses. Each is idle unless an option asks. */
#ifndef RS_ANALYZE_TALLY_PARTS_H
#define RS_ANALYZE_TALLY_PARTS_H

#include "analyze/analysis.h"

/* --by: the tables tally and, where ranks differ, uneven. */
extern const struct rs_analysis rs_analysis_tally_by;

/* What --by module gives, whatever the options, as the table modules. */
extern const struct rs_analysis rs_analysis_modules;

/* --by site: the table tally. Without --by: the table io, if there is any. */
extern const struct rs_analysis rs_analysis_tally_sites;

static inline bool rs_tally_is_by_site(const struct rs_settings *settings)
{
    const char *by = rs_settings_text(settings, "by");

    return by && strcmp(by, "site") == 0;
}

/* As rs_domains_parse, with samples among the default ones. */
enum rs_status rs_tally_domains(const struct rs_settings *settings, struct rs_error *error,
                                unsigned *domains);

/* --memory: the table memory. */
extern const struct rs_analysis rs_analysis_tally_memory;

/* uneven.c: the time on tensors of each size, for --by shape. */
extern const struct rs_schema rs_tally_dimensions;

/* `ns_by_shapes` has the kernels' time for each string id of a list of shapes. */
void rs_tally_dimensions_map(const struct rs_rank *rank, const int64_t *ns_by_shapes,
                             struct rs_table *dimensions);
void rs_tally_dimensions_finish(struct rs_finishing *finishing, struct rs_table *dimensions);

#endif
