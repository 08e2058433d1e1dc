/* model/facet_layout.h: how a facet describes its rows.
 *
 * In a row, a uint32_t is a string id unless it says otherwise. An int64_t may be RS_UNKNOWN, an
 * int32_t RS_NONE. A new facet is a struct and a line in a list of the form
 * X(row type, the rank's field, the row's strings, events and times). */
#ifndef RS_MODEL_FACET_LAYOUT_H
#define RS_MODEL_FACET_LAYOUT_H

#include "model/events.h"

enum {
    RS_NONE = -1
};

enum rs_field_role {
    RS_FIELD_END,
    RS_FIELD_STRING,
    RS_FIELD_EVENT,
    RS_FIELD_TRACK,
    RS_FIELD_TIME
};

/* Which fields of a facet's rows must change when parts are joined, shifted or thinned. */
struct rs_facet_layout {
    size_t vec_offset, row_size;
    struct rs_facet_field {
        enum rs_field_role role;
        size_t offset;
    } fields[10];
};

#define RS_STRING_FIELD(type, field)                  \
    {                                                 \
        RS_FIELD_STRING, offsetof(struct type, field) \
    }
#define RS_EVENT_FIELD(type, field)                  \
    {                                                \
        RS_FIELD_EVENT, offsetof(struct type, field) \
    }
#define RS_TRACK_FIELD(type, field)                  \
    {                                                \
        RS_FIELD_TRACK, offsetof(struct type, field) \
    }
#define RS_TIME_FIELD(type, field)                  \
    {                                               \
        RS_FIELD_TIME, offsetof(struct type, field) \
    }

/* Ends in a layout whose row_size is 0. */
const struct rs_facet_layout *rs_facet_layouts(void);

#endif
