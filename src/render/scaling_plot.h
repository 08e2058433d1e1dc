/* render/scaling_plot.h: draws the speed-up, and the factors of efficiency. */
#ifndef RS_RENDER_SCALING_PLOT_H
#define RS_RENDER_SCALING_PLOT_H

#include "model/result.h"

/* Takes the result of `scaling`. */
enum rs_status rs_scaling_plot(const char *path, const struct rs_result *result,
                               struct rs_error *error);

#endif
