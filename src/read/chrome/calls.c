/* read/chrome/calls.c: what one event's name and arguments say about a communication. */
#include "read/chrome/part.h"
#include "read/names.h"

static int64_t elements_of(struct rs_json_value dims)
{
    struct rs_json_cursor cursor = rs_json_enter(dims);
    int64_t elements = dims.type == RS_JSON_ARRAY ? 1 : RS_UNKNOWN;

    for (struct rs_json_value dim; rs_json_next_item(&cursor, &dim);)
        elements = rs_multiply(elements, rs_json_int(dim));
    return elements >= 0 ? elements : RS_UNKNOWN;
}

/* The size of all input tensors of an annotation. */
static void take_inputs(struct rs_chrome_part *part, const struct rs_json_record *record,
                        struct rs_comm *comm)
{
    struct rs_json_cursor all_dims = rs_json_enter(rs_json_get(record, RS_CHROME_DIMS));
    struct rs_json_cursor types = rs_json_enter(rs_json_get(record, RS_CHROME_TYPES));
    struct rs_json_value dims, type;

    while (rs_json_next_item(&all_dims, &dims) && rs_json_next_item(&types, &type)) {
        int64_t bytes = rs_multiply(elements_of(dims), rs_dtype_bytes(rs_json_bytes(type)));

        if (bytes != RS_UNKNOWN && !comm->dtype)
            comm->dtype = rs_chrome_intern(part, type);
        comm->in_bytes = rs_add(comm->in_bytes, bytes);
    }
}

static void take_batch_types(struct rs_chrome_part *part, const struct rs_json_record *record,
                             struct rs_chrome_call *call)
{
    struct rs_json_cursor types = rs_json_enter(rs_json_get(record, RS_CHROME_TYPES));

    call->first_type = (uint32_t)part->batch_types.count;
    for (struct rs_json_value type; rs_json_next_item(&types, &type);)
        call->type_count += RS_PUSH(&part->batch_types, rs_chrome_intern(part, type));
}

/* NULL if memory has run out. */
static struct rs_chrome_meaning *meaning_of(struct rs_chrome_part *part, uint32_t text)
{
    while (part->meanings.count <= text)
        if (!RS_PUSH(&part->meanings, (struct rs_chrome_meaning){0}))
            return NULL;
    return &part->meanings.items[text];
}

static enum rs_op op_named(struct rs_chrome_part *part, struct rs_json_value name)
{
    struct rs_chrome_meaning *meaning = meaning_of(part, rs_chrome_intern(part, name));

    if (meaning && !meaning->knows_op) {
        meaning->knows_op = true;
        meaning->op = rs_bytes_is(rs_json_bytes(name), "other")
                          ? RS_OP_OTHER
                          : rs_op_from_name(rs_json_bytes(name));
    }
    return meaning ? meaning->op : RS_OP_UNKNOWN;
}

static int64_t message_bytes(struct rs_chrome_part *part, int64_t elements, uint32_t dtype)
{
    struct rs_chrome_meaning *meaning = elements < 0 ? NULL : meaning_of(part, dtype);

    if (meaning && !meaning->knows_bytes) {
        meaning->knows_bytes = true;
        meaning->element_bytes = rs_dtype_bytes(rs_strings_get(&part->rank->strings, dtype));
    }
    return meaning ? rs_multiply(elements, meaning->element_bytes) : RS_UNKNOWN;
}

/* The arguments that newer kernels share with record_param_comms. */
static void take_arguments(struct rs_chrome_part *part, const struct rs_json_record *record,
                           struct rs_chrome_call *call)
{
    struct rs_comm *comm = &call->comm;
    int64_t sequence = rs_chrome_int(record, RS_CHROME_SEQUENCE);

    comm->op = op_named(part, rs_json_get(record, RS_CHROME_COLLECTIVE));
    comm->dtype = rs_chrome_intern(part, rs_json_get(record, RS_CHROME_DTYPE));
    comm->in_bytes = message_bytes(part, rs_chrome_int(record, RS_CHROME_IN_ELEMENTS), comm->dtype);
    comm->out_bytes =
        message_bytes(part, rs_chrome_int(record, RS_CHROME_OUT_ELEMENTS), comm->dtype);
    comm->group = rs_chrome_take_group(part, record);
    comm->group_size = rs_chrome_small(rs_chrome_int(record, RS_CHROME_GROUP_SIZE));
    comm->peer = rs_chrome_small(rs_chrome_int(record, RS_CHROME_PEER));
    comm->sequence = sequence >= 0 ? sequence : RS_UNKNOWN;
    if (comm->op == RS_OP_ALL_TO_ALL && rs_rank_needs(part->rank, RS_FACET_LINKS))
        comm->splits = rs_chrome_intern(part, rs_json_get(record, RS_CHROME_IN_SPLITS));
    if (comm->op == RS_OP_SEND || comm->op == RS_OP_RECV)
        call->group_peer = rs_chrome_small(rs_chrome_int(record, RS_CHROME_GROUP_RANK));
}

static struct rs_chrome_call empty_call(uint32_t event)
{
    struct rs_chrome_call call = {.comm = RS_COMM_UNKNOWN,
                                  .group_peer = RS_NONE,
                                  .asker = RS_NO_EVENT,
                                  .elements = RS_UNKNOWN};

    call.comm.event = event;
    return call;
}

void rs_chrome_take_host_call(struct rs_chrome_part *part, const struct rs_json_record *record,
                              uint32_t event, enum rs_chrome_call_role role)
{
    if (event == RS_NO_EVENT || !rs_rank_needs(part->rank, RS_FACET_COMMS | RS_FACET_GROUPS))
        return;

    struct rs_chrome_call call = empty_call(event);
    struct rs_bytes name = rs_chrome_bytes(record, RS_CHROME_NAME);

    if (role == RS_CHROME_PARAMS) {
        if (!rs_json_has(record, RS_CHROME_COLLECTIVE) ||
            rs_bytes_is(rs_chrome_bytes(record, RS_CHROME_COLLECTIVE), "wait"))
            return;
        take_arguments(part, record, &call);
    } else {
        call.comm.op = rs_op_from_name(name);
    }

    bool has_peer = call.comm.op == RS_OP_SEND || call.comm.op == RS_OP_RECV;
    if (role == RS_CHROME_RANGE)
        take_inputs(part, record, &call.comm);
    if (role == RS_CHROME_RANGE && call.comm.op == RS_OP_UNKNOWN)
        take_batch_types(part, record, &call);
    if (role == RS_CHROME_C10D && has_peer)
        call.elements =
            elements_of(rs_json_item(rs_json_item(rs_json_get(record, RS_CHROME_DIMS), 0), 0));
    if (role == RS_CHROME_C10D && has_peer && !rs_bytes_contains(name, "any_source"))
        call.group_peer = rs_chrome_small(
            rs_json_int(rs_json_item(rs_json_get(record, RS_CHROME_CONCRETE_INPUTS), 2)));
    RS_PUSH(&part->host_calls[role], call);
}

void rs_chrome_take_comm(struct rs_chrome_part *part, const struct rs_json_record *record,
                         uint32_t event, enum rs_op name_op)
{
    if (event == RS_NO_EVENT || !rs_rank_needs(part->rank, RS_FACET_COMMS | RS_FACET_GROUPS))
        return;

    struct rs_chrome_call call = empty_call(event);

    call.name_op = name_op;
    if (record && rs_json_has(record, RS_CHROME_COLLECTIVE))
        take_arguments(part, record, &call);
    else if (record && !part->is_merged)
        take_inputs(part, record, &call.comm);
    RS_PUSH(&part->comms, call);
}

void rs_chrome_take_guessed_comm(struct rs_chrome_part *part, const struct rs_json_record *record,
                                 uint32_t event, enum rs_op op)
{
    size_t count = part->comms.count;

    rs_chrome_take_comm(part, record, event, op);
    if (part->comms.count > count)
        part->comms.items[count].is_guessed = true;
}
