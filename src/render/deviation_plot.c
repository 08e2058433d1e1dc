/* render/deviation_plot.c: a panel for each counter, with a bar for each device. */
#include "render/deviation_plot.h"

#include "render/canvas.h"
#include "render/terminal.h"

#include <inttypes.h>

enum {
    PANELS_MAX = 6,
    BARS_MAX = 32,
    WIDTH = 720,
    MARGIN = 20,
    TITLE_HEIGHT = 58,
    LEFT = 150,
    RIGHT = 510,
    BAR_PITCH = 20,
    BAR_HEIGHT = 12,
    PANEL_HEAD = 24,
    PANEL_FOOT = 32
};

struct bar {
    size_t row;
    int gravity;
    double lowest, highest; /* in per cent */
};

struct panel {
    const char *counter;
    struct bar bars[BARS_MAX];
    size_t count, left_out;
    int gravity;
};

struct plot {
    const struct rs_table *table;
    struct panel panels[PANELS_MAX];
    size_t count, left_out;
    bool names_ranks;
    struct rs_canvas *canvas;
    struct rs_arena arena;
};

static const struct {
    const char *verdict;
    uint32_t colour;
} styles[] = {
    {"unchecked", 0x888888}, {"exact", 0x009E73}, {"explained", 0x0072B2}, {"anomalous", 0xD55E00}};

static struct bar bar_of(const struct rs_table *table, size_t row)
{
    struct bar bar = {row, 0, 100 * rs_table_get(table, row, "lowest").real,
                      100 * rs_table_get(table, row, "highest").real};

    for (int i = 0; i < (int)RS_COUNT(styles); i++)
        if (strcmp(rs_table_get(table, row, "verdict").text, styles[i].verdict) == 0)
            bar.gravity = i;
    return bar;
}

/* In a full panel, a bar takes the place of the last one that is less grave. */
static void add_bar(struct panel *panel, struct bar bar)
{
    panel->gravity = bar.gravity > panel->gravity ? bar.gravity : panel->gravity;
    if (panel->count == BARS_MAX) {
        size_t mildest = 0;

        panel->left_out++;
        for (size_t i = 0; i < BARS_MAX; i++)
            mildest = panel->bars[i].gravity <= panel->bars[mildest].gravity ? i : mildest;
        if (panel->bars[mildest].gravity >= bar.gravity)
            return;
        memmove(&panel->bars[mildest], &panel->bars[mildest + 1],
                (--panel->count - mildest) * sizeof bar);
    }
    panel->bars[panel->count++] = bar;
}

static void choose_panels(struct plot *plot)
{
    const struct rs_table *table = plot->table;

    for (int gravity = (int)RS_COUNT(styles) - 1; gravity >= 0; gravity--) {
        for (size_t row = 0; row < table->row_count;) {
            struct panel panel = {rs_table_get(table, row, "counter").text};

            for (; row < table->row_count &&
                   rs_table_get(table, row, "counter").text == panel.counter;
                 row++) {
                add_bar(&panel, bar_of(table, row));
                plot->names_ranks |= rs_table_get(table, row, "rank").number !=
                                     rs_table_get(table, 0, "rank").number;
            }
            if (panel.gravity == gravity && plot->count < PANELS_MAX)
                plot->panels[plot->count++] = panel;
            else
                plot->left_out += panel.gravity == gravity;
        }
    }
}

static double height_of(const struct panel *panel)
{
    return PANEL_HEAD + (double)panel->count * BAR_PITCH + PANEL_FOOT;
}

/* The least of 1, 2 or 5 times a power of ten that holds every bar. */
static double reach_of(const struct panel *panel)
{
    double furthest = 0;

    for (size_t i = 0; i < panel->count; i++)
        furthest = fmax(furthest, fmax(fabs(panel->bars[i].lowest), fabs(panel->bars[i].highest)));
    if (furthest == 0)
        return 1;

    double unit = pow(10, floor(log10(furthest))), leading = furthest / unit;
    return unit * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

/* Three digits, without an exponent or zeros at the end. */
static const char *per_cent(struct plot *plot, double value)
{
    if (value == 0)
        return "0";

    int decimals = (int)fmax(0, fmin(20, 2 - floor(log10(fabs(value)))));
    const char *digits = rs_arena_printf(&plot->arena, "%+.*f", decimals, value);
    size_t size = strlen(digits);

    while (decimals > 0 && size > 0 && digits[size - 1] == '0')
        size--;
    size -= size > 0 && digits[size - 1] == '.';
    return rs_arena_printf(&plot->arena, "%.*s%%", (int)size, digits);
}

static const char *device_of(struct plot *plot, size_t row)
{
    int64_t rank = rs_table_get(plot->table, row, "rank").number;
    int64_t device = rs_table_get(plot->table, row, "device").number;

    if (device == RS_UNKNOWN)
        return rs_arena_printf(&plot->arena, "rank %" PRId64, rank);
    if (!plot->names_ranks)
        return rs_arena_printf(&plot->arena, "device %" PRId64, device);
    return rs_arena_printf(&plot->arena, "rank %" PRId64 ", device %" PRId64, rank, device);
}

static void draw_bar(struct plot *plot, const struct bar *bar, double y, double scale)
{
    double middle = (LEFT + RIGHT) / 2.0;
    double from = middle + fmin(bar->lowest, 0) * scale,
           to = middle + fmax(bar->highest, 0) * scale;
    uint32_t colour = styles[bar->gravity].colour;
    const char *range = bar->lowest == bar->highest
                            ? per_cent(plot, bar->highest)
                            : rs_arena_printf(&plot->arena, "%s to %s", per_cent(plot, bar->lowest),
                                              per_cent(plot, bar->highest));

    rs_canvas_rectangle(plot->canvas, from - 1.5, y - BAR_HEIGHT / 2.0, to - from + 3, BAR_HEIGHT,
                        colour);
    rs_canvas_text(plot->canvas, LEFT - 10, y, (struct rs_font){10, RS_INK, RS_ANCHOR_END},
                   device_of(plot, bar->row));
    rs_canvas_text(plot->canvas, RIGHT + 12, y, (struct rs_font){10, colour},
                   rs_arena_printf(&plot->arena, "%s, %s", range, styles[bar->gravity].verdict));
}

static void draw_panel(struct plot *plot, const struct panel *panel, double top)
{
    double reach = reach_of(panel), scale = (RIGHT - LEFT) / (2 * reach);
    double first = top + PANEL_HEAD, bottom = first + (double)panel->count * BAR_PITCH;
    const char *title =
        rs_fit_text(rs_safe_text(panel->counter, "", &plot->arena), 60, false, &plot->arena);

    if (panel->left_out > 0)
        title = rs_arena_printf(&plot->arena, "%s (the worst %zu of %zu devices)", title,
                                panel->count, panel->count + panel->left_out);
    rs_canvas_text(plot->canvas, MARGIN, top + 10, (struct rs_font){11, RS_INK, .bold = true},
                   title);
    for (int tick = -2; tick <= 2; tick++) {
        double x = (LEFT + RIGHT) / 2.0 + tick * reach / 2 * scale;

        rs_canvas_line(plot->canvas, x, first, x, bottom, tick ? RS_GRID : RS_FAINT_INK);
        rs_canvas_text(plot->canvas, x, bottom + 10,
                       (struct rs_font){9, RS_FAINT_INK, RS_ANCHOR_MIDDLE},
                       per_cent(plot, tick * reach / 2));
    }
    for (size_t i = 0; i < panel->count; i++)
        draw_bar(plot, &panel->bars[i], first + ((double)i + 0.5) * BAR_PITCH, scale);
}

enum rs_status rs_deviation_plot(const char *path, const struct rs_table *deviations,
                                 struct rs_error *error)
{
    struct plot plot = {deviations};
    double height = TITLE_HEIGHT, top = TITLE_HEIGHT;

    choose_panels(&plot);
    for (size_t i = 0; i < plot.count; i++)
        height += height_of(&plot.panels[i]);

    enum rs_status status =
        rs_canvas_open(path, WIDTH, height + (plot.left_out ? MARGIN : 0), error, &plot.canvas);
    if (status != RS_OK)
        return status;
    rs_canvas_text(plot.canvas, MARGIN, 22, (struct rs_font){14, RS_INK, .bold = true},
                   "Deviation from the expected count");
    rs_canvas_text(
        plot.canvas, MARGIN, 41, (struct rs_font){10, RS_FAINT_INK},
        "Bars run from 0 to a device's furthest dispatches. Each counter has its own scale.");
    for (size_t i = 0; i < plot.count; i++) {
        draw_panel(&plot, &plot.panels[i], top);
        top += height_of(&plot.panels[i]);
    }
    if (plot.left_out > 0)
        rs_canvas_text(plot.canvas, MARGIN, top + 4, (struct rs_font){10, RS_FAINT_INK},
                       rs_arena_printf(&plot.arena, "%zu more, none worse; choose with --counter",
                                       plot.left_out));
    rs_arena_free(&plot.arena);
    return rs_canvas_close(plot.canvas, error);
}
