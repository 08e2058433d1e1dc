/* read/rocm/rows.h: rows with named columns: every CSV, and rocprof v1's tables and JSON args. */
#ifndef RS_READ_ROCM_ROWS_H
#define RS_READ_ROCM_ROWS_H

#include "read/rocm/process.h"

/* In the order in which a process's files are read: devices first, then the richest views. */
enum rs_rocm_format {
    RS_ROCM_NO_FORMAT,
    RS_ROCM_SYSINFO,
    RS_ROCM_AGENTS,
    RS_ROCM_ROCPD,
    RS_ROCM_SDK_JSON,
    RS_ROCM_DISPATCHES,
    RS_ROCM_COPY_ROWS,
    RS_ROCM_CALL_ROWS,
    RS_ROCM_V1_DATABASE,
    RS_ROCM_WIDE_COUNTERS, /* a column for each counter */
    RS_ROCM_LONG_COUNTERS, /* a row for each counter */
    RS_ROCM_V1_JSON,
    RS_ROCM_STATS,
    RS_ROCM_FORMATS
};

enum rs_rocm_column {
    RS_ROCM_KERNEL,
    RS_ROCM_DISPATCH,
    RS_ROCM_AGENT,
    RS_ROCM_QUEUE,
    RS_ROCM_STREAM,
    RS_ROCM_PID,
    RS_ROCM_TID,
    RS_ROCM_CORRELATION,
    RS_ROCM_START,
    RS_ROCM_END,
    RS_ROCM_GRID,
    RS_ROCM_GRID_Y,
    RS_ROCM_GRID_Z,
    RS_ROCM_GROUP,
    RS_ROCM_GROUP_Y,
    RS_ROCM_GROUP_Z,
    RS_ROCM_WAVE_SIZE,
    RS_ROCM_COUNTER_NAME,
    RS_ROCM_COUNTER_VALUE,
    RS_ROCM_SIGNAL,
    RS_ROCM_KIND,
    RS_ROCM_NAME,
    RS_ROCM_DOMAIN,
    RS_ROCM_DIRECTION,
    RS_ROCM_SOURCE,
    RS_ROCM_TARGET,
    RS_ROCM_BYTES,
    RS_ROCM_CALLS,
    RS_ROCM_TOTAL,
    RS_ROCM_SHORTEST,
    RS_ROCM_LONGEST,
    RS_ROCM_NODE,
    RS_ROCM_LOGICAL_NODE,
    RS_ROCM_AGENT_TYPE,
    RS_ROCM_ARCHITECTURE,
    RS_ROCM_COMPUTE_UNITS,
    RS_ROCM_HOST,
    RS_ROCM_UNUSED, /* known to be no counter */
    RS_ROCM_COLUMNS
};

struct rs_rocm_layout {
    int position[RS_ROCM_COLUMNS]; /* -1 if there is none */
    enum rs_rocm_format format;    /* of a CSV file with this header */
};

/* columns.c */

struct rs_rocm_layout rs_rocm_layout_of(const struct rs_bytes *header, size_t count);

/* Whether a column of a wide file is a counter, and not the repeat of one from another pass. */
bool rs_rocm_is_counter(const struct rs_bytes *header, size_t position);

/* rows.c */

struct rs_rocm_rows {
    struct rs_rocm_process *process;
    struct rs_rocm_layout layout;
    enum rs_rocm_fact fact; /* where the rows do not state it */
    char separator;
    bool is_padded;            /* the fields lie in a window, so 8 bytes past each can be read */
    RS_VEC(uint32_t) counters; /* for each column, its counter or UINT32_MAX */
    const struct rs_bytes *fields;
    size_t field_count;

    /* In a long file, the dispatch whose values are being gathered. */
    bool is_open;
    struct rs_dispatch dispatch;
    int64_t pid, start_ns;
    bool are_single; /* the dispatch before it had one row, and it has no second yet */
    size_t open_rows;
    RS_VEC(uint32_t) successors; /* for each counter, the one that last followed it */
    uint32_t last_counter;
};

/* Starts rows with this header; `rows` may have had another. The caller may change the format. */
void rs_rocm_rows_start(struct rs_rocm_rows *rows, const struct rs_bytes *header, size_t count);
void rs_rocm_rows_take(struct rs_rocm_rows *rows, const struct rs_bytes *fields, size_t count);

/* A further row of the open dispatch. */
void rs_rocm_rows_take_value(struct rs_rocm_rows *rows, struct rs_bytes name,
                             struct rs_bytes value);
void rs_rocm_rows_end(struct rs_rocm_rows *rows);

#endif
