/* read/xla/hlo.h: what a profile says of the operations of its compiled programs. */
#ifndef RS_READ_XLA_HLO_H
#define RS_READ_XLA_HLO_H

#include "base/protobuf.h"
#include "base/tuples.h"
#include "read/xla/roles.h"

enum {
    RS_HLO_DEVICES_MAX = 1 << 17
};

/* How an instruction lists the devices that take part in a collective. */
enum rs_hlo_grouping {
    RS_HLO_UNKNOWN_GROUPS,
    RS_HLO_ALL_DEVICES,
    RS_HLO_LISTED,     /* a CollectiveDeviceListProto */
    RS_HLO_LISTED_OLD, /* in the instruction itself */
    RS_HLO_IOTA,
    RS_HLO_MESH,
    RS_HLO_PAIRS, /* of a permutation, in the instruction itself */
};

struct rs_hlo_op {
    struct rs_xla_role role;
    const char *dtype; /* a static string, or NULL */
    int64_t flops;     /* of its matrix products and convolutions; 0 if there are none */
    int64_t in_bytes, out_bytes;
    bool is_convolution;
    int64_t loop_flops, loop_bytes; /* of a fused loop over elements, as a TPU states them; or 0 */
    struct rs_bytes factors[2];     /* the shapes of its largest product's operands, if known */
    uint32_t shapes, types;         /* those as string ids, once an event has needed them */

    enum rs_hlo_grouping grouping;
    struct rs_bytes groups;
    int32_t group_size, device_count; /* from its text, where there is no program */
    size_t program;                   /* a position plus one, or 0 */
};

#define RS_HLO_OP_UNKNOWN                        \
    ((struct rs_hlo_op){{RS_KIND_KERNEL},        \
                        .in_bytes = RS_UNKNOWN,  \
                        .out_bytes = RS_UNKNOWN, \
                        .groups = {"", 0},       \
                        .group_size = RS_NONE,   \
                        .device_count = RS_NONE})

struct rs_hlo_program {
    struct rs_bytes module;
    bool is_decoded;
    /* The id of the device at each position that replica groups can name. */
    RS_VEC(int64_t) devices;
};

/* A zeroed one is empty. It borrows the profile's bytes. */
struct rs_hlo {
    RS_VEC(struct rs_hlo_program) programs;
    RS_VEC(struct rs_hlo_op) ops;
    struct rs_strings names;
    struct rs_tuples program_positions; /* (id): a position plus one */
    struct rs_tuples op_positions;      /* (program, name): a position plus one */
    bool failed;
};

/* program.c */

/* Notes an HloProto. Its instructions are decoded when one is first asked for. */
void rs_hlo_add_program(struct rs_hlo *hlo, int64_t id, struct rs_bytes proto);

/* The position of an instruction in `ops` plus one; 0 if its program is not in the profile. */
size_t rs_hlo_find(struct rs_hlo *hlo, int64_t program_id, struct rs_bytes name);

/* False if memory ran out at any point. */
bool rs_hlo_free(struct rs_hlo *hlo);

/* shapes.c */

struct rs_hlo_type {
    const char *short_name, *name; /* as XLA and as NumPy spell it */
    int bits;
};

/* Of a ShapeProto; of a tuple, that of its first part. NULL if it holds no numbers. */
const struct rs_hlo_type *rs_hlo_shape_type(struct rs_bytes shape);

/* Of all parts of a tuple. Unknown if it makes no sense. */
int64_t rs_hlo_shape_bytes(struct rs_bytes shape);

/* These two are of a tuple's first part. */
struct rs_bytes rs_hlo_first_array(struct rs_bytes shape);
int64_t rs_hlo_shape_elements(struct rs_bytes shape);
int64_t rs_hlo_shape_size(struct rs_bytes shape, int64_t dimension);

/* From an instruction as a TPU's profile spells it: `%x = f32[8] all-reduce(f32[8] %y), ...`. */
void rs_hlo_parse_text(struct rs_bytes text, struct rs_hlo_op *op);

/* groups.c */

typedef RS_VEC(int64_t) rs_hlo_positions;

/* The positions in the group of the device at `position`, out of `count`; none if it cannot be
 * told. For a permutation: its target and its source, either of which may be RS_NONE. */
void rs_hlo_group(const struct rs_hlo_op *op, int64_t position, int64_t count,
                  rs_hlo_positions *members);

#endif
