/* analyze/matrix/link_tables.c: the tables with a row for each link. */
#include "analyze/matrix/links.h"

enum {
    SHOWN = 10,
    BUSIEST = 10,
    SLOWEST_OF_A_CLASS = 5,
    /* Below this size a transfer's time is mostly latency, and says little of its link. */
    TELLING_BYTES = 64 << 10
};

static const struct rs_schema matrix = {
    "matrix",
    (const struct rs_column[]){
        {"kind", RS_TEXT, "kind"},
        {"src", RS_TEXT, "from"},
        {"dst", RS_TEXT, "to"},
        {"bytes", RS_SIZE, "bytes"},
        {"count", RS_COUNTED, "transfers"},
        {"estimated", RS_BOOL, "estimated"},
        {"src_host", RS_TEXT, "from host"},
        {"dst_host", RS_TEXT, "to host"},
        {"transport", RS_TEXT, "transport"},
        {"total_ns", RS_DURATION},
        {"bandwidth_gbps", RS_REAL, "GB/s"},
        {0},
    },
};

static const struct rs_schema busiest = {
    "busiest",
    (const struct rs_column[]){
        {"src", RS_TEXT, "from"},
        {"dst", RS_TEXT, "to"},
        {"bytes", RS_SIZE, "bytes"},
        {"count", RS_COUNTED, "transfers"},
        {"share", RS_RATIO, "share"},
        {"estimated", RS_BOOL, "estimated"},
        {"src_host", RS_TEXT, "from host"},
        {"dst_host", RS_TEXT, "to host"},
        {0},
    },
    "Busiest links, over all kinds",
};

static const struct rs_schema slowest = {
    "slowest",
    (const struct rs_column[]){
        {"kind", RS_TEXT, "kind"},
        {"src", RS_TEXT, "from"},
        {"dst", RS_TEXT, "to"},
        {"transport", RS_TEXT, "transport"},
        {"bytes", RS_SIZE, "bytes"},
        {"bandwidth_gbps", RS_REAL, "GB/s"},
        {"median_gbps", RS_REAL, "median of its like"},
        {"src_host", RS_TEXT, "from host"},
        {"dst_host", RS_TEXT, "to host"},
        {0},
    },
    "Slowest links",
};

void rs_links_hide_idle_columns(const struct rs_links *links, struct rs_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct rs_column *column = &table->columns[i];
        bool is_idle = column->type == RS_BOOL ||
                       (strstr(column->name, "host") && links->ends.memory_hosts <= 1);

        for (size_t row = 0; is_idle && column->type == RS_BOOL && row < table->row_count; row++)
            is_idle = !rs_table_row(table, row)[i].number;
        if (is_idle)
            column->label = NULL;
    }
}

/* The two ends of a link in words. */
struct named {
    struct rs_human buffers[2];
    union rs_cell source, target, source_host, target_host;
};

static void name_ends(const struct rs_links *links, union rs_cell source, union rs_cell target,
                      struct named *named)
{
    named->source = rs_text(rs_end_name(&links->ends, source.number, &named->buffers[0]));
    named->target = rs_text(rs_end_name(&links->ends, target.number, &named->buffers[1]));
    named->source_host = rs_text(rs_end_host(&links->ends, source.number));
    named->target_host = rs_text(rs_end_host(&links->ends, target.number));
}

/* Bytes a nanosecond are gigabytes a second. */
static double bandwidth_of(const union rs_cell *cell)
{
    return rs_ratio(cell[RS_CELL_TIMED_BYTES].number, cell[RS_CELL_TIME].number);
}

bool rs_links_add_matrix(const struct rs_links *links, bool counts, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &matrix);
    struct named named;

    if (!table)
        return false;
    rs_table_sort(links->cells, counts ? "kind,-count,src,dst" : "kind,-bytes,src,dst");
    for (size_t i = 0; i < links->cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(links->cells, i);

        name_ends(links, cell[RS_CELL_SOURCE], cell[RS_CELL_TARGET], &named);
        rs_table_add(table, RS_ROW(rs_text(rs_traffic_names[cell[RS_CELL_KIND].number]),
                                   named.source, named.target, cell[RS_CELL_BYTES],
                                   cell[RS_CELL_COUNT], cell[RS_CELL_ESTIMATED], named.source_host,
                                   named.target_host, cell[RS_CELL_TRANSPORT], cell[RS_CELL_TIME],
                                   rs_real(bandwidth_of(cell))));
    }
    table->section_columns = 1;
    table->top = SHOWN;
    rs_links_hide_idle_columns(links, table);
    return true;
}

/* ---- Busiest ---- */

enum {
    PAIR_SOURCE,
    PAIR_TARGET,
    PAIR_BYTES,
    PAIR_COUNT,
    PAIR_ESTIMATED
};

static const struct rs_schema pair_sums = {
    "pairs",
    (const struct rs_column[]){
        {"src", RS_INT, .fold = RS_KEY},
        {"dst", RS_INT, .fold = RS_KEY},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"count", RS_COUNTED, .fold = RS_SUM},
        {"estimated", RS_BOOL},
        {0},
    },
};

static bool is_busier(const union rs_cell *a, const union rs_cell *b, size_t measure)
{
    if (a[measure].number != b[measure].number)
        return a[measure].number > b[measure].number;
    return a[PAIR_SOURCE].number != b[PAIR_SOURCE].number
               ? a[PAIR_SOURCE].number < b[PAIR_SOURCE].number
               : a[PAIR_TARGET].number < b[PAIR_TARGET].number;
}

/* The first few in order, without sorting the millions after them. */
static size_t pick_busiest(const struct rs_table *pairs, size_t measure,
                           const union rs_cell *picked[BUSIEST + 1])
{
    size_t count = 0;

    for (size_t i = 0; i < pairs->row_count; i++) {
        const union rs_cell *pair = rs_table_row(pairs, i);
        size_t at = count;

        if (pair[measure].number == RS_UNKNOWN)
            continue;
        for (; at > 0 && is_busier(pair, picked[at - 1], measure); at--)
            picked[at] = picked[at - 1];
        picked[at] = pair;
        count += count < BUSIEST;
    }
    return count;
}

bool rs_links_add_busiest(const struct rs_links *links, bool counts, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &busiest), *pairs = rs_table_create(&pair_sums);
    const union rs_cell *picked[BUSIEST + 1];
    size_t measure = counts ? PAIR_COUNT : PAIR_BYTES, known = 0;
    int64_t total = RS_UNKNOWN;
    struct named named;

    for (size_t i = 0; i < links->cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(links->cells, i);

        total = rs_add(total, cell[counts ? RS_CELL_COUNT : RS_CELL_BYTES].number);
        if (cell[RS_CELL_SOURCE].number == RS_UNKNOWN || cell[RS_CELL_TARGET].number == RS_UNKNOWN)
            continue;
        rs_table_add(pairs, RS_ROW(cell[RS_CELL_SOURCE], cell[RS_CELL_TARGET], cell[RS_CELL_BYTES],
                                   cell[RS_CELL_COUNT], cell[RS_CELL_ESTIMATED]));
        known++;
    }

    bool is_whole = table && !rs_table_failed(pairs);
    for (size_t i = 0, count = is_whole ? pick_busiest(pairs, measure, picked) : 0; i < count;
         i++) {
        name_ends(links, picked[i][PAIR_SOURCE], picked[i][PAIR_TARGET], &named);
        rs_table_add(
            table, RS_ROW(named.source, named.target, picked[i][PAIR_BYTES], picked[i][PAIR_COUNT],
                          rs_real(rs_ratio(picked[i][measure].number, total)),
                          picked[i][PAIR_ESTIMATED], named.source_host, named.target_host));
    }
    if (is_whole) {
        /* Unless some link carries several kinds, the matrix has these rows at its top already. */
        table->only_on_request = pairs->row_count == known;
        rs_links_hide_idle_columns(links, table);
    }
    rs_table_destroy(pairs);
    return is_whole;
}

/* ---- Slowest ---- */

enum {
    TIMED_TRANSPORT,
    TIMED_CLASS,
    TIMED_BANDWIDTH,
    TIMED_ROW
};

static const struct rs_schema timed_links = {
    "timed",
    (const struct rs_column[]){
        {"transport", RS_TEXT},
        {"class", RS_INT},
        {"bandwidth", RS_REAL},
        {"row", RS_INT},
        {0},
    },
};

/* Links of one class and transport should be equally fast. */
static int64_t class_of(const union rs_cell *cell)
{
    int64_t source = cell[RS_CELL_SOURCE].number, target = cell[RS_CELL_TARGET].number;

    return cell[RS_CELL_KIND].number << 5 | rs_end_place(source) << 3 | rs_end_place(target) << 1 |
           (source == target);
}

static void add_slowest_of_class(const struct rs_links *links, const struct rs_table *timed,
                                 size_t first, size_t count, struct rs_table *table)
{
    double median = (rs_table_row(timed, first + (count - 1) / 2)[TIMED_BANDWIDTH].real +
                     rs_table_row(timed, first + count / 2)[TIMED_BANDWIDTH].real) /
                    2;
    struct named named;

    for (size_t i = 0; i < count && i < SLOWEST_OF_A_CLASS; i++) {
        const union rs_cell *link = rs_table_row(timed, first + i);
        const union rs_cell *cell = rs_table_row(links->cells, (size_t)link[TIMED_ROW].number);

        name_ends(links, cell[RS_CELL_SOURCE], cell[RS_CELL_TARGET], &named);
        rs_table_add(table,
                     RS_ROW(rs_text(rs_traffic_names[cell[RS_CELL_KIND].number]), named.source,
                            named.target, cell[RS_CELL_TRANSPORT], cell[RS_CELL_BYTES],
                            link[TIMED_BANDWIDTH], rs_real(count > 1 ? median : NAN),
                            named.source_host, named.target_host));
    }
    table->only_on_request &= count == 1;
}

bool rs_links_add_slowest(const struct rs_links *links, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &slowest),
                    *timed = rs_table_create(&timed_links);

    for (size_t i = 0; i < links->cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(links->cells, i);

        if (isfinite(bandwidth_of(cell)) &&
            cell[RS_CELL_BYTES].number / rs_max(cell[RS_CELL_COUNT].number, 1) >= TELLING_BYTES)
            rs_table_add(timed, RS_ROW(cell[RS_CELL_TRANSPORT], rs_int(class_of(cell)),
                                       rs_real(bandwidth_of(cell)), rs_int((int64_t)i)));
    }

    bool is_whole = table && !rs_table_failed(timed);
    if (is_whole) {
        /* With nothing to compare a link to, the matrix says it all. */
        table->only_on_request = true;
        rs_table_sort(timed, "transport,class,bandwidth");
        for (size_t first = 0, end = 0; first < timed->row_count; first = end) {
            const union rs_cell *head = rs_table_row(timed, first);

            while (end < timed->row_count &&
                   rs_table_row(timed, end)[TIMED_TRANSPORT].text == head[TIMED_TRANSPORT].text &&
                   rs_table_row(timed, end)[TIMED_CLASS].number == head[TIMED_CLASS].number)
                end++;
            add_slowest_of_class(links, timed, first, end - first, table);
        }
        rs_table_sort(table, "bandwidth_gbps");
        table->top = SHOWN;
        rs_links_hide_idle_columns(links, table);
    }
    rs_table_destroy(timed);
    return is_whole;
}
