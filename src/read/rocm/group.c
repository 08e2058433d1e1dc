/* read/rocm/group.c: which files belong to one process.
 *
 * Files that share a folder and a prefix are one run. Runs in one folder, or in its pmc_N folders,
 * are passes of one process, unless they recorded the same things: then they are several. */
#include "read/rocm/formats.h"

#include <inttypes.h>

struct run {
    uint32_t family, pass; /* string ids */
    unsigned formats;
    int counters; /* their hash, or 0 */
    size_t process;
};

static void drop_ending(struct rs_bytes *name, const char *const *endings)
{
    for (; *endings; endings++) {
        if (rs_bytes_ends(*name, *endings)) {
            name->size -= strlen(*endings);
            break;
        }
    }
    if (rs_bytes_ends(*name, "_") || rs_bytes_ends(*name, "."))
        name->size--;
}

static struct rs_bytes without_extension(const char *path)
{
    struct rs_bytes name = rs_bytes_of(rs_path_name(path));

    drop_ending(&name, (const char *const[]){".gz", ".zst", NULL});
    drop_ending(&name, (const char *const[]){".csv", ".json", ".db", NULL});
    return name;
}

static struct rs_bytes prefix_of(const char *path)
{
    struct rs_bytes name = without_extension(path);

    drop_ending(&name, (const char *const[]){"trace", "stats", NULL});
    drop_ending(&name, (const char *const[]){"api", NULL});
    drop_ending(&name, (const char *const[]){"kernel", "memory_copy", "copy", "hip", "hsa", "rccl",
                                             "marker", "rocdecode", "rocjpeg", "agent_info",
                                             "counter_collection", NULL});
    drop_ending(&name, (const char *const[]){"results", NULL});
    return name;
}

enum rs_rocm_fact rs_rocm_stats_fact(const char *path)
{
    static const struct {
        const char *ending;
        enum rs_rocm_fact fact;
    } kinds[] = {{"copy", RS_ROCM_COPIES},       {"hip", RS_ROCM_HIP},
                 {"hsa", RS_ROCM_HSA},           {"rccl", RS_ROCM_RCCL},
                 {"marker", RS_ROCM_MARKERS},    {"rocdecode", RS_ROCM_OTHER_API},
                 {"rocjpeg", RS_ROCM_OTHER_API}, {"domain", 0},
                 {"scratch_memory", 0},          {"memory_allocation", 0}};
    struct rs_bytes name = without_extension(path);

    drop_ending(&name, (const char *const[]){"stats", NULL});
    drop_ending(&name, (const char *const[]){"api", NULL});
    for (size_t i = 0; i < RS_COUNT(kinds); i++)
        if (rs_bytes_ends(name, kinds[i].ending))
            return kinds[i].fact;
    return RS_ROCM_KERNELS;
}

static bool is_pass_folder(struct rs_bytes name)
{
    return (rs_bytes_starts(name, "pmc_") || rs_bytes_starts(name, "pass_")) &&
           rs_parse_int(rs_bytes_after(name, "_")) >= 0;
}

/* Its family is its folder without any pass, and the rank in its name. */
static struct run place_run(const char *path, struct rs_strings *strings, struct rs_arena *arena)
{
    struct rs_bytes rest = rs_bytes_between(path, rs_path_name(path));
    struct rs_bytes rank = rs_bytes_after(prefix_of(path), "rank");
    const char *family = "";
    struct run run = {0};

    for (struct rs_bytes folder; rs_bytes_split(&rest, '/', &folder);) {
        if (is_pass_folder(folder))
            run.pass = rs_strings_intern(strings, folder);
        else
            family = rs_arena_printf(arena, "%s%.*s/", family, (int)folder.size, folder.data);
    }
    if (rs_bytes_starts(rank, "_") || rs_bytes_starts(rank, "-"))
        rank = rs_bytes_between(rank.data + 1, rs_bytes_end(rank));
    run.family = rs_strings_intern(
        strings, rs_bytes_of(rs_arena_printf(arena, "%s%" PRId64, family, rs_take_int(&rank))));
    return run;
}

static bool record_the_same(const struct run *a, const struct run *b)
{
    const unsigned descriptions = 1 << RS_ROCM_SYSINFO | 1 << RS_ROCM_AGENTS;

    if (a->pass != b->pass)
        return false;
    if (a->counters && b->counters)
        return a->counters == b->counters;
    return a->formats & b->formats & ~descriptions;
}

/* Each run joins the first process of its family that has not recorded the same. `barred` has room
 * for a mark for each run. */
static void number_processes(struct run *runs, size_t count, size_t *barred)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++)
            if (runs[j].family == runs[i].family && record_the_same(&runs[i], &runs[j]))
                barred[runs[j].process] = i + 1;
        while (barred[runs[i].process] == i + 1)
            runs[i].process++;
    }
}

void rs_rocm_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    struct rs_strings run_names = {0}, strings = {0};
    struct run *runs = RS_NEW(arena, struct run, count);
    size_t *run_of = RS_NEW(arena, size_t, count), *barred = RS_NEW(arena, size_t, count);

    for (size_t i = 0; i < count && !arena->failed; i++) {
        const char *path = inputs[i]->file.path;
        struct rs_bytes name = rs_bytes_between(path, rs_bytes_end(prefix_of(path)));
        uint32_t id = rs_strings_intern(
            &run_names, rs_bytes_of(rs_arena_printf(arena, ":%.*s", (int)name.size, name.data)));
        struct run *run = &runs[run_of[i] = id ? id - 1 : 0];

        if (!run->formats)
            *run = place_run(path, &strings, arena);
        run->formats |= 1u << rs_rocm_format_of(inputs[i]);
        run->counters |= inputs[i]->probe.variant >> RS_ROCM_FORMAT_BITS;
        arena->failed |= run_names.failed || strings.failed;
    }
    if (!arena->failed)
        number_processes(runs, run_names.entries.count, barred);
    for (size_t i = 0; i < count && !arena->failed; i++)
        inputs[i]->source_key = rs_arena_printf(arena, "%" PRIu32 " %zu", runs[run_of[i]].family,
                                                runs[run_of[i]].process);
    rs_strings_free(&run_names);
    rs_strings_free(&strings);
}
