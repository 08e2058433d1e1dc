/* base/json/record.h: one JSON object with one nested object, scanned into numbered slots.
 * This is the scalar scanner: the portable path, and the oracle for the one in predict.h. */
#ifndef RS_BASE_JSON_RECORD_H
#define RS_BASE_JSON_RECORD_H

#include "base/json/value.h"

enum {
    RS_JSON_SLOTS = 64,
    RS_JSON_UNWANTED = RS_JSON_SLOTS - 1
};

struct rs_json_field {
    const char *key;
    uint8_t slot; /* below RS_JSON_UNWANTED; several keys may share one */
    bool nested;
};

struct rs_json_schema {
    const struct rs_json_field *fields; /* fewer than 128, ending in {0} */
    const char *nested_key;
    uint8_t anchor_slot; /* every real record has it; it tells a record from a fragment */
    uint8_t text_slot;   /* free text, whose writer may have left quotes unescaped */
};

struct rs_json_record {
    uint64_t present; /* a bit a slot; the other values are stale */
    struct rs_json_value values[RS_JSON_SLOTS];
    struct rs_bytes text;
    bool repaired; /* it is not valid JSON as it stands */
};

static inline bool rs_json_has(const struct rs_json_record *record, int slot)
{
    return record->present >> slot & 1;
}

static inline struct rs_json_value rs_json_get(const struct rs_json_record *record, int slot)
{
    return rs_json_has(record, slot) ? record->values[slot] : RS_JSON_NONE;
}

/* A schema, indexed by key. */
struct rs_json_keys {
    const struct rs_json_schema *schema;
    const struct rs_json_field *fields[256];
    char anchor[32]; /* its key, quoted, and a colon */
};

void rs_json_keys_init(struct rs_json_keys *keys, const struct rs_json_schema *schema);

enum rs_json_scope {
    RS_JSON_OUTSIDE,
    RS_JSON_OUTER,
    RS_JSON_NESTED
};

/* Takes the glue (punctuation, white space and key) from the end of one value to the start of the
 * next, whose slot it gives. `scope` is OUTSIDE before the record and again after it. */
enum rs_json_verdict rs_json_take_glue(const struct rs_json_keys *keys,
                                       struct rs_json_cursor *cursor, enum rs_json_scope *scope,
                                       uint8_t *slot);

/* Scans the record that starts `bytes`. With `repair`, a string ends only at a quote after which
 * the record visibly goes on. */
enum rs_json_verdict rs_json_scan_record(const struct rs_json_keys *keys, struct rs_bytes bytes,
                                         bool repair, struct rs_json_record *record);

/* Whether `bytes` starts with a brace and one of the schema's outer keys. */
enum rs_json_verdict rs_json_opens_record(const struct rs_json_keys *keys, struct rs_bytes bytes);

#endif
