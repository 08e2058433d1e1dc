/* render/efficiency_plot.h: draws the waterfall and the roofline. */
#ifndef RS_RENDER_EFFICIENCY_PLOT_H
#define RS_RENDER_EFFICIENCY_PLOT_H

#include "model/result.h"
#include "render/canvas.h"

/* Takes the result of `efficiency`, and fails if that has nothing to draw. */
enum rs_status rs_efficiency_plot(struct rs_picture picture, const struct rs_result *result,
                                  struct rs_error *error);

#endif
