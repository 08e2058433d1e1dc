/* read/reader.h: what a format's reader is, and what it is given. */
#ifndef RS_READ_READER_H
#define RS_READ_READER_H

#include "base/messages.h"
#include "base/stream.h"
#include "model/excerpt.h"
#include "read/vocabulary/vocabulary.h"

enum rs_match {
    RS_MATCH_NONE,
    RS_MATCH_POSSIBLE,
    RS_MATCH_LIKELY,
    RS_MATCH_CERTAIN
};

enum {
    RS_HEAD_SIZE = 64 << 10
};

struct rs_head {
    const char *path;
    struct rs_bytes bytes; /* the first 64 KiB or so, decompressed, without a byte-order mark */
    bool is_whole;
    const struct rs_file *file; /* for a database, whose head says little; NULL if it is empty */
};

/* What a reader makes of a file's first bytes. It travels between processes byte for byte. */
struct rs_probe_result {
    enum rs_match match;
    /* With no match: what the file is instead, if the reader can tell. A static string. */
    const char *reason;
    bool looks_damaged; /* with no match: it was meant to be this format, so say so */

    bool states_rank; /* the head shows that all of the file belongs to `rank` */
    int32_t rank;
    /* Files without a rank whose paths agree in this many bytes are of one process. */
    size_t process_prefix;
    int variant;        /* for the reader's own use: which of its formats this is */
    bool is_derived;    /* made from other inputs, so passed over in a folder */
    bool is_supplement; /* it adds to a rank that another file has, if there is one */
    bool has_gaps;      /* its sums cover calls that it does not hold */
    int64_t calls;      /* about how many it holds, if it can read only some; else 0 */
    bool is_unfinished; /* for `group`: its writer did not get to the end */
};

struct rs_input {
    struct rs_file file;
    struct rs_probe_result probe;
    const char *role; /* optional, set by `group`: what the file is used for, as `info` shows it */
    /* Set by `group`. Files with equal keys form one source; with NULL a file stands alone. */
    const char *source_key;
    /* Optional, set by `group` for `read`: what it learnt from those other files that it could
     * open. Nothing but `read` may depend on it. */
    const void *shared;
    const char *passed_over; /* why it is not read, or NULL */
};

/* Files that must be read together. */
struct rs_source {
    struct rs_input **inputs;
    size_t count;
};

/* A name of a pipeline's phase, in which * is any text, and {mb} and {stage} are numbers. */
struct rs_phase_pattern {
    const char *text;
    enum rs_action action;
    int32_t role; /* RS_PHASE_PIECE, RS_PHASE_HINT or 0 */
};

struct rs_read_options {
    RS_VEC(struct rs_phase_pattern) patterns; /* the user's own */
    RS_VEC(const char *) comm_kernels;        /* further kernel names that count as communication */
    rs_vocabulary vocabulary;
    struct rs_excerpt excerpt;  /* a reader may use it to read less; the rest is cut afterwards */
    struct rs_symbols *symbols; /* shared by all threads; NULL leaves addresses as they are */
};

/* Takes the parts of a source. It owns them from the start, so a reader that fails just returns. */
struct rs_sink {
    unsigned needs;
    const struct rs_read_options *options;
    /* One that depends on the needs must be restricted to them: a kept read serves other needs. */
    struct rs_messages *warnings;
    RS_VEC(struct rs_rank *) parts;
};

/* A new part, or NULL if memory has run out. The reader sets its facets, richness and captures
 * whatever the needs, and its number if the input states one. */
struct rs_rank *rs_sink_open(struct rs_sink *sink);

/* For a reader that can state totals: whether events are needed for more than deriving those. */
bool rs_sink_wants_events(const struct rs_sink *sink);

/* Ends a part whose times count from `base_ns`. */
void rs_sink_close(struct rs_sink *sink, struct rs_rank *part, int64_t base_ns, const char *path);

/* Destroys the parts that are still in it. */
void rs_sink_free(struct rs_sink *sink);

struct rs_reader {
    const char *name;
    const char *summary;
    struct rs_probe_result (*probe)(const struct rs_head *head);
    /* Optional. Gets all files of this format, in path order. Strings go into `arena`. It
     * decides by paths and probes alone, since a file may lie on another node. */
    void (*group)(struct rs_input **inputs, size_t count, struct rs_arena *arena);
    /* The caller puts the first file's name before a failure's message. */
    enum rs_status (*read)(const struct rs_source *source, struct rs_sink *sink,
                           struct rs_error *error);
    /* Optional. Where the same tool may have put a poorer copy of this file, which is then passed
     * over. NULL once `index` is past the last such path. */
    const char *(*export_path)(const char *path, size_t index, struct rs_arena *arena);
};

/* Every reader; ends in NULL. */
const struct rs_reader *const *rs_readers(void);

#endif
