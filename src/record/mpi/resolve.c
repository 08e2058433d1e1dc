/* record/mpi/resolve.c: finds the program's MPI, and loads the wrappers that fit its ABI.
 *
 * There is no lock here, since one held around dlopen can deadlock against a library's constructor.
 * Threads that race find the same answers. */
#include "record/mpi/binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

static struct rs_backend backend = {"mpi"};

static void *_Atomic library; /* the object that has PMPI_Init */
static rs_mpi_binder *_Atomic binder;
static _Atomic bool binder_chosen;
static _Atomic bool was_called;

static const char *own_path(void)
{
    Dl_info own;

    return dladdr(&backend, &own) ? own.dli_fname : "";
}

static void *find(const char *symbol)
{
    void *found = dlsym(RTLD_NEXT, symbol);

    if (!found && library)
        found = dlsym(library, symbol);
    return found ? found : rs_recorder_find_private(symbol, &backend);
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
    void *init = find("PMPI_Init");
    Dl_info mpi;

    /* The stubs of a serial build have no PMPI_ names, and nothing to record. */
    if (!init || !dladdr(init, &mpi))
        return;
    library = dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library && rs_backend_start(&backend))
        binder = load_wrappers(mpi.dli_fname);
    binder_chosen = true;
}

/* A program that looks for MPI through weak symbols finds ours even where there is none. */
static int answer_no(int *flag)
{
    *flag = 0;
    return 0;
}

static int answer_error(void)
{
    return 1;
}

static void *stand_in(const char *name)
{
    if (strcmp(name, "Initialized") == 0 || strcmp(name, "Finalized") == 0)
        return (void *)answer_no;
    rs_recorder_complain("the program called MPI_%s, which no library that it loaded has", name);
    return (void *)answer_error;
}

void *rs_mpi_resolve(struct rs_mpi_entry *entry)
{
    int error = errno;
    const char *name = strchr(entry->name, '_') + 1;

    was_called = true;
    if (!binder_chosen)
        choose_binder();
    void *target = binder ? binder(name, find) : NULL;
    if (!target)
        target = find(entry->name);
    if (target)
        __atomic_store_n(&entry->target, target, __ATOMIC_RELEASE);
    else
        target = stand_in(name);
    dlerror(); /* our failed searches are not the program's */
    errno = error;
    return target;
}

static int is_mpi_library(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    (void)context;
    return strstr(object->dlpi_name, "libmpi") != NULL;
}

/* A program that takes MPI's functions from a dlopen handle goes round the entry points. */
__attribute__((destructor)) static void report_unseen_mpi(void)
{
    int initialized = 0;

    if (was_called || !dl_iterate_phdr(is_mpi_library, NULL) || !rs_backend_start(&backend))
        return;
    int (*ask)(int *) = (int (*)(int *))find("PMPI_Initialized");
    if (ask && ask(&initialized) == 0 && initialized)
        rs_recorder_complain("%s used MPI, but no call was seen: it looks MPI's functions up with "
                             "dlsym",
                             program_invocation_short_name);
}
