/* read/xla/program.c: decodes the compiled programs that a profile carries, for the size and
 * devices of each collective and the FLOPs of each product. */
#include "base/json/value.h"
#include "read/xla/hlo.h"

/* The numbers of the fields of hlo.proto and xla_data.proto. */
enum {
    PROTO_MODULE = 1,
    MODULE_COMPUTATIONS = 3,
    MODULE_ASSIGNMENT = 15,
    ASSIGNMENT_REPLICAS = 1,
    ASSIGNMENT_PARTITIONS = 2,
    ASSIGNMENT_DEVICES = 3,
    DEVICES_IDS = 1,
    COMPUTATION_INSTRUCTIONS = 2,
    COMPUTATION_ID = 5,
    NAME = 1,
    OPCODE = 2,
    SHAPE = 3,
    WINDOW = 15,
    CONVOLUTION_DIMENSIONS = 16,
    CHANNEL = 26,
    TARGET = 28,
    DOT_DIMENSIONS = 30,
    ID = 35,
    OPERANDS = 36,
    CALLED = 38,
    CONFIGURATION = 43,
    IS_HOST_TRANSFER = 47,
    OLD_GROUPS = 49,
    HAS_GLOBAL_IDS = 71,
    LISTED_GROUPS = 87,
    IOTA_GROUPS = 92,
    MESH_GROUPS = 93,
    LISTED_GROUPS_IOTA = 2,
    DOT_LEFT_CONTRACTED = 1,
    KERNEL_OUTPUT_FEATURES = 4,
    WINDOW_DIMENSIONS = 1,
    BASE_DILATION = 6,
};

struct instruction {
    struct rs_bytes shape;
    size_t op; /* a position plus one */
};

struct decoding {
    struct rs_hlo *hlo;
    size_t program;
    RS_VEC(struct instruction) instructions;
    RS_VEC(struct rs_hlo_op) computations; /* what the instructions of each add up to */
    struct rs_tuples instruction_positions, computation_positions; /* (id): plus one */
};

/* ---- Operands ---- */

static struct instruction instruction_of(const struct decoding *decoding, int64_t id)
{
    int64_t position = rs_tuples_get(&decoding->instruction_positions, RS_TUPLE(id));

    return position ? decoding->instructions.items[position - 1] : (struct instruction){{"", 0}};
}

static struct instruction operand(const struct decoding *decoding, struct rs_bytes message,
                                  size_t index)
{
    int64_t ids[2];

    return rs_proto_get_numbers(message, OPERANDS, ids, RS_COUNT(ids)) > index
               ? instruction_of(decoding, ids[index])
               : (struct instruction){{"", 0}};
}

static const char *dtype_of(struct rs_bytes shape)
{
    const struct rs_hlo_type *type = rs_hlo_shape_type(shape);

    return type ? type->name : NULL;
}

/* ---- FLOPs ---- */

static int64_t dot_flops(struct rs_bytes message, struct rs_bytes left, struct rs_bytes result)
{
    struct rs_proto_numbers contracted =
        rs_proto_numbers_of(rs_proto_get(message, DOT_DIMENSIONS).bytes, DOT_LEFT_CONTRACTED);
    int64_t flops = rs_multiply(2, rs_hlo_shape_elements(result));

    for (int64_t dimension; rs_proto_next_number(&contracted, &dimension);)
        flops = rs_multiply(flops, rs_hlo_shape_size(left, dimension));
    return flops;
}

/* A call of cuBLAS has its dimensions in JSON. */
static int64_t gemm_flops(struct rs_bytes message, struct rs_bytes left, struct rs_bytes result)
{
    struct rs_bytes list = rs_bytes_trim(rs_bytes_after(rs_proto_get(message, CONFIGURATION).bytes,
                                                        "\"lhs_contracting_dimensions\":"));
    struct rs_json_cursor contracted = rs_json_enter_text(list);
    int64_t flops = list.size ? rs_multiply(2, rs_hlo_shape_elements(result)) : RS_UNKNOWN;

    for (struct rs_json_value dimension; rs_json_next_item(&contracted, &dimension);)
        flops = rs_multiply(flops, rs_hlo_shape_size(left, rs_json_int(dimension)));
    return flops;
}

/* Each output of the forward pass takes one filter. Either backward pass costs the same. */
static int64_t convolution_flops(struct rs_bytes message, struct rs_bytes output,
                                 struct rs_bytes filters)
{
    struct rs_bytes dimensions = rs_proto_get(message, CONVOLUTION_DIMENSIONS).bytes;
    struct rs_proto window = rs_proto_enter(rs_proto_get(message, WINDOW).bytes);
    int64_t count =
        rs_hlo_shape_size(filters, rs_proto_get(dimensions, KERNEL_OUTPUT_FEATURES).value);
    int64_t elements = rs_hlo_shape_elements(filters);

    /* With holes in its input, only some of a filter is multiplied. */
    for (struct rs_proto_field field; rs_proto_next_of(&window, WINDOW_DIMENSIONS, &field);)
        if (rs_proto_get(field.bytes, BASE_DILATION).value > 1)
            return RS_UNKNOWN;
    return count > 0 && elements > 0
               ? rs_multiply(rs_multiply(2, rs_hlo_shape_elements(output)), elements / count)
               : RS_UNKNOWN;
}

static void take_flops(const struct decoding *decoding, struct rs_bytes message,
                       struct rs_bytes opcode, struct rs_bytes result, struct rs_hlo_op *op)
{
    struct rs_bytes what =
        rs_bytes_is(opcode, "custom-call") ? rs_proto_get(message, TARGET).bytes : opcode;
    bool is_gemm =
        rs_bytes_is(what, "__cublas$gemm") || rs_bytes_starts(what, "__cublas$lt$matmul");

    op->is_convolution = rs_bytes_is(what, "convolution") || rs_bytes_starts(what, "__cudnn$conv");
    if (!is_gemm && !op->is_convolution && !rs_bytes_is(what, "dot"))
        return;

    struct rs_bytes first = operand(decoding, message, 0).shape;
    struct rs_bytes second = operand(decoding, message, 1).shape;
    op->dtype = dtype_of(first);
    op->factors[0] = first;
    op->factors[1] = second;
    op->in_bytes = rs_add(rs_hlo_shape_bytes(first), rs_hlo_shape_bytes(second));
    /* A library's result is a tuple that ends in its workspace. */
    op->out_bytes = rs_hlo_shape_bytes(rs_hlo_first_array(result));
    if (!op->is_convolution)
        op->flops = (is_gemm ? gemm_flops : dot_flops)(message, first, result);
    else if (rs_bytes_ends(what, "BackwardInput"))
        op->flops = convolution_flops(message, first, second);
    else if (rs_bytes_ends(what, "BackwardFilter"))
        op->flops = convolution_flops(message, second, result);
    else
        op->flops = convolution_flops(message, result, second);
}

/* ---- Collectives ---- */

static void take_groups(struct rs_bytes message, struct rs_hlo_op *op)
{
    struct rs_bytes listed = rs_proto_get(message, LISTED_GROUPS).bytes;
    const struct {
        enum rs_hlo_grouping grouping;
        struct rs_bytes groups;
    } ways[] = {
        {RS_HLO_MESH, rs_proto_get(message, MESH_GROUPS).bytes},
        {RS_HLO_IOTA, rs_proto_get(message, IOTA_GROUPS).bytes},
        {RS_HLO_IOTA, rs_proto_get(listed, LISTED_GROUPS_IOTA).bytes},
        {RS_HLO_LISTED, listed},
        {RS_HLO_LISTED_OLD,
         {message.data, rs_proto_get(message, OLD_GROUPS).number ? message.size : 0}},
    };
    /* These name replicas, and take in every partition of each. */
    bool spans_partitions = op->role.op != RS_OP_ALL_TO_ALL && op->role.op != RS_OP_BROADCAST &&
                            rs_proto_get(message, CHANNEL).value > 0 &&
                            !rs_proto_get(message, HAS_GLOBAL_IDS).value;

    op->grouping = RS_HLO_ALL_DEVICES;
    for (size_t i = RS_COUNT(ways); i-- > 0 && !spans_partitions;) {
        if (ways[i].groups.size > 0) {
            op->grouping = ways[i].grouping;
            op->groups = ways[i].groups;
        }
    }
    if (rs_op_is_p2p(op->role.op)) {
        op->grouping = op->role.op == RS_OP_SEND_RECV ? RS_HLO_PAIRS : RS_HLO_UNKNOWN_GROUPS;
        op->groups = message;
    }
}

static void take_collective(const struct decoding *decoding, struct rs_bytes message,
                            struct rs_bytes result, struct rs_hlo_op *op)
{
    struct rs_proto_numbers operands = rs_proto_numbers_of(message, OPERANDS);

    for (int64_t id; rs_proto_next_number(&operands, &id);)
        op->in_bytes = rs_add(op->in_bytes, rs_hlo_shape_bytes(instruction_of(decoding, id).shape));
    op->dtype = dtype_of(operand(decoding, message, 0).shape);
    /* The result of a first half is a tuple that holds its input too. */
    op->out_bytes = op->role.only_starts ? RS_UNKNOWN : rs_hlo_shape_bytes(result);
    take_groups(message, op);
}

/* ---- Instructions ---- */

static void add_up(struct rs_hlo_op *sum, const struct rs_hlo_op *op)
{
    int64_t flops = sum->flops < 0 || op->flops < 0 ? RS_UNKNOWN : rs_add(sum->flops, op->flops);
    bool is_convolution = sum->is_convolution || op->is_convolution;

    if (sum->role.kind != RS_KIND_COMM_KERNEL &&
        (op->role.kind == RS_KIND_COMM_KERNEL || op->flops > sum->flops))
        *sum = *op;
    sum->flops = flops;
    sum->is_convolution = is_convolution;
}

/* A fusion is what it holds. One that both multiplies and communicates counts as computing. */
static struct rs_hlo_op wrapped_by(const struct decoding *decoding, struct rs_bytes message)
{
    int64_t id = RS_UNKNOWN;

    rs_proto_get_numbers(message, CALLED, &id, 1);

    int64_t position = rs_tuples_get(&decoding->computation_positions, RS_TUPLE(id));
    struct rs_hlo_op op = position ? decoding->computations.items[position - 1] : RS_HLO_OP_UNKNOWN;
    if (op.flops != 0)
        op.role = (struct rs_xla_role){RS_KIND_KERNEL};
    return op;
}

static struct rs_hlo_op describe(const struct decoding *decoding, struct rs_bytes message,
                                 struct rs_bytes name, struct rs_bytes result)
{
    struct rs_bytes opcode = rs_proto_get(message, OPCODE).bytes;
    struct rs_hlo_op op = RS_HLO_OP_UNKNOWN;

    if (rs_bytes_is(opcode, "fusion") || rs_bytes_is(opcode, "async-start")) {
        op = wrapped_by(decoding, message);
        op.role.only_starts = !rs_bytes_is(opcode, "fusion");
        return op;
    }

    size_t start = rs_bytes_ends(opcode, "-done") ? operand(decoding, message, 0).op : 0;
    if (start && decoding->hlo->ops.items[start - 1].role.kind == RS_KIND_COMM_KERNEL) {
        op = decoding->hlo->ops.items[start - 1];
        op.role.only_starts = false;
        op.out_bytes = rs_hlo_shape_bytes(result);
        return op;
    }
    op.role = rs_xla_role(opcode, name);
    if (op.role.kind != RS_KIND_COMM_KERNEL)
        take_flops(decoding, message, opcode, result, &op);
    else if (rs_proto_get(message, IS_HOST_TRANSFER).value)
        op.role = (struct rs_xla_role){RS_KIND_COPY, .only_starts = op.role.only_starts};
    else
        take_collective(decoding, message, result, &op);
    return op;
}

static void take_instruction(struct decoding *decoding, struct rs_bytes message,
                             struct rs_hlo_op *sum)
{
    struct rs_hlo *hlo = decoding->hlo;
    struct rs_bytes name = rs_proto_get(message, NAME).bytes;
    struct instruction instruction = {rs_proto_get(message, SHAPE).bytes};
    struct rs_hlo_op op = describe(decoding, message, name, instruction.shape);

    op.program = decoding->program;
    if ((op.role.kind != RS_KIND_KERNEL || op.flops != 0) && RS_PUSH(&hlo->ops, op)) {
        instruction.op = hlo->ops.count;
        *rs_tuples_at(&hlo->op_positions,
                      RS_TUPLE((int64_t)op.program, rs_strings_intern(&hlo->names, name))) =
            (int64_t)instruction.op;
        add_up(sum, &op);
    }
    if (RS_PUSH(&decoding->instructions, instruction))
        *rs_tuples_at(&decoding->instruction_positions, RS_TUPLE(rs_proto_get(message, ID).value)) =
            (int64_t)decoding->instructions.count;
}

/* A computation comes after those that it calls, and an instruction after its operands. */
static void decode(struct rs_hlo *hlo, size_t program)
{
    struct decoding decoding = {hlo, program};
    struct rs_proto computations = rs_proto_enter(hlo->programs.items[program - 1].module);

    for (struct rs_proto_field computation;
         rs_proto_next_of(&computations, MODULE_COMPUTATIONS, &computation);) {
        struct rs_proto instructions = rs_proto_enter(computation.bytes);
        struct rs_hlo_op sum = RS_HLO_OP_UNKNOWN;

        for (struct rs_proto_field field;
             rs_proto_next_of(&instructions, COMPUTATION_INSTRUCTIONS, &field);)
            take_instruction(&decoding, field.bytes, &sum);
        if (RS_PUSH(&decoding.computations, sum))
            *rs_tuples_at(&decoding.computation_positions,
                          RS_TUPLE(rs_proto_get(computation.bytes, COMPUTATION_ID).value)) =
                (int64_t)decoding.computations.count;
    }
    hlo->programs.items[program - 1].is_decoded = true;
    hlo->failed |= decoding.instructions.failed || decoding.computations.failed;
    hlo->failed |= !rs_tuples_free(&decoding.instruction_positions);
    hlo->failed |= !rs_tuples_free(&decoding.computation_positions);
    RS_VEC_FREE(&decoding.instructions);
    RS_VEC_FREE(&decoding.computations);
}

size_t rs_hlo_find(struct rs_hlo *hlo, int64_t program_id, struct rs_bytes name)
{
    int64_t program = rs_tuples_get(&hlo->program_positions, RS_TUPLE(program_id));

    if (!program)
        return 0;
    if (!hlo->programs.items[program - 1].is_decoded)
        decode(hlo, (size_t)program);

    /* The first of `ops` stands for all those that only compute. */
    int64_t op =
        rs_tuples_get(&hlo->op_positions, RS_TUPLE(program, rs_strings_intern(&hlo->names, name)));
    return op ? (size_t)op : 1;
}

/* ---- Programs ---- */

/* The assignment lists each partition's replicas, and positions run the other way round. */
static void take_devices(struct rs_hlo_program *program)
{
    struct rs_bytes assignment = rs_proto_get(program->module, MODULE_ASSIGNMENT).bytes;
    struct rs_proto lists = rs_proto_enter(assignment);
    int64_t replicas = rs_proto_get(assignment, ASSIGNMENT_REPLICAS).value;
    int64_t partitions = rs_proto_get(assignment, ASSIGNMENT_PARTITIONS).value;
    int64_t count = rs_multiply(replicas, partitions), filled = 0, partition = 0;

    if (replicas < 1 || count < 1 || count > rs_min(RS_HLO_DEVICES_MAX, (int64_t)assignment.size) ||
        !RS_RESERVE(&program->devices, (size_t)count))
        return;
    for (struct rs_proto_field list;
         partition < partitions && rs_proto_next_of(&lists, ASSIGNMENT_DEVICES, &list);
         partition++) {
        struct rs_proto_numbers ids = rs_proto_numbers_of(list.bytes, DEVICES_IDS);

        for (int64_t replica = 0, id; replica < replicas && rs_proto_next_number(&ids, &id);
             filled++)
            program->devices.items[replica++ * partitions + partition] = id;
    }
    program->devices.count = filled == count ? (size_t)count : 0;
}

void rs_hlo_add_program(struct rs_hlo *hlo, int64_t id, struct rs_bytes proto)
{
    if ((hlo->ops.count == 0 && !RS_PUSH(&hlo->ops, RS_HLO_OP_UNKNOWN)) ||
        !RS_PUSH(&hlo->programs, (struct rs_hlo_program){rs_proto_get(proto, PROTO_MODULE).bytes}))
        return;
    take_devices(&hlo->programs.items[hlo->programs.count - 1]);
    *rs_tuples_at(&hlo->program_positions, RS_TUPLE(id)) = (int64_t)hlo->programs.count;
}

bool rs_hlo_free(struct rs_hlo *hlo)
{
    bool is_whole = !hlo->failed && !hlo->programs.failed && !hlo->ops.failed && !hlo->names.failed;

    for (size_t i = 0; i < hlo->programs.count; i++) {
        is_whole &= !hlo->programs.items[i].devices.failed;
        RS_VEC_FREE(&hlo->programs.items[i].devices);
    }
    is_whole &= rs_tuples_free(&hlo->program_positions);
    is_whole &= rs_tuples_free(&hlo->op_positions);
    RS_VEC_FREE(&hlo->programs);
    RS_VEC_FREE(&hlo->ops);
    rs_strings_free(&hlo->names);
    return is_whole;
}
