/* run/follow/follow.c: notices new and changed files, and analyses what is recent. */
#include "diagnose/thresholds.h"
#include "run/follow/internal.h"
#include "run/internal.h"

#include <fts.h>
#include <stdio.h>
#include <unistd.h>

struct rs_follower *rs_follower_create(const char *path, const struct rs_settings *settings)
{
    struct rs_follower *follower = calloc(1, sizeof *follower);

    if (follower)
        *follower = (struct rs_follower){path, settings, .origin_ns = RS_UNKNOWN};
    return follower;
}

void rs_follower_destroy(struct rs_follower *follower)
{
    if (!follower)
        return;
    for (size_t i = 0; i < follower->rows.count; i++)
        RS_VEC_FREE(&follower->rows.items[i].text);
    RS_VEC_FREE(&follower->rows);
    RS_VEC_FREE(&follower->files);
    rs_strings_free(&follower->paths);
    rs_arena_free(&follower->arena);
    free(follower);
}

/* ---- What is new ---- */

static enum rs_followed kind_of(const struct rs_follower *follower, const char *path)
{
    enum rs_followed kind = RS_FOLLOWS_NOTHING;
    struct rs_job *job = NULL;
    struct rs_error error;

    if (rs_job_create(follower->settings, NULL, &error, &job) == RS_OK &&
        rs_job_discover(job, &path, 1, NULL, &error) == RS_OK && job->files.count > 0 &&
        rs_job_probe(job, (struct rs_share){0, 1}, &error) == RS_OK) {
        const struct rs_job_file *file = job->files.items;
        const char *format =
            file->reader && !file->input.probe.is_derived ? file->reader->name : "";

        kind = strcmp(format, "recording") == 0                     ? RS_FOLLOWS_RECORDING
               : strcmp(format, "oplog") == 0 && !file->compression ? RS_FOLLOWS_LOGS
               : *format                                            ? RS_FOLLOWS_TRACES
                                                                    : RS_FOLLOWS_NOTHING;
    }
    rs_job_close(job);
    return kind;
}

static void meet_file(struct rs_follower *follower, const char *path, const struct stat *status)
{
    uint32_t id = rs_strings_intern(&follower->paths, rs_bytes_of(path));
    int64_t written_ns = status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec;

    if (id > follower->files.count)
        RS_PUSH(&follower->files,
                (struct rs_followed_file){rs_strings_get(&follower->paths, id).data});
    if (id == 0 || id > follower->files.count)
        return;

    struct rs_followed_file *file = &follower->files.items[id - 1];
    file->has_changed = file->size_bytes != status->st_size || file->written_ns != written_ns ||
                        file->inode != status->st_ino;
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->size_bytes = status->st_size;
    file->written_ns = written_ns;
    if (file->has_changed && file->kind != RS_FOLLOWS_LOGS)
        file->kind = kind_of(follower, file->path);
    follower->followed = file->kind > follower->followed ? file->kind : follower->followed;
}

static void walk(struct rs_follower *follower)
{
    char *roots[] = {strdup(follower->path), NULL};
    FTS *tree = roots[0] ? fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL) : NULL;

    for (size_t i = 0; i < follower->files.count; i++)
        follower->files.items[i].has_changed = false;
    for (FTSENT *entry;
         tree && follower->followed != RS_FOLLOWS_RECORDING && (entry = fts_read(tree));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            meet_file(follower, entry->fts_path, entry->fts_statp);
    }
    if (tree)
        fts_close(tree);
    free(roots[0]);
}

/* Traces are read once none of them has grown since the poll before. */
static bool have_traces_settled(struct rs_follower *follower)
{
    bool are_arriving = false;

    for (size_t i = 0; i < follower->files.count; i++) {
        struct rs_followed_file *file = &follower->files.items[i];

        if (file->kind == RS_FOLLOWS_TRACES && file->has_changed)
            are_arriving = follower->has_unread = file->is_pending = true;
    }
    return follower->has_unread && !are_arriving;
}

static void forget_run(struct rs_follower *follower)
{
    follower->origin_ns = RS_UNKNOWN;
    follower->horizon_ns = 0;
}

enum rs_status rs_follower_poll(struct rs_follower *follower, struct rs_error *error,
                                struct rs_news *news)
{
    enum rs_followed before = follower->followed;
    enum rs_status status = RS_OK;

    if (before != RS_FOLLOWS_RECORDING)
        walk(follower);
    *news =
        (struct rs_news){follower->followed, follower->followed == RS_FOLLOWS_RECORDING,
                         before != RS_FOLLOWS_NOTHING && before != follower->followed, RS_UNKNOWN};
    if (follower->followed == RS_FOLLOWS_LOGS)
        status = rs_logs_read(follower, error, news);
    else if (follower->followed == RS_FOLLOWS_TRACES)
        news->is_worth_a_look = have_traces_settled(follower);
    for (size_t i = 0; i < follower->files.count; i++)
        if (follower->files.items[i].kind == follower->followed)
            news->written_ns = rs_max(news->written_ns, follower->files.items[i].written_ns);
    if (news->has_restarted)
        forget_run(follower);
    return follower->paths.failed || follower->files.failed || follower->arena.failed
               ? rs_fail_memory(error)
               : status;
}

/* ---- A look ---- */

static enum rs_status analyze(const struct rs_follower *follower, struct rs_job_request request,
                              struct rs_excerpt excerpt, struct rs_error *error,
                              struct rs_result *result)
{
    struct rs_job *job = NULL;

    request.typed_path = follower->path;

    enum rs_status status = rs_job_open(&request, error, &job);
    if (status == RS_OK) {
        job->followed = excerpt;
        job->origin_ns =
            follower->followed == RS_FOLLOWS_RECORDING ? RS_UNKNOWN : follower->origin_ns;
        status = rs_job_analyze(job, &rs_analysis_look, request.settings, error, result);
    }
    rs_job_close(job);
    return status;
}

/* The spool's name and the numbers of its lines mean nothing to the user. */
static void name_logs(const struct rs_follower *follower, struct rs_messages *warnings)
{
    for (size_t i = 0; i < warnings->list.count; i++) {
        struct rs_message *message = &warnings->list.items[i];
        const char *line = strstr(message->text, "line "), *rest = line ? strstr(line, ": ") : NULL;

        message->file = message->file ? follower->path : NULL;
        if (rest)
            message->text = rs_arena_printf(&warnings->arena, "%.*sa line whose %s",
                                            (int)(line - message->text), message->text, rest + 2);
    }
}

static enum rs_status look_at_logs(struct rs_follower *follower, const struct rs_settings *settings,
                                   bool is_over, struct rs_error *error, struct rs_result *result)
{
    struct rs_excerpt excerpt = {follower->horizon_ns > 0,
                                 {follower->job_end_ns - follower->horizon_ns, RS_TIME_MAX_NS},
                                 .is_growing = !is_over};
    char spool[32];
    const char *path = spool;
    int fd = -1;
    enum rs_status status = rs_logs_spool(follower, error, &fd);

    if (status != RS_OK)
        return status;
    snprintf(spool, sizeof spool, "/proc/self/fd/%d", fd);
    status = analyze(follower, (struct rs_job_request){&path, 1, settings}, excerpt, error, result);
    close(fd);
    name_logs(follower, &result->warnings);
    if (status == RS_OK && excerpt.has_time)
        rs_logs_forget(follower, rs_look_of(result)->latest_ns,
                       excerpt.time.start_ns - follower->horizon_ns / 2);
    return status;
}

/* Files stay for the next look while some ranks of their capture may yet arrive. */
static enum rs_status look_at_traces(struct rs_follower *follower,
                                     const struct rs_settings *settings, struct rs_error *error,
                                     struct rs_result *result)
{
    RS_VEC(const char *) paths = {0};

    for (size_t i = 0; i < follower->files.count; i++) {
        struct rs_followed_file *file = &follower->files.items[i];

        file->is_pending &= file->kind == RS_FOLLOWS_TRACES && access(file->path, F_OK) == 0;
        if (file->is_pending)
            RS_PUSH(&paths, file->path);
    }
    follower->has_unread = false;

    enum rs_status status =
        paths.failed ? rs_fail_memory(error)
        : paths.count == 0
            ? rs_fail(error, RS_BAD_INPUT, "the new traces are gone again")
            : analyze(follower, (struct rs_job_request){paths.items, paths.count, settings},
                      (struct rs_excerpt){0}, error, result);
    const struct rs_look *look = status == RS_OK ? rs_look_of(result) : NULL;
    bool is_whole = look && !look->is_cut &&
                    (look->ranks >= look->world_size || look->ranks == follower->ranks);

    for (size_t i = 0; is_whole && i < follower->files.count; i++)
        follower->files.items[i].is_pending = false;
    RS_VEC_FREE(&paths);
    return status;
}

enum rs_status rs_follower_look(struct rs_follower *follower, const struct rs_settings *settings,
                                bool is_over, struct rs_error *error, struct rs_result *result)
{
    enum rs_status status;

    *result = (struct rs_result){0};
    if (follower->followed == RS_FOLLOWS_LOGS)
        status = look_at_logs(follower, settings, is_over, error, result);
    else if (follower->followed == RS_FOLLOWS_TRACES)
        status = look_at_traces(follower, settings, error, result);
    else
        status = analyze(follower, (struct rs_job_request){&follower->path, 1, settings},
                         (struct rs_excerpt){.latest_ns = follower->horizon_ns, .is_growing = true},
                         error, result);
    if (status != RS_OK)
        return status;

    const struct rs_look *look = rs_look_of(result);
    follower->ranks = look->ranks;
    follower->origin_ns = look->origin_ns;
    if (look->time.end_ns > look->time.start_ns) {
        follower->job_end_ns = look->time.end_ns;
        follower->horizon_ns = (int64_t)fmax(RS_HORIZON_NS, RS_HORIZON_PACES * look->pace_ns);
    }
    return RS_OK;
}
