/* base/json/write.c: JSON strings and numbers. */
#include "base/json/write.h"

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
        /* C1 controls are valid JSON, but a terminal would obey them. */
        bool is_c1 = length == 2 && c == 0xC2 && (unsigned char)p[1] < 0xA0;

        if (length > 0 && c >= 0x20 && c != '"' && c != '\\' && c != 0x7F && !is_c1) {
            p += length;
            continue;
        }
        rs_put_bytes(out, rs_bytes_between(plain, p));
        if (c == '"' || c == '\\')
            rs_put_bytes(out, (struct rs_bytes){(char[]){'\\', *p}, 2});
        else
            rs_put_format(out, "\\u%04x", length == 0 ? 0xFFFD : (unsigned char)p[length - 1]);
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
