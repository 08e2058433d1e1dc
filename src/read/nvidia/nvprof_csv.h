/* read/nvidia/nvprof_csv.h: the state shared by the readers of nvprof's kinds of CSV table. */
#ifndef RS_READ_NVIDIA_NVPROF_CSV_H
#define RS_READ_NVIDIA_NVPROF_CSV_H

#include "read/counter_feed.h"
#include "read/nvidia/cuda.h"
#include "read/nvidia/text.h"

enum rs_nvprof_column {
    RS_NVPROF_START,
    RS_NVPROF_DURATION,
    RS_NVPROF_SIZE,
    RS_NVPROF_UNIFIED,
    RS_NVPROF_DEVICE,
    RS_NVPROF_STREAM,
    RS_NVPROF_SOURCE,
    RS_NVPROF_TARGET,
    RS_NVPROF_SOURCE_MEMORY,
    RS_NVPROF_TARGET_MEMORY,
    RS_NVPROF_NAME,
    RS_NVPROF_CORRELATION,
    RS_NVPROF_TYPE,
    RS_NVPROF_TIME,
    RS_NVPROF_CALLS,
    RS_NVPROF_MEAN,
    RS_NVPROF_MIN,
    RS_NVPROF_MAX,
    RS_NVPROF_TOTAL,
    RS_NVPROF_KERNEL,
    RS_NVPROF_INVOCATIONS,
    RS_NVPROF_METRIC,
    RS_NVPROF_EVENT,
    RS_NVPROF_COUNT,
    RS_NVPROF_TOTAL_SIZE,
    RS_NVPROF_TOTAL_TIME,
    RS_NVPROF_COLUMNS
};

/* A value in this unit, times 10^`shift` and 2^`binary_shift`, is in `base`. */
struct rs_nvprof_unit {
    const char *base; /* NULL if the unit is unknown; empty if there is none */
    int shift, binary_shift;
};

struct rs_nvprof_heading {
    struct rs_bytes name;
    struct rs_nvprof_unit unit;
};

/* What the latest line of chatter says that the next table is about. */
enum rs_nvprof_section {
    RS_NVPROF_GPU,
    RS_NVPROF_API,
    RS_NVPROF_NVTX
};

struct rs_nvprof_open_range {
    uint32_t name;
    int64_t start_ns;
};

struct rs_nvprof {
    struct rs_csv csv;
    struct rs_cuda cuda;
    struct rs_cuda_process *process;
    struct rs_counter_feed feed; /* of that process */
    int64_t good_rows;
    struct rs_faults faults;

    enum rs_nvprof_section section;
    int32_t section_device;
    int position[RS_NVPROF_COLUMNS]; /* in the current table; -1 if absent */
    RS_VEC(struct rs_nvprof_heading) headings;
    RS_VEC(struct rs_nvprof_open_range) open_ranges;
};

static inline struct rs_bytes rs_nvprof_field(const struct rs_nvprof *file,
                                              enum rs_nvprof_column column)
{
    return rs_csv_field(&file->csv, file->position[column]);
}

/* The number in `Tesla V100 (1)`, or RS_NONE. */
int32_t rs_nvprof_device(struct rs_bytes text);

struct rs_nvprof_unit rs_nvprof_unit(struct rs_bytes text);

/* A field in the unit glued to it, or else its column's. `unit` gets that unit. */
struct rs_amount rs_nvprof_amount(const struct rs_nvprof *file, int position,
                                  struct rs_nvprof_unit *unit);

/* Unknown if the field is no such quantity, is negative, or has no unit. */
int64_t rs_nvprof_ns(const struct rs_nvprof *file, int position);
int64_t rs_nvprof_bytes(const struct rs_nvprof *file, int position);

/* Takes the ` [1168]` of older versions off a name, and returns that id, or unknown. */
int64_t rs_nvprof_take_id(struct rs_bytes *name);

/* What a name in brackets, such as `[CUDA memset]`, stands for. RS_KIND_KERNEL for other names. */
enum rs_kind rs_nvprof_kind(struct rs_bytes name);

/* Each takes the current row, and returns NULL or what is wrong with it. */
const char *rs_nvprof_take_event(struct rs_nvprof *file);
const char *rs_nvprof_take_total(struct rs_nvprof *file);
const char *rs_nvprof_take_migrations(struct rs_nvprof *file);
const char *rs_nvprof_take_launch_metrics(struct rs_nvprof *file);
const char *rs_nvprof_take_metric_summary(struct rs_nvprof *file);

#endif
