/* base/json/text.c: unescapes a string on its way into a pool. */
#include "base/json/text.h"

uint32_t rs_json_intern(struct rs_strings *strings, struct rs_json_value value)
{
    if (value.type != RS_JSON_ESCAPED)
        return rs_strings_intern(strings, rs_json_bytes(value));

    RS_VEC(char) text = {0};
    bool is_valid;
    uint32_t id = 0;

    if (RS_RESERVE(&text, value.size)) {
        size_t size = rs_json_unescape(rs_json_bytes(value), text.items, &is_valid);

        id = rs_strings_intern(strings, (struct rs_bytes){text.items, size});
    }
    strings->failed |= text.failed;
    RS_VEC_FREE(&text);
    return id;
}
