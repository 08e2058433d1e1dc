/* render/canvas.c: chooses the pen for a picture's format, and hands it what is drawn. */
#include "render/canvas/pen.h"
#include "render/terminal.h"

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

static enum rs_picture_format format_of(const char *path)
{
    static const char *const extensions[] = {".svg", ".png", ".pdf"};
    const char *dot = strrchr(path, '.');
    enum rs_picture_format format = RS_PICTURE_SVG;

    while (format < RS_PICTURE_UNKNOWN && !(dot && strcasecmp(dot, extensions[format]) == 0))
        format++;
    return format;
}

static const struct rs_pen *pen_for(enum rs_picture_format format)
{
    return format == RS_PICTURE_SVG ? &rs_svg_pen : &rs_cairo_pen;
}

enum rs_status rs_canvas_check(const char *path, struct rs_error *error)
{
    const struct rs_pen *pen = pen_for(format_of(path));

    if (format_of(path) == RS_PICTURE_UNKNOWN)
        return rs_fail(error, RS_BAD_USAGE,
                       "a plot's name must end in .svg, .png or .pdf, not '%s'", path);
    return pen->check ? pen->check(error) : RS_OK;
}

static enum rs_status destroy(struct rs_canvas *canvas, enum rs_status status,
                              struct rs_error *error)
{
    if (!canvas->is_in_page)
        status = rs_output_close(canvas->out, status, error);
    rs_arena_free(&canvas->arena);
    free(canvas);
    return status;
}

enum rs_status rs_canvas_open_at(struct rs_picture picture, double width, double height,
                                 struct rs_error *error, struct rs_canvas **canvas)
{
    struct rs_canvas *opened = calloc(1, sizeof *opened);
    enum rs_picture_format format = picture.page ? RS_PICTURE_SVG : format_of(picture.path);

    if (!opened)
        return rs_fail_memory(error);
    *opened = (struct rs_canvas){pen_for(format), format, picture.page, picture.page != NULL};

    enum rs_status status = picture.page ? RS_OK : rs_canvas_check(picture.path, error);
    if (status == RS_OK && !picture.page)
        status = rs_output_create(picture.path, error, &opened->out);
    if (status == RS_OK)
        status = opened->pen->begin(opened, width, height, error);
    if (status != RS_OK) {
        destroy(opened, status, error);
        return status;
    }
    *canvas = opened;
    return RS_OK;
}

void rs_canvas_rectangle(struct rs_canvas *canvas, double x, double y, double width, double height,
                         uint32_t colour)
{
    canvas->pen->rectangle(canvas, x, y, width, height, colour);
}

void rs_canvas_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                    uint32_t colour)
{
    canvas->pen->line(canvas, x1, y1, x2, y2, 0.5, colour);
}

void rs_canvas_thick_line(struct rs_canvas *canvas, double x1, double y1, double x2, double y2,
                          uint32_t colour)
{
    canvas->pen->line(canvas, x1, y1, x2, y2, 1.5, colour);
}

void rs_canvas_disc(struct rs_canvas *canvas, double x, double y, double radius, uint32_t colour)
{
    const double rim = 0.6;

    canvas->pen->disc(canvas, x, y, radius + rim, RS_PAPER);
    canvas->pen->disc(canvas, x, y, radius, colour);
}

double rs_canvas_text_width(struct rs_canvas *canvas, struct rs_font font, const char *text)
{
    return canvas->pen->text_width(canvas, font, rs_safe_text(text, "", &canvas->arena));
}

void rs_canvas_text(struct rs_canvas *canvas, double x, double y, struct rs_font font,
                    const char *text)
{
    const double half_of_a_digit = 0.36;

    canvas->pen->text(canvas, x, y, font.size * half_of_a_digit, font,
                      rs_safe_text(text, "", &canvas->arena));
}

enum rs_status rs_canvas_close(struct rs_canvas *canvas, struct rs_error *error)
{
    return destroy(canvas, canvas->pen->end(canvas, error), error);
}
