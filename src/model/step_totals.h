/* model/step_totals.h: the facets for inputs that state where the time went. */
#ifndef RS_MODEL_STEP_TOTALS_H
#define RS_MODEL_STEP_TOTALS_H

#include "model/facet_layout.h"

/* Where one device's (or the host's) time went, in one step or in all. */
struct rs_step_total {
    int32_t device, step;
    int64_t span_ns, compute_ns, comm_ns, overlap_ns, exposed_comm_ns, memory_ns, idle_ns, stage_ns;

    /* A vendor's summary is of a device even if it names none. Only it has the two fields below. */
    bool is_summary;
    int64_t free_ns; /* memory plus idle */
    int64_t model;

    /* A host's time in file I/O, which is then no part of the computation or communication. */
    bool shows_io;
    int64_t io_ns;
};

static inline int64_t rs_step_total_model(const struct rs_step_total *total)
{
    return total->is_summary ? total->model : RS_UNKNOWN;
}

/* A summary that holds nothing yet. */
static inline struct rs_step_total rs_step_total_blank(int32_t device, int32_t step)
{
    const int64_t none = RS_UNKNOWN;

    return (struct rs_step_total){device, step, none, none, none, none, none,
                                  none,   none, none, true, none, none};
}

/* Sums over a stretch of time, within which nothing is known of the order. It comes with
 * RS_FACET_WINDOWS. */
struct rs_time_window {
    int32_t device; /* or RS_NONE */
    int64_t start_ns, end_ns;
    int64_t compute_ns, comm_ns, copy_ns;
    int64_t count, bytes; /* of messages and collectives, or of a device's commands */
};

/* Lengthens a window by the one after it. */
static inline void rs_time_window_join(struct rs_time_window *window,
                                       const struct rs_time_window *next)
{
    window->end_ns = next->end_ns;
    window->compute_ns += next->compute_ns;
    window->comm_ns += next->comm_ns;
    window->copy_ns += next->copy_ns;
    window->count = rs_add(window->count, next->count);
    window->bytes = rs_add(window->bytes, next->bytes);
}

/* How many calls begin in some time. It comes with RS_FACET_DENSITIES, from a reader that can read
 * a tile of its input; see model/sections.h. */
struct rs_density {
    int64_t start_ns, end_ns, calls;
    bool forbids_tiles; /* of this input */
};

/* If only a tile was read: its time, without the margins. */
struct rs_tile {
    int64_t start_ns, end_ns;
};

/* The compiled graph that a device event ran in. It comes with RS_FACET_MODELS. */
struct rs_model_event {
    uint32_t event; /* an event's index */
    int64_t model;
};

/* A kind of device work that the input would not show, so that its absence says nothing. */
struct rs_blind_spot {
    enum rs_kind kind;
};

/* One iteration in the terms of msprof's step trace, for `compat msprof` alone. Doubles, since
 * that tool's output is not rounded. It comes with RS_FACET_MODELS. */
struct rs_iteration {
    int32_t step;
    int64_t model, calls;
    double time_us;
    double passes_us;       /* from the forward pass's start to the backward pass's end, or 0 */
    double comm_us;         /* summed over the calls */
    double comm_in_pass_us; /* of those that began before the backward pass ended */
};

#define RS_STEP_TOTAL_FACETS(X)                                                         \
    X(rs_step_total, step_totals, {0})                                                  \
    X(rs_model_event, model_events, RS_EVENT_FIELD(rs_model_event, event))              \
    X(rs_time_window, windows, RS_TIME_FIELD(rs_time_window, start_ns),                 \
      RS_TIME_FIELD(rs_time_window, end_ns))                                            \
    X(rs_density, densities, RS_TIME_FIELD(rs_density, start_ns),                       \
      RS_TIME_FIELD(rs_density, end_ns))                                                \
    X(rs_tile, tiles, RS_TIME_FIELD(rs_tile, start_ns), RS_TIME_FIELD(rs_tile, end_ns)) \
    X(rs_blind_spot, blind_spots, {0})                                                  \
    X(rs_iteration, iterations, {0})

#endif
