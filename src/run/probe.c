/* run/probe.c: tells each file's format from its first bytes, and gathers files into sources. */
#include "base/archive.h"
#include "base/database.h"
#include "base/parallel.h"
#include "base/shortage.h"
#include "base/window.h"
#include "run/internal.h"

struct probing {
    struct rs_job *job;
    struct rs_share share;
};

static void choose_reader(const struct rs_job *job, struct rs_job_file *file,
                          const struct rs_head *head)
{
    struct rs_probe_result *best = &file->input.probe;

    for (const struct rs_reader *const *reader = job->readers;
         *reader && best->match != RS_MATCH_CERTAIN; reader++) {
        struct rs_probe_result result = (*reader)->probe(head);

        if (result.match > best->match)
            file->reader = *reader;
        if (result.match > best->match || (best->match == RS_MATCH_NONE && !best->reason))
            *best = result;
    }
}

/* Whether the name promises a trace, so that an empty or undecodable file deserves a warning. */
static bool promises_trace(const struct rs_job *job, struct rs_job_file *file)
{
    choose_reader(job, file, &(struct rs_head){file->input.file.path, rs_bytes_of(""), true});
    file->reader = NULL;
    return file->input.probe.looks_damaged;
}

/* No reader can recognise a database that does not open, and none says why. */
static bool is_unreadable_database(const struct rs_head *head, struct rs_error *error)
{
    sqlite3 *database = NULL;
    bool fails =
        rs_is_database(head->bytes) && rs_database_open(head->file, error, &database) != RS_OK;

    sqlite3_close(database);
    return fails;
}

/* Why the file cannot be read, or NULL. `expected` says whether it was meant to be a trace. */
static const char *examine(const struct rs_job *job, struct rs_job_file *file,
                           const struct rs_window *window, struct rs_error *error, bool *expected)
{
    struct rs_head head = {file->input.file.path, rs_window_bytes(window), window->at_end,
                           &file->input.file};
    const char *damage = rs_stream_damage(window->stream);

    file->compression = rs_stream_compression(window->stream);
    if (job->team)
        file->place.head_hash = rs_hash_bytes(head.bytes.data, head.bytes.size);
    if (rs_bytes_trim(head.bytes).size == 0 && head.is_whole) {
        *expected = promises_trace(job, file);
        return damage ? damage : "the file is empty";
    }
    if (rs_packing_of_head(head.bytes) != RS_PACKING_NONE)
        return "it is packed, but not named like an archive; name it to read it";
    choose_reader(job, file, &head);
    if (file->reader)
        return NULL;
    *expected = file->input.probe.looks_damaged;
    if (damage)
        return damage;
    if (!file->input.probe.reason && is_unreadable_database(&head, error)) {
        *expected = true;
        return error->message;
    }
    return file->input.probe.reason ? file->input.probe.reason : "it is in no known trace format";
}

static void probe_file(void *context, size_t index, size_t worker)
{
    struct probing *probing = context;
    struct rs_job_file *file =
        &probing->job->files.items[probing->share.first + index * probing->share.step];
    struct rs_window window;
    struct rs_error error;

    (void)worker;
    if (file->input.passed_over || file->problem)
        return;

    enum rs_status status = rs_window_open(&window, &file->input.file, RS_HEAD_SIZE, &error);
    bool expected =
        status == RS_IO_ERROR || (status != RS_OK && promises_trace(probing->job, file));
    const char *problem =
        status == RS_OK ? examine(probing->job, file, &window, &error, &expected) : error.message;

    if (problem) {
        file->problem = strdup(problem);
        if (!expected && !file->is_named)
            file->input.passed_over = file->problem;
    } else if (file->input.probe.is_derived && !file->is_named) {
        file->input.passed_over = "it was made from other traces; name it to read it";
    }
    if (problem && !file->problem)
        rs_shortage_note();
    rs_window_close(&window);
}

bool rs_job_holds_trace(struct rs_job *job, size_t first_file)
{
    bool holds = false;

    for (size_t i = first_file; i < job->files.count && !holds; i++) {
        probe_file(&(struct probing){job, {0, 1}}, i, 0);
        holds = !job->files.items[i].input.passed_over &&
                job->files.items[i].input.probe.match != RS_MATCH_POSSIBLE;
    }
    return holds;
}

static void group_files(struct rs_job *job, const struct rs_reader *reader)
{
    struct rs_input **inputs = RS_NEW(&job->arena, struct rs_input *, job->files.count);
    size_t count = 0;

    for (size_t i = 0; inputs && i < job->files.count; i++)
        if (job->files.items[i].reader == reader && !job->files.items[i].input.passed_over)
            inputs[count++] = &job->files.items[i].input;
    if (count > 0)
        reader->group(inputs, count, &job->arena);
}

static void pass_over_exports(struct rs_job *job)
{
    struct rs_strings exports = {0};

    for (size_t i = 0; i < job->files.count; i++) {
        const struct rs_job_file *file = &job->files.items[i];
        const char *path = "";

        for (size_t index = 0; path && file->reader && file->reader->export_path; index++)
            if ((path = file->reader->export_path(file->input.file.path, index, &job->arena)))
                rs_strings_intern(&exports, rs_bytes_of(path));
    }

    size_t limit = rs_strings_limit(&exports);
    for (size_t i = 0; limit > 1 && i < job->files.count; i++) {
        struct rs_input *input = &job->files.items[i].input;

        if (rs_strings_intern(&exports, rs_bytes_of(input->file.path)) < limit)
            input->passed_over = "it is an export of the profile beside it, which holds more";
    }
    job->sources.failed |= exports.failed;
    rs_strings_free(&exports);
}

/* Gives each file its source's index, and counts the files of each source. */
static void number_sources(struct rs_job *job)
{
    struct rs_strings keys = {0};
    RS_VEC(size_t) source_of_key = {0};

    for (size_t i = 0; i < job->files.count; i++) {
        struct rs_job_file *file = &job->files.items[i];
        uint32_t key = 0;

        if (file->input.passed_over)
            continue;
        if (file->input.source_key)
            key = rs_strings_intern(
                &keys, rs_bytes_of(rs_arena_printf(&job->arena, "%s:%s", file->reader->name,
                                                   file->input.source_key)));
        if (key > source_of_key.count && !RS_PUSH(&source_of_key, job->sources.count))
            break;
        file->source = key ? source_of_key.items[key - 1] : job->sources.count;
        if (file->source == job->sources.count &&
            !RS_PUSH(&job->sources, (struct rs_job_source){.reader = file->reader}))
            break;
        job->sources.items[file->source].source.count++;
    }
    job->sources.failed |= keys.failed || source_of_key.failed;
    rs_strings_free(&keys);
    RS_VEC_FREE(&source_of_key);
}

static void fill_sources(struct rs_job *job)
{
    for (size_t i = 0; i < job->files.count; i++) {
        struct rs_job_file *file = &job->files.items[i];

        if (file->source == SIZE_MAX)
            continue;

        struct rs_job_source *source = &job->sources.items[file->source];
        if (!source->source.inputs) {
            source->source.inputs = RS_NEW(&job->arena, struct rs_input *, source->source.count);
            source->source.count = 0;
            source->path_rank =
                rs_path_rank(file->input.file.path + file->place.host_size, file->root_size);
            if (!source->source.inputs)
                return;
        }
        source->source.inputs[source->source.count++] = &file->input;
        source->size_bytes += file->input.file.size_bytes;
        file->input.file.progress_bytes = &job->done_bytes;
        file->input.file.spare_threads = &job->spare_threads;
    }
}

enum rs_status rs_job_probe(struct rs_job *job, struct rs_share share, struct rs_error *error)
{
    struct probing probing = {job, share};
    size_t count = (job->files.count + share.step - 1 - share.first) / share.step;
    /* A probe has no status, and would call the format unknown. */
    unsigned long shortages = rs_shortage_count();

    rs_parallel_run(&(struct rs_parallel){count, job->workers, probe_file, .context = &probing});
    return rs_shortage_count() != shortages ? rs_fail_memory(error) : RS_OK;
}

enum rs_status rs_job_group(struct rs_job *job, struct rs_error *error)
{
    pass_over_exports(job);
    for (const struct rs_reader *const *reader = job->readers; *reader; reader++)
        if ((*reader)->group)
            group_files(job, *reader);
    number_sources(job);
    if (!job->sources.failed)
        fill_sources(job);
    if (job->sources.failed || job->arena.failed)
        return rs_fail_memory(error);
    return RS_OK;
}
