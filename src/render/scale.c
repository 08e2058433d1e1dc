/* render/scale.c: linear and logarithmic scales of bytes and counts. */
#include "render/canvas.h"
#include "render/heat_map.h"

enum {
    LINEAR_TICKS = 6,
    LOG_SPAN = 1000 /* a linear scale cannot show a thousandth */
};

static int64_t ten_times(int64_t value)
{
    return value > INT64_MAX / 10 ? INT64_MAX - 1 : value * 10;
}

struct rs_scale rs_scale_for(const int64_t *values, size_t count, bool counts,
                             enum rs_scaling scaling)
{
    int64_t least = RS_UNKNOWN, most = 1;
    struct rs_scale scale = {counts};

    for (size_t i = 0; i < count; i++) {
        if (values[i] > 0 && values[i] != RS_OVERFLOW) {
            least = rs_min(least, values[i]);
            most = rs_max(most, values[i]);
        }
    }
    least = rs_max(least, 1);
    scale.is_log = scaling == RS_SCALE_BY_DATA ? most / least >= LOG_SPAN : scaling == RS_SCALE_LOG;
    if (scale.is_log) {
        for (scale.low = 1; scale.low <= least / 10;)
            scale.low *= 10;
        for (scale.high = ten_times(scale.low); scale.high < most;)
            scale.high = ten_times(scale.high);
    } else {
        scale.step = rs_tick_step(most, LINEAR_TICKS);
        scale.high =
            rs_min(rs_add(most, (scale.step - most % scale.step) % scale.step), INT64_MAX - 1);
    }
    return scale;
}

double rs_scale_position(struct rs_scale scale, int64_t value)
{
    double low = (double)scale.low, high = (double)scale.high;
    double position =
        scale.is_log ? log((double)value / low) / log(high / low) : (double)value / high;

    return fmin(fmax(position, 0), 1);
}

int64_t rs_scale_next_tick(struct rs_scale scale, int64_t tick)
{
    int64_t next = scale.is_log ? ten_times(tick) : rs_add(tick, scale.step);

    return tick < scale.high && next <= scale.high ? next : RS_UNKNOWN;
}

struct rs_human rs_scale_text(struct rs_scale scale, int64_t value)
{
    if (value == RS_UNKNOWN || value == RS_OVERFLOW)
        return (struct rs_human){"?"};
    if (scale.counts && value < 1000000)
        return rs_human_count(value);

    struct rs_human human = rs_human_bytes(value);
    if (scale.counts)
        *strchr(human.text, 'B') = '\0';
    return human;
}
