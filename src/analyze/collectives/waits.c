/* analyze/collectives/waits.c: sums the waits by their state, their place, and the place of the
 * call that ended them. */
#include "analyze/collectives/waits.h"

#include "base/sort.h"
#include "base/tuples.h"
#include "base/units.h"

static const struct rs_schema schema = {
    "waits",
    (const struct rs_column[]){
        {"state", RS_TEXT, "state"},
        {"name", RS_TEXT, "in"},
        {"site", RS_TEXT, "at"},
        {"wait_ns", RS_DURATION, "wait"},
        {"share", RS_RATIO, "share"},
        {"calls", RS_COUNTED},
        {"ranks", RS_TEXT},
        {"late_rank", RS_INT, "for rank"},
        {"late_rank_share", RS_RATIO},
        {"late_name", RS_SYMBOL},
        {"late_site", RS_TEXT, "which is late at"},
        {0},
    },
    "Waits, summed over ranks (for rank: the one that causes most of it)",
};

/* A row of the table has one here for each rank that waits, and for each that is late. */
const struct rs_schema rs_wait_sums = {
    "waits",
    (const struct rs_column[]){{"op", .fold = RS_KEY},
                               {"late_op", .fold = RS_KEY},
                               {"name", RS_TEXT, .fold = RS_KEY},
                               {"site", RS_TEXT, .fold = RS_KEY},
                               {"late_name", RS_TEXT, .fold = RS_KEY},
                               {"late_site", RS_TEXT, .fold = RS_KEY},
                               {"is_late", .fold = RS_KEY},
                               {"rank", .fold = RS_KEY},
                               {"wait_ns", .fold = RS_SUM},
                               {"calls", .fold = RS_SUM},
                               {0}},
};

enum {
    OP,
    LATE_OP,
    NAME,
    SITE,
    LATE_NAME,
    LATE_SITE,
    IS_LATE,
    RANK,
    WAIT,
    CALLS
};

struct sum {
    enum rs_op op, late_op;
    uint32_t place, late_place, member;
    bool is_late;
    int64_t wait_ns, calls;
};

struct summing {
    const struct rs_job_places *places;
    RS_VEC(struct sum) sums;
    struct rs_tuples numbers; /* one more than a sum's index */
};

static void add_wait(struct summing *summing, const struct rs_call *call,
                     const struct rs_call *late)
{
    struct sum key = {call->op, late->op, rs_place_of_wait(summing->places, call),
                      rs_places_of_call(summing->places, late).posts};

    for (int is_late = 0; is_late < 2 && !(call->flags & RS_CALL_IN_MARGIN); is_late++) {
        key.is_late = is_late;
        key.member = is_late ? late->member : call->member;

        int64_t *number =
            rs_tuples_at(&summing->numbers, RS_TUPLE(key.op << 16 | key.late_op << 8 | is_late,
                                                     key.member, key.place, key.late_place));
        if (!*number && RS_PUSH(&summing->sums, key))
            *number = (int64_t)summing->sums.count;
        if (!*number)
            return;

        struct sum *sum = &summing->sums.items[*number - 1];
        sum->wait_ns = rs_add(sum->wait_ns, call->wait_ns);
        sum->calls++;
    }
}

/* Calls that are completed together wait once, for the last of their partners. */
static void add_member(struct summing *summing, const struct rs_member *member, rs_keys *order)
{
    const struct rs_call *calls = summing->places->job->calls;

    order->count = 0;
    for (size_t i = member->first_call; i < member->first_call + member->call_count; i++)
        if (calls[i].wait_ns > 0 && calls[i].released_by != RS_NO_BUCKET &&
            calls[calls[i].released_by].posted_ns > calls[i].start_ns)
            RS_PUSH(order, (struct rs_key){calls[i].start_ns,
                                           -calls[calls[i].released_by].posted_ns, (uint32_t)i});
    rs_keys_sort(order);
    for (size_t i = 0; i < order->count; i++) {
        const struct rs_call *call = &calls[order->items[i].item];

        if (i == 0 || call->sharers == 1 || order->items[i - 1].major != call->start_ns)
            add_wait(summing, call, &calls[call->released_by]);
    }
}

void rs_waits_sum(const struct rs_job_places *places, struct rs_table *sums)
{
    struct summing summing = {places};
    rs_keys order = {0};

    for (size_t i = 0; i < places->job->member_count; i++)
        add_member(&summing, &places->job->members[i], &order);
    for (size_t i = 0; i < summing.sums.count; i++) {
        struct sum sum = summing.sums.items[i];
        struct rs_call_place own = places->places[sum.place], late = places->places[sum.late_place];

        rs_table_add(sums,
                     RS_ROW(rs_int(sum.op), rs_int(sum.late_op),
                            rs_text(own.name ? own.name : rs_op_name(sum.op)), rs_text(own.site),
                            rs_text(late.name ? late.name : rs_op_name(sum.late_op)),
                            rs_text(late.site), rs_int(sum.is_late),
                            rs_int(places->job->members[sum.member].rank), rs_int(sum.wait_ns),
                            rs_int(sum.calls)));
    }
    sums->failed |= order.failed || summing.sums.failed;
    sums->failed |= !rs_tuples_free(&summing.numbers);
    RS_VEC_FREE(&summing.sums);
    RS_VEC_FREE(&order);
}

static const char *state_of(enum rs_op op)
{
    if (op == RS_OP_SEND_RECV)
        return "late partner";
    return op == RS_OP_RECV ? "late sender" : op == RS_OP_SEND ? "late receiver" : "collective";
}

/* From the sorted sums that begin at `first`. Returns where they end. */
static size_t add_row(struct rs_table *table, const struct rs_table *sums, size_t first,
                      int64_t all_ns, struct rs_arena *arena)
{
    const union rs_cell *head = rs_table_row(sums, first), *latest = NULL;
    int64_t wait_ns = 0, calls = 0;
    rs_ranges ranks = {0};
    size_t row = first;

    for (; row < sums->row_count && !(latest && !rs_table_row(sums, row)[IS_LATE].number); row++) {
        const union rs_cell *cells = rs_table_row(sums, row);

        if (cells[IS_LATE].number) {
            latest = latest && latest[WAIT].number >= cells[WAIT].number ? latest : cells;
            continue;
        }
        wait_ns = rs_add(wait_ns, cells[WAIT].number);
        calls += cells[CALLS].number;
        rs_ranges_append(&ranks, cells[RANK].number);
    }
    if (latest)
        rs_table_add(table,
                     RS_ROW(rs_text(state_of((enum rs_op)head[OP].number)), head[NAME], head[SITE],
                            rs_int(wait_ns), rs_real(rs_ratio(wait_ns, all_ns)), rs_int(calls),
                            rs_text(rs_ranges_describe(&ranks, SIZE_MAX, arena)), latest[RANK],
                            rs_real(rs_ratio(latest[WAIT].number, wait_ns)), head[LATE_NAME],
                            head[LATE_SITE]));
    arena->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
    return row;
}

struct rs_table *rs_waits_add(struct rs_table *sums, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &schema);
    struct rs_arena arena = {0};
    int64_t all_ns = 0;

    rs_table_sort(sums, "op,late_op,name,site,late_name,late_site,is_late,rank");
    for (size_t row = 0; row < sums->row_count; row++)
        if (!rs_table_row(sums, row)[IS_LATE].number)
            all_ns = rs_add(all_ns, rs_table_row(sums, row)[WAIT].number);
    for (size_t row = 0; row < sums->row_count;)
        row = add_row(table, sums, row, all_ns, &arena);

    bool failed = arena.failed || rs_table_failed(sums);
    rs_arena_free(&arena);
    if (!table || failed)
        return NULL;
    rs_table_sort(table, "-wait_ns");
    table->top = 8;
    return table;
}
