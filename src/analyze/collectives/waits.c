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

struct row {
    enum rs_op op, late_op;
    uint32_t place, late_place;
    int64_t wait_ns, calls;
    rs_ranges ranks;
    uint32_t late_member;
    int64_t late_member_ns;
};

struct summing {
    const struct rs_job_places *places;
    RS_VEC(struct row) rows;
    struct rs_tuples numbers; /* one more than a row's index */
    struct rs_tuples by_late_member_ns;
    int64_t all_ns;
};

static void add_wait(struct summing *summing, const struct rs_call *call,
                     const struct rs_call *late)
{
    struct row empty = {call->op, late->op, rs_places_of_call(summing->places, call).waits,
                        rs_places_of_call(summing->places, late).posts};
    int64_t *number = rs_tuples_at(
        &summing->numbers, RS_TUPLE(empty.op, empty.late_op, empty.place, empty.late_place));

    if (!*number && RS_PUSH(&summing->rows, empty))
        *number = (int64_t)summing->rows.count;
    if (!*number)
        return;

    struct row *row = &summing->rows.items[*number - 1];
    int64_t *late_ns = rs_tuples_at(&summing->by_late_member_ns, RS_TUPLE(*number, late->member));
    int32_t rank = summing->places->job->members[call->member].rank;
    row->calls++;
    row->wait_ns = rs_add(row->wait_ns, call->wait_ns);
    summing->all_ns = rs_add(summing->all_ns, call->wait_ns);
    *late_ns = rs_add(*late_ns, call->wait_ns);
    if (*late_ns > row->late_member_ns) {
        row->late_member = late->member;
        row->late_member_ns = *late_ns;
    }
    if (row->ranks.count == 0 || row->ranks.items[row->ranks.count - 1].last != rank)
        rs_ranges_append(&row->ranks, rank);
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

static const char *state_of(enum rs_op op)
{
    if (op == RS_OP_SEND_RECV)
        return "late partner";
    return op == RS_OP_RECV ? "late sender" : op == RS_OP_SEND ? "late receiver" : "collective";
}

struct rs_table *rs_waits_add(const struct rs_job_places *places, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &schema);
    struct summing summing = {places};
    struct rs_arena arena = {0};
    rs_keys order = {0};

    for (size_t i = 0; i < places->job->member_count; i++)
        add_member(&summing, &places->job->members[i], &order);
    for (size_t i = 0; i < summing.rows.count; i++) {
        struct row *row = &summing.rows.items[i];
        struct rs_call_place own = places->places[row->place],
                             late = places->places[row->late_place];

        rs_table_add(
            table,
            RS_ROW(rs_text(state_of(row->op)), rs_text(own.name ? own.name : rs_op_name(row->op)),
                   rs_text(own.site), rs_int(row->wait_ns),
                   rs_real(rs_ratio(row->wait_ns, summing.all_ns)), rs_int(row->calls),
                   rs_text(rs_ranges_describe(&row->ranks, SIZE_MAX, &arena)),
                   rs_int(places->job->members[row->late_member].rank),
                   rs_real(rs_ratio(row->late_member_ns, row->wait_ns)),
                   rs_text(late.name ? late.name : rs_op_name(row->late_op)), rs_text(late.site)));
        arena.failed |= row->ranks.failed;
        RS_VEC_FREE(&row->ranks);
    }

    bool failed = arena.failed || order.failed || summing.rows.failed;
    failed |= !rs_tuples_free(&summing.numbers);
    failed |= !rs_tuples_free(&summing.by_late_member_ns);
    RS_VEC_FREE(&summing.rows);
    RS_VEC_FREE(&order);
    rs_arena_free(&arena);
    if (!table || failed)
        return NULL;
    rs_table_sort(table, "-wait_ns");
    table->top = 8;
    return table;
}
