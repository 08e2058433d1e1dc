/* read/nvidia/text.h: what the readers of text share: the account of bad rows, and more. */
#ifndef RS_READ_NVIDIA_TEXT_H
#define RS_READ_NVIDIA_TEXT_H

#include "base/csv.h"
#include "read/lines.h"
#include "read/reader.h"

/* Causes are static strings. They never quote the input, since a job's output shares these files
 * and may hold its environment. Zeroed is none. */
struct rs_faults {
    int64_t count, first_line, cut_line;
    const char *first_cause;
};

/* A line that is `is_last`, with no line end, counts as cut off rather than wrong. */
void rs_faults_add(struct rs_faults *faults, int64_t line, bool is_last, const char *cause);

/* Warns of them and of damage to the stream, or fails if they left `good_rows` at 0. */
enum rs_status rs_faults_report(const struct rs_faults *faults, int64_t good_rows,
                                const struct rs_stream *stream, const char *path,
                                struct rs_sink *sink, struct rs_error *error);

/* A field that holds a whole number from 0 to `most`, also spelled 3.0; else unknown. */
static inline int64_t rs_whole_field(const struct rs_csv *csv, int column, int64_t most)
{
    struct rs_bytes text = rs_csv_field(csv, column);
    uint64_t value = 0;

    if (text.size == 0 || text.size > 18)
        return RS_UNKNOWN;

    struct rs_bytes rest =
        rs_bytes_between(rs_take_padded_digits(text.data, &value), rs_bytes_end(text));
    bool is_whole = rest.size == 0 || rs_bytes_is(rest, ".0") || rs_bytes_is(rest, ",0");
    return is_whole && value <= (uint64_t)most ? (int64_t)value : RS_UNKNOWN;
}

typedef enum rs_status rs_read_file(void *context, const struct rs_file *file,
                                    struct rs_error *error);

/* Reads every file of a source. A bad one among several costs only a warning. */
enum rs_status rs_read_each(const struct rs_source *source, rs_read_file *read, void *context,
                            struct rs_sink *sink, struct rs_error *error);

/* A reader's `group`: the files of one folder are one job. */
void rs_group_by_folder(struct rs_input **inputs, size_t count, struct rs_arena *arena);

#endif
