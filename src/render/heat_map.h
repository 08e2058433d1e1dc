/* render/heat_map.h: a matrix as a heat map, and zero-copy accesses as bars. */
#ifndef RS_RENDER_HEAT_MAP_H
#define RS_RENDER_HEAT_MAP_H

#include "base/units.h"
#include "render/render.h"

enum rs_scaling {
    RS_SCALE_BY_DATA,
    RS_SCALE_LINEAR,
    RS_SCALE_LOG
};

struct rs_scale {
    bool counts; /* the values are transfers, not bytes */
    bool is_log;
    int64_t low, high; /* round values; high is above low */
    int64_t step;      /* between the ticks of a linear scale */
};

/* Values may be unknown. */
struct rs_scale rs_scale_for(const int64_t *values, size_t count, bool counts,
                             enum rs_scaling scaling);

/* From 0 at the scale's low end to 1. */
double rs_scale_position(struct rs_scale scale, int64_t value);

/* The tick after `tick`, starting from `low`; unknown after `high`. */
int64_t rs_scale_next_tick(struct rs_scale scale, int64_t tick);

/* At most seven characters. Unknown gives "?". */
struct rs_human rs_scale_text(struct rs_scale scale, int64_t value);

/* In a large job, a line of the map stands for several neighbours, and bears the first one's name.
 */
struct rs_heat_map {
    const char *title;
    const char *axis; /* what the labels are, or NULL if they say so themselves */
    size_t size, ends_a_line;
    const char **labels;
    int64_t *values; /* a row for each source; 0 for no traffic, unknown for no size */
    struct rs_scale scale;
    bool is_estimated;
    bool has_source_across; /* plots put sources along the bottom, and start from there */
};

enum {
    RS_HEAT_MAPS_MAX = 2, /* one of devices and one of ranks */
    RS_BAR_SERIES = 4     /* peer reads and writes, system reads and writes */
};

struct rs_bar_chart {
    size_t size, ends_a_group;
    const char **labels;
    int64_t *values; /* RS_BAR_SERIES for each label */
    struct rs_scale scale;
};

struct rs_traffic_figure {
    struct rs_heat_map maps[RS_HEAT_MAPS_MAX];
    size_t map_count;
    struct rs_bar_chart bars; /* of size 0 if there is none */
};

/* From the result of `matrix`, with about `most_lines` lines a map at most. Check the arena. */
struct rs_traffic_figure rs_traffic_figure_of(const struct rs_result *result, size_t most_lines,
                                              struct rs_arena *arena);

/* The heat maps of a result, for a terminal. */
void rs_heat_map_text(struct rs_output *out, const struct rs_result *result,
                      const struct rs_text_style *style);

enum {
    RS_PLOT_LINES_MAX = 256
};

/* The figure must not be empty. */
enum rs_status rs_traffic_plot(const char *path, const struct rs_traffic_figure *figure,
                               struct rs_error *error);

#endif
