/* cli/record/list.c: see list.h. A new back end is one line in `known`. */
#include "cli/record/list.h"

#include "cli/record/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *lacks_cupti(struct rs_arena *arena);
static const char *lacks_amd_driver(struct rs_arena *arena);
static const char *lacks_level_zero_driver(struct rs_arena *arena);

struct backend {
    const char *name;
    const char *headers;  /* what the build looks for */
    const char *runtimes; /* libraries, any one of which will do; blanks between them */
    /* Optional, once the runtime is found: what else keeps it from recording, or NULL. */
    const char *(*obstacle)(struct rs_arena *arena);
};

static const struct backend known[] = {
    {"hip", "hip/hip_runtime_api.h",
     "libamdhip64.so libamdhip64.so.7 libamdhip64.so.6 libamdhip64.so.5", lacks_amd_driver},
    {"ze", "level_zero/ze_api.h", "libze_loader.so.1", lacks_level_zero_driver},
    {"omp", "omp-tools.h", "libomp.so.5 libomp.so libiomp5.so"},
    {"mpi", "mpicc", "libmpi.so.40 libmpi.so.12 libmpich.so.12 libmpi_cray.so.12"},
    {"opencl", "CL/cl_layer.h", "libOpenCL.so.1"},
    {"cuda", "cupti.h", "libcuda.so.1", lacks_cupti},
    {"nccl", "nccl.h or rccl.h", "libnccl.so.2 librccl.so.1"},
    {"io", "unistd.h", "libc.so.6"},
};

static const struct rs_column columns[] = {
    {"backend", RS_TEXT, "back end"}, {"built", RS_BOOL, "built"},    {"on", RS_BOOL, "on"},
    {"runtime", RS_TEXT, "runtime"},  {"reason", RS_TEXT, "why off"}, {0},
};

static _Noreturn void report_path(const char *library, int to)
{
    enum {
        PATIENCE_S = 20
    };
    int nowhere = open("/dev/null", O_WRONLY);
    struct link_map *map;

    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    alarm(PATIENCE_S);

    void *handle = dlopen(library, RTLD_LAZY);
    _exit(!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0 ||
          write(to, map->l_name, strlen(map->l_name)) < 0);
}

/* Where the loader finds a library, or NULL. A child loads it, since that runs the vendor's code.
 */
static const char *locate(const char *library, struct rs_arena *arena)
{
    char path[PATH_MAX];
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        report_path(library, ends[1]);
    close(ends[1]);
    ssize_t size = read(ends[0], path, sizeof path);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return size > 0 ? rs_arena_copy(arena, (struct rs_bytes){path, (size_t)size}) : NULL;
}

static const char *locate_any(const char *libraries, struct rs_arena *arena)
{
    const char *path = NULL;

    for (struct rs_bytes rest = rs_bytes_of(libraries), library;
         !path && rs_bytes_split(&rest, ' ', &library);)
        path = locate(rs_arena_copy(arena, library), arena);
    return path;
}

/* The back end looks in the same places, and in the toolkit that it was built with. */
static const char *lacks_cupti(struct rs_arena *arena)
{
    static const char *const folders[] = {RS_CUPTI_FOLDERS}, *const names[] = {RS_CUPTI_NAMES};
    const char *toolkits[] = {RS_CUDA_TOOLKITS}, *chosen = getenv(RS_ENV_CUPTI);

    if (chosen && *chosen)
        return locate(chosen, arena) ? NULL : RS_ENV_CUPTI " names no library that loads";
    for (size_t name = 0; name < RS_COUNT(names); name++) {
        if (locate(names[name], arena))
            return NULL;
        for (size_t i = 0; i < RS_COUNT(toolkits); i++)
            for (size_t j = 0; toolkits[i] && j < RS_COUNT(folders); j++)
                if (access(rs_arena_printf(arena, "%s/%s/%s", toolkits[i], folders[j], names[name]),
                           R_OK) == 0)
                    return NULL;
    }
    return "no libcupti.so here; " RS_ENV_CUPTI " can name one";
}

static const char *why_off(const struct backend *backend, struct rs_backends *built,
                           const char *runtime)
{
    struct rs_arena *arena = &built->arena;

    if (!rs_backends_have(built, backend->name))
        return rs_arena_printf(arena, "the build found no %s", backend->headers);
    for (size_t i = 0; i < built->hooks.count; i++) {
        const struct rs_hook *hook = &built->hooks.items[i];

        if (strcmp(hook->backend, backend->name) == 0 && rs_hook_rival(hook))
            return rs_arena_printf(arena, "%s names another tool", hook->variable);
    }
    if (!runtime)
        return rs_arena_printf(arena, "no %.*s here", (int)strcspn(backend->runtimes, " "),
                               backend->runtimes);
    return backend->obstacle ? backend->obstacle(arena) : NULL;
}

bool rs_backend_is_on(const char *name)
{
    struct rs_backends built = {0};
    bool is_on = false;

    rs_backends_find(&built, NULL, &(struct rs_error){0});
    for (size_t i = 0; i < RS_COUNT(known); i++)
        if (strcmp(known[i].name, name) == 0)
            is_on = !why_off(&known[i], &built, locate_any(known[i].runtimes, &built.arena));
    rs_backends_free(&built);
    return is_on;
}

static const char *lacks_amd_driver(struct rs_arena *arena)
{
    (void)arena;
    return access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0
               ? NULL
               : "no AMD driver here (/dev/kfd)";
}

static const char *lacks_level_zero_driver(struct rs_arena *arena)
{
    static const char drivers[] = "libze_intel_gpu.so.1 libze_intel_gpu_legacy1.so.1 "
                                  "libze_intel_npu.so.1 libze_intel_vpu.so.1";

    return getenv("ZE_ENABLE_ALT_DRIVERS") || locate_any(drivers, arena)
               ? NULL
               : "no driver here (libze_intel_gpu.so.1)";
}

enum rs_status rs_backends_list(struct rs_error *error, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &(struct rs_schema){"backends", columns});
    struct rs_backends built = {0};
    struct rs_error none_built;

    if (rs_backends_find(&built, NULL, &none_built) != RS_OK)
        rs_messages_add(&result->warnings, NULL, "%s", none_built.message);
    for (size_t i = 0; i < RS_COUNT(known); i++) {
        const char *runtime = locate_any(known[i].runtimes, &built.arena);
        const char *reason = why_off(&known[i], &built, runtime);

        rs_table_add(table,
                     RS_ROW(rs_text(known[i].name), rs_int(rs_backends_have(&built, known[i].name)),
                            rs_int(!reason), rs_text(runtime), rs_text(reason)));
    }
    rs_messages_add(&result->notes, NULL,
                    "Runtimes are sought on the loader's path. A program that brings its own, as "
                    "PyTorch does, is recorded all the same.");

    bool failed = built.arena.failed || rs_result_failed(result);
    rs_backends_free(&built);
    return failed ? rs_fail_memory(error) : RS_OK;
}
