/* base/memory_limit.h: how much memory this process can have at most. */
#ifndef RS_BASE_MEMORY_LIMIT_H
#define RS_BASE_MEMORY_LIMIT_H

#include <stdint.h>

/* The least of the host's memory, `ulimit -v`, and the limits of its cgroup (version 2). */
int64_t rs_memory_limit_bytes(void);

#endif
