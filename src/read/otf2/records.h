/* read/otf2/records.h: what the child process that runs libotf2 sends to the reader.
 *
 * In OTF2's terms, a location is a thread, a device's stream or a source of metrics. A location
 * group is a process or a device, and a region is a function or a range. */
#ifndef RS_READ_OTF2_RECORDS_H
#define RS_READ_OTF2_RECORDS_H

#include "base/child.h"
#include "base/libotf2.h"

enum rs_otf2_defines {
    RS_OTF2_CLOCK,
    RS_OTF2_STRING,
    RS_OTF2_NODE,
    RS_OTF2_LOCATION_GROUP,
    RS_OTF2_LOCATION,
    RS_OTF2_REGION,
    RS_OTF2_CONTEXT,
    RS_OTF2_MPI_LOCATIONS, /* a location for each rank; its id is 0 */
    RS_OTF2_MPI_GROUP,
    RS_OTF2_COMM,
    RS_OTF2_WINDOW,
    RS_OTF2_METRIC_MEMBER,
    RS_OTF2_METRIC,
    RS_OTF2_DEFINITIONS_END, /* an outcome follows */
};

/* Names are ids of strings. */
struct rs_otf2_definition {
    enum rs_otf2_defines defines;
    uint32_t name;
    uint64_t id;
    /* `size` bytes follow the record: a string's text, or a list. */
    size_t size;
    union {
        const char *text;
        const uint64_t *members;
        const uint32_t *metric_members;
    };
    union {
        struct {
            uint64_t ticks_per_second, first_ticks, wall_ns;
        } clock;
        struct {
            uint32_t class_name, parent;
        } node;
        struct {
            uint32_t node, creator;
            bool is_device;
        } location_group;
        struct {
            uint32_t group;
            OTF2_LocationType type;
        } location;
        struct {
            uint32_t description;
            OTF2_RegionRole role;
            OTF2_Paradigm paradigm;
        } region;
        struct {
            uint32_t region;
        } context;
        struct {
            bool is_self, has_world_ranks; /* the second: events need no translation */
            const char *ranks;             /* set by the reader, as in rs_group */
        } group;
        struct {
            uint32_t group, remote_group;
        } comm;
        struct {
            uint32_t comm;
        } window;
        struct {
            double scale;
        } metric_member;
        struct {
            uint32_t instance_of;
        } metric;
    };
};

enum rs_otf2_happens {
    RS_OTF2_ENTER,
    RS_OTF2_LEAVE,
    RS_OTF2_ENTER_CONTEXT,
    RS_OTF2_LEAVE_CONTEXT,
    RS_OTF2_PAUSE,      /* of the measurement */
    RS_OTF2_VALUE,      /* of the metric `subject`; a struct rs_otf2_value follows */
    RS_OTF2_EVENTS_END, /* of one location; an outcome follows */

    /* A struct rs_otf2_transfer follows each of these. */
    RS_OTF2_SEND,
    RS_OTF2_RECEIVE,
    RS_OTF2_COLLECTIVE,
    RS_OTF2_POST, /* of a receive or a collective, of which only the request is known yet */
    RS_OTF2_SEND_DONE,
    RS_OTF2_CANCEL,
    RS_OTF2_PUT,
    RS_OTF2_GET,
    RS_OTF2_ACCESS_DONE,
};

struct rs_otf2_event {
    uint64_t ticks;
    enum rs_otf2_happens happens;
    uint32_t subject; /* the id of a region, context, metric, communicator or window */
};

struct rs_otf2_value {
    uint64_t position; /* among the metric's members */
    double value;
};

struct rs_otf2_transfer {
    uint64_t request, sent_bytes, received_bytes;
    uint32_t peer, tag; /* the peer or root is a rank of the communicator */
    OTF2_CollectiveOp op;
    bool has_request;
};

/* `size` bytes of a message follow it. */
struct rs_otf2_outcome {
    enum rs_status status;
    uint32_t size;
};

/* The context is the anchor file's path. */
rs_child_work rs_otf2_decode_definitions;

struct rs_otf2_order {
    const char *anchor_path;
    const uint64_t *locations;
    size_t count;
    bool wants_metrics;
};

/* The context is an order. Each location gets its events and an end. */
rs_child_work rs_otf2_decode_events;

/* Takes the outcome that follows an end. */
enum rs_status rs_otf2_take_outcome(struct rs_child *child, struct rs_error *error);

#endif
