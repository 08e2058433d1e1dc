/* render/memory_plot.h: draws use over time and its holders. */
#ifndef RS_RENDER_MEMORY_PLOT_H
#define RS_RENDER_MEMORY_PLOT_H

#include "model/result.h"
#include "render/canvas.h"

/* Takes the result of `memory`, and fails if that has nothing to draw. */
enum rs_status rs_memory_plot(struct rs_picture picture, const struct rs_result *result,
                              struct rs_error *error);

#endif
