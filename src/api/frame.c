/* api/frame.c: makes frames. */
#include "api/frame.h"

#include "render/terminal.h"

static size_t padded(size_t size)
{
    return (size + 15) & ~(size_t)15;
}

struct rs_array *rs_array_add(struct rs_table *blocks, int64_t key, enum rs_field_type type,
                              size_t length, const char *const *words, size_t word_count)
{
    static const size_t bits[] = {
        [RS_ARROW_BOOL] = 1,  [RS_ARROW_INT32] = 32, [RS_ARROW_UINT32] = 32, [RS_ARROW_INT64] = 64,
        [RS_ARROW_REAL] = 64, [RS_ARROW_TEXT] = 0,   [RS_ARROW_WORD] = 32};
    struct rs_arena arena = {0};
    const char **safe = RS_NEW(&arena, const char *, word_count);
    struct rs_array head = {length, 0, word_count, padded(sizeof head)};
    size_t text_size = 0;

    for (size_t i = 0; safe && i < word_count; i++)
        text_size += strlen(safe[i] = words[i] ? rs_safe_text(words[i], "\n\r\t", &arena) : "");
    head.values_at = head.known_at + padded((length + 7) / 8);
    head.word_starts_at = head.values_at + padded((length * bits[type] + 7) / 8);
    head.text_at = head.word_starts_at + padded((word_count + 1) * sizeof(int32_t));

    char *block = arena.failed || text_size > INT32_MAX
                      ? NULL
                      : rs_table_add_block(blocks, key, NULL, head.text_at + text_size + 1);
    if (block) {
        int32_t *starts = (int32_t *)(block + head.word_starts_at);

        memcpy(block, &head, sizeof head);
        for (size_t i = 0; safe && i < word_count; i++)
            starts[i + 1] = (int32_t)(stpcpy(block + head.text_at + starts[i], safe[i]) -
                                      (block + head.text_at));
    }
    rs_arena_free(&arena);
    return (struct rs_array *)block;
}

struct rankscope_frame *rs_frame_create(const struct rs_field *fields, size_t field_count,
                                        struct rs_table **blocks)
{
    struct rankscope_frame *frame = calloc(1, sizeof *frame);

    if (!frame)
        return NULL;
    frame->references = 1;
    frame->fields = RS_NEW(&frame->arena, struct rs_field, field_count);
    frame->field_count = field_count;
    frame->blocks = *blocks;
    *blocks = NULL;
    for (size_t i = 0; frame->fields && i < field_count; i++)
        frame->fields[i] = (struct rs_field){
            rs_arena_copy(&frame->arena,
                          rs_bytes_of(rs_safe_text(fields[i].name, "", &frame->arena))),
            fields[i].type};
    if (!frame->arena.failed)
        return frame;
    rankscope_frame_free(frame);
    return NULL;
}

void rankscope_frame_free(struct rankscope_frame *frame)
{
    if (!frame || --frame->references > 0)
        return;
    rs_table_destroy(frame->blocks);
    rs_arena_free(&frame->arena);
    free(frame);
}

size_t rankscope_frame_rows(const struct rankscope_frame *frame)
{
    size_t rows = 0;

    for (size_t i = 0; i < frame->blocks->blocks.count; i += frame->field_count)
        rows += ((const struct rs_array *)frame->blocks->blocks.items[i].data)->length;
    return rows;
}

/* ---- From a table ---- */

static bool is_integer(const char *numeral)
{
    return rs_parse_int(rs_bytes_of(numeral)) != RS_UNKNOWN && !strpbrk(numeral, ".eE");
}

/* Numerals are integers if all of them are. */
static enum rs_field_type type_of(const struct rs_table *table, size_t column)
{
    enum rs_type type = table->columns[column].type;

    for (size_t row = 0; type == RS_NUMERAL && row < table->row_count; row++)
        if (rs_table_row(table, row)[column].text &&
            !is_integer(rs_table_row(table, row)[column].text))
            return RS_ARROW_REAL;
    if (type == RS_NUMERAL || rs_type_is_int(type))
        return type == RS_BOOL ? RS_ARROW_BOOL : RS_ARROW_INT64;
    return rs_type_is_text(type) ? RS_ARROW_TEXT : RS_ARROW_REAL;
}

static bool add_column(struct rs_table *blocks, const struct rs_table *table, size_t column,
                       enum rs_field_type type, const char **words)
{
    size_t word_count = type == RS_ARROW_TEXT ? table->row_count : 0;
    bool is_numeral = table->columns[column].type == RS_NUMERAL;

    for (size_t row = 0; row < word_count; row++)
        words[row] = rs_table_row(table, row)[column].text;

    struct rs_array *array =
        rs_array_add(blocks, (int64_t)column, type, table->row_count, words, word_count);
    for (size_t row = 0; array && row < table->row_count; row++) {
        union rs_cell cell = rs_table_row(table, row)[column];

        if (rs_cell_is_null(cell, table->columns[column].type))
            continue;
        rs_array_know(array, row);
        if (type == RS_ARROW_INT64)
            ((int64_t *)rs_array_values(array))[row] =
                is_numeral ? rs_parse_int(rs_bytes_of(cell.text)) : cell.number;
        else if (type == RS_ARROW_REAL)
            ((double *)rs_array_values(array))[row] =
                is_numeral ? strtod(cell.text, NULL) : cell.real;
        else if (type == RS_ARROW_BOOL && cell.number)
            rs_set_bit(rs_array_values(array), row);
    }
    return array != NULL;
}

struct rankscope_frame *rs_frame_of_table(const struct rs_table *table)
{
    struct rs_arena arena = {0};
    struct rs_table *blocks = rs_table_create(&rs_blocks_schema);
    struct rs_field *fields = RS_NEW(&arena, struct rs_field, table->column_count);
    const char **words = RS_NEW(&arena, const char *, table->row_count);
    bool succeeded = blocks && fields && words;

    for (size_t i = 0; succeeded && i < table->column_count; i++) {
        fields[i] = (struct rs_field){table->columns[i].name, type_of(table, i)};
        succeeded = add_column(blocks, table, i, fields[i].type, words);
    }

    struct rankscope_frame *frame =
        succeeded ? rs_frame_create(fields, table->column_count, &blocks) : NULL;
    rs_table_destroy(blocks);
    rs_arena_free(&arena);
    return frame;
}
