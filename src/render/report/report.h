/* render/report/report.h: the results of all analyses as one HTML file. */
#ifndef RS_RENDER_REPORT_REPORT_H
#define RS_RENDER_REPORT_REPORT_H

#include "render/render.h"

/* `bundle` (model/bundle.h) starts with the result of `summary`. The file depends on nothing else,
 * so equal results give equal bytes. False if memory ran out. */
bool rs_render_report(struct rs_output *out, const struct rs_result *bundle);

/* What the files of this folder share. */

/* The JSON that the page's script draws from. */
void rs_report_put_data(struct rs_output *out, const struct rs_result *bundle,
                        struct rs_arena *arena);

/* The files of page/, terminated. */
extern const unsigned char rs_report_style[], rs_report_script[];

#endif
