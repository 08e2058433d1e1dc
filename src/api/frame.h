/* api/frame.h: a table laid out as Arrow wants it, in batches of columns. */
#ifndef RS_API_FRAME_H
#define RS_API_FRAME_H

#include "model/analysis.h"
#include "rankscope.h"

#include <stdatomic.h>

enum rs_field_type {
    RS_ARROW_BOOL,
    RS_ARROW_INT32,
    RS_ARROW_UINT32,
    RS_ARROW_INT64,
    RS_ARROW_REAL,
    RS_ARROW_TEXT, /* a word for each row */
    RS_ARROW_WORD  /* a 32-bit index into its words */
};

struct rs_field {
    const char *name;
    enum rs_field_type type;
};

struct rankscope_frame {
    atomic_size_t references;
    struct rs_field *fields;
    size_t field_count;
    struct rs_table *blocks;
    struct rs_arena arena;
};

/* One column of one batch: the start of a table's block. Its buffers follow, at these offsets. */
struct rs_array {
    size_t length, known_count, word_count;
    size_t known_at, values_at, word_starts_at, text_at;
};

/* Adds an array of nulls as a block, and lends it. `words` need not be valid UTF-8, and may be
 * NULL for none. NULL if memory has run out. */
struct rs_array *rs_array_add(struct rs_table *blocks, int64_t key, enum rs_field_type type,
                              size_t length, const char *const *words, size_t word_count);

static inline void *rs_array_values(struct rs_array *array)
{
    return (char *)array + array->values_at;
}

static inline void rs_set_bit(void *bits, size_t row)
{
    ((uint8_t *)bits)[row / 8] |= (uint8_t)(1u << row % 8);
}

/* Marks a row as not null. */
static inline void rs_array_know(struct rs_array *array, size_t row)
{
    rs_set_bit((char *)array + array->known_at, row);
    array->known_count++;
}

/* Takes the blocks over, leaving NULL. They are sorted, and each batch has one for each field.
 * NULL if memory has run out. */
struct rankscope_frame *rs_frame_create(const struct rs_field *fields, size_t field_count,
                                        struct rs_table **blocks);
struct rankscope_frame *rs_frame_of_table(const struct rs_table *table);

/* events.c: their first table holds the blocks of every event, on the job's clock or on each
 * rank's own. The setting "python" adds Python frames. */
extern const struct rs_analysis rs_analysis_events, rs_analysis_unaligned_events;
struct rankscope_frame *rs_frame_of_events(struct rs_table **blocks);

#endif
