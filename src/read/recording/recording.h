/* read/recording/recording.h: what the files of the reader for our own recordings share. */
#ifndef RS_READ_RECORDING_RECORDING_H
#define RS_READ_RECORDING_RECORDING_H

#include "read/recording/joint.h"

/* About what a call takes in a trace, with its messages. */
enum {
    RS_WORDS_A_CALL = 2
};

/* One recording on its way into one part. The part's times count from header.clock[0]. */
struct rs_conversion {
    const struct rs_recording *recording;
    struct rs_rank *part;
    const struct rs_read_options *options;
    struct rs_view view;
    struct rs_arena arena;
    uint8_t *kernel_kinds;  /* for each name, one more than its kind as a kernel's, once known */
    uint32_t *strings;      /* the part's string id for each of the recording's names, once used */
    uint32_t *member_lists; /* likewise for each list of members */
    int64_t expanded_ranks;
    struct rs_index group_index;
    struct rs_converted_group {
        const struct rs_rec_group *stored;
        uint32_t name;
        int32_t size;
    } * groups;
    struct rs_sink *sink;
    const char *path;
    struct rs_site_total *sites;                   /* for each name, its place, once it is used */
    bool *unread_modules;                          /* by number: a warning has named it */
    uint32_t operation_names[RS_REC_OP_AWAIT + 1]; /* NCCL's, by op, for its open calls */
    int64_t damaged_items, untimed_operations;

    int64_t base_ns;           /* the wall time of the part's time 0 */
    struct rs_interval chosen; /* the time that is asked for */
    rs_intervals traced;       /* in which the events are wanted, and all there */
    struct rs_interval
        before_tile;          /* of the calls that begin in it, those that outlast it are too */
    int64_t *trace_starts_ns; /* once `traced` is found: for each trace; unknown if it is empty */
    bool is_partial;          /* some of the job's calls are left out, here or on another rank */
    bool has_device_work;
};

/* recording.c */

/* Never 0: a name that the file lacks gets a placeholder. */
uint32_t rs_conversion_name(struct rs_conversion *conversion, uint32_t id);

enum rs_kind rs_conversion_kind(const struct rs_conversion *conversion, uint32_t measure,
                                uint32_t backend);

/* The same, but it tells the kernels that communicate by their name. */
enum rs_kind rs_conversion_named_kind(const struct rs_conversion *conversion, uint32_t measure,
                                      uint32_t backend, uint32_t name);

/* A count or a size from the file, which may be damaged. */
static inline int64_t rs_stored_amount(uint64_t amount)
{
    return amount < INT64_MAX ? (int64_t)amount : RS_OVERFLOW;
}

static inline int32_t rs_stored_number(int32_t number)
{
    return number >= 0 && number <= RS_RANK_MAX ? number : RS_NONE;
}

struct rs_endpoint rs_stored_device(int32_t device);

/* A moment on the host's clock as a time of the part; unknown if that is absurd. */
int64_t rs_conversion_host_time(const struct rs_conversion *conversion, int64_t host_ns);

/* sites.c */

/* The string id of the site that a call's name stands for; 0 if it has none. */
uint32_t rs_conversion_site(struct rs_conversion *conversion, uint32_t name);
void rs_convert_sites(struct rs_conversion *conversion);
void rs_convert_samples(struct rs_conversion *conversion);

/* system.c */
void rs_convert_files(struct rs_conversion *conversion);
void rs_convert_usage(struct rs_conversion *conversion);

/* Whether a row of calls is of POSIX file I/O. */
bool rs_conversion_is_posix(const struct rs_conversion *conversion, uint32_t backend);

/* totals.c */

/* The time of failed calls counts in the total, since it was spent, but not in min and max. */
struct rs_total rs_conversion_total(struct rs_conversion *conversion,
                                    const struct rs_rec_total *row, enum rs_kind kind);
void rs_convert_totals(struct rs_conversion *conversion);

/* shares.c */

/* A process of a numbered rank that never joined the job, such as a forked child. It runs beside
 * the one that did, so their times must not be added. */
bool rs_recording_is_bystander(const struct rs_recording *recording);

/* Where the time went, as far as sums can tell. False if threads or queues ran side by side, which
 * makes it rough. */
bool rs_convert_time_shares(struct rs_conversion *conversion, struct rs_capture extent);

/* The same for a part of its time, from the part's windows. */
void rs_convert_window_shares(struct rs_conversion *conversion);

/* The same, exactly, from the events of an MPI process without device work. */
void rs_convert_traced_shares(struct rs_conversion *conversion);

/* communication.c */
void rs_convert_groups(struct rs_conversion *conversion);
void rs_convert_links(struct rs_conversion *conversion);
uint32_t rs_conversion_members(struct rs_conversion *conversion, const struct rs_rec_group *group);

/* By rs_rec_group.number, after rs_convert_groups. NULL if the file no longer describes it. */
const struct rs_converted_group *rs_conversion_group(const struct rs_conversion *conversion,
                                                     uint32_t number);
enum rs_op rs_stored_op(uint32_t op);

/* progress.c: sets `calls`, `progress` and `longest_pause_ns`. */
void rs_count_work(const struct rs_recording *recording, struct rs_process *process);

/* windows.c */

/* Sets `base_ns` and `chosen`. */
void rs_conversion_choose_time(struct rs_conversion *conversion, struct rs_capture extent);

/* A time on the wall clock as one of the part, by what the wall clock said near each end. */
struct rs_interval rs_conversion_wall_time(struct rs_conversion *conversion,
                                           struct rs_interval time);

/* The windows in the chosen time. */
void rs_convert_windows(struct rs_conversion *conversion, struct rs_capture extent);

/* coverage.c */

/* Fills `traced`, and the part's `untraced_ns`. */
void rs_conversion_find_traced(struct rs_conversion *conversion, struct rs_capture extent);

/* Whether the trace at `index` goes on from the one before it. */
static inline bool rs_trace_follows(const struct rs_recording *recording, size_t index)
{
    const struct rs_recording_trace *traces = recording->traces.items;

    return index > 0 && index < recording->traces.count &&
           traces[index].thread == traces[index - 1].thread &&
           traces[index].serial == traces[index - 1].serial + 1;
}

/* tiles.c */
void rs_convert_densities(struct rs_conversion *conversion);

/* Narrows `traced` to the excerpt's tile. */
void rs_conversion_keep_tile(struct rs_conversion *conversion);

/* waits.c */
void rs_convert_open_calls(struct rs_conversion *conversion);

/* trace.c */
void rs_convert_trace(struct rs_conversion *conversion);

/* warnings.c: says what the recording lacks. */
void rs_recording_warn(const struct rs_recording *recording, const char *path,
                       struct rs_messages *warnings);
void rs_recording_warn_of_ending(const struct rs_recording *recording, const char *path,
                                 struct rs_messages *warnings);

#endif
