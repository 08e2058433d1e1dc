/* analyze/callers.h: the operator and the frame behind each piece of a rank's work. */
#ifndef RS_ANALYZE_CALLERS_H
#define RS_ANALYZE_CALLERS_H

#include "job/threads.h"

#include <math.h>

/* A trace in which work was asked for: the rank's own, or the capture of its graphs. */
struct rs_source_trace {
    const struct rs_rank *rank;
    struct rs_threads threads;
    bool borrows_threads;
    uint32_t *cost_plus_one;                 /* by event: an index into the rank's costs */
    uint8_t *marks;                          /* by event: private to callers.c */
    const struct rs_named_class **operators; /* by string id; NULL where the name says nothing */
    const struct rs_named_class **kernels;
};

struct rs_replayed;

struct rs_callers {
    struct rs_source_trace own, capture;
    struct rs_replayed *replayed; /* by event; NULL if no graph was recognised */
    int64_t *inner_ns;            /* on the host, by event: of the operators inside a wrapper */
    bool on_host;                 /* the rank has no device work, so its operators are the work */
    bool has_unknown_graphs;
};

/* Where one piece of work came from. Its events are those of `trace`. */
struct rs_caller {
    const struct rs_source_trace *trace;
    uint32_t asker;  /* the host event that asked for it, or RS_NO_EVENT */
    uint32_t op;     /* the innermost operator; else the launch call; else the work itself */
    uint32_t replay; /* if a graph ran it: the graph's launch, in the rank's own events */
    bool has_shapes; /* false where several graphs fit, which differ in their shapes */
};

/* The rank must have RS_FACET_CLASSES. `threads` are its own, and are borrowed; without them they
 * are made. False if memory ran out; free the result either way. */
bool rs_callers_make(const struct rs_rank *rank, const struct rs_threads *threads,
                     struct rs_callers *callers);
void rs_callers_free(struct rs_callers *callers);

/* Device work; or on the host, an operator that is counted whole, or a wrapper with time of its
 * own. */
bool rs_callers_is_work(const struct rs_callers *callers, uint32_t event);

/* An operator on the host with other work inside it. */
bool rs_callers_is_wrapper(const struct rs_callers *callers, uint32_t event);

/* Its duration; of a wrapper, without the work inside it. */
int64_t rs_callers_work_ns(const struct rs_callers *callers, uint32_t work);

struct rs_caller rs_caller_of(const struct rs_callers *callers, uint32_t work);

/* The same, but `op` is what the work's cost belongs to: a kernel that states its own shapes, or
 * the matrix operator around one that is not understood. Without an operator it is the work. The
 * rank must have RS_FACET_COSTS. */
struct rs_caller rs_caller_with_cost(const struct rs_callers *callers, uint32_t work);

/* Equal for the work of one call of an operator. */
static inline int64_t rs_caller_call(struct rs_caller caller)
{
    return (int64_t)((uint64_t)(uint32_t)(caller.replay + 1) << 32 | caller.op);
}

/* Of `op`; NULL if it is not understood. */
static inline const struct rs_cost *rs_caller_cost(struct rs_caller caller)
{
    uint32_t index = caller.has_shapes ? caller.trace->cost_plus_one[caller.op] : 0;

    return index ? &caller.trace->rank->costs.items[index - 1] : NULL;
}

/* The innermost frame around the asker, or NULL. */
const struct rs_frame *rs_caller_frame(struct rs_caller caller);

/* Its operator's class if that is known, else what the kernel's name says. */
enum rs_class rs_callers_class(const struct rs_callers *callers, struct rs_caller caller,
                               uint32_t work);

#define RS_UNKNOWN_GRAPHS_ADVICE                                                                   \
    "their kernels have no operators, shapes or stacks. Profile the start-up in which the graphs " \
    "are captured too, and give that trace with the run's."

/* A large job's FLOPs leave 64 bits, so partial tables sum them in two columns. */
enum {
    RS_LOW_FLOPS_LIMIT = 1 << 20
};

#define RS_FLOPS_COLUMNS                        \
    {"high_flops", RS_COUNTED, .fold = RS_SUM}, \
    {                                           \
        "low_flops", RS_COUNTED, .fold = RS_SUM \
    }

/* `flops` is NaN if it is unknown. */
#define RS_FLOPS_CELLS(flops)                                                              \
    rs_int(isnan(flops) ? RS_UNKNOWN : (int64_t)fmin((flops) / RS_LOW_FLOPS_LIMIT, 1e18)), \
        rs_int(isnan(flops) ? RS_UNKNOWN : (int64_t)fmod(flops, RS_LOW_FLOPS_LIMIT))

static inline double rs_flops_of(int64_t high, int64_t low)
{
    return high == RS_UNKNOWN ? NAN : (double)high * RS_LOW_FLOPS_LIMIT + (double)low;
}

#endif
