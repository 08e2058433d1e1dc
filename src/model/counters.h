/* model/counters.h: the facet of hardware counters.
 *
 * A row folds one counter over a cohort: dispatches of one kernel on one device that had the same
 * geometry and counted the same waves. So the rows follow kernels and counters, not dispatches, and
 * yet a dispatch that counted other waves than its siblings stays apart, with all its counters. */
#ifndef RS_MODEL_COUNTERS_H
#define RS_MODEL_COUNTERS_H

#include "model/facet_layout.h"

#include <math.h>

enum {
    RS_NEED_EACH_DISPATCH = 1 << 14 /* then every dispatch is a cohort of its own */
};

/* A number that stays exact for as long as it is a 64-bit integer. */
struct rs_amount {
    int64_t exact; /* else unknown */
    double real;   /* NaN if there is no value */
};

#define RS_NO_AMOUNT ((struct rs_amount){RS_UNKNOWN, NAN})

static inline struct rs_amount rs_amount_of(int64_t exact)
{
    return exact == RS_UNKNOWN ? RS_NO_AMOUNT : (struct rs_amount){exact, (double)exact};
}

/* Exact if it is a whole number that a double cannot have rounded. */
struct rs_amount rs_amount_of_real(double real);

/* The decimal number `text` times 10^`shift`; no amount if it is none, like "n/a". */
struct rs_amount rs_amount_parse(struct rs_bytes text, int shift);

static inline struct rs_amount rs_amount_add(struct rs_amount a, struct rs_amount b)
{
    int64_t sum;

    if (a.exact == RS_UNKNOWN || b.exact == RS_UNKNOWN ||
        __builtin_add_overflow(a.exact, b.exact, &sum) || sum == RS_OVERFLOW)
        return (struct rs_amount){RS_UNKNOWN, a.real + b.real};
    return (struct rs_amount){sum, (double)sum};
}

static inline int rs_amount_compare(struct rs_amount a, struct rs_amount b)
{
    if (a.exact != RS_UNKNOWN && b.exact != RS_UNKNOWN)
        return rs_compare(a.exact, b.exact);
    return (a.real > b.real) - (a.real < b.real);
}

/* How a counter behaves, which decides how it is summed and checked. */
enum rs_counter_kind {
    RS_COUNTER_WAVES,        /* waves or warps launched */
    RS_COUNTER_RESTORED,     /* waves launched again after a context save */
    RS_COUNTER_SAVED,        /* waves stopped by one */
    RS_COUNTER_INSTRUCTIONS, /* the same in every run of the same work */
    RS_COUNTER_EVENTS,       /* any other count; it varies with timing and caches */
    RS_COUNTER_LEVEL,        /* a ratio, rate or setting, which is averaged and not summed */
};

/* One launch of a kernel, as a reader knows it. All but the device may be unknown. */
struct rs_dispatch {
    uint32_t kernel, architecture; /* the latter like gfx90a */
    int32_t device;
    int64_t id;
    int64_t work_items, group_items; /* threads in the grid, and in a workgroup or block */
    int64_t wave_size, compute_units;
    int64_t due_waves;
    int64_t dur_ns;
};

static inline struct rs_dispatch rs_dispatch_of(uint32_t kernel, int32_t device, int64_t id)
{
    return (struct rs_dispatch){kernel,     0,          device,     id,         RS_UNKNOWN,
                                RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN};
}

/* Sets the sizes and the waves due, from a grid and a workgroup in threads along three axes. */
void rs_dispatch_set_geometry(struct rs_dispatch *dispatch, const int64_t grid[3],
                              const int64_t group[3], int64_t wave_size);

struct rs_counter {
    /* The cohort's first dispatch. Its duration is that of all the row's dispatches together. */
    struct rs_dispatch launch;
    int64_t waves, restored_waves; /* what each of them counted in the same pass, or unknown */

    uint32_t name, unit;
    enum rs_counter_kind kind;
    int64_t dispatches; /* those with a value, so 0 for a counter that only read n/a */
    struct rs_amount sum, min, max;
    int64_t min_dispatch, max_dispatch;
};

/* Adds the dispatches of `more` to `counter`. */
void rs_counter_fold(struct rs_counter *counter, const struct rs_counter *more);

#define RS_COUNTER_FACETS(X)                                                               \
    X(rs_counter, counters, RS_STRING_FIELD(rs_counter, launch.kernel),                    \
      RS_STRING_FIELD(rs_counter, launch.architecture), RS_STRING_FIELD(rs_counter, name), \
      RS_STRING_FIELD(rs_counter, unit))

#endif
