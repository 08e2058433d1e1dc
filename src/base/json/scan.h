/* base/json/scan.h: streams a document that is an array of records, or an object that holds one.
 * It recovers from damage and counts what was lost. */
#ifndef RS_BASE_JSON_SCAN_H
#define RS_BASE_JSON_SCAN_H

#include "base/json/record.h"
#include "base/messages.h"
#include "base/stream.h"

struct rs_json_scan {
    const struct rs_json_schema *schema;
    const char *array_key;
    /* The other top-level keys worth finding again after damage; ends in NULL. */
    const char *const *member_keys;

    /* What these are handed lives until they return, and is followed by readable padding.
     * on_record returns false for a record that makes no sense, which then counts as broken. */
    bool (*on_record)(void *context, const struct rs_json_record *record);
    void (*on_member)(void *context, struct rs_json_value key, struct rs_json_value value);
    void *context;

    bool scalar;        /* do not use the predictor */
    size_t window_size; /* 0 for the default */
};

struct rs_json_fault {
    int64_t count;
    int64_t first_offset; /* in the decompressed text */
};

struct rs_json_outcome {
    bool found_array;
    int64_t records;
    struct rs_json_fault broken, repaired, broken_members, cut_off, trailing;
    char stream_damage[96];
};

/* Fails only on I/O errors, limits, and text that does not start like JSON. */
enum rs_status rs_json_scan_file(const struct rs_file *file, const struct rs_json_scan *scan,
                                 struct rs_error *error, struct rs_json_outcome *outcome);

/* One warning for each kind of fault met. */
void rs_json_outcome_warn(const struct rs_json_outcome *outcome, const char *path,
                          struct rs_messages *warnings);

#endif
