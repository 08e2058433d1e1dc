/* base/number.h: exact integers: parsing, printing, and sums that cannot overflow silently. */
#ifndef RS_BASE_NUMBER_H
#define RS_BASE_NUMBER_H

#include "base/bytes.h"

#include <endian.h>

/* An integer that is not known. It is printed as null, never as 0. */
#define RS_UNKNOWN INT64_MIN
/* A sum that left 64 bits. It stays so through further sums, and is reported. */
#define RS_OVERFLOW INT64_MAX

/* Adds the known ones of `a` and `b`; unknown only if both are. */
static inline int64_t rs_add(int64_t a, int64_t b)
{
    int64_t sum;

    if (a == RS_UNKNOWN || b == RS_UNKNOWN)
        return a == RS_UNKNOWN ? b : a;
    if (a == RS_OVERFLOW || b == RS_OVERFLOW || __builtin_add_overflow(a, b, &sum))
        return RS_OVERFLOW;
    return sum;
}

/* Unknown if either is, or if the product leaves 64 bits. */
static inline int64_t rs_multiply(int64_t a, int64_t b)
{
    int64_t product;

    if (a == RS_UNKNOWN || b == RS_UNKNOWN || __builtin_mul_overflow(a, b, &product))
        return RS_UNKNOWN;
    return product;
}

/* The smaller of the known ones. */
static inline int64_t rs_min(int64_t a, int64_t b)
{
    return a == RS_UNKNOWN || (b != RS_UNKNOWN && b < a) ? b : a;
}

static inline int64_t rs_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int rs_compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* The decimal number `text` (sign, fraction and exponent allowed) times 10^`shift`, rounded to
 * nearest without floating point. Unknown if it is no number or leaves 64 bits. */
int64_t rs_parse_decimal(struct rs_bytes text, int shift);

/* All of `text` as an integer with an optional minus; else unknown. */
int64_t rs_parse_int(struct rs_bytes text);

/* Takes the digits that start `text` off it; unknown if there are none. */
int64_t rs_take_int(struct rs_bytes *text);

enum {
    RS_PADDED_SHIFT_MAX = 9
};

static inline uint32_t rs_power_of_ten(int exponent)
{
    static const uint32_t powers[RS_PADDED_SHIFT_MAX + 1] = {
        1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};

    return powers[exponent];
}

/* Appends the digits at `p` to `value`, eight at a time, and returns their end. It reads up to 8
 * bytes past that end, and `value` wraps around, so the caller must bound the count. */
static inline const char *rs_take_padded_digits(const char *p, uint64_t *value)
{
    for (;; p += 8) {
        uint64_t word;

        memcpy(&word, p, 8);
        word = le64toh(word) ^ 0x3030303030303030u;

        uint64_t others = ((word + 0x0606060606060606u) | word) & 0xF0F0F0F0F0F0F0F0u;
        int count = others ? __builtin_ctzll(others) / 8 : 8;
        if (count == 0)
            return p;
        /* Sum neighbouring digits, then pairs, then fours. */
        word <<= 64 - 8 * count;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFu;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFu;
        *value = *value * rs_power_of_ten(count) + ((word * 10000 + (word >> 32)) & 0xFFFFFFFFu);
        if (count < 8)
            return p + count;
    }
}

/* rs_parse_decimal with a `shift` up to RS_PADDED_SHIFT_MAX, fast for the usual spellings. `text`
 * must be followed by 8 readable bytes, as in a window. */
static inline int64_t rs_parse_padded_decimal(struct rs_bytes text, int shift)
{
    const char *end = rs_bytes_end(text);
    uint64_t value = 0;
    const char *point = rs_take_padded_digits(text.data, &value), *p = point;

    if (p < end && *p == '.')
        p = rs_take_padded_digits(p + 1, &value);

    ptrdiff_t decimals = p > point ? p - point - 1 : 0;
    if (p != end || point == text.data || decimals > shift || point - text.data + shift > 19)
        return rs_parse_decimal(text, shift);
    value *= rs_power_of_ten(shift - (int)decimals);
    return value <= INT64_MAX ? (int64_t)value : RS_UNKNOWN;
}

enum {
    RS_INT_TEXT_MAX = 20
};

/* Writes at most RS_INT_TEXT_MAX bytes, unterminated, and returns their end. */
char *rs_print_int(char *out, int64_t value);

#endif
