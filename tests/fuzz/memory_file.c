/* tests/fuzz/memory_file.c: feeds a fuzzer's bytes to the whole program. */
#include "memory_file.h"

#include "render/render.h"
#include "run/job.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

const char *memory_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd = -1;

    if (fd < 0)
        snprintf(path, sizeof path, "/dev/fd/%d", fd = memfd_create("input", 0));
    if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return path;
}

static void analyze(struct rs_job *job, const struct rs_analysis *analysis, struct rs_output *out)
{
    struct rs_settings settings = {0};
    struct rs_result result;
    struct rs_error error;

    if (rs_option_find(analysis->options, "per-step"))
        rs_settings_add(&settings, "per-step", NULL, &error);
    if (rs_job_analyze(job, analysis, &settings, &error, &result) == RS_OK) {
        rs_render_text(out, &result, NULL, &(struct rs_text_style){60, true, RS_UNKNOWN});
        rs_render_json(out, &result, NULL);
        rs_render_csv(out, result.tables.items[0]);
    }
    rs_result_free(&result);
    rs_settings_free(&settings);
}

static enum rs_status check_rank(void *context, const struct rs_rank *rank, struct rs_error *error)
{
    const struct rs_events *events = &rank->events;

    (void)context, (void)error;
    for (size_t i = 0; i < events->count; i++)
        if (!rs_time_is_possible(events->start_ns[i], events->dur_ns[i]) ||
            events->track[i] >= rank->tracks.count ||
            (events->launch[i] != RS_NO_EVENT && events->launch[i] >= events->count))
            abort();
    return RS_OK;
}

void exercise_file(const char *path)
{
    static struct rs_output *out;
    struct rs_settings settings = {0};
    struct rs_messages warnings = {0};
    struct rs_job *job = NULL;
    struct rs_error error;

    if (!out && rs_output_create("/dev/null", &error, &out) != RS_OK)
        abort();
    if (rs_job_open(&(struct rs_job_request){&path, 1, &settings}, &error, &job) != RS_OK)
        return;
    for (const struct rs_analysis *const *analysis = rs_analyses(); *analysis; analysis++)
        analyze(job, *analysis, out);
    rs_job_visit(job, &(struct rs_visit){RS_NEED_EVERYTHING, NULL, check_rank}, &error, &warnings);
    rs_messages_free(&warnings);
    rs_job_close(job);
}

static char folder[] = "/tmp/fuzz-files-XXXXXX";
static const char *const *file_names;

static const char *path_of(const char *name)
{
    static char path[64];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void remove_folder(void)
{
    for (const char *const *name = file_names; *name; name++)
        unlink(path_of(*name));
    rmdir(folder);
}

void exercise_named_files(const uint8_t *data, size_t size, const char *const *names)
{
    static const char separator[] = "\n====\n";
    struct rs_bytes rest = {size ? (const char *)data : "", size};

    if (!file_names && (!mkdtemp(folder) || atexit(remove_folder) != 0))
        abort();
    for (file_names = names; *names; names++) {
        const char *end = memmem(rest.data, rest.size, separator, strlen(separator));
        size_t length = end ? (size_t)(end - rest.data) : rest.size;
        FILE *file = fopen(path_of(*names), "wb");

        if (!file || fwrite(rest.data, 1, length, file) != length || fclose(file) != 0)
            abort();
        rest = rs_bytes_after(rest, separator);
    }
    exercise_file(folder);
}

void exercise_files(const uint8_t *data, size_t size)
{
    static const char *const ranks[] = {"rank_0", "rank_1", "rank_2", "rank_3", NULL};

    exercise_named_files(data, size, ranks);
}
