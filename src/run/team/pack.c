/* run/team/pack.c: statuses, settings, messages and tables on a wire. */
#include "run/team/wire.h"

void rs_put_status(struct rs_wire *wire, enum rs_status status, const struct rs_error *error)
{
    rs_put_number(wire, status);
    if (status != RS_OK)
        rs_put_bytes(wire, error->message, strlen(error->message) + 1);
}

bool rs_take_answer(struct rs_wire *wire, int from, enum rs_status *status, struct rs_error *error)
{
    rs_wire_read(wire, from, RS_TAG_ANSWER);
    if (*status != RS_OK)
        return false;
    *status = (enum rs_status)rs_take_number(wire);
    if (*status != RS_OK)
        rs_take_bytes(wire, error->message, sizeof error->message);
    return *status == RS_OK;
}

void rs_put_settings(struct rs_wire *wire, const struct rs_settings *settings)
{
    rs_put_number(wire, settings ? (int64_t)settings->list.count : 0);
    for (size_t i = 0; settings && i < settings->list.count; i++) {
        rs_put_text(wire, settings->list.items[i].name);
        rs_put_text(wire, settings->list.items[i].value);
    }
}

void rs_take_settings(struct rs_wire *wire, struct rs_settings *settings)
{
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        struct rs_setting setting = {rs_take_text(wire, &settings->arena)};

        setting.value = rs_take_text(wire, &settings->arena);
        RS_PUSH(&settings->list, setting);
    }
    settings->list.failed |= settings->arena.failed;
}

void rs_put_messages(struct rs_wire *wire, const struct rs_messages *messages)
{
    rs_put_number(wire, rs_messages_failed(messages));
    rs_put_number(wire, (int64_t)messages->list.count);
    for (size_t i = 0; i < messages->list.count; i++) {
        rs_put_text(wire, messages->list.items[i].file);
        rs_put_text(wire, messages->list.items[i].text);
    }
}

void rs_take_messages(struct rs_wire *wire, struct rs_messages *messages)
{
    messages->list.failed |= rs_take_number(wire) != 0;
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        struct rs_message message = {rs_take_text(wire, &messages->arena)};

        message.text = rs_take_text(wire, &messages->arena);
        RS_PUSH(&messages->list, message);
    }
}

/* A text is spelt once, and is its number from then on. */
static void put_cell_text(struct rs_wire *wire, const char *text, struct rs_strings *sent)
{
    size_t limit = rs_strings_limit(sent);
    uint32_t id = text ? rs_strings_intern(sent, rs_bytes_of(text)) : 0;

    rs_put_number(wire, text ? (int64_t)id : RS_UNKNOWN);
    if (id == limit)
        rs_put_text(wire, text);
}

static void put_blocks(struct rs_wire *wire, const struct rs_table *table)
{
    rs_put_number(wire, (int64_t)table->blocks.count);
    for (size_t i = 0; i < table->blocks.count; i++) {
        struct rs_table_block block = table->blocks.items[i];

        rs_put_number(wire, block.key);
        rs_put_number(wire, (int64_t)block.size);
        rs_put_bytes(wire, block.data, block.size);
    }
}

static void take_blocks(struct rs_wire *wire, struct rs_table *table)
{
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        int64_t key = rs_take_number(wire);
        size_t size = (size_t)rs_take_number(wire);
        void *data = rs_table_add_block(table, key, NULL, size);

        /* The rest of the message must still be read. */
        for (char unused; !data && size > 0; size--)
            rs_take_bytes(wire, &unused, 1);
        if (data)
            rs_take_bytes(wire, data, size);
    }
}

void rs_put_table(struct rs_wire *wire, const struct rs_table *table)
{
    struct rs_strings sent = {0};

    put_blocks(wire, table);
    rs_put_number(wire, (int64_t)table->row_count);
    for (size_t row = 0; row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);

        for (size_t i = 0; i < table->column_count; i++) {
            if (rs_type_is_text(table->columns[i].type))
                put_cell_text(wire, cells[i].text, &sent);
            else
                rs_put_number(wire, cells[i].number); /* of a double, its bits */
        }
    }
    rs_put_number(wire, sent.failed || rs_table_failed(table));
    rs_strings_free(&sent);
}

struct dictionary {
    RS_VEC(const char *) texts;
    size_t count; /* goes on when memory has run out, to keep our place in the message */
    struct rs_arena arena;
};

static const char *take_cell_text(struct rs_wire *wire, struct dictionary *taken)
{
    int64_t id = rs_take_number(wire);

    if (id == RS_UNKNOWN)
        return NULL;
    if ((size_t)id > taken->count) {
        const char *text = rs_take_text(wire, &taken->arena);

        taken->count++;
        RS_PUSH(&taken->texts, text);
    }
    return id > 0 && (size_t)id <= taken->texts.count ? taken->texts.items[id - 1] : "";
}

void rs_take_table(struct rs_wire *wire, struct rs_table *table)
{
    struct dictionary taken = {0};
    union rs_cell cells[RS_COLUMNS_MAX];

    take_blocks(wire, table);
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        for (size_t i = 0; i < table->column_count; i++)
            cells[i] = rs_type_is_text(table->columns[i].type)
                           ? rs_text(take_cell_text(wire, &taken))
                           : rs_int(rs_take_number(wire));
        rs_table_add(table, (struct rs_row){cells, table->column_count});
    }
    table->failed |= rs_take_number(wire) != 0 || taken.texts.failed || taken.arena.failed;
    RS_VEC_FREE(&taken.texts);
    rs_arena_free(&taken.arena);
}
