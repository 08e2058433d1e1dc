/* read/nvidia/nccl_table.h: the output of one program of nccl-tests or rccl-tests. */
#ifndef RS_READ_NVIDIA_NCCL_TABLE_H
#define RS_READ_NVIDIA_NCCL_TABLE_H

#include "read/nvidia/text.h"

/* One size, out of place or in place. A uint32_t is an id in the table's `words`. */
struct rs_nccl_result {
    int64_t size_bytes, count, root, time_ns;
    uint32_t type, reduction;
    bool is_in_place, has_blank_reduction;
    bool is_checked, is_wrong;
    double bus_factor; /* busbw over algbw, as printed; NaN if they are too small to tell */
};

struct rs_nccl_tester {
    int64_t rank, group, pid;
    uint32_t host;
};

struct rs_nccl_table {
    enum rs_op op; /* unknown if the program does not name itself */
    int64_t iterations, local_ranks;
    RS_VEC(struct rs_nccl_tester) testers;
    RS_VEC(struct rs_nccl_result) results;
    struct rs_strings words;
};

typedef void rs_nccl_take_table(void *context, const struct rs_nccl_table *table);

/* Hands over each table that has results. */
enum rs_status rs_nccl_tables_read(const struct rs_file *file, rs_nccl_take_table *take,
                                   void *context, struct rs_sink *sink, struct rs_error *error);

#endif
