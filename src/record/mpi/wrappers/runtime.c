/* record/mpi/wrappers/runtime.c: finds MPI's functions and constants, and describes buffers. */
#include "record/mpi/wrappers/runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

struct rs_mpi rs_mpi = {.backend = {"mpi"}, .lock = PTHREAD_MUTEX_INITIALIZER};

_Atomic uint64_t rs_mpi_type_sizes[256];

#ifdef OPEN_MPI
/* A program may hold its own copy of such an object, and then the library uses that one too. */
static void *find_object(const char *symbol)
{
    void *object = dlsym(RTLD_DEFAULT, symbol);

    return object ? object : rs_mpi.find(symbol);
}

#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, object) ((type)find_object(#object))
#endif

bool rs_mpi_start(rs_mpi_find *find)
{
    static _Atomic bool started;
    bool complete = true;

    if (started)
        return true;
    rs_mpi.find = find;
    rs_mpi.world = MPI_COMM_WORLD;
    rs_mpi.self = MPI_COMM_SELF;
    rs_mpi.no_comm = MPI_COMM_NULL;
    rs_mpi.no_request = MPI_REQUEST_NULL;
    rs_mpi.no_op = MPI_NO_OP;
#define FIND_QUERY(name)                                        \
    rs_mpi.name = (__typeof__(rs_mpi.name))find("PMPI_" #name); \
    complete = complete && rs_mpi.name;
    EACH_QUERY(FIND_QUERY)
    started = complete && rs_backend_start(&rs_mpi.backend);
    return started;
}

uint64_t rs_mpi_ask_type_size(MPI_Datatype type)
{
    MPI_Count size;

    if (rs_mpi.Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    if (size <= UINT16_MAX)
        *rs_mpi_type_entry(type) = (uint64_t)(uintptr_t)type << 16 | (uint64_t)size;
    return (uint64_t)size;
}

struct rs_mpi_detail rs_mpi_describe(struct rs_mpi_data data)
{
    struct rs_mpi_detail detail;
    char name[MPI_MAX_OBJECT_NAME] = "empty";
    int length = 1;

    if (data.count > 0)
        rs_mpi.Type_get_name(data.type, name, &length);
    if (length == 0)
        snprintf(name, sizeof name, "derived(%lluB)",
                 (unsigned long long)rs_mpi_bytes((struct rs_mpi_data){1, data.type}));
    snprintf(detail.text, sizeof detail.text, "%s, %lld", name, (long long)data.count);
    return detail;
}

void rs_mpi_add_details(const struct rs_call *call, bool with_call, enum rs_rec_direction direction,
                        struct rs_mpi_data data, uint64_t bytes)
{
    struct rs_mpi_detail detail = rs_mpi_describe(data);

    if (with_call)
        rs_call_add_detail(call, detail.text);
    rs_traffic_add_detail(call->function, direction, detail.text, bytes);
}

static bool ask_loader_about(const void *caller, const char *name)
{
    int error = errno;
    Dl_info place;
    bool helper =
        dladdr(caller, &place) && place.dli_sname && !strcasestr(place.dli_sname, name) &&
        (strstr(place.dli_fname, "/libmpi_mpifh") || strstr(place.dli_fname, "/libmpichfort") ||
         strstr(place.dli_fname, "/libmpifort"));

    errno = error;
    return helper;
}

bool rs_mpi_is_binding_helper(const void *caller, const char *name)
{
    enum {
        SITES = 4096,
        PROBES = 16
    };
    /* Each holds a call site, shifted left, and its answer in the lowest bit. */
    static _Atomic uintptr_t sites[SITES];
    uintptr_t site = (uintptr_t)caller;

    for (size_t probe = 0; probe < PROBES; probe++) {
        _Atomic uintptr_t *slot = &sites[((site * 0x9e3779b97f4a7c15 >> 40) + probe) % SITES];
        uintptr_t known = atomic_load_explicit(slot, memory_order_relaxed);

        if (!known)
            *slot = known = site << 1 | ask_loader_about(caller, name);
        if (known >> 1 == site)
            return known & 1;
    }
    return false;
}
