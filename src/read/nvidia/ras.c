/* read/nvidia/ras.c: the reader for the status report of NCCL's RAS, which `ncclras` prints.
 *
 * For each member of each communicator it counts the collectives launched so far, by op. */
#include "read/nvidia/ras.h"

#include "base/json/scan.h"
#include "base/json/text.h"
#include "read/nvidia/nccl_waits.h"

#include <inttypes.h>

enum {
    AS_TEXT,
    AS_JSON
};

/* ---- JSON ---- */

enum {
    HASH,
    SECOND_HASH,
    SIZE,
    RANKS,
    MISSING_RANKS
};

enum {
    IN_PROGRESS = 7 /* ncclInProgress */
};

static const struct rs_json_field fields[] = {
    {"hash", HASH},   {"secondary_hash", SECOND_HASH},  {"size", SIZE},
    {"ranks", RANKS}, {"missing_ranks", MISSING_RANKS}, {0},
};

static const struct rs_json_schema schema = {fields, "", HASH, HASH};

static bool is_set(struct rs_json_value status, const char *key)
{
    return rs_bytes_is(rs_json_bytes(rs_json_member(status, key)), "true");
}

static struct rs_ras_member state_of(struct rs_ras *ras, struct rs_json_value rank, bool is_missing)
{
    struct rs_json_value status = rs_json_member(rank, "status"), key, value;
    struct rs_json_cursor counts = rs_json_enter(rs_json_member(rank, "collective_counts"));
    int64_t start = rs_json_int(rs_json_member(status, "init_state"));
    int64_t fault = rs_json_int(rs_json_member(status, "async_error"));
    struct rs_ras_member state = {RS_RAS_RUNNING};

    if (is_missing)
        state.status = is_set(status, "unresponsive") || is_set(status, "considered_dead")
                           ? RS_RAS_SILENT
                           : RS_RAS_OUTSIDE;
    else if (is_set(status, "abort_flag") || is_set(status, "destroy_flag") ||
             is_set(status, "finalize_called"))
        state.status = RS_RAS_ENDING;
    else if (start > 0)
        state.status = RS_RAS_STARTING;
    ras->errors += (start > 0 && start != IN_PROGRESS) || (fault > 0 && fault != IN_PROGRESS);
    while (rs_json_next_member(&counts, &key, &value)) {
        enum rs_op op = rs_nccl_op(rs_json_bytes(key));

        if (op != RS_OP_UNKNOWN && op < RS_OP_SEND)
            state.launched[op] = rs_min(rs_max(rs_json_int(value), 0), (int64_t)1 << 48);
    }
    return state;
}

static bool take_rank(struct rs_ras *ras, struct rs_json_value rank, struct rs_nccl_member member,
                      bool is_missing)
{
    int64_t number = rs_json_int(rs_json_member(rank, "rank"));
    int64_t device = rs_json_int(rs_json_member(rank, "nvml_dev"));

    if (number < 0 || number >= member.size)
        return false;
    member.host = rs_json_intern(&ras->job.strings, rs_json_member(rank, "host"));
    member.pid = rs_json_int(rs_json_member(rank, "pid"));
    member.device = device >= 0 && device < RS_NCCL_RANKS_MAX ? (int32_t)device : RS_NONE;
    /* In containers on one host, every GPU may have the number 0. */
    member.gpu = (int64_t)((uint64_t)member.pid << 20) + member.device;
    member.rank = (int32_t)number;
    rs_ras_add(ras, member, state_of(ras, rank, is_missing));
    return true;
}

static bool on_communicator(void *context, const struct rs_json_record *record)
{
    struct rs_ras *ras = context;
    int64_t size = rs_json_int(rs_json_get(record, SIZE));
    bool is_whole = size > 0 && size <= RS_NCCL_RANKS_MAX;
    /* Each comes once, so its place identifies it. */
    struct rs_nccl_member member = {.size = is_whole ? (int32_t)size : 0,
                                    .id = (int64_t)ras->members.count + 1};

    for (int list = RANKS; is_whole && list <= MISSING_RANKS; list++) {
        struct rs_json_cursor ranks = rs_json_enter(rs_json_get(record, list));

        for (struct rs_json_value rank; rs_json_next_item(&ranks, &rank);)
            is_whole &= take_rank(ras, rank, member, list == MISSING_RANKS);
    }
    return is_whole;
}

static void ignore_member(void *context, struct rs_json_value key, struct rs_json_value value)
{
    (void)context;
    (void)key;
    (void)value;
}

static enum rs_status read_json(struct rs_ras *ras, const struct rs_file *file,
                                struct rs_error *error)
{
    struct rs_json_scan scan = {&schema,         "communicators", (const char *const[]){NULL},
                                on_communicator, ignore_member,   ras,
                                .scalar = true};
    struct rs_json_outcome outcome = {0};
    enum rs_status status = rs_json_scan_file(file, &scan, error, &outcome);

    if (status == RS_OK && ras->members.count == 0 && !ras->job.failed)
        return rs_fail(error, RS_BAD_INPUT,
                       "it is a RAS report, but has no whole communicator with a size and ranks");
    if (status == RS_OK)
        rs_json_outcome_warn(&outcome, file->path, ras->job.sink->warnings);
    return status;
}

/* ---- Who waits ---- */

/* The members of one communicator. */
struct census {
    size_t first, end;
    int64_t fewest[RS_OP_SEND], most[RS_OP_SEND]; /* launched by a member that has it */
    bool has[RS_RAS_SILENT + 1];
};

static struct census take_census(const struct rs_ras *ras, size_t first)
{
    const struct rs_nccl_member *members = ras->job.members.items;
    struct census census = {first, first};

    for (int op = 0; op < RS_OP_SEND; op++)
        census.fewest[op] = RS_UNKNOWN;
    for (; census.end < ras->members.count && members[census.end].id == members[first].id;
         census.end++) {
        const struct rs_ras_member *state = &ras->members.items[census.end];

        census.has[state->status] = true;
        for (int op = 0; op < RS_OP_SEND && state->status < RS_RAS_OUTSIDE; op++) {
            census.fewest[op] = rs_min(census.fewest[op], state->launched[op]);
            census.most[op] = rs_max(census.most[op], state->launched[op]);
        }
    }
    return census;
}

/* Members that call alike can only be ahead of each other in every op at once. */
static bool has_disagreement(const struct rs_ras *ras, const struct census *census)
{
    for (size_t i = census->first; i < census->end; i++)
        if (memcmp(ras->members.items[i].launched, census->most, sizeof census->most) == 0)
            return false;
    return true;
}

/* Collectives are numbered over the ops whose counts differ, which is all that the text lists. */
static struct rs_nccl_standing standing_of(const struct rs_ras_member *state,
                                           const struct census *census, bool disagree)
{
    struct rs_nccl_standing standing = {.open = RS_UNKNOWN};
    int64_t shared = 0, lead = 0;

    for (int op = 0; op < RS_OP_SEND; op++) {
        if (census->fewest[op] == census->most[op])
            continue;
        shared += census->fewest[op];
        standing.begun += state->launched[op];
        if (state->launched[op] - census->fewest[op] > lead) {
            lead = state->launched[op] - census->fewest[op];
            standing.name = rs_nccl_op_name((enum rs_op)op);
        }
    }
    if (lead > 0) {
        standing.open = shared + 1;
        standing.signature = disagree ? standing.name : NULL;
    } else if (state->status == RS_RAS_STARTING &&
               (census->has[RS_RAS_OUTSIDE] || census->has[RS_RAS_SILENT])) {
        standing = (struct rs_nccl_standing){0, 0, "ncclCommInitRank"};
    } else if (state->status == RS_RAS_RUNNING && census->has[RS_RAS_SILENT] &&
               memcmp(census->fewest, census->most, sizeof census->most) == 0) {
        standing = (struct rs_nccl_standing){0, 0, "a collective"};
    }
    return standing;
}

static void add_waits(struct rs_ras *ras)
{
    struct rs_nccl_job *job = &ras->job;
    bool *is_silent = RS_NEW(&job->arena, bool, job->seats.count);

    for (size_t first = 0; is_silent && first < ras->members.count;) {
        struct census census = take_census(ras, first);
        bool disagree = has_disagreement(ras, &census);

        for (; first < census.end; first++) {
            const struct rs_ras_member *state = &ras->members.items[first];
            struct rs_nccl_standing absent = {-1, RS_UNKNOWN};

            is_silent[job->members.items[first].seat] |= state->status == RS_RAS_SILENT;
            rs_nccl_add_standing(
                job, first,
                state->status < RS_RAS_OUTSIDE ? standing_of(state, &census, disagree) : absent);
            /* So that of two reports the later is read. */
            for (int op = 0; op < RS_OP_SEND; op++)
                rs_nccl_part(job, first)->richness =
                    rs_add(rs_nccl_part(job, first)->richness, census.most[op]);
        }
    }
    for (size_t seat = 0; is_silent && seat < job->seats.count; seat++) {
        job->seats.items[seat].part->facets = 0;
        rs_nccl_add_life(job, seat, is_silent[seat] ? RS_LIFE_SILENT : RS_LIFE_DUMPED, NULL);
    }
}

static enum rs_status ras_read(const struct rs_source *source, struct rs_sink *sink,
                               struct rs_error *error)
{
    const struct rs_input *input = source->inputs[0];
    struct rs_ras ras = {{sink, input->file.path}};
    enum rs_status status =
        (input->probe.variant == AS_JSON ? read_json : rs_ras_read_text)(&ras, &input->file, error);

    if (status == RS_OK)
        status = rs_nccl_job_settle(&ras.job, error);
    if (status == RS_OK)
        add_waits(&ras);
    if (status == RS_OK && ras.errors > 0)
        rs_messages_add(sink->warnings, input->file.path,
                        "it lists errors of NCCL in %" PRId64 " place%s, which may be the cause",
                        ras.errors, rs_plural(ras.errors));
    RS_VEC_FREE(&ras.members);
    return rs_nccl_job_close(&ras.job, status, error);
}

static struct rs_probe_result ras_probe(const struct rs_head *head)
{
    if (rs_bytes_contains(head->bytes, "\"nccl_version\"") &&
        rs_bytes_contains(head->bytes, "\"communicators_count\""))
        return (struct rs_probe_result){RS_MATCH_CERTAIN, .variant = AS_JSON};
    if (rs_bytes_contains(head->bytes, "Job summary") &&
        rs_bytes_contains(head->bytes, "Nodes  Processes"))
        return (struct rs_probe_result){RS_MATCH_CERTAIN, .variant = AS_TEXT};
    return (struct rs_probe_result){RS_MATCH_NONE};
}

const struct rs_reader rs_reader_nccl_ras = {
    .name = "nccl-ras",
    .summary = "the status reports of NCCL's RAS, as text or JSON",
    .probe = ras_probe,
    .read = ras_read,
};
