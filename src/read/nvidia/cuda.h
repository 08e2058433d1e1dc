/* read/nvidia/cuda.h: turns CUPTI's activities into parts, whichever file they came in. */
#ifndef RS_READ_NVIDIA_CUDA_H
#define RS_READ_NVIDIA_CUDA_H

#include "base/tuples.h"
#include "model/launches.h"
#include "read/dependencies.h"
#include "read/memory.h"
#include "read/nvidia/nccl_calls.h"

enum {
    RS_CUDA_DEVICE_MAX = 1 << 16
};

struct rs_cuda_process {
    struct rs_rank *part;
    struct rs_correlations correlations;
    rs_stated_dependencies dependencies;
    rs_keys event_records; /* (CUDA event, correlation id, stream) */
    bool has_sorted_records;
    rs_memory_changes memory_changes;
    rs_keys memory_calls; /* (correlation id, 0, one of those changes) */
    struct rs_nccl_calls nccl_calls;
    struct rs_tuples tracks;
    RS_VEC(uint8_t) kernel_classes; /* by string id */
    struct rs_capture extent;
    int64_t lowest_device; /* unknown while it has no device work */
};

/* The processes of one file. Set `sink` and `path`, and leave the rest zero. */
struct rs_cuda {
    struct rs_sink *sink;
    const char *path;
    RS_VEC(struct rs_cuda_process *) processes;
    struct rs_tuples by_id;
    struct rs_arena arena;
};

struct rs_cuda_activity {
    enum rs_kind kind; /* a kernel's name decides whether it communicates */
    uint32_t name;
    int64_t start_ns, dur_ns;
    int32_t device; /* RS_NONE on the host */
    int64_t lane;   /* its stream or thread */
    int64_t correlation, bytes;
};

/* NULL if there is none. */
struct rs_cuda_process *rs_cuda_find(const struct rs_cuda *cuda, int64_t id);

/* Makes it if need be. NULL if memory has run out. */
struct rs_cuda_process *rs_cuda_process(struct rs_cuda *cuda, int64_t id, int64_t pid);

/* A kernel's kind: computing or communicating. */
enum rs_kind rs_cuda_kernel_kind(struct rs_cuda *cuda, struct rs_cuda_process *process,
                                 uint32_t name, enum rs_op *op);

/* Its times must be possible. Returns its event, or RS_NO_EVENT if that is not stored. */
uint32_t rs_cuda_add(struct rs_cuda *cuda, struct rs_cuda_process *process,
                     const struct rs_cuda_activity *activity);

/* The size of a kernel's grid, if that is known and the event is stored. */
static inline void rs_cuda_set_blocks(struct rs_cuda_process *process, uint32_t event,
                                      int64_t blocks)
{
    if (event != RS_NO_EVENT && process->part->events.blocks && blocks > 0)
        process->part->events.blocks[event] = (uint32_t)rs_min(blocks, UINT32_MAX);
}

void rs_cuda_add_copy(struct rs_cuda *cuda, struct rs_cuda_process *process,
                      const struct rs_cuda_activity *activity, struct rs_copy copy);

/* The direction of a copy named like `[CUDA memcpy HtoD]` that ran on `device`. `source` and
 * `target` are devices that the input names besides. Each may be RS_NONE. */
struct rs_copy rs_cuda_copy(struct rs_bytes name, int32_t device, int32_t source, int32_t target);

/* An NVTX range of a host thread. */
void rs_cuda_add_range(struct rs_cuda *cuda, struct rs_cuda_process *process, struct rs_bytes text,
                       int64_t start_ns, int64_t dur_ns, int64_t thread);

/* A range's name without the serial number in `aten::mm, op_id = 7`. */
struct rs_bytes rs_cuda_range_name(struct rs_bytes text);

/* An API call's name without the version in `cudaMalloc_v3020`. */
struct rs_bytes rs_cuda_call_name(struct rs_bytes name);

static inline int32_t rs_cuda_device(int64_t number)
{
    return number >= 0 && number <= RS_CUDA_DEVICE_MAX ? (int32_t)number : RS_NONE;
}

static inline struct rs_endpoint rs_cuda_end(int32_t device)
{
    return (struct rs_endpoint){device == RS_NONE ? RS_PLACE_UNKNOWN : RS_PLACE_DEVICE, device};
}

/* Where several processes state no rank, numbers them from `first` by device and then pid. */
void rs_cuda_number(struct rs_cuda *cuda, int32_t first);

/* Closes the parts if `status` is RS_OK, frees the rest, and returns the final status. */
enum rs_status rs_cuda_close(struct rs_cuda *cuda, enum rs_status status, int64_t base_ns,
                             struct rs_error *error);

#endif
