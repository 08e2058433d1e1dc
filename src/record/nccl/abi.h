/* record/nccl/abi.h: what NCCL's API and each version of its profiler plugin pass.
 * Only the events that we ask for are described, up to the last field that we read. */
#ifndef RS_RECORD_NCCL_ABI_H
#define RS_RECORD_NCCL_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RS_NCCL_SUCCESS = 0,
    RS_NCCL_SYSTEM_ERROR = 2,
    RS_NCCL_IN_PROGRESS = 7,
};

/* ncclWaitSignalDesc_t */
struct rs_nccl_awaited {
    int signals, peer, signal, context;
};

enum rs_nccl_event_type {
    RS_NCCL_PLAN = 1 << 0, /* NCCL's "group": the operations of one kernel */
    RS_NCCL_COLLECTIVE = 1 << 1,
    RS_NCCL_P2P = 1 << 2,
    RS_NCCL_CHANNEL = 1 << 6,    /* from version 3 */
    RS_NCCL_GROUP_CALL = 1 << 8, /* from version 5, as is the next */
    RS_NCCL_COLLECTIVE_CALL = 1 << 9,
    RS_NCCL_COPY_ENGINE = 1 << 12, /* from version 6 */
};

enum {
    RS_NCCL_STATE_CHANNEL_STOP = 22
};

/* Up to version 3, each operation names its communicator. */
struct rs_nccl_event_v1 {
    uint8_t type;
    void *parent;
    int rank;
    union {
        struct {
            const char *comm_name;
            uint64_t comm_id, sequence;
            uint8_t function;
            const void *input, *output;
            size_t count;
            int root;
            uint8_t datatype;
            uint32_t reduction;
            size_t traffic_bytes;
            uint8_t most_channels, warps, algorithm, protocol;
        } collective;
        struct {
            const char *comm_name;
            uint64_t comm_id;
            uint8_t function;
            const void *buffer;
            uint8_t datatype;
            size_t count;
            int peer;
        } p2p;
    };
};

struct rs_nccl_route {
    uint8_t channels, warps;
    const char *algorithm, *protocol;
};

/* From version 2. */
struct rs_nccl_collective {
    uint64_t sequence;
    const char *function;
    const void *input, *output;
    size_t count;
    int root;
    const char *datatype;
};

struct rs_nccl_p2p {
    const char *function;
    const void *buffer;
    const char *datatype;
    size_t count;
    int peer;
    uint8_t channels; /* from version 4 */
};

/* Versions 2 and 3. */
struct rs_nccl_event_v2 {
    uint8_t type;
    void *parent;
    int rank;
    const char *comm_name;
    uint64_t comm_id;
    union {
        struct {
            struct rs_nccl_collective collective;
            union {
                struct {
                    size_t traffic_bytes;
                    struct rs_nccl_route route;
                } v2;
                struct rs_nccl_route route_v3;
            };
        };
        struct rs_nccl_p2p p2p;
    };
};

struct rs_nccl_call {
    const char *function;
    size_t count;
    const char *datatype;
    int root;
    void *stream;
    bool is_captured;
};

/* Versions 4 to 6. Version 4 has only the first byte of `type`. */
struct rs_nccl_event_v4 {
    union {
        uint8_t short_type;
        uint64_t type;
    };
    void *parent;
    int rank;
    union {
        struct {
            struct rs_nccl_collective collective;
            struct rs_nccl_route route; /* not for RS_NCCL_COPY_ENGINE */
        };
        struct rs_nccl_p2p p2p;
        struct rs_nccl_call call;
        struct {
            uint8_t number;
            uint64_t start_ns; /* on the GPU's clock */
        } channel;
    };
};

/* ncclProfiler_vN_t. The arguments of `init` differ between versions. */
struct rs_nccl_plugin {
    const char *name;
    void (*init)(void);
    int (*start_event)(void *context, void **handle, const void *event);
    int (*stop_event)(void *handle);
    int (*record_state)(void *handle, int state, const uint64_t *arguments);
    int (*finalize)(void *context);
};

#endif
