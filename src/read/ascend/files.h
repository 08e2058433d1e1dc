/* read/ascend/files.h: the kinds of file that Ascend's tools write, and how they are gathered. */
#ifndef RS_READ_ASCEND_FILES_H
#define RS_READ_ASCEND_FILES_H

#include "base/sort.h"
#include "read/reader.h"

#include <pthread.h>

/* A probe's variant. A source is read in this order; of two views of a fact the first is richer. */
enum rs_ascend_kind {
    RS_ASCEND_INFO,        /* profiler_info_<rank>.json, or msprof's info.json.<device> */
    RS_ASCEND_METADATA,    /* profiler_metadata.json */
    RS_ASCEND_TRACE,       /* trace_view.json, msprof_*.json */
    RS_ASCEND_EXPORT,      /* ascend_pytorch_profiler_<rank>.db, msprof_*.db */
    RS_ASCEND_KERNELS,     /* kernel_details.csv, op_summary_*.csv */
    RS_ASCEND_STEP_TIMES,  /* step_trace_time.csv */
    RS_ASCEND_CALLS,       /* communication.json */
    RS_ASCEND_MATRIX,      /* communication_matrix.json */
    RS_ASCEND_ANALYSIS,    /* analysis.db: the last three as tables */
    RS_ASCEND_STEP_POINTS, /* MindSpore's step_trace_raw_<rank>_detail_time.csv */
    RS_ASCEND_STAGE_TIMES, /* MindSpore's ascend_cluster_analyse_*.csv */
    RS_ASCEND_MEMORY_USES, /* memory_record.csv */
    RS_ASCEND_BLOCKS,      /* operator_memory.csv */

    /* These hold many ranks. */
    RS_ASCEND_CLUSTER_STEP_TIMES,
    RS_ASCEND_CLUSTER_CALLS,
    RS_ASCEND_CLUSTER_MATRIX,
    RS_ASCEND_CLUSTER_ANALYSIS,
    RS_ASCEND_ITERATIONS, /* msprof's cluster_step_trace.db */
    RS_ASCEND_RANK_LIST,  /* msprof's cluster_rank.db */

    RS_ASCEND_BAD_DATABASE, /* named like one of the above, but locked, damaged or foreign */
    RS_ASCEND_DIGEST,       /* made from the others, and adding nothing */
    RS_ASCEND_KINDS
};

enum rs_ascend_fact {
    RS_ASCEND_HAS_HOST = 1 << 0,
    RS_ASCEND_HAS_KERNELS = 1 << 1,
    RS_ASCEND_HAS_CALLS = 1 << 2, /* single collectives, sends and receives */
    RS_ASCEND_HAS_GROUPS = 1 << 3,
    RS_ASCEND_HAS_LINKS = 1 << 4,
    RS_ASCEND_HAS_TIMES = 1 << 5,
    RS_ASCEND_HAS_MEMORY = 1 << 6, /* in use, if it was profiled */
    RS_ASCEND_HAS_BLOCKS = 1 << 7, /* of memory, likewise */
    RS_ASCEND_HAS_SHAPES = 1 << 8, /* of the kernels in a trace, which has none itself */
};

/* The files of one source, which are mostly one capture of one rank. */
struct rs_ascend_folder {
    struct rs_ascend_job *job;
    struct rs_source source;
    const char *path;
    int32_t rank;
    bool has_many_ranks;
    unsigned supplies[RS_ASCEND_KINDS]; /* the facts to take from each kind of file */
    unsigned facts;
    char key[]; /* the files' source key, which is how `read` finds this again */
};

/* What the folders know of each other. It lives in the job's arena. */
struct rs_ascend_job {
    struct rs_ascend_folder **folders;
    size_t folder_count;
    rs_keys facts_by_rank; /* (rank, facts) of the folders of one rank */
    unsigned facts;        /* that any of those has */

    /* Which rank has which number in which group; surveyed when first wanted. */
    pthread_mutex_t lock;
    struct rs_arena *arena;
    bool is_surveyed;
    rs_keys seats; /* (group, number, rank) */
};

static inline const struct rs_ascend_folder *rs_ascend_folder_of(const struct rs_source *source)
{
    return (const void *)(source->inputs[0]->source_key - offsetof(struct rs_ascend_folder, key));
}

static inline enum rs_ascend_kind rs_ascend_kind_of(const struct rs_input *input)
{
    return (enum rs_ascend_kind)input->probe.variant;
}

/* A rank, device or step that fits the model; else RS_NONE. */
static inline int32_t rs_ascend_small(int64_t number)
{
    return number >= 0 && number <= RS_RANK_MAX ? (int32_t)number : RS_NONE;
}

/* probe.c */
struct rs_probe_result rs_ascend_probe(const struct rs_head *head);

/* folders.c */
void rs_ascend_group(struct rs_input **inputs, size_t count, struct rs_arena *arena);

/* Copies keys into an arena. The copy must not grow or be freed. */
rs_keys rs_ascend_keep_keys(const rs_keys *keys, struct rs_arena *arena);

/* choose.c: sets what each file supplies, and passes the others over. */
void rs_ascend_choose(struct rs_ascend_folder *folder, struct rs_arena *arena);

/* The number of a file that is one slice of an export; else unknown. */
int64_t rs_ascend_slice_of(const struct rs_input *input);

#endif
