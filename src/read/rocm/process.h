/* read/rocm/process.h: one profiled process, gathered from all its files and passes.
 *
 * The files are views of the same facts, or reruns of the same program. So each fact comes from the
 * first view that has it, and each counter of a kernel from the first pass that has it. */
#ifndef RS_READ_ROCM_PROCESS_H
#define RS_READ_ROCM_PROCESS_H

#include "base/tuples.h"
#include "model/launches.h"
#include "read/counter_feed.h"
#include "read/reader.h"

enum rs_rocm_fact {
    RS_ROCM_KERNELS = 1 << 0,
    RS_ROCM_COPIES = 1 << 1,
    RS_ROCM_HIP = 1 << 2,
    RS_ROCM_HSA = 1 << 3,
    RS_ROCM_RCCL = 1 << 4,
    RS_ROCM_OTHER_API = 1 << 5,
    RS_ROCM_MARKERS = 1 << 6,
};

/* Dispatch ids that were met: an unbroken run, as is usual, and a bit for each of the others. */
struct rs_rocm_ids {
    int64_t pid, device;
    int64_t first, end;
    struct rs_tuples others;
};

struct rs_rocm_agent {
    int64_t handle; /* what records call it */
    int64_t node;
    int32_t number;
    bool is_cpu;
    uint32_t architecture;
    int64_t wave_size, compute_units;
};

struct rs_rocm_faults {
    int64_t count;
    char first[256];
};

struct rs_rocm_process {
    struct rs_sink *sink;
    struct rs_rank *part;
    struct rs_counter_feed feed;
    struct rs_correlations correlations;
    RS_VEC(struct rs_rocm_agent) agents;
    RS_VEC(struct rs_total) totals; /* those that no events give */
    struct rs_rocm_agent any_agent; /* for devices that are not listed */
    struct rs_tuples tracks, comm_ops, untimed, passes;
    struct rs_tuples seen; /* where in `seen_ids` each subject has its dispatches */
    RS_VEC(struct rs_rocm_ids) seen_ids;
    RS_VEC(size_t) last_ids; /* for each subject, the last of those that it used, plus one */
    struct rs_capture capture;

    bool has_passes; /* more than one of its files may hold counters */
    int64_t view;    /* counts the views, from 1 */
    unsigned earlier_facts, facts;
    bool view_has_kernels;
    const char *path, *place_name; /* as in "line 7" */
    int64_t place;
    struct rs_rocm_faults skipped, ruined_times, bad_values, rounded_values;
};

/* A stretch of time on a device's stream or a host's thread. */
struct rs_rocm_span {
    uint32_t name;
    int64_t start_ns, end_ns; /* unknown if there is no time */
    int32_t device;
    int64_t lane, correlation;
};

/* A kernel of the default stream, or of none, takes its hardware queue. Queues and streams are
 * numbered apart, so where a file has streams, a queue's lane is negative. */
static inline int64_t rs_rocm_lane(int64_t stream, int64_t queue)
{
    return stream > 0 ? stream : stream == 0 && queue > 0 ? -queue : queue;
}

/* process.c */

/* Ends the current view, with its warnings, and starts the next. */
void rs_rocm_next_view(struct rs_rocm_process *process, const char *path, const char *place_name);

/* Counts a fault at the current place. */
void rs_rocm_fault(struct rs_rocm_process *process, struct rs_rocm_faults *faults,
                   const char *format, ...) RS_PRINTF(3, 4);

void rs_rocm_add_agent(struct rs_rocm_process *process, struct rs_rocm_agent agent);

/* NULL if it is not listed. */
const struct rs_rocm_agent *rs_rocm_agent(const struct rs_rocm_process *process, int64_t handle);

/* The fact behind a domain such as HIP_RUNTIME_API_EXT. */
enum rs_rocm_fact rs_rocm_fact_of(struct rs_bytes domain);

void rs_rocm_add_kernel(struct rs_rocm_process *process, struct rs_rocm_span span);
void rs_rocm_add_call(struct rs_rocm_process *process, enum rs_rocm_fact fact,
                      struct rs_rocm_span span);

/* `source` and `target` are devices, or RS_NONE; the name tells which ends are on the host. */
void rs_rocm_add_copy(struct rs_rocm_process *process, struct rs_rocm_span span, int32_t source,
                      int32_t target, int64_t bytes);
void rs_rocm_add_total(struct rs_rocm_process *process, enum rs_rocm_fact fact,
                       struct rs_total total);

/* `agent` may be NULL, and `wave_size` unknown if it is the agent's. */
struct rs_dispatch rs_rocm_dispatch(const struct rs_rocm_process *process,
                                    const struct rs_rocm_span *span, int64_t id,
                                    const struct rs_rocm_agent *agent, const int64_t grid[3],
                                    const int64_t group[3], int64_t wave_size);

/* Completes the part, and frees the rest. */
void rs_rocm_finish(struct rs_rocm_process *process);

/* passes.c */

void rs_rocm_forget_dispatches(struct rs_rocm_process *process);

/* Whether this view meets the dispatch for the first time with `subject`: a counter, or RS_NONE. */
bool rs_rocm_is_new(struct rs_rocm_process *process, const struct rs_dispatch *dispatch,
                    int64_t pid, int64_t subject);

/* Feeds a value, as a repeat if it is not `is_new` or an earlier view gave it for this kernel. */
void rs_rocm_add_value(struct rs_rocm_process *process, uint32_t kernel, uint32_t counter,
                       bool is_new, struct rs_amount value);

#endif
