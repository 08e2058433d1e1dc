/* analyze/matrix/links.h: the cells of all ranks, folded into links between ends. */
#ifndef RS_ANALYZE_MATRIX_LINKS_H
#define RS_ANALYZE_MATRIX_LINKS_H

#include "analyze/matrix/ends.h"

struct rs_links {
    struct rs_ends ends;
    /* Columns as in a cell, with ends as sources and targets and with host and owner null. */
    struct rs_table *cells;
    int64_t widest_unsplit; /* the size of the largest group whose exchanges name no peers, or 0 */
};

/* False if memory has run out. Free `links` either way. */
bool rs_links_gather(struct rs_links *links, struct rs_finishing *finishing, bool by_host);
void rs_links_free(struct rs_links *links);

/* Each adds its tables to the result, and says whether memory lasted. */
bool rs_links_add_matrix(const struct rs_links *links, bool counts, struct rs_result *result);
bool rs_links_add_busiest(const struct rs_links *links, bool counts, struct rs_result *result);
bool rs_links_add_slowest(const struct rs_links *links, struct rs_result *result);
bool rs_links_add_ends(const struct rs_links *links, struct rs_result *result);
bool rs_links_add_accesses(struct rs_links *links, const struct rs_table *accesses, bool counts,
                           struct rs_result *result);

/* Text shows hosts only where they tell devices apart, and `estimated` only where something is. */
void rs_links_hide_idle_columns(const struct rs_links *links, struct rs_table *table);

#endif
