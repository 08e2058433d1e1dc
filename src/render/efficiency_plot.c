/* render/efficiency_plot.c: the steps from the peak down to what is achieved, above the operators
 * as discs under the device's roof. */
#include "render/efficiency_plot.h"

#include "base/units.h"
#include "render/canvas.h"
#include "render/terminal.h"

enum {
    WIDTH = 760,
    MARGIN = 20,
    TITLE_HEIGHT = 40,
    BAR_LEFT = 170,
    BAR_RIGHT = 630,
    BAR_PITCH = 22,
    ROOF_LEFT = 70,
    ROOF_RIGHT = 500,
    ROOF_HEIGHT = 270,
    ROOF_FOOT = 50,
    DISCS_MAX = 200,
    NAMED_MAX = 8
};

struct axis {
    double low, high; /* powers of ten */
};

struct plot {
    const struct rs_table *devices, *waterfall, *roofline;
    size_t rows[DISCS_MAX], row_count; /* of the roofline, longest first */
    double peak_tflops, peak_gbps, top;
    struct axis x, y;
    struct rs_canvas *canvas;
    struct rs_arena arena;
};

static uint32_t colour_of(const char *name)
{
    static const struct {
        const char *name;
        uint32_t colour;
    } colours[] = {
        {"gemm", 0x0072B2},
        {"attention", 0x009E73},
        {"convolution", 0x56B4E9},
        {"moe", 0x332288},
        {"softmax", 0xD55E00},
        {"norm", 0xCC79A7},
        {"elementwise", 0xE69F00},
        {"exposed communication", 0xD55E00},
        {"copies", 0xCC79A7},
        {"other kernels", 0xE69F00},
        {"matrix work, unrated", 0x332288},
        {"matrix work below peak", 0x56B4E9},
        {"matrix work at peak", 0x0072B2},
    };

    for (size_t i = 0; i < RS_COUNT(colours); i++)
        if (strcmp(name, colours[i].name) == 0)
            return colours[i].colour;
    return 0x999999;
}

static void draw_waterfall(struct plot *plot)
{
    const struct rs_table *table = plot->waterfall;
    double bottom = TITLE_HEIGHT + (double)table->row_count * BAR_PITCH, left = 1;

    rs_canvas_text(plot->canvas, MARGIN, 22, (struct rs_font){14, RS_INK, .bold = true},
                   "Where the device's peak goes");
    for (int tick = 0; tick <= 100; tick += 25) {
        double x = BAR_LEFT + (BAR_RIGHT - BAR_LEFT) * tick / 100.0;

        rs_canvas_line(plot->canvas, x, TITLE_HEIGHT, x, bottom, RS_GRID);
        rs_canvas_text(plot->canvas, x, bottom + 10,
                       (struct rs_font){9, RS_FAINT_INK, RS_ANCHOR_MIDDLE},
                       rs_arena_printf(&plot->arena, "%d%%", tick));
    }
    for (size_t row = 0; row < table->row_count; row++) {
        const char *part = rs_table_get(table, row, "part").text;
        double share = rs_table_get(table, row, "share").real;
        double y = TITLE_HEIGHT + ((double)row + 0.5) * BAR_PITCH;

        left -= share;
        rs_canvas_rectangle(plot->canvas, BAR_LEFT + (BAR_RIGHT - BAR_LEFT) * left, y - 7,
                            fmax((BAR_RIGHT - BAR_LEFT) * share, 1), 14, colour_of(part));
        rs_canvas_text(plot->canvas, BAR_LEFT - 10, y, (struct rs_font){10, RS_INK, RS_ANCHOR_END},
                       part);
        rs_canvas_text(plot->canvas, BAR_RIGHT + 50, y, (struct rs_font){10, RS_INK, RS_ANCHOR_END},
                       rs_human_percent(share).text);
        rs_canvas_text(plot->canvas, WIDTH - MARGIN, y,
                       (struct rs_font){10, RS_FAINT_INK, RS_ANCHOR_END},
                       rs_human_time(rs_table_get(table, row, "time_ns").number).text);
    }
}

static double tflops_of(const struct plot *plot, size_t row)
{
    return rs_table_get(plot->roofline, row, "tflops").real;
}

static double intensity_of(const struct plot *plot, size_t row)
{
    return 1000 * tflops_of(plot, row) / rs_table_get(plot->roofline, row, "gbps").real;
}

static int64_t time_of(const struct plot *plot, size_t row)
{
    return rs_table_get(plot->roofline, row, "total_ns").number;
}

static void widen(struct axis *axis, double value)
{
    if (isfinite(value) && value > 0) {
        axis->low = fmin(axis->low, floor(log10(value) - 0.1));
        axis->high = fmax(axis->high, ceil(log10(value) + 0.1));
    }
}

/* Operators with less than a thousandth of the longest one's time would only stretch the axes. */
static void choose_discs(struct plot *plot)
{
    plot->x = plot->y = (struct axis){INFINITY, -INFINITY};
    for (size_t row = 0; row < plot->roofline->row_count && plot->row_count < DISCS_MAX; row++) {
        if (!isfinite(intensity_of(plot, row)) || intensity_of(plot, row) <= 0 ||
            (plot->row_count > 0 && time_of(plot, row) < time_of(plot, plot->rows[0]) / 1000))
            continue;
        plot->rows[plot->row_count++] = row;
        widen(&plot->x, intensity_of(plot, row));
        widen(&plot->y, tflops_of(plot, row));
    }
    widen(&plot->x, 1000 * plot->peak_tflops / plot->peak_gbps);
    widen(&plot->y, plot->peak_tflops);
}

static double x_of(const struct plot *plot, double intensity)
{
    return ROOF_LEFT + (ROOF_RIGHT - ROOF_LEFT) * (log10(intensity) - plot->x.low) /
                           (plot->x.high - plot->x.low);
}

static double y_of(const struct plot *plot, double tflops)
{
    return plot->top + ROOF_HEIGHT * (plot->y.high - log10(tflops)) / (plot->y.high - plot->y.low);
}

static void draw_axes(struct plot *plot)
{
    struct rs_font font = {9, RS_FAINT_INK, RS_ANCHOR_MIDDLE};
    double bottom = plot->top + ROOF_HEIGHT;

    for (int power = (int)plot->x.low; power <= (int)plot->x.high; power++) {
        double x = x_of(plot, pow(10, power));

        rs_canvas_line(plot->canvas, x, plot->top, x, bottom, RS_GRID);
        rs_canvas_text(plot->canvas, x, bottom + 10, font,
                       rs_arena_printf(&plot->arena, "%g", pow(10, power)));
    }
    rs_canvas_text(plot->canvas, (ROOF_LEFT + ROOF_RIGHT) / 2.0, bottom + 26, font,
                   "FLOPs for each byte");
    rs_canvas_text(plot->canvas, MARGIN + 4, plot->top + ROOF_HEIGHT / 2.0,
                   (struct rs_font){9, RS_FAINT_INK, RS_ANCHOR_MIDDLE, .upward = true}, "TFLOP/s");
    font.anchor = RS_ANCHOR_END;
    for (int power = (int)plot->y.low; power <= (int)plot->y.high; power++) {
        double y = y_of(plot, pow(10, power));

        rs_canvas_line(plot->canvas, ROOF_LEFT, y, ROOF_RIGHT, y, RS_GRID);
        rs_canvas_text(plot->canvas, ROOF_LEFT - 6, y, font,
                       rs_arena_printf(&plot->arena, "%g", pow(10, power)));
    }
}

/* Returns the roof in words. */
static const char *draw_roof(struct plot *plot)
{
    const char *dtype = rs_table_get(plot->devices, 0, "dtype").text;
    double ridge = 1000 * plot->peak_tflops / plot->peak_gbps, slope = plot->peak_gbps / 1000;
    double start = fmax(pow(10, plot->x.low), pow(10, plot->y.low) / slope);

    if (!isfinite(ridge) || !dtype)
        return "The device's peaks are unknown, so there is no roof.";

    double y = y_of(plot, plot->peak_tflops);
    rs_canvas_thick_line(plot->canvas, x_of(plot, start), y_of(plot, start * slope),
                         x_of(plot, ridge), y, RS_INK);
    rs_canvas_thick_line(plot->canvas, x_of(plot, ridge), y, ROOF_RIGHT, y, RS_INK);
    return rs_arena_printf(&plot->arena, "The roof is %g GB/s and %g TFLOP/s in %s.",
                           plot->peak_gbps, plot->peak_tflops, dtype);
}

static double radius_of(const struct plot *plot, size_t row)
{
    return 2 + 11 * sqrt(rs_ratio(time_of(plot, row), time_of(plot, plot->rows[0])));
}

static void draw_name(struct plot *plot, size_t place)
{
    size_t row = plot->rows[place];
    const char *class = rs_table_get(plot->roofline, row, "class").text;
    const char *name = rs_table_get(plot->roofline, row, "name").text;
    double ratio = rs_table_get(plot->roofline, row, "peak_ratio").real;
    double x = ROOF_RIGHT + 28, y = plot->top + 8 + 33 * (double)place;

    rs_canvas_disc(plot->canvas, x, y + 5, 7, colour_of(class));
    rs_canvas_text(plot->canvas, x, y + 5, (struct rs_font){9, RS_PAPER, RS_ANCHOR_MIDDLE, true},
                   rs_arena_printf(&plot->arena, "%zu", place + 1));
    rs_canvas_text(plot->canvas, x + 14, y, (struct rs_font){10, RS_INK},
                   rs_fit_symbol(name ? name : "", 34, &plot->arena));
    rs_canvas_text(plot->canvas, x + 14, y + 12, (struct rs_font){9, RS_FAINT_INK},
                   rs_arena_printf(&plot->arena, "%s, %s%s%s%s", class,
                                   rs_human_time(time_of(plot, row)).text, isnan(ratio) ? "" : ", ",
                                   isnan(ratio) ? "" : rs_human_percent(ratio).text,
                                   isnan(ratio) ? "" : " of peak"));
}

static bool is_crowded(const double *xs, const double *ys, size_t last)
{
    for (size_t i = 0; i < last; i++)
        if (fabs(xs[i] - xs[last]) < 9 && fabs(ys[i] - ys[last]) < 10)
            return true;
    return false;
}

/* Numbers whose discs lie together are set out in a column. */
static void draw_numbers(struct plot *plot)
{
    double xs[NAMED_MAX], ys[NAMED_MAX];

    for (size_t i = 0; i < plot->row_count && i < NAMED_MAX; i++) {
        size_t row = plot->rows[i];
        double x = x_of(plot, intensity_of(plot, row)), y = y_of(plot, tflops_of(plot, row));

        xs[i] = x + radius_of(plot, row) + 5;
        ys[i] = y + radius_of(plot, row) + 5;
        while (is_crowded(xs, ys, i))
            ys[i] += 4;
        rs_canvas_line(plot->canvas, x, y, xs[i] - 4, ys[i] - 2, RS_FAINT_INK);
        rs_canvas_text(plot->canvas, xs[i], ys[i],
                       (struct rs_font){9, RS_INK, RS_ANCHOR_MIDDLE, true},
                       rs_arena_printf(&plot->arena, "%zu", i + 1));
        draw_name(plot, i);
    }
}

static void draw_roofline(struct plot *plot)
{
    draw_axes(plot);
    rs_canvas_text(plot->canvas, MARGIN, plot->top - 36, (struct rs_font){14, RS_INK, .bold = true},
                   "Operators against the roofline");
    rs_canvas_text(
        plot->canvas, MARGIN, plot->top - 18, (struct rs_font){10, RS_FAINT_INK},
        rs_arena_printf(&plot->arena, "A larger disc is more time. %s", draw_roof(plot)));
    for (size_t i = 0; i < plot->row_count; i++) {
        size_t row = plot->rows[i];

        rs_canvas_disc(plot->canvas, x_of(plot, intensity_of(plot, row)),
                       y_of(plot, tflops_of(plot, row)), radius_of(plot, row),
                       colour_of(rs_table_get(plot->roofline, row, "class").text));
    }
    draw_numbers(plot);
}

enum rs_status rs_efficiency_plot(struct rs_picture picture, const struct rs_result *result,
                                  struct rs_error *error)
{
    struct plot plot = {rs_result_find(result, "efficiency"), rs_result_find(result, "waterfall"),
                        rs_result_find(result, "roofline")};

    if (plot.waterfall->row_count == 0)
        return rs_fail(error, RS_BAD_INPUT, "%s is not written: there is no work to draw",
                       picture.path);
    plot.peak_tflops = rs_table_get(plot.devices, 0, "peak_tflops").real;
    plot.peak_gbps = rs_table_get(plot.devices, 0, "peak_gbps").real;
    choose_discs(&plot);

    double height = TITLE_HEIGHT + (double)plot.waterfall->row_count * BAR_PITCH + 30;
    plot.top = height + 54;

    enum rs_status status = rs_canvas_open_at(
        picture, WIDTH, plot.row_count ? plot.top + ROOF_HEIGHT + ROOF_FOOT : height, error,
        &plot.canvas);
    if (status != RS_OK)
        return status;
    draw_waterfall(&plot);
    if (plot.row_count > 0)
        draw_roofline(&plot);
    rs_arena_free(&plot.arena);
    return rs_canvas_close(plot.canvas, error);
}
