/* render/canvas/pen.h: what draws a canvas in one format. Private to the canvas. */
#ifndef RS_RENDER_CANVAS_PEN_H
#define RS_RENDER_CANVAS_PEN_H

#include "base/arena.h"
#include "base/output.h"
#include "render/canvas.h"

enum rs_picture_format {
    RS_PICTURE_SVG,
    RS_PICTURE_PNG,
    RS_PICTURE_PDF,
    RS_PICTURE_UNKNOWN
};

struct rs_canvas {
    const struct rs_pen *pen;
    enum rs_picture_format format;
    struct rs_output *out;
    bool is_in_page; /* then `out` is the page's */
    void *state;     /* the pen's */
    struct rs_arena arena;
};

/* Texts are safe. `end` follows a `begin` that succeeded. */
struct rs_pen {
    enum rs_status (*check)(struct rs_error *error); /* optional */
    enum rs_status (*begin)(struct rs_canvas *canvas, double width, double height,
                            struct rs_error *error);
    void (*rectangle)(struct rs_canvas *canvas, double x, double y, double width, double height,
                      uint32_t colour);
    void (*line)(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                 double thickness, uint32_t colour);
    void (*disc)(struct rs_canvas *canvas, double x, double y, double radius, uint32_t colour);
    double (*text_width)(struct rs_canvas *canvas, struct rs_font font, const char *text);
    /* `drop` is how far the baseline lies below `y`. */
    void (*text)(struct rs_canvas *canvas, double x, double y, double drop, struct rs_font font,
                 const char *text);
    enum rs_status (*end)(struct rs_canvas *canvas, struct rs_error *error);
};

extern const struct rs_pen rs_svg_pen, rs_cairo_pen;

#endif
