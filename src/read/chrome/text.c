/* read/chrome/text.c: turns JSON strings into interned text. */
#include "read/chrome/part.h"

/* Whether the writer put bytes into a string that JSON does not allow there. */
static bool has_raw_bytes(struct rs_bytes raw)
{
    for (size_t i = 0, length; i < raw.size; i += length) {
        unsigned char c = (unsigned char)raw.data[i];

        length = c < 0x80 ? 1 : rs_utf8_length((struct rs_bytes){raw.data + i, raw.size - i});
        if (length == 0 || c < 0x20)
            return true;
    }
    return false;
}

uint32_t rs_chrome_intern(struct rs_chrome_part *part, struct rs_json_value value)
{
    struct rs_bytes raw = rs_json_bytes(value), text = raw;
    size_t first_new = rs_strings_limit(&part->rank->strings);
    bool valid = true;

    if (value.type == RS_JSON_BARE && rs_bytes_is(raw, "null"))
        return 0;
    if (value.type == RS_JSON_ESCAPED) {
        if (!RS_RESERVE(&part->scratch, raw.size))
            return 0;
        text.data = part->scratch.items;
        text.size = rs_json_unescape(raw, part->scratch.items, &valid);
    }

    uint32_t id = rs_rank_intern(part->rank, text);
    if (id == first_new && rs_json_is_string(value))
        part->odd_names += !valid || has_raw_bytes(raw);
    return id;
}

/* Without the white space between items, so that equal lists are equal strings. */
uint32_t rs_chrome_intern_list(struct rs_chrome_part *part, struct rs_json_value list)
{
    bool quoted = false;
    size_t size = 0;

    if (list.type != RS_JSON_ARRAY || !RS_RESERVE(&part->scratch, list.size))
        return 0;

    int64_t *id =
        rs_tuples_at(&part->lists, RS_TUPLE((int64_t)rs_hash_bytes(list.data, list.size)));
    if (*id)
        return (uint32_t)*id;

    char *kept = part->scratch.items;
    for (const char *at = list.data; at < list.data + list.size; at++) {
        quoted ^= *at == '"';
        kept[size] = *at;
        size += quoted | ((unsigned char)*at > ' ');
    }
    *id = rs_rank_intern(part->rank, (struct rs_bytes){kept, size});
    return (uint32_t)*id;
}
