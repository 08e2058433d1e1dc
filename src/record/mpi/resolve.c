/* record/mpi/resolve.c: loads the wrappers that fit the ABI of the program's MPI.
 *
 * There is no lock here, since one held around dlopen can deadlock against a library's constructor.
 * Threads that race find the same answers. */
#include "record/mpi/binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

static struct rs_backend backend = {"mpi"};

static void *_Atomic library; /* the object that has PMPI_Init */
static rs_mpi_binder *_Atomic binder;
static _Atomic bool binder_chosen;

static const char *own_path(void)
{
    Dl_info own;

    return dladdr(&backend, &own) ? own.dli_fname : "";
}

static void *find(const char *symbol)
{
    void *function = rs_attached_find(symbol);

    return function ? function : dlsym(library, symbol);
}

/* NULL for an ABI that we do not know. */
static const char *identify_abi(const char *path)
{
    static const char *const mpich_family[] = {"MPICH", "MVAPICH", "Intel(R) MPI"};
    int (*get_version)(char *, int *) = (int (*)(char *, int *))find("PMPI_Get_library_version");
    char version[8192 + 1] = ""; /* the largest MPI_MAX_LIBRARY_VERSION_STRING */
    int length;

    /* Both families also build the standard ABI of MPI 5, which is neither's own. */
    if (strstr(path, "libmpi_abi"))
        return NULL;
    if (dlsym(library, "ompi_mpi_comm_world"))
        return "openmpi";
    if (!get_version || get_version(version, &length) != 0)
        return NULL;
    for (size_t i = 0; i < sizeof mpich_family / sizeof *mpich_family; i++)
        if (strstr(version, mpich_family[i]))
            return "mpich";
    return NULL;
}

static rs_mpi_binder *load_wrappers(const char *mpi_path)
{
    const char *abi = identify_abi(mpi_path);
    const char *own = own_path(), *slash = strrchr(own, '/');
    char path[PATH_MAX];

    if (!abi) {
        rs_recorder_complain("%s has the ABI of neither Open MPI nor MPICH, so MPI is not recorded",
                             mpi_path);
        return NULL;
    }
    snprintf(path, sizeof path, "%.*slibrankscope-mpi-%s.so", slash ? (int)(slash - own + 1) : 0,
             own, abi);
    void *wrappers = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!wrappers) {
        rs_recorder_complain("MPI is not recorded; build rankscope with the mpicc of %s (%s)",
                             mpi_path, dlerror());
        return NULL;
    }
    return (rs_mpi_binder *)dlsym(wrappers, "rs_mpi_bind");
}

static void choose_binder(void)
{
    library = dlopen(rs_attached_path(), RTLD_LAZY | RTLD_NOLOAD);
    if (library && rs_backend_start(&backend))
        binder = load_wrappers(rs_attached_path());
    binder_chosen = true;
}

void *rs_mpi_resolve(struct rs_mpi_entry *entry)
{
    int error = errno;

    if (!binder_chosen)
        choose_binder();
    void *target = binder ? binder(strchr(entry->replaced.symbol, '_') + 1, find) : NULL;
    if (!target)
        target = entry->replaced.real;
    __atomic_store_n(&entry->target, target, __ATOMIC_RELEASE);
    dlerror(); /* our failed searches are not the program's */
    errno = error;
    return target;
}
