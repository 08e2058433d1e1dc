/* run/discover.c: turns the user's paths into a list of files. An archive is unpacked into a
 * temporary folder, and its files are named as if it were that folder. */
#include "base/archive.h"
#include "base/leftovers.h"
#include "base/spool.h"
#include "base/tuples.h"
#include "run/internal.h"
#include "run/team/team.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ARCHIVES_DEEP_MAX = 3
};

/* Where the walk is inside archives. */
struct inside {
    int depth;
    const char *name;   /* of the innermost one */
    size_t folder_size; /* of the path of the folder that stands for it */
    int64_t *allowance_bytes;
};

struct walk {
    struct rs_job *job;
    size_t root_size;
    struct rs_tuples seen; /* (device, inode) */
    struct inside inside;
    size_t archives;
};

/* A file or folder reached twice, by a link or by two arguments, counts once. Inside an archive
 * there are no links, and inodes are used again. */
static bool is_new(struct walk *walk, const struct stat *info)
{
    return walk->inside.depth > 0 ||
           ++*rs_tuples_at(&walk->seen, RS_TUPLE((int64_t)info->st_dev, (int64_t)info->st_ino)) ==
               1;
}

static struct rs_job_file file_at(const struct walk *walk, const char *path,
                                  const struct stat *info)
{
    struct rs_job_file file = {
        .input.file = {.path = path, .size_bytes = S_ISREG(info->st_mode) ? info->st_size : 0},
        .device = info->st_dev,
        .inode = info->st_ino,
        .root_size = walk->root_size,
        .source = SIZE_MAX,
    };

    if (walk->inside.depth > 0 && strlen(path) > walk->inside.folder_size) {
        file.input.file.unpacked_path = path;
        file.input.file.path = rs_arena_printf(&walk->job->arena, "%s%s", walk->inside.name,
                                               path + walk->inside.folder_size);
    }
    return file;
}

static void set_problem(struct rs_job *job, size_t file, const char *problem)
{
    job->files.items[file].problem = strdup(problem);
    job->files.failed |= !job->files.items[file].problem;
}

static void add_unreadable(struct walk *walk, const char *path)
{
    struct rs_error error;

    walk->job->files.failed |= rs_fail_errno(&error, "cannot open") == RS_NO_MEMORY;
    if (RS_PUSH(&walk->job->files, file_at(walk, path, &(struct stat){0})))
        set_problem(walk->job, walk->job->files.count - 1, error.message);
}

static void walk_folder(struct walk *walk, const char *folder);

/* ---- Archives ---- */

struct opening {
    struct walk *walk;
    const char *folder;
    struct inside inside;
};

static void walk_unpacked(const struct opening *opening)
{
    struct inside outside = opening->walk->inside;

    opening->walk->inside = opening->inside;
    walk_folder(opening->walk, opening->folder);
    opening->walk->inside = outside;
}

/* A folder of traces may also hold a data set or a checkpoint, of any size. */
static bool starts_with_traces(void *context)
{
    struct opening trial = *(struct opening *)context;
    struct rs_job *job = trial.walk->job;
    size_t first = job->files.count;

    trial.inside.depth = ARCHIVES_DEEP_MAX;
    walk_unpacked(&trial);

    bool has_traces = rs_job_holds_trace(job, first);
    while (job->files.count > first) {
        struct rs_job_file *file = &job->files.items[--job->files.count];

        has_traces |= rs_is_named_packed(file->input.file.path);
        free(file->problem);
    }
    return has_traces;
}

static enum rs_status make_folder(struct walk *walk, struct rs_error *error, const char **folder)
{
    struct rs_job *job = walk->job;
    enum rs_status status = job->scratch.path ? RS_OK : rs_scratch_create(&job->scratch, error);

    if (status != RS_OK)
        return status;
    *folder = rs_arena_printf(&job->arena, "%s/%zu", job->scratch.path, walk->archives++);
    return mkdir(*folder, 0700) == 0 ? RS_OK
                                     : rs_fail_errno(error, "cannot make a folder in TMPDIR");
}

/* One compressed file keeps its name, and is read from its unpacked copy. */
static void read_from_copy(struct rs_job *job, struct rs_job_file *file, const char *folder)
{
    struct rs_file *input = &file->input.file;
    struct stat info;

    if (input->has_fd)
        close(input->fd);
    input->has_fd = false;
    input->unpacked_path = rs_arena_printf(&job->arena, "%s/" RS_UNPACKED_NAME, folder);
    input->size_bytes = stat(input->unpacked_path, &info) == 0 ? info.st_size : 0;
}

static void unpack(struct walk *walk, size_t index)
{
    struct rs_job *job = walk->job;
    struct rs_job_file archive = job->files.items[index];
    int64_t allowance_bytes = rs_unpacking_allowance(archive.input.file.size_bytes);
    struct opening opening = {walk, "", walk->inside};
    struct rs_error error;
    enum rs_status status = make_folder(walk, &error, &opening.folder);

    opening.inside =
        (struct inside){walk->inside.depth + 1, archive.input.file.path, strlen(opening.folder),
                        walk->inside.depth > 0 ? walk->inside.allowance_bytes : &allowance_bytes};

    struct rs_unpacking unpacking = {opening.folder, opening.inside.allowance_bytes,
                                     archive.is_named ? NULL : starts_with_traces, &opening};
    if (status == RS_OK)
        status = rs_unpack(&archive.input.file, &unpacking, &error);
    job->files.failed |= status == RS_NO_MEMORY;

    /* Damage keeps what came before it. Past a limit or on a full disk, nothing is kept. */
    bool is_kept = status == RS_OK || (status == RS_BAD_INPUT && !unpacking.is_over_limit);
    if (!is_kept && *opening.folder)
        rs_remove_tree(opening.folder);
    archive.is_read_in_part = is_kept && status != RS_OK && unpacking.files > 0;
    if (is_kept && unpacking.is_one_file) {
        read_from_copy(job, &job->files.items[index], opening.folder);
        /* The fault needs an entry of its own, or the file would not be read. */
        archive.input.file.has_fd = false;
        if (status != RS_OK && RS_PUSH(&job->files, archive))
            set_problem(job, job->files.count - 1, error.message);
        return;
    }
    job->files.items[index].is_read_in_part = archive.is_read_in_part;
    if (unpacking.was_given_up)
        job->files.items[index].input.passed_over =
            "it is a large archive that starts with no trace; name it to read it";
    else if (status != RS_OK)
        set_problem(job, index, error.message);
    else if (unpacking.files == 0 && archive.is_named)
        set_problem(job, index, "the archive holds no files");
    else
        job->files.items[index].input.passed_over = "it is an archive, read like a folder";
    if (is_kept)
        walk_unpacked(&opening);
}

/* In a folder only names are looked at: a checkpoint is a zip file too. */
static void open_if_packed(struct walk *walk)
{
    struct rs_job *job = walk->job;
    size_t index = job->files.count - 1;
    struct rs_job_file *file = &job->files.items[index];

    if (file->input.passed_over || !(file->is_named || rs_is_named_packed(file->input.file.path)) ||
        rs_packing_of(&file->input.file) == RS_PACKING_NONE)
        return;
    if (walk->inside.depth >= ARCHIVES_DEEP_MAX)
        file->input.passed_over = "it is an archive inside three others";
    else if (job->team && !rs_team_leads(job->team))
        set_problem(job, index,
                    "with --mpi only the first process unpacks, and it does not see this");
    else
        unpack(walk, index);
}

/* ---- Folders ---- */

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return rs_compare_natural((*a)->d_name, (*b)->d_name);
}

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
    if (RS_PUSH(&walk->job->files, file))
        open_if_packed(walk);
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

/* ---- Arguments ---- */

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

    enum rs_status status =
        S_ISREG(info.st_mode) && !is_stdin ? RS_OK : spool(&file->input.file, is_stdin, error);
    /* As for any file that the user names, an archive's own name may tell its rank. */
    walk->root_size = (size_t)(rs_path_name(path) - path);
    if (status == RS_OK)
        open_if_packed(walk);
    return status;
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
    job->files.failed |= !rs_tuples_free(&walk.seen);
    if (status == RS_OK && (job->files.failed || job->arena.failed))
        status = rs_fail_memory(error);
    RS_VEC_SORT(&job->files, compare_paths);
    return status;
}
