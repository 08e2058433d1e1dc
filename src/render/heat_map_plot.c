/* render/heat_map_plot.c: heat maps and the bar chart as a picture, one panel below the other. */
#include "render/canvas.h"
#include "render/heat_map.h"
#include "render/terminal.h"

enum {
    MARGIN = 18,
    HEADING = 44,
    AXIS_TITLE = 22,
    SIDE = 512, /* of a large map; a multiple of half a point a cell keeps pixels whole */
    CELL_MAX = 96,
    KEY_WIDTH = 110,
    BARS_HEIGHT = 240,
    LEGEND = 24,
    LABEL_CHARACTERS = 24,
    LABEL_SPACING = 12,
    UNKNOWN_COLOUR = 0xB4B4B4
};

static const struct rs_font label_font = {9, RS_INK};

struct panel {
    struct rs_canvas *canvas;
    struct rs_arena *arena;
    double left, top, width, height; /* of the area that holds the data */
    double label_width;
};

/* Along viridis, from a green that stands out from the paper down to its darkest. Lightness alone
 * gives the order, so it suits colour-blind readers and grey print. */
static uint32_t colour_at(double position)
{
    static const uint32_t stops[] = {0xB5DE2B, 0x6ECE58, 0x35B779, 0x1F9E89, 0x26828E,
                                     0x31688E, 0x3E4989, 0x482878, 0x440154};
    const size_t last = RS_COUNT(stops) - 1;
    size_t below = (size_t)fmin(position * (double)last, (double)last - 1);
    double weight = position * (double)last - (double)below;
    uint32_t colour = 0;

    for (int shift = 0; shift <= 16; shift += 8)
        colour |= (uint32_t)lround((stops[below] >> shift & 0xFF) * (1 - weight) +
                                   (stops[below + 1] >> shift & 0xFF) * weight)
                  << shift;
    return colour;
}

static bool is_unknown(int64_t value)
{
    return value < 0 || value == RS_OVERFLOW;
}

static uint32_t colour_of(struct rs_scale scale, int64_t value)
{
    if (value == 0 || is_unknown(value))
        return value == 0 ? RS_PAPER : UNKNOWN_COLOUR;
    return colour_at(rs_scale_position(scale, value));
}

static const char *fit_label(const char *label, struct rs_arena *arena)
{
    return rs_fit_text(rs_safe_text(label, "", arena), LABEL_CHARACTERS, true, arena);
}

/* The page's size is needed before there is a canvas to measure text with. */
static double width_of_labels(const char **labels, size_t count, struct rs_arena *arena)
{
    size_t most = 0;

    for (size_t i = 0; i < count; i++) {
        size_t width = rs_text_width(fit_label(labels[i], arena));

        most = width > most ? width : most;
    }
    return (double)most * label_font.size * 0.66 + 6;
}

static void draw_frame(struct rs_canvas *canvas, double x, double y, double width, double height)
{
    rs_canvas_line(canvas, x, y, x + width, y, RS_FAINT_INK);
    rs_canvas_line(canvas, x, y + height, x + width, y + height, RS_FAINT_INK);
    rs_canvas_line(canvas, x, y, x, y + height, RS_FAINT_INK);
    rs_canvas_line(canvas, x + width, y, x + width, y + height, RS_FAINT_INK);
}

static void draw_heading(const struct panel *panel, const char *title, const char *subtitle)
{
    rs_canvas_text(panel->canvas, MARGIN, panel->top - HEADING + 6,
                   (struct rs_font){12, RS_INK, .bold = true}, title);
    rs_canvas_text(panel->canvas, MARGIN, panel->top - HEADING + 23,
                   (struct rs_font){9, RS_FAINT_INK}, subtitle);
}

static size_t label_stride(double spacing)
{
    size_t stride = 1;

    while ((double)stride * spacing < LABEL_SPACING)
        stride *= 2;
    return stride;
}

/* The height that labels take below a panel: they turn upward where they would touch. */
static double height_of_labels(const struct panel *panel, size_t count)
{
    return panel->label_width > panel->width / (double)count ? panel->label_width + 4 : 18;
}

static void draw_labels_below(const struct panel *panel, const char **labels, size_t count,
                              const char *title)
{
    double spacing = panel->width / (double)count, bottom = panel->top + panel->height;
    struct rs_font font = label_font;

    font.upward = panel->label_width > spacing;
    font.anchor = font.upward ? RS_ANCHOR_END : RS_ANCHOR_MIDDLE;
    for (size_t i = 0; i < count; i += label_stride(spacing)) {
        double x = panel->left + ((double)i + 0.5) * spacing;

        rs_canvas_line(panel->canvas, x, bottom, x, bottom + 3, RS_FAINT_INK);
        rs_canvas_text(panel->canvas, x, bottom + (font.upward ? 6 : 11), font,
                       fit_label(labels[i], panel->arena));
    }
    rs_canvas_text(panel->canvas, panel->left + panel->width / 2,
                   bottom + height_of_labels(panel, count) + 10,
                   (struct rs_font){11, RS_INK, RS_ANCHOR_MIDDLE}, title);
}

static void draw_title_beside(const struct panel *panel, const char *title)
{
    rs_canvas_text(panel->canvas, MARGIN + 6, panel->top + panel->height / 2,
                   (struct rs_font){11, RS_INK, RS_ANCHOR_MIDDLE, .upward = true}, title);
}

static const char *unit_of(struct rs_scale scale)
{
    return scale.counts ? "transfers" : "bytes";
}

/* ---- Heat maps ---- */

static struct panel lay_out_map(const struct rs_heat_map *map, double top, struct rs_arena *arena)
{
    double cell = fmin(floor(2.0 * SIDE / (double)map->size) / 2, CELL_MAX);
    struct panel panel = {.arena = arena, .top = top + HEADING};

    panel.label_width = ceil(width_of_labels(map->labels, map->size, arena));
    panel.left = MARGIN + AXIS_TITLE + panel.label_width;
    panel.width = panel.height = fmax(cell, 0.5) * (double)map->size;
    return panel;
}

/* By the picture's rows and columns, from its top left. */
static int64_t value_at(const struct rs_heat_map *map, size_t row, size_t column)
{
    return map->has_source_across ? map->values[column * map->size + map->size - 1 - row]
                                  : map->values[row * map->size + column];
}

static void draw_cells(const struct panel *panel, const struct rs_heat_map *map)
{
    double cell = panel->width / (double)map->size;

    for (size_t row = 0; row < map->size; row++) {
        /* One rectangle for a run of one colour keeps vector files small. */
        for (size_t first = 0, end = 0; first < map->size; first = end) {
            uint32_t colour = colour_of(map->scale, value_at(map, row, first));

            while (end < map->size && colour_of(map->scale, value_at(map, row, end)) == colour)
                end++;
            if (colour != RS_PAPER)
                rs_canvas_rectangle(panel->canvas, panel->left + (double)first * cell,
                                    panel->top + (double)row * cell, (double)(end - first) * cell,
                                    cell, colour);
        }
    }
    for (size_t i = 1; i < map->size && cell >= 7; i++) {
        double x = panel->left + (double)i * cell, y = panel->top + (double)i * cell;

        rs_canvas_line(panel->canvas, x, panel->top, x, panel->top + panel->height, RS_GRID);
        rs_canvas_line(panel->canvas, panel->left, y, panel->left + panel->width, y, RS_GRID);
    }
    draw_frame(panel->canvas, panel->left, panel->top, panel->width, panel->height);
}

static void draw_values(const struct panel *panel, const struct rs_heat_map *map)
{
    double cell = panel->width / (double)map->size;
    struct rs_font font = {fmin(11, cell / 4.7), RS_INK, RS_ANCHOR_MIDDLE};

    for (size_t i = 0; i < map->size * map->size && font.size >= 6; i++) {
        size_t row = i / map->size, column = i % map->size;
        int64_t value = value_at(map, row, column);

        if (value == 0)
            continue;
        font.colour =
            !is_unknown(value) && rs_scale_position(map->scale, value) > 0.4 ? RS_PAPER : 0;
        rs_canvas_text(panel->canvas, panel->left + ((double)column + 0.5) * cell,
                       panel->top + ((double)row + 0.5) * cell, font,
                       rs_scale_text(map->scale, value).text);
    }
}

static void draw_swatch(const struct panel *panel, double x, double y, uint32_t colour,
                        const char *meaning)
{
    rs_canvas_rectangle(panel->canvas, x, y - 5, 14, 10, colour);
    draw_frame(panel->canvas, x, y - 5, 14, 10);
    rs_canvas_text(panel->canvas, x + 20, y, label_font, meaning);
}

static void draw_colour_bar(const struct panel *panel, const struct rs_heat_map *map)
{
    double x = panel->left + panel->width + 18, height = fmax(panel->height - 40, 60);
    double bottom = panel->top + height, last_label = INFINITY;
    bool has_unknown = false;

    /* Each strip covers the lower edge of the one before, so that no seams show. */
    for (int strip = 0; strip < height; strip++)
        rs_canvas_rectangle(panel->canvas, x, panel->top + strip, 14, fmin(2, height - strip),
                            colour_at(1 - strip / height));
    for (int64_t tick = map->scale.low; tick != RS_UNKNOWN;
         tick = rs_scale_next_tick(map->scale, tick)) {
        double y = bottom - height * rs_scale_position(map->scale, tick);

        rs_canvas_line(panel->canvas, x + 14, y, x + 17, y, RS_FAINT_INK);
        if (last_label - y < LABEL_SPACING)
            continue;
        rs_canvas_text(panel->canvas, x + 20, y, label_font,
                       tick ? rs_scale_text(map->scale, tick).text : "above 0");
        last_label = y;
    }
    for (size_t i = 0; i < map->size * map->size; i++)
        has_unknown |= is_unknown(map->values[i]);
    draw_swatch(panel, x, bottom + 19, RS_PAPER, "none seen");
    if (has_unknown)
        draw_swatch(panel, x, bottom + 35, UNKNOWN_COLOUR, "not stated");
}

static const char *axis_title(const struct panel *panel, const struct rs_heat_map *map,
                              bool is_source)
{
    const char *role = is_source ? "source" : "destination";

    return map->axis ? rs_arena_printf(panel->arena, "%s %s", role, map->axis) : role;
}

static void draw_map(const struct panel *panel, const struct rs_heat_map *map)
{
    double cell = panel->width / (double)map->size;
    const char *subtitle = map->scale.is_log ? "Logarithmic scale." : "Linear scale.";

    if (map->ends_a_line > 1)
        subtitle = rs_arena_printf(panel->arena, "%s A cell sums %zu x %zu links.", subtitle,
                                   map->ends_a_line, map->ends_a_line);
    if (map->is_estimated)
        subtitle = rs_arena_printf(panel->arena, "%s Some cells are estimates.", subtitle);
    draw_heading(panel, map->title, subtitle);
    draw_cells(panel, map);
    draw_values(panel, map);
    for (size_t line = 0; line < map->size; line += label_stride(cell)) {
        size_t row = map->has_source_across ? map->size - 1 - line : line;
        double y = panel->top + ((double)row + 0.5) * cell;

        rs_canvas_line(panel->canvas, panel->left - 3, y, panel->left, y, RS_FAINT_INK);
        rs_canvas_text(panel->canvas, panel->left - 6, y,
                       (struct rs_font){label_font.size, RS_INK, RS_ANCHOR_END},
                       fit_label(map->labels[line], panel->arena));
    }
    draw_title_beside(panel, axis_title(panel, map, !map->has_source_across));
    draw_labels_below(panel, map->labels, map->size,
                      axis_title(panel, map, map->has_source_across));
    draw_colour_bar(panel, map);
}

/* ---- Bars ---- */

static struct panel lay_out_bars(const struct rs_bar_chart *bars, double top,
                                 struct rs_arena *arena)
{
    return (struct panel){
        .arena = arena,
        .left = MARGIN + AXIS_TITLE + 46,
        .top = top + LEGEND + HEADING,
        .width = SIDE,
        .height = BARS_HEIGHT,
        .label_width = width_of_labels(bars->labels, bars->size, arena),
    };
}

static void draw_bars(const struct panel *panel, const struct rs_bar_chart *bars)
{
    /* From the Okabe-Ito palette: a hue for each memory, pale for writes. */
    static const struct {
        uint32_t colour;
        const char *meaning;
    } series[RS_BAR_SERIES] = {{0x0072B2, "zero-copy read"},
                               {0x9CD1F1, "zero-copy write"},
                               {0xD55E00, "system-memory read"},
                               {0xF5C36B, "system-memory write"}};
    struct rs_scale scale = bars->scale;
    struct panel heading = *panel;
    double bottom = panel->top + panel->height, group = panel->width / (double)bars->size;
    double width = fmin(group / (RS_BAR_SERIES + 1), 44), x = panel->left;
    const char *subtitle = scale.is_log ? "Logarithmic scale." : "Linear scale.";

    /* The smallest bar needs a length. */
    if (scale.is_log && scale.low >= 10)
        scale.low /= 10;
    if (bars->ends_a_group > 1)
        subtitle = rs_arena_printf(panel->arena, "%s A group sums %zu GPUs.", subtitle,
                                   bars->ends_a_group);
    heading.top -= LEGEND;
    draw_heading(&heading, "Accesses to other GPUs' memory and to system memory", subtitle);
    for (int64_t tick = scale.low; tick != RS_UNKNOWN; tick = rs_scale_next_tick(scale, tick)) {
        double y = bottom - panel->height * rs_scale_position(scale, tick);

        rs_canvas_line(panel->canvas, panel->left, y, panel->left + panel->width, y, RS_GRID);
        rs_canvas_text(panel->canvas, panel->left - 6, y,
                       (struct rs_font){label_font.size, RS_INK, RS_ANCHOR_END},
                       rs_scale_text(scale, tick).text);
    }
    for (size_t i = 0; i < bars->size * RS_BAR_SERIES; i++) {
        size_t label = i / RS_BAR_SERIES, own = i % RS_BAR_SERIES;
        int64_t value = bars->values[i];
        double left = panel->left + ((double)label + 0.5) * group + ((double)own - 2) * width;
        double height = value == 0 || is_unknown(value)
                            ? 0
                            : fmax(panel->height * rs_scale_position(scale, value), 1.5);

        rs_canvas_rectangle(panel->canvas, left, bottom - height, width, height,
                            series[own].colour);
        if (width >= 24)
            rs_canvas_text(panel->canvas, left + width / 2, bottom - height - 6,
                           (struct rs_font){fmin(8, width / 4.4), RS_INK, RS_ANCHOR_MIDDLE},
                           rs_scale_text(scale, value).text);
    }
    for (size_t i = 0; i < RS_BAR_SERIES; i++) {
        draw_swatch(panel, x, panel->top - LEGEND, series[i].colour, series[i].meaning);
        x += 36 + rs_canvas_text_width(panel->canvas, label_font, series[i].meaning);
    }
    rs_canvas_line(panel->canvas, panel->left, bottom, panel->left + panel->width, bottom,
                   RS_FAINT_INK);
    draw_title_beside(panel, unit_of(scale));
    draw_labels_below(panel, bars->labels, bars->size, "GPU");
}

/* ---- The page ---- */

static double bottom_of(const struct panel *panel, size_t labels)
{
    return ceil(panel->top + panel->height + height_of_labels(panel, labels) + AXIS_TITLE + MARGIN);
}

enum rs_status rs_traffic_plot(const char *path, const struct rs_traffic_figure *figure,
                               struct rs_error *error)
{
    struct rs_arena arena = {0};
    struct panel maps[RS_HEAT_MAPS_MAX] = {0}, bars = {0};
    struct rs_canvas *canvas = NULL;
    double width = 400, height = MARGIN;

    for (size_t i = 0; i < figure->map_count; i++) {
        maps[i] = lay_out_map(&figure->maps[i], height, &arena);
        height = bottom_of(&maps[i], figure->maps[i].size);
        width = fmax(width, maps[i].left + maps[i].width + KEY_WIDTH);
        width = fmax(width, 2 * MARGIN + 7.5 * (double)strlen(figure->maps[i].title));
    }
    if (figure->bars.size > 0) {
        bars = lay_out_bars(&figure->bars, height, &arena);
        height = bottom_of(&bars, figure->bars.size);
        width = fmax(width, bars.left + bars.width + 2 * MARGIN);
    }

    enum rs_status status = rs_canvas_open(path, width, height, error, &canvas);
    if (status == RS_OK) {
        for (size_t i = 0; i < figure->map_count; i++) {
            maps[i].canvas = canvas;
            draw_map(&maps[i], &figure->maps[i]);
        }
        bars.canvas = canvas;
        if (figure->bars.size > 0)
            draw_bars(&bars, &figure->bars);
        status = rs_canvas_close(canvas, error);
    }
    rs_arena_free(&arena);
    return status;
}
