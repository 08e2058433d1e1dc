/* cli/record/environment.c: see environment.h. */
#include "cli/record/environment.h"

#include "base/installation.h"
#include "cli/record/open_mpi.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST_SUFFIX ".backend"

/* ---- The back ends ---- */

static bool list_has(const char *list, char separator, const char *item)
{
    struct rs_bytes rest = rs_bytes_of(list), field;

    while (rs_bytes_split(&rest, separator, &field))
        if (rs_bytes_is(field, item))
            return true;
    return false;
}

static const char *join(struct rs_arena *arena, const char *first, char separator,
                        const char *second)
{
    if (!first || !*first || !second || !*second)
        return first && *first ? first : second;
    return rs_arena_printf(arena, "%s%c%s", first, separator, second);
}

static void read_manifest(struct rs_backends *backends, const char *name)
{
    struct rs_arena *arena = &backends->arena;
    FILE *file =
        fopen(rs_arena_printf(arena, "%s/%s" MANIFEST_SUFFIX, backends->folder, name), "re");
    char variable[128], library[256];

    while (file && fscanf(file, "%127s %255s", variable, library) == 2) {
        struct rs_bytes bare = {variable, strcspn(variable, "=")};

        RS_PUSH(&backends->hooks, (struct rs_hook){name, rs_arena_copy(arena, bare),
                                                   rs_arena_printf(arena, "%s", library),
                                                   variable[bare.size] == '='});
    }
    if (file)
        fclose(file);
    backends->names = join(arena, backends->names, ',', name);
}

static int is_manifest(const struct dirent *entry)
{
    return rs_bytes_ends(rs_bytes_of(entry->d_name), MANIFEST_SUFFIX);
}

enum rs_status rs_backends_find(struct rs_backends *backends, const char *wanted,
                                struct rs_error *error)
{
    struct dirent **entries = NULL;
    const char *built = NULL;

    backends->folder = rs_library_folder(&backends->arena);
    if (!backends->folder)
        return rs_fail(error, RS_IO_ERROR,
                       "the recorder's libraries are missing: they belong in lib/rankscope/ beside "
                       "this program, or beside its bin/");
    int count = scandir(backends->folder, &entries, is_manifest, alphasort);
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        const char *name = rs_arena_copy(
            &backends->arena, (struct rs_bytes){file, strlen(file) - strlen(MANIFEST_SUFFIX)});

        built = join(&backends->arena, built, ',', name);
        if (!wanted || list_has(wanted, ',', name))
            read_manifest(backends, name);
        free(entries[i]);
    }
    free(entries);
    if (!built)
        return rs_fail(error, RS_IO_ERROR,
                       "this rankscope was built without any back end; install the headers of your "
                       "MPI or GPU runtime, and build it again");
    for (struct rs_bytes rest = rs_bytes_of(wanted ? wanted : ""), name;
         rs_bytes_split(&rest, ',', &name);)
        if (!list_has(built, ',', rs_arena_copy(&backends->arena, name)))
            return rs_fail(error, RS_BAD_USAGE, "there is no back end '%.*s'; this build has %s",
                           (int)name.size, name.data, built);
    if (!backends->names)
        return rs_fail(error, RS_BAD_USAGE, "no back end is chosen; this build has %s", built);
    return backends->arena.failed || backends->hooks.failed ? rs_fail_memory(error) : RS_OK;
}

bool rs_backends_have(const struct rs_backends *backends, const char *name)
{
    return backends->names && list_has(backends->names, ',', name);
}

const char *rs_hook_rival(const struct rs_hook *hook)
{
    const char *value = hook->is_alone ? getenv(hook->variable) : NULL;

    return value && *value && strcmp(rs_path_name(value), hook->library) != 0 ? value : NULL;
}

void rs_backends_free(struct rs_backends *backends)
{
    RS_VEC_FREE(&backends->hooks);
    rs_arena_free(&backends->arena);
}

/* ---- The variables ---- */

struct changes {
    struct rs_arena *arena;
    const char *names; /* of the variables that ranks on other nodes need too */
};

static void set(struct changes *changes, const char *variable, const char *value)
{
    if (!value) {
        unsetenv(variable);
        return;
    }
    setenv(variable, value, 1);
    if (!changes->names || !list_has(changes->names, ',', variable))
        changes->names = join(changes->arena, changes->names, ',', variable);
}

static void set_number(struct changes *changes, const char *variable, int64_t value)
{
    set(changes, variable, value > 0 ? rs_arena_printf(changes->arena, "%" PRId64, value) : NULL);
}

/* At the end, so that what the user has put there keeps its place. */
static void extend(struct changes *changes, const char *variable, const char *item)
{
    const char *list = getenv(variable);

    if (!list || !list_has(list, ':', item))
        list = join(changes->arena, list, ':', item);
    set(changes, variable, rs_arena_printf(changes->arena, "%s", list));
}

static void add_hook(struct changes *changes, const char *folder, const struct rs_hook *hook)
{
    bool preloads = strcmp(hook->variable, "LD_PRELOAD") == 0;

    if (rs_hook_rival(hook))
        return;
    if (hook->is_alone) {
        set(changes, hook->variable,
            rs_arena_printf(changes->arena, "%s/%s", folder, hook->library));
    } else if (preloads && strchr(folder, ' ')) {
        /* LD_PRELOAD has no way to quote a blank. */
        extend(changes, "LD_LIBRARY_PATH", folder);
        extend(changes, hook->variable, hook->library);
    } else {
        extend(changes, hook->variable,
               rs_arena_printf(changes->arena, "%s/%s", folder, hook->library));
    }
    /* A program built with AddressSanitizer would refuse to start behind a preloaded library. */
    if (preloads)
        extend(changes, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

/* The file that execvp would run, or "". */
static const char *find_program(const char *program, struct rs_arena *arena)
{
    const char *search = getenv("PATH");

    if (strchr(program, '/'))
        return program;
    for (struct rs_bytes rest = rs_bytes_of(search ? search : ""), place;
         rs_bytes_split(&rest, ':', &place);) {
        const char *path = rs_arena_printf(arena, "%.*s/%s", (int)place.size, place.data, program);

        if (access(path, X_OK) == 0)
            return path;
    }
    return "";
}

void rs_environment_prepare(const struct rs_record_options *options, struct rs_backends *backends,
                            struct rs_folder *folder)
{
    static const char *const left_to_the_user[] = {RS_ENV_CLOCK, RS_ENV_STAGE, RS_ENV_STAGE_FOLDER,
                                                   RS_ENV_STAGE_MS};
    struct changes changes = {&backends->arena};

    set(&changes, RS_ENV_OUTPUT, folder->path);
    set(&changes, RS_ENV_BACKENDS, backends->names);
    set(&changes, RS_ENV_RANKS, options->ranks);
    set(&changes, RS_ENV_DEVICE_TIME, options->no_device_time ? "0" : NULL);
    set_number(&changes, RS_ENV_NCCL_CHANNELS, options->nccl_channels);
    set_number(&changes, RS_ENV_CUDA_GETTERS, options->cuda_getters);
    set_number(&changes, RS_ENV_TRACE, options->trace);
    set_number(&changes, RS_ENV_TRACE_BYTES, options->trace_bytes);
    set_number(&changes, RS_ENV_SAMPLE, options->sample);
    set_number(&changes, RS_ENV_DEPTH, options->depth);
    set_number(&changes, RS_ENV_DETAILS, options->details);
    set_number(&changes, RS_ENV_DETAIL_ROWS, options->detail_rows);
    for (size_t i = 0; i < RS_COUNT(left_to_the_user); i++)
        if (getenv(left_to_the_user[i]))
            changes.names = join(changes.arena, changes.names, ',', left_to_the_user[i]);
    for (size_t i = 0; i < backends->hooks.count; i++)
        add_hook(&changes, backends->folder, &backends->hooks.items[i]);
    if (folder->launch.rank < 0)
        rs_open_mpi_forward(options->command, find_program(options->command[0], changes.arena),
                            changes.names, folder);
}

/* ---- Programs that the loader leaves alone ---- */

static bool is_static(int file)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;

    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            segment.p_type == PT_INTERP)
            return false;
    return true;
}

const char *rs_environment_obstacle(const char *program)
{
    struct rs_arena arena = {0};
    int file = open(find_program(program, &arena), O_RDONLY | O_CLOEXEC);
    const char *obstacle = NULL;
    struct stat status;

    rs_arena_free(&arena);
    if (file < 0)
        return NULL;
    if (is_static(file))
        obstacle = "is linked statically";
    else if (fstat(file, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
        obstacle = "runs set-user-id or set-group-id";
    close(file);
    return obstacle;
}
