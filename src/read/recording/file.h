/* read/recording/file.h: one process's recording, checked and sorted into lists. The process may
 * still be running. */
#ifndef RS_READ_RECORDING_FILE_H
#define RS_READ_RECORDING_FILE_H

#include "base/arena.h"
#include "base/stream.h"
#include "base/vec.h"
#include "record/format.h"

/* In place of the ticks of a collective that was made from operations without a time. */
#define RS_UNTIMED UINT64_MAX

/* These two point into the file. */
struct rs_recording_trace {
    uint32_t thread;
    int32_t tid;
    const uint64_t *words;
    size_t count;
    uint32_t serial; /* among its thread's; a missing one is a gap */
    bool is_before_gap;
    const struct rs_rec_head *reused; /* if it may be given other items; then with this counter: */
    uint32_t sequence;
};

struct rs_recording_course {
    const struct rs_rec_course *stored;
    size_t room_bytes; /* for points */
};

/* The lists hold steady copies, with zeros for any fields that an older writer did not have. Ids
 * and amounts in them are as the file has them, and so not to be trusted. */
struct rs_recording {
    struct rs_rec_header header; /* its texts are terminated, and it has a clock sample */
    RS_VEC(const struct rs_rec_thread *) threads;
    RS_VEC(const struct rs_rec_total *) totals; /* `sizes` has `buckets` items */
    /* The calls from one site each. `totals` has them too, added up by function. */
    RS_VEC(const struct rs_rec_total *) site_totals;
    RS_VEC(const struct rs_rec_site *) sites;     /* by name; may hold NULL */
    RS_VEC(const struct rs_rec_module *) modules; /* by number; may hold NULL */
    RS_VEC(const struct rs_rec_samples *) samples;
    RS_VEC(const struct rs_rec_usage *) usages;
    RS_VEC(const struct rs_rec_file *) files;
    RS_VEC(const struct rs_rec_device *) devices;
    RS_VEC(const struct rs_rec_note *) notes;
    RS_VEC(const struct rs_rec_members *) members; /* by number; may hold NULL */
    RS_VEC(const struct rs_rec_group *) groups;
    RS_VEC(const struct rs_rec_link *) links;
    RS_VEC(const struct rs_rec_collective *) collectives;
    RS_VEC(const struct rs_rec_request *) requests; /* only pending ones */
    RS_VEC(const struct rs_rec_seat *) seats;
    RS_VEC(const struct rs_rec_operations *) operations;
    RS_VEC(struct rs_recording_trace) traces; /* by thread, and in order */
    RS_VEC(struct rs_recording_course) courses;

    const char *damage; /* why the records end early, or NULL */
    uint64_t damage_offset;
    size_t unknown_records; /* of a later version */

    RS_VEC(const char *) names; /* by id; may hold NULL */
    double ns_per_tick;
    bool is_held; /* by its process, which therefore lives */
    struct rs_arena arena;
    char *data;
    size_t size;
    bool is_mapped;
};

/* Free the recording whether or not this succeeds. */
enum rs_status rs_recording_read(const struct rs_file *file, struct rs_error *error,
                                 struct rs_recording *recording);
void rs_recording_free(struct rs_recording *recording);

/* Gives back the memory that reading its traces took. They can still be read. */
void rs_recording_release(const struct rs_recording *recording);

/* NULL for 0, and for an id whose text the file lacks. */
static inline const char *rs_recording_name(const struct rs_recording *recording, uint32_t id)
{
    return id < recording->names.count ? recording->names.items[id] : NULL;
}

/* A number of ticks in nanoseconds. It saturates far from the limits of int64_t. */
int64_t rs_recording_duration_ns(const struct rs_recording *recording, uint64_t ticks);

/* A moment, in nanoseconds since header.clock[0]; it saturates likewise. */
int64_t rs_recording_time_ns(const struct rs_recording *recording, uint64_t ticks);

#endif
