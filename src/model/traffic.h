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

/* The direction of a copy event. */
struct rs_copy {
    uint32_t event; /* an event's index */
    struct rs_endpoint source, target;
};

enum rs_traffic {
    RS_TRAFFIC_EXPLICIT,
    RS_TRAFFIC_UNIFIED,
    RS_TRAFFIC_ZERO_COPY,
    RS_TRAFFIC_P2P,
    RS_TRAFFIC_COLLECTIVE,
};

/* Traffic that the input states as a sum. */
struct rs_link {
    enum rs_traffic traffic;
    struct rs_endpoint source, target;
    int64_t bytes, count, total_ns;
    bool estimated;
    uint32_t transport; /* HCCS, RDMA, PCIe and the like */
};

/* One rank's collectives of one op, root and list of members, which the input states as a sum. It
 * comes with RS_FACET_LINKS. */
struct rs_collective_total {
    enum rs_op op;
    uint32_t members; /* as in rs_group */
    int32_t root;
    int64_t calls, in_bytes, total_ns;
    bool is_in_links; /* its arguments named each peer's share, so the links hold those bytes */
};

#define RS_TRAFFIC_FACETS(X)                               \
    X(rs_copy, copies, RS_EVENT_FIELD(rs_copy, event))     \
    X(rs_link, links, RS_STRING_FIELD(rs_link, transport)) \
    X(rs_collective_total, collective_totals, RS_STRING_FIELD(rs_collective_total, members))

#endif
