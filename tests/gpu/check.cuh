// Ends the program when a call of CUDA or NCCL fails.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                  \
    do {                                                             \
        if (int status = (int)(call)) {                              \
            std::fprintf(stderr, "%s failed: %d\n", #call, status);  \
            std::exit(1);                                            \
        }                                                            \
    } while (0)
