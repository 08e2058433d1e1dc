/* read/datum/datum.h: plain data, as decoded from JSON or from a pickle. */
#ifndef RS_READ_DATUM_DATUM_H
#define RS_READ_DATUM_DATUM_H

#include "base/arena.h"
#include "base/number.h"

enum rs_datum_type {
    RS_DATUM_NONE,
    RS_DATUM_INT, /* also a truth value */
    RS_DATUM_REAL,
    RS_DATUM_TEXT,
    RS_DATUM_LIST,
    RS_DATUM_MAP, /* its items are keys and values in turn */
};

struct rs_datum {
    enum rs_datum_type type;
    uint32_t size; /* of a text */
    union {
        int64_t number;
        double real;
        const char *text;
        struct rs_datum_items *list;
    };
};

/* A pickle can share a container among many places, or put it inside itself. So whoever walks the
 * data must bound both depth and work. */
struct rs_datum_items {
    struct rs_datum *items;
    size_t count, capacity;
};

/* The result points into `bytes` and `arena`. */
enum rs_status rs_datum_from_json(struct rs_bytes bytes, struct rs_arena *arena,
                                  struct rs_error *error, struct rs_datum *root);

static inline bool rs_is_pickle(struct rs_bytes bytes)
{
    return bytes.size > 2 && bytes.data[0] == '\x80' && bytes.data[1] >= 2 && bytes.data[1] <= 5;
}

/* It knows only the instructions that build data, and fails on any that would import or call. */
enum rs_status rs_datum_from_pickle(struct rs_bytes bytes, struct rs_arena *arena,
                                    struct rs_error *error, struct rs_datum *root);

/* For the decoders. When memory runs out, `arena` says so and a new container is none. */
struct rs_datum rs_datum_container(enum rs_datum_type type, struct rs_arena *arena);
void rs_datum_extend(struct rs_datum container, const struct rs_datum *items, size_t count,
                     struct rs_arena *arena);

static inline bool rs_datum_is_container(struct rs_datum datum)
{
    return datum.type >= RS_DATUM_LIST;
}

static inline size_t rs_datum_count(struct rs_datum datum)
{
    return rs_datum_is_container(datum) ? datum.list->count : 0;
}

/* None if there is no such item. */
static inline struct rs_datum rs_datum_item(struct rs_datum datum, size_t position)
{
    return position < rs_datum_count(datum) ? datum.list->items[position] : (struct rs_datum){0};
}

/* Empty if it is no text. */
static inline struct rs_bytes rs_datum_text(struct rs_datum datum)
{
    return datum.type == RS_DATUM_TEXT ? (struct rs_bytes){datum.text, datum.size}
                                       : rs_bytes_of("");
}

/* An integer, which may be spelt as a text or as 3.0; else unknown. */
int64_t rs_datum_int(struct rs_datum datum);

/* None if it is not among the map's first 64 keys. */
struct rs_datum rs_datum_member(struct rs_datum map, const char *key);

static inline int64_t rs_datum_int_at(struct rs_datum map, const char *key)
{
    return rs_datum_int(rs_datum_member(map, key));
}

static inline struct rs_bytes rs_datum_text_at(struct rs_datum map, const char *key)
{
    return rs_datum_text(rs_datum_member(map, key));
}

#endif
