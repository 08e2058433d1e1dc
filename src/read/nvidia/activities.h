/* read/nvidia/activities.h: CUPTI's tables, which nvprof and Nsight Systems keep much alike. */
#ifndef RS_READ_NVIDIA_ACTIVITIES_H
#define RS_READ_NVIDIA_ACTIVITIES_H

#include "base/database.h"
#include "read/nvidia/cuda.h"

/* What a table's columns mean to us. */
enum rs_cupti_field {
    RS_CUPTI_START,
    RS_CUPTI_END,
    RS_CUPTI_PROCESS,
    RS_CUPTI_DEVICE,
    RS_CUPTI_LANE,
    RS_CUPTI_ID, /* a correlation id, mostly */
    RS_CUPTI_NAME,
    RS_CUPTI_BYTES,
    RS_CUPTI_KIND,
    RS_CUPTI_SOURCE,
    RS_CUPTI_TARGET,
    RS_CUPTI_SOURCE_MEMORY,
    RS_CUPTI_TARGET_MEMORY,
    RS_CUPTI_GRID_X,
    RS_CUPTI_GRID_Y,
    RS_CUPTI_GRID_Z,
    RS_CUPTI_TEXT, /* the one field that is no integer */
    RS_CUPTI_FIELDS
};

struct rs_cupti_row {
    int64_t number[RS_CUPTI_TEXT]; /* unknown if NULL or absent */
    struct rs_bytes text;
};

/* One open database. A reader puts it first in its own state. */
struct rs_cupti {
    struct rs_cuda cuda;
    sqlite3 *database;
    struct rs_error *error;
    enum rs_status status;

    struct rs_tuples string_positions;
    RS_VEC(struct rs_bytes) strings;
    struct rs_tuples names; /* (process, class, the file's id): a part's string id */
    struct rs_tuples gpus;  /* (pid, CUDA's number): the machine's number, plus one */
    int64_t timeless_rows;  /* of the table being read */
    int64_t pageable;       /* the file's number for that kind of memory */
};

struct rs_cupti_table {
    const char *name;
    void (*take)(struct rs_cupti *cupti, const struct rs_cupti_row *row);
    /* A column is optional unless it starts with a mark: `!` if nothing works without it, `+` if
     * it names things, `#` if it is needed for traffic. Of `a|b` the first present is read. */
    const char *columns[RS_CUPTI_FIELDS];
};

/* Whether the file is a database with this table. */
bool rs_cupti_probe(const struct rs_head *head, const char *table, sqlite3 **database,
                    struct rs_probe_result *result);

/* Hands over each row. An absent table is empty. It does nothing after a failure. */
void rs_cupti_scan(struct rs_cupti *cupti, const struct rs_cupti_table *table);

/* The `take` of the table of strings: ID and TEXT. */
void rs_cupti_take_string(struct rs_cupti *cupti, const struct rs_cupti_row *row);

/* Empty if there is none with this id. */
struct rs_bytes rs_cupti_string(const struct rs_cupti *cupti, int64_t id);

/* Fills all but the name, and on the host the lane. False, and counted, for impossible times. */
bool rs_cupti_activity(struct rs_cupti *cupti, const struct rs_cuda_process *process,
                       const struct rs_cupti_row *row, enum rs_kind kind,
                       struct rs_cuda_activity *activity);

/* The part's string id for a kernel's or call's name in the table of strings. */
uint32_t rs_cupti_name(struct rs_cupti *cupti, struct rs_cuda_process *process, enum rs_kind kind,
                       int64_t id);

/* CUPTI's kinds of copy go up to 10; Nsight Systems adds these. */
enum {
    RS_CUPTI_UNIFIED_TO_DEVICE = 11,
    RS_CUPTI_UNIFIED_TO_HOST,
    RS_CUPTI_UNIFIED_BETWEEN_DEVICES
};

/* Each accepts a NULL process, for when memory has run out. */
void rs_cupti_add_kernel(struct rs_cupti *cupti, struct rs_cuda_process *process,
                         const struct rs_cupti_row *row);
void rs_cupti_add_copy(struct rs_cupti *cupti, struct rs_cuda_process *process,
                       const struct rs_cupti_row *row);
void rs_cupti_add_named(struct rs_cupti *cupti, struct rs_cuda_process *process,
                        const struct rs_cupti_row *row, enum rs_kind kind, const char *name);

/* A row of Nsight Systems' allocations and frees: SOURCE is the address, SOURCE_MEMORY the kind of
 * memory, and KIND 1 for a free. */
void rs_cupti_add_memory_change(struct rs_cupti *cupti, struct rs_cuda_process *process,
                                const struct rs_cupti_row *row);

/* As rs_cuda_close; it closes the database too. */
enum rs_status rs_cupti_close(struct rs_cupti *cupti, int64_t base_ns);

#endif
