/* read/recording/joint.h: what only the files of a job can tell together.
 *
 * NCCL knows no world ranks, so a communicator's members are whoever has a seat in it. And a GPU's
 * number is the process's own, so only UUIDs show which are the same. */
#ifndef RS_READ_RECORDING_JOINT_H
#define RS_READ_RECORDING_JOINT_H

#include "read/reader.h"
#include "read/recording/file.h"

enum {
    RS_RECORDING_JOINT = 1, /* the probe's variant for a file with RS_REC_FLAG_JOINT */
    RS_JOINT_DEVICES = 256
};

struct rs_joint_seat {
    uint64_t id;
    int32_t position, size;
    uint32_t group; /* its number in its file */
    struct rs_joint_unit *unit;
};

struct rs_joint_group {
    uint64_t id;
    int32_t size;
    int32_t base; /* if its members are known to be base, base + 1, ...; else RS_NONE */
    const struct rs_joint_seat *seats; /* by position */
    size_t seat_count;
    const struct rs_rec_members *members; /* NULL if some are unknown */
};

struct rs_joint {
    const struct rs_joint_group *groups; /* by id */
    size_t group_count;
    int32_t world_size; /* RS_NONE if the files' own stand */
};

/* A rank: a process, or one GPU of a process that has several seats in one communicator. */
struct rs_joint_unit {
    int32_t rank;
    int32_t device; /* as the process numbers it, or negative */
};

/* One file's share, in rs_input.shared. The first unit also has all that is not a GPU's. */
struct rs_joint_file {
    const struct rs_joint *joint;
    struct rs_joint_unit *units;
    size_t unit_count;
    uint8_t *devices; /* for each of the process's numbers, the host's; NULL if the same */
};

/* joint.c */

/* The reader's `group`. A file that cannot be read from here is only missing from the groups. */
void rs_joint_survey(struct rs_input **inputs, size_t count, struct rs_arena *arena);

const struct rs_joint_group *rs_joint_group(const struct rs_joint *joint, uint64_t id);

/* NULL if no file has it. */
const struct rs_joint_seat *rs_joint_seat(const struct rs_joint_group *group, int32_t position);

/* The rank at a position, or RS_NONE. */
int32_t rs_joint_rank(const struct rs_joint_group *group, int32_t position);

/* joint_devices.c */

/* A GPU as one file describes it. */
struct rs_joint_gpu {
    uint32_t host, uuid; /* string ids */
    int32_t device;
    struct rs_joint_file *file;
};

/* Where the processes of a host disagree on the numbers, sets their `devices`. */
void rs_joint_number_gpus(const struct rs_joint_gpu *gpus, size_t count, struct rs_arena *arena);

/* view.c */

/* One unit's share of a recording. A zeroed one is all of it, as it stands. */
struct rs_view {
    const struct rs_joint_file *file;
    size_t unit;
    bool has_only_operations; /* nothing timed the kernels that compute */
    /* By the number of their group. */
    struct rs_view_seat {
        const struct rs_rec_seat *stored;
        const struct rs_joint_group *group;
        uint32_t members;
    } * seats;
    size_t seat_count;
    /* Of all units, since they also name the functions in the trace. */
    const struct rs_rec_total **totals;
    size_t total_count;
};

/* Rewrites the recording's lists to hold only that unit's share, with world ranks and the host's
 * numbers for GPUs, and with seats and operations as groups, links and sums. False if memory has
 * run out. */
bool rs_view_apply(struct rs_view *view, struct rs_recording *recording);

/* These three take the process's own number. */
size_t rs_view_unit(const struct rs_view *view, int32_t device);
bool rs_view_has_device(const struct rs_view *view, int32_t device);
int32_t rs_view_device(const struct rs_view *view, int32_t device);

/* NULL unless that group is a seat of this unit. */
const struct rs_view_seat *rs_view_seat(const struct rs_view *view, uint32_t group);

/* The process's own number for the GPU of a seat of any unit, or RS_REC_NONE. */
int32_t rs_view_seat_device(const struct rs_view *view, uint32_t group);

/* The input of an operation, from the `bytes` that are stored for it. */
uint64_t rs_view_input_bytes(const struct rs_view_seat *seat, uint32_t op, int32_t root,
                             uint64_t bytes);

#endif
