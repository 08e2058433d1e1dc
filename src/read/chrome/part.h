/* read/chrome/part.h: the state of one part while its events are read. Private to this folder. */
#ifndef RS_READ_CHROME_PART_H
#define RS_READ_CHROME_PART_H

#include "base/tuples.h"
#include "model/launches.h"
#include "read/chrome/schema.h"
#include "read/dependencies.h"
#include "read/memory.h"
#include "read/reader.h"
#include "read/stacks.h"

/* A pid and tid of the file, on one device or none. A text id is RS_UNKNOWN plus its string id. */
struct rs_chrome_row {
    int64_t pid, tid;
    int32_t device;
    uint32_t track;                     /* UINT32_MAX until it has an event */
    uint32_t thread_name, process_name; /* string ids, from metadata events */
};

/* The host's events around one communication, outermost first. */
enum rs_chrome_call_role {
    RS_CHROME_C10D,
    RS_CHROME_PARAMS,
    RS_CHROME_RANGE,
    RS_CHROME_ROLES
};

struct rs_chrome_call {
    struct rs_comm comm; /* as far as this event tells */
    int32_t group_peer;  /* the peer's position in the group */
    enum rs_op name_op;  /* what a kernel's name says */
    uint32_t asker;      /* the outermost host call around its launch, or RS_NO_EVENT */
    bool is_used;
    bool is_guessed;                 /* its work is not a communication kernel by name */
    int64_t elements;                /* of a c10d send or receive, which states no type */
    uint32_t first_type, type_count; /* of a batch's range: in `batch_types`, those of its sends */
};

typedef RS_VEC(struct rs_chrome_call) rs_chrome_calls;

struct rs_chrome_kernel_name {
    bool is_judged, is_comm;
    uint8_t op; /* enum rs_op */
};

/* A pid and tid as they are spelt, which saves parsing them for every event. */
struct rs_chrome_recent_row {
    uint64_t pid, tid;
    int32_t device;
    uint32_t row_plus_one;
};

/* What an argument's text means in a communication. */
struct rs_chrome_meaning {
    bool knows_op, knows_bytes;
    enum rs_op op;
    int64_t element_bytes;
};

struct rs_chrome_part {
    struct rs_rank *rank;
    const struct rs_read_options *options;
    bool is_merged; /* it is one rank of a file that rankscope made */
    int64_t first_ns, last_ns;
    RS_VEC(int64_t) later_captures;

    RS_VEC(struct rs_chrome_row) rows;
    struct rs_index row_index;
    struct rs_chrome_recent_row recent_rows[64];

    RS_VEC(char) scratch;
    struct rs_tuples lists; /* from the hash of one as it is spelt to its string id */
    RS_VEC(struct rs_chrome_kernel_name) kernel_names; /* by string id */
    RS_VEC(struct rs_chrome_meaning) meanings;         /* likewise */
    struct rs_correlations correlations;
    rs_stated_dependencies dependencies;
    struct rs_stacks stacks;
    rs_memory_changes memory_changes;
    rs_keys launched_kernels; /* (event, 0, name): ROCm states a launch's kernel */
    rs_keys launch_sizes;     /* (event, bytes): ROCm states a copy's size on its launch */
    rs_keys begins_and_ends;  /* (row, time, event) */
    rs_keys uncategorised;    /* (see rs_chrome_hlo_key, bytes, event) */
    rs_keys commands;         /* (id, 0, event): unitrace's device events */
    rs_keys submissions;      /* (id, time, track): where those were asked for */
    rs_keys step_marks;       /* (number, 0, event) */
    rs_chrome_calls host_calls[RS_CHROME_ROLES], comms;
    RS_VEC(uint32_t) batch_types; /* string ids */
    struct rs_index group_index;
    int64_t dispatches, metadata_records;
    bool has_empty_record;
    int32_t comm_device_plus_one; /* of the first communication kernel */
    bool has_device_ranks, captures_graphs, runs_graphs;

    int64_t lost_times, impossible_times, odd_names, unpaired, async_events;
};

enum {
    RS_CHROME_END = RS_NO_EVENT - 1
}; /* in begins_and_ends, in place of an event */

/* text.c */
uint32_t rs_chrome_intern(struct rs_chrome_part *part, struct rs_json_value value);
uint32_t rs_chrome_intern_list(struct rs_chrome_part *part, struct rs_json_value list);

/* 0 for an event that is no operation of XLA. `category` is a string id, and may be 0. */
static inline int64_t rs_chrome_hlo_key(bool is_operation, uint32_t category)
{
    return is_operation || category ? (int64_t)category + 1 : 0;
}

/* unitrace.c, once the tracks have their names */
void rs_chrome_place_commands(struct rs_chrome_part *part);

/* rows.c. The row is NULL if memory has run out, and lives until the next call. */
struct rs_chrome_row *rs_chrome_row_of(struct rs_chrome_part *part,
                                       const struct rs_json_record *record, int32_t device);
bool rs_chrome_open_track(struct rs_chrome_part *part, struct rs_chrome_row *row);
uint32_t rs_chrome_thread_of(struct rs_chrome_part *part, const struct rs_json_record *record);
void rs_chrome_take_metadata(struct rs_chrome_part *part, const struct rs_json_record *record);
struct rs_bytes rs_chrome_process_name(struct rs_chrome_part *part, int64_t pid);
void rs_chrome_name_tracks(struct rs_chrome_part *part);
void rs_chrome_place_uncategorised(struct rs_chrome_part *part);

/* events.c. False if the record makes no sense. */
bool rs_chrome_take_event(struct rs_chrome_part *part, const struct rs_json_record *record);
enum rs_kind rs_chrome_kernel_kind(struct rs_chrome_part *part, uint32_t name, enum rs_op *op);

/* streams.c */
uint32_t rs_chrome_blocks(const struct rs_json_record *record);
void rs_chrome_take_sync(struct rs_chrome_part *part, const struct rs_json_record *record,
                         int32_t device, int64_t time_ns);

/* graphs.c, once launches are linked */
void rs_chrome_find_graphs(struct rs_chrome_part *part);

/* measures.c */
void rs_chrome_take_counters(struct rs_chrome_part *part, const struct rs_json_record *record);
void rs_chrome_take_samples(struct rs_chrome_part *part, const struct rs_json_record *record,
                            int64_t time_ns);
void rs_chrome_take_refusal(struct rs_chrome_part *part, const struct rs_json_record *record,
                            int64_t time_ns);
void rs_chrome_take_memory(struct rs_chrome_part *part, const struct rs_json_record *record,
                           int64_t time_ns);

/* calls.c. `record` may be NULL for a kernel whose arguments are gone. */
void rs_chrome_take_host_call(struct rs_chrome_part *part, const struct rs_json_record *record,
                              uint32_t event, enum rs_chrome_call_role role);
void rs_chrome_take_comm(struct rs_chrome_part *part, const struct rs_json_record *record,
                         uint32_t event, enum rs_op name_op);

/* For work that communicates only by its arguments or its range. */
void rs_chrome_take_guessed_comm(struct rs_chrome_part *part, const struct rs_json_record *record,
                                 uint32_t event, enum rs_op op);

/* comms.c */
void rs_chrome_join_comms(struct rs_chrome_part *part);

/* groups.c */
void rs_chrome_take_group_config(struct rs_chrome_part *part, struct rs_json_value config);
uint32_t rs_chrome_take_group(struct rs_chrome_part *part, const struct rs_json_record *record);
int32_t rs_chrome_global_peer(struct rs_chrome_part *part, uint32_t group, int32_t group_peer);

/* part.c */
void rs_chrome_take_member(struct rs_chrome_part *part, struct rs_bytes key,
                           struct rs_json_value value);
void rs_chrome_take_rank_facts(struct rs_chrome_part *part, const struct rs_json_record *record);
void rs_chrome_finish(struct rs_chrome_part *part, struct rs_sink *sink, int64_t base_ns,
                      const char *path);
void rs_chrome_part_free(struct rs_chrome_part *part);

/* A rank, device or size that fits the model; else RS_NONE. */
static inline int32_t rs_chrome_small(int64_t number)
{
    return number >= 0 && number <= RS_RANK_MAX ? (int32_t)number : RS_NONE;
}

#endif
