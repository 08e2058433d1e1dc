/* read/nvidia/ras_text.c: a RAS report as text, which names only the ranks that stand out.
 *
 *     #0-0 (27a079b828ff1a75) MISMATCH
 *       Communicator ranks have different AllReduce operation counts
 *       7 ranks have launched up to operation 6650
 *       Rank 3 has launched up to operation 6649 -- GPU 3 managed by process 4831 on node 10.0.0.7
 *
 * Those are ranks in the communicator. They are the job's only where it spans all GPUs. */
#include "read/nvidia/nccl_routes.h"
#include "read/nvidia/ras.h"
#include "read/nvidia/text.h"

#include <inttypes.h>

enum {
    STATUS = RS_OP_UNKNOWN, /* a subject, like each op's count */
    NO_SUBJECT = -1,
    UNLISTED = -1,         /* in place of a rank: all that are not named */
    MEMBERS_MAX = 1 << 20, /* over all communicators */
};

struct troubled {
    int64_t group, position, size;
    bool is_ambiguous; /* several sets of its ranks are not listed */
};

struct parser {
    struct rs_ras *ras;
    int64_t gpus;
    bool reads_totals, reads_groups, is_whole;
    struct rs_tuples group_sizes;
    struct rs_tuples positions; /* (group, position): a troubled communicator, plus one */
    RS_VEC(struct troubled) troubled;
    struct rs_tuples values;    /* (communicator, rank, subject) */
    struct rs_tuples processes; /* (communicator, rank): a place in `named`, plus one */
    RS_VEC(struct rs_nccl_member) named;

    size_t current; /* plus one */
    int subject;
    int64_t value;   /* of the ranks that the next lines may list */
    bool is_pending; /* none of them has been listed yet */
};

static void end_set(struct parser *parser)
{
    struct rs_tuple key = RS_TUPLE((int64_t)parser->current, UNLISTED, parser->subject);

    if (parser->is_pending && parser->current && parser->subject != NO_SUBJECT) {
        parser->troubled.items[parser->current - 1].is_ambiguous |=
            rs_tuples_find(&parser->values, key) != NULL;
        *rs_tuples_at(&parser->values, key) = parser->value;
    }
    parser->is_pending = false;
}

static int64_t number_at(struct rs_bytes text, int position)
{
    int64_t number = RS_UNKNOWN;

    for (struct rs_bytes word; position >= 0 && rs_bytes_split(&text, ' ', &word);)
        if (word.size > 0 && position-- == 0)
            number = rs_parse_int(word);
    return number;
}

static void start_communicator(struct parser *parser, struct rs_bytes text)
{
    int64_t group = rs_nccl_number_after(text, "#"), position = rs_nccl_number_after(text, "-");
    int64_t *known = rs_tuples_at(&parser->positions, RS_TUPLE(group, position));
    int64_t size = rs_tuples_get(&parser->group_sizes, RS_TUPLE(group));

    if (*known == 0 && size > 0 &&
        RS_PUSH(&parser->troubled, (struct troubled){group, position, size}))
        *known = (int64_t)parser->troubled.count;
    parser->current = (size_t)*known;
    parser->subject = rs_bytes_ends(text, "INCOMPLETE") ? STATUS : NO_SUBJECT;
    parser->value = RS_RAS_SILENT;
    parser->ras->errors += rs_bytes_ends(text, "ERROR");
}

static int64_t value_in(struct rs_bytes text)
{
    struct rs_bytes status = rs_bytes_after(text, " status ");

    if (status.size == 0)
        return rs_min(rs_max(rs_nccl_number_after(text, " up to operation "), 0), (int64_t)1 << 48);
    return rs_bytes_starts(status, "RUNNING") ? RS_RAS_RUNNING
           : rs_bytes_starts(status, "INIT")  ? RS_RAS_STARTING
           : rs_bytes_starts(status, "NOCOMM") || rs_bytes_starts(status, "UNKNOWN")
               ? RS_RAS_OUTSIDE
               : RS_RAS_ENDING;
}

static void take_rank(struct parser *parser, struct rs_bytes text)
{
    int64_t rank = rs_nccl_number_after(text, "Rank ");
    int64_t device =
        rs_nccl_number_after(text, rs_bytes_contains(text, "NVML ") ? "NVML " : "GPU ");
    struct rs_nccl_member member = {
        rs_strings_intern(&parser->ras->job.strings, rs_bytes_after(text, " on node ")),
        rs_nccl_number_after(text, " process "),
        .device = device >= 0 && device < RS_NCCL_RANKS_MAX ? (int32_t)device : RS_NONE};

    if (rs_bytes_contains(text, " has ")) {
        end_set(parser);
        parser->value = value_in(text);
    }
    parser->is_pending = false;
    if (!parser->current || parser->subject == NO_SUBJECT || rank < 0)
        return;
    *rs_tuples_at(&parser->values, RS_TUPLE((int64_t)parser->current, rank, parser->subject)) =
        parser->value;
    if (member.host && RS_PUSH(&parser->named, member))
        *rs_tuples_at(&parser->processes, RS_TUPLE((int64_t)parser->current, rank)) =
            (int64_t)parser->named.count;
}

static int subject_of(struct rs_bytes text)
{
    struct rs_bytes rest = rs_bytes_after(text, " different "), word = rest;

    rs_bytes_split(&rest, ' ', &word);
    if (rs_bytes_is(word, "status"))
        return STATUS;

    enum rs_op op = rs_nccl_op(word);
    /* NCCL 2.24 counts all collectives as one. It has no barrier, so that place is free. */
    return op != RS_OP_UNKNOWN && op < RS_OP_SEND ? (int)op : RS_OP_BARRIER;
}

static void take_line(struct parser *parser, struct rs_bytes text)
{
    bool is_numbers = text.size > 0 && rs_is_digit(text.data[0]);
    int64_t last = RS_UNKNOWN;

    if (rs_bytes_starts(text, "Rank ")) {
        take_rank(parser, text);
        return;
    }
    end_set(parser);
    if (rs_bytes_starts(text, "(total)")) {
        parser->reads_totals = true;
    } else if (parser->reads_totals && is_numbers) {
        for (int i = 0; number_at(text, i) != RS_UNKNOWN && i < 8; i++)
            last = number_at(text, i);
        parser->gpus = last;
        parser->reads_totals = false;
    } else if (rs_bytes_starts(text, "Group ") || rs_bytes_is(text, "Errors")) {
        parser->reads_groups = text.data[0] == 'G';
    } else if (parser->reads_groups && is_numbers) {
        *rs_tuples_at(&parser->group_sizes, RS_TUPLE(number_at(text, 0))) =
            rs_min(rs_max(number_at(text, 4), 0), RS_NCCL_RANKS_MAX);
    } else if (rs_bytes_starts(text, "#") && !parser->reads_groups) {
        start_communicator(parser, text);
    } else if (rs_bytes_starts(text, "Communicator ranks have different ")) {
        parser->subject = subject_of(text);
    } else if (is_numbers && rs_bytes_contains(text, " ranks have ")) {
        parser->value = value_in(text);
        parser->is_pending = true;
    }
    parser->is_whole |= rs_bytes_is(text, "Warnings");
}

static bool free_parser(struct parser *parser)
{
    bool is_whole = !parser->troubled.failed && !parser->named.failed;

    is_whole &= rs_tuples_free(&parser->group_sizes);
    is_whole &= rs_tuples_free(&parser->positions);
    is_whole &= rs_tuples_free(&parser->values);
    is_whole &= rs_tuples_free(&parser->processes);
    RS_VEC_FREE(&parser->troubled);
    RS_VEC_FREE(&parser->named);
    return is_whole;
}

/* `communicator` is a position plus one, or 0 for one that nothing is said of. */
static void add_members(struct parser *parser, int64_t communicator, int64_t size)
{
    for (int32_t rank = 0; rank < size; rank++) {
        struct rs_ras_member state = {RS_RAS_RUNNING};

        for (int subject = STATUS; subject < RS_OP_SEND; subject++) {
            const int64_t *own =
                rs_tuples_find(&parser->values, RS_TUPLE(communicator, rank, subject));
            int64_t value =
                own ? *own
                    : rs_tuples_get(&parser->values, RS_TUPLE(communicator, UNLISTED, subject));

            if (subject == STATUS)
                state.status = value <= RS_RAS_SILENT ? (enum rs_ras_status)value : RS_RAS_RUNNING;
            else
                state.launched[subject] = value;
        }
        rs_ras_add(parser->ras,
                   (struct rs_nccl_member){0, RS_UNKNOWN, rank, RS_NONE, rank, (int32_t)size,
                                           communicator + 1},
                   state);
    }
}

/* A rank that one communicator names is the same process in the others of that size. */
static void name_processes(struct parser *parser, size_t chosen, bool are_alike)
{
    struct rs_nccl_job *job = &parser->ras->job;
    struct rs_tuples by_rank = {0};

    for (size_t i = 0; i < parser->processes.entries.count; i++) {
        struct rs_tuple_entry entry = parser->processes.entries.items[i];

        if (are_alike ? parser->troubled.items[entry.key.a - 1].size == parser->gpus
                      : entry.key.a == (int64_t)chosen)
            *rs_tuples_at(&by_rank, RS_TUPLE(entry.key.b)) = entry.value;
    }
    for (size_t i = 0; i < job->members.count; i++) {
        struct rs_nccl_member *member = &job->members.items[i];
        int64_t position = rs_tuples_get(&by_rank, RS_TUPLE(member->rank));

        if (position) {
            member->host = parser->named.items[position - 1].host;
            member->pid = parser->named.items[position - 1].pid;
            member->device = parser->named.items[position - 1].device;
        }
    }
    job->failed |= !rs_tuples_free(&by_rank);
}

#define USE_JSON "`ncclras -f json` lists every rank"

static enum rs_status add_communicators(struct parser *parser, struct rs_error *error)
{
    struct rs_nccl_job *job = &parser->ras->job;
    size_t chosen = 0, used = 0;

    for (size_t i = 0; i < parser->troubled.count; i++)
        if (!parser->troubled.items[i].is_ambiguous &&
            (!chosen || parser->troubled.items[i].size > parser->troubled.items[chosen - 1].size))
            chosen = i + 1;
    if (!chosen && parser->troubled.count > 0)
        return rs_fail(
            error, RS_BAD_INPUT,
            "its ranks disagree, but too many stand out for the text to name them; " USE_JSON);

    int64_t size = chosen ? parser->troubled.items[chosen - 1].size : parser->gpus;
    for (size_t i = 0; i < parser->troubled.count && job->members.count < MEMBERS_MAX; i++) {
        const struct troubled *each = &parser->troubled.items[i];

        if (i + 1 == chosen ||
            (!each->is_ambiguous && each->size == size && size == parser->gpus)) {
            add_members(parser, (int64_t)i + 1, size);
            used++;
        }
    }
    if (!chosen)
        add_members(parser, 0, size);
    name_processes(parser, chosen, size == parser->gpus);
    if (size != parser->gpus)
        rs_messages_add(job->sink->warnings, job->path,
                        "ranks are numbered as in communicator #%" PRId64 "-%" PRId64
                        ", which has %" PRId64 " of the job's %" PRId64 " GPUs; " USE_JSON,
                        parser->troubled.items[chosen - 1].group,
                        parser->troubled.items[chosen - 1].position, size, parser->gpus);
    if (used < parser->troubled.count)
        rs_messages_add(job->sink->warnings, job->path,
                        "left out %zu communicator%s in trouble whose members the text does not "
                        "name, so a rank may be waiting there; " USE_JSON,
                        parser->troubled.count - used, rs_plural(parser->troubled.count - used));
    return RS_OK;
}

enum rs_status rs_ras_read_text(struct rs_ras *ras, const struct rs_file *file,
                                struct rs_error *error)
{
    static const char *const anchors[] = {"Job summary", NULL};
    struct parser parser = {ras, .subject = NO_SUBJECT};
    struct rs_lines lines;

    rs_lines_open(&lines, file, error);
    lines.anchors = anchors;
    while (rs_lines_next(&lines)) {
        /* Of several reports in a file, the last counts. */
        if (rs_bytes_starts(lines.text, anchors[0])) {
            ras->job.failed |= !free_parser(&parser);
            ras->errors = 0;
            parser = (struct parser){ras, .subject = NO_SUBJECT};
        }
        /* Its last number may be cut. */
        if (!lines.is_unended || rs_bytes_contains(lines.text, " on node ") || !parser.current)
            take_line(&parser, rs_bytes_trim(lines.text));
    }
    end_set(&parser);

    enum rs_status status = lines.status;
    if (status == RS_OK && (parser.gpus < 1 || parser.gpus > RS_NCCL_RANKS_MAX))
        status = rs_fail(error, RS_BAD_INPUT,
                         "it is a RAS report, but its job summary has no total of GPUs");
    else if (status == RS_OK && !parser.is_whole && parser.troubled.count == 0)
        status = rs_fail(error, RS_BAD_INPUT, "the RAS report is cut off before its warnings");
    else if (status == RS_OK && !parser.is_whole)
        rs_messages_add(ras->job.sink->warnings, file->path,
                        "the report is cut off before its warnings");
    if (status == RS_OK && !parser.troubled.failed)
        status = add_communicators(&parser, error);
    rs_lines_close(&lines);
    return free_parser(&parser) ? status : rs_fail_memory(error);
}
