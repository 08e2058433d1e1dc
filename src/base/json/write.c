/* base/json/write.c: JSON strings and numbers. */
#include "base/json/write.h"

#include "base/controls.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void rs_put_json_string(struct rs_output *out, struct rs_bytes text)
{
    const char *p = text.data, *end = rs_bytes_end(text), *plain = p;

    rs_put_char(out, '"');
    while (p < end) {
        unsigned char c = (unsigned char)*p;
        size_t length = c < 0x80 ? 1 : rs_utf8_length(rs_bytes_between(p, end));
        uint32_t code = length == 1 ? c : length == 0 ? 0xFFFD : rs_utf8_code(p, length);

        /* Some controls are valid JSON, but a terminal would obey them. */
        if (length > 0 && c != '"' && c != '\\' && !rs_is_control(code)) {
            p += length;
            continue;
        }
        rs_put_bytes(out, rs_bytes_between(plain, p));
        if (c == '"' || c == '\\')
            rs_put_bytes(out, (struct rs_bytes){(char[]){'\\', *p}, 2});
        else
            rs_put_format(out, "\\u%04x", code);
        plain = p += length ? length : 1;
    }
    rs_put_bytes(out, rs_bytes_between(plain, end));
    rs_put_char(out, '"');
}

void rs_put_json_text(struct rs_output *out, const char *text)
{
    if (text)
        rs_put_json_string(out, rs_bytes_of(text));
    else
        rs_put(out, "null");
}

void rs_put_json_real(struct rs_output *out, double value)
{
    char text[32] = "null";

    for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    rs_put(out, text);
}
