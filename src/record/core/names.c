/* record/core/names.c: names, devices and notes. Names and devices are also kept in memory, so that
 * a forked child's file gets them under the ids that back ends hold. */
#include "record/core/core.h"
#include "record/launch.h"

#include <stdlib.h>

enum {
    MAX_NAMES = 1 << 16,
    MAX_NAME_LENGTH = 1 << 16,
    MAX_TEXT_BYTES = 16 << 20,
    BUCKETS = 1 << 12,
    MAX_DEVICES = 256,
    MAX_NOTES = 64,
    MAX_FILES = 1024,
};

struct name {
    struct name *same_bucket;
    struct name *next;
    uint32_t id;
    uint32_t length;
    char text[];
};

static struct name *buckets[BUCKETS];
static struct name *first_name, *last_name, *last_stored_name;
static size_t text_bytes;

static struct rs_rec_device devices[MAX_DEVICES];
static size_t device_count, stored_device_count;

static uint32_t notes[MAX_NOTES];
static size_t note_count;

static struct name *add(const char *text, size_t length)
{
    struct name *name = malloc(sizeof *name + length);

    if (!name)
        return NULL;
    *name = (struct name){NULL, NULL, last_name ? last_name->id + 1 : 1, (uint32_t)length};
    memcpy(name->text, text, length);
    *(last_name ? &last_name->next : &first_name) = name;
    text_bytes += length;
    return last_name = name;
}

static uint32_t find_or_add(const char *text, bool may_add)
{
    struct name **bucket = &buckets[rs_launch_hash(text) % BUCKETS];
    size_t length = strnlen(text, MAX_NAME_LENGTH);

    for (const struct name *name = *bucket; name; name = name->same_bucket)
        if (name->length == length && memcmp(name->text, text, length) == 0)
            return name->id;
    struct name *name = may_add ? add(text, length) : NULL;
    if (!name)
        return 0;
    name->same_bucket = *bucket;
    *bucket = name;
    return name->id;
}

static bool has_room(void)
{
    return text_bytes < MAX_TEXT_BYTES && (!last_name || last_name->id < MAX_NAMES);
}

uint32_t rs_names_intern(const char *text)
{
    uint32_t id = find_or_add(text, has_room());

    if (!id)
        id = find_or_add("[other names]", true);
    rs_names_store();
    return id;
}

uint32_t rs_names_add_alias(const char *text)
{
    const struct name *name = has_room() ? add(text, strnlen(text, MAX_NAME_LENGTH)) : NULL;

    return name && rs_names_store() ? name->id : 0;
}

uint32_t rs_file_name(const char *path)
{
    static size_t file_count;

    rs_core_lock();
    uint32_t id = find_or_add(path, false);
    if (!id)
        id = rs_names_intern(file_count++ < MAX_FILES ? path : "[other files]");
    rs_core_unlock();
    return id;
}

bool rs_names_store(void)
{
    for (struct name *name = last_stored_name ? last_stored_name->next : first_name; name;
         name = name->next) {
        struct rs_rec_name *record = rs_store_reserve(sizeof *record + name->length);

        if (!record)
            return false;
        record->id = name->id;
        record->length = name->length;
        memcpy(record->text, name->text, name->length);
        rs_store_publish(&record->head, RS_REC_NAME, 0);
        last_stored_name = name;
    }
    for (; stored_device_count < device_count; stored_device_count++) {
        struct rs_rec_device *record = rs_store_reserve(sizeof *record);

        if (!record)
            return false;
        devices[stored_device_count].head = record->head;
        *record = devices[stored_device_count];
        rs_store_publish(&record->head, RS_REC_DEVICE, 0);
    }
    return true;
}

void rs_names_disown(void)
{
    last_stored_name = NULL;
    stored_device_count = 0;
    note_count = 0;
}

uint32_t rs_recorder_name(const char *text)
{
    rs_core_lock();
    uint32_t id = rs_names_intern(text);
    rs_core_unlock();
    return id;
}

void rs_device_describe(const struct rs_backend *backend, int32_t device, int32_t parent,
                        const char *name, const char *uuid)
{
    rs_core_lock();
    struct rs_rec_device described = {.backend = backend->name_id, .device = device};
    described.parent = parent;
    described.name = name ? rs_names_intern(name) : 0;
    described.uuid = uuid ? rs_names_intern(uuid) : 0;
    if (device_count < MAX_DEVICES)
        devices[device_count++] = described;
    rs_names_store();
    rs_core_unlock();
}

static bool is_noted(uint32_t text)
{
    for (size_t i = 0; i < note_count; i++)
        if (notes[i] == text)
            return true;
    return false;
}

void rs_backend_note(const struct rs_backend *backend, const char *text)
{
    rs_core_lock();
    if (rs_core_header() && note_count < MAX_NOTES) {
        uint32_t id = rs_names_intern(text);
        struct rs_rec_note *record = is_noted(id) ? NULL : rs_store_reserve(sizeof *record);

        if (record) {
            record->backend = backend->name_id;
            record->text = notes[note_count++] = id;
            rs_store_publish(&record->head, RS_REC_NOTE, 0);
        }
    }
    rs_core_unlock();
}
