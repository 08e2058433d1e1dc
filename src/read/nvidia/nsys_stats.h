/* read/nvidia/nsys_stats.h: the rows of the CSV reports that `nsys stats` made from one profile. */
#ifndef RS_READ_NVIDIA_NSYS_STATS_H
#define RS_READ_NVIDIA_NSYS_STATS_H

#include "read/nvidia/cuda.h"
#include "read/nvidia/text.h"

/* Several reports tell of the same things. Of those, the first in this order counts. */
enum rs_nsys_report {
    RS_NSYS_GPU_TRACE,
    RS_NSYS_API_TRACE,
    RS_NSYS_RANGE_TRACE,
    RS_NSYS_LAUNCH_TRACE, /* each kernel with its call and process, but without its stream */
    RS_NSYS_KERNEL_SUMS,
    RS_NSYS_COPY_SUMS,
    RS_NSYS_CALL_SUMS,
    RS_NSYS_RANGE_SUMS,
    RS_NSYS_MIXED_SUMS,
    RS_NSYS_COPY_SIZES,
    RS_NSYS_NO_REPORT
};

struct rs_nsys_row {
    enum rs_nsys_report report;
    int64_t table; /* counts the tables, from 1 */
    struct rs_cuda_activity
        activity; /* named in the strings below; of sums, `dur_ns` is the total */
    int64_t pid, blocks;
    enum rs_paging paging;
    int64_t calls, min_ns, max_ns; /* of sums */
};

struct rs_nsys_stats {
    struct rs_sink *sink;
    struct rs_strings strings;
    RS_VEC(struct rs_nsys_row) rows;
    struct rs_tuples device_names; /* (device): a string id */
    struct rs_tuples launches;     /* (table, pid, thread, start): those that have a row */
    int64_t tables;
    bool is_cut;
};

/* nsys_stats_rows.c */
bool rs_nsys_is_header(const struct rs_bytes *fields, size_t count);

/* An rs_read_file, whose context is the rs_nsys_stats. */
enum rs_status rs_nsys_read_reports(void *context, const struct rs_file *file,
                                    struct rs_error *error);

/* nsys_stats.c. Where `nsys stats` puts the reports of a profile; a reader's `export_path`. */
const char *rs_nsys_report_path(const char *profile, size_t index, struct rs_arena *arena);

#endif
