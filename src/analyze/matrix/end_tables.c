/* analyze/matrix/end_tables.c: the tables with a row for each rank or device. */
#include "analyze/matrix/links.h"

static const struct rs_schema ends_schema = {
    "ends",
    (const struct rs_column[]){
        {"name", RS_TEXT, "name"},
        {"host", RS_TEXT, "host"},
        {"is_rank", RS_BOOL},
        {"sent_bytes", RS_SIZE, "sent"},
        {"received_bytes", RS_SIZE, "received"},
        {0},
    },
    "Sent and received",
};

static const struct rs_schema accesses_schema = {
    "accesses",
    (const struct rs_column[]){
        {"name", RS_TEXT, "device"},
        {"host", RS_TEXT, "host"},
        {"peer_read_bytes", RS_SIZE, "peer reads"},
        {"peer_write_bytes", RS_SIZE, "peer writes"},
        {"system_read_bytes", RS_SIZE, "system reads"},
        {"system_write_bytes", RS_SIZE, "system writes"},
        {"peer_reads", RS_COUNTED, "peer reads"},
        {"peer_writes", RS_COUNTED, "peer writes"},
        {"system_reads", RS_COUNTED, "system reads"},
        {"system_writes", RS_COUNTED, "system writes"},
        {"estimated", RS_BOOL},
        {0},
    },
    "Zero-copy accesses to other GPUs' memory and to the host's",
};

static const struct rs_schema end_sums = {
    "ends",
    (const struct rs_column[]){
        {"end", RS_INT, .fold = RS_KEY},
        {"sent", RS_SIZE, .fold = RS_SUM},
        {"received", RS_SIZE, .fold = RS_SUM},
        {0},
    },
};

bool rs_links_add_ends(const struct rs_links *links, struct rs_result *result)
{
    const union rs_cell none = rs_int(RS_UNKNOWN);
    struct rs_table *table = rs_result_add(result, &ends_schema),
                    *sums = rs_table_create(&end_sums);
    bool has_ranks = false;
    struct rs_human buffer;

    for (size_t i = 0; i < links->cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(links->cells, i);

        rs_table_add(sums, RS_ROW(cell[RS_CELL_SOURCE], cell[RS_CELL_BYTES], none));
        rs_table_add(sums, RS_ROW(cell[RS_CELL_TARGET], none, cell[RS_CELL_BYTES]));
        has_ranks |= cell[RS_CELL_KIND].number >= RS_TRAFFIC_P2P;
    }
    /* A rank without any traffic should show as an empty line of the heat map. */
    for (size_t i = 0; i < links->ends.ranks.count && has_ranks; i++)
        if (!links->ends.by_device || links->ends.ranks.items[i].minor != RS_NONE)
            rs_table_add(
                sums, RS_ROW(rs_int(rs_end_of_rank(&links->ends, links->ends.ranks.items[i].major)),
                             none, none));
    rs_table_sort(sums, "end");

    bool is_whole = table && !rs_table_failed(sums);
    for (size_t i = 0; is_whole && i < sums->row_count; i++) {
        const union rs_cell *sum = rs_table_row(sums, i);
        int64_t end = sum[0].number;

        if (end != RS_UNKNOWN)
            rs_table_add(table, RS_ROW(rs_text(rs_end_name(&links->ends, end, &buffer)),
                                       rs_text(rs_end_host(&links->ends, end)),
                                       rs_int(rs_end_place(end) == RS_PLACE_RANK), sum[1], sum[2]));
    }
    if (is_whole)
        table->only_on_request = true;
    rs_table_destroy(sums);
    return is_whole;
}

bool rs_links_add_accesses(struct rs_links *links, const struct rs_table *accesses, bool counts,
                           struct rs_result *result)
{
    enum {
        FIRST_BYTES = 2,
        FIRST_COUNT = FIRST_BYTES + RS_ACCESS_WAYS,
        ESTIMATED = FIRST_COUNT + RS_ACCESS_WAYS,
        COLUMNS
    };
    struct rs_table *table = rs_result_add(result, &accesses_schema);
    struct rs_human buffer;
    rs_keys order = {0};

    if (!table)
        return false;
    for (uint32_t i = 0; i < accesses->row_count; i++) {
        const union rs_cell *row = rs_table_row(accesses, i);

        RS_PUSH(&order, (struct rs_key){
                            rs_end_in_row(&links->ends, row, row[RS_ACCESS_DEVICE].number), 0, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count;) {
        int64_t end = order.items[i].major;
        union rs_cell cells[COLUMNS] = {rs_text(rs_end_name(&links->ends, end, &buffer)),
                                        rs_text(rs_end_host(&links->ends, end))};

        for (size_t column = FIRST_BYTES; column < ESTIMATED; column++)
            cells[column] = rs_int(RS_UNKNOWN);
        for (; i < order.count && order.items[i].major == end; i++) {
            const union rs_cell *row = rs_table_row(accesses, order.items[i].item);
            union rs_cell *way = cells + row[RS_ACCESS_WAY].number;

            way[FIRST_BYTES].number = rs_add(way[FIRST_BYTES].number, row[RS_ACCESS_BYTES].number);
            way[FIRST_COUNT].number = rs_add(way[FIRST_COUNT].number, row[RS_ACCESS_COUNT].number);
            cells[ESTIMATED].number |= row[RS_ACCESS_ESTIMATED].number;
        }
        if (cells[ESTIMATED].number)
            rs_messages_add(&result->notes, NULL,
                            "Peer reads and writes are estimates: what each GPU's NVLinks received "
                            "and sent, less its process's copies. They include NCCL's traffic, and "
                            "that of other processes.");
        rs_table_add(table, (struct rs_row){cells, COLUMNS});
    }
    for (size_t way = 0; way < RS_ACCESS_WAYS; way++)
        table->columns[(counts ? FIRST_BYTES : FIRST_COUNT) + way].label = NULL;
    rs_links_hide_idle_columns(links, table);

    bool is_whole = !order.failed;
    RS_VEC_FREE(&order);
    return is_whole;
}
