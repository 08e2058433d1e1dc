/* run/team/views.c: tells which of the files that different processes see are the same. */
#include "run/team/internal.h"

#include <sys/vfs.h>

/* On these an inode is the same file from every host. On any other file system, FUSE included,
 * the content has to tell. */
static bool is_on_network(const char *path)
{
    static const uint32_t magics[] = {
        0x00006969, /* NFS */
        0x0BD00BD0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00C36400, /* CephFS */
        0xAAD7AAEA, /* PanFS */
    };
    struct statfs system;

    if (statfs(path, &system) != 0)
        return false;
    for (size_t i = 0; i < RS_COUNT(magics); i++)
        if ((uint32_t)system.f_type == magics[i])
            return true;
    return false;
}

/* Size and time stay out, since a job that still runs changes them between two looks. */
uint64_t rs_views_identify(struct rs_job *job)
{
    uint64_t digest = 0, disk = 0;

    for (size_t i = 0; i < job->files.count; i++) {
        struct rs_job_file *file = &job->files.items[i];
        const char *path = file->input.file.path;

        if (i == 0 || file->device != file[-1].device)
            disk = file->inode == 0 || is_on_network(path)
                       ? 0
                       : rs_hash_int(rs_hash_text(job->team->host), (int64_t)file->device);
        file->place.identity =
            rs_hash_int(rs_hash_int(rs_hash_text(path), (int64_t)file->inode), (int64_t)disk);
        digest = rs_hash_int(digest, (int64_t)file->place.identity);
    }
    return digest;
}

static int compare_files(const void *left, const void *right)
{
    const struct rs_job_file *a = left, *b = right;
    int order = rs_compare_natural(a->input.file.path, b->input.file.path);

    return order ? order : rs_compare(a->place.view, b->place.view);
}

static bool share_a_path(const struct rs_job_file *a, const struct rs_job_file *b)
{
    return strcmp(a->input.file.path, b->input.file.path) == 0;
}

static bool are_one_file(const struct rs_job_file *a, const struct rs_job_file *b)
{
    return a->place.identity == b->place.identity ||
           (a->input.file.size_bytes == b->input.file.size_bytes &&
            a->place.head_hash == b->place.head_hash);
}

/* Gives files[0] the views of those among `count` that are the same file, and marks these. */
static void gather_views(struct rs_job_file *files, size_t count, struct rs_arena *arena)
{
    struct rs_file_place *place = &files[0].place;
    size_t same = 0;

    for (size_t i = 0; i < count; i++)
        same += are_one_file(files, &files[i]);
    place->spool_fd = files[0].input.file.has_fd ? files[0].input.file.fd : -1;
    place->views = RS_NEW(arena, int, same);
    for (size_t i = 0; place->views && i < count; i++) {
        if (files[i].place.view != RS_NONE && are_one_file(files, &files[i])) {
            place->views[place->view_count++] = files[i].place.view;
            files[i].place.view = i > 0 ? RS_NONE : place->view;
        }
    }
}

/* Keeps the first sight of each file. Returns whether two different inputs have one path. */
static bool drop_repeats(struct rs_job *job)
{
    struct rs_job_file *files = job->files.items;
    size_t kept = 0, inputs = 0;
    bool paths_clash = false;

    for (size_t i = 0, end = 0; i < job->files.count; i++) {
        if (i == end)
            inputs = 0;
        while (end < job->files.count && share_a_path(&files[i], &files[end]))
            end++;
        if (files[i].place.view == RS_NONE) {
            free(files[i].problem);
            continue;
        }
        gather_views(&files[i], end - i, &job->arena);
        inputs += !files[i].input.passed_over;
        paths_clash |= inputs > 1;
        files[kept++] = files[i];
    }
    job->files.count = kept;
    return paths_clash;
}

/* Its host, and its number too if the host has several views, as with containers. */
static const char *name_view(struct rs_job *job, const char *const *hosts, int view)
{
    for (int other = 0; other < job->team->seat.processes; other++)
        if (other != view && job->view_of[other] == other && strcmp(hosts[other], hosts[view]) == 0)
            return rs_arena_printf(&job->arena, "%s#%d:", hosts[view], view);
    return rs_arena_printf(&job->arena, "%s:", hosts[view]);
}

/* Readers group files by their paths, so a host's files get its name together or not at all. */
static void put_hosts_before_paths(struct rs_job *job, const char *const *hosts)
{
    const char **names = RS_NEW(&job->arena, const char *, (size_t)job->team->seat.processes);
    size_t views = 0;

    for (int process = 0; names && process < job->team->seat.processes; process++) {
        if (job->view_of[process] == process) {
            names[process] = name_view(job, hosts, process);
            views++;
        }
    }
    for (size_t i = 0; names && i < job->files.count; i++) {
        struct rs_job_file *file = &job->files.items[i];
        const char *name = names[file->place.view], *path = file->input.file.path;
        const char *here = path[0] == '/' || rs_bytes_starts(rs_bytes_of(path), "./") ? "" : "./";

        if (file->place.view_count == views || file->input.file.has_fd)
            continue;
        file->input.file.path = rs_arena_printf(&job->arena, "%s%s%s", name, here, path);
        file->place.host_size = strlen(name);
        file->root_size += strlen(here);
        if (file->input.probe.process_prefix > 0)
            file->input.probe.process_prefix += strlen(name) + strlen(here);
    }
}

void rs_views_unite(struct rs_job *job, const char *const *hosts)
{
    RS_VEC_SORT(&job->files, compare_files);
    if (drop_repeats(job)) {
        put_hosts_before_paths(job, hosts);
        RS_VEC_SORT(&job->files, compare_files);
    }
}
