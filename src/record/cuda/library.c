/* record/cuda/library.c: finds a CUPTI that suits the driver, and its functions. */
#include "record/cuda/backend.h"
#include "record/launch.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* The fields that activities.c reads have kept their places over these versions. */
enum {
    OLDEST_VERSION = 17,    /* CUDA 11.6 */
    NEWEST_VERSION = 139999 /* CUDA 13 */
};

struct rs_cupti rs_cupti;
struct rs_cupti_v2 rs_cupti_v2;

static const char *const releases[] = {RS_CUPTI_NAMES};
static const size_t release_count = sizeof releases / sizeof *releases;

static int driver_major(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    CUresult (*get_version)(int *) =
        driver ? (CUresult(*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
    int version;

    return get_version && get_version(&version) == CUDA_SUCCESS ? version / 1000 : INT_MAX;
}

static void *open_installed(const char *name)
{
    const char *toolkits[] = {RS_CUDA_TOOLKITS, RS_BUILD_TOOLKIT};
    static const char *const folders[] = {RS_CUPTI_FOLDERS};
    void *library = dlopen(name, RTLD_LAZY);
    char path[PATH_MAX];

    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits; i++)
        for (size_t j = 0; !library && toolkits[i] && j < sizeof folders / sizeof *folders; j++)
            if (snprintf(path, sizeof path, "%s/%s/%s", toolkits[i], folders[j], name) < PATH_MAX)
                library = dlopen(path, RTLD_LAZY);
    return library;
}

static int take_runtime(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    return strstr(object->dlpi_name, "/libcudart.so.") &&
           snprintf(path, PATH_MAX, "%s", object->dlpi_name) < PATH_MAX;
}

/* Where toolkits, conda and pip keep the CUPTI that goes with a runtime. */
static void *open_beside_runtime(const char *name)
{
    static const char *const folders[] = {".", "../extras/CUPTI/lib64", "../../cuda_cupti/lib"};
    char runtime[PATH_MAX], path[PATH_MAX];
    void *library = NULL;

    if (!dl_iterate_phdr(take_runtime, runtime))
        return NULL;
    *strrchr(runtime, '/') = '\0';
    for (size_t i = 0; !library && i < sizeof folders / sizeof *folders; i++)
        if (snprintf(path, sizeof path, "%s/%s/%s", runtime, folders[i], name) < PATH_MAX)
            library = dlopen(path, RTLD_LAZY);
    return library;
}

static bool suits(const char *name, int driver)
{
    return strtol(name + strlen("libcupti.so."), NULL, 10) <= driver;
}

/* The loader gives ours to any library that asks for CUPTI later, and PyTorch does not load on one
 * older than its own. So the program's own comes first, whether or not it is loaded yet. */
static void *open_library(void)
{
    void *library = NULL;
    int newest = driver_major();

    for (size_t i = 0; !library && i < release_count; i++)
        library = dlopen(releases[i], RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; !library && i < release_count; i++)
        if (suits(releases[i], newest))
            library = open_beside_runtime(releases[i]);
    for (size_t i = 0; !library && i < release_count; i++)
        if (suits(releases[i], newest))
            library = open_installed(releases[i]);
    return library;
}

/* Never one of the wrappers in sharing.c. */
static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);

    for (size_t i = 0; i < rs_attachment.count; i++)
        if (function == rs_attachment.replacements[i]->wrapper)
            return rs_attachment.replacements[i]->real;
    return function;
}

static void find_v2(void *library)
{
    struct rs_cupti_v2 found;
    bool has_all = true;

#define FIND_V2(field, name) \
    has_all &= (found.field = (__typeof__(found.field))find(library, name "_v2")) != NULL
    FIND_V2(subscribe, "cuptiSubscribe");
    FIND_V2(set_attribute, "cuptiActivitySetAttribute");
    FIND_V2(register_callbacks, "cuptiActivityRegisterCallbacks");
    FIND_V2(enable, "cuptiActivityEnable");
    FIND_V2(disable, "cuptiActivityDisable");
    FIND_V2(next_record, "cuptiActivityGetNextRecord");
    FIND_V2(count_dropped, "cuptiActivityGetNumDroppedRecords");
    if (has_all)
        rs_cupti_v2 = found;
    dlerror(); /* our failed searches are not the program's */
}

const char *rs_cupti_load(void)
{
    static char reason[512];
    const char *chosen = getenv(RS_ENV_CUPTI), *missing = NULL;
    bool is_chosen = chosen && *chosen;
    void *library = is_chosen ? dlopen(chosen, RTLD_LAZY) : open_library();
    uint32_t version = 0;

    if (!library && !is_chosen)
        return "there is no libcupti.so for this driver on the loader's path or in "
               "CUDA_HOME; " RS_ENV_CUPTI " can name one";
    if (!library) {
        snprintf(reason, sizeof reason, RS_ENV_CUPTI ": %s", dlerror());
        return reason;
    }
#define FIND(name)                                            \
    rs_cupti.name = (__typeof__(name) *)find(library, #name); \
    missing = rs_cupti.name ? missing : #name;
    RS_CUPTI_FUNCTIONS(FIND)
    find_v2(library);
    if (missing)
        snprintf(reason, sizeof reason, "this CUPTI has no %s; it takes CUDA 11.6 to 13", missing);
    else if (rs_cupti.cuptiGetVersion(&version) != CUPTI_SUCCESS || version < OLDEST_VERSION ||
             version > NEWEST_VERSION)
        snprintf(reason, sizeof reason,
                 "CUPTI has the unknown version %u; it takes CUDA 11.6 to 13", version);
    else
        return NULL;
    return reason;
}

const char *rs_cupti_error(CUptiResult result)
{
    const char *text = NULL;

    return rs_cupti.cuptiGetResultString(result, &text) == CUPTI_SUCCESS && text
               ? text
               : "an unknown error";
}
