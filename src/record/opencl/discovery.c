/* record/opencl/discovery.c: the calls that list platforms and devices, unless hwloc makes them.
 * Loaders jump to a layer, so its return address is in their caller. */
#include "record/opencl/layer.h"
#include "record/shared/code.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists */
#define WRAP_QUERY(name, parameters, arguments)                                        \
    RS_CL_WRAP(name, parameters, arguments, RS_CL_NOTHING);                            \
    static cl_int filter_##name parameters                                             \
    {                                                                                  \
        return (rs_code_is_hwloc(__builtin_return_address(0)) ? rs_cl_next.name        \
                                                              : wrap_##name)arguments; \
    }                                                                                  \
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
