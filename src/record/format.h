/* record/format.h: the layout of a recording, one file per process. docs/recording-format.md
 * explains it.
 *
 * Stored files must stay readable, so nothing here is ever moved, renumbered or given a new
 * meaning. The format grows by new record types, new trace items, new enum values, and new fields
 * at the end of a record, for which zero means "not recorded". Readers skip what they do not know.
 */
#ifndef RS_RECORD_FORMAT_H
#define RS_RECORD_FORMAT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define RS_REC_MAGIC "\x89RSREC\r\n"
#define RS_REC_SUFFIX ".rsrec"

enum {
    RS_REC_VERSION = 2,
    RS_REC_ALIGN = 64, /* records start on cache lines, so threads never share one */
    RS_REC_CLOCK_SAMPLES = 40,
    RS_REC_SIZE_BUCKETS = 48,
    RS_REC_RECENT_COLLECTIVES = 8,
};

/* In place of a rank, a tag or a device. */
enum {
    RS_REC_NONE = -1, /* there is none, or it is not known */
    RS_REC_ANY = -2,  /* a wildcard */
    RS_REC_HOST = -3, /* the host's end of a copy */
};

/* ---- The file header ---- */

enum rs_rec_flag {
    RS_REC_FLAG_TRACE = 1 << 0,
    RS_REC_FLAG_DETAILS = 1 << 1,
    RS_REC_FLAG_CYCLE_CLOCK = 1 << 2,  /* else ticks are nanoseconds of CLOCK_MONOTONIC_RAW */
    RS_REC_FLAG_STAGED = 1 << 3,       /* a periodic copy of a file on node-local storage */
    RS_REC_FLAG_EXITED = 1 << 4,       /* the process reached exit() */
    RS_REC_FLAG_FINALIZED = 1 << 5,    /* it shut its communication library down */
    RS_REC_FLAG_RUNTIME_RANK = 1 << 6, /* the rank comes from that library, not from a launcher */
    RS_REC_FLAG_SPAWNED = 1 << 7,      /* its ranks count within a world that the job spawned */
    RS_REC_FLAG_SOME_RANKS = 1 << 8,   /* the user chose to record only some ranks */
    RS_REC_FLAG_JOINT = 1 << 9, /* its seats and UUIDs are to be compared with the other files' */
    RS_REC_FLAG_SAMPLED = 1 << 10,
    RS_REC_FLAG_FILES = 1 << 11,         /* its POSIX file I/O was watched */
    RS_REC_FLAG_SILENT_OPENMP = 1 << 12, /* it has an OpenMP runtime that tells tools nothing */
    RS_REC_FLAG_GAPS = 1 << 16,          /* some calls are in the sums alone */
    RS_REC_FLAG_LOCKED = 1 << 17, /* the process holds a lock on the file for as long as it lives */
    /* `record` found it dead, and put the signal that ended the job, or 0, into `exit_code`. */
    RS_REC_FLAG_KILLED = 1 << 18,
    RS_REC_FLAG_OWN_SIGNAL = 1 << 19, /* that signal was this process's own */
};

enum rs_rec_loss {
    RS_REC_LOSS_CALLS,    /* calls of a thread that got no room in the file */
    RS_REC_LOSS_TRACE,    /* trace items */
    RS_REC_LOSS_DEVICE,   /* device commands without a time */
    RS_REC_LOSS_TRAFFIC,  /* transfers missing from a traffic, link or collective total */
    RS_REC_LOSS_REQUESTS, /* pending requests that are not listed */
    RS_REC_LOSS_GROUPS,   /* communicators that are not described */
    RS_REC_LOSS_DETAILS,  /* calls, commands or transfers missing from the -k rows */
    RS_REC_LOSS_DROPPED,  /* records that the vendor's profiling library dropped */
    RS_REC_LOSS_SITES,    /* call sites beyond the cap; their calls count without one */
    RS_REC_LOSS_SAMPLES,
    RS_REC_LOSS_SLOTS = 16,
};

struct rs_rec_clock_sample {
    uint64_t ticks;
    int64_t host_ns; /* CLOCK_MONOTONIC_RAW */
    int64_t wall_ns; /* CLOCK_REALTIME */
};

struct rs_rec_header {
    char magic[8];
    uint32_t version;      /* of the writer */
    uint32_t min_version;  /* the oldest reader that understands this file */
    uint32_t header_bytes; /* where the first record starts */
    uint32_t flags;        /* enum rs_rec_flag */
    uint64_t file_bytes;   /* where the last record ends */
    int32_t pid;
    int32_t parent_pid;
    int32_t rank;       /* or RS_REC_NONE */
    int32_t world_size; /* or RS_REC_NONE */
    int32_t exit_code;  /* with RS_REC_FLAG_EXITED, or RS_REC_NONE */
    int32_t disk_errno; /* why the file stopped growing, or 0 */
    union {
        uint64_t exit_ticks;
        int64_t killed_wall_ns; /* with RS_REC_FLAG_KILLED */
    };
    int64_t copied_wall_ns; /* with RS_REC_FLAG_STAGED: when this copy was made */
    char host[72];
    char program[64];
    uint64_t losses[RS_REC_LOSS_SLOTS];
    uint64_t clock_count; /* samples are only ever appended, at doubling intervals */
    struct rs_rec_clock_sample clock[RS_REC_CLOCK_SAMPLES];
};

/* ---- Records ---- */

enum rs_rec_type {
    RS_REC_FREE = 0,
    RS_REC_NAME = 1,
    RS_REC_THREAD = 2,
    RS_REC_TOTAL = 3,
    RS_REC_DEVICE = 4,
    RS_REC_NOTE = 5,
    RS_REC_TRACE = 6,
    RS_REC_MEMBERS = 7,
    RS_REC_GROUP = 8,
    RS_REC_LINK = 9,
    RS_REC_COLLECTIVE = 10,
    RS_REC_REQUEST = 11,
    RS_REC_SEAT = 12,
    RS_REC_OPERATIONS = 13,
    RS_REC_MODULE = 14,
    RS_REC_SITE = 15,
    RS_REC_USAGE = 16,
    RS_REC_FILE = 17,
    RS_REC_SAMPLES = 18,
    RS_REC_COURSE = 24,
    RS_REC_LATEST = 25,
};

struct rs_rec_head {
    uint32_t type;     /* enum rs_rec_type; stored last, when the record is ready */
    uint32_t bytes;    /* of the whole record; a multiple of RS_REC_ALIGN */
    uint32_t sequence; /* odd while the record is being changed */
    uint32_t thread;   /* the number of the thread that owns it, from 1; 0 for the process */
};

/* Fields called name, backend, detail, uuid or text hold the id of one of these; 0 is none. */
struct rs_rec_name {
    struct rs_rec_head head;
    uint32_t id;
    uint32_t length;
    char text[];
};

struct rs_rec_thread {
    struct rs_rec_head head;
    int32_t tid;
    uint32_t ended;
    uint64_t first_ticks; /* the start of its first call */
    /* Its latest outermost call. */
    uint64_t start_ticks;
    uint64_t end_ticks; /* 0 while the call is open */
    uint32_t name;
    uint32_t group; /* rs_rec_group.number, or 0 */
    int32_t peer;   /* the world rank that it waits for, or the root */
    int32_t tag;
};

enum rs_rec_measure {
    RS_REC_CALL_TICKS = 1,
    RS_REC_KERNEL_NS = 2,
    RS_REC_COPY_NS = 3,
    RS_REC_FILL_NS = 4,
    RS_REC_OTHER_DEVICE_NS = 5, /* markers, barriers, maps */
    RS_REC_TRAFFIC_BYTES = 6,
    RS_REC_RANGE_TICKS = 7, /* a range that the program named */
};

enum rs_rec_direction {
    RS_REC_SENT = 1,
    RS_REC_RECEIVED = 2,
    RS_REC_CONTRIBUTED = 3, /* a rank's input to a collective */
    RS_REC_FILE_READ = 4,
    RS_REC_FILE_WRITTEN = 5,
    RS_REC_COPIED = 6,   /* from `device` to `to_device`, either of which may be RS_REC_HOST */
    RS_REC_MIGRATED = 7, /* the same, for unified memory */
    RS_REC_MAPPED = 8,   /* the same, for memory made visible in place */
    RS_REC_FILLED = 9,   /* set on `to_device` */
    /* Estimates of the loads and stores of `device` in the memory of other devices. */
    RS_REC_PEER_READ = 10,
    RS_REC_PEER_WRITTEN = 11,
};

/* The detail of the row that takes whatever the capped -k table has no room for. */
#define RS_REC_DETAIL_OVERFLOW UINT32_MAX

/* Rows without a detail are the exact totals; rows with one split the same amounts again. A row
 * of calls without a name holds the calls for which the file had no room. */
struct rs_rec_total {
    struct rs_rec_head head;
    uint64_t count; /* failures included */
    uint64_t total; /* of successes, as are min and max */
    uint64_t min;   /* UINT64_MAX until the first success */
    uint64_t max;
    uint64_t errors;
    uint64_t error_total;
    uint32_t name;
    uint32_t detail;
    uint32_t backend;
    uint16_t measure;   /* enum rs_rec_measure */
    uint16_t direction; /* enum rs_rec_direction, for traffic */
    int32_t device;
    int32_t to_device;
    uint32_t function; /* for calls: what trace items call this name */
    uint32_t buckets;  /* of `sizes`: 0 or RS_REC_SIZE_BUCKETS */
    /* For device time: the earliest start and latest end, on the clock of host_ns. */
    int64_t first_ns;
    int64_t last_ns;
    uint32_t site; /* for calls: rs_rec_site.name. The rows of one name add up */
    uint32_t reserved;
    uint64_t bytes; /* for calls: what they moved. A receive counts where it completes */
    /* [0] counts empty transfers, [n] those of 2^(n-1) to 2^n - 1 bytes; the last has no limit. */
    uint64_t sizes[];
};

struct rs_rec_device {
    struct rs_rec_head head;
    uint32_t backend;
    int32_t device; /* its number within the back end */
    int32_t parent; /* the device that it is part of, or RS_REC_NONE */
    uint32_t name;
    uint32_t uuid;
};

/* Something that the user should know about this recording. */
struct rs_rec_note {
    struct rs_rec_head head;
    uint32_t backend;
    uint32_t text;
};

/* ---- Places in the program ---- */

/* The program or a library. Without a build id, its size and time say whether it has changed. */
struct rs_rec_module {
    struct rs_rec_head head;
    uint32_t number; /* from 1 */
    uint32_t path;   /* a name */
    int64_t file_bytes;
    int64_t modified_s;
    uint32_t build_id_bytes;
    uint8_t build_id[64];
};

/* Machine code in a module, or else Python code. All zero if it is neither. */
struct rs_rec_frame {
    uint32_t module;
    uint32_t file, function; /* names */
    uint32_t line;
    uint64_t offset; /* within the instruction, as addr2line takes it */
};

/* Where one function is called from. It has a name of its own, with the function's text, so a
 * thread, request or collective that gives this name also gives the site. */
struct rs_rec_site {
    struct rs_rec_head head;
    uint32_t name;
    uint16_t frame_count;
    uint16_t depth;               /* how many were asked for; the others allow for stubs */
    struct rs_rec_frame frames[]; /* innermost first */
};

/* The processor time that a thread spent at one place between calls. */
struct rs_rec_samples {
    struct rs_rec_head head;
    int32_t tid;
    uint64_t count;
    uint64_t ns;
    struct rs_rec_frame frame; /* of Python code, the line is the function's first */
};

/* ---- The operating system ---- */

/* What a thread got of the processors. In an MPI rank, from MPI_Init's end to MPI_Finalize. */
struct rs_rec_usage {
    struct rs_rec_head head;
    int32_t tid;
    uint32_t processors; /* that the host has online */
    uint64_t span_ns;
    uint64_t cpu_ns;
    uint64_t process_cpu_ns; /* of all threads */
    uint64_t voluntary_switches, involuntary_switches;
    /* It could have run, but had no processor. */
    uint64_t preempted_in_calls_ns, preempted_between_ns;
    uint64_t knows_preemption; /* 0 if the kernel does not say, and those two are 0 */
    uint64_t allowed[16];      /* a bit for each processor that it may run on; none if unknown */
};

enum rs_rec_access {
    RS_REC_READS,
    RS_REC_WRITES,
    RS_REC_OTHER_ACCESS, /* opening, closing, flushing */
    RS_REC_ACCESSES
};

/* A thread's calls on one file, through one back end. */
struct rs_rec_file {
    struct rs_rec_head head;
    uint32_t path; /* a name */
    uint32_t backend;
    struct rs_rec_accesses {
        uint64_t count, ticks, bytes;
    } accesses[RS_REC_ACCESSES];
};

/* ---- Communication ---- */

enum rs_rec_op {
    RS_REC_OP_SEND = 1,
    RS_REC_OP_RECV = 2,
    RS_REC_OP_PUT = 3,
    RS_REC_OP_GET = 4,
    RS_REC_OP_BARRIER = 5,
    RS_REC_OP_BROADCAST = 6,
    RS_REC_OP_REDUCE = 7,
    RS_REC_OP_ALL_REDUCE = 8,
    RS_REC_OP_GATHER = 9,
    RS_REC_OP_SCATTER = 10,
    RS_REC_OP_ALL_GATHER = 11,
    RS_REC_OP_ALL_TO_ALL = 12,
    RS_REC_OP_REDUCE_SCATTER = 13,
    RS_REC_OP_SCAN = 14,
    RS_REC_OP_NEIGHBOR = 15,
    RS_REC_OP_MANAGE = 16, /* collective, but moves no data: making a communicator, a fence */
    RS_REC_OP_AWAIT = 17,  /* waiting for the signal that ends a peer's PUT */
};

/* World ranks first, first + step, ...; a `first` of RS_REC_NONE is a process outside the world. */
struct rs_rec_run {
    int32_t first;
    int32_t step;
    uint32_t count;
};

/* An ordered list of ranks, shared by all groups that have it. */
struct rs_rec_members {
    struct rs_rec_head head;
    uint32_t number; /* from 1 */
    uint32_t run_count;
    struct rs_rec_run runs[];
};

struct rs_rec_recent {
    uint64_t start_ticks;
    uint64_t bytes;
    uint32_t name;
    int32_t root;
    uint32_t op;       /* enum rs_rec_op */
    uint32_t returned; /* the call has returned; if it was non-blocking, see the requests */
};

/* A communicator or a window. The record of a freed one may be given to a new one. */
struct rs_rec_group {
    struct rs_rec_head head;
    uint64_t id;     /* the same on all its members */
    uint32_t number; /* within this process, from 1, never used twice */
    uint32_t backend;
    uint32_t name;
    uint32_t members;
    uint32_t remote_members; /* the other side of an intercommunicator, or 0 */
    uint32_t freed;
    uint64_t collectives; /* how many were begun; number n, from 1, is recent[(n - 1) % 8] */
    struct rs_rec_recent recent[RS_REC_RECENT_COLLECTIVES];
};

/* Traffic between this rank and one other. SEND, PUT and collective ops flow to the peer, RECV and
 * GET from it. */
struct rs_rec_link {
    struct rs_rec_head head;
    uint64_t count;
    uint64_t bytes;
    uint32_t backend;
    uint32_t op;
    int32_t peer;
};

struct rs_rec_collective {
    struct rs_rec_head head;
    uint64_t count;
    uint64_t bytes; /* this rank's input */
    uint64_t ticks; /* inside the calls that began them */
    uint32_t backend;
    uint32_t op;
    uint32_t members;
    int32_t root;
    uint32_t linked; /* the arguments named each peer's share, and the links hold it */
};

/* A non-blocking operation that has not completed. The record is reused. */
struct rs_rec_request {
    struct rs_rec_head head;
    uint32_t op; /* 0 while the record is unused */
    uint32_t name;
    uint32_t group;
    int32_t peer;
    int64_t tag; /* for a collective, its number in the group */
    uint64_t bytes;
    uint64_t start_ticks;
    uint64_t waited_ticks; /* the start of the latest call that blocked on it, or 0 */
};

/* A place in a group whose library knows no world ranks, such as NCCL. The members are the seats
 * with this id in all files. Peers and roots within that group are its own ranks, in any record. */
struct rs_rec_seat {
    struct rs_rec_head head;
    uint64_t id;
    uint32_t group; /* rs_rec_group.number */
    int32_t rank;   /* within the group */
    int32_t size;   /* or RS_REC_NONE */
    int32_t device; /* or RS_REC_NONE */
    uint32_t backend;
};

/* Whether the input of an operation holds a piece for each member. */
static inline bool rs_rec_has_pieces(uint32_t op)
{
    return op == RS_REC_OP_REDUCE_SCATTER || op == RS_REC_OP_ALL_TO_ALL || op == RS_REC_OP_SCATTER;
}

/* Whether an operation is between two members, and so no collective. */
static inline bool rs_rec_has_peer(uint32_t op)
{
    return op < RS_REC_OP_BARRIER || op == RS_REC_OP_AWAIT;
}

/* A seat's operations of one kind and peer, which run on its device after their calls return. */
struct rs_rec_operations {
    struct rs_rec_head head;
    uint32_t group;
    uint32_t op;
    int32_t peer; /* or the root */
    uint32_t name;
    uint64_t count;
    uint64_t bytes; /* of one piece, if the op has pieces */
    /* Those whose time the library gave. */
    uint64_t timed_count;
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    int64_t first_ns;
    int64_t last_ns;
    uint64_t latest_ticks; /* when the latest was asked for */
    uint32_t latest_site;  /* and where: rs_rec_site.name, or 0 */
    uint32_t reserved;
};

/* ---- The course ---- */

/* The sums so far, at one moment. What lies between two points is a window. */
struct rs_rec_point {
    int64_t host_ns, wall_ns; /* as in rs_rec_clock_sample */
    int64_t comm_ns;          /* in MPI on the busiest thread, or in kernels that communicate */
    int64_t kernel_ns, copy_ns;
    int64_t count; /* of messages and collectives, or of a device's commands */
    int64_t bytes; /* of those messages and collectives */
};

/* The host's or one device's points, in order of time. When it is full, older ones are thinned. */
struct rs_rec_course {
    struct rs_rec_head head;
    int32_t device; /* or RS_REC_HOST */
    uint32_t point_bytes;
    uint64_t count;
    int64_t longest_pause_ns; /* in which the points' `count` stood still, and then went on */
    uint64_t reserved[3];
    struct rs_rec_point points[];
};

/* ---- The trace ---- */

/* A stretch of one thread's items. It only grows; its sequence counter goes from 0 to 2 when it
 * gets no more. A record of type RS_REC_LATEST is the same, but it starts with a serial item, and
 * is emptied for later items, in a change. */
struct rs_rec_trace {
    struct rs_rec_head head;
    int32_t tid;
    uint32_t used_words;
    uint64_t words[];
};

enum rs_rec_item_type {
    RS_REC_ITEM_CALL = 1,
    RS_REC_ITEM_FAILED_CALL = 2,
    RS_REC_ITEM_MESSAGE = 3,
    RS_REC_ITEM_COMMAND = 4,
    RS_REC_ITEM_SHORT_CALL = 5,
    RS_REC_ITEM_REPEAT = 6,
    RS_REC_ITEM_REPEAT_PAIR = 7,
    RS_REC_ITEM_OPERATION = 8,
    RS_REC_ITEM_LAUNCH = 9,
    RS_REC_ITEM_OPERATION_TIME = 10,
    RS_REC_ITEM_RANGE = 11,
    RS_REC_ITEM_SERIAL = 20,
    RS_REC_ITEM_TALLY = 21,
};

/* Every item starts with its type and its length in 8-byte words. Fields cut off are zero. */
struct rs_rec_call_item {
    uint8_t type;
    uint8_t words;
    uint16_t function;
    uint32_t ticks_low;
    uint64_t start_ticks;
    uint64_t ticks_high; /* the duration's bits from 32 up */
};

/* A short call succeeded and is one word: after its type and length come 12 bits of function, 18 of
 * ticks since the end of the record's previous call, and 18 of duration. */
enum {
    RS_REC_SHORT_FUNCTION_SHIFT = 16,
    RS_REC_SHORT_GAP_SHIFT = 28,
    RS_REC_SHORT_TICKS_SHIFT = 46,
    RS_REC_SHORT_LIMIT = 1 << 18,
};

enum rs_rec_phase {
    RS_REC_BLOCKING = 0,
    RS_REC_POSTED = 1,
    RS_REC_COMPLETED = 2,
};

/* What the call item before it did. */
struct rs_rec_message_item {
    uint8_t type;
    uint8_t words;
    uint8_t op;    /* enum rs_rec_op */
    uint8_t phase; /* enum rs_rec_phase */
    uint32_t group;
    int32_t peer; /* or the root */
    int32_t tag;  /* for a collective, the low 32 bits of its number in the group */
    uint64_t bytes;
    uint64_t request; /* pairs POSTED with COMPLETED; unique within the process */
};

/* A copy of the message item `words_back` before it in the same record, with `step` added to its
 * request if it has one, else to its tag. */
struct rs_rec_repeat_item {
    uint8_t type;
    uint8_t words;
    uint16_t words_back;
    uint32_t step;
};

/* Two repeats with the same step. It replaces the first of them, in one store. */
struct rs_rec_repeat_pair_item {
    uint8_t type;
    uint8_t words;
    uint16_t first_words_back;
    uint16_t step;
    uint16_t second_words_back;
};

/* Work on a device. */
struct rs_rec_command_item {
    uint8_t type;
    uint8_t words;
    uint8_t measure;   /* enum rs_rec_measure */
    uint8_t direction; /* enum rs_rec_direction, or 0 if it moves no data */
    uint32_t name;
    int64_t start_ns; /* on the clock of rs_rec_clock_sample.host_ns */
    int64_t duration_ns;
    uint64_t launch_ticks; /* the start of the call that launched it, or 0 */
    uint64_t bytes;
    uint32_t backend;
    int32_t device;
    uint32_t queue;
    int32_t from_device;
    int32_t to_device;
    uint32_t failed;
};

struct rs_rec_range_item {
    uint8_t type;
    uint8_t words;
    uint32_t name;
    uint64_t start_ticks;
    uint64_t ticks;
    int32_t tid; /* of the thread that began it */
};

/* One of the operations in an rs_rec_operations. */
struct rs_rec_operation_item {
    uint8_t type;
    uint8_t words;
    uint16_t op;
    uint32_t group;
    int32_t peer;
    uint32_t serial; /* counts all operations of the seat */
    uint32_t number; /* of a collective in its group, as in rs_rec_message_item */
    uint32_t datatype;
    uint64_t bytes;
    uint64_t called_ticks;
};

/* The thread's operations since its last such item run in kernels whose `launch_ticks` are within
 * these bounds. Zeros if that is not known. */
struct rs_rec_launch_item {
    uint8_t type;
    uint8_t words;
    /* Other operations share these bounds, as in a graph; each batch takes the next kernel. */
    uint8_t in_turn;
    uint64_t first_ticks;
    uint64_t last_ticks;
};

/* When an operation ran. Any thread may hold it. */
struct rs_rec_operation_time_item {
    uint8_t type;
    uint8_t words;
    uint32_t group;
    uint32_t serial;
    uint32_t name;
    int64_t start_ns;
    int64_t duration_ns;
};

/* Counts the thread's records of both types from 0. A missing number is a gap. */
struct rs_rec_serial_item {
    uint8_t type;
    uint8_t words;
    uint8_t is_before_gap; /* the items after this record's last were not kept */
    uint32_t serial;
};

/* How many messages the thread had sent to one peer, or received from it, before the next item. */
struct rs_rec_tally_item {
    uint8_t type;
    uint8_t words;
    uint8_t op; /* RS_REC_OP_SEND or RS_REC_OP_RECV */
    int32_t peer;
    uint64_t count;
};

_Static_assert(sizeof(struct rs_rec_point) == 56, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_operation_item) == 40, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_header) == 1304, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_thread) == 64, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_total) == 128, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_group) == 312, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_request) == 64, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_message_item) == 32, "the layout is fixed");
_Static_assert(sizeof(struct rs_rec_command_item) == 64, "the layout is fixed");

/* ---- The sequence counter ---- */

/* A record has one writer at a time, which brackets each change with these two. */
static inline uint32_t rs_rec_change_begin(struct rs_rec_head *head)
{
    uint32_t change = head->sequence + 1;

    __atomic_store_n(&head->sequence, change, __ATOMIC_RELAXED);
    atomic_thread_fence(memory_order_release);
    return change;
}

static inline void rs_rec_change_end(struct rs_rec_head *head, uint32_t change)
{
    __atomic_store_n(&head->sequence, change + 1, __ATOMIC_RELEASE);
}

/* Copies `bytes` of a record that may be changing. False if it never held still, as when its writer
 * was killed in mid-change; the copy is then off by that one change at most. */
static inline bool rs_rec_copy(const struct rs_rec_head *record, size_t bytes, void *copy)
{
    for (int attempt = 0; attempt < 1000; attempt++) {
        uint32_t before = __atomic_load_n(&record->sequence, __ATOMIC_ACQUIRE);

        memcpy(copy, record, bytes);
        atomic_thread_fence(memory_order_acquire);
        if (before % 2 == 0 && __atomic_load_n(&record->sequence, __ATOMIC_RELAXED) == before)
            return true;
    }
    return false;
}

#endif
