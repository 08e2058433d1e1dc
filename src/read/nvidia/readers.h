/* read/nvidia/readers.h: the readers of NVIDIA's files, and of tools built on them. */
#ifndef RS_READ_NVIDIA_READERS_H
#define RS_READ_NVIDIA_READERS_H

#define RS_NVIDIA_READERS(X) \
    X(nsys)                  \
    X(nvprof_database)       \
    X(nvprof_csv)            \
    X(nsys_stats) X(nccl_ras) X(nccl_inspector) X(nccl_tests) X(nccl_log) X(comscribe) X(snoopie)

#endif
