/* read/rocm/readers.h: the readers of AMD's profilers, and the others that give only counters. */
#ifndef RS_READ_ROCM_READERS_H
#define RS_READ_ROCM_READERS_H

#define RS_ROCM_READERS(X) X(rpd) X(rocm) X(papi) X(ncu)

#endif
