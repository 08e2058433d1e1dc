/* analyze/efficiency/calls.h: a rank's work, as calls of operators with their FLOPs and bytes. */
#ifndef RS_ANALYZE_EFFICIENCY_CALLS_H
#define RS_ANALYZE_EFFICIENCY_CALLS_H

#include "analyze/callers.h"
#include "analyze/efficiency/peaks.h"
#include "job/outline.h"

/* The work of one class that one call of an operator asked for. */
struct rs_operator_call {
    struct rs_caller caller;
    const struct rs_cost *cost; /* NULL if it is unmodelled */
    double flops, bytes;        /* NaN then */
    int64_t total_ns;
    int64_t kernel_ns;     /* without copies, memsets and communication */
    uint32_t first, count; /* its work, among the rank's */
    uint32_t device;       /* an index */
    enum rs_class class;
    enum rs_precision precision;
};

struct rs_operator_calls {
    const struct rs_rank *rank;
    const struct rs_outline *outline;
    struct rs_callers callers;
    RS_VEC(struct rs_rated_device) devices;
    rs_keys work; /* (call, class, event) */
    RS_VEC(struct rs_operator_call) all;
};

/* False if memory ran out; free the result either way. */
bool rs_operator_calls_make(const struct rs_outline *outline, const struct rs_settings *settings,
                            struct rs_operator_calls *calls);
void rs_operator_calls_free(struct rs_operator_calls *calls);

static inline uint32_t rs_operator_call_work(const struct rs_operator_calls *calls,
                                             const struct rs_operator_call *call, uint32_t position)
{
    return calls->work.items[call->first + position].item;
}

/* An index into the outline's steps, or RS_NO_BUCKET. */
static inline uint32_t rs_operator_call_step(const struct rs_operator_calls *calls,
                                             const struct rs_operator_call *call)
{
    return rs_outline_step_of(calls->outline, rs_operator_call_work(calls, call, 0));
}

static inline const struct rs_peaks *rs_operator_call_peaks(const struct rs_operator_calls *calls,
                                                            const struct rs_operator_call *call)
{
    return &calls->devices.items[call->device].peaks;
}

/* The time at the peak rate of arithmetic, and of memory; NaN if either side is unknown. */
static inline double rs_compute_ns(double flops, double tflops)
{
    return tflops > 0 ? flops / tflops / 1000 : NAN;
}

static inline double rs_memory_ns(double bytes, double gbps)
{
    return gbps > 0 ? bytes / gbps : NAN;
}

/* The texts of a call's operator; the last two may be NULL. */
const char *rs_operator_call_name(const struct rs_operator_call *call);
const char *rs_operator_call_shapes(const struct rs_operator_call *call);
const char *rs_operator_call_dtype(const struct rs_operator_call *call);

/* The `file:line` and the module behind a call; NULL without stacks. */
const char *rs_operator_call_place(const struct rs_operator_call *call);
const char *rs_operator_call_module(const struct rs_operator_call *call);

#endif
