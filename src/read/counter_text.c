/* read/counter_text.c: counter values as profilers, locales and spreadsheets spell them. */
#include "base/status.h"
#include "read/counter_feed.h"

enum {
    NUMBER_SIZE_MAX = 64
};

/* The mark before the fraction, or 0 if all marks group thousands. */
static char decimal_mark(struct rs_bytes text, char separator)
{
    const char *comma = memrchr(text.data, ',', text.size);
    const char *point = memrchr(text.data, '.', text.size);

    if (comma && point)
        return comma > point ? ',' : '.';
    if (!comma)
        return point == memchr(text.data, '.', text.size) ? '.' : 0;
    if (comma != memchr(text.data, ',', text.size))
        return 0;

    bool may_group =
        rs_bytes_end(text) - comma == 4 && comma - text.data <= 3 + (*text.data == '-');
    return may_group && *text.data != '0' && separator != ';' ? 0 : ',';
}

static bool starts_three_digits(const char *p, const char *end)
{
    struct rs_bytes rest = rs_bytes_between(p, end);

    return rs_take_int(&rest) != RS_UNKNOWN && rest.data == p + 3;
}

bool rs_field_is_ambiguous(struct rs_bytes text, char separator)
{
    return separator == ';' && text.size >= 5 && text.size <= 7 && text.data[0] != '0' &&
           text.data[text.size - 4] == '.' &&
           starts_three_digits(rs_bytes_end(text) - 3, rs_bytes_end(text));
}

struct rs_amount rs_amount_from_field(struct rs_bytes text, char separator, int shift)
{
    if (rs_field_is_ambiguous(text, separator))
        return RS_NO_AMOUNT;

    struct rs_amount amount = rs_amount_parse(text, shift);

    if (!isnan(amount.real) || text.size == 0 || text.size > NUMBER_SIZE_MAX)
        return amount;

    char plain[NUMBER_SIZE_MAX], mark = decimal_mark(text, separator);
    const char *end = rs_bytes_end(text);
    size_t size = 0;

    for (const char *p = text.data; p < end; p++) {
        /* Spreadsheets also group digits with no-break spaces. */
        struct rs_bytes rest = rs_bytes_between(p, end);
        size_t space = rs_bytes_starts(rest, "\xC2\xA0")       ? 2
                       : rs_bytes_starts(rest, "\xE2\x80\xAF") ? 3
                                                               : 0;

        if (space > 0 && starts_three_digits(p + space, end))
            p += space - 1;
        else if (*p == mark)
            plain[size++] = '.';
        else if (!strchr(",.' ", *p))
            plain[size++] = *p;
        else if (!starts_three_digits(p + 1, end))
            return RS_NO_AMOUNT;
    }
    return rs_amount_parse((struct rs_bytes){plain, size}, shift);
}

bool rs_field_is_rounded(struct rs_bytes text)
{
    /* Spreadsheets write E+14; C and Python e+14. */
    if (text.size < 5 || text.data[text.size - 3] != '+' ||
        (text.data[text.size - 4] | 0x20) != 'e')
        return false;

    int64_t digits = 0;
    for (size_t i = 0; i < text.size - 4; i++)
        digits += rs_is_digit(text.data[i]);
    return digits <= rs_parse_int((struct rs_bytes){text.data + text.size - 2, 2});
}

bool rs_field_is_blank(struct rs_bytes text)
{
    static const char *const blanks[] = {"",     "n/a", "(!) n/a", "#n/a", "na",   "nan",
                                         "-nan", "inf", "-inf",    "none", "null", "-"};

    for (size_t i = 0; i < RS_COUNT(blanks); i++)
        if (rs_bytes_is_nocase(text, blanks[i]))
            return true;
    return false;
}
