/* analyze/matrix/partials.h: what each rank adds to the matrix. */
#ifndef RS_ANALYZE_MATRIX_PARTIALS_H
#define RS_ANALYZE_MATRIX_PARTIALS_H

#include "analyze/analysis.h"

enum rs_matrix_partial {
    RS_MATRIX_CELLS,
    RS_MATRIX_EXCHANGES,
    RS_MATRIX_ACCESSES,
    RS_MATRIX_SEATS,
    RS_MATRIX_REMARKS,
};

extern const struct rs_schema rs_matrix_cells, rs_matrix_exchanges, rs_matrix_accesses,
    rs_matrix_seats, rs_matrix_remarks;

/* The columns of a cell. Its host and devices are those of HOST or, where no host is stated, of the
 * rank OWNER. TIMED_BYTES are those whose time is known. */
enum {
    RS_CELL_HOST,
    RS_CELL_OWNER,
    RS_CELL_KIND,
    RS_CELL_SOURCE,
    RS_CELL_TARGET,
    RS_CELL_TRANSPORT,
    RS_CELL_BYTES,
    RS_CELL_COUNT,
    RS_CELL_TIMED_BYTES,
    RS_CELL_TIME,
    RS_CELL_ESTIMATED,
};

/* An exchange is a rank's bytes, cut into a piece for each member of a group. It stays one row
 * until we know how many cells it would make. */
enum {
    RS_EXCHANGE_MEMBERS,
    RS_EXCHANGE_RANK,
    RS_EXCHANGE_BYTES,
    RS_EXCHANGE_COUNT,
};

/* Accesses start with HOST and OWNER, as cells do. A way is twice the rs_remote_memory, plus one
 * for writes. */
enum {
    RS_ACCESS_DEVICE = RS_CELL_OWNER + 1,
    RS_ACCESS_WAY,
    RS_ACCESS_BYTES,
    RS_ACCESS_COUNT,
    RS_ACCESS_ESTIMATED,
    RS_ACCESS_WAYS = 4
};

enum {
    RS_SEAT_RANK,
    RS_SEAT_DEVICE,
    RS_SEAT_HOST
};

/* A remark is one of these and a number of calls. */
enum rs_matrix_remark {
    RS_REMARK_STATED_ROUTE,
    RS_REMARK_ASSUMED_RING,
    RS_REMARK_EQUAL_PIECES,
    RS_REMARK_ASSUMED_WORLD,
    RS_REMARK_NO_GROUP,
    RS_REMARK_NO_MODEL,
    RS_REMARK_NO_OP,
    RS_REMARK_NO_SIZE,
};

/* An end as one number, so that rank2 sorts before rank10. */
static inline int64_t rs_endpoint_pack(struct rs_endpoint end)
{
    if (end.place == RS_PLACE_HOST)
        end.number = 0;
    return end.place == RS_PLACE_UNKNOWN || end.number < 0 ? RS_UNKNOWN
                                                           : (int64_t)end.place << 32 | end.number;
}

static inline struct rs_endpoint rs_endpoint_unpack(int64_t packed)
{
    return packed == RS_UNKNOWN ? (struct rs_endpoint){RS_PLACE_UNKNOWN, RS_NONE}
                                : (struct rs_endpoint){(enum rs_place)(packed >> 32 & 3),
                                                       (int32_t)(packed & INT32_MAX)};
}

extern const struct rs_option rs_matrix_options[];

/* What the settings ask for. */
struct rs_matrix_choice {
    unsigned kinds, ops; /* a bit for each rs_traffic and rs_op */
    bool has_ops, by_host, counts;
    const char *scale; /* NULL if the data should decide */
};

/* Ends in NULL. */
extern const char *const rs_traffic_names[];

enum rs_status rs_matrix_choose(const struct rs_settings *settings, struct rs_error *error,
                                struct rs_matrix_choice *choice);

enum rs_status rs_matrix_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                             struct rs_error *error);

#endif
