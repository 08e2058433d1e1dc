/* render/work_map_plot.c: the map of own time as a picture. */
#include "base/units.h"
#include "render/canvas.h"
#include "render/work_map.h"

#include <inttypes.h>

enum {
    MARGIN = 16,
    LABELS = 72,
    HEADING = 70,
    LEGEND = 58,
    LEGEND_WIDTH = 240,
    LINES_MAX = 128
};

struct frame {
    struct rs_canvas *canvas;
    const struct rs_work_map *map;
    double cell_width, cell_height;
    double range; /* the excess that gets the deepest colour */
    struct rs_arena *arena;
};

/* Blue below the median and orange above, which colour-blind readers can tell apart. */
static uint32_t colour_at(double position)
{
    const uint32_t neutral = 0xF2F2F2, deepest = position < 0 ? 0x56A0D3 : 0xE8701A;
    uint32_t colour = 0;

    for (int shift = 0; shift < 24; shift += 8) {
        double from = neutral >> shift & 0xFF, to = deepest >> shift & 0xFF;

        colour |= (uint32_t)lround(from + (to - from) * fmin(fabs(position), 1)) << shift;
    }
    return colour;
}

static void draw_cell(const struct frame *frame, size_t row, size_t column)
{
    struct rs_work_cell cell = frame->map->cells[row * frame->map->columns + column];
    double width = frame->cell_width, height = frame->cell_height;
    double x = MARGIN + LABELS + width * (double)column, y = HEADING + height * (double)row;
    double edge =
        fmin(cell.has_straggler ? 2 : 0.75, fmin(width, height) / (cell.has_straggler ? 5 : 12));
    struct rs_font font = {10, RS_INK, RS_ANCHOR_MIDDLE, cell.has_straggler};

    if (cell.work_ns == RS_UNKNOWN)
        return;
    if (cell.has_straggler)
        rs_canvas_rectangle(frame->canvas, x, y, width, height, RS_INK);
    rs_canvas_rectangle(frame->canvas, x + edge, y + edge, width - 2 * edge, height - 2 * edge,
                        colour_at(rs_work_map_excess(frame->map, cell) / frame->range));
    if (width >= 48 && height >= 14)
        rs_canvas_text(frame->canvas, x + width / 2, y + height / 2, font,
                       rs_human_time(cell.work_ns).text);
}

static void draw_labels(const struct frame *frame)
{
    const struct rs_work_map *map = frame->map;
    struct rs_font font = {10, RS_FAINT_INK, RS_ANCHOR_END};

    rs_canvas_text(frame->canvas, MARGIN, MARGIN + 6, (struct rs_font){13, RS_INK, .bold = true},
                   rs_work_map_title(map, frame->arena));
    rs_canvas_text(frame->canvas, MARGIN + LABELS - 6, HEADING - 10, font,
                   map->is_by_stage ? "replica" : "");
    for (size_t row = 0; row < map->rows; row += (size_t)ceil(13 / frame->cell_height))
        rs_canvas_text(frame->canvas, MARGIN + LABELS - 6,
                       HEADING + frame->cell_height * ((double)row + 0.5), font,
                       rs_work_map_row_label(map, row, frame->arena));
    font.anchor = RS_ANCHOR_MIDDLE;
    for (size_t column = 0; column < map->columns; column += (size_t)ceil(40 / frame->cell_width))
        rs_canvas_text(frame->canvas, MARGIN + LABELS + frame->cell_width * ((double)column + 0.5),
                       HEADING - 10, font,
                       rs_arena_printf(frame->arena, "%s%" PRId64, map->is_by_stage ? "" : "+",
                                       map->column_labels[column]));
    rs_canvas_text(frame->canvas, MARGIN, MARGIN + 24, (struct rs_font){10, RS_FAINT_INK},
                   "Stragglers have a black frame.");
}

static void draw_legend(const struct frame *frame, double top)
{
    const double steps = 48, left = MARGIN + LABELS;
    /* No time is more than all of the median below it. */
    double lowest = -fmin(frame->range, 1);

    for (int step = 0; step < (int)steps; step++)
        rs_canvas_rectangle(
            frame->canvas, left + LEGEND_WIDTH * step / steps, top, LEGEND_WIDTH / steps + 0.5, 10,
            colour_at((lowest + (frame->range - lowest) * (step + 0.5) / steps) / frame->range));
    for (int end = 0; end < 2; end++)
        rs_canvas_text(
            frame->canvas, left + (end ? LEGEND_WIDTH + 6 : -6), top + 5,
            (struct rs_font){10, RS_FAINT_INK, end ? RS_ANCHOR_START : RS_ANCHOR_END},
            rs_arena_printf(frame->arena, "%+.0f%%", 100 * (end ? frame->range : lowest)));
    rs_canvas_text(
        frame->canvas, left + LEGEND_WIDTH * -lowest / (frame->range - lowest), top + 20,
        (struct rs_font){10, RS_FAINT_INK, RS_ANCHOR_MIDDLE},
        rs_arena_printf(frame->arena, "median %s", rs_human_time(frame->map->median_ns).text));
}

static enum rs_status draw(const char *path, const struct rs_work_map *map, struct rs_arena *arena,
                           struct rs_error *error)
{
    struct frame frame = {
        NULL, map,  fmin(72, 900.0 / (double)map->columns), fmin(30, 600.0 / (double)map->rows),
        0.2,  arena};
    double bottom = HEADING + frame.cell_height * (double)map->rows;
    enum rs_status status = rs_canvas_open(
        path, fmax(2 * MARGIN + LABELS + frame.cell_width * (double)map->columns, 440),
        bottom + LEGEND, error, &frame.canvas);

    if (status != RS_OK)
        return status;
    for (size_t i = 0; i < map->rows * map->columns; i++)
        if (map->cells[i].work_ns != RS_UNKNOWN)
            frame.range = fmax(frame.range, ceil(10 * rs_work_map_excess(map, map->cells[i])) / 10);
    for (size_t i = 0; i < map->rows * map->columns; i++)
        draw_cell(&frame, i / map->columns, i % map->columns);
    draw_labels(&frame);
    draw_legend(&frame, bottom + MARGIN);
    return rs_canvas_close(frame.canvas, error);
}

enum rs_status rs_work_map_plot(const char *path, const struct rs_result *result,
                                struct rs_error *error)
{
    struct rs_arena arena = {0};
    struct rs_work_map map = rs_work_map_of(result, LINES_MAX, LINES_MAX, &arena);
    enum rs_status status =
        arena.failed    ? rs_fail_memory(error)
        : map.rows == 0 ? rs_fail(error, RS_BAD_INPUT,
                                  "%s is not written: there are no two ranks to compare", path)
                        : draw(path, &map, &arena, error);

    rs_arena_free(&arena);
    return status;
}
