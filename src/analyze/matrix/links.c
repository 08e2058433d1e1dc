/* analyze/matrix/links.c: folds cells by their ends, and cuts exchanges into cells. */
#include "analyze/matrix/links.h"

#include "analyze/matrix/spread.h"

enum {
    /* An all-to-all of 10,000 ranks would make 100 million cells, all alike. */
    EXCHANGE_CELLS_MAX = 1 << 21,
    /* This bounds the work for an absurd group. */
    MEMBERS_MAX = 1 << 22
};

static const struct rs_schema sender_names = {
    "senders",
    (const struct rs_column[]){
        {"members", RS_TEXT, .fold = RS_KEY},
        {"end", RS_INT, .fold = RS_KEY},
        {0},
    },
};

/* The exchanges of one group. */
struct exchanges {
    struct rs_links *links;
    rs_ranges members;
    int64_t size;
    rs_keys seats; /* each member's end and position */
    rs_keys runs;  /* each end, with its first seat as the minor and its seats as the item */
};

static void add_modelled(struct rs_links *links, int64_t source, int64_t target, int64_t bytes,
                         int64_t count)
{
    if (bytes != 0 && count != 0)
        rs_table_add(links->cells,
                     RS_ROW(rs_text(NULL), rs_int(RS_UNKNOWN), rs_int(RS_TRAFFIC_COLLECTIVE),
                            rs_int(source), rs_int(target), rs_text(NULL), rs_int(bytes),
                            rs_int(count), rs_int(RS_UNKNOWN), rs_int(RS_UNKNOWN), rs_int(true)));
}

static void seat_members(struct exchanges *group, const char *members)
{
    struct rs_error ignored;
    int64_t position = 0;

    group->members.count = group->seats.count = group->runs.count = 0;
    rs_ranges_parse(&group->members, members, &ignored);
    group->size = rs_ranges_length(&group->members);
    for (size_t i = 0; i < group->members.count && group->size <= MEMBERS_MAX; i++) {
        struct rs_range range = group->members.items[i];

        for (int64_t rank = range.first; rank <= range.last; rank += range.stride)
            RS_PUSH(&group->seats,
                    (struct rs_key){rs_end_of_rank(&group->links->ends, rank), position++});
    }
    rs_keys_sort(&group->seats);
    for (size_t i = 0; i < group->seats.count; i++) {
        if (i == 0 || group->seats.items[i].major != group->seats.items[i - 1].major)
            if (!RS_PUSH(&group->runs, (struct rs_key){group->seats.items[i].major, (int64_t)i}))
                return;
        group->runs.items[group->runs.count - 1].item++;
    }
}

/* The pieces of all members at one end. The first members get the bytes that are left over. */
static int64_t pieces_at(const struct exchanges *group, struct rs_key run, int64_t bytes)
{
    if (bytes == RS_UNKNOWN || bytes == RS_OVERFLOW)
        return bytes;

    int64_t left_over = bytes % group->size;
    size_t before = left_over ? rs_keys_count_up_to(&group->seats, run.major, left_over - 1)
                              : (size_t)run.minor;
    return bytes / group->size * run.item + (int64_t)before - run.minor;
}

static int64_t less(int64_t bytes, int64_t piece)
{
    return bytes == RS_UNKNOWN || bytes == RS_OVERFLOW ? bytes : bytes - piece;
}

static void add_exchange(const struct exchanges *group, const union rs_cell *exchange, bool splits)
{
    int64_t rank = exchange[RS_EXCHANGE_RANK].number;
    int64_t bytes = exchange[RS_EXCHANGE_BYTES].number, count = exchange[RS_EXCHANGE_COUNT].number;
    int64_t source = rs_end_of_rank(&group->links->ends, rank);
    int64_t kept = rs_piece_of(bytes, group->size, rs_ranges_position(&group->members, rank));

    if (!splits) {
        add_modelled(group->links, source, RS_UNKNOWN, less(bytes, kept),
                     rs_times(count, group->size - 1));
        group->links->widest_unsplit = rs_max(group->links->widest_unsplit, group->size);
        return;
    }
    for (size_t i = 0; i < group->runs.count; i++) {
        struct rs_key run = group->runs.items[i];
        bool is_own = run.major == source;

        if (run.item > is_own)
            add_modelled(group->links, source, run.major,
                         less(pieces_at(group, run, bytes), is_own ? kept : 0),
                         rs_times(count, run.item - is_own));
    }
}

/* How many ends send in how many groups; unknown if memory has run out. */
static int64_t count_senders(const struct rs_links *links, const struct rs_table *exchanges)
{
    struct rs_table *senders = rs_table_create(&sender_names);

    for (size_t i = 0; i < exchanges->row_count; i++) {
        const union rs_cell *row = rs_table_row(exchanges, i);

        rs_table_add(senders,
                     RS_ROW(row[RS_EXCHANGE_MEMBERS],
                            rs_int(rs_end_of_rank(&links->ends, row[RS_EXCHANGE_RANK].number))));
    }

    int64_t count = rs_table_failed(senders) ? RS_UNKNOWN : (int64_t)senders->row_count;
    rs_table_destroy(senders);
    return count;
}

static bool add_exchanges(struct rs_links *links, struct rs_table *exchanges)
{
    struct exchanges group = {links};
    int64_t senders = count_senders(links, exchanges);
    const char *members = NULL;

    rs_table_sort(exchanges, "members,rank");
    for (size_t i = 0; i < exchanges->row_count && senders > 0; i++) {
        const union rs_cell *row = rs_table_row(exchanges, i);

        if (row[RS_EXCHANGE_MEMBERS].text != members) {
            members = row[RS_EXCHANGE_MEMBERS].text;
            seat_members(&group, members);
        }
        if (group.size > 0)
            add_exchange(&group, row,
                         group.runs.count > 0 &&
                             (int64_t)group.runs.count <= EXCHANGE_CELLS_MAX / senders);
    }

    bool failed = group.members.failed || group.seats.failed || group.runs.failed;
    RS_VEC_FREE(&group.members);
    RS_VEC_FREE(&group.seats);
    RS_VEC_FREE(&group.runs);
    return !failed && senders != RS_UNKNOWN;
}

bool rs_links_gather(struct rs_links *links, struct rs_finishing *finishing, bool by_host)
{
    const struct rs_table *cells = finishing->partials[RS_MATRIX_CELLS];

    *links = (struct rs_links){.cells = rs_table_create(&rs_matrix_cells)};
    if (!links->cells || !rs_ends_survey(&links->ends, finishing, by_host))
        return false;
    for (size_t i = 0; i < cells->row_count; i++) {
        const union rs_cell *cell = rs_table_row(cells, i);

        rs_table_add(links->cells,
                     RS_ROW(rs_text(NULL), rs_int(RS_UNKNOWN), cell[RS_CELL_KIND],
                            rs_int(rs_end_in_row(&links->ends, cell, cell[RS_CELL_SOURCE].number)),
                            rs_int(rs_end_in_row(&links->ends, cell, cell[RS_CELL_TARGET].number)),
                            cell[RS_CELL_TRANSPORT], cell[RS_CELL_BYTES], cell[RS_CELL_COUNT],
                            cell[RS_CELL_TIMED_BYTES], cell[RS_CELL_TIME],
                            cell[RS_CELL_ESTIMATED]));
    }
    return add_exchanges(links, finishing->partials[RS_MATRIX_EXCHANGES]) &&
           !rs_table_failed(links->cells);
}

void rs_links_free(struct rs_links *links)
{
    rs_ends_free(&links->ends);
    rs_table_destroy(links->cells);
}
