/* run/protect.c: keeps outputs from replacing what cannot be made again. A shell turns
 * `-o traces/rank*` into an output and inputs, so not being an input is no safety. */
#include "base/database.h"
#include "base/window.h"
#include "run/internal.h"

#include <sys/stat.h>

static bool is_input(const struct rs_job *job, const struct stat *info)
{
    for (size_t i = 0; job && i < job->files.count; i++) {
        const struct rs_job_file *file = &job->files.items[i];
        bool is_read = file->is_named ||
                       (file->source != SIZE_MAX && file->input.probe.match > RS_MATCH_POSSIBLE);

        if (is_read && file->device == info->st_dev && file->inode == info->st_ino)
            return true;
    }
    return false;
}

static bool is_our_export(struct rs_bytes head)
{
    enum {
        APPLICATION_ID_AT = 68
    };
    uint32_t id = htobe32(RS_EXPORT_ID);

    return head.size >= APPLICATION_ID_AT + sizeof id &&
           memcmp(head.data + APPLICATION_ID_AT, &id, sizeof id) == 0;
}

/* What the file is, if it must stay; else NULL. */
static const char *precious_content(const struct rs_head *head)
{
    if (rs_is_database(head->bytes))
        return is_our_export(head->bytes) ? NULL : "a database that rankscope did not export";
    for (const struct rs_reader *const *reader = rs_readers(); *reader; reader++) {
        struct rs_probe_result result = (*reader)->probe(head);

        if (result.match > RS_MATCH_POSSIBLE && !result.is_derived)
            return "a trace";
        /* Long metadata may hide its events from the head; our own JSON says what it is. */
        if (result.match == RS_MATCH_POSSIBLE && !result.is_derived &&
            !rs_bytes_starts(head->bytes, "{\"rankscope\""))
            return "what may be a trace";
    }
    return NULL;
}

enum rs_status rs_job_check_output(const struct rs_job *job, const char *path,
                                   struct rs_error *error)
{
    struct stat info;

    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return RS_OK;
    if (is_input(job, &info))
        return rs_fail(error, RS_BAD_USAGE, "%s is one of the inputs; write to another file", path);

    struct rs_file file = {.path = path, .size_bytes = info.st_size};
    struct rs_window window;
    enum rs_status status = rs_window_open(&window, &file, RS_HEAD_SIZE, error);
    const char *content = status == RS_OK
                              ? precious_content(&(struct rs_head){path, rs_window_bytes(&window),
                                                                   window.at_end, &file})
                              : "something that cannot be read";

    rs_window_close(&window);
    if (status == RS_NO_MEMORY)
        return status;
    return content
               ? rs_fail(error, RS_BAD_USAGE,
                         "%s holds %s, and is not replaced; write to another file, or remove it",
                         path, content)
               : RS_OK;
}
