/* render/work_map.h: each rank's own time as a heat map, by stage and replica. */
#ifndef RS_RENDER_WORK_MAP_H
#define RS_RENDER_WORK_MAP_H

#include "render/render.h"

/* A cell of several ranks shows the slowest. */
struct rs_work_cell {
    int64_t work_ns; /* unknown if it holds no rank */
    bool has_straggler;
};

/* Without a pipeline, ranks simply fill the rows. Labels are the first number of their line. */
struct rs_work_map {
    size_t rows, columns;
    struct rs_work_cell *cells;
    int64_t *row_labels, *column_labels;
    bool is_by_stage, is_binned, is_per_step;
    int64_t median_ns;
};

/* From the tables "stragglers" and "whatif". It has no rows if there is nothing to compare. */
struct rs_work_map rs_work_map_of(const struct rs_result *result, size_t most_rows,
                                  size_t most_columns, struct rs_arena *arena);

const char *rs_work_map_title(const struct rs_work_map *map, struct rs_arena *arena);
const char *rs_work_map_row_label(const struct rs_work_map *map, size_t row,
                                  struct rs_arena *arena);

/* How far above the median, as in 0.1 for a tenth. */
static inline double rs_work_map_excess(const struct rs_work_map *map, struct rs_work_cell cell)
{
    return (double)cell.work_ns / (double)map->median_ns - 1;
}

void rs_work_map_text(struct rs_output *out, const struct rs_result *result,
                      const struct rs_text_style *style);

enum rs_status rs_work_map_plot(const char *path, const struct rs_result *result,
                                struct rs_error *error);

#endif
