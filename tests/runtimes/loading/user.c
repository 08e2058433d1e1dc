/* A library that calls HIP from its constructor: by name, and through a table of addresses. */
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

hipError_t (*const getters[])(int *) = {hipGetDevice, hipGetDeviceCount};

__attribute__((constructor)) static void use(void)
{
    volatile int which = 1;
    int count;

    hipSetDevice(0);
    getters[which](&count);
}
