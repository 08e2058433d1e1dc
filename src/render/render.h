/* render/render.h: a result as text, CSV or JSON. */
#ifndef RS_RENDER_RENDER_H
#define RS_RENDER_RENDER_H

#include "base/output.h"
#include "model/result.h"

struct rs_text_style {
    size_t width; /* in characters */
    bool colour;
    int64_t top; /* rows a section; 0 for all, unknown for each table's default */
};

/* `only` picks one table; NULL gives all. */
void rs_render_text(struct rs_output *out, const struct rs_result *result,
                    const struct rs_table *only, const struct rs_text_style *style);
void rs_render_json(struct rs_output *out, const struct rs_result *result,
                    const struct rs_table *only);
void rs_render_json_line(struct rs_output *out, const struct rs_result *result);
void rs_render_csv(struct rs_output *out, const struct rs_table *table);

/* As an object. */
void rs_put_json_row(struct rs_output *out, const struct rs_table *table, size_t row);

/* CSV spells numbers and truth values the same way. */
void rs_put_json_cell(struct rs_output *out, union rs_cell cell, enum rs_type type);

#endif
