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
    void *state;
};

/* Rows come in order. On one row, slices nest, and begin and end in order of time. */
struct rs_encoder {
    /* Optional, for a format of several files: they take the place of `out`, `begin` and `end`. */
    enum rs_status (*open)(struct rs_encoding *encoding, const char *path, struct rs_error *error);
    enum rs_status (*close)(struct rs_encoding *encoding, enum rs_status status,
                            struct rs_error *error);

    void (*begin)(struct rs_encoding *encoding);
    void (*begin_rank)(struct rs_encoding *encoding);
    void (*add_row)(struct rs_encoding *encoding, int64_t row, const char *name, int64_t order,
                    bool holds_samples);
    void (*begin_slice)(struct rs_encoding *encoding, const struct rs_slice *slice);
    void (*end_slice)(struct rs_encoding *encoding, const struct rs_slice *slice); /* optional */
    void (*add_sample)(struct rs_encoding *encoding, int64_t row, const char *name, int64_t time_ns,
                       double value);
    void (*end)(struct rs_encoding *encoding); /* optional */
    bool lacks_launches;
};

extern const struct rs_encoder rs_perfetto_encoder, rs_chrome_encoder, rs_otf2_encoder;

#endif
