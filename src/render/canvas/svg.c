/* render/canvas/svg.c: SVG, as a file or inside a page. Text stays text. */
#include "render/canvas/pen.h"
#include "render/terminal.h"

#include <math.h>

/* In a page, the paper and the inks follow its theme. */
static void put_paint(struct rs_canvas *canvas, const char *property, uint32_t colour)
{
    const char *themed = colour == RS_INK         ? "text"
                         : colour == RS_FAINT_INK ? "quiet"
                         : colour == RS_GRID      ? "line"
                         : colour == RS_PAPER     ? "card"
                                                  : NULL;

    if (canvas->is_in_page && themed)
        rs_put_format(canvas->out, " %s=\"var(--%s)\"", property, themed);
    else
        rs_put_format(canvas->out, " %s=\"#%06x\"", property, colour);
}

static void draw_rectangle(struct rs_canvas *canvas, double x, double y, double width,
                           double height, uint32_t colour)
{
    /* SVG knows no negative sizes. */
    rs_put_format(canvas->out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"",
                  fmin(x, x + width), fmin(y, y + height), fabs(width), fabs(height));
    put_paint(canvas, "fill", colour);
    rs_put(canvas->out, "/>\n");
}

static enum rs_status begin(struct rs_canvas *canvas, double width, double height,
                            struct rs_error *error)
{
    (void)error;
    rs_put_format(canvas->out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                  "viewBox=\"0 0 %.0f %.0f\" font-family=\"DejaVu Sans, Verdana, sans-serif\">\n",
                  width, height, width, height);
    draw_rectangle(canvas, 0, 0, width, height, RS_PAPER);
    return RS_OK;
}

static void draw_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                      double thickness, uint32_t colour)
{
    rs_put_format(canvas->out,
                  "<line x1=\"%.2f\" y1=\"%.2f\" x2=\"%.2f\" y2=\"%.2f\" stroke-width=\"%g\"", x1,
                  y1, x2, y2, thickness);
    put_paint(canvas, "stroke", colour);
    rs_put(canvas->out, "/>\n");
}

static void draw_disc(struct rs_canvas *canvas, double x, double y, double radius, uint32_t colour)
{
    rs_put_format(canvas->out, "<circle cx=\"%.2f\" cy=\"%.2f\" r=\"%.2f\"", x, y, radius);
    put_paint(canvas, "fill", colour);
    rs_put(canvas->out, "/>\n");
}

/* The viewer chooses the font, so this is an estimate, for a wide one. */
static double text_width(struct rs_canvas *canvas, struct rs_font font, const char *text)
{
    double ems = 0;

    (void)canvas;
    for (const char *p = text; *p; p++) {
        if ((*p & 0xC0) == 0x80) /* the rest of a character */
            continue;
        ems += strchr(" .,:;!|'ijlIftr()[]/-", *p) ? 0.34
               : strchr("mwMW%", *p)               ? 0.92
               : *p >= 'A' && *p <= 'Z'            ? 0.69
                                                   : 0.62;
    }
    return ems * font.size * (font.bold ? 1.12 : 1);
}

static void draw_text(struct rs_canvas *canvas, double x, double y, double drop,
                      struct rs_font font, const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    struct rs_output *out = canvas->out;

    rs_put_format(out, "<text x=\"%.2f\" y=\"%.2f\" font-size=\"%.3g\" text-anchor=\"%s\"%s", x,
                  y + drop, font.size, anchors[font.anchor],
                  font.bold ? " font-weight=\"bold\"" : "");
    if (font.upward)
        rs_put_format(out, " transform=\"rotate(-90 %.2f %.2f)\"", x, y);
    put_paint(canvas, "fill", font.colour);
    rs_put_char(out, '>');
    rs_put_markup_text(out, text);
    rs_put(out, "</text>\n");
}

static enum rs_status end(struct rs_canvas *canvas, struct rs_error *error)
{
    (void)error;
    rs_put(canvas->out, "</svg>\n");
    return RS_OK;
}

const struct rs_pen rs_svg_pen = {NULL,      begin,      draw_rectangle, draw_line,
                                  draw_disc, text_width, draw_text,      end};
