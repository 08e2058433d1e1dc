/* render/gantt.h: the chart of a pipeline's step, from the table `gantt` of its result. */
#ifndef RS_RENDER_GANTT_H
#define RS_RENDER_GANTT_H

#include "model/phases.h"
#include "render/render.h"

/* Draws nothing if the table is empty. */
void rs_gantt_text(struct rs_output *out, const struct rs_result *result,
                   const struct rs_text_style *style);

/* The table must have rows. */
enum rs_status rs_gantt_plot(const char *path, const struct rs_result *result,
                             struct rs_error *error);

/* What the two share. */

struct rs_gantt_bar {
    enum rs_action action;
    int64_t microbatch; /* or unknown */
    bool is_later_chunk;
    int64_t start_ns, end_ns;
};

struct rs_gantt_row {
    const char *label;
    struct rs_gantt_bar *bars;
    size_t count;
};

struct rs_gantt {
    const char *title;
    struct rs_gantt_row *rows;
    size_t count;
    int64_t length_ns; /* at least 1 */
    unsigned actions;  /* a bit for each that occurs */
    bool has_chunks;
};

/* No rows if the table has none or the arena runs out. */
struct rs_gantt rs_gantt_of(const struct rs_result *result, struct rs_arena *arena);

#endif
