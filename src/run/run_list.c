/* run/run_list.c: lists a job's runs for the user. They are numbered from 1, oldest first. */
#include "base/sort.h"
#include "base/units.h"
#include "run/runs.h"

static const struct rs_schema runs_schema = {
    "runs",
    (const struct rs_column[]){
        {"run", RS_INT, "run"},
        {"ranks", RS_COUNTED, "ranks"},
        {"world_size", RS_COUNTED, "of"},
        {"start_ns", RS_INT},
        {"files", RS_COUNTED, "files"},
        {"chosen", RS_BOOL, "chosen"},
        {"first_file", RS_TEXT, "first file"},
        {0},
    },
    "Runs",
};

struct contents {
    int64_t ranks, files;
    size_t last_source_plus_one;
    const char *first_file;
};

/* For each run; NULL if memory has run out. */
static struct contents *count_contents(const struct rs_job *job, struct rs_arena *arena)
{
    struct contents *contents = RS_NEW(arena, struct contents, job->runs.count);
    rs_keys ranks = {0};

    for (size_t i = 0; contents && i < job->sources.count; i++) {
        const struct rs_job_source *source = &job->sources.items[i];

        for (size_t part = 0; part < source->parts.count; part++) {
            uint32_t run = rs_source_placement(source, part).run;
            struct contents *content = &contents[run];
            int64_t rank = rs_source_rank(source, part);

            RS_PUSH(&ranks, (struct rs_key){run, rank == RS_NONE ? -1 - (int64_t)i : rank});
            if (content->last_source_plus_one != i + 1)
                content->files += (int64_t)source->source.count;
            content->last_source_plus_one = i + 1;
            content->first_file =
                content->first_file ? content->first_file : rs_source_path(source);
        }
    }
    rs_keys_sort(&ranks);
    for (size_t i = 0; i < ranks.count; i++)
        contents[ranks.items[i].major].ranks += i == 0 ||
                                                ranks.items[i].major != ranks.items[i - 1].major ||
                                                ranks.items[i].minor != ranks.items[i - 1].minor;
    arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
    return contents;
}

struct rs_table *rs_runs_table(const struct rs_job *job)
{
    struct rs_table *table = rs_table_create(&runs_schema);
    struct rs_arena arena = {0};
    const struct contents *contents = count_contents(job, &arena);

    for (size_t i = job->runs.count; contents && i-- > 0;) {
        const struct rs_run *run = &job->runs.items[i];

        rs_table_add(
            table,
            RS_ROW(rs_int((int64_t)(job->runs.count - i)), rs_int(contents[i].ranks),
                   rs_id(run->replicas > 1 ? run->replicas * run->replica_size : run->world_size),
                   rs_int(job->origin_ns != RS_UNKNOWN ? job->origin_ns : run->start_ns),
                   rs_int(contents[i].files), rs_int(i == job->chosen_run),
                   rs_text(contents[i].first_file)));
    }
    if (table) {
        table->failed |= arena.failed;
        table->only_on_request = job->runs.count == 1;
    }
    rs_arena_free(&arena);
    return table;
}

static void warn_of_others(const struct rs_job *job, struct rs_messages *warnings)
{
    enum {
        RUNS_SHOWN = 4
    };
    struct rs_arena arena = {0};
    const struct contents *contents = count_contents(job, &arena);
    const char *others = "";

    for (size_t i = 1; contents && i < job->runs.count && i <= RUNS_SHOWN; i++)
        others = rs_arena_printf(&arena, "%s%srun %zu (%s rank%s: %s%s)", others, i > 1 ? ", " : "",
                                 job->runs.count - i, rs_human_count(contents[i].ranks).text,
                                 rs_plural(contents[i].ranks), contents[i].first_file,
                                 contents[i].files > 1 ? " and more" : "");
    rs_messages_add(warnings, NULL,
                    "the files are of %zu runs, and only the newest is used; left out: %s%s. "
                    "--run N chooses, and 'rankscope info' lists them",
                    job->runs.count, others, job->runs.count > RUNS_SHOWN + 1 ? ", ..." : "");
    warnings->arena.failed |= arena.failed;
    rs_arena_free(&arena);
}

void rs_runs_tell(const struct rs_job *job, struct rs_messages *warnings, struct rs_messages *notes)
{
    /* Hosts that keep their clocks in step at all do better. */
    const int64_t large_gap_ns = 60 * (int64_t)1000000000;
    const struct rs_run *run = &job->runs.items[job->chosen_run];

    if (job->runs.count > 1 && !job->wanted_run)
        warn_of_others(job, warnings);
    if (run->gap_ns > large_gap_ns)
        rs_messages_add(warnings, NULL,
                        "some hosts' files end %s before the others begin; they are taken as one "
                        "run with clocks that differ, so remove them if they are of an older one",
                        rs_human_time(run->gap_ns).text);
    if (run->replicas > 1)
        rs_messages_add(
            notes, NULL,
            "%d replicas each number their ranks from 0, so they are renumbered by host "
            "and device: the second begins at rank %d.",
            run->replicas, run->replica_size);
}
