/* render/gain_plot.h: the picture of `predict`. */
#ifndef RS_RENDER_GAIN_PLOT_H
#define RS_RENDER_GAIN_PLOT_H

#include "base/status.h"
#include "model/result.h"

/* Draws the table "curves". */
enum rs_status rs_gain_plot(const char *path, const struct rs_result *result,
                            struct rs_error *error);

#endif
