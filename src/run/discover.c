/* run/discover.c: turns the user's paths into a list of files. */
#include "base/spool.h"
#include "run/internal.h"
#include "run/team/team.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct identity {
    dev_t device;
    ino_t inode;
};

struct walk {
    struct rs_job *job;
    size_t root_size;
    RS_VEC(struct identity) seen;
    struct rs_index seen_index;
};

/* A file or folder reached twice, by a link or by two arguments, counts once. */
static bool is_new(struct walk *walk, const struct stat *info)
{
    uint64_t hash = rs_hash_int(rs_hash_int(0, (int64_t)info->st_dev), (int64_t)info->st_ino);

    for (struct rs_probe probe = rs_index_probe(&walk->seen_index, hash);
         rs_index_next(&walk->seen_index, &probe);)
        if (walk->seen.items[probe.item].device == info->st_dev &&
            walk->seen.items[probe.item].inode == info->st_ino)
            return false;
    if (!RS_PUSH(&walk->seen, (struct identity){info->st_dev, info->st_ino}) ||
        !rs_index_add(&walk->seen_index, hash, walk->seen.count - 1))
        walk->seen.failed = true;
    return !walk->seen.failed;
}

static struct rs_job_file file_at(const struct walk *walk, const char *path,
                                  const struct stat *info)
{
    return (struct rs_job_file){
        .input.file = {.path = path, .size_bytes = S_ISREG(info->st_mode) ? info->st_size : 0},
        .device = info->st_dev,
        .inode = info->st_ino,
        .root_size = walk->root_size,
        .source = SIZE_MAX,
    };
}

static void add_unreadable(struct walk *walk, const char *path)
{
    struct rs_job_file file = file_at(walk, path, &(struct stat){0});
    struct rs_error error;

    rs_fail_errno(&error, "cannot open");
    file.problem = strdup(error.message);
    if (!file.problem || !RS_PUSH(&walk->job->files, file)) {
        free(file.problem);
        walk->job->files.failed = true;
    }
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return rs_compare_natural((*a)->d_name, (*b)->d_name);
}

static void walk_folder(struct walk *walk, const char *folder);

static void walk_entry(struct walk *walk, const char *path)
{
    struct stat info;
    bool is_hidden = rs_path_name(path)[0] == '.';

    if (stat(path, &info) != 0) {
        if (!is_hidden)
            add_unreadable(walk, path);
        return;
    }
    if (!is_hidden && !is_new(walk, &info))
        return;
    if (S_ISDIR(info.st_mode) && !is_hidden) {
        walk_folder(walk, path);
        return;
    }

    struct rs_job_file file = file_at(walk, path, &info);
    if (is_hidden)
        file.input.passed_over = "it is hidden";
    else if (!S_ISREG(info.st_mode))
        file.input.passed_over = "it is not a regular file";
    RS_PUSH(&walk->job->files, file);
}

/* The recursion ends where paths grow too long for the system. */
static void walk_folder(struct walk *walk, const char *folder)
{
    const char *slash = rs_bytes_ends(rs_bytes_of(folder), "/") ? "" : "/";
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, compare_entries);

    if (count < 0) {
        add_unreadable(walk, folder);
        return;
    }
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            walk_entry(walk, rs_arena_printf(&walk->job->arena, "%s%s%s", folder, slash, name));
        free(entries[i]);
    }
    free(entries);
}

static enum rs_status copy_all(int from, int to, struct rs_error *error, int64_t *size_bytes)
{
    char buffer[64 << 10];
    enum rs_status status = RS_OK;

    for (ssize_t got; status == RS_OK && (got = read(from, buffer, sizeof buffer)) != 0;) {
        if (got < 0 && errno != EINTR)
            return rs_fail_errno(error, "cannot read");
        if (got > 0) {
            status = rs_spool_write(to, (struct rs_bytes){buffer, (size_t)got}, error);
            *size_bytes += got;
        }
    }
    return status;
}

/* A pipe cannot be read twice, so it goes into a temporary file that has no name. */
static enum rs_status spool(struct rs_file *file, bool is_stdin, struct rs_error *error)
{
    enum rs_status status = rs_spool_create(error, &file->fd);

    if (status != RS_OK)
        return status;
    file->has_fd = true;
    file->size_bytes = 0;

    int from = is_stdin ? STDIN_FILENO : open(file->path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return rs_fail_errno(error, "cannot open");
    status = copy_all(from, file->fd, error, &file->size_bytes);
    if (!is_stdin)
        close(from);
    return status;
}

static enum rs_status add_argument(struct walk *walk, const char *path, bool wants_folders,
                                   bool *found, struct rs_error *error)
{
    struct rs_job *job = walk->job;
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat info;

    if ((is_stdin ? fstat(STDIN_FILENO, &info) : stat(path, &info)) != 0)
        return found && errno == ENOENT ? RS_OK : rs_fail_errno(error, "cannot open");
    /* A pipe's bytes can go to one process only. */
    if (job->team && !rs_team_leads(job->team) &&
        (is_stdin || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))))
        return RS_OK;
    if (found)
        *found = true;
    if (S_ISDIR(info.st_mode) != wants_folders || !is_new(walk, &info))
        return RS_OK;
    path = is_stdin ? "standard input" : rs_arena_copy(&job->arena, rs_bytes_of(path));
    walk->root_size = strlen(path);
    if (wants_folders) {
        walk_folder(walk, path);
        return RS_OK;
    }
    /* /dev/zero would fill the disk, and a terminal would wait for ever. */
    if (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode))
        return rs_fail(error, RS_BAD_INPUT, "it is a terminal or a device, not a file or a pipe");
    if (!RS_PUSH(&job->files, file_at(walk, path, &info)))
        return rs_fail_memory(error);

    struct rs_job_file *file = &job->files.items[job->files.count - 1];
    file->is_named = true;
    return S_ISREG(info.st_mode) && !is_stdin ? RS_OK : spool(&file->input.file, is_stdin, error);
}

static int compare_paths(const void *a, const void *b)
{
    return rs_compare_natural(((const struct rs_job_file *)a)->input.file.path,
                              ((const struct rs_job_file *)b)->input.file.path);
}

enum rs_status rs_job_discover(struct rs_job *job, const char *const *paths, size_t path_count,
                               bool *found, struct rs_error *error)
{
    struct walk walk = {.job = job};
    enum rs_status status = RS_OK;

    /* Files first, so that one which is also in a named folder still counts as named. */
    for (int folders = 0; folders <= 1; folders++) {
        for (size_t i = 0; i < path_count && status == RS_OK; i++) {
            status = add_argument(&walk, paths[i], folders, found ? &found[i] : NULL, error);
            if (status != RS_OK)
                rs_error_prefix(error, paths[i]);
        }
    }
    if (status == RS_OK && (walk.seen.failed || job->files.failed || job->arena.failed))
        status = rs_fail_memory(error);
    RS_VEC_SORT(&job->files, compare_paths);
    RS_VEC_FREE(&walk.seen);
    rs_index_free(&walk.seen_index);
    return status;
}
