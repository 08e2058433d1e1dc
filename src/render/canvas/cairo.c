/* render/canvas/cairo.c: PNG and PDF. The library is loaded only to draw, so that other commands
 * neither need it nor pay for starting it. */
#include "base/library.h"
#include "render/canvas/pen.h"

#include <cairo/cairo-pdf.h>
#include <math.h>

/* clang-format off */
#define CAIRO_FUNCTIONS(X) \
    X(cairo_, create) X(cairo_, destroy) X(cairo_, status) X(cairo_, status_to_string) \
    X(cairo_, save) X(cairo_, restore) X(cairo_, scale) X(cairo_, translate) X(cairo_, rotate) \
    X(cairo_, paint) X(cairo_, set_source_rgb) X(cairo_, rectangle) X(cairo_, fill) \
    X(cairo_, move_to) X(cairo_, line_to) X(cairo_, stroke) X(cairo_, set_line_width) \
    X(cairo_, select_font_face) X(cairo_, set_font_size) X(cairo_, text_extents) \
    X(cairo_, show_text) X(cairo_, image_surface_create) \
    X(cairo_, pdf_surface_create_for_stream) X(cairo_, surface_write_to_png_stream) \
    X(cairo_, arc) X(cairo_, new_path) \
    X(cairo_, surface_finish) X(cairo_, surface_status) X(cairo_, surface_destroy)
/* clang-format on */

struct cairo {
    CAIRO_FUNCTIONS(RS_LIBRARY_POINTER)
};

struct drawing {
    struct cairo cairo;
    cairo_surface_t *surface;
    cairo_t *context;
};

static enum rs_status load(struct cairo *cairo, struct rs_error *error)
{
    static const char *const names[] = {CAIRO_FUNCTIONS(RS_LIBRARY_NAME) NULL};

    return rs_library_load("libcairo.so.2", names,
                           "plots other than .svg need the cairo library (Debian: libcairo2)",
                           error, cairo);
}

static enum rs_status check(struct rs_error *error)
{
    struct cairo cairo;

    return load(&cairo, error);
}

static cairo_status_t put_data(void *out, const unsigned char *data, unsigned size)
{
    rs_put_bytes(out, (struct rs_bytes){(const char *)data, size});
    return CAIRO_STATUS_SUCCESS;
}

static struct drawing *with_colour(struct rs_canvas *canvas, uint32_t colour)
{
    struct drawing *drawing = canvas->state;

    drawing->cairo.set_source_rgb(drawing->context, (colour >> 16) / 255.0,
                                  (colour >> 8 & 0xFF) / 255.0, (colour & 0xFF) / 255.0);
    return drawing;
}

/* As sharp as fits a screen. Below one pixel a point, the text could not be read. */
static double pixels_a_point(double width, double height)
{
    const double screen_width = 1920, screen_height = 1200, sharpest = 2;

    return fmax(fmin(fmin(screen_width / width, screen_height / height), sharpest), 1);
}

static enum rs_status begin(struct rs_canvas *canvas, double width, double height,
                            struct rs_error *error)
{
    struct drawing *drawing = canvas->state = RS_NEW(&canvas->arena, struct drawing, 1);
    double scale = canvas->format == RS_PICTURE_PNG ? pixels_a_point(width, height) : 1;

    if (!drawing)
        return rs_fail_memory(error);

    const struct cairo *cairo = &drawing->cairo;
    enum rs_status status = load(&drawing->cairo, error);
    if (status != RS_OK)
        return status;
    drawing->surface =
        canvas->format == RS_PICTURE_PNG
            ? cairo->image_surface_create(CAIRO_FORMAT_RGB24, (int)(width * scale),
                                          (int)(height * scale))
            : cairo->pdf_surface_create_for_stream(put_data, canvas->out, width, height);
    drawing->context = cairo->create(drawing->surface);
    cairo->scale(drawing->context, scale, scale);
    cairo->paint(with_colour(canvas, RS_PAPER)->context);
    return RS_OK;
}

static void draw_rectangle(struct rs_canvas *canvas, double x, double y, double width,
                           double height, uint32_t colour)
{
    const struct drawing *drawing = with_colour(canvas, colour);

    drawing->cairo.rectangle(drawing->context, x, y, width, height);
    drawing->cairo.fill(drawing->context);
}

static void draw_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                      double thickness, uint32_t colour)
{
    const struct drawing *drawing = with_colour(canvas, colour);

    drawing->cairo.set_line_width(drawing->context, thickness);
    drawing->cairo.move_to(drawing->context, x1, y1);
    drawing->cairo.line_to(drawing->context, x2, y2);
    drawing->cairo.stroke(drawing->context);
}

static void draw_disc(struct rs_canvas *canvas, double x, double y, double radius, uint32_t colour)
{
    const struct drawing *drawing = with_colour(canvas, colour);

    drawing->cairo.new_path(drawing->context);
    drawing->cairo.arc(drawing->context, x, y, radius, 0, 2 * M_PI);
    drawing->cairo.fill(drawing->context);
}

/* It also selects the font. */
static double text_width(struct rs_canvas *canvas, struct rs_font font, const char *text)
{
    const struct drawing *drawing = canvas->state;
    cairo_text_extents_t extents;

    drawing->cairo.select_font_face(drawing->context, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL,
                                    font.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    drawing->cairo.set_font_size(drawing->context, font.size);
    drawing->cairo.text_extents(drawing->context, text, &extents);
    return extents.x_advance;
}

static void draw_text(struct rs_canvas *canvas, double x, double y, double drop,
                      struct rs_font font, const char *text)
{
    const struct drawing *drawing = with_colour(canvas, font.colour);
    const struct cairo *cairo = &drawing->cairo;
    double width = text_width(canvas, font, text);

    cairo->save(drawing->context);
    cairo->translate(drawing->context, x, y);
    if (font.upward)
        cairo->rotate(drawing->context, -M_PI_2);
    cairo->move_to(drawing->context, -width * (int)font.anchor / 2, drop);
    cairo->show_text(drawing->context, text);
    cairo->restore(drawing->context);
}

static enum rs_status end(struct rs_canvas *canvas, struct rs_error *error)
{
    const struct drawing *drawing = canvas->state;
    const struct cairo *cairo = &drawing->cairo;
    cairo_status_t result = cairo->status(drawing->context);

    if (!result && canvas->format == RS_PICTURE_PNG)
        result = cairo->surface_write_to_png_stream(drawing->surface, put_data, canvas->out);
    cairo->destroy(drawing->context);
    cairo->surface_finish(drawing->surface);
    result = result ? result : cairo->surface_status(drawing->surface);
    cairo->surface_destroy(drawing->surface);
    return result ? rs_fail(error, RS_IO_ERROR, "cannot draw: %s", cairo->status_to_string(result))
                  : RS_OK;
}

const struct rs_pen rs_cairo_pen = {check,     begin,      draw_rectangle, draw_line,
                                    draw_disc, text_width, draw_text,      end};
