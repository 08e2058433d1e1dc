/* render/heat_map_text.c: heat maps on a terminal. Each cell shows its value or, where there is no
 * room for that, its level as a digit, so that the map reads without colour too. */
#include "render/heat_map.h"
#include "render/terminal.h"

enum {
    LINES_MAX = 32,
    LABEL_WIDTH_MAX = 20,
    VALUE_WIDTH = 7,
    DIGIT_WIDTH = 2,
    LEVELS = 9
};

struct sheet {
    struct rs_output *out;
    const struct rs_text_style *style;
    const struct rs_heat_map *map;
    struct rs_arena *arena;
    size_t label_width, cell_width;
    bool shows_values;
};

static int level_of(struct rs_scale scale, int64_t value)
{
    return (int)fmax(ceil(rs_scale_position(scale, value) * LEVELS - 1e-9), 1);
}

static const char *label_at(const struct sheet *sheet, size_t line, size_t width)
{
    return rs_fit_text(rs_safe_text(sheet->map->labels[line], "", sheet->arena), width, true,
                       sheet->arena);
}

static void put_right(const struct sheet *sheet, const char *text, size_t width)
{
    size_t own = rs_text_width(text);

    rs_put_repeated(sheet->out, " ", width > own ? width - own : 0);
    rs_put(sheet->out, text);
}

/* Level 0 has no colour. The others darken steadily, which shows without telling hues apart. */
static void put_shaded(const struct sheet *sheet, int level, const char *text, size_t width)
{
    static const int shades[LEVELS] = {191, 149, 77, 71, 36, 30, 25, 55, 53};
    enum {
        LAST_LIGHT_LEVEL = 5,
        BLACK = 16,
        WHITE = 231
    };

    if (sheet->style->colour && level > 0)
        rs_put_format(sheet->out, "\x1b[48;5;%d;38;5;%dm", shades[level - 1],
                      level <= LAST_LIGHT_LEVEL ? BLACK : WHITE);
    put_right(sheet, text, width);
    if (sheet->style->colour && level > 0)
        rs_put(sheet->out, RS_PLAIN);
}

static void put_cell(const struct sheet *sheet, int64_t value)
{
    bool is_known = value > 0 && value != RS_OVERFLOW;
    int level = is_known ? level_of(sheet->map->scale, value) : 0;
    struct rs_human text = rs_scale_text(sheet->map->scale, value);

    if (value == 0)
        text = (struct rs_human){"."};
    else if (is_known && !sheet->shows_values)
        text = (struct rs_human){{(char)('0' + level)}};
    put_shaded(sheet, level, text.text, sheet->cell_width);
}

/* Over narrow columns, only every few have room for their name, which starts above its digit. */
static void put_column_labels(const struct sheet *sheet)
{
    size_t every = 1, column = 0;

    put_right(sheet, "from \\ to", sheet->label_width);
    for (size_t line = 0; line < sheet->map->size && !sheet->shows_values; line++)
        while (every * DIGIT_WIDTH <= rs_text_width(label_at(sheet, line, LABEL_WIDTH_MAX)))
            every *= 2;
    for (size_t line = 0; line < sheet->map->size; line += every) {
        const char *label = label_at(sheet, line, LABEL_WIDTH_MAX);
        size_t end = sheet->shows_values ? (line + 1) * sheet->cell_width
                                         : line * DIGIT_WIDTH + 1 + rs_text_width(label);

        if (sheet->label_width + end > sheet->style->width)
            break;
        put_right(sheet, label, end - column);
        column = end;
    }
    rs_put_char(sheet->out, '\n');
}

static void put_key(const struct sheet *sheet)
{
    struct rs_scale scale = sheet->map->scale;
    const char *range =
        rs_arena_printf(sheet->arena, "from %s to %s, %s", rs_scale_text(scale, scale.low).text,
                        rs_scale_text(scale, scale.high).text, scale.is_log ? "log" : "linear");

    for (int level = 1; level <= LEVELS; level++)
        put_shaded(sheet, level, (char[]){(char)('0' + level), '\0'}, DIGIT_WIDTH);
    rs_put_format(sheet->out, "  %s\n", range);
}

static void lay_out(struct sheet *sheet)
{
    size_t widest = 0;

    for (size_t line = 0; line < sheet->map->size; line++) {
        size_t width = rs_text_width(label_at(sheet, line, LABEL_WIDTH_MAX));

        widest = width > widest ? width : widest;
    }
    sheet->label_width = widest > strlen("from \\ to") ? widest : strlen("from \\ to");
    sheet->cell_width = (widest > VALUE_WIDTH ? widest : VALUE_WIDTH) + 2;
    sheet->shows_values =
        sheet->label_width + sheet->cell_width * sheet->map->size <= sheet->style->width;
    if (!sheet->shows_values)
        sheet->cell_width = DIGIT_WIDTH;
}

static bool has_traffic(const struct rs_heat_map *map, size_t source)
{
    for (size_t target = 0; target < map->size; target++)
        if (map->values[source * map->size + target] != 0)
            return true;
    return false;
}

static bool has_amounts(const struct rs_heat_map *map)
{
    for (size_t i = 0; i < map->size * map->size; i++)
        if (map->values[i] > 0)
            return true;
    return false;
}

/* A large map leaves out the sources that sent nothing. */
static void put_map(struct sheet *sheet)
{
    const struct rs_heat_map *map = sheet->map;
    const char *title = map->title;

    lay_out(sheet);
    if (map->is_estimated)
        title = rs_arena_printf(sheet->arena, "%s, with estimates", title);
    if (map->ends_a_line > 1)
        title = rs_arena_printf(sheet->arena, "%s; a cell sums %zu x %zu links", title,
                                map->ends_a_line, map->ends_a_line);
    rs_put_format(sheet->out, "\n%s%s%s\n", sheet->style->colour ? RS_BOLD : "", title,
                  sheet->style->colour ? RS_PLAIN : "");
    put_column_labels(sheet);
    for (size_t source = 0; source < map->size; source++) {
        if (!sheet->shows_values && !has_traffic(map, source))
            continue;
        put_right(sheet, label_at(sheet, source, LABEL_WIDTH_MAX), sheet->label_width);
        for (size_t target = 0; target < map->size; target++)
            put_cell(sheet, map->values[source * map->size + target]);
        rs_put_char(sheet->out, '\n');
    }
    if (!sheet->shows_values)
        put_key(sheet);
}

void rs_heat_map_text(struct rs_output *out, const struct rs_result *result,
                      const struct rs_text_style *style)
{
    size_t room =
        style->width > LABEL_WIDTH_MAX ? (style->width - LABEL_WIDTH_MAX) / DIGIT_WIDTH : 0;
    size_t lines = room > LINES_MAX ? LINES_MAX : room > 4 ? room - 1 : 4;
    struct rs_arena arena = {0};
    struct rs_traffic_figure figure = rs_traffic_figure_of(result, lines, &arena);

    for (size_t i = 0; i < figure.map_count; i++)
        if (has_amounts(&figure.maps[i]))
            put_map(&(struct sheet){out, style, &figure.maps[i], &arena});
    rs_arena_free(&arena);
}
