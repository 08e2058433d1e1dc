/* render/gantt_plot.c: a pipeline's step as a picture. */
#include "base/units.h"
#include "render/canvas.h"
#include "render/gantt.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MARGIN = 16,
    LABELS = 112,
    LINE = 16,
    AXIS = 30,
    LEGEND = 22,
    BAND_WIDTH_MAX = 1400,
    BANDS_HEIGHT_MAX = 960,
    ROW_HEIGHT_MAX = 28,
    LEGIBLE_ROW = 14,
    BUBBLE_COLOUR = 0xEEEEEE
};

/* From the Okabe-Ito palette, which colour-blind readers can tell apart; pale for later chunks. */
static const struct {
    uint32_t colours[2];
    const char *meaning;
} looks[] = {
    [RS_ACTION_FORWARD] = {{0x0072B2, 0x9CD1F1}, "forward"},
    [RS_ACTION_BACKWARD] = {{0xD55E00, 0xF5C36B}, "backward"},
    [RS_ACTION_WEIGHT] = {{0x009E73, 0x8FDCC4}, "weight gradient"},
    [RS_ACTION_OVERLAPPED] = {{0xB0558A, 0xE3B5CF}, "forward and backward"},
};

/* A step too long for one line is drawn in several bands, one below the other. */
struct frame {
    struct rs_canvas *canvas;
    const struct rs_gantt *gantt;
    double left, top, width, row_height;
    int64_t from_ns, band_ns;
};

static double x_of(const struct frame *frame, int64_t time_ns)
{
    double share = (double)(time_ns - frame->from_ns) / (double)frame->band_ns;

    return frame->left + frame->width * fmin(fmax(share, 0), 1);
}

static void draw_bar(const struct frame *frame, const struct rs_gantt_bar *bar, double top,
                     double height)
{
    double left = x_of(frame, bar->start_ns), width = x_of(frame, bar->end_ns) - left;
    double gap = fmin(0.6, width / 5);
    struct rs_font font = {fmin(9, height - 2), bar->is_later_chunk ? RS_INK : RS_PAPER,
                           RS_ANCHOR_MIDDLE};
    char label[24];

    if (width <= 0)
        return;
    rs_canvas_rectangle(frame->canvas, left + gap / 2, top, width - gap, height,
                        looks[bar->action].colours[bar->is_later_chunk]);
    if (bar->microbatch == RS_UNKNOWN || font.size < 5)
        return;
    snprintf(label, sizeof label, "%" PRId64, bar->microbatch);
    /* A number that does not fit across a narrow bar may fit along it. */
    if (rs_canvas_text_width(frame->canvas, font, label) > width - 1) {
        font.size = fmin(font.size, width * 1.15);
        font.upward = label[1] != '\0';
    }
    if (font.size >= 4)
        rs_canvas_text(frame->canvas, left + width / 2, top + height / 2, font, label);
}

static void draw_rows(const struct frame *frame)
{
    size_t label_every = (size_t)ceil(11 / frame->row_height);

    for (size_t i = 0; i < frame->gantt->count; i++) {
        const struct rs_gantt_row *row = &frame->gantt->rows[i];
        double top = frame->top + (double)i * frame->row_height, height = frame->row_height * 0.86;

        rs_canvas_rectangle(frame->canvas, frame->left, top, frame->width, height, BUBBLE_COLOUR);
        if (i % label_every == 0)
            rs_canvas_text(frame->canvas, frame->left - 6, top + height / 2,
                           (struct rs_font){9, RS_INK, RS_ANCHOR_END}, row->label);
        for (size_t bar = 0; bar < row->count; bar++)
            draw_bar(frame, &row->bars[bar], top, height);
    }
}

static void draw_axis(const struct frame *frame, double y)
{
    int64_t step_ns = rs_tick_step(frame->band_ns, 10);

    rs_canvas_line(frame->canvas, frame->left, y, frame->left + frame->width, y, RS_FAINT_INK);
    for (int64_t tick = (frame->from_ns + step_ns - 1) / step_ns;
         tick <= (frame->from_ns + frame->band_ns) / step_ns; tick++) {
        double x = x_of(frame, tick * step_ns);

        rs_canvas_line(frame->canvas, x, y, x, y + 4, RS_FAINT_INK);
        rs_canvas_text(frame->canvas, x, y + 12,
                       (struct rs_font){9, RS_FAINT_INK, RS_ANCHOR_MIDDLE},
                       rs_human_time(tick * step_ns).text);
    }
}

static double draw_key(const struct frame *frame, double x, double y, uint32_t colour,
                       const char *text)
{
    struct rs_font font = {9, RS_INK};

    rs_canvas_rectangle(frame->canvas, x, y - 5, 14, 10, colour);
    rs_canvas_text(frame->canvas, x + 19, y, font, text);
    return x + 35 + rs_canvas_text_width(frame->canvas, font, text);
}

static void draw_legend(const struct frame *frame, double y)
{
    double x = frame->left;

    for (enum rs_action action = 0; action < RS_COUNT(looks); action++)
        if (frame->gantt->actions & 1u << action)
            x = draw_key(frame, x, y, looks[action].colours[0], looks[action].meaning);
    x = draw_key(frame, x, y, BUBBLE_COLOUR, "bubble");
    rs_canvas_text(frame->canvas, x, y, (struct rs_font){9, RS_FAINT_INK},
                   frame->gantt->has_chunks
                       ? "Numbers are microbatches; pale bars are a rank's later virtual stages."
                       : "Numbers are microbatches.");
}

/* Wide enough for a number on nine bars in ten, within reason. */
static double width_for(const struct rs_gantt *gantt)
{
    enum {
        NARROWEST = 800,
        WIDEST = 4000,
        LEGIBLE_BAR = 6
    };
    int width = NARROWEST;

    for (; width < WIDEST; width += 200) {
        size_t bars = 0, narrow = 0;

        for (const struct rs_gantt_row *row = gantt->rows; row < gantt->rows + gantt->count; row++)
            for (size_t i = 0; i < row->count; i++, bars++)
                narrow += row->bars[i].microbatch != RS_UNKNOWN &&
                          width * rs_ratio(row->bars[i].end_ns - row->bars[i].start_ns,
                                           gantt->length_ns) <
                              LEGIBLE_BAR;
        if (narrow * 10 <= bars)
            break;
    }
    return width;
}

enum rs_status rs_gantt_plot(const char *path, const struct rs_result *result,
                             struct rs_error *error)
{
    const struct rs_messages *lines = &result->headlines;
    struct rs_arena arena = {0};
    struct rs_gantt gantt = rs_gantt_of(result, &arena);
    struct frame frame = {.gantt = &gantt, .left = MARGIN + LABELS};

    frame.top = MARGIN + LINE * (double)(lines->list.count + 2);
    double wanted_width = width_for(&gantt), rows = fmax((double)gantt.count, 1);
    int bands = (int)fmax(
        fmin(ceil(wanted_width / BAND_WIDTH_MAX), BANDS_HEIGHT_MAX / (rows * LEGIBLE_ROW + AXIS)),
        1);
    frame.width = fmin(wanted_width / bands, BAND_WIDTH_MAX);
    frame.row_height = fmin(((double)BANDS_HEIGHT_MAX / bands - AXIS) / rows, ROW_HEIGHT_MAX);
    frame.band_ns = (gantt.length_ns + bands - 1) / bands;

    double band_height = frame.row_height * rows + AXIS, bottom = frame.top + bands * band_height;
    enum rs_status status = arena.failed
                                ? rs_fail_memory(error)
                                : rs_canvas_open(path, frame.left + frame.width + 2 * MARGIN,
                                                 bottom + LEGEND, error, &frame.canvas);
    if (status == RS_OK) {
        rs_canvas_text(frame.canvas, frame.left, MARGIN + 4,
                       (struct rs_font){13, RS_INK, .bold = true}, gantt.title);
        for (size_t i = 0; i < lines->list.count; i++)
            rs_canvas_text(frame.canvas, frame.left, MARGIN + 8 + LINE * (double)(i + 1),
                           (struct rs_font){10, RS_FAINT_INK}, lines->list.items[i].text);
        for (int band = 0; band < bands; band++) {
            draw_rows(&frame);
            draw_axis(&frame, frame.top + band_height - AXIS);
            frame.top += band_height;
            frame.from_ns += frame.band_ns;
        }
        draw_legend(&frame, bottom + 4);
        status = rs_canvas_close(frame.canvas, error);
    }
    rs_arena_free(&arena);
    return status;
}
