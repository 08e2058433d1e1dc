/* base/controls.h: the characters that no output may pass on to a terminal. */
#ifndef RS_BASE_CONTROLS_H
#define RS_BASE_CONTROLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The code point of a valid character of `length` bytes. */
static inline uint32_t rs_utf8_code(const char *p, size_t length)
{
    uint32_t code = (unsigned char)p[0] & (length == 1 ? 0x7Fu : 0x7Fu >> length);

    for (size_t i = 1; i < length; i++)
        code = code << 6 | (p[i] & 0x3F);
    return code;
}

/* C0 and C1 controls, and the marks that reverse the direction of what follows. */
static inline bool rs_is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

#endif
