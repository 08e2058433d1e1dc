/* read/ascend/part.h: the state of a source while its files are read. Private to this folder. */
#ifndef RS_READ_ASCEND_PART_H
#define RS_READ_ASCEND_PART_H

#include "base/json/value.h"
#include "base/tuples.h"
#include "model/launches.h"
#include "read/ascend/files.h"

/* A group's id is 64 bits, kept in an int64_t. A call's name holds only its last three digits. */
#define RS_ASCEND_NO_GROUP RS_UNKNOWN

static inline int64_t rs_ascend_short_id(int64_t group)
{
    return (int64_t)((uint64_t)group % 1000);
}

/* What the name hcom_allReduce__586_7_1 says. */
struct rs_ascend_call_name {
    struct rs_bytes type;
    int64_t group, sequence;
};

struct rs_ascend_call {
    uint32_t event;
    enum rs_op op;
    int64_t group, sequence;
    uint32_t dtype;
    int64_t count; /* of elements */
    int32_t group_size;
};

/* Traffic between two numbers of a group. */
struct rs_ascend_hop {
    int64_t group;
    int32_t source, target, step;
    int64_t start_ns; /* of a single transfer, whose step is not stated */
    bool is_p2p;
    uint32_t transport;
    int64_t bytes, count, total_ns;
};

struct rs_ascend_group {
    int64_t id;
    uint32_t name, description;
    rs_ranges members;
    int32_t own_number, top_number; /* as the hops show them */

    /* For want of a member list. */
    rs_keys seats;     /* lent by the job */
    bool looks_global; /* each captured member's number is its rank */
};

struct rs_ascend_part {
    struct rs_rank *rank;
    int32_t device;
    int64_t first_ns, last_ns;
    struct rs_capture session; /* when the profiler ran; for want of events */
    bool has_kernels, has_stated_steps;
    bool has_copies; /* its device events come from a file that shows all kinds of them */

    struct rs_tuples tracks; /* (device, noun, id): one more than the track */
    struct rs_correlations correlations;
    rs_keys operators; /* (id, time, thread): when the framework asked for the work with this id */
    rs_keys asked;     /* (id, 0, event) */
    RS_VEC(char) list; /* scratch for shapes */
    struct rs_tuples classes; /* (a kernel's type): one more than its class */
    RS_VEC(struct rs_ascend_call) calls;
    RS_VEC(struct rs_ascend_hop) hops;
    RS_VEC(struct rs_ascend_group) groups;
    struct rs_index group_index;
};

struct rs_ascend_reading {
    const struct rs_ascend_folder *folder;
    struct rs_sink *sink;
    RS_VEC(struct rs_ascend_part *) parts; /* one, unless the folder has many ranks */
    struct rs_index part_index;
    int64_t rows_held_elsewhere;

    /* The file in hand, and the facts to take from it. */
    const struct rs_input *input;
    unsigned facts;
};

/* Each reads the file in hand. After a failure the other files go on. */
typedef enum rs_status rs_ascend_read_file(struct rs_ascend_reading *reading,
                                           struct rs_error *error);
rs_ascend_read_file rs_ascend_read_info, rs_ascend_read_metadata, rs_ascend_read_calls,
    rs_ascend_read_matrix, rs_ascend_read_trace, rs_ascend_read_export, rs_ascend_read_kernels,
    rs_ascend_read_memory_uses, rs_ascend_read_blocks, rs_ascend_read_step_times,
    rs_ascend_read_analysis, rs_ascend_read_step_points, rs_ascend_read_stage_times,
    rs_ascend_read_iterations, rs_ascend_read_rank_list;

/* ascend.c */

/* Reads what the sink needs of a folder into parts that are still open. */
enum rs_status rs_ascend_read_folder(struct rs_ascend_reading *reading, struct rs_error *error);
void rs_ascend_reading_free(struct rs_ascend_reading *reading);

/* Warns of `count` entries of the file in hand that were left out. */
void rs_ascend_warn_left_out(const struct rs_ascend_reading *reading, int64_t count,
                             const char *noun, const char *cause);

/* part.c */

/* The part that takes `fact` of a rank. NULL if the rank's own folder has it, or memory ran out.
 * A folder of one rank has one part, whatever `rank` is. */
struct rs_ascend_part *rs_ascend_part_for(struct rs_ascend_reading *reading, int32_t rank,
                                          enum rs_ascend_fact fact);
struct rs_ascend_part *rs_ascend_find_part(const struct rs_ascend_reading *reading, int32_t rank);

/* The track of a thread or stream, named "<noun> <id>". UINT32_MAX if memory has run out. */
uint32_t rs_ascend_track(struct rs_ascend_part *part, int32_t device, const char *noun, int64_t id);

/* RS_NO_EVENT if it is not stored. The times must be possible. */
uint32_t rs_ascend_add_event(struct rs_ascend_part *part, struct rs_event event);
/* For one that is not needed: the rank's size and time must not depend on the question. */
void rs_ascend_count_event(struct rs_ascend_part *part, struct rs_event event);
void rs_ascend_set_model(struct rs_ascend_part *part, uint32_t event, int64_t model);

/* Notes a step if the annotation marks one. */
void rs_ascend_mark_step(struct rs_ascend_part *part, struct rs_bytes name, struct rs_event event);

/* For files that state each event's step. */
void rs_ascend_set_step(struct rs_ascend_part *part, uint32_t event, int32_t step, int64_t start_ns,
                        int64_t dur_ns);
void rs_ascend_part_free(struct rs_ascend_part *part);
bool rs_ascend_part_failed(const struct rs_ascend_part *part);

/* The model's id in a graph; unknown for the id that stands for none. */
static inline int64_t rs_ascend_model(int64_t id)
{
    return id >= 0 && id < UINT32_MAX ? id : RS_UNKNOWN;
}

/* steps.c: fills the step column. */
void rs_ascend_assign_steps(struct rs_ascend_part *part);

/* causes.c. Lists are as the vendor spells them; the event may be RS_NO_EVENT. */
struct rs_ascend_tensors {
    struct rs_bytes op_type, shapes, types, formats, output, output_types;
};

void rs_ascend_set_shapes(struct rs_ascend_part *part, uint32_t event, struct rs_bytes shapes,
                          struct rs_bytes types);
void rs_ascend_set_tensors(struct rs_ascend_part *part, uint32_t event,
                           const struct rs_ascend_tensors *tensors);
void rs_ascend_find_askers(struct rs_ascend_part *part);

/* costs.c. `outputs` has the string ids of the outputs' shapes and types, as JSON lists. */
void rs_ascend_add_cost(struct rs_ascend_part *part, uint32_t event,
                        const struct rs_ascend_tensors *kernel, const uint32_t outputs[2]);

/* names.c */
struct rs_ascend_call_name rs_ascend_parse_call(struct rs_bytes name);
int64_t rs_ascend_parse_group(struct rs_bytes digits);

/* The id that the vendor's summaries give the group of this name. */
int64_t rs_ascend_hash_group(struct rs_bytes name);
int32_t rs_ascend_parse_step(struct rs_bytes text);
enum rs_kind rs_ascend_task_kind(struct rs_bytes name, struct rs_bytes type);
enum rs_kind rs_ascend_operator_kind(struct rs_bytes name);
struct rs_bytes rs_ascend_api_name(struct rs_bytes name);

/* calls.c */

/* Makes an event a call of a collective. The result lives until the next one, or is NULL. */
struct rs_ascend_call *rs_ascend_make_call(struct rs_ascend_part *part, uint32_t event,
                                           struct rs_ascend_call_name name);

/* Adds the event too, on its group's track. */
struct rs_ascend_call *rs_ascend_add_call(struct rs_ascend_part *part,
                                          struct rs_ascend_call_name name, int64_t start_ns,
                                          int64_t dur_ns);

/* One entry of the vendor's list of calls. False if its times make no sense. */
bool rs_ascend_take_listed_call(struct rs_ascend_reading *reading, int32_t rank,
                                struct rs_ascend_call_name name, int32_t step, int64_t start_ns,
                                int64_t dur_ns);
void rs_ascend_finish_calls(struct rs_ascend_part *part);

/* groups.c */

/* Adds it if it is new. It lives until the next call; NULL for no group or no memory. */
struct rs_ascend_group *rs_ascend_group_of(struct rs_ascend_part *part, int64_t id);
void rs_ascend_take_members(struct rs_ascend_part *part, int64_t id, struct rs_bytes list);
void rs_ascend_take_group_info(struct rs_ascend_part *part, struct rs_json_value info);

/* Completes short ids and member lists, and fills the groups facet. */
void rs_ascend_finish_groups(struct rs_ascend_reading *reading, struct rs_ascend_part *part);

/* The global rank behind a number of a group, or RS_NONE. */
int32_t rs_ascend_global_rank(struct rs_ascend_part *part, int64_t id, int32_t number,
                              bool *is_assumed);

/* links.c */

/* Whether the vendor's matrix has the bytes of the entry with this name elsewhere too. */
bool rs_ascend_repeats_links(struct rs_bytes name);

/* One entry of the vendor's matrix, called `name`. False if it makes no sense. */
bool rs_ascend_take_matrix_entry(struct rs_ascend_reading *reading, struct rs_bytes name,
                                 struct rs_bytes transport, struct rs_ascend_hop hop);

/* One of the tasks that a call is made of. */
void rs_ascend_take_transfer(struct rs_ascend_part *part, struct rs_bytes transport,
                             struct rs_bytes link, struct rs_ascend_hop hop);
void rs_ascend_finish_links(struct rs_ascend_reading *reading, struct rs_ascend_part *part);

/* summaries.c */

void rs_ascend_add_total(struct rs_ascend_part *part, struct rs_step_total total);

/* Unknown if either is. */
int64_t rs_ascend_sum(int64_t a, int64_t b);

#endif
