/* render/scaling_plot.c: two panels over the ranks, on a logarithmic axis. */
#include "render/scaling_plot.h"

#include "render/canvas.h"

#include <stdio.h>

enum {
    WIDTH = 860,
    HEIGHT = 350,
    TOP = 46,
    BOTTOM = 296,
    PANEL_WIDTH = 290,
    SPEEDUP_LEFT = 56,
    FACTORS_LEFT = 426,
    LEGEND_PITCH = 20,
    TICKS_MAX = 6,
    LABEL_ROOM = 30,
    MEASURED = 0x0072B2,
    IDEAL = 0x999999
};

struct panel {
    struct rs_canvas *canvas;
    const struct rs_table *table; /* in order of ranks, which are not all equal */
    double left;
    double low, high;
    bool is_logarithmic;
};

static double ranks_at(const struct panel *panel, size_t row)
{
    return (double)rs_table_get(panel->table, row, "ranks").number;
}

static double x_of(const struct panel *panel, size_t row)
{
    double first = ranks_at(panel, 0), last = ranks_at(panel, panel->table->row_count - 1);

    return panel->left + PANEL_WIDTH * log(ranks_at(panel, row) / first) / log(last / first);
}

static double y_of(const struct panel *panel, double value)
{
    double height = panel->is_logarithmic ? log2(value) : value;

    return BOTTOM - (BOTTOM - TOP) * (height - panel->low) / (panel->high - panel->low);
}

static void draw_level(const struct panel *panel, double value, double shown, const char *unit)
{
    double y = y_of(panel, value);
    char label[32];

    snprintf(label, sizeof label, "%.6g%s", shown, unit);
    rs_canvas_line(panel->canvas, panel->left, y, panel->left + PANEL_WIDTH, y, RS_GRID);
    rs_canvas_text(panel->canvas, panel->left - 8, y,
                   (struct rs_font){10, RS_FAINT_INK, RS_ANCHOR_END}, label);
}

static void draw_frame(const struct panel *panel, const char *title)
{
    double labelled_x = -LABEL_ROOM;

    rs_canvas_text(panel->canvas, panel->left, 22, (struct rs_font){14, RS_INK, .bold = true},
                   title);
    rs_canvas_text(panel->canvas, panel->left + PANEL_WIDTH / 2.0, BOTTOM + 34,
                   (struct rs_font){11, RS_INK, RS_ANCHOR_MIDDLE}, "ranks");
    for (size_t row = 0; row < panel->table->row_count; row++) {
        double x = x_of(panel, row);
        char label[32];

        rs_canvas_line(panel->canvas, x, TOP, x, BOTTOM, RS_GRID);
        if (x - labelled_x < LABEL_ROOM)
            continue;
        labelled_x = x;
        snprintf(label, sizeof label, "%.0f", ranks_at(panel, row));
        rs_canvas_text(panel->canvas, x, BOTTOM + 14,
                       (struct rs_font){10, RS_FAINT_INK, RS_ANCHOR_MIDDLE}, label);
    }
}

/* False if the column is all unknown. */
static bool draw_series(const struct panel *panel, const char *column, uint32_t colour)
{
    double before = NAN;
    bool is_drawn = false;

    for (size_t row = 0; row < panel->table->row_count; row++) {
        double y = y_of(panel, rs_table_get(panel->table, row, column).real);

        if (isfinite(before) && isfinite(y))
            rs_canvas_thick_line(panel->canvas, x_of(panel, row - 1), before, x_of(panel, row), y,
                                 colour);
        if (isfinite(y))
            rs_canvas_disc(panel->canvas, x_of(panel, row), y, 4, colour);
        is_drawn |= isfinite(y);
        before = y;
    }
    return is_drawn;
}

static void draw_key(struct rs_canvas *canvas, double x, double y, const char *name,
                     uint32_t colour)
{
    rs_canvas_thick_line(canvas, x, y, x + 14, y, colour);
    rs_canvas_text(canvas, x + 20, y, (struct rs_font){11, RS_INK}, name);
}

static void draw_speedup(struct rs_canvas *canvas, const struct rs_table *table)
{
    struct panel panel = {canvas, table, SPEEDUP_LEFT, .is_logarithmic = true};
    double ideal = ranks_at(&panel, table->row_count - 1) / ranks_at(&panel, 0);

    panel.high = ceil(log2(ideal));
    for (size_t row = 0; row < table->row_count; row++) {
        double power = log2(rs_table_get(table, row, "speedup").real);

        panel.low = fmin(panel.low, floor(power));
        panel.high = fmax(panel.high, ceil(power));
    }
    for (int power = (int)panel.low; power <= (int)panel.high;
         power += (int)ceil((panel.high - panel.low) / TICKS_MAX))
        draw_level(&panel, exp2(power), exp2(power), "");
    draw_frame(&panel, "Speed-up");
    rs_canvas_thick_line(canvas, panel.left, y_of(&panel, 1), panel.left + PANEL_WIDTH,
                         y_of(&panel, ideal), IDEAL);
    draw_series(&panel, "speedup", MEASURED);
    draw_key(canvas, panel.left + 10, TOP + 14, "ideal", IDEAL);
    draw_key(canvas, panel.left + 10, TOP + 14 + LEGEND_PITCH, "measured", MEASURED);
}

static void draw_factors(struct rs_canvas *canvas, const struct rs_table *table)
{
    static const struct {
        const char *column, *name;
        uint32_t colour;
    } factors[] = {
        {"computation", "computation", 0x009E73},     {"load_balance", "load balance", 0xE69F00},
        {"communication", "communication", 0xD55E00}, {"serialisation", "serialisation", 0xCC79A7},
        {"transfer", "transfer", 0x56B4E9},           {"efficiency", "efficiency", MEASURED},
    };
    struct panel panel = {canvas, table, FACTORS_LEFT, 0, 1};
    double key_y = TOP + 6;

    for (size_t row = 0; row < table->row_count; row++)
        for (size_t i = 0; i < RS_COUNT(factors); i++)
            panel.high =
                fmin(fmax(panel.high, rs_table_get(table, row, factors[i].column).real), 1e6);
    for (int64_t percent = 0, step = rs_tick_step((int64_t)(100 * panel.high), TICKS_MAX);
         (double)percent <= 100 * panel.high; percent += step)
        draw_level(&panel, (double)percent / 100, (double)percent, "%");
    draw_frame(&panel, "Efficiency, and its factors");
    for (size_t i = 0; i < RS_COUNT(factors); i++) {
        if (!draw_series(&panel, factors[i].column, factors[i].colour))
            continue;
        draw_key(canvas, panel.left + PANEL_WIDTH + 16, key_y, factors[i].name, factors[i].colour);
        key_y += LEGEND_PITCH;
    }
}

enum rs_status rs_scaling_plot(const char *path, const struct rs_result *result,
                               struct rs_error *error)
{
    struct rs_canvas *canvas = NULL;
    enum rs_status status = rs_canvas_open(path, WIDTH, HEIGHT, error, &canvas);

    if (status != RS_OK)
        return status;
    draw_speedup(canvas, result->tables.items[0]);
    draw_factors(canvas, result->tables.items[0]);
    return rs_canvas_close(canvas, error);
}
