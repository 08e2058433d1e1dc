/* read/thapi/process.h: one traced process on its way into a part. */
#ifndef RS_READ_THAPI_PROCESS_H
#define RS_READ_THAPI_PROCESS_H

#include "model/table.h"
#include "read/reader.h"
#include "read/thapi/trace.h"

struct rs_thapi_process {
    struct rs_rank *part;
    const struct rs_read_options *options;
    struct rs_table *sums;
    struct rs_strings devices, tracks; /* pools of binary keys, which number them from 1 */
    RS_VEC(uint8_t) device_kinds;      /* by string id: its enum rs_kind, plus one */
    struct rs_capture extent;
    int64_t impossible_times;
};

/* `part` is NULL if memory has run out. */
struct rs_thapi_process rs_thapi_process_open(struct rs_sink *sink, const struct rs_thapi_row *row);
void rs_thapi_process_add(struct rs_thapi_process *process, const struct rs_thapi_row *row);

/* Completes the part, and frees the rest. */
void rs_thapi_process_close(struct rs_thapi_process *process);

#endif
