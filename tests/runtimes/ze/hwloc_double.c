/* A test double of hwloc's plugin, which lists devices inside mpirun. */
#include <level_zero/ze_api.h>

__attribute__((visibility("default"))) uint32_t count_drivers(void)
{
    uint32_t count = 0;

    return zeInit(0) || zeDriverGet(&count, NULL) ? 0 : count;
}
