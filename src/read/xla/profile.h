/* read/xla/profile.h: the state of one profile while it is read. Private to this folder.
 *
 * All its events first go into one part, which is split by device at the end. */
#ifndef RS_READ_XLA_PROFILE_H
#define RS_READ_XLA_PROFILE_H

#include "model/launches.h"
#include "read/reader.h"
#include "read/xla/hlo.h"
#include "read/xla/plane.h"

/* A device that the profile lists, whether or not it did anything. */
struct rs_xla_device {
    int32_t number;
    int64_t id; /* among all devices of the job, as programs name it; may be unknown */
    int32_t rank;
};

struct rs_xla_collective {
    uint32_t event;
    size_t op; /* a position in the programs' ops */
};

/* XLA ties an event that hands work over to the one that takes it up, by a type and an id. */
struct rs_xla_handover {
    uint32_t event;
    int64_t type, id;
};

/* The operations of CPU devices. One that goes on in the background ends with an event of its own,
 * on any thread. */
struct rs_xla_cpu {
    rs_keys ops;     /* (device, start, event) */
    rs_keys unended; /* (id, 0, event) */
    rs_keys ends;    /* (id, time) */
};

/* Where a run of a program on a CPU was seen. */
struct rs_xla_run {
    int64_t id, start_ns, thread, device;
};

struct rs_xla_profile {
    struct rs_sink *sink;
    struct rs_rank *whole;
    struct rs_capture capture;
    int64_t start_ns, malformed;
    struct rs_hlo hlo;

    bool has_accelerators; /* that did anything; otherwise the devices are CPUs */
    RS_VEC(struct rs_xla_device) devices;
    struct rs_tuples device_positions; /* (number): a position plus one */
    rs_keys ids;                       /* (id, 0) of the largest program's devices, sorted */
    bool ids_are_assumed;
    bool ids_are_doubtful; /* they are assumed, and the profiles at hand do not add up to the job */
    bool ranks_are_ids;    /* that program does not run on all devices here */
    RS_VEC(struct rs_xla_collective) collectives;

    struct rs_correlations launches; /* of kernels on a GPU */
    struct rs_correlations runs;     /* of programs on a CPU */
    rs_keys producers;               /* (id, type, event) */
    RS_VEC(struct rs_xla_handover) consumers;
    struct rs_xla_cpu cpu;
    RS_VEC(struct rs_xla_run) sightings;
    rs_keys calls_without_id; /* (thread, start, event) */
    bool has_device_steps;
    bool steps_are_doubtful; /* the order of the runs does not tell which call asked for each */
};

/* What a type of event was found to be, when it first came. */
struct rs_xla_type {
    bool is_judged;
    bool is_executor;           /* on a CPU: part of a program's run, and no call */
    bool is_call_on_one_device; /* of a program */
    uint32_t name;
    enum rs_kind kind;
    size_t op; /* a position in the programs' ops plus one, or 0 */

    /* The instruction behind its last event, which that of the next mostly shares. */
    int64_t last_program;
    const char *last_name;
    size_t last_op;
};

/* RS_NO_EVENT if memory has run out. */
static inline uint32_t rs_xla_add_event(struct rs_xla_profile *profile,
                                        const struct rs_xevent *event, uint32_t name,
                                        uint32_t track, enum rs_kind kind)
{
    return rs_events_add(&profile->whole->events,
                         (struct rs_event){event->start_ns, event->dur_ns, name, track, kind});
}

/* Every event counts, stored or not. */
static inline void rs_xla_count_event(struct rs_xla_profile *profile, const struct rs_xevent *event)
{
    profile->whole->richness++;
    profile->capture.start_ns = rs_min(profile->capture.start_ns, event->start_ns);
    profile->capture.end_ns = rs_max(profile->capture.end_ns, event->start_ns + event->dur_ns);
}

/* events.c */

/* UINT32_MAX if memory has run out. */
uint32_t rs_xla_add_track(struct rs_xla_profile *profile, const struct rs_xline *line,
                          int32_t device);

/* Lists it, if it is new. NULL if memory has run out. */
struct rs_xla_device *rs_xla_device(struct rs_xla_profile *profile, int32_t number);

/* Drops the devices listed so far. */
void rs_xla_forget_devices(struct rs_xla_profile *profile);

/* Stores an op that no program describes. Returns its position plus one, or 0. */
size_t rs_xla_add_op(struct rs_xla_profile *profile, struct rs_hlo_op op);

/* The instruction that the event's statistics name, as rs_hlo_find gives it. */
size_t rs_xla_find_op(struct rs_xla_profile *profile, struct rs_xla_type *type,
                      const struct rs_xstats *stats);

/* costs.c. An event that is a `share` of an instruction gets that much of its FLOPs and bytes. */
void rs_xla_add_cost(struct rs_xla_profile *profile, uint32_t event, size_t op, double share);
void rs_xla_rate_device(struct rs_xla_profile *profile, int32_t device,
                        const struct rs_xstats *stats);

/* host.c, gpu.c and tpu.c. `types` has a zeroed item for each of the plane's. */
void rs_xla_read_thread(struct rs_xla_profile *profile, struct rs_xplane *plane,
                        struct rs_xla_type *types, struct rs_xline *line);
void rs_xla_read_stream(struct rs_xla_profile *profile, struct rs_xplane *plane,
                        struct rs_xla_type *types, struct rs_xline *line, int32_t device);
void rs_xla_read_operations(struct rs_xla_profile *profile, struct rs_xplane *plane,
                            struct rs_xla_type *types, struct rs_xline *line, int32_t device);

/* cpu.c */

void rs_xla_take_cpu_op(struct rs_xla_profile *profile, struct rs_xla_type *type,
                        const struct rs_xevent *event);
void rs_xla_take_cpu_end(struct rs_xla_profile *profile, const struct rs_xevent *event);

/* Gives the operations their ends and their tracks, and frees `cpu`. */
void rs_xla_settle_cpus(struct rs_xla_profile *profile);

/* runs.c */

/* For an event that is part of a run, and states its id. */
void rs_xla_note_run(struct rs_xla_profile *profile, const struct rs_xline *line,
                     const struct rs_xevent *event);

/* Fills the launch column for the operations of CPUs. */
void rs_xla_link_runs(struct rs_xla_profile *profile);

/* handovers.c */

void rs_xla_note_handovers(struct rs_xla_profile *profile, const struct rs_xstats *stats,
                           uint32_t event);

/* Fills the launch column. */
void rs_xla_link(struct rs_xla_profile *profile);

/* ranks.c */

/* Which of the hosts among the inputs wrote a profile. */
struct rs_xla_host {
    int64_t index, count;
};

/* Gives each device its rank. */
void rs_xla_number_devices(struct rs_xla_profile *profile, struct rs_xla_host host);

/* Turns the collectives into comms and groups. */
void rs_xla_add_comms(struct rs_xla_profile *profile);

#endif
