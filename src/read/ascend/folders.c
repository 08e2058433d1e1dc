/* read/ascend/folders.c: gathers files into the captures that they belong to. */
#include "read/ascend/files.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

struct home {
    struct rs_bytes path;
    bool is_one_capture; /* by the vendor's layout; any other folder may hold several ranks */
};

static struct rs_bytes parent_of(struct rs_bytes path)
{
    const char *slash = memrchr(path.data, '/', path.size);

    return slash ? rs_bytes_between(path.data, slash) : rs_bytes_of(".");
}

static struct home home_of(const char *path)
{
    struct rs_bytes parent = parent_of(rs_bytes_of(path)), rest = parent, name;
    struct home home = {parent, false};
    bool is_framework = false;

    /* Early msprof wrote a file for each device and iteration. */
    if (rs_bytes_contains(parent, "/device_") &&
        (rs_bytes_ends(parent, "/summary") || rs_bytes_ends(parent, "/timeline")))
        home.path = parent_of(parent);
    if (rs_bytes_ends(parent, "ASCEND_PROFILER_OUTPUT") ||
        rs_bytes_ends(parent, "mindstudio_profiler_output"))
        home = (struct home){parent_of(parent), true};

    bool is_by_device = !home.is_one_capture && home.path.size != parent.size;
    while (rs_bytes_split(&rest, '/', &name)) {
        struct rs_bytes so_far = rs_bytes_between(parent.data, rs_bytes_end(name));

        if (rs_bytes_ends(name, "_ascend_pt") || rs_bytes_ends(name, "_ascend_ms")) {
            home = (struct home){so_far, true};
            is_framework = true;
        } else if (rs_bytes_starts(name, "PROF_") && !is_framework && !is_by_device) {
            home = (struct home){so_far, true};
        }
    }
    /* A folder that is only named like a capture may hold the real ones. */
    if (rs_bytes_ends(parent, "ASCEND_PROFILER_OUTPUT"))
        home.path = parent_of(parent);
    return home;
}

static bool is_msprof_import(const struct rs_input *input)
{
    enum rs_ascend_kind kind = rs_ascend_kind_of(input);
    const char *name = rs_path_name(input->file.path);

    if (kind == RS_ASCEND_BAD_DATABASE)
        return strcmp(name, "cluster_step_trace.db") == 0 || strcmp(name, "cluster_rank.db") == 0;
    return kind == RS_ASCEND_ITERATIONS || kind == RS_ASCEND_RANK_LIST;
}

static bool has_many_ranks(const struct rs_input *input)
{
    enum rs_ascend_kind kind = rs_ascend_kind_of(input);

    return is_msprof_import(input) ||
           (kind >= RS_ASCEND_CLUSTER_STEP_TIMES && kind <= RS_ASCEND_CLUSTER_ANALYSIS);
}

static const char *key_of(const struct rs_input *input, struct rs_arena *arena)
{
    enum rs_ascend_kind kind = rs_ascend_kind_of(input);
    struct rs_bytes parent = parent_of(rs_bytes_of(input->file.path));
    struct home home = home_of(input->file.path);

    if (is_msprof_import(input))
        return rs_arena_printf(arena, "iterations %.*s", (int)parent.size, parent.data);
    if (has_many_ranks(input))
        return rs_arena_printf(arena, "cluster %.*s", (int)parent.size, parent.data);
    if (kind == RS_ASCEND_STEP_POINTS || kind == RS_ASCEND_STAGE_TIMES)
        return rs_arena_printf(arena, "%d %.*s", input->probe.rank, (int)parent.size, parent.data);
    if (kind == RS_ASCEND_BAD_DATABASE && !home.is_one_capture)
        return rs_arena_printf(arena, "file %s", input->file.path);
    return rs_arena_printf(arena, "capture %.*s", (int)home.path.size, home.path.data);
}

/* Two files of a kind, outside the vendor's layout, are two ranks or two runs. */
static bool is_mixed(struct rs_input *const *inputs, size_t count)
{
    bool seen[RS_ASCEND_KINDS] = {0};

    if (home_of(inputs[0]->file.path).is_one_capture)
        return false;
    for (size_t i = 0; i < count; i++) {
        enum rs_ascend_kind kind = rs_ascend_kind_of(inputs[i]);

        if (seen[kind] && rs_ascend_slice_of(inputs[i]) == RS_UNKNOWN)
            return true;
        seen[kind] = true;
    }
    return false;
}

/* The user may have named only files from inside the capture. */
static int32_t rank_on_disk(const struct rs_file *file)
{
    struct rs_bytes home = home_of(rs_file_location(file)).path;
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s", (int)home.size, home.data);

    DIR *directory = opendir(folder);
    int32_t rank = RS_NONE;
    int found = 0;

    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        struct rs_bytes rest = rs_bytes_after(rs_bytes_of(entry->d_name), "profiler_info_");
        int64_t number = rs_take_int(&rest);

        if (number != RS_UNKNOWN && rs_bytes_is(rest, ".json")) {
            rank = rs_ascend_small(number);
            found++;
        }
    }
    if (directory)
        closedir(directory);
    return found == 1 ? rank : RS_NONE;
}

static int32_t rank_of(const struct rs_ascend_folder *folder, bool is_one_capture)
{
    const struct rs_input *best = NULL;

    for (size_t i = 0; i < folder->source.count; i++) {
        const struct rs_input *input = folder->source.inputs[i];

        if (input->probe.states_rank && (!best || input->probe.variant <= best->probe.variant))
            best = input;
    }
    if (best)
        return best->probe.rank;
    return is_one_capture && !folder->has_many_ranks ? rank_on_disk(&folder->source.inputs[0]->file)
                                                     : RS_NONE;
}

static void add_folder(struct rs_ascend_job *job, struct rs_input **inputs, size_t count)
{
    const char *first = inputs[0]->file.path;
    struct home home = home_of(first);
    struct rs_ascend_folder *folder =
        rs_arena_array(job->arena, 1, sizeof *folder + RS_INT_TEXT_MAX + 1);

    if (!folder)
        return;
    rs_print_int(folder->key, (int64_t)job->folder_count);
    folder->job = job;
    folder->source = (struct rs_source){inputs, count};
    folder->path = home.is_one_capture ? rs_arena_copy(job->arena, home.path) : first;
    folder->has_many_ranks = has_many_ranks(inputs[0]);
    folder->rank = rank_of(folder, home.is_one_capture);
    for (size_t i = 0; i < count; i++) {
        inputs[i]->source_key = folder->key;
        inputs[i]->probe.states_rank = folder->rank != RS_NONE;
        inputs[i]->probe.rank = folder->rank;
    }
    rs_ascend_choose(folder, job->arena);
    job->folders[job->folder_count++] = folder;
}

rs_keys rs_ascend_keep_keys(const rs_keys *keys, struct rs_arena *arena)
{
    rs_keys kept = {0};

    kept.items = keys->count ? RS_NEW(arena, struct rs_key, keys->count) : NULL;
    kept.failed = keys->failed || (keys->count && !kept.items);
    if (kept.items) {
        memcpy(kept.items, keys->items, keys->count * sizeof *keys->items);
        kept.count = keys->count;
    }
    return kept;
}

static void list_facts(struct rs_ascend_job *job)
{
    rs_keys facts = {0};

    for (size_t i = 0; i < job->folder_count; i++) {
        const struct rs_ascend_folder *folder = job->folders[i];

        if (!folder->has_many_ranks) {
            job->facts |= folder->facts;
            RS_PUSH(&facts, (struct rs_key){folder->rank, folder->facts});
        }
    }
    rs_keys_sort(&facts);
    job->facts_by_rank = rs_ascend_keep_keys(&facts, job->arena);
    job->arena->failed |= facts.failed;
    RS_VEC_FREE(&facts);
}

void rs_ascend_group(struct rs_input **inputs, size_t count, struct rs_arena *arena)
{
    struct rs_ascend_job *job = RS_NEW(arena, struct rs_ascend_job, 1);
    struct rs_ascend_folder **folders = RS_NEW(arena, struct rs_ascend_folder *, count);
    struct rs_input **sorted = RS_NEW(arena, struct rs_input *, count);
    struct rs_arena scratch = {0};
    struct rs_strings keys = {0};
    rs_keys order = {0};

    if (!job || !folders || !sorted)
        return;
    *job = (struct rs_ascend_job){folders, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena};
    for (uint32_t i = 0; i < count; i++) {
        if (rs_ascend_kind_of(inputs[i]) == RS_ASCEND_DIGEST)
            inputs[i]->passed_over = "it is a digest of the profiler's other files";
        else
            RS_PUSH(&order,
                    (struct rs_key){
                        rs_strings_intern(&keys, rs_bytes_of(key_of(inputs[i], &scratch))), 0, i});
    }
    rs_keys_sort(&order);
    for (size_t first = 0, i = 0; i < order.count; i++) {
        sorted[i] = inputs[order.items[i].item];
        if (i + 1 < order.count && order.items[i + 1].major == order.items[i].major)
            continue;

        size_t size = is_mixed(sorted + first, i + 1 - first) ? 1 : i + 1 - first;
        for (; first <= i; first += size)
            add_folder(job, sorted + first, size);
    }
    list_facts(job);
    arena->failed |= scratch.failed || keys.failed || order.failed;
    RS_VEC_FREE(&order);
    rs_strings_free(&keys);
    rs_arena_free(&scratch);
}
