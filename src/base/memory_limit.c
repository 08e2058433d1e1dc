/* base/memory_limit.c: see memory_limit.h. */
#include "base/memory_limit.h"

#include "base/number.h"

#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Without its end. Empty if there is none. */
static void read_first_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (file)
        fclose(file);
}

/* A batch system limits the job, whose group lies above that of the process. */
static int64_t cgroup_limit_bytes(void)
{
    char group[PATH_MAX], path[PATH_MAX + 32], limit[32];
    int64_t least = RS_UNKNOWN;

    read_first_line("/proc/self/cgroup", group, sizeof group);
    for (char *end = group + strlen(group); end && strncmp(group, "0::", 3) == 0;
         end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group + 3);
        read_first_line(path, limit, sizeof limit);
        least = rs_min(least, rs_parse_int(rs_bytes_of(limit)));
    }
    return least;
}

int64_t rs_memory_limit_bytes(void)
{
    int64_t least = rs_min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_limit_bytes());
    struct rlimit space;

    return getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < (rlim_t)least
               ? (int64_t)space.rlim_cur
               : least;
}
