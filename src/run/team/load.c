/* run/team/load.c: finds the MPI library that goes with the launcher, and our module for its ABI.
 *
 * A module is linked to no MPI, so it serves every library of its ABI, wherever that lies. */
#include "base/installation.h"
#include "run/team/internal.h"

#include <dlfcn.h>
#include <unistd.h>

#define LIBRARY_VARIABLE "RANKSCOPE_MPI"

static const char *const open_mpi_libraries[] = {"libmpi.so.40", NULL};
static const char *const mpich_libraries[] = {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12",
                                              NULL};

/* The first whose mark is in the environment counts: mpirun may run inside srun. */
static const struct launcher {
    const char *mark, *size;
    bool suggests_open_mpi;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", true},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", "PMI_SIZE"},
    {"PALS_RANKID", "PMI_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", true},
    {"SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
};

static const struct launcher *find_launcher(void)
{
    for (size_t i = 0; i < RS_COUNT(launchers); i++)
        if (getenv(launchers[i].mark))
            return &launchers[i];
    return NULL;
}

static const char *chosen_library(void)
{
    const char *library = getenv(LIBRARY_VARIABLE);

    return library && *library ? library : NULL;
}

bool rs_team_is_launched(void)
{
    return find_launcher() || chosen_library();
}

int64_t rs_launched_processes(void)
{
    const struct launcher *launcher = find_launcher();
    const char *size = launcher ? getenv(launcher->size) : NULL;

    return size ? rs_parse_int(rs_bytes_of(size)) : RS_UNKNOWN;
}

/* Open MPI's plug-ins, and our module, look for its symbols among the global ones. */
static void *open_library(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

/* The folder of the mpiexec on PATH; a cluster's modules often set no library path. */
static const char *launcher_folder(struct rs_arena *arena)
{
    const char *path = getenv("PATH");

    for (struct rs_bytes rest = rs_bytes_of(path ? path : ""), item;
         rs_bytes_split(&rest, ':', &item);) {
        const char *folder = rs_arena_copy(arena, item);

        if (folder[0] == '/' && access(rs_arena_printf(arena, "%s/mpiexec", folder), X_OK) == 0)
            return folder;
    }
    return NULL;
}

static void *open_any(const char *const *names, struct rs_arena *arena)
{
    const char *folder = launcher_folder(arena);
    void *library = NULL;

    for (const char *const *name = names; folder && *name && !library; name++)
        library = open_library(rs_arena_printf(arena, "%s/../lib/%s", folder, *name));
    for (const char *const *name = names; *name && !library; name++)
        library = open_library(*name);
    return library;
}

static enum rs_status open_mpi_library(struct rs_arena *arena, struct rs_error *error,
                                       void **library)
{
    const struct launcher *launcher = find_launcher();
    bool open_mpi_first = launcher && launcher->suggests_open_mpi;

    if (chosen_library()) {
        *library = open_library(chosen_library());
        if (!*library)
            return rs_fail(error, RS_IO_ERROR, LIBRARY_VARIABLE ": %s", dlerror());
        if (!dlsym(*library, "MPI_Init_thread"))
            return rs_fail(error, RS_IO_ERROR, LIBRARY_VARIABLE ": %s is no MPI library",
                           chosen_library());
        return RS_OK;
    }
    *library = open_any(open_mpi_first ? open_mpi_libraries : mpich_libraries, arena);
    if (!*library)
        *library = open_any(open_mpi_first ? mpich_libraries : open_mpi_libraries, arena);
    if (!*library)
        return rs_fail(
            error, RS_IO_ERROR,
            "--mpi finds no MPI library; load your MPI's module, or set " LIBRARY_VARIABLE
            " to the path of its libmpi.so");
    return RS_OK;
}

static enum rs_status open_module(bool is_open_mpi, struct rs_arena *arena, struct rs_error *error,
                                  const struct rs_mpi_module **module)
{
    const char *folder = rs_library_folder(arena);
    const char *path = rs_arena_printf(arena, "%s/librankscope-team-%s.so", folder ? folder : "",
                                       is_open_mpi ? "openmpi" : "mpich");

    if (!folder || access(path, F_OK) != 0)
        return rs_fail(error, RS_IO_ERROR,
                       "--mpi needs lib/rankscope/%s, which this installation lacks; build "
                       "rankscope again with the mpicc of %s on PATH",
                       rs_path_name(path), is_open_mpi ? "Open MPI" : "MPICH or a relative of it");

    void *handle = dlopen(path, RTLD_NOW);
    *module = handle ? dlsym(handle, RS_MPI_MODULE_SYMBOL) : NULL;
    return *module ? RS_OK : rs_fail(error, RS_IO_ERROR, "--mpi: %s", dlerror());
}

enum rs_status rs_mpi_load(struct rs_error *error, const struct rs_mpi_module **module)
{
    struct rs_arena arena = {0};
    void *library = NULL;
    enum rs_status status = open_mpi_library(&arena, error, &library);

    if (status == RS_OK)
        status = open_module(dlsym(library, "ompi_mpi_comm_world") != NULL, &arena, error, module);
    rs_arena_free(&arena);
    return status;
}
