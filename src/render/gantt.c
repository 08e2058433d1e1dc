/* render/gantt.c: a pipeline's step as rows of bars, and those as text. */
#include "render/gantt.h"

#include "base/units.h"
#include "render/terminal.h"

#include <ctype.h>
#include <inttypes.h>

static int64_t number(const struct rs_table *table, size_t row, const char *column)
{
    return rs_table_get(table, row, column).number;
}

static const char *title_of(const struct rs_result *result, const struct rs_table *table,
                            int64_t length_ns, struct rs_arena *arena)
{
    const char *step = number(table, 0, "step") == RS_UNKNOWN
                           ? "The whole trace"
                           : rs_arena_printf(arena, "Step %" PRId64, number(table, 0, "step"));

    if (number(rs_result_find(result, "schedule"), 0, "replicas") > 1)
        step = rs_arena_printf(arena, "%s of replica %" PRId64, step, number(table, 0, "replica"));
    return rs_arena_printf(arena, "%s: %s", step, rs_human_time(length_ns).text);
}

struct rs_gantt rs_gantt_of(const struct rs_result *result, struct rs_arena *arena)
{
    const struct rs_table *table = rs_result_find(result, "gantt");
    struct rs_gantt_bar *bars = RS_NEW(arena, struct rs_gantt_bar, table->row_count);
    struct rs_gantt gantt = {.rows = RS_NEW(arena, struct rs_gantt_row, table->row_count),
                             .length_ns = 1};
    int64_t first_chunk = RS_UNKNOWN;

    for (size_t i = 0; bars && gantt.rows && i < table->row_count; i++) {
        if (i == 0 || number(table, i, "rank") != number(table, i - 1, "rank")) {
            gantt.rows[gantt.count++] = (struct rs_gantt_row){
                rs_arena_printf(arena, "stage %" PRId64 ", rank %" PRId64,
                                number(table, i, "stage"), number(table, i, "rank")),
                &bars[i]};
            first_chunk = number(table, i, "chunk");
        }
        bars[i] = (struct rs_gantt_bar){
            rs_action_from_name(rs_bytes_of(rs_table_get(table, i, "action").text)),
            number(table, i, "microbatch"), number(table, i, "chunk") > first_chunk,
            number(table, i, "start_ns"), number(table, i, "end_ns")};
        gantt.rows[gantt.count - 1].count++;
        gantt.length_ns = rs_max(gantt.length_ns, bars[i].end_ns);
        gantt.actions |= 1u << bars[i].action;
        gantt.has_chunks |= bars[i].is_later_chunk;
    }
    if (gantt.count > 0)
        gantt.title = title_of(result, table, gantt.length_ns, arena);
    return gantt;
}

/* Blue, orange and green, each in two shades so that neighbouring microbatches stay apart. */
static const struct {
    char letter;
    int shades[2];
    const char *meaning;
} looks[] = {
    [RS_ACTION_FORWARD] = {'F', {75, 117}, "forward"},
    [RS_ACTION_BACKWARD] = {'B', {208, 215}, "backward"},
    [RS_ACTION_WEIGHT] = {'W', {36, 79}, "weights"},
    [RS_ACTION_OVERLAPPED] = {'X', {175, 182}, "both"},
};

static void put_cell(struct rs_output *out, const struct rs_gantt_bar *bar, bool colour)
{
    if (!bar) {
        rs_put(out, colour ? RS_PLAIN RS_DIM "." : ".");
        return;
    }

    bool is_odd = bar->microbatch != RS_UNKNOWN && bar->microbatch % 2;
    char letter = looks[bar->action].letter;

    if (colour)
        rs_put_format(out, "\x1b[0;38;5;16;48;5;%dm", looks[bar->action].shades[is_odd]);
    rs_put_char(out, (char)(is_odd ? tolower(letter) : letter));
}

/* Each cell shows the bar that covers most of it, or a dot if it is mostly empty. */
static void put_row(struct rs_output *out, const struct rs_gantt_row *row, double cell_ns,
                    size_t cells, bool colour)
{
    size_t first = 0;

    for (size_t cell = 0; cell < cells; cell++) {
        double from_ns = (double)cell * cell_ns, until_ns = from_ns + cell_ns, most_ns = 0,
               all_ns = 0;
        const struct rs_gantt_bar *best = NULL;

        while (first < row->count && (double)row->bars[first].end_ns <= from_ns)
            first++;
        for (size_t i = first; i < row->count && (double)row->bars[i].start_ns < until_ns; i++) {
            double covered_ns = fmin((double)row->bars[i].end_ns, until_ns) -
                                fmax((double)row->bars[i].start_ns, from_ns);

            all_ns += fmax(covered_ns, 0);
            best = covered_ns > most_ns ? &row->bars[i] : best;
            most_ns = fmax(most_ns, covered_ns);
        }
        put_cell(out, all_ns >= cell_ns / 2 ? best : NULL, colour);
    }
    rs_put(out, colour ? RS_PLAIN "\n" : "\n");
}

static void put_legend(struct rs_output *out, const struct rs_gantt *gantt, bool colour)
{
    for (enum rs_action action = 0; action < RS_COUNT(looks); action++) {
        if (!(gantt->actions & 1u << action))
            continue;
        put_cell(out, &(struct rs_gantt_bar){action, 0}, colour);
        rs_put_format(out, "%s %s  ", colour ? RS_PLAIN : "", looks[action].meaning);
    }
    rs_put(out, ". bubble  (odd microbatches in lower case)\n");
}

void rs_gantt_text(struct rs_output *out, const struct rs_result *result,
                   const struct rs_text_style *style)
{
    enum {
        ROWS_MAX = 32,
        CELLS_MIN = 20,
        CELLS_MAX = 240
    };
    struct rs_arena arena = {0};
    struct rs_gantt gantt = rs_gantt_of(result, &arena);
    size_t shown = gantt.count <= ROWS_MAX || style->top == 0 ? gantt.count : ROWS_MAX;
    int64_t label_width = 0;

    for (size_t i = 0; i < shown; i++)
        label_width = rs_max(label_width, (int64_t)strlen(gantt.rows[i].label));

    size_t cells =
        (size_t)rs_min(rs_max((int64_t)style->width - label_width - 2, CELLS_MIN), CELLS_MAX);
    if (gantt.count > 0)
        rs_put_format(out, style->colour ? "\n" RS_BOLD "%s" RS_PLAIN "\n" : "\n%s\n", gantt.title);
    for (size_t i = 0; i < shown; i++) {
        rs_put_format(out, "%-*s  ", (int)label_width, gantt.rows[i].label);
        put_row(out, &gantt.rows[i], (double)gantt.length_ns / (double)cells, cells, style->colour);
    }
    if (shown < gantt.count)
        rs_put_format(out, "... %zu more rows (--top 0 shows all)\n", gantt.count - shown);
    if (gantt.count > 0)
        put_legend(out, &gantt, style->colour);
    rs_arena_free(&arena);
}
