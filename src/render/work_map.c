/* render/work_map.c: lays the ranks out in a grid, and prints it on a terminal. */
#include "render/work_map.h"

#include "base/sort.h"
#include "base/units.h"
#include "render/terminal.h"

#include <inttypes.h>

enum {
    RANKS_A_ROW = 8,
    LABEL_WIDTH = 14,
    VALUE_WIDTH = 11,
    LINES_MAX = 32
};

/* The distinct values of a column, ascending, among the ranks whose work is known. */
static rs_keys values_of(const struct rs_table *table, const char *column)
{
    rs_keys values = {0};
    size_t kept = 0;

    for (size_t row = 0; row < table->row_count; row++)
        if (rs_table_get(table, row, "work_ns").number > 0)
            RS_PUSH(&values, (struct rs_key){rs_table_get(table, row, column).number});
    rs_keys_sort(&values);
    if (strcmp(column, "work_ns") == 0)
        return values;
    for (size_t i = 0; i < values.count; i++)
        if (kept == 0 || values.items[i].major != values.items[kept - 1].major)
            values.items[kept++] = values.items[i];
    values.count = kept;
    return values;
}

static size_t divide_up(size_t count, size_t by)
{
    return (count + by - 1) / by;
}

static size_t position_of(const rs_keys *values, int64_t value)
{
    return rs_keys_count_up_to(values, value, 0) - 1;
}

static void put_rank(struct rs_work_cell *cell, const struct rs_table *table, size_t row)
{
    cell->work_ns = rs_max(cell->work_ns, rs_table_get(table, row, "work_ns").number);
    cell->has_straggler |= rs_table_get(table, row, "straggler").number == 1;
}

static bool make_room(struct rs_work_map *map, size_t rows, size_t columns, struct rs_arena *arena)
{
    map->cells = RS_NEW(arena, struct rs_work_cell, rows * columns);
    map->row_labels = RS_NEW(arena, int64_t, rows);
    map->column_labels = RS_NEW(arena, int64_t, columns);
    if (!map->cells || !map->row_labels || !map->column_labels)
        return false;
    map->rows = rows;
    map->columns = columns;
    for (size_t i = 0; i < rows * columns; i++)
        map->cells[i].work_ns = RS_UNKNOWN;
    return true;
}

static void fill_by_stage(struct rs_work_map *map, const struct rs_table *table,
                          const rs_keys *stages, const rs_keys *replicas, size_t stages_a_row,
                          size_t replicas_a_column)
{
    map->is_binned =
        stages_a_row * replicas_a_column > 1 || table->row_count > stages->count * replicas->count;
    for (size_t i = 0; i < map->rows; i++)
        map->row_labels[i] = stages->items[i * stages_a_row].major;
    for (size_t i = 0; i < map->columns; i++)
        map->column_labels[i] = replicas->items[i * replicas_a_column].major;
    for (size_t row = 0; row < table->row_count; row++)
        if (rs_table_get(table, row, "work_ns").number > 0)
            put_rank(&map->cells[position_of(stages, rs_table_get(table, row, "stage").number) /
                                     stages_a_row * map->columns +
                                 position_of(replicas, rs_table_get(table, row, "replica").number) /
                                     replicas_a_column],
                     table, row);
}

static void fill_by_rank(struct rs_work_map *map, const struct rs_table *table,
                         const rs_keys *ranks, size_t ranks_a_cell)
{
    map->is_binned = ranks_a_cell > 1;
    for (size_t i = 0; i < map->rows; i++)
        map->row_labels[i] = ranks->items[i * map->columns * ranks_a_cell].major;
    for (size_t i = 0; i < map->columns; i++)
        map->column_labels[i] = ranks->items[i * ranks_a_cell].major - ranks->items[0].major;
    for (size_t row = 0; row < table->row_count; row++)
        if (rs_table_get(table, row, "work_ns").number > 0)
            put_rank(&map->cells[position_of(ranks, rs_table_get(table, row, "rank").number) /
                                 ranks_a_cell],
                     table, row);
}

struct rs_work_map rs_work_map_of(const struct rs_result *result, size_t most_rows,
                                  size_t most_columns, struct rs_arena *arena)
{
    const struct rs_table *table = rs_result_find(result, "stragglers");
    rs_keys stages = values_of(table, "stage"), replicas = values_of(table, "replica");
    rs_keys ranks = values_of(table, "rank"), works = values_of(table, "work_ns");
    struct rs_work_map map = {
        .is_per_step = rs_table_get(rs_result_find(result, "whatif"), 0, "steps").number > 0};

    arena->failed |= stages.failed || replicas.failed || ranks.failed || works.failed;
    if (!arena->failed && ranks.count > 1) {
        size_t stages_a_row = divide_up(stages.count, most_rows);
        size_t replicas_a_column = divide_up(replicas.count, most_columns), columns = RANKS_A_ROW;

        while (2 * columns <= most_columns &&
               ranks.count > columns * rs_max(RANKS_A_ROW, (int64_t)columns / 2))
            columns *= 2;
        columns = columns < ranks.count ? columns : ranks.count;

        size_t ranks_a_cell = divide_up(ranks.count, columns * most_rows);
        map.median_ns = works.items[(works.count - 1) / 2].major;
        map.is_by_stage =
            stages.count > 1 && stages.items[0].major >= 0 && replicas.items[0].major >= 0;
        if (map.is_by_stage && make_room(&map, divide_up(stages.count, stages_a_row),
                                         divide_up(replicas.count, replicas_a_column), arena))
            fill_by_stage(&map, table, &stages, &replicas, stages_a_row, replicas_a_column);
        if (!map.is_by_stage &&
            make_room(&map, divide_up(ranks.count, columns * ranks_a_cell), columns, arena))
            fill_by_rank(&map, table, &ranks, ranks_a_cell);
    }
    RS_VEC_FREE(&stages);
    RS_VEC_FREE(&replicas);
    RS_VEC_FREE(&ranks);
    RS_VEC_FREE(&works);
    return map;
}

const char *rs_work_map_title(const struct rs_work_map *map, struct rs_arena *arena)
{
    return rs_arena_printf(arena, "Own time%s, without waiting%s",
                           map->is_per_step ? " a step" : "",
                           map->is_binned ? "; each cell's slowest rank" : "");
}

const char *rs_work_map_row_label(const struct rs_work_map *map, size_t row, struct rs_arena *arena)
{
    return rs_arena_printf(arena, "%s %" PRId64, map->is_by_stage ? "stage" : "rank",
                           map->row_labels[row]);
}

/* Tenths above the median, up to 9. */
static int level_of(const struct rs_work_map *map, struct rs_work_cell cell)
{
    return cell.work_ns == RS_UNKNOWN
               ? 0
               : (int)fmin(fmax(round(10 * rs_work_map_excess(map, cell)), 0), 9);
}

static void put_cell(struct rs_output *out, const struct rs_work_map *map, struct rs_work_cell cell,
                     bool shows_values, bool colour)
{
    static const int shades[] = {0, 229, 222, 215, 215, 209, 209, 203, 203, 203};
    int level = level_of(map, cell);
    struct rs_human time = rs_human_time(cell.work_ns);

    if (shows_values)
        rs_put_repeated(out, " ", VALUE_WIDTH - 2 - strlen(time.text));
    if (colour && level > 0)
        rs_put_format(out, "\x1b[48;5;%d;38;5;16m", shades[level]);
    if (shows_values)
        rs_put_format(out, cell.has_straggler ? "[%s]" : " %s ", time.text);
    else
        rs_put_char(out, (char)(cell.work_ns == RS_UNKNOWN ? ' '
                                : level > 0                ? '0' + level
                                : cell.has_straggler       ? '+'
                                                           : '.'));
    if (colour && level > 0)
        rs_put(out, RS_PLAIN);
}

static void put_heading(struct rs_output *out, const struct rs_work_map *map, bool shows_values,
                        struct rs_arena *arena)
{
    const size_t labelled_every = 8;

    rs_put_format(out, "%-*s", LABEL_WIDTH, map->is_by_stage ? "replica" : "");
    for (size_t column = 0; column < map->columns; column += shows_values ? 1 : labelled_every) {
        const char *label = rs_arena_printf(arena, "%s%" PRId64, map->is_by_stage ? "" : "+",
                                            map->column_labels[column]);

        if (shows_values)
            rs_put_format(out, "%*s", VALUE_WIDTH - (column == 0), label);
        else
            rs_put_format(out, "%-*s",
                          column + labelled_every < map->columns ? (int)labelled_every : 0, label);
    }
    rs_put_char(out, '\n');
}

void rs_work_map_text(struct rs_output *out, const struct rs_result *result,
                      const struct rs_text_style *style)
{
    struct rs_arena arena = {0};
    size_t room = (size_t)rs_max((int64_t)style->width - LABEL_WIDTH, RANKS_A_ROW);
    struct rs_work_map map = rs_work_map_of(result, LINES_MAX, room, &arena);
    bool shows_values = map.columns * VALUE_WIDTH <= room;

    if (map.rows > 0) {
        rs_put_format(out, "\n%s%s%s%s\n", style->colour ? RS_BOLD : "",
                      rs_work_map_title(&map, &arena), shows_values ? " ([ ]: straggler)" : "",
                      style->colour ? RS_PLAIN : "");
        put_heading(out, &map, shows_values, &arena);
    }
    for (size_t row = 0; row < map.rows; row++) {
        rs_put_format(out, "%-*s", LABEL_WIDTH, rs_work_map_row_label(&map, row, &arena));
        for (size_t column = 0; column < map.columns; column++)
            put_cell(out, &map, map.cells[row * map.columns + column], shows_values, style->colour);
        rs_put_char(out, '\n');
    }
    if (map.rows > 0 && !shows_values)
        rs_put_format(out, "A digit is tenths above the median, %s; + is a straggler below that.\n",
                      rs_human_time(map.median_ns).text);
    rs_arena_free(&arena);
}
