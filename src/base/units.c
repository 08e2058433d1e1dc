/* base/units.c: quantities as people read and write them. */
#include "base/units.h"

#include "base/status.h"

#include <math.h>
#include <stdio.h>

static const char *const time_units[] = {"ns", "us", "ms", "s"};
static const char *const byte_units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};

/* Three significant digits in the largest unit that leaves at least 1. */
static struct rs_human scaled(int64_t amount, const char *const *units, size_t unit_count)
{
    struct rs_human human = {"-"};
    double value = (double)amount;
    size_t unit = 0;

    if (amount == RS_UNKNOWN || amount == RS_OVERFLOW)
        return human;
    if (amount == 0)
        return (struct rs_human){"0"};
    for (; fabs(value) >= 999.5 && unit + 1 < unit_count; unit++)
        value /= 1000;

    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(human.text, sizeof human.text, "%.*f %s", decimals, value, units[unit]);
    return human;
}

struct rs_human rs_human_time(int64_t ns)
{
    return scaled(ns, time_units, RS_COUNT(time_units));
}

struct rs_human rs_human_moment(int64_t ns)
{
    long long seconds = ns / 1000000000;
    struct rs_human human;

    if (seconds < 120)
        return ns == 0 ? (struct rs_human){"0 s"} : rs_human_time(ns);
    if (seconds < 3600)
        snprintf(human.text, sizeof human.text, "%lld min %02lld s", seconds / 60, seconds % 60);
    else
        snprintf(human.text, sizeof human.text, "%d h %02d min", (int)(seconds / 3600),
                 (int)(seconds / 60 % 60));
    return human;
}

struct rs_human rs_human_bytes(int64_t bytes)
{
    return scaled(bytes, byte_units, RS_COUNT(byte_units));
}

struct rs_human rs_human_count(int64_t count)
{
    struct rs_human human = {"-"};
    char digits[RS_INT_TEXT_MAX];
    char *out = human.text;

    if (count == RS_UNKNOWN)
        return human;
    for (const char *p = digits, *end = rs_print_int(digits, count); p < end; p++) {
        if (p > digits && p[-1] != '-' && (end - p) % 3 == 0)
            *out++ = ',';
        *out++ = *p;
    }
    return human;
}

struct rs_human rs_human_percent(double ratio)
{
    struct rs_human human = {"-"};

    if (isfinite(ratio))
        snprintf(human.text, sizeof human.text, "%.1f%%", ratio * 100);
    return human;
}

struct rs_human rs_human_rate(double rate, int decimals)
{
    enum {
        DECIMALS_MAX = 9
    };
    struct rs_human human = {"-"};

    while (rate > 0 && decimals < DECIMALS_MAX && rate * pow(10, decimals) < 9.5)
        decimals++;
    if (isfinite(rate))
        snprintf(human.text, sizeof human.text, "%.*f", decimals, rate);
    return human;
}

double rs_ratio(int64_t part, int64_t whole)
{
    if (part == RS_UNKNOWN || part == RS_OVERFLOW || whole <= 0 || whole == RS_OVERFLOW)
        return NAN;
    return (double)part / (double)whole;
}

int64_t rs_parse_duration(struct rs_bytes text)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } long_units[] = {{"min", 60}, {"m", 60}, {"h", 3600}, {"d", 86400}};

    text = rs_bytes_trim(text);
    for (size_t unit = 0; unit < RS_COUNT(long_units); unit++) {
        if (rs_bytes_ends(text, long_units[unit].name)) {
            text.size -= strlen(long_units[unit].name);

            int64_t ns = rs_parse_decimal(rs_bytes_trim(text), 9);
            return ns == RS_UNKNOWN || __builtin_mul_overflow(ns, long_units[unit].seconds, &ns)
                       ? RS_UNKNOWN
                       : ns;
        }
    }
    for (size_t unit = 0; unit < RS_COUNT(time_units); unit++) {
        if (rs_bytes_ends(text, time_units[unit])) {
            text.size -= strlen(time_units[unit]);
            return rs_parse_decimal(rs_bytes_trim(text), 3 * (int)unit);
        }
    }
    return RS_UNKNOWN;
}
