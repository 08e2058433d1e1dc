/* api/arrow.c: a frame through Arrow's C stream interface. Nothing is copied. A consumer may move a
 * child out of its parent, so each has memory of its own and a reference to the frame. */
#include "api/frame.h"

#include <errno.h>

struct schema_owner {
    struct rankscope_frame *frame;
    struct ArrowSchema dictionary, *children, **pointers;
};

static void release_schema(struct ArrowSchema *schema)
{
    struct schema_owner *owner = schema->private_data;

    for (int64_t i = 0; owner->children && i < schema->n_children; i++)
        if (owner->children[i].release)
            owner->children[i].release(&owner->children[i]);
    if (owner->dictionary.release)
        owner->dictionary.release(&owner->dictionary);
    rankscope_frame_free(owner->frame);
    free(owner->children);
    free((void *)owner->pointers);
    free(owner);
    schema->release = NULL;
}

static bool begin_schema(struct ArrowSchema *schema, struct rankscope_frame *frame,
                         const char *format, const char *name)
{
    struct schema_owner *owner = calloc(1, sizeof *owner);

    if (!owner)
        return false;
    owner->frame = frame;
    frame->references++;
    *schema = (struct ArrowSchema){format, name, .flags = ARROW_FLAG_NULLABLE,
                                   .release = release_schema, .private_data = owner};
    return true;
}

static bool describe_field(struct ArrowSchema *schema, struct rankscope_frame *frame,
                           struct rs_field field)
{
    static const char *const formats[] = {
        [RS_ARROW_BOOL] = "b",  [RS_ARROW_INT32] = "i", [RS_ARROW_UINT32] = "I",
        [RS_ARROW_INT64] = "l", [RS_ARROW_REAL] = "g",  [RS_ARROW_TEXT] = "u",
        [RS_ARROW_WORD] = "i"};

    if (!begin_schema(schema, frame, formats[field.type], field.name))
        return false;
    if (field.type != RS_ARROW_WORD)
        return true;
    schema->dictionary = &((struct schema_owner *)schema->private_data)->dictionary;
    return begin_schema(schema->dictionary, frame, formats[RS_ARROW_TEXT], "");
}

struct stream_owner {
    struct rankscope_frame *frame;
    size_t next_block;
};

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct rankscope_frame *frame = ((struct stream_owner *)stream->private_data)->frame;

    if (!begin_schema(schema, frame, "+s", ""))
        return ENOMEM;

    struct schema_owner *owner = schema->private_data;
    owner->children = calloc(frame->field_count, sizeof *owner->children);
    schema->children = owner->pointers =
        (struct ArrowSchema **)calloc(frame->field_count, sizeof(void *));
    schema->flags = 0;

    bool succeeded = owner->children && owner->pointers;
    for (size_t i = 0; succeeded && i < frame->field_count; i++) {
        owner->pointers[schema->n_children++] = &owner->children[i];
        succeeded = describe_field(&owner->children[i], frame, frame->fields[i]);
    }
    if (!succeeded)
        release_schema(schema);
    return succeeded ? 0 : ENOMEM;
}

struct array_owner {
    struct rankscope_frame *frame;
    const void *buffers[3];
    struct ArrowArray dictionary, *children, **pointers;
};

static void release_array(struct ArrowArray *array)
{
    struct array_owner *owner = array->private_data;

    for (int64_t i = 0; owner->children && i < array->n_children; i++)
        if (owner->children[i].release)
            owner->children[i].release(&owner->children[i]);
    if (owner->dictionary.release)
        owner->dictionary.release(&owner->dictionary);
    rankscope_frame_free(owner->frame);
    free(owner->children);
    free((void *)owner->pointers);
    free(owner);
    array->release = NULL;
}

static bool begin_array(struct ArrowArray *array, struct rankscope_frame *frame, size_t length)
{
    struct array_owner *owner = calloc(1, sizeof *owner);

    if (!owner)
        return false;
    owner->frame = frame;
    frame->references++;
    *array = (struct ArrowArray){(int64_t)length, .n_buffers = 1, .buffers = owner->buffers,
                                 .release = release_array, .private_data = owner};
    return true;
}

static void lend_words(struct ArrowArray *array, const struct rs_array *column)
{
    array->buffers[array->n_buffers++] = (const char *)column + column->word_starts_at;
    array->buffers[array->n_buffers++] = (const char *)column + column->text_at;
}

static bool lend_column(struct ArrowArray *array, struct rankscope_frame *frame,
                        struct rs_array *column, enum rs_field_type type)
{
    if (!begin_array(array, frame, column->length))
        return false;
    array->null_count = (int64_t)(column->length - column->known_count);
    array->buffers[0] = array->null_count > 0 ? (const char *)column + column->known_at : NULL;
    if (type == RS_ARROW_TEXT)
        lend_words(array, column);
    else
        array->buffers[array->n_buffers++] = rs_array_values(column);
    if (type != RS_ARROW_WORD)
        return true;
    array->dictionary = &((struct array_owner *)array->private_data)->dictionary;
    if (!begin_array(array->dictionary, frame, column->word_count))
        return false;
    lend_words(array->dictionary, column);
    return true;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    struct stream_owner *reading = stream->private_data;
    struct rankscope_frame *frame = reading->frame;

    batch->release = NULL;
    if (reading->next_block == frame->blocks->blocks.count)
        return 0;

    const struct rs_table_block *blocks = &frame->blocks->blocks.items[reading->next_block];
    if (!begin_array(batch, frame, ((const struct rs_array *)blocks->data)->length))
        return ENOMEM;

    struct array_owner *owner = batch->private_data;
    owner->children = calloc(frame->field_count, sizeof *owner->children);
    batch->children = owner->pointers =
        (struct ArrowArray **)calloc(frame->field_count, sizeof(void *));

    bool succeeded = owner->children && owner->pointers;
    for (size_t i = 0; succeeded && i < frame->field_count; i++) {
        owner->pointers[batch->n_children++] = &owner->children[i];
        succeeded = lend_column(&owner->children[i], frame, blocks[i].data, frame->fields[i].type);
    }
    if (!succeeded) {
        release_array(batch);
        return ENOMEM;
    }
    reading->next_block += frame->field_count;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    rankscope_frame_free(((struct stream_owner *)stream->private_data)->frame);
    free(stream->private_data);
    stream->release = NULL;
}

bool rankscope_frame_stream(struct rankscope_frame *frame, struct ArrowArrayStream *stream)
{
    struct stream_owner *owner = calloc(1, sizeof *owner);

    if (!owner)
        return false;
    owner->frame = frame;
    frame->references++;
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, owner};
    return true;
}
