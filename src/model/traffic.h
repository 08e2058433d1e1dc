/* model/traffic.h: the facets of who sent how much to whom. */
#ifndef RS_MODEL_TRAFFIC_H
#define RS_MODEL_TRAFFIC_H

#include "model/comms.h"

enum rs_place {
    RS_PLACE_UNKNOWN,
    RS_PLACE_HOST,
    RS_PLACE_DEVICE,
    RS_PLACE_RANK
};

struct rs_endpoint {
    enum rs_place place;
    int32_t number;
};

enum rs_traffic {
    RS_TRAFFIC_EXPLICIT,
    RS_TRAFFIC_UNIFIED,
    RS_TRAFFIC_ZERO_COPY,
    RS_TRAFFIC_P2P,
    RS_TRAFFIC_COLLECTIVE,
};

/* The host's side of a copy. Pageable memory makes it slower, and holds up its caller. */
enum rs_paging {
    RS_PAGING_UNKNOWN,
    RS_PAGING_NONE, /* pinned, or not the host's */
    RS_PAGING_PAGEABLE
};

/* The direction of a copy event. */
struct rs_copy {
    uint32_t event; /* an event's index */
    struct rs_endpoint source, target;
    enum rs_traffic traffic; /* explicit or unified */
    enum rs_paging paging;
};

/* Traffic that the input states as a sum, in one part only. The host and devices are those of the
 * part's host. Sums take the place of single events: a rank's copies count only if it has no link
 * of their kind, and its comms only if it has no p2p or collective link and no collective total. */
struct rs_link {
    enum rs_traffic traffic;
    struct rs_endpoint source, target;
    int64_t bytes, count, total_ns;
    bool estimated;
    uint32_t transport; /* HCCS, RDMA, PCIe and the like */
    bool has_step;      /* all of it belongs to `step`, so choosing steps can keep it */
    int32_t step;
};

/* The facets below come with RS_FACET_LINKS. */

enum rs_algorithm {
    RS_ALGORITHM_UNKNOWN,
    RS_ALGORITHM_RING,
    RS_ALGORITHM_TREE,
    RS_ALGORITHM_OTHER, /* one whose route we cannot follow, such as NVLS */
};

/* One rank's collectives of one op, root and list of members, which the input states as a sum. */
struct rs_collective_total {
    enum rs_op op;
    uint32_t members; /* as in rs_group */
    int32_t root;     /* a global rank */
    /* The bytes are this rank's input: its own piece in an all-gather or gather, and the whole
     * buffer otherwise. Every member of a broadcast states the buffer. */
    int64_t calls, in_bytes, total_ns;
    bool is_in_links; /* its arguments named each peer's share, so the links hold those bytes */

    /* Where the input states a route. Zeros give a ring in the order of the members. */
    uint32_t group; /* as in rs_route */
    enum rs_algorithm algorithm;
    int32_t first_channel, channel_count; /* a count of 0 stands for all of the group's */
};

enum {
    RS_ROUTE_PEERS = 4
};

/* Whom this rank sends to on one channel of a group. */
struct rs_route {
    uint32_t group;              /* any name that tells apart the groups of this rank */
    enum rs_algorithm algorithm; /* ring or tree */
    int32_t channel;
    /* Global ranks, or RS_NONE: the next in a ring; the parent and children in a tree. */
    int32_t peers[RS_ROUTE_PEERS];
};

/* Says that a rank is one GPU, in inputs that are about GPUs more than processes. Any part may
 * state any rank's. If all are on one host, the matrix calls ranks by their GPUs. */
struct rs_seat {
    int32_t rank;
    int32_t device; /* RS_NONE if the input does not say */
    uint32_t host;
};

enum rs_remote_memory {
    RS_MEMORY_PEER,  /* another GPU's, whichever it was */
    RS_MEMORY_SYSTEM /* the host's */
};

/* A GPU's loads or stores outside its own memory. Those to system memory are zero-copy traffic of
 * the matrix, and need no link. Those to a known peer need a link as well. */
struct rs_remote_access {
    int32_t device;
    enum rs_remote_memory memory;
    bool is_write;
    int64_t bytes, count;
    bool estimated;
};

#define RS_TRAFFIC_FACETS(X)                                                                 \
    X(rs_copy, copies, RS_EVENT_FIELD(rs_copy, event))                                       \
    X(rs_link, links, RS_STRING_FIELD(rs_link, transport))                                   \
    X(rs_collective_total, collective_totals, RS_STRING_FIELD(rs_collective_total, members), \
      RS_STRING_FIELD(rs_collective_total, group))                                           \
    X(rs_route, routes, RS_STRING_FIELD(rs_route, group))                                    \
    X(rs_seat, seats, RS_STRING_FIELD(rs_seat, host))                                        \
    X(rs_remote_access, remote_accesses, {RS_FIELD_END})

#endif
