/* render/gain_plot.c: a line for each lever: the job's gain against how much faster that part is.
 */
#include "render/gain_plot.h"

#include "base/sort.h"
#include "render/canvas.h"
#include "render/terminal.h"

enum {
    CURVES_MAX = 8,
    WIDTH = 780,
    HEIGHT = 400,
    LEFT = 64,
    RIGHT = 480,
    TOP = 48,
    BOTTOM = 350,
    LEGEND_LEFT = 500
};

struct plot {
    const struct rs_table *table;
    struct rs_canvas *canvas;
    struct rs_arena arena;
    double least_factor, most_factor;
    int64_t low, high, step; /* in percent */
};

static double real(const struct plot *plot, size_t row, const char *column)
{
    return rs_table_get(plot->table, row, column).real;
}

static double x_of(const struct plot *plot, double factor)
{
    return LEFT + (RIGHT - LEFT) * log(factor / plot->least_factor) /
                      log(plot->most_factor / plot->least_factor);
}

static double y_of(const struct plot *plot, double gain)
{
    return BOTTOM -
           (BOTTOM - TOP) * (100 * gain - (double)plot->low) / (double)(plot->high - plot->low);
}

static void fit_axes(struct plot *plot)
{
    double least = 0, most = 0.05;

    for (size_t row = 0; row < plot->table->row_count; row++) {
        plot->least_factor = fmin(plot->least_factor, real(plot, row, "factor"));
        plot->most_factor = fmax(plot->most_factor, real(plot, row, "factor"));
        least = fmin(least, real(plot, row, "gain_ratio") + 0.001);
        most = fmax(most, real(plot, row, "gain_ratio"));
    }
    plot->step = rs_tick_step((int64_t)ceil(100 * (most - least)), 7);
    plot->low = (int64_t)floor(100 * least / (double)plot->step) * plot->step;
    plot->high = (int64_t)ceil(100 * most / (double)plot->step) * plot->step;
}

static void draw_axes(struct plot *plot)
{
    struct rs_font font = {10, RS_FAINT_INK, RS_ANCHOR_MIDDLE};

    rs_canvas_text(plot->canvas, 20, 22, (struct rs_font){14, RS_INK, .bold = true},
                   "What the job gains as one part gets faster");
    for (int64_t percent = plot->low; percent <= plot->high; percent += plot->step) {
        double y = y_of(plot, (double)percent / 100);

        rs_canvas_line(plot->canvas, LEFT, y, RIGHT, y, percent == 0 ? RS_FAINT_INK : RS_GRID);
        rs_canvas_text(plot->canvas, LEFT - 6, y, (struct rs_font){10, RS_FAINT_INK, RS_ANCHOR_END},
                       rs_arena_printf(&plot->arena, "%d%%", (int)percent));
    }
    for (int power = ilogb(plot->least_factor); power <= ilogb(plot->most_factor); power++) {
        double x = x_of(plot, ldexp(1, power));

        rs_canvas_line(plot->canvas, x, TOP, x, BOTTOM, RS_GRID);
        rs_canvas_text(plot->canvas, x, BOTTOM + 12, font,
                       rs_arena_printf(&plot->arena, "%gx", ldexp(1, power)));
    }
    rs_canvas_text(plot->canvas, (LEFT + RIGHT) / 2.0, BOTTOM + 32, font, "times as fast");
    font.upward = true;
    rs_canvas_text(plot->canvas, 18, (TOP + BOTTOM) / 2.0, font, "less time for the job");
}

static void draw_curve(struct plot *plot, size_t last, size_t place)
{
    static const uint32_t colours[CURVES_MAX] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                                 0xE69F00, 0x56B4E9, 0x222222, 0x999999};
    const char *what = rs_table_get(plot->table, last, "what").text;
    double y = TOP + 6 + 22 * (double)place;

    for (size_t row = last; row > 0 && real(plot, row - 1, "factor") < real(plot, row, "factor");
         row--) {
        double x = x_of(plot, real(plot, row, "factor")),
               height = y_of(plot, real(plot, row, "gain_ratio"));

        rs_canvas_thick_line(plot->canvas, x_of(plot, real(plot, row - 1, "factor")),
                             y_of(plot, real(plot, row - 1, "gain_ratio")), x, height,
                             colours[place]);
        rs_canvas_disc(plot->canvas, x, height, 2.5, colours[place]);
    }
    rs_canvas_thick_line(plot->canvas, LEGEND_LEFT, y, LEGEND_LEFT + 16, y, colours[place]);
    rs_canvas_text(plot->canvas, LEGEND_LEFT + 22, y, (struct rs_font){10, RS_INK},
                   rs_fit_text(what, 42, false, &plot->arena));
}

enum rs_status rs_gain_plot(const char *path, const struct rs_result *result,
                            struct rs_error *error)
{
    struct plot plot = {rs_result_find(result, "curves"), .least_factor = 1, 1};
    rs_keys lasts = {0};

    if (plot.table->row_count == 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "%s is not written: no change has both a factor to vary and a gain", path);

    enum rs_status status = rs_canvas_open(path, WIDTH, HEIGHT, error, &plot.canvas);
    if (status != RS_OK)
        return status;
    fit_axes(&plot);
    draw_axes(&plot);
    for (uint32_t row = 0; row < plot.table->row_count; row++)
        if (real(&plot, row, "factor") == plot.most_factor)
            RS_PUSH(&lasts,
                    (struct rs_key){llround(-1e9 * real(&plot, row, "gain_ratio")), 0, row});
    rs_keys_sort(&lasts);
    for (size_t i = (size_t)rs_min((int64_t)lasts.count, CURVES_MAX); i-- > 0;)
        draw_curve(&plot, lasts.items[i].item, i);
    RS_VEC_FREE(&lasts);
    rs_arena_free(&plot.arena);
    return rs_canvas_close(plot.canvas, error);
}
