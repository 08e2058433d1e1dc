/* analyze/tally/uneven.c: finds the tensor sizes on which one rank works and most others do not,
 * as the vocabulary's on a pipeline's last stage. */
#include "analyze/tally/parts.h"
#include "base/sort.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    SIZE,
    RANK,
    TOTAL,
    STAGE
};

enum {
    ANY_SIZE = 0, /* the row with all of a rank's kernel time */
    SMALLEST_SIZE = 2
};

/* The excess over a typical rank must be this part of the rank's kernel time. */
static const double NOTABLE = 0.1;

const struct rs_schema rs_tally_dimensions = {
    "dimensions",
    (const struct rs_column[]){
        {"size", RS_COUNTED, .fold = RS_KEY},
        {"rank", RS_INT, .fold = RS_KEY},
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        {"stage", RS_INT},
        {0},
    },
};

static const struct rs_schema uneven = {
    "uneven",
    (const struct rs_column[]){
        {"size", RS_COUNTED, "dimension"},
        {"rank", RS_INT, "rank"},
        {"stage", RS_INT, "stage"},
        {"total_ns", RS_DURATION, "total"},
        {"share", RS_RATIO, "of its kernels"},
        {"typical_rank", RS_INT, "typical rank"},
        {"typical_ns", RS_DURATION, "total there"},
        {0},
    },
    "Tensor sizes that set a rank apart",
};

void rs_tally_dimensions_map(const struct rs_rank *rank, const int64_t *ns_by_shapes,
                             struct rs_table *dimensions)
{
    int64_t whole_ns = ns_by_shapes[0];
    rs_keys sizes = {0};

    for (uint32_t id = 1; id < rs_strings_limit(&rank->strings); id++) {
        if (ns_by_shapes[id] == 0)
            continue;
        whole_ns = rs_add(whole_ns, ns_by_shapes[id]);
        sizes.count = 0;
        for (struct rs_bytes rest = rs_strings_get(&rank->strings, id); rest.size > 0;)
            if (rs_is_digit(*rest.data))
                RS_PUSH(&sizes, (struct rs_key){rs_take_int(&rest)});
            else
                rest = (struct rs_bytes){rest.data + 1, rest.size - 1};
        rs_keys_sort(&sizes);
        for (size_t i = 0; i < sizes.count; i++)
            if (sizes.items[i].major >= SMALLEST_SIZE &&
                (i == 0 || sizes.items[i].major != sizes.items[i - 1].major))
                rs_table_add(dimensions, RS_ROW(rs_int(sizes.items[i].major), rs_int(rank->number),
                                                rs_int(ns_by_shapes[id]), rs_id(rank->stage)));
    }
    if (whole_ns > ns_by_shapes[0])
        rs_table_add(dimensions, RS_ROW(rs_int(ANY_SIZE), rs_int(rank->number), rs_int(whole_ns),
                                        rs_id(rank->stage)));
    dimensions->failed |= sizes.failed;
    RS_VEC_FREE(&sizes);
}

/* A rank's time among `count` rows; 0 if it has none. */
static int64_t time_of(const struct rs_table *dimensions, size_t first, size_t count, int64_t rank)
{
    for (size_t row = first; row < first + count; row++)
        if (rs_table_row(dimensions, row)[RANK].number == rank)
            return rs_table_row(dimensions, row)[TOTAL].number;
    return 0;
}

/* The rows of one size, longest first, against the first `ranks` rows, which have the wholes. */
static void judge(const struct rs_table *dimensions, size_t first, size_t count, size_t ranks,
                  struct rs_table *table)
{
    const union rs_cell *most = rs_table_row(dimensions, first);
    size_t median = ranks / 2, typical = first + median;
    int64_t typical_ns = median < count ? rs_table_row(dimensions, typical)[TOTAL].number : 0;
    int64_t whole_ns = time_of(dimensions, 0, ranks, most[RANK].number);

    if (typical_ns > most[TOTAL].number / 4 ||
        !(rs_ratio(most[TOTAL].number - typical_ns, whole_ns) >= NOTABLE))
        return;
    if (median >= count)
        for (typical = 0;
             time_of(dimensions, first, count, rs_table_row(dimensions, typical)[RANK].number) > 0;)
            typical++;
    rs_table_add(table, RS_ROW(most[SIZE], most[RANK], most[STAGE], most[TOTAL],
                               rs_real(rs_ratio(most[TOTAL].number, whole_ns)),
                               rs_table_row(dimensions, typical)[RANK], rs_int(typical_ns)));
}

static void add_headline(struct rs_finishing *finishing, const struct rs_table *table)
{
    int64_t stage = rs_table_get(table, 0, "stage").number;

    rs_messages_add(
        &finishing->result->headlines, NULL,
        "Rank %" PRId64 "%s spends %s, %s of its kernel time, on tensors with a dimension of %s; "
        "rank %" PRId64 " spends %s on them.",
        rs_table_get(table, 0, "rank").number,
        stage == RS_UNKNOWN ? ""
                            : rs_arena_printf(finishing->scratch, " (stage %" PRId64 ")", stage),
        rs_human_time(rs_table_get(table, 0, "total_ns").number).text,
        rs_human_percent(rs_table_get(table, 0, "share").real).text,
        rs_human_count(rs_table_get(table, 0, "size").number).text,
        rs_table_get(table, 0, "typical_rank").number,
        rs_human_time(rs_table_get(table, 0, "typical_ns").number).text);
}

void rs_tally_dimensions_finish(struct rs_finishing *finishing, struct rs_table *dimensions)
{
    struct rs_table *table = rs_table_create(&uneven);
    size_t ranks = 0;

    rs_table_sort(dimensions, "size,-total_ns");
    for (size_t first = 0, end = 0; first < dimensions->row_count; first = end) {
        while (end < dimensions->row_count && rs_table_row(dimensions, end)[SIZE].number ==
                                                  rs_table_row(dimensions, first)[SIZE].number)
            end++;
        if (first == 0)
            ranks = end;
        else if (ranks > 1)
            judge(dimensions, first, end - first, ranks, table);
    }
    finishing->scratch->failed |= rs_table_failed(table);
    if (table && table->row_count > 0) {
        rs_table_sort(table, "-total_ns,-size");
        table->top = 3;
        add_headline(finishing, table);
        rs_result_adopt(finishing->result, &table);
    }
    rs_table_destroy(table);
}
