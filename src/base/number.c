/* base/number.c: parsing and printing integers. */
#include "base/number.h"

static bool append_digit(int64_t *value, int digit)
{
    return !__builtin_mul_overflow(*value, 10, value) &&
           !__builtin_add_overflow(*value, digit, value);
}

int64_t rs_take_int(struct rs_bytes *text)
{
    const char *p = text->data, *end = rs_bytes_end(*text);
    int64_t value = 0;
    bool fits = true;

    for (; p < end && rs_is_digit(*p); p++)
        fits = fits && append_digit(&value, *p - '0');
    if (p == text->data)
        return RS_UNKNOWN;
    *text = rs_bytes_between(p, end);
    return fits ? value : RS_UNKNOWN;
}

/* Takes a sign off `text` and says whether it was a minus. */
static bool take_sign(struct rs_bytes *text)
{
    bool negative = rs_bytes_starts(*text, "-");

    if (negative || rs_bytes_starts(*text, "+"))
        *text = rs_bytes_between(text->data + 1, rs_bytes_end(*text));
    return negative;
}

int64_t rs_parse_int(struct rs_bytes text)
{
    bool negative = take_sign(&text);
    int64_t value = rs_take_int(&text);

    if (value == RS_UNKNOWN || text.size != 0)
        return RS_UNKNOWN;
    return negative ? -value : value;
}

int64_t rs_parse_decimal(struct rs_bytes text, int shift)
{
    bool negative = take_sign(&text);
    const char *end = rs_bytes_end(text), *point = NULL, *p = text.data;

    for (; p < end && (rs_is_digit(*p) || (*p == '.' && !point)); p++)
        if (*p == '.')
            point = p;
    if (p - text.data == (point ? 1 : 0))
        return RS_UNKNOWN;

    int64_t exponent = 0;
    if (p < end) {
        exponent = *p == 'e' || *p == 'E' ? rs_parse_int(rs_bytes_between(p + 1, end)) : RS_UNKNOWN;
        if (exponent < -9999 || exponent > 9999)
            return RS_UNKNOWN;
    }

    /* How many digits stand before the point once it has moved. */
    int64_t whole_digits = ((point ? point : p) - text.data) + exponent + shift;
    int64_t value = 0;
    const char *digit = text.data;

    for (int64_t i = 0; i <= whole_digits; i++) {
        digit += digit == point;

        int next = digit < p ? *digit++ - '0' : 0;
        if (i < whole_digits ? !append_digit(&value, next)
                             : __builtin_add_overflow(value, next >= 5, &value))
            return RS_UNKNOWN;
    }
    return negative ? -value : value;
}

char *rs_print_int(char *out, int64_t value)
{
    char digits[RS_INT_TEXT_MAX];
    char *p = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    do {
        *--p = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest != 0);
    if (value < 0)
        *--p = '-';
    return mempcpy(out, p, (size_t)(digits + sizeof digits - p));
}
