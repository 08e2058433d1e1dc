/* analyze/timeline/plan.c: finds a timeline's origin, and which of the job's messages it draws. */
#include "analyze/timeline/view.h"
#include "graph/path.h"
#include "job/outline.h"

/* One of a view's messages, and the rank's call that it is. */
struct end {
    uint32_t call; /* or RS_NO_BUCKET */
    bool is_shown;
    int64_t start_ns, end_ns; /* of what is drawn, on the rank's own clock */
};

static const struct rs_schema overview = {
    "timeline", (const struct rs_column[]){{"origin_ns"}, {"unmatched"}, {0}}};
static const struct rs_schema flows = {
    "flows", (const struct rs_column[]){{"rank"}, {"message"}, {"id"}, {0}}};
static const struct rs_schema stages = {
    "stages", (const struct rs_column[]){{"rank"}, {"stage"}, {"replica"}, {0}}};
static const struct rs_schema path = {
    "path", (const struct rs_column[]){
                {"rank"}, {"start_ns"}, {"end_ns"}, {"kind", RS_TEXT}, {"name", RS_TEXT}, {0}}};

static enum rs_status plan_prepare(const struct rs_settings *settings, struct rs_error *error,
                                   unsigned *needs)
{
    struct rs_interval window;
    unsigned domains;
    enum rs_status status = rs_view_domains(settings, error, &domains);

    (void)needs;
    return status == RS_OK ? rs_view_window(settings, 0, error, &window) : status;
}

struct lookup {
    const struct rs_outline *outline;
    rs_keys by_end, by_asking; /* (sends, time, call) */
    bool *is_taken;
};

/* The first free call of the message's direction and peer whose time lies in that range. */
static uint32_t take_call(struct lookup *lookup, const rs_keys *calls,
                          const struct rs_message_end *message, int64_t from_ns)
{
    for (size_t i = rs_keys_count_up_to(calls, message->sends, from_ns - 1);
         i < calls->count && calls->items[i].major == message->sends &&
         calls->items[i].minor <= message->end_ns;
         i++) {
        uint32_t call = calls->items[i].item;

        if (!lookup->is_taken[call] &&
            (message->peer == RS_NONE ||
             message->peer == lookup->outline->sources.items[call].comm.peer)) {
            lookup->is_taken[call] = true;
            return call;
        }
    }
    return RS_NO_BUCKET;
}

/* A message is its call, or a range in which that was made or ended. */
static uint32_t call_of(struct lookup *lookup, const struct rs_message_end *message)
{
    uint32_t call = take_call(lookup, &lookup->by_end, message, message->end_ns);

    if (call == RS_NO_BUCKET)
        call = take_call(lookup, &lookup->by_asking, message, message->start_ns);
    return call == RS_NO_BUCKET ? take_call(lookup, &lookup->by_end, message, message->start_ns)
                                : call;
}

static bool keep_ends(struct rs_outline *outline, const struct rs_view *view,
                      struct rs_table *table)
{
    struct lookup lookup = {outline,
                            .is_taken = RS_NEW(&outline->arena, bool, outline->calls.count)};
    struct end *ends =
        rs_table_add_block(table, outline->rank->number, NULL, view->messages.count * sizeof *ends);

    for (uint32_t i = 0; i < outline->calls.count; i++) {
        const struct rs_call *call = &outline->calls.items[i];

        if (!rs_call_is_message(call))
            continue;
        RS_PUSH(&lookup.by_end, (struct rs_key){call->op == RS_OP_SEND, call->end_ns, i});
        RS_PUSH(&lookup.by_asking, (struct rs_key){call->op == RS_OP_SEND,
                                                   outline->sources.items[i].comm.called_ns, i});
    }
    rs_keys_sort(&lookup.by_end);
    rs_keys_sort(&lookup.by_asking);
    for (size_t i = 0; ends && lookup.is_taken && i < view->messages.count; i++) {
        uint32_t event = view->messages.items[i].event;

        ends[i] = (struct end){call_of(&lookup, &view->messages.items[i]), view->is_shown[event],
                               view->rank->events.start_ns[event],
                               rs_events_end_ns(&view->rank->events, event)};
    }

    bool succeeded = lookup.is_taken && !lookup.by_end.failed && !lookup.by_asking.failed;
    RS_VEC_FREE(&lookup.by_end);
    RS_VEC_FREE(&lookup.by_asking);
    return succeeded;
}

static enum rs_status plan_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    struct rs_outline *outline = rs_outline_of(rank, mapping);
    struct rs_view view;
    enum rs_status status = rs_view_make(rank, mapping->settings, NULL, error, &view);

    if (status == RS_OK && !(outline && keep_ends(outline, &view, mapping->partials[0])))
        status = rs_fail_memory(error);
    rs_view_free(&view);
    return status;
}

struct planning {
    const struct rs_job_model *job;
    const struct rs_table_block *blocks; /* by member */
    bool aligns;
    struct rs_interval window;
    uint32_t *message_plus_one; /* by call */
};

static struct end end_of(const struct planning *planning, const struct rs_call *call)
{
    struct rs_clock clock =
        planning->aligns ? planning->job->members[call->member].clock : (struct rs_clock){0};
    struct end end = ((const struct end *)planning->blocks[call->member]
                          .data)[planning->message_plus_one[call - planning->job->calls] - 1];

    end.start_ns = rs_clock_to_job(clock, end.start_ns);
    end.end_ns = rs_clock_to_job(clock, end.end_ns);
    end.is_shown &= rs_window_shows(planning->window, end.start_ns, end.end_ns);
    return end;
}

/* Returns how many messages found no partner. */
static int64_t pair_ends(const struct planning *planning, struct rs_table *paired)
{
    const struct rs_job_model *job = planning->job;
    int64_t unmatched = 0;

    for (size_t i = 0; i < job->member_count; i++) {
        const struct end *ends = planning->blocks[i].data;

        for (uint32_t j = 0; j < planning->blocks[i].size / sizeof *ends; j++, unmatched++)
            if (ends[j].call != RS_NO_BUCKET)
                planning->message_plus_one[job->members[i].first_call + ends[j].call] = j + 1;
    }
    for (const struct rs_call *send = job->calls; send < job->calls + job->call_count; send++) {
        const struct rs_call *both[] = {send, rs_call_partner(job, send)};

        if (send->op != RS_OP_SEND || both[1] == send ||
            !planning->message_plus_one[send - job->calls] ||
            !planning->message_plus_one[both[1] - job->calls])
            continue;

        struct end sent = end_of(planning, send), received = end_of(planning, both[1]);
        /* A receive that ends before its send begins only posted the call, or its clock is off. */
        if (received.end_ns < sent.start_ns)
            continue;
        unmatched -= 2;
        for (size_t i = 0; sent.is_shown && received.is_shown && i < RS_COUNT(both); i++)
            rs_table_add(paired,
                         RS_ROW(rs_int(job->members[both[i]->member].rank),
                                rs_int(planning->message_plus_one[both[i] - job->calls] - 1),
                                rs_int((int64_t)paired->row_count / 2)));
    }
    rs_table_sort(paired, "rank");
    return unmatched;
}

struct path_listing {
    const struct rs_graph *graph;
    bool aligns;
    struct rs_table *table;
};

static void add_segment(void *context, const struct rs_segment *segment)
{
    const struct path_listing *listing = context;
    const struct rs_member *member = &listing->graph->job->members[segment->member];
    int64_t shift_ns =
        listing->aligns ? 0 : segment->start_ns - rs_clock_to_job(member->clock, segment->start_ns);

    rs_table_add(listing->table,
                 RS_ROW(rs_int(member->rank), rs_int(segment->start_ns + shift_ns),
                        rs_int(segment->end_ns + shift_ns),
                        rs_text(rs_bound_name(rs_segment_bound(listing->graph, segment))),
                        rs_text(rs_graph_name(listing->graph, segment->label))));
}

static enum rs_status plan_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_job_model *job = rs_job_model_of(finishing->used[0]);
    struct rs_table *table = rs_result_add(finishing->result, &overview);
    struct rs_table *paired = rs_result_add(finishing->result, &flows);
    struct rs_table *placed = rs_result_add(finishing->result, &stages);
    struct planning planning = {job, finishing->partials[0]->blocks.items,
                                !rs_settings_has(finishing->settings, "no-align"),
                                .message_plus_one =
                                    RS_NEW(finishing->scratch, uint32_t, job->call_count)};
    int64_t origin_ns = RS_UNKNOWN;

    if (!table || !paired || !placed || !planning.message_plus_one)
        return rs_fail_memory(error);
    rs_table_sort_blocks(finishing->partials[0]);
    if (planning.aligns)
        rs_result_copy(finishing->result, rs_result_find(finishing->used[0], "clocks"));
    for (size_t row = 0; !planning.aligns && row < finishing->ranks->row_count; row++)
        origin_ns = rs_min(origin_ns, rs_table_get(finishing->ranks, row, "start_ns").number);
    for (const struct rs_member *member = job->members; member < job->members + job->member_count;
         member++) {
        origin_ns = rs_min(origin_ns, planning.aligns ? member->first_ns : RS_UNKNOWN);
        if (member->stage != RS_NONE)
            rs_table_add(placed, RS_ROW(rs_int(member->rank), rs_int(member->stage),
                                        rs_id(member->replica)));
    }
    origin_ns = origin_ns == RS_UNKNOWN ? 0 : origin_ns;

    enum rs_status status = rs_view_window(finishing->settings, origin_ns, error, &planning.window);
    rs_table_add(table, RS_ROW(rs_int(origin_ns), rs_int(pair_ends(&planning, paired))));
    if (finishing->used[1]) {
        struct path_listing listing = {rs_graph_of(finishing->used[1]), planning.aligns,
                                       rs_result_add(finishing->result, &path)};

        rs_path_of_job(listing.graph, (struct rs_path_visitor){add_segment, &listing});
        rs_table_sort(listing.table, "rank,start_ns");
    }
    return status;
}

#define PLAN(graph)                                                                               \
    {                                                                                             \
        .name = "timeline", .uses = {&rs_analysis_job, (graph)}, .partials = {&rs_blocks_schema}, \
        .needs = RS_OUTLINE_NEEDS | RS_NEED_INSTANTS, .prepare = plan_prepare, .map = plan_map,   \
        .finish = plan_finish                                                                     \
    }

const struct rs_analysis rs_analysis_timeline = PLAN(NULL),
                         rs_analysis_timeline_with_path = PLAN(&rs_analysis_whole_graph);
