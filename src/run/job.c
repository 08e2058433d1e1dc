/* run/job.c: opens, visits and closes a job. */
#include "base/parallel.h"
#include "base/shell.h"
#include "base/units.h"
#include "model/clock.h"
#include "read/phases.h"
#include "read/symbols/symbols.h"
#include "run/session.h"
#include "run/team/internal.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

const struct rs_option rs_job_options[] = {
    {"run", "N", "which run, where the files are of several (default: the newest)"},
    {"ranks", "LIST", "only these ranks, as in 0,8-15,0-511:64"},
    {"steps", "LIST", "only these steps, written likewise"},
    {"time", "FROM-TO", "only this time, counted from the start, as in 90s-2min or 1h-"},
    {"comm-kernel", "TEXT", "count kernels with TEXT in their name as communication; repeatable"},
    {"vocabulary", "FILE", "your own names for loaders, checkpoints, steps and more; repeatable"},
    {"jobs", "N", "threads to read with (default: the processors, at most 16)", 'j'},
    {"mpi", NULL, "share the reading among the processes of mpirun or srun"},
    {0},
};

const struct rs_option rs_job_phase_options[] = {
    {"pattern", "A=NAME", "ranges named NAME are action A, as in 'F=fwd_{mb}'; repeatable"},
    {0},
};

static enum rs_status take_patterns(struct rs_job *job, const struct rs_settings *settings,
                                    struct rs_error *error)
{
    enum rs_status status = RS_OK;
    size_t position = 0;

    for (const char *text;
         status == RS_OK && (text = rs_settings_next(settings, "pattern", &position));) {
        struct rs_phase_pattern pattern;

        status =
            rs_phase_pattern_parse(rs_arena_copy(&job->arena, rs_bytes_of(text)), error, &pattern);
        if (status == RS_OK && !RS_PUSH(&job->read_options.patterns, pattern))
            status = rs_fail_memory(error);
    }
    return status;
}

static enum rs_status take_ranges(const struct rs_settings *settings, const char *name,
                                  rs_ranges *ranges, struct rs_error *error)
{
    enum rs_status status = RS_OK;
    size_t position = 0;

    for (const char *text; status == RS_OK && (text = rs_settings_next(settings, name, &position));)
        status = rs_ranges_parse(ranges, text, error);
    if (status != RS_OK)
        rs_error_prefix(error, strcmp(name, "ranks") == 0 ? "--ranks" : "--steps");
    return status;
}

/* A number without a unit has that of the other, or is in seconds. */
static int64_t parse_moment(struct rs_bytes text, struct rs_bytes other, struct rs_arena *arena)
{
    size_t unit = other.size;

    while (unit > 0 && isalpha((unsigned char)other.data[unit - 1]))
        unit--;
    if (rs_parse_decimal(text, 0) != RS_UNKNOWN)
        text = rs_bytes_of(rs_arena_printf(arena, "%.*s%.*s", (int)text.size, text.data,
                                           unit < other.size ? (int)(other.size - unit) : 1,
                                           unit < other.size ? other.data + unit : "s"));
    return rs_parse_duration(text);
}

static enum rs_status take_time(struct rs_job *job, const char *text, struct rs_error *error)
{
    const int64_t longest_ns = RS_TIME_MAX_NS >> 2;
    const char *dash = text ? strchr(text, '-') : NULL;

    if (!text)
        return RS_OK;
    if (dash) {
        struct rs_bytes from = rs_bytes_trim((struct rs_bytes){text, (size_t)(dash - text)});
        struct rs_bytes to = rs_bytes_trim(rs_bytes_of(dash + 1));

        job->time =
            (struct rs_interval){from.size ? parse_moment(from, to, &job->arena) : 0,
                                 to.size ? parse_moment(to, from, &job->arena) : longest_ns};
    }
    if (job->time.start_ns < 0 || job->time.end_ns <= job->time.start_ns ||
        job->time.end_ns > longest_ns)
        return rs_fail(
            error, RS_BAD_USAGE,
            "--time takes an earlier and a later time, as in 90s-2min, 1h- or -500ms, not '%s'",
            text);
    return RS_OK;
}

/* Processes that the launcher did not bind to processors share those of their host. */
static int64_t own_processors(const struct rs_team *team)
{
    int64_t allowed = (int64_t)rs_processor_count();

    return team ? rs_min(allowed, rs_max(sysconf(_SC_NPROCESSORS_ONLN) / team->seat.on_host, 1))
                : allowed;
}

static enum rs_status take_settings(struct rs_job *job, const struct rs_settings *settings,
                                    struct rs_error *error)
{
    /* A login node is shared, and each thread holds a rank in memory. */
    enum {
        DEFAULT_WORKERS_MAX = 16,
        WORKERS_MAX = 1024
    };
    int64_t workers = rs_min(own_processors(job->team), DEFAULT_WORKERS_MAX);
    enum rs_status status = rs_settings_int(settings, "jobs", 1, error, &workers);
    size_t position = 0;

    job->workers = (size_t)rs_min(workers, WORKERS_MAX);
    job->read_options.symbols = rs_symbols_create();
    if (!job->read_options.symbols)
        return rs_fail_memory(error);
    if (status == RS_OK)
        status = rs_settings_int(settings, "run", 1, error, &job->wanted_run);
    if (status == RS_OK)
        status = take_ranges(settings, "ranks", &job->ranks, error);
    if (status == RS_OK)
        status = take_ranges(settings, "steps", &job->steps, error);
    if (status == RS_OK)
        status = take_time(job, rs_settings_text(settings, "time"), error);
    if (status == RS_OK)
        status = take_patterns(job, settings, error);
    for (const char *path;
         status == RS_OK && (path = rs_settings_next(settings, "vocabulary", &position));)
        status = rs_vocabulary_load(path, &job->arena, error, &job->read_options.vocabulary);
    position = 0;
    for (const char *text; (text = rs_settings_next(settings, "comm-kernel", &position));) {
        if (!*text)
            return rs_fail(error, RS_BAD_USAGE, "--comm-kernel takes a part of a kernel's name");
        if (!RS_PUSH(&job->read_options.comm_kernels,
                     rs_arena_copy(&job->arena, rs_bytes_of(text))))
            return rs_fail_memory(error);
    }
    return status;
}

/* The paths as one would type them. A pipe cannot be typed again, so it may become FILE. */
static const char *typed_paths(const struct rs_job_request *request, bool hides_pipes,
                               struct rs_arena *arena)
{
    size_t size = 1;

    for (size_t i = 0; i < request->path_count; i++)
        size += 4 * strlen(request->paths[i]) + sizeof " ./$''";

    char *text = RS_NEW(arena, char, size), *out = text;
    for (size_t i = 0; text && i < request->path_count; i++) {
        const char *path = request->paths[i];
        struct stat info;

        if (hides_pipes &&
            (strcmp(path, "-") == 0 || (stat(path, &info) == 0 && S_ISFIFO(info.st_mode))))
            path = "FILE";
        out = stpcpy(stpcpy(out, i > 0 ? " " : ""), path[0] == '-' && path[1] ? "./" : "");
        out = stpcpy(out, rs_shell_word(path, arena));
    }
    return text ? text : "";
}

/* Adds each use of an option to a command line. */
static const char *typed_option(const char *line, const struct rs_settings *settings,
                                const char *name, struct rs_arena *arena)
{
    size_t position = 0;

    for (const char *value; (value = rs_settings_next(settings, name, &position));)
        line = rs_arena_printf(arena, "%s --%s %s", line, name, rs_shell_word(value, arena));
    return line;
}

static struct rs_typed typed_request(const struct rs_job_request *request, struct rs_arena *arena)
{
    static const char *const repeated[] = {"run", "steps", "time", "comm-kernel", "vocabulary"};
    struct rs_typed typed = {typed_paths(request, false, arena), typed_paths(request, true, arena)};

    for (size_t i = 0; i < RS_COUNT(repeated); i++)
        typed.any_ranks = typed_option(typed.any_ranks, request->settings, repeated[i], arena);
    typed.same_ranks = typed_option(typed.any_ranks, request->settings, "ranks", arena);
    return typed;
}

enum rs_status rs_job_create(const struct rs_settings *settings, struct rs_team *team,
                             struct rs_error *error, struct rs_job **job)
{
    struct rs_job *created = calloc(1, sizeof *created);

    if (!created)
        return rs_fail_memory(error);
    created->readers = rs_readers();
    created->team = team;
    created->origin_ns = RS_UNKNOWN;

    enum rs_status status = take_settings(created, settings, error);
    if (status == RS_OK)
        *job = created;
    else
        rs_job_close(created);
    return status;
}

enum rs_status rs_job_check_settings(const struct rs_settings *settings, struct rs_error *error)
{
    struct rs_job *job = NULL;
    enum rs_status status = rs_job_create(settings, NULL, error, &job);

    rs_job_close(job);
    return status;
}

static enum rs_status open_alone(struct rs_job *job, const struct rs_job_request *request,
                                 struct rs_error *error)
{
    enum rs_status status = rs_job_discover(job, request->paths, request->path_count, NULL, error);

    if (status == RS_OK)
        status = rs_job_probe(job, (struct rs_share){0, 1}, error);
    return status == RS_OK ? rs_job_group(job, error) : status;
}

enum rs_status rs_job_open(const struct rs_job_request *request, struct rs_error *error,
                           struct rs_job **job)
{
    struct rs_job *opened = NULL;

    if (request->path_count == 0)
        return rs_fail(error, RS_BAD_USAGE, "give at least one trace file or folder");

    enum rs_status status = rs_job_create(request->settings, request->team, error, &opened);
    if (status != RS_OK)
        return status;
    if (request->readers)
        opened->readers = request->readers;
    opened->progress = request->progress;
    opened->progress_context = request->progress_context;
    opened->typed = typed_request(
        request->typed_path ? &(struct rs_job_request){&request->typed_path, 1, request->settings}
                            : request,
        &opened->arena);
    status = (request->team ? rs_team_open : open_alone)(opened, request, error);
    if (status == RS_OK)
        *job = opened;
    else
        rs_job_close(opened);
    return status;
}

void rs_job_close(struct rs_job *job)
{
    if (!job)
        return;
    if (job->team)
        rs_team_close(job);
    rs_job_forget(job);
    for (size_t i = 0; i < job->files.count; i++) {
        if (job->files.items[i].input.file.has_fd)
            close(job->files.items[i].input.file.fd);
        free(job->files.items[i].problem);
    }
    for (size_t i = 0; i < job->sources.count; i++) {
        RS_VEC_FREE(&job->sources.items[i].parts);
        RS_VEC_FREE(&job->sources.items[i].placements);
        rs_messages_free(&job->sources.items[i].messages);
    }
    rs_scratch_remove(&job->scratch);
    RS_VEC_FREE(&job->files);
    RS_VEC_FREE(&job->sources);
    RS_VEC_FREE(&job->runs);
    RS_VEC_FREE(&job->read_options.comm_kernels);
    RS_VEC_FREE(&job->read_options.patterns);
    RS_VEC_FREE(&job->read_options.vocabulary);
    rs_symbols_destroy(job->read_options.symbols);
    RS_VEC_FREE(&job->ranks);
    RS_VEC_FREE(&job->steps);
    rs_arena_free(&job->arena);
    free(job);
}

static enum rs_status show_rank(void *context, size_t worker, struct rs_rank *rank,
                                struct rs_messages *warnings, struct rs_error *error)
{
    const struct rs_visit *visit = context;

    (void)worker;
    if (!rs_rank_set_clock(rank, rs_clock_find(visit->clocks, rank->number)))
        rs_messages_add(warnings, NULL, "rank %d keeps its own clock: its offset is out of range",
                        rank->number);
    return visit->visit(visit->context, rank, error);
}

enum rs_status rs_job_visit(struct rs_job *job, const struct rs_visit *visit,
                            struct rs_error *error, struct rs_messages *warnings)
{
    struct rs_visit context = *visit;
    struct rs_pass survey = {0}, pass = {visit->needs, true, show_rank, &context};
    struct rs_pass_outcome outcome = {0};
    enum rs_status status = rs_job_choose_excerpt(job, visit->needs, error);
    bool may_guess = visit->forget && !job->team;

    /* For a visitor that cannot take back what it saw, the plan must be right beforehand. */
    if (status == RS_OK && !job->is_surveyed)
        status = rs_pass_run(job, may_guess ? &pass : &survey, error, &outcome);
    if (status == RS_OK && !(may_guess && outcome.holds)) {
        if (may_guess)
            visit->forget(visit->context);
        rs_pass_outcome_free(&outcome);
        status = rs_pass_run(job, &pass, error, &outcome);
    }
    if (status == RS_OK && !outcome.holds)
        status = rs_fail(error, RS_BAD_INPUT, "the inputs changed while they were read");
    rs_messages_append(warnings, &outcome.warnings);
    rs_pass_outcome_free(&outcome);
    return status;
}
