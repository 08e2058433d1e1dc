/* render/memory_plot.c: a panel for each of the fullest devices, with its memory over time on the
 * left and what is alive at its peak on the right. */
#include "render/memory_plot.h"

#include "base/units.h"
#include "render/canvas.h"
#include "render/terminal.h"

#include <inttypes.h>

enum {
    PANELS_MAX = 4,
    HOLDERS_MAX = 6,
    WIDTH = 780,
    MARGIN = 20,
    TITLE_HEIGHT = 40,
    LEFT = 76,
    RIGHT = 490,
    HOLDERS_LEFT = 520,
    PANEL_HEAD = 30,
    CHART_HEIGHT = 180,
    PANEL_HEIGHT = PANEL_HEAD + CHART_HEIGHT + 36,
    ALLOCATED = 0x0072B2,
    RESERVED = 0xC6DFF0,
    PEAK = 0xD55E00
};

/* The rows of `usage` that are one device's. */
struct panel {
    size_t first, end;
    int64_t rank, device;
    double top;
    double start_ns, end_ns, most_bytes; /* of the axes */
};

struct plot {
    const struct rs_result *result;
    const struct rs_table *usage;
    struct rs_canvas *canvas;
    struct rs_arena arena;
};

static int64_t number(const struct rs_table *table, size_t row, const char *column)
{
    return rs_table_get(table, row, column).number;
}

static bool is_of(const struct panel *panel, const struct rs_table *table, size_t row)
{
    return number(table, row, "rank") == panel->rank &&
           number(table, row, "device") == panel->device;
}

static struct panel panel_from(const struct rs_table *usage, size_t first)
{
    struct panel panel = {first, first, number(usage, first, "rank"),
                          number(usage, first, "device"), .most_bytes = 1};

    for (; panel.end < usage->row_count && is_of(&panel, usage, panel.end); panel.end++) {
        panel.most_bytes = fmax(panel.most_bytes,
                                1.08 * (double)rs_max(number(usage, panel.end, "allocated_bytes"),
                                                      number(usage, panel.end, "reserved_bytes")));
    }

    double last_ns = fmin((double)number(usage, panel.end - 1, "time_ns"), 1e17);
    panel.start_ns = fmin((double)number(usage, first, "time_ns"), last_ns);
    panel.end_ns = last_ns + fmax((last_ns - panel.start_ns) / 50, 1000);
    return panel;
}

static double x_of(const struct panel *panel, int64_t time_ns)
{
    return LEFT +
           (RIGHT - LEFT) *
               fmin(((double)time_ns - panel->start_ns) / (panel->end_ns - panel->start_ns), 1);
}

static double y_of(const struct panel *panel, int64_t bytes)
{
    return panel->top + CHART_HEIGHT * (1 - (double)bytes / panel->most_bytes);
}

static void draw_axes(struct plot *plot, const struct panel *panel)
{
    int64_t step_bytes = rs_tick_step((int64_t)panel->most_bytes, 5);
    int64_t step_ns = rs_tick_step((int64_t)(panel->end_ns - panel->start_ns), 6);
    double bottom = panel->top + CHART_HEIGHT;

    for (int64_t bytes = 0; (double)bytes <= panel->most_bytes; bytes += step_bytes) {
        rs_canvas_line(plot->canvas, LEFT, y_of(panel, bytes), RIGHT, y_of(panel, bytes), RS_GRID);
        rs_canvas_text(plot->canvas, LEFT - 6, y_of(panel, bytes),
                       (struct rs_font){9, RS_FAINT_INK, RS_ANCHOR_END},
                       rs_human_bytes(bytes).text);
    }
    for (int64_t ns = ((int64_t)panel->start_ns + step_ns - 1) / step_ns * step_ns;
         (double)ns <= panel->end_ns; ns += step_ns) {
        rs_canvas_line(plot->canvas, x_of(panel, ns), bottom, x_of(panel, ns), bottom + 4,
                       RS_FAINT_INK);
        rs_canvas_text(plot->canvas, x_of(panel, ns), bottom + 12,
                       (struct rs_font){9, RS_FAINT_INK, RS_ANCHOR_MIDDLE}, rs_human_time(ns).text);
    }
}

/* Each level holds until the next, and is wide enough to see however short it lasted. */
static void draw_area(struct plot *plot, const struct panel *panel, const char *column,
                      uint32_t colour)
{
    for (size_t row = panel->first; row < panel->end; row++) {
        int64_t bytes = number(plot->usage, row, column);
        double x = x_of(panel, number(plot->usage, row, "time_ns"));
        double next =
            row + 1 < panel->end ? x_of(panel, number(plot->usage, row + 1, "time_ns")) : RIGHT;

        if (bytes != RS_UNKNOWN)
            rs_canvas_rectangle(plot->canvas, x, y_of(panel, bytes), next - x + 0.6,
                                y_of(panel, 0) - y_of(panel, bytes), colour);
    }
}

static void draw_step_ends(struct plot *plot, const struct panel *panel)
{
    const struct rs_table *steps = rs_result_find(plot->result, "steps");

    for (size_t row = 0; row < steps->row_count; row++)
        if (is_of(panel, steps, row) && number(steps, row, "end_ns") != RS_UNKNOWN)
            rs_canvas_disc(plot->canvas, x_of(panel, number(steps, row, "end_ns")),
                           y_of(panel, number(steps, row, "end_allocated_bytes")), 2, RS_INK);
}

/* Returns the peak's bytes. */
static int64_t draw_peak(struct plot *plot, const struct panel *panel)
{
    size_t peak = panel->first;

    for (size_t row = panel->first; row < panel->end; row++)
        if (number(plot->usage, row, "allocated_bytes") >
            number(plot->usage, peak, "allocated_bytes"))
            peak = row;

    int64_t bytes = number(plot->usage, peak, "allocated_bytes");
    rs_canvas_disc(plot->canvas, x_of(panel, number(plot->usage, peak, "time_ns")),
                   y_of(panel, bytes), 3.5, PEAK);
    return bytes;
}

static void draw_holders(struct plot *plot, const struct panel *panel)
{
    const struct rs_table *holders = rs_result_find(plot->result, "holders");
    const double longest = WIDTH - MARGIN - HOLDERS_LEFT - 50;
    size_t drawn = 0;

    for (size_t row = 0; row < holders->row_count && drawn < HOLDERS_MAX; row++) {
        const char *where = rs_table_get(holders, row, "where").text;
        double y = panel->top + 6 + 30 * (double)drawn;
        double length = longest * fmin(rs_table_get(holders, row, "share").real, 1);

        if (!is_of(panel, holders, row) || number(holders, row, "bytes") == 0)
            continue;
        rs_canvas_text(plot->canvas, HOLDERS_LEFT, y,
                       (struct rs_font){9, where ? RS_INK : RS_FAINT_INK},
                       rs_fit_symbol(where ? where : rs_table_get(holders, row, "why_unknown").text,
                                     46, &plot->arena));
        rs_canvas_rectangle(plot->canvas, HOLDERS_LEFT, y + 7, fmax(length, 1), 9,
                            where ? PEAK : 0x999999);
        rs_canvas_text(plot->canvas, HOLDERS_LEFT + length + 5, y + 11.5,
                       (struct rs_font){9, RS_FAINT_INK},
                       rs_human_bytes(number(holders, row, "bytes")).text);
        drawn++;
    }
}

static void draw_panel(struct plot *plot, const struct panel *panel)
{
    struct rs_font heading = {11, RS_INK, .bold = true};

    draw_axes(plot, panel);
    draw_area(plot, panel, "reserved_bytes", RESERVED);
    draw_area(plot, panel, "allocated_bytes", ALLOCATED);
    draw_step_ends(plot, panel);
    rs_canvas_text(plot->canvas, MARGIN, panel->top - 16, heading,
                   panel->device == RS_UNKNOWN
                       ? rs_arena_printf(&plot->arena, "Rank %" PRId64, panel->rank)
                       : rs_arena_printf(&plot->arena, "Rank %" PRId64 ", device %" PRId64,
                                         panel->rank, panel->device));
    rs_canvas_text(plot->canvas, HOLDERS_LEFT, panel->top - 16, heading,
                   rs_arena_printf(&plot->arena, "At the peak: %s",
                                   rs_human_bytes(draw_peak(plot, panel)).text));
    draw_holders(plot, panel);
}

static void draw_title(struct plot *plot, size_t panel_count)
{
    size_t devices = rs_result_find(plot->result, "memory")->row_count;
    struct rs_font font = {10, RS_INK};

    rs_canvas_text(plot->canvas, MARGIN, 22, (struct rs_font){14, RS_INK, .bold = true},
                   devices > panel_count
                       ? rs_arena_printf(&plot->arena, "Memory in use: the fullest %zu of %zu",
                                         panel_count, devices)
                       : "Memory in use");
    rs_canvas_rectangle(plot->canvas, 440, 17, 10, 10, ALLOCATED);
    rs_canvas_text(plot->canvas, 455, 22, font, "allocated");
    rs_canvas_rectangle(plot->canvas, 520, 17, 10, 10, RESERVED);
    rs_canvas_text(plot->canvas, 535, 22, font, "reserved");
    rs_canvas_disc(plot->canvas, 602, 22, 3.5, PEAK);
    rs_canvas_text(plot->canvas, 611, 22, font, "peak");
    rs_canvas_disc(plot->canvas, 658, 22, 2, RS_INK);
    rs_canvas_text(plot->canvas, 666, 22, font, "a step's end");
}

enum rs_status rs_memory_plot(struct rs_picture picture, const struct rs_result *result,
                              struct rs_error *error)
{
    struct plot plot = {result, rs_result_find(result, "usage")};
    struct panel panels[PANELS_MAX];
    size_t count = 0;

    for (size_t row = 0; row < plot.usage->row_count && count < PANELS_MAX; count++) {
        panels[count] = panel_from(plot.usage, row);
        panels[count].top = TITLE_HEIGHT + (double)count * PANEL_HEIGHT + PANEL_HEAD;
        row = panels[count].end;
    }
    if (count == 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "%s is not written: the input has no allocated memory over time",
                       picture.path);

    enum rs_status status = rs_canvas_open_at(
        picture, WIDTH, TITLE_HEIGHT + (double)count * PANEL_HEIGHT, error, &plot.canvas);
    if (status != RS_OK)
        return status;
    draw_title(&plot, count);
    for (size_t i = 0; i < count; i++)
        draw_panel(&plot, &panels[i]);
    rs_arena_free(&plot.arena);
    return rs_canvas_close(plot.canvas, error);
}
