/* analyze/timeline/plan.c: finds a timeline's origin, and pairs sends with receives.
 *
 * Messages of one channel arrive in order, so the n-th send meets the n-th receive. Where the two
 * counts differ, the captures began or ended apart, and none of the channel is paired. */
#include "analyze/pipeline/schedule.h"
#include "analyze/skeleton/skeleton.h"
#include "analyze/timeline/view.h"
#include "model/phases.h"

enum {
    CHANNEL,
    SENDS,
    CALLED,
    RANK,
    MESSAGE,
    ACTION,
    START,
    END,
    IS_SHOWN
};

static const struct rs_schema ends = {
    "ends",
    (const struct rs_column[]){{"channel"},
                               {"sends"},
                               {"called_ns"},
                               {"rank"},
                               {"message"},
                               {"action"},
                               {"start_ns"},
                               {"end_ns"},
                               {"is_shown"},
                               {0}},
};

static const struct rs_schema overview = {
    "timeline", (const struct rs_column[]){{"origin_ns"}, {"unmatched"}, {0}}};
static const struct rs_schema flows = {
    "flows", (const struct rs_column[]){{"rank"}, {"message"}, {"id"}, {0}}};
static const struct rs_schema stages = {
    "stages", (const struct rs_column[]){{"rank"}, {"stage"}, {"replica"}, {0}}};

static enum rs_status plan_prepare(const struct rs_settings *settings, struct rs_error *error,
                                   unsigned *needs)
{
    struct rs_interval window;
    unsigned domains;
    enum rs_status status = rs_view_domains(settings, error, &domains);

    (void)needs;
    return status == RS_OK ? rs_view_window(settings, 0, error, &window) : status;
}

static enum rs_status plan_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    struct rs_view view;
    enum rs_status status = rs_view_make(rank, mapping->settings, error, &view);

    for (size_t i = 0; status == RS_OK && i < view.messages.count; i++) {
        struct rs_message_end end = view.messages.items[i];

        rs_table_add(mapping->partials[0],
                     RS_ROW(rs_int(rs_hash_cell(end.channel)), rs_int(end.sends),
                            rs_int(end.called_ns), rs_int(rank->number), rs_int((int64_t)i),
                            rs_int(end.action), rs_int(view.rank->events.start_ns[end.event]),
                            rs_int(rs_events_end_ns(&view.rank->events, end.event)),
                            rs_int(view.is_shown[end.event])));
    }
    rs_view_free(&view);
    return status;
}

static void list_stages(const struct rs_table *pipeline, struct rs_table *table)
{
    for (size_t row = 0; row < pipeline->row_count; row++)
        rs_table_add(table, RS_ROW(rs_table_get(pipeline, row, "rank"),
                                   rs_table_get(pipeline, row, "stage"),
                                   rs_table_get(pipeline, row, "replica")));
    rs_table_sort(table, "rank");
}

/* A pipeline's channel is a replica, a direction and the stage that sends. */
static void complete_channels(struct rs_table *table, const struct rs_table *placed, int64_t ring)
{
    size_t place = 0;

    rs_table_sort(table, "rank");
    for (size_t row = 0; row < table->row_count; row++) {
        union rs_cell *end = rs_table_row(table, row);
        enum rs_action action = (enum rs_action)end[ACTION].number;
        bool is_forward = action == RS_ACTION_SEND_FORWARD || action == RS_ACTION_RECV_FORWARD;

        while (place < placed->row_count &&
               rs_table_row(placed, place)[0].number < end[RANK].number)
            place++;
        if (action == RS_ACTION_NONE)
            continue;
        if (ring == 0 || place == placed->row_count ||
            rs_table_row(placed, place)[0].number != end[RANK].number) {
            end[CHANNEL].number = -1 - (int64_t)row;
            continue;
        }

        const union rs_cell *member = rs_table_row(placed, place);
        int64_t sender = member[1].number + (end[SENDS].number ? 0 : is_forward ? ring - 1 : 1);
        end[CHANNEL].number = rs_hash_cell(rs_hash_int(
            rs_hash_int(rs_hash_int((uint64_t)end[CHANNEL].number, is_forward), sender % ring),
            member[2].number));
    }
}

static bool is_drawn(const union rs_cell *end, struct rs_interval window)
{
    return end[IS_SHOWN].number && rs_window_shows(window, end[START].number, end[END].number);
}

/* Returns how many ends found no partner. */
static int64_t pair_ends(struct rs_table *table, struct rs_interval window, struct rs_table *paired)
{
    int64_t unmatched = 0;

    rs_table_sort(table, "channel,sends,called_ns");
    for (size_t first = 0, end; first < table->row_count; first = end) {
        size_t sends = 0;

        for (end = first; end < table->row_count && rs_table_row(table, end)[CHANNEL].number ==
                                                        rs_table_row(table, first)[CHANNEL].number;
             end++)
            sends += (size_t)rs_table_row(table, end)[SENDS].number;
        if (2 * sends != end - first) {
            unmatched += (int64_t)(end - first);
            continue;
        }
        for (size_t i = first; i < first + sends; i++) {
            const union rs_cell *receive = rs_table_row(table, i),
                                *send = rs_table_row(table, i + sends);
            union rs_cell id = rs_int((int64_t)paired->row_count / 2);

            /* A receive that ends before its send begins only posted the call, or its clock is off.
             */
            if (receive[END].number < send[START].number) {
                unmatched += 2;
            } else if (is_drawn(send, window) && is_drawn(receive, window)) {
                rs_table_add(paired, RS_ROW(send[RANK], send[MESSAGE], id));
                rs_table_add(paired, RS_ROW(receive[RANK], receive[MESSAGE], id));
            }
        }
    }
    rs_table_sort(paired, "rank");
    return unmatched;
}

static void align_ends(struct rs_table *table, const struct rs_table *clocks)
{
    for (size_t row = 0; clocks && row < table->row_count; row++) {
        union rs_cell *end = rs_table_row(table, row);
        struct rs_clock clock = rs_clock_find(clocks, end[RANK].number);

        end[START].number = rs_clock_to_job(clock, end[START].number);
        end[END].number = rs_clock_to_job(clock, end[END].number);
    }
}

static enum rs_status plan_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table *table = rs_result_add(finishing->result, &overview);
    struct rs_table *paired = rs_result_add(finishing->result, &flows);
    struct rs_table *placed = rs_result_add(finishing->result, &stages);
    int64_t origin_ns = RS_UNKNOWN;
    struct rs_interval window;
    const struct rs_table *clocks =
        finishing->used[1]
            ? rs_result_copy(finishing->result, rs_result_find(finishing->used[1], "clocks"))
            : NULL;

    if (!table || !paired || !placed)
        return rs_fail_memory(error);
    for (size_t row = 0; row < finishing->ranks->row_count; row++)
        origin_ns =
            rs_min(origin_ns,
                   rs_clock_to_job(
                       rs_clock_find(clocks, rs_table_get(finishing->ranks, row, "rank").number),
                       rs_table_get(finishing->ranks, row, "start_ns").number));
    origin_ns = origin_ns == RS_UNKNOWN ? 0 : origin_ns;

    enum rs_status status = rs_view_window(finishing->settings, origin_ns, error, &window);
    align_ends(finishing->partials[0], clocks);
    list_stages(rs_result_find(finishing->used[0], "pipeline"), placed);
    complete_channels(finishing->partials[0], placed,
                      rs_schedule_ring(rs_result_find(finishing->used[0], "schedule")));
    rs_table_add(table, RS_ROW(rs_int(origin_ns),
                               rs_int(pair_ends(finishing->partials[0], window, paired))));
    return status;
}

const struct rs_analysis rs_analysis_timeline = {
    .name = "timeline",
    .uses = {&rs_analysis_pipeline, &rs_analysis_skeleton},
    .partials = {&ends},
    .needs = RS_FACET_COMMS | RS_FACET_GROUPS | RS_FACET_PHASES | RS_NEED_STEPS | RS_NEED_INSTANTS,
    .prepare = plan_prepare,
    .map = plan_map,
    .finish = plan_finish,
};
