/* record/opencl/layer.c: the entry points through which the ICD loader puts us between a program
 * and its runtimes. Unlike a preloaded library, a layer also sees calls made through dlsym. */
#include "record/opencl/layer.h"
#include "record/opencl/commands.h"

#include <dlfcn.h>
#include <pthread.h>

struct rs_backend rs_cl_backend = {"opencl"};
cl_icd_dispatch rs_cl_next;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holding_lock, locked_for_fork;

void rs_cl_lock(void)
{
    holding_lock = true;
    pthread_mutex_lock(&lock);
}

void rs_cl_unlock(void)
{
    pthread_mutex_unlock(&lock);
    holding_lock = false;
}

/* A signal handler may fork while its own thread holds the lock. */
static void before_fork(void)
{
    locked_for_fork = !holding_lock;
    if (locked_for_fork)
        rs_cl_lock();
}

static void after_fork_in_parent(void)
{
    if (locked_for_fork)
        rs_cl_unlock();
}

static void after_fork_in_child(void)
{
    rs_cl_commands_disown();
    after_fork_in_parent();
}

/* The core hides calls made inside a call, as a library's own. But runtimes do not call the loader:
 * such a call comes from one of the program's callbacks, and counts. */
void rs_cl_begin_nested(struct rs_call *call, struct rs_function *function)
{
    const uint32_t in_callback = UINT32_C(1) << 31;
    struct rs_thread *thread = rs_this_thread;

    *call = (struct rs_call){.function = function};
    if (!thread || !(thread->inside & rs_cl_backend.bit))
        return;
    uint32_t inside = thread->inside;
    thread->inside = (inside & ~rs_cl_backend.bit) | in_callback;
    if (rs_call_begin(call, function))
        call->was_inside = inside;
    else
        thread->inside = inside;
}

/* We call the runtime at exit, when the program may have closed the loader. */
static void keep_loaded(const void *code)
{
    Dl_info library;

    if (dladdr(code, &library) && library.dli_fname)
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

RS_EXPORT cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

    if (what != CL_LAYER_API_VERSION || (value && room < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size)
        *size = sizeof version;
    return CL_SUCCESS;
}

/* A loader goes on without a layer that fails here. */
static cl_int install(const void *loader, cl_uint entries, const cl_icd_dispatch *next,
                      cl_uint *entries_out, const cl_icd_dispatch **table_out)
{
    static cl_icd_dispatch table;
    static bool installed;
    const cl_uint known_entries = sizeof table / sizeof(void *);

    if (!next || !entries_out || !table_out || !rs_backend_start(&rs_cl_backend))
        return CL_INVALID_VALUE;
    if (__atomic_exchange_n(&installed, true, __ATOMIC_ACQ_REL)) {
        rs_backend_note(&rs_cl_backend, "the program has more than one OpenCL loader; only calls "
                                        "through the first were recorded");
        return CL_INVALID_OPERATION;
    }
    *entries_out = entries < known_entries ? entries : known_entries;
    memcpy(&rs_cl_next, next, *entries_out * sizeof(void *));
    keep_loaded(loader);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

    table = rs_cl_next;
    rs_cl_install_plain_calls(&table);
    rs_cl_install_discovery(&table);
    rs_cl_install_queues(&table);
    rs_cl_install_waits(&table);
    rs_cl_install_allocations(&table);
    rs_cl_install_kernels(&table);
    rs_cl_install_transfers(&table);
    rs_cl_install_extensions(&table);
    *table_out = &table;
    return CL_SUCCESS;
}

RS_EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *next, cl_uint *entries_out,
                             const cl_icd_dispatch **table_out)
{
    return install(__builtin_return_address(0), entries, next, entries_out, table_out);
}

/* Khronos' newer loaders call these two instead. Older headers lack them. */
RS_EXPORT cl_int rs_cl_init_with_properties(
    cl_uint entries, const cl_icd_dispatch *next, cl_uint *entries_out,
    const cl_icd_dispatch **table_out, const void *properties) __asm__("clInitLayerWithProperties");
RS_EXPORT cl_int rs_cl_deinit(void) __asm__("clDeinitLayer");

cl_int rs_cl_init_with_properties(cl_uint entries, const cl_icd_dispatch *next,
                                  cl_uint *entries_out, const cl_icd_dispatch **table_out,
                                  const void *properties)
{
    (void)properties;
    return install(__builtin_return_address(0), entries, next, entries_out, table_out);
}

/* Our own exit handler was registered after the loader's, and so has run. */
cl_int rs_cl_deinit(void)
{
    return CL_SUCCESS;
}
