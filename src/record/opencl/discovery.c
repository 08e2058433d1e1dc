/* record/opencl/discovery.c: the calls that list platforms and devices.
 *
 * hwloc makes them to draw its map of the machine, inside mpirun and MPI_Init. Those are left out,
 * or every MPI job would seem to use OpenCL, and its launcher would pass for a rank. */
#include "record/opencl/layer.h"

#include <link.h>

struct code {
    uintptr_t address;
    uintptr_t start, bytes; /* of the segment that holds it */
    bool is_hwloc;
};

static int find_segment(struct dl_phdr_info *library, size_t size, void *wanted)
{
    struct code *code = wanted;

    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && code->address - start < segment->p_memsz) {
            const char *name = basename(library->dlpi_name);

            *code = (struct code){code->address, start, segment->p_memsz,
                                  !strncmp(name, "hwloc_", 6) || !strncmp(name, "libhwloc", 8)};
            return 1;
        }
    }
    return 0;
}

/* Loaders jump to a layer, so its return address is in their caller. Only other callers are
 * remembered: hwloc unloads its plug-in, and anything may take its place. */
static bool is_hwloc(const void *caller)
{
    static _Thread_local struct code other;
    struct code code = {(uintptr_t)caller};

    if (code.address - other.start < other.bytes)
        return false;
    dl_iterate_phdr(find_segment, &code);
    if (!code.is_hwloc)
        other = code;
    return code.is_hwloc;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists */
#define WRAP_QUERY(name, parameters, arguments)                                                  \
    RS_CL_WRAP(name, parameters, arguments, RS_CL_NOTHING);                                      \
    static cl_int filter_##name parameters                                                       \
    {                                                                                            \
        return (is_hwloc(__builtin_return_address(0)) ? rs_cl_next.name : wrap_##name)arguments; \
    }                                                                                            \
    struct rs_call
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP_QUERY(clGetPlatformIDs, (cl_uint room, cl_platform_id *platforms, cl_uint *count),
           (room, platforms, count));

WRAP_QUERY(clGetPlatformInfo,
           (cl_platform_id platform, cl_platform_info what, size_t room, void *value, size_t *size),
           (platform, what, room, value, size));

WRAP_QUERY(clGetDeviceIDs,
           (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
            cl_uint *count),
           (platform, type, room, devices, count));

WRAP_QUERY(clGetDeviceInfo,
           (cl_device_id device, cl_device_info what, size_t room, void *value, size_t *size),
           (device, what, room, value, size));

void rs_cl_install_discovery(cl_icd_dispatch *table)
{
    table->clGetPlatformIDs = filter_clGetPlatformIDs;
    table->clGetPlatformInfo = filter_clGetPlatformInfo;
    table->clGetDeviceIDs = filter_clGetDeviceIDs;
    table->clGetDeviceInfo = filter_clGetDeviceInfo;
}
