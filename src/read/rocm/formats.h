/* read/rocm/formats.h: the readers of single files. */
#ifndef RS_READ_ROCM_FORMATS_H
#define RS_READ_ROCM_FORMATS_H

#include "base/csv.h"
#include "read/rocm/rows.h"

/* A probe's variant: the format, and above it a hash of the file's counters, or 0. */
enum {
    RS_ROCM_FORMAT_BITS = 4
};

static inline enum rs_rocm_format rs_rocm_format_of(const struct rs_input *input)
{
    return (enum rs_rocm_format)(input->probe.variant & ((1 << RS_ROCM_FORMAT_BITS) - 1));
}

int rs_rocm_csv_variant(const struct rs_head *head);
enum rs_rocm_format rs_rocm_database_format(const struct rs_head *head);

typedef enum rs_status rs_rocm_file_reader(struct rs_rocm_process *process,
                                           const struct rs_file *file, struct rs_error *error);

rs_rocm_file_reader rs_rocm_read_csv, rs_rocm_read_v1_json, rs_rocm_read_v1_database,
    rs_rocm_read_sdk_json, rs_rocm_read_rocpd;

/* plain_rows.c: takes the next rows of a long counter file for as long as they are as the profiler
 * writes them, and leaves the first other one to rs_csv_next. */
void rs_rocm_take_plain_rows(struct rs_csv *csv, struct rs_rocm_rows *rows, size_t columns);

/* group.c: gathers the files of each process, over all its passes. */
void rs_rocm_group(struct rs_input **inputs, size_t count, struct rs_arena *arena);

/* The fact that a statistics file sums, by its name; 0 if it sums whole domains. */
enum rs_rocm_fact rs_rocm_stats_fact(const char *path);

#endif
