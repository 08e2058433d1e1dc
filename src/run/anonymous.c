/* run/anonymous.c: gathers a job's private names, and replaces them. */
#include "run/anonymous.h"

#include "base/lookup.h"
#include "run/internal.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

static const char inputs_alias[] = "traces";

/* Root's name gives nobody away, and is a word of the reports. */
static void add_user(struct rs_aliases *aliases, uid_t id)
{
    struct passwd entry, *found = NULL;
    char room[4096];

    if (id != 0 && getpwuid_r(id, &entry, room, sizeof room, &found) == 0 && found)
        rs_aliases_add(aliases, rs_bytes_of(found->pw_name), "user");
}

/* A folder without any slash is left alone, since it may be a plain word like "data". */
static void add_file(struct rs_aliases *aliases, const char *path, size_t number)
{
    rs_aliases_add(aliases, rs_bytes_of(path),
                   rs_arena_printf(&aliases->arena, "%s/file%zu", inputs_alias, number));
    rs_aliases_find_users(aliases, path);
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        rs_aliases_add(aliases, rs_bytes_between(path, slash + 1), "traces/");
        if (strchr(path, '/') < slash)
            rs_aliases_add(aliases, rs_bytes_between(path, slash), inputs_alias);
    }
    if (strchr(rs_path_name(path), '.'))
        rs_aliases_add(aliases, rs_bytes_of(rs_path_name(path)),
                       rs_arena_printf(&aliases->arena, "file%zu", number));
}

static void add_job(struct rs_aliases *aliases, const struct rs_job *job)
{
    uid_t owner = getuid();

    for (size_t i = 0; i < job->sources.count; i++)
        for (size_t part = 0; part < job->sources.items[i].parts.count; part++)
            rs_aliases_add_host(aliases, job->sources.items[i].parts.items[part].origin.host);
    add_user(aliases, owner);
    for (size_t i = 0; i < job->files.count; i++) {
        const char *path = job->files.items[i].input.file.path;
        struct stat info;

        add_file(aliases, path, i + 1);
        if (stat(path, &info) == 0 && info.st_uid != owner)
            add_user(aliases, owner = info.st_uid);
    }
}

/* The options that follow the paths are kept. */
static const char *without_paths(const char *line, const char *paths, struct rs_arena *arena)
{
    return rs_arena_printf(arena, "%s%s", inputs_alias,
                           rs_bytes_starts(rs_bytes_of(line), paths) ? line + strlen(paths) : "");
}

enum rs_status rs_job_analyze_unnamed(struct rs_job *job, const struct rs_analysis *analysis,
                                      const struct rs_settings *settings, struct rs_error *error,
                                      struct rs_result *result, struct rs_aliases *aliases)
{
    struct rs_typed typed = job->typed;

    job->typed.paths = inputs_alias;
    job->typed.any_ranks = without_paths(typed.any_ranks, typed.paths, &aliases->arena);
    job->typed.same_ranks = without_paths(typed.same_ranks, typed.paths, &aliases->arena);

    enum rs_status status = rs_job_analyze(job, analysis, settings, error, result);
    job->typed = typed;
    add_job(aliases, job);
    return status == RS_OK && rs_aliases_failed(aliases) ? rs_fail_memory(error) : status;
}

/* Logs also name hosts of which no rank was read. */
static void gather_names(const struct rs_table *table, struct rs_aliases *aliases)
{
    for (size_t column = 0; column < table->column_count; column++) {
        bool has_hosts = rs_bytes_ends(rs_bytes_of(table->columns[column].name), "host");

        for (size_t row = 0;
             has_hosts && table->columns[column].type == RS_TEXT && row < table->row_count; row++)
            rs_aliases_add_host(aliases, rs_table_row(table, row)[column].text);
    }
    for (uint32_t id = 1; id < rs_strings_limit(&table->strings); id++)
        rs_aliases_find_users(aliases, rs_strings_get(&table->strings, id).data);
}

static void anonymise_table(struct rs_table *table, const struct rs_aliases *aliases,
                            struct rs_arena *arena)
{
    size_t count = rs_strings_limit(&table->strings);
    const char **replaced = RS_NEW(arena, const char *, count); /* by string id */

    for (uint32_t id = 1; replaced && id < count; id++) {
        const char *text =
            rs_aliases_apply(aliases, rs_strings_get(&table->strings, id).data, arena);

        replaced[id] =
            rs_strings_get(&table->strings, rs_strings_intern(&table->strings, rs_bytes_of(text)))
                .data;
    }
    for (size_t i = 0; replaced && i < table->row_count * table->column_count; i++) {
        enum rs_type type = table->columns[i % table->column_count].type;
        union rs_cell *cell = &table->cells.items[i];

        if ((type == RS_TEXT || type == RS_SYMBOL) && cell->text && *cell->text)
            cell->text = replaced[rs_strings_find(&table->strings, rs_bytes_of(cell->text))];
    }
}

bool rs_result_anonymise(struct rs_result *result, struct rs_aliases *aliases)
{
    struct rs_messages *warnings = &result->warnings;
    struct rs_arena arena = {0};

    for (size_t i = 0; i < result->tables.count; i++)
        gather_names(result->tables.items[i], aliases);
    for (size_t i = 0; i < result->tables.count; i++)
        anonymise_table(result->tables.items[i], aliases, &arena);
    for (size_t i = 0; i < warnings->list.count; i++) {
        struct rs_message *warning = &warnings->list.items[i];
        const char *file =
            warning->file ? rs_aliases_apply(aliases, warning->file, &warnings->arena) : NULL;

        warning->file = file && file == warning->file ? inputs_alias : file;
        warning->text = rs_aliases_apply(aliases, warning->text, &warnings->arena);
    }

    bool succeeded = !arena.failed && !rs_aliases_failed(aliases) && !rs_result_failed(result);
    rs_arena_free(&arena);
    return succeeded;
}

struct rs_rank rs_rank_anonymised(const struct rs_rank *rank, struct rs_aliases *aliases,
                                  struct rs_arena *arena)
{
    struct rs_rank copy = *rank;
    size_t count = rank->strings.entries.count;
    struct rs_bytes *texts = RS_NEW(arena, struct rs_bytes, count);

    rs_aliases_add_host(aliases, rs_rank_text(rank, rank->host));
    for (size_t i = 0; i < count; i++)
        rs_aliases_find_users(aliases, rank->strings.entries.items[i].data);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] =
            rs_bytes_of(rs_aliases_apply(aliases, rank->strings.entries.items[i].data, arena));
    arena->failed |= rs_aliases_failed(aliases);
    copy.strings.entries.items = texts;
    return copy;
}
