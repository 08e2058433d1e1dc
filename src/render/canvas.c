/* render/canvas.c: the canvas, on cairo. The library is loaded only to draw, so that other commands
 * neither need it nor pay for starting it. */
#include "render/canvas.h"

#include "base/library.h"
#include "base/output.h"
#include "render/terminal.h"

#include <cairo/cairo-pdf.h>
#include <cairo/cairo-svg.h>
#include <stdlib.h>
#include <strings.h>

int64_t rs_tick_step(int64_t range, int most)
{
    static const int factors[] = {1, 2, 5};

    for (int64_t power = 1;; power *= 10)
        for (size_t i = 0; i < RS_COUNT(factors); i++)
            if (range / (factors[i] * power) <= most || power > INT64_MAX / 10)
                return factors[i] * power;
}

enum format {
    SVG,
    PNG,
    PDF,
    NO_FORMAT
};

static enum format format_of(const char *path)
{
    static const char *const extensions[] = {".svg", ".png", ".pdf"};
    const char *dot = strrchr(path, '.');
    enum format format = SVG;

    while (format < NO_FORMAT && !(dot && strcasecmp(dot, extensions[format]) == 0))
        format++;
    return format;
}

static enum rs_status check_extension(const char *path, struct rs_error *error)
{
    if (format_of(path) == NO_FORMAT)
        return rs_fail(error, RS_BAD_USAGE,
                       "a plot's name must end in .svg, .png or .pdf, not '%s'", path);
    return RS_OK;
}

/* clang-format off */
#define CAIRO_FUNCTIONS(X) \
    X(cairo_, create) X(cairo_, destroy) X(cairo_, status) X(cairo_, status_to_string) \
    X(cairo_, save) X(cairo_, restore) X(cairo_, scale) X(cairo_, translate) X(cairo_, rotate) \
    X(cairo_, paint) X(cairo_, set_source_rgb) X(cairo_, rectangle) X(cairo_, fill) \
    X(cairo_, move_to) X(cairo_, line_to) X(cairo_, stroke) X(cairo_, set_line_width) \
    X(cairo_, select_font_face) X(cairo_, set_font_size) X(cairo_, text_extents) \
    X(cairo_, show_text) X(cairo_, image_surface_create) X(cairo_, svg_surface_create_for_stream) \
    X(cairo_, pdf_surface_create_for_stream) X(cairo_, surface_write_to_png_stream) \
    X(cairo_, arc) X(cairo_, new_path) \
    X(cairo_, surface_finish) X(cairo_, surface_status) X(cairo_, surface_destroy)
/* clang-format on */

struct cairo {
    CAIRO_FUNCTIONS(RS_LIBRARY_POINTER)
};

struct rs_canvas {
    struct cairo cairo;
    enum format format;
    struct rs_output *out;
    cairo_surface_t *surface;
    cairo_t *pen;
    struct rs_arena arena;
};

static enum rs_status load(struct cairo *cairo, struct rs_error *error)
{
    static const char *const names[] = {CAIRO_FUNCTIONS(RS_LIBRARY_NAME) NULL};

    return rs_library_load("libcairo.so.2", names,
                           "plots need the cairo library (Debian: libcairo2)", error, cairo);
}

enum rs_status rs_canvas_check(const char *path, struct rs_error *error)
{
    enum rs_status status = check_extension(path, error);
    struct cairo cairo;

    return status == RS_OK ? load(&cairo, error) : status;
}

static cairo_status_t put_data(void *out, const unsigned char *data, unsigned size)
{
    rs_put_bytes(out, (struct rs_bytes){(const char *)data, size});
    return CAIRO_STATUS_SUCCESS;
}

static void set_colour(struct rs_canvas *canvas, uint32_t colour)
{
    canvas->cairo.set_source_rgb(canvas->pen, (colour >> 16) / 255.0, (colour >> 8 & 0xFF) / 255.0,
                                 (colour & 0xFF) / 255.0);
}

static void begin_page(struct rs_canvas *canvas, double width, double height)
{
    enum {
        PIXELS_A_POINT = 2
    };
    const struct cairo *cairo = &canvas->cairo;

    if (canvas->format == PNG)
        canvas->surface = cairo->image_surface_create(
            CAIRO_FORMAT_RGB24, (int)(width * PIXELS_A_POINT), (int)(height * PIXELS_A_POINT));
    else if (canvas->format == SVG)
        canvas->surface =
            cairo->svg_surface_create_for_stream(put_data, canvas->out, width, height);
    else
        canvas->surface =
            cairo->pdf_surface_create_for_stream(put_data, canvas->out, width, height);
    canvas->pen = cairo->create(canvas->surface);
    if (canvas->format == PNG)
        cairo->scale(canvas->pen, PIXELS_A_POINT, PIXELS_A_POINT);
    set_colour(canvas, RS_PAPER);
    cairo->paint(canvas->pen);
    cairo->set_line_width(canvas->pen, 0.5);
}

enum rs_status rs_canvas_open(const char *path, double width, double height, struct rs_error *error,
                              struct rs_canvas **canvas)
{
    struct rs_canvas *opened = calloc(1, sizeof *opened);

    if (!opened)
        return rs_fail_memory(error);

    enum rs_status status = check_extension(path, error);
    if (status == RS_OK)
        status = load(&opened->cairo, error);
    if (status == RS_OK)
        status = rs_output_create(path, error, &opened->out);
    if (status != RS_OK) {
        free(opened);
        return status;
    }
    opened->format = format_of(path);
    begin_page(opened, width, height);
    *canvas = opened;
    return RS_OK;
}

void rs_canvas_rectangle(struct rs_canvas *canvas, double x, double y, double width, double height,
                         uint32_t colour)
{
    set_colour(canvas, colour);
    canvas->cairo.rectangle(canvas->pen, x, y, width, height);
    canvas->cairo.fill(canvas->pen);
}

void rs_canvas_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                    uint32_t colour)
{
    set_colour(canvas, colour);
    canvas->cairo.move_to(canvas->pen, x1, y1);
    canvas->cairo.line_to(canvas->pen, x2, y2);
    canvas->cairo.stroke(canvas->pen);
}

void rs_canvas_thick_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                          uint32_t colour)
{
    canvas->cairo.save(canvas->pen);
    canvas->cairo.set_line_width(canvas->pen, 1.5);
    rs_canvas_line(canvas, x1, y1, x2, y2, colour);
    canvas->cairo.restore(canvas->pen);
}

void rs_canvas_disc(struct rs_canvas *canvas, double x, double y, double radius, uint32_t colour)
{
    const double whole_turn = 6.283185307179586, rim = 0.6;

    for (int inner = 0; inner <= 1; inner++) {
        set_colour(canvas, inner ? colour : RS_PAPER);
        canvas->cairo.new_path(canvas->pen);
        canvas->cairo.arc(canvas->pen, x, y, inner ? radius : radius + rim, 0, whole_turn);
        canvas->cairo.fill(canvas->pen);
    }
}

double rs_canvas_text_width(struct rs_canvas *canvas, struct rs_font font, const char *text)
{
    cairo_text_extents_t extents;

    canvas->cairo.select_font_face(canvas->pen, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL,
                                   font.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    canvas->cairo.set_font_size(canvas->pen, font.size);
    canvas->cairo.text_extents(canvas->pen, rs_safe_text(text, "", &canvas->arena), &extents);
    return extents.x_advance;
}

void rs_canvas_text(struct rs_canvas *canvas, double x, double y, struct rs_font font,
                    const char *text)
{
    const double quarter_turn = 1.5707963267948966, half_of_a_digit = 0.36;
    const struct cairo *cairo = &canvas->cairo;
    double width = rs_canvas_text_width(canvas, font, text);

    set_colour(canvas, font.colour);
    cairo->save(canvas->pen);
    cairo->translate(canvas->pen, x, y);
    if (font.upward)
        cairo->rotate(canvas->pen, -quarter_turn);
    cairo->move_to(canvas->pen, -width * (int)font.anchor / 2, font.size * half_of_a_digit);
    cairo->show_text(canvas->pen, rs_safe_text(text, "", &canvas->arena));
    cairo->restore(canvas->pen);
}

enum rs_status rs_canvas_close(struct rs_canvas *canvas, struct rs_error *error)
{
    const struct cairo *cairo = &canvas->cairo;
    cairo_status_t result = cairo->status(canvas->pen);

    if (!result && canvas->format == PNG)
        result = cairo->surface_write_to_png_stream(canvas->surface, put_data, canvas->out);
    cairo->destroy(canvas->pen);
    cairo->surface_finish(canvas->surface);
    result = result ? result : cairo->surface_status(canvas->surface);
    cairo->surface_destroy(canvas->surface);

    enum rs_status status = rs_output_close(
        canvas->out,
        result ? rs_fail(error, RS_IO_ERROR, "cannot draw: %s", cairo->status_to_string(result))
               : RS_OK,
        error);
    rs_arena_free(&canvas->arena);
    free(canvas);
    return status;
}
