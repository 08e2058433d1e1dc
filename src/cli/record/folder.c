/* cli/record/folder.c: see folder.h. Every step is an exclusive creation, which is atomic on
 * network file systems too. */
#include "cli/record/folder.h"

#include "base/bytes.h"
#include "base/intern.h"
#include "record/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTROL ".rankscope"
#define EARLIER "earlier" /* lists the recordings that were there before an attempt */

enum {
    MOST_TRIES = 100000
};

enum claim {
    CLAIMED,
    TAKEN,
    FAILED /* with errno */
};

const char *rs_folder_control_path(struct rs_folder *folder, const char *name)
{
    if (folder->attempt == 1)
        return rs_arena_printf(&folder->arena, "%s/" CONTROL "/%s", folder->name, name);
    return rs_arena_printf(&folder->arena, "%s/" CONTROL "/attempt-%d/%s", folder->name,
                           folder->attempt, name);
}

static rs_paths list_recordings(struct rs_folder *folder)
{
    DIR *listing = opendir(folder->name);
    rs_paths files = {0};

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (rs_bytes_contains(rs_bytes_of(entry->d_name), RS_REC_SUFFIX))
            RS_PUSH(&files, rs_arena_printf(&folder->arena, "%s/%s", folder->name, entry->d_name));
    if (listing)
        closedir(listing);
    return files;
}

/* Each name ends in a zero byte. Without any, there is no file. */
static void note_earlier_files(struct rs_folder *folder, const char *path)
{
    rs_paths files = list_recordings(folder);
    FILE *list = files.count > 0 ? fopen(path, "we") : NULL;

    for (size_t i = 0; list && i < files.count; i++)
        fprintf(list, "%s%c", rs_path_name(files.items[i]), '\0');
    if (list)
        fclose(list);
    RS_VEC_FREE(&files);
}

/* Marks are empty folders, which no reader looks at. */
static enum claim place_mark(struct rs_folder *folder, const char *name)
{
    if (mkdir(rs_folder_control_path(folder, name), 0777) == 0)
        return CLAIMED;
    return errno == EEXIST ? TAKEN : FAILED;
}

static bool has_mark(struct rs_folder *folder, const char *name)
{
    return access(rs_folder_control_path(folder, name), F_OK) == 0;
}

/* Makes job/SIGNATURE in one step, since a rename does not replace a folder that has content. */
static enum claim place_signature(struct rs_folder *folder, const char *signature)
{
    const char *draft =
        rs_arena_printf(&folder->arena, "draft-%" PRId32 "-%d", folder->launch.rank, getpid());
    const char *inside = rs_arena_printf(&folder->arena, "%s/%s", draft, signature);
    const char *earlier =
        rs_folder_control_path(folder, rs_arena_printf(&folder->arena, "%s/" EARLIER, draft));

    if (place_mark(folder, "") == FAILED || place_mark(folder, draft) == FAILED ||
        place_mark(folder, inside) == FAILED)
        return FAILED;
    note_earlier_files(folder, earlier);
    if (rename(rs_folder_control_path(folder, draft), rs_folder_control_path(folder, "job")) == 0)
        return CLAIMED;
    unlink(earlier);
    rmdir(rs_folder_control_path(folder, inside));
    rmdir(rs_folder_control_path(folder, draft));
    return TAKEN;
}

/* What all ranks of this job have in common, as a hash. MPICH's launcher and torchrun give a job no
 * id, so an earlier one can look the same; the ranks' own marks tell those apart. */
static const char *job_signature(struct rs_folder *folder)
{
    static const char *const variables[] = {"TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "PALS_APID",
                                            "SLURM_JOB_ID",        "PBS_JOBID",      "LSB_JOBID",
                                            "SLURM_RESTART_COUNT"};
    uint64_t hash = (uint32_t)folder->launch.size;

    for (size_t i = 0; i < RS_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);

        hash = hash * 31 + rs_launch_hash(value ? value : "");
    }
    return rs_arena_printf(&folder->arena, "%016" PRIx64, hash);
}

static const char *rank_mark(struct rs_folder *folder, int32_t rank)
{
    return rs_arena_printf(&folder->arena, "rank-%" PRId32, rank < 0 ? 0 : rank);
}

static bool make_folders(struct rs_folder *folder)
{
    char *path = (char *)rs_arena_printf(&folder->arena, "%s", folder->name);

    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    folder->created = mkdir(path, 0777) == 0;
    return folder->created || errno == EEXIST;
}

static bool holds_recording(struct rs_folder *folder)
{
    rs_paths files = list_recordings(folder);
    bool holds = files.count > 0;

    RS_VEC_FREE(&files);
    return holds;
}

static enum claim claim_attempt(struct rs_folder *folder, const char *signature)
{
    const char *ours = rs_arena_printf(&folder->arena, "job/%s", signature);

    if (!has_mark(folder, "job") && place_signature(folder, signature) == FAILED)
        return FAILED;
    if (!has_mark(folder, ours) || has_mark(folder, "ended"))
        return TAKEN;
    return place_mark(folder, rank_mark(folder, folder->launch.rank));
}

static enum claim claim_wanted_folder(struct rs_folder *folder, const char *signature)
{
    enum claim claim = make_folders(folder) ? claim_attempt(folder, signature) : FAILED;

    while (claim == TAKEN && ++folder->attempt <= MOST_TRIES)
        claim = claim_attempt(folder, signature);
    return claim;
}

static enum claim claim_free_folder(struct rs_folder *folder, const char *signature)
{
    enum claim claim = TAKEN;

    for (int number = 1; claim == TAKEN && number <= MOST_TRIES; number++) {
        folder->name = rs_arena_printf(&folder->arena, "rankscope-%d", number);
        /* Files in it may be those of a quicker rank of this job, so the signature decides. */
        if (!make_folders(folder))
            claim = FAILED;
        else if (!holds_recording(folder) || has_mark(folder, "job"))
            claim = claim_attempt(folder, signature);
        /* A file, or somebody else's folder, has this name. */
        if (claim == FAILED && (errno == ENOTDIR || errno == EACCES) &&
            access(folder->name, F_OK) == 0)
            claim = TAKEN;
    }
    return claim;
}

enum rs_status rs_folder_join(struct rs_folder *folder, struct rs_launch launch, const char *wanted,
                              struct rs_error *error)
{
    *folder = (struct rs_folder){.launch = launch, .name = wanted, .attempt = 1};

    const char *signature = job_signature(folder);
    enum claim claim =
        wanted ? claim_wanted_folder(folder, signature) : claim_free_folder(folder, signature);
    char *path = claim == CLAIMED ? realpath(folder->name, NULL) : NULL;
    if (!path)
        return rs_fail(error, RS_IO_ERROR, "cannot record into %s: %s", folder->name,
                       strerror(claim == TAKEN ? EEXIST : errno));
    folder->path = rs_arena_printf(&folder->arena, "%s", path);
    free(path);
    return folder->arena.failed ? rs_fail_memory(error) : RS_OK;
}

bool rs_folder_has_earlier_files(struct rs_folder *folder)
{
    return has_mark(folder, "job/" EARLIER);
}

rs_paths rs_folder_files(struct rs_folder *folder)
{
    FILE *list = fopen(rs_folder_control_path(folder, "job/" EARLIER), "re");
    rs_paths files = list_recordings(folder);
    struct rs_strings names = {0};
    uint32_t last_earlier = 0;
    char *name = NULL;
    size_t kept = 0;

    for (size_t size = 0; list && getdelim(&name, &size, '\0', list) > 0;)
        last_earlier = rs_strings_intern(&names, rs_bytes_of(name));
    for (size_t i = 0; i < files.count; i++)
        if (rs_strings_intern(&names, rs_bytes_of(rs_path_name(files.items[i]))) > last_earlier)
            files.items[kept++] = files.items[i];
    files.count = kept;
    if (list)
        fclose(list);
    free(name);
    rs_strings_free(&names);
    return files;
}

/* ---- Staged files ---- */

static bool copy_over(int from, const char *target)
{
    char buffer[64 << 10];
    int to = open(target, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    ssize_t got = -1;

    while (to >= 0 && (got = read(from, buffer, sizeof buffer)) > 0 &&
           write(to, buffer, (size_t)got) == got)
        continue;
    return to >= 0 && close(to) == 0 && got == 0;
}

static void rescue_file(const char *staged, const char *target)
{
    int from = open(staged, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct rs_rec_header header;
    struct stat status;

    if (from < 0)
        return;
    if (fstat(from, &status) == 0 && status.st_uid == geteuid() &&
        pread(from, &header, sizeof header, 0) == sizeof header && header.pid > 0 &&
        kill(header.pid, 0) != 0 && errno == ESRCH && copy_over(from, target))
        unlink(staged);
    close(from);
}

void rs_folder_rescue(struct rs_folder *folder)
{
    const char *stage = getenv(RS_ENV_STAGE_FOLDER);
    const char *prefix = rs_arena_printf(&folder->arena, RS_STAGE_PREFIX,
                                         (unsigned long long)rs_launch_hash(folder->path));

    if (!stage || !*stage)
        stage = RS_STAGE_DEFAULT_FOLDER;
    DIR *listing = opendir(stage);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (rs_bytes_starts(rs_bytes_of(entry->d_name), prefix))
            rescue_file(rs_arena_printf(&folder->arena, "%s/%s", stage, entry->d_name),
                        rs_arena_printf(&folder->arena, "%s/%s", folder->path,
                                        entry->d_name + strlen(prefix)));
    if (listing)
        closedir(listing);
}

/* ---- The end of the job ---- */

/* Ranks meet in pairs, then pairs of pairs. The first to reach a meeting leaves a mark and goes;
 * the second moves up. That takes two marks a rank on average, however large the job. */
static bool is_last(struct rs_folder *folder)
{
    struct rs_launch launch = folder->launch;

    if (launch.size < 0)
        return launch.rank <= 0;
    for (int64_t width = 1; width < launch.size; width *= 2) {
        int64_t first = launch.rank - launch.rank % (2 * width);
        const char *meeting =
            rs_arena_printf(&folder->arena, "left-%" PRId64 "-%" PRId64, first, 2 * width);

        if (first + width >= launch.size)
            continue;
        if (place_mark(folder, meeting) != TAKEN)
            return false;
        rmdir(rs_folder_control_path(folder, meeting));
    }
    return true;
}

static void remove_marks(struct rs_folder *folder, const char *prefix)
{
    DIR *listing = opendir(rs_folder_control_path(folder, ""));

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (rs_bytes_starts(rs_bytes_of(entry->d_name), prefix))
            remove(rs_folder_control_path(folder, entry->d_name));
    if (listing)
        closedir(listing);
}

bool rs_folder_leave(struct rs_folder *folder)
{
    if (!is_last(folder))
        return false;
    /* Where the job's size is unknown, ranks may still be on their way in. */
    if ((folder->launch.size > 0 || folder->launch.rank < 0) &&
        place_mark(folder, "ended") == CLAIMED)
        remove_marks(folder, "rank-");
    return true;
}

void rs_folder_discard(struct rs_folder *folder)
{
    if (!has_mark(folder, "ended"))
        return;
    rmdir(rs_folder_control_path(folder,
                                 rs_arena_printf(&folder->arena, "job/%s", job_signature(folder))));
    unlink(rs_folder_control_path(folder, "job/" EARLIER));
    remove_marks(folder, "");
    rmdir(rs_folder_control_path(folder, ""));
    if (folder->created)
        rmdir(folder->name);
}

void rs_folder_free(struct rs_folder *folder)
{
    rs_arena_free(&folder->arena);
}
