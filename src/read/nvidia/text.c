/* read/nvidia/text.c: reports the rows that were left out, and reads the files of a folder. */
#include "read/nvidia/text.h"

#include <inttypes.h>

void rs_faults_add(struct rs_faults *faults, int64_t line, bool is_last, const char *cause)
{
    if (is_last) {
        faults->cut_line = line;
    } else if (faults->count++ == 0) {
        faults->first_line = line;
        faults->first_cause = cause;
    }
}

enum rs_status rs_faults_report(const struct rs_faults *faults, int64_t good_rows,
                                const struct rs_stream *stream, const char *path,
                                struct rs_sink *sink, struct rs_error *error)
{
    if (good_rows == 0 && faults->count > 0)
        return rs_fail(error, RS_BAD_INPUT, "line %" PRId64 ": %s", faults->first_line,
                       faults->first_cause);
    if (faults->count > 0)
        rs_messages_add(sink->warnings, path, "skipped %" PRId64 " row%s; %sline %" PRId64 ": %s",
                        faults->count, rs_plural(faults->count),
                        faults->count > 1 ? "the first on " : "", faults->first_line,
                        faults->first_cause);
    if (faults->cut_line > 0)
        rs_messages_add(sink->warnings, path, "line %" PRId64 " is cut off; read the whole rows",
                        faults->cut_line);
    if (rs_stream_damage(stream))
        rs_messages_add(sink->warnings, path, "%s", rs_stream_damage(stream));
    return RS_OK;
}

enum rs_status rs_read_each(const struct rs_source *source, rs_read_file *read, void *context,
                            struct rs_sink *sink, struct rs_error *error)
{
    for (size_t i = 0; i < source->count; i++) {
        const struct rs_file *file = &source->inputs[i]->file;
        enum rs_status status = read(context, file, error);

        if (status == RS_NO_MEMORY || source->count == 1)
            return status;
        if (status != RS_OK)
            rs_messages_add(sink->warnings, file->path, "not read to its end: %s", error->message);
    }
    return RS_OK;
}

void rs_group_by_folder(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        const char *path = inputs[i]->file.path;

        inputs[i]->source_key =
            rs_arena_printf(arena, "%.*s.", (int)(rs_path_name(path) - path), path);
    }
}
