/* render/canvas.h: the little that a plot draws with. Units are points, from the top left. */
#ifndef RS_RENDER_CANVAS_H
#define RS_RENDER_CANVAS_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>

struct rs_canvas;
struct rs_output;

/* Colours are 0xRRGGBB. */
enum {
    RS_INK = 0x222222,
    RS_FAINT_INK = 0x666666,
    RS_GRID = 0xD8D8D8,
    RS_PAPER = 0xFFFFFF
};

enum rs_anchor {
    RS_ANCHOR_START,
    RS_ANCHOR_MIDDLE,
    RS_ANCHOR_END
};

struct rs_font {
    double size;
    uint32_t colour;
    enum rs_anchor anchor;
    bool bold, upward; /* upward text is turned a quarter to the left */
};

/* Whether a plot can be written to `path`, to be asked before any slow work. */
enum rs_status rs_canvas_check(const char *path, struct rs_error *error);

/* Where a plot goes: into an SVG, PNG or PDF file, by the path's extension; or, given `page`, as
 * SVG into that HTML. Then `path` only names it in messages. */
struct rs_picture {
    const char *path;
    struct rs_output *page;
};

/* A white sheet. */
enum rs_status rs_canvas_open_at(struct rs_picture picture, double width, double height,
                                 struct rs_error *error, struct rs_canvas **canvas);

static inline enum rs_status rs_canvas_open(const char *path, double width, double height,
                                            struct rs_error *error, struct rs_canvas **canvas)
{
    return rs_canvas_open_at((struct rs_picture){.path = path}, width, height, error, canvas);
}

void rs_canvas_rectangle(struct rs_canvas *canvas, double x, double y, double width, double height,
                         uint32_t colour);
void rs_canvas_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                    uint32_t colour);

void rs_canvas_thick_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                          uint32_t colour);

/* With a thin white rim, so that discs that overlap stay apart. */
void rs_canvas_disc(struct rs_canvas *canvas, double x, double y, double radius, uint32_t colour);

/* One line of any bytes, with its middle at height `y`. */
void rs_canvas_text(struct rs_canvas *canvas, double x, double y, struct rs_font font,
                    const char *text);
double rs_canvas_text_width(struct rs_canvas *canvas, struct rs_font font, const char *text);

/* Writes the file, whole or not at all, and frees the canvas. */
enum rs_status rs_canvas_close(struct rs_canvas *canvas, struct rs_error *error);

/* A round distance between ticks, 1, 2 or 5 times a power of ten, that gives at most `most`. */
int64_t rs_tick_step(int64_t range, int most);

#endif
