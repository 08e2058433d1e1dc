/* read/nvidia/nsys_nccl.c: NCCL's calls in an export, from the payloads of their ranges.
 *
 * Under `-t nvtx` the ranges are NCCL's own, and a payload is one object. Under `-t nccl` they are
 * those of Nsight's plugin, and it is a list of the call and its communicator. */
#include "base/json/value.h"
#include "read/names.h"
#include "read/nvidia/nsys.h"

#include <inttypes.h>
#include <stdio.h>

static struct rs_json_value parse(struct rs_bytes text)
{
    struct rs_json_cursor cursor = {text.data, rs_bytes_end(text)};
    struct rs_json_value value;

    return rs_json_take_value(&cursor, &value) == RS_JSON_WHOLE ? value : RS_JSON_NONE;
}

/* The member with NCCL's name for it, or else with the plugin's. */
static struct rs_json_value either(struct rs_json_value object, const char *own,
                                   const char *plugins)
{
    struct rs_json_value value = rs_json_member(object, own);

    return value.type != RS_JSON_ABSENT ? value : rs_json_member(object, plugins);
}

/* NULL if the payload names no communicator. */
static struct rs_nsys_seat *take_communicator(struct rs_nsys *nsys, struct rs_cuda_process *process,
                                              struct rs_json_value payload)
{
    struct rs_bytes digits = rs_json_bytes(either(payload, "NCCL communicator ID", "Hash"));
    int64_t size = rs_json_int(either(payload, "No. of ranks", "NumRanks"));
    int64_t position = rs_json_int(rs_json_member(payload, "Rank"));
    uint64_t id = 0;
    char name[24];

    for (size_t i = 0; i < digits.size && rs_is_digit(digits.data[i]); i++)
        id = id * 10 + (uint64_t)(digits.data[i] - '0');
    snprintf(name, sizeof name, "%016" PRIx64, id);

    struct rs_nsys_seat *seat = id ? rs_nsys_seat(&nsys->groups, process, rs_bytes_of(name)) : NULL;
    if (seat && position >= 0 && position < size && size <= RS_RANK_MAX) {
        seat->is_repeated |= seat->position != RS_NONE && seat->position != position;
        seat->size = (int32_t)size;
        seat->position = (int32_t)position;
        /* Programs give NCCL their MPI ranks. */
        seat->is_world = size == process->part->world_size && position == process->part->number;
    }
    return seat;
}

static int64_t piece_bytes(const struct rs_nsys *nsys, struct rs_json_value call)
{
    struct rs_bytes type =
        rs_cupti_string(&nsys->cupti, rs_json_int(rs_json_member(call, "Datatype")));

    if (type.size == 0)
        return rs_json_int(rs_json_member(call, "Message size [bytes]"));
    /* NCCL has no name for ncclUint8. */
    return rs_multiply(rs_json_int(rs_json_member(call, "Count")),
                       rs_bytes_is(type, "Unknown") ? 1
                                                    : rs_dtype_bytes(rs_bytes_after(type, "nccl")));
}

/* Until all seats are known, `in_bytes` is one member's piece and `peer` the peer or root. */
static void take_call(struct rs_nsys *nsys, struct rs_cuda_process *process,
                      const struct rs_cuda_activity *range, struct rs_bytes name,
                      struct rs_json_value payload)
{
    bool is_list = payload.type == RS_JSON_ARRAY;
    struct rs_json_value call = is_list ? rs_json_item(payload, 0) : payload;
    const struct rs_nsys_seat *seat =
        take_communicator(nsys, process, is_list ? rs_json_item(payload, 1) : payload);
    int64_t peer = rs_json_int(either(call, "Peer rank", "Root"));
    struct rs_comm comm = RS_COMM_UNKNOWN;

    comm.op = rs_op_from_name(name);
    /* The plugin has ranges of the same names for the work on the GPU. */
    if (!seat || comm.op == RS_OP_UNKNOWN ||
        (is_list && rs_json_member(call, "ApiGroupId").type == RS_JSON_ABSENT))
        return;
    comm.group = seat->group;
    comm.in_bytes = piece_bytes(nsys, call);
    comm.in_bytes = comm.in_bytes >= 0 ? comm.in_bytes : RS_UNKNOWN;
    comm.peer = peer >= 0 && peer <= RS_RANK_MAX ? (int32_t)peer : RS_NONE;
    rs_nccl_calls_add(&process->nccl_calls, range, comm);
}

static void take_range(struct rs_nsys *nsys, const struct rs_query *query)
{
    struct rs_bytes name = rs_cupti_string(&nsys->cupti, rs_query_int(query, 3));
    struct rs_cupti_row row = {
        {rs_query_int(query, 0), rs_query_int(query, 1), rs_query_int(query, 2)}};
    struct rs_json_value payload = parse(rs_query_text(query, 4));
    struct rs_cuda_activity range;
    struct rs_cuda_process *process =
        rs_nsys_host_activity(&nsys->cupti, &row, RS_KIND_ANNOTATION, &range);

    if (!process)
        return;
    if (rs_bytes_is(name, "ncclGroupStart") || rs_bytes_is(name, "API Group"))
        rs_nccl_calls_open(&process->nccl_calls, &range);
    if (rs_bytes_is(name, "ncclGroupEnd") || rs_bytes_is(name, "API Group"))
        rs_nccl_calls_close(&process->nccl_calls, &range);
    take_call(nsys, process, &range, name, payload);
}

static void size_calls(struct rs_nsys *nsys, struct rs_cuda_process *process)
{
    for (size_t i = 0; i < process->nccl_calls.comms.count; i++) {
        struct rs_comm *comm = &process->nccl_calls.comms.items[i];
        const struct rs_nsys_seat *seat = rs_nsys_seat(
            &nsys->groups, process, rs_strings_get(&process->part->strings, comm->group));
        int64_t pieces = seat && seat->size > 0 ? seat->size : RS_UNKNOWN;

        if (comm->op == RS_OP_SCATTER && pieces > 0 && comm->peer != seat->position)
            pieces = 0;
        if (comm->op == RS_OP_RECV || comm->op == RS_OP_REDUCE_SCATTER)
            comm->out_bytes = comm->in_bytes;
        if (comm->op == RS_OP_REDUCE_SCATTER || comm->op == RS_OP_ALL_TO_ALL ||
            comm->op == RS_OP_SCATTER)
            comm->in_bytes = rs_multiply(comm->in_bytes, pieces);
    }
}

static bool has_payloads_left_out(struct rs_cupti *cupti)
{
    static const char table[] = "NVTX_PAYLOAD_SCHEMA_ENTRIES";

    if (!rs_database_has(cupti->database, table, "name"))
        return false;

    struct rs_query query = rs_query_start(
        cupti->database, cupti->error,
        "SELECT 1 FROM %s WHERE name IN ('Message size [bytes]', 'ApiGroupId') LIMIT 1", table);
    bool has_schema = rs_query_next(&query);
    cupti->status = rs_query_end(&query);
    return has_schema;
}

void rs_nsys_read_nccl(struct rs_nsys *nsys)
{
    static const char *const columns[] = {"globalTid", "textId", "jsonText"};
    struct rs_cupti *cupti = &nsys->cupti;
    bool is_readable = cupti->status == RS_OK && cupti->cuda.sink->needs & RS_FACET_COMMS;
    size_t seats_before = nsys->groups.seats.count;

    for (size_t i = 0; is_readable && i < RS_COUNT(columns); i++)
        is_readable = rs_database_has(cupti->database, "NVTX_EVENTS", columns[i]);
    if (!is_readable)
        return;

    struct rs_query query = rs_query_start(
        cupti->database, cupti->error,
        "SELECT start, coalesce(\"end\", start), globalTid, textId, jsonText FROM NVTX_EVENTS "
        "WHERE jsonText IS NOT NULL OR textId IN "
        "(SELECT id FROM StringIds WHERE value IN ('ncclGroupStart', 'ncclGroupEnd'))");
    while (rs_query_next(&query))
        take_range(nsys, &query);
    cupti->status = rs_query_end(&query);
    for (size_t i = 0; i < cupti->cuda.processes.count; i++)
        size_calls(nsys, cupti->cuda.processes.items[i]);
    if (cupti->status == RS_OK && nsys->groups.seats.count == seats_before &&
        has_payloads_left_out(cupti)) {
        rs_messages_add(cupti->cuda.sink->warnings, NULL,
                        "the sizes, groups and peers of NCCL's calls are left out of this export; "
                        "make it with `nsys export --type sqlite --include-json true`");
        rs_messages_restrict(cupti->cuda.sink->warnings, RS_FACET_COMMS);
    }
}
