/* base/json/record.c: the scalar record scanner, and the repair of unescaped quotes. */
#include "base/json/record.h"

#include <stdio.h>

enum {
    KEY_MAX = 256
};

static uint8_t key_hash(struct rs_bytes key)
{
    return key.size ? (uint8_t)(key.size * 37 + key.data[0] * 11 + key.data[key.size - 1]) : 0;
}

void rs_json_keys_init(struct rs_json_keys *keys, const struct rs_json_schema *schema)
{
    *keys = (struct rs_json_keys){.schema = schema};
    for (const struct rs_json_field *field = schema->fields; field->key; field++) {
        uint8_t position = key_hash(rs_bytes_of(field->key));

        while (keys->fields[position])
            position++;
        keys->fields[position] = field;
        if (field->slot == schema->anchor_slot)
            snprintf(keys->anchor, sizeof keys->anchor, "\"%s\":", field->key);
    }
}

static uint8_t find_slot(const struct rs_json_keys *keys, struct rs_bytes key, bool nested)
{
    for (uint8_t position = key_hash(key); keys->fields[position]; position++) {
        const struct rs_json_field *field = keys->fields[position];

        if (field->nested == nested && rs_bytes_is(key, field->key))
            return field->slot;
    }
    return RS_JSON_UNWANTED;
}

static struct rs_bytes key_text(struct rs_json_value key, char buffer[KEY_MAX])
{
    bool valid;

    if (key.type != RS_JSON_ESCAPED || key.size > KEY_MAX)
        return rs_json_bytes(key);
    return (struct rs_bytes){buffer, rs_json_unescape(rs_json_bytes(key), buffer, &valid)};
}

enum rs_json_verdict rs_json_take_glue(const struct rs_json_keys *keys,
                                       struct rs_json_cursor *cursor, enum rs_json_scope *scope,
                                       uint8_t *slot)
{
    bool opens = *scope == RS_JSON_OUTSIDE;

    for (;;) {
        enum rs_json_verdict verdict = rs_json_expect(cursor, opens ? '{' : ',');

        if (opens && verdict != RS_JSON_WHOLE)
            return verdict;
        if (opens)
            *scope = *scope == RS_JSON_OUTSIDE ? RS_JSON_OUTER : RS_JSON_NESTED;
        opens = false;
        /* A comma before the closing brace does no harm. */
        if (rs_json_expect(cursor, '}') == RS_JSON_WHOLE) {
            *scope = *scope == RS_JSON_NESTED ? RS_JSON_OUTER : RS_JSON_OUTSIDE;
            if (*scope == RS_JSON_OUTSIDE)
                return RS_JSON_WHOLE;
            continue;
        }

        struct rs_json_value quoted;
        if (verdict == RS_JSON_WHOLE)
            verdict = rs_json_take_key(cursor, &quoted);
        if (verdict != RS_JSON_WHOLE)
            return verdict;
        if (!rs_json_skip_space(cursor))
            return RS_JSON_INCOMPLETE;

        char buffer[KEY_MAX];
        struct rs_bytes key = key_text(quoted, buffer);
        opens = *scope == RS_JSON_OUTER && *cursor->p == '{' &&
                rs_bytes_is(key, keys->schema->nested_key);
        if (!opens) {
            *slot = find_slot(keys, key, *scope == RS_JSON_NESTED);
            return RS_JSON_WHOLE;
        }
    }
}

/* Takes `mark` and a key; with `known`, only one of the schema's outer keys. The key is sought
 * nearby alone, which keeps a search through damaged text linear. */
static enum rs_json_verdict take_marked_key(const struct rs_json_keys *keys,
                                            struct rs_json_cursor cursor, char mark, bool known)
{
    bool clipped = cursor.end - cursor.p > KEY_MAX;
    struct rs_json_value key;

    if (clipped)
        cursor.end = cursor.p + KEY_MAX;

    enum rs_json_verdict verdict = rs_json_expect(&cursor, mark);
    if (verdict == RS_JSON_WHOLE)
        verdict = rs_json_take_key(&cursor, &key);
    if (verdict != RS_JSON_WHOLE)
        return clipped ? RS_JSON_BROKEN : verdict;
    if (!known || rs_bytes_is(rs_json_bytes(key), keys->schema->nested_key))
        return RS_JSON_WHOLE;
    return find_slot(keys, rs_json_bytes(key), false) == RS_JSON_UNWANTED ? RS_JSON_BROKEN
                                                                          : RS_JSON_WHOLE;
}

enum rs_json_verdict rs_json_opens_record(const struct rs_json_keys *keys, struct rs_bytes bytes)
{
    return take_marked_key(keys, (struct rs_json_cursor){bytes.data, rs_bytes_end(bytes)}, '{',
                           true);
}

/* Whether the record visibly goes on at `after`, which follows a quote. */
static enum rs_json_verdict record_goes_on(const struct rs_json_keys *keys,
                                           struct rs_json_cursor after, enum rs_json_scope scope,
                                           uint8_t slot)
{
    if (rs_json_expect(&after, '}') != RS_JSON_WHOLE)
        return take_marked_key(keys, after, ',', slot == keys->schema->text_slot);
    if (scope == RS_JSON_NESTED && rs_json_expect(&after, '}') != RS_JSON_WHOLE)
        return take_marked_key(keys, after, ',', true);
    if (rs_json_expect(&after, ']') == RS_JSON_WHOLE)
        return RS_JSON_WHOLE;

    enum rs_json_verdict verdict = rs_json_expect(&after, ',');
    return verdict == RS_JSON_WHOLE ? take_marked_key(keys, after, '{', true) : verdict;
}

static enum rs_json_verdict take_loose_string(const struct rs_json_keys *keys,
                                              struct rs_json_cursor *cursor,
                                              enum rs_json_scope scope, uint8_t slot,
                                              struct rs_json_value *value)
{
    const char *start = cursor->p + 1;

    for (const char *p = start; p < cursor->end; p++) {
        /* Running into the next record means that this one was cut, not misquoted. */
        if (*p == '\0' ||
            (*p == '{' && p > start &&
             rs_json_opens_record(keys, rs_bytes_between(p, cursor->end)) == RS_JSON_WHOLE))
            return RS_JSON_BROKEN;
        if (*p != '"')
            continue;

        struct rs_json_cursor after = {p + 1, cursor->end};
        enum rs_json_verdict verdict = record_goes_on(keys, after, scope, slot);
        if (verdict == RS_JSON_BROKEN)
            continue;

        bool escaped = memchr(start, '\\', (size_t)(p - start)) != NULL;
        *value = (struct rs_json_value){start, (uint32_t)(p - start),
                                        escaped ? RS_JSON_ESCAPED : RS_JSON_STRING};
        *cursor = after;
        return verdict;
    }
    return RS_JSON_INCOMPLETE;
}

/* A record cut inside an array would take all later records for that array's items. */
static enum rs_json_verdict take_value(const struct rs_json_keys *keys,
                                       struct rs_json_cursor *cursor, struct rs_json_value *value)
{
    const char *start = cursor->p;
    enum rs_json_verdict verdict = rs_json_take_value(cursor, value);
    struct rs_bytes taken = rs_bytes_between(start, cursor->p);

    if (*start == '[' && memchr(start, '{', taken.size) && rs_bytes_contains(taken, keys->anchor))
        return RS_JSON_BROKEN;
    return verdict;
}

enum rs_json_verdict rs_json_scan_record(const struct rs_json_keys *keys, struct rs_bytes bytes,
                                         bool repair, struct rs_json_record *record)
{
    struct rs_json_cursor cursor = {bytes.data, rs_bytes_end(bytes)};
    enum rs_json_scope scope = RS_JSON_OUTSIDE;

    record->present = 0;
    record->repaired = repair;
    for (;;) {
        uint8_t slot = RS_JSON_UNWANTED;
        enum rs_json_verdict verdict = rs_json_take_glue(keys, &cursor, &scope, &slot);

        if (verdict != RS_JSON_WHOLE || scope == RS_JSON_OUTSIDE) {
            record->text = rs_bytes_between(bytes.data, cursor.p);
            return verdict;
        }

        struct rs_json_value value;
        verdict = repair && *cursor.p == '"' ? take_loose_string(keys, &cursor, scope, slot, &value)
                                             : take_value(keys, &cursor, &value);
        if (verdict != RS_JSON_WHOLE)
            return verdict;
        if (value.type == RS_JSON_ABSENT) {
            record->repaired = true;
            continue;
        }
        record->values[slot] = value;
        record->present |= (uint64_t)1 << slot;
    }
}
