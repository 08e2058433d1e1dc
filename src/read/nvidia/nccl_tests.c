/* read/nvidia/nccl_tests.c: the reader for the results of nccl-tests and rccl-tests. Bandwidths
 * are left to be computed from size and time, since old versions printed another algbw. */
#include "base/units.h"
#include "read/names.h"
#include "read/nvidia/nccl_table.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    RANKS_MAX = 1 << 17,
    LOCAL_RANKS_MAX = 1 << 10,
    ROWS_MAX = 1 << 22, /* over all ranks */
};

struct reading {
    struct rs_sink *sink;
    const char *path;
    RS_VEC(struct rs_rank *) parts; /* by rank; may hold NULL */
    int64_t rows, wrong;
    bool failed;
};

static struct rs_bytes word(const struct rs_nccl_table *table, uint32_t id)
{
    return rs_strings_get(&table->words, id);
}

/* Older versions do not name their test, but the columns mostly give it away. */
static enum rs_op op_by_columns(const struct rs_nccl_table *table, int64_t ranks)
{
    const struct rs_nccl_result *largest = table->results.items;
    bool checks[2] = {false, false};

    for (size_t i = 0; i < table->results.count; i++) {
        const struct rs_nccl_result *result = &table->results.items[i];

        largest = result->size_bytes > largest->size_bytes ? result : largest;
        checks[result->is_in_place] |= result->is_checked;
    }

    int64_t piece = rs_multiply(largest->count, rs_dtype_bytes(word(table, largest->type)));
    bool is_in_pieces = piece > 0 && piece < largest->size_bytes;
    bool has_no_in_place = checks[0] && !checks[1];
    if (piece <= 0)
        return RS_OP_OTHER;
    if (largest->root >= 0)
        return is_in_pieces ? RS_OP_OTHER : largest->reduction ? RS_OP_REDUCE : RS_OP_BROADCAST;
    if (is_in_pieces && largest->reduction)
        return RS_OP_REDUCE_SCATTER;
    if (is_in_pieces)
        return has_no_in_place || largest->has_blank_reduction ? RS_OP_ALL_TO_ALL
                                                               : RS_OP_ALL_GATHER;
    return !largest->reduction || has_no_in_place || (ranks > 2 && largest->bus_factor < 1.1)
               ? RS_OP_SEND
               : RS_OP_ALL_REDUCE;
}

static enum rs_op op_of(struct reading *reading, const struct rs_nccl_table *table, int64_t ranks)
{
    enum rs_op op = table->op;

    if (op == RS_OP_UNKNOWN)
        op = op_by_columns(table, ranks);
    op = op == RS_OP_SEND_RECV ? RS_OP_SEND : op;
    if (table->op == RS_OP_UNKNOWN)
        rs_messages_add(reading->sink->warnings, reading->path,
                        "a test does not name itself; by its columns it is taken for %s",
                        op == RS_OP_SEND ? "sendrecv" : rs_op_name(op));
    return op;
}

static struct rs_rank *part_of(struct reading *reading, const struct rs_nccl_table *table,
                               struct rs_nccl_tester tester)
{
    while (reading->parts.count <= (size_t)tester.rank)
        if (!RS_PUSH(&reading->parts, NULL))
            return NULL;

    struct rs_rank **part = &reading->parts.items[tester.rank];
    if (!*part && (*part = rs_sink_open(reading->sink))) {
        (*part)->number = (int32_t)tester.rank;
        (*part)->pid = tester.pid;
        (*part)->host = rs_rank_intern(*part, word(table, tester.host));
        (*part)->backend = rs_rank_intern(*part, rs_bytes_of("nccl"));
        (*part)->facets = RS_FACET_TOTALS;
    }
    return *part;
}

/* The printed size is that of the larger buffer, and the time a mean over iterations and ranks. */
static void add_result(struct rs_rank *part, const struct rs_nccl_table *table, enum rs_op op,
                       int64_t ranks, const struct rs_nccl_result *result)
{
    bool gathers = op == RS_OP_ALL_GATHER || op == RS_OP_GATHER;
    int64_t in_bytes = result->size_bytes / (gathers ? ranks : 1);
    int64_t calls = rs_max(table->iterations, 1);
    char variant[128], name[256];

    snprintf(variant, sizeof variant, "%s%s%s %s", word(table, result->type).data,
             result->reduction && op != RS_OP_SEND ? " " : "",
             op != RS_OP_SEND ? word(table, result->reduction).data : "",
             result->is_in_place ? "in-place" : "out-of-place");
    snprintf(name, sizeof name, "%s %" PRId64 " B %s",
             op == RS_OP_SEND ? "sendrecv" : rs_op_name(op), result->size_bytes, variant);
    part->richness++;
    RS_PUSH(&part->benchmarks,
            (struct rs_benchmark){op, rs_rank_intern(part, rs_bytes_of(variant)), (int32_t)ranks,
                                  calls, in_bytes, result->time_ns});
    if (rs_rank_needs(part, RS_FACET_TOTALS))
        RS_PUSH(&part->totals,
                (struct rs_total){RS_KIND_COMM_KERNEL, rs_rank_intern(part, rs_bytes_of(name)),
                                  calls, rs_multiply(calls, result->time_ns), RS_UNKNOWN,
                                  RS_UNKNOWN, RS_UNKNOWN, rs_multiply(calls, in_bytes)});
}

static void take_table(void *context, const struct rs_nccl_table *table)
{
    struct reading *reading = context;
    size_t listed = table->testers.count;
    int64_t all = listed ? (int64_t)listed : rs_min(rs_max(table->local_ranks, 1), LOCAL_RANKS_MAX);
    int64_t ranks = listed ? 0 : all;

    /* NCCL_TESTS_SPLIT runs several groups side by side; the first one prints. */
    for (size_t i = 0; i < listed; i++)
        ranks += table->testers.items[i].group == table->testers.items[0].group;
    reading->rows += all * (int64_t)table->results.count;
    if (reading->rows > ROWS_MAX)
        return;

    enum rs_op op = op_of(reading, table, ranks);
    for (size_t i = 0; i < table->results.count; i++)
        reading->wrong += table->results.items[i].is_wrong;
    for (int64_t i = 0; i < all && !reading->failed; i++) {
        struct rs_nccl_tester tester =
            listed ? table->testers.items[i] : (struct rs_nccl_tester){i, .pid = RS_UNKNOWN};

        if (tester.rank < 0 || tester.rank >= RANKS_MAX)
            continue;

        struct rs_rank *part = part_of(reading, table, tester);
        reading->failed = !part;
        for (size_t j = 0; part && j < table->results.count; j++)
            add_result(part, table, op, ranks, &table->results.items[j]);
    }
}

static enum rs_status tests_read(const struct rs_source *source, struct rs_sink *sink,
                                 struct rs_error *error)
{
    const struct rs_file *file = &source->inputs[0]->file;
    struct reading reading = {sink, file->path};
    enum rs_status status = rs_nccl_tables_read(file, take_table, &reading, sink, error);

    for (size_t i = 0; i < reading.parts.count; i++)
        if (reading.parts.items[i])
            rs_sink_close(sink, reading.parts.items[i], 0, file->path);
    if (reading.wrong > 0)
        rs_messages_add(sink->warnings, file->path, "the test found wrong values in %s result%s",
                        rs_human_count(reading.wrong).text, rs_plural(reading.wrong));
    if (status == RS_OK && reading.rows > ROWS_MAX)
        status = rs_fail(error, RS_BAD_INPUT, "its ranks times its results exceed the limit of %s",
                         rs_human_count(ROWS_MAX).text);
    RS_VEC_FREE(&reading.parts);
    return reading.failed ? rs_fail_memory(error) : status;
}

/* A log of every call has more to say than the table, and is left to its own reader. */
static bool logs_calls(const struct rs_head *head)
{
    static const char mark[] = ": opCount ";
    bool found = rs_bytes_contains(head->bytes, mark), has_table = false;
    struct rs_error error;
    struct rs_lines lines;

    if (found || head->is_whole || !head->file)
        return found;
    rs_lines_open(&lines, head->file, &error);
    while (!found && !has_table && rs_lines_next(&lines)) {
        found = rs_bytes_contains(lines.text, mark);
        has_table = rs_bytes_contains(lines.text, "Avg bus bandwidth");
    }
    rs_lines_close(&lines);
    return found;
}

static struct rs_probe_result tests_probe(const struct rs_head *head)
{
    bool is_test = rs_bytes_contains(head->bytes, "# nThread ") &&
                   rs_bytes_contains(head->bytes, " minBytes ") && !logs_calls(head);

    return (struct rs_probe_result){is_test ? RS_MATCH_CERTAIN : RS_MATCH_NONE};
}

const struct rs_reader rs_reader_nccl_tests = {
    .name = "nccl-tests",
    .summary = "the result tables of nccl-tests and rccl-tests",
    .probe = tests_probe,
    .read = tests_read,
};
