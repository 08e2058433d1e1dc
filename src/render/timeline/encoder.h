/* render/timeline/encoder.h: what a timeline's format is told. Private to this folder. */
#ifndef RS_RENDER_TIMELINE_ENCODER_H
#define RS_RENDER_TIMELINE_ENCODER_H

#include "base/output.h"
#include "base/sort.h"
#include "render/timeline/timeline.h"

/* A key of `flows` is (event, id, enum rs_flow_role). */
enum rs_flow_role {
    RS_FLOW_LAUNCHES,
    RS_FLOW_IS_LAUNCHED,
    RS_FLOW_SENDS,
    RS_FLOW_RECEIVES
};

struct rs_slice {
    uint32_t event;
    int64_t start_ns, end_ns;     /* from the origin */
    int64_t row;                  /* file-wide, from 1 */
    const struct rs_comm *comm;   /* or NULL */
    const struct rs_phase *phase; /* or NULL */
    const struct rs_key *flows;
    size_t flow_count;
};

struct rs_encoding {
    struct rs_output *out;
    int64_t origin_ns;
    const struct rs_timeline_rank *view;
    int64_t rank_row, last_row;

    /* For the encoder's own use. */
    RS_VEC(char) scratch;
    RS_VEC(bool) is_defined;
    bool has_events;
};

/* Rows come in order. On one row, slices nest, and begin and end in order of time. */
struct rs_encoder {
    void (*begin)(struct rs_encoding *encoding);
    void (*begin_rank)(struct rs_encoding *encoding);
    void (*add_row)(struct rs_encoding *encoding, int64_t row, const char *name, int64_t order,
                    bool holds_samples);
    void (*begin_slice)(struct rs_encoding *encoding, const struct rs_slice *slice);
    void (*end_slice)(struct rs_encoding *encoding, const struct rs_slice *slice); /* optional */
    void (*add_sample)(struct rs_encoding *encoding, int64_t row, const char *name, int64_t time_ns,
                       double value);
    void (*end)(struct rs_encoding *encoding); /* optional */
};

extern const struct rs_encoder rs_perfetto_encoder, rs_chrome_encoder;

/* The category of each kind, as the Chrome reader knows it. */
const char *rs_timeline_category(enum rs_kind kind);

#endif
