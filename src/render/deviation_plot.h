/* render/deviation_plot.h: each device's deviation from what its counters should read. */
#ifndef RS_RENDER_DEVIATION_PLOT_H
#define RS_RENDER_DEVIATION_PLOT_H

#include "base/status.h"
#include "model/table.h"

/* `deviations` has rows, with the columns counter, rank, device, lowest, highest and verdict. */
enum rs_status rs_deviation_plot(const char *path, const struct rs_table *deviations,
                                 struct rs_error *error);

#endif
