/* model/counters.c: exact amounts, launch geometry, and folding. */
#include "model/counters.h"

struct rs_amount rs_amount_of_real(double real)
{
    if (!isfinite(real))
        return RS_NO_AMOUNT;
    return (struct rs_amount){
        fabs(real) <= 0x1p53 && real == floor(real) ? (int64_t)real : RS_UNKNOWN, real};
}

/* Not strtod, whose decimal point depends on the locale, and which rounds beyond 2^53. */
__attribute__((noinline)) static struct rs_amount parse_any(struct rs_bytes text, int shift)
{
    const char *p = text.data, *end = rs_bytes_end(text);
    bool is_negative = p < end && *p == '-', in_fraction = false, has_digits = false;
    bool is_rounded = false;
    uint64_t digits = 0;
    int64_t exponent = shift;

    for (p += is_negative; p < end && (rs_is_digit(*p) || (*p == '.' && !in_fraction)); p++) {
        if (*p == '.') {
            in_fraction = true;
        } else if (digits < UINT64_MAX / 10) {
            digits = digits * 10 + (uint64_t)(*p - '0');
            exponent -= in_fraction;
        } else {
            is_rounded |= *p != '0';
            exponent += !in_fraction;
        }
        has_digits |= *p != '.';
    }

    int64_t power = p == end             ? 0
                    : (*p | 0x20) == 'e' ? rs_parse_int(rs_bytes_between(p + 1, end))
                                         : RS_UNKNOWN;
    if (!has_digits || power < -280 || power > 280)
        return RS_NO_AMOUNT;
    for (exponent += power; exponent < 0 && digits % 10 == 0; exponent++)
        digits /= 10;
    for (; exponent > 0 && digits < UINT64_MAX / 10; exponent--)
        digits *= 10;
    if (exponent == 0 && !is_rounded && digits < RS_OVERFLOW)
        return rs_amount_of(is_negative ? -(int64_t)digits : (int64_t)digits);

    double scale = pow(10, fabs((double)exponent));
    double real = exponent < 0 ? (double)digits / scale : (double)digits * scale;
    return isfinite(real) ? (struct rs_amount){RS_UNKNOWN, is_negative ? -real : real}
                          : RS_NO_AMOUNT;
}

struct rs_amount rs_amount_parse(struct rs_bytes text, int shift)
{
    enum {
        SAFE_DIGITS = 18
    };
    size_t digits = 0, most = text.size < SAFE_DIGITS ? text.size : SAFE_DIGITS;
    int64_t whole = 0;

    /* Nearly all are like 16384 or 16384.000000. */
    for (; digits < most && rs_is_digit(text.data[digits]); digits++)
        whole = whole * 10 + (text.data[digits] - '0');

    size_t end = digits;
    if (end < text.size && text.data[end] == '.')
        for (end++; end < text.size && text.data[end] == '0';)
            end++;
    return digits > 0 && end == text.size && shift == 0 ? rs_amount_of(whole)
                                                        : parse_any(text, shift);
}

/* Waves are rounded up in each workgroup, and a group on the grid's edge may be smaller. So there
 * are up to eight sizes of group: whole or partial along each axis. */
static int64_t count_waves(const int64_t grid[3], const int64_t group[3], int64_t wave_size)
{
    int64_t waves = 0;

    /* The usual case, with far fewer divisions. */
    if (grid[1] == 1 && grid[2] == 1 && grid[0] % group[0] == 0)
        return grid[0] / group[0] * ((group[0] - 1) / wave_size + 1);
    for (unsigned partial_axes = 0; partial_axes < 8; partial_axes++) {
        int64_t groups = 1, items = 1;

        for (unsigned axis = 0; axis < 3; axis++) {
            bool is_partial = partial_axes >> axis & 1;

            groups *= is_partial ? 1 : grid[axis] / group[axis];
            items *= is_partial ? grid[axis] % group[axis] : group[axis];
        }
        if (items > 0)
            waves += groups * ((items - 1) / wave_size + 1);
    }
    return waves;
}

static int64_t volume_of(const int64_t sizes[3])
{
    if (sizes[0] <= 0 || sizes[1] <= 0 || sizes[2] <= 0)
        return RS_UNKNOWN;
    return rs_multiply(rs_multiply(sizes[0], sizes[1]), sizes[2]);
}

void rs_dispatch_set_geometry(struct rs_dispatch *dispatch, const int64_t grid[3],
                              const int64_t group[3], int64_t wave_size)
{
    dispatch->work_items = volume_of(grid);
    dispatch->group_items = volume_of(group);
    dispatch->wave_size = wave_size > 0 ? wave_size : RS_UNKNOWN;
    dispatch->due_waves = dispatch->work_items > 0 && dispatch->group_items > 0 && wave_size > 0
                              ? count_waves(grid, group, wave_size)
                              : RS_UNKNOWN;
}

void rs_counter_fold(struct rs_counter *counter, const struct rs_counter *more)
{
    if (more->dispatches == 0)
        return;
    if (counter->dispatches == 0) {
        *counter = *more;
        return;
    }

    bool is_timed = counter->launch.dur_ns != RS_UNKNOWN && more->launch.dur_ns != RS_UNKNOWN;
    counter->launch.dur_ns =
        is_timed ? rs_add(counter->launch.dur_ns, more->launch.dur_ns) : RS_UNKNOWN;
    counter->dispatches = rs_add(counter->dispatches, more->dispatches);
    counter->sum = rs_amount_add(counter->sum, more->sum);
    if (rs_amount_compare(more->min, counter->min) < 0) {
        counter->min = more->min;
        counter->min_dispatch = more->min_dispatch;
    }
    if (rs_amount_compare(more->max, counter->max) > 0) {
        counter->max = more->max;
        counter->max_dispatch = more->max_dispatch;
    }
}
