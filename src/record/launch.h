/* record/launch.h: the variables through which `rankscope record` and launchers talk to the
 * recorder. */
#ifndef RS_RECORD_LAUNCH_H
#define RS_RECORD_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define RS_ENV_OUTPUT "RANKSCOPE_OUTPUT"               /* the folder; unset, nothing is recorded */
#define RS_ENV_BACKENDS "RANKSCOPE_BACKENDS"           /* mpi,opencl; unset means all */
#define RS_ENV_RANKS "RANKSCOPE_RANKS"                 /* 0,8-15,0-511:64; unset means all */
#define RS_ENV_TRACE "RANKSCOPE_TRACE"                 /* 1: an item for each call */
#define RS_ENV_TRACE_BYTES "RANKSCOPE_TRACE_BYTES"     /* the trace's cap for each process */
#define RS_ENV_DETAILS "RANKSCOPE_DETAILS"             /* 1: split totals by metadata (-k) */
#define RS_ENV_DETAIL_ROWS "RANKSCOPE_DETAIL_ROWS"     /* the cap on such rows for each process */
#define RS_ENV_DEPTH "RANKSCOPE_DEPTH"                 /* the frames of a call site */
#define RS_ENV_SAMPLE "RANKSCOPE_SAMPLE"               /* 1: sample the time between calls */
#define RS_ENV_DEVICE_TIME "RANKSCOPE_DEVICE_TIME"     /* 0: leave device timing off */
#define RS_ENV_CLOCK "RANKSCOPE_CLOCK"                 /* system: do not use the cycle counter */
#define RS_ENV_STAGE "RANKSCOPE_STAGE"                 /* 1 or 0: always or never map elsewhere */
#define RS_ENV_STAGE_FOLDER "RANKSCOPE_STAGE_FOLDER"   /* node-local storage */
#define RS_ENV_STAGE_MS "RANKSCOPE_STAGE_MS"           /* the time between copies */
#define RS_ENV_CUPTI "RANKSCOPE_CUPTI"                 /* the CUPTI library to use */
#define RS_ENV_CUDA_GETTERS "RANKSCOPE_CUDA_GETTERS"   /* 1: record those calls too */
#define RS_ENV_NCCL_CHANNELS "RANKSCOPE_NCCL_CHANNELS" /* 1: ask NCCL for its kernels' events */

enum {
    RS_DEPTH_MAX = 32
};

/* Where CUPTI is sought: on the loader's path, then in these folders of these toolkits. */
#define RS_CUPTI_NAMES \
    "libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8", "libcupti.so.11.7", "libcupti.so.11.6"
#define RS_CUPTI_FOLDERS "lib64", "lib", "extras/CUPTI/lib64"
#define RS_CUDA_TOOLKITS getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"

/* Staged files are FOLDER/rankscope-HASH-NAME, with this hash of the output folder's path. */
#define RS_STAGE_PREFIX "rankscope-%016llx-"
#define RS_STAGE_DEFAULT_FOLDER "/dev/shm"

static inline uint64_t rs_launch_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* A variable's value if it is a whole number that is not negative, else `otherwise`. */
static inline int64_t rs_launch_number(const char *variable, int64_t otherwise)
{
    const char *text = getenv(variable);
    char *end;

    if (!text || *text < '0' || *text > '9')
        return otherwise;
    int64_t value = strtoll(text, &end, 10);
    return *end ? otherwise : value;
}

struct rs_launch {
    int32_t rank; /* -1 if no launcher started this process */
    int32_t size; /* -1 if the launcher does not say */
};

static inline struct rs_launch rs_launch_find(void)
{
    /* Innermost first: torchrun may run under mpirun, and either under srun. A Slurm batch script
     * has SLURM_PROCID too, but no step; RANK alone is too common a word to trust. */
    static const struct {
        const char *rank, *size, *proof;
    } launchers[] = {
        {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE", "PMI_SIZE"},
        {"RANK", "WORLD_SIZE", "MASTER_ADDR"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
        {"PALS_RANKID", "PMI_SIZE", "PALS_RANKID"},
        {"PMIX_RANK", "PMI_SIZE", "PMIX_RANK"},
    };

    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        int64_t rank = rs_launch_number(launchers[i].rank, -1);
        int64_t size = rs_launch_number(launchers[i].size, -1);

        if (rank >= 0 && rank < INT32_MAX && getenv(launchers[i].proof))
            return (struct rs_launch){(int32_t)rank,
                                      size > rank && size <= INT32_MAX ? (int32_t)size : -1};
    }
    return (struct rs_launch){-1, -1};
}

#endif
