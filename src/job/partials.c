/* job/partials.c: maps a rank's outline into the partial tables. */
#include "job/partials.h"

#include "model/excerpt.h"

const struct rs_schema rs_job_model_ends = {
    "ends",
    (const struct rs_column[]){{"rank"},
                               {"number"},
                               {"key"},
                               {"action"},
                               {"type"},
                               {"label"},
                               {"size"},
                               {"kind"},
                               {"group", RS_TEXT},
                               {"description", RS_TEXT},
                               {0}},
};

const struct rs_schema rs_job_model_members = {
    "members",
    (const struct rs_column[]){{"rank"},
                               {"shows"},
                               {"stage"},
                               {"replica"},
                               {"pipeline_head"},
                               {"device"},
                               {"device_name", RS_TEXT},
                               {"slack_ns"},
                               {"opaque_ns"},
                               {"untraced_ns"},
                               {"rounding_ns"},
                               {"timed_calls"},
                               {"last_calls"},
                               {"late_ns"},
                               {"span_ns"},
                               {"counted_from_ns"},
                               {"counted_to_ns"},
                               {0}},
};

static int64_t opaque_ns(const struct rs_rank *rank)
{
    int64_t total_ns = 0;

    for (size_t i = 0; i < rank->opaque_work.count; i++)
        total_ns = rs_add(total_ns, rank->events.dur_ns[rank->opaque_work.items[i].event]);
    return total_ns;
}

static void add_member(const struct rs_outline *outline, struct rs_table *table)
{
    const struct rs_rank *rank = outline->rank;
    const struct rs_group *pipeline = rs_pipeline_group(rank);
    rs_ranges stages = pipeline ? rs_rank_members(rank, pipeline) : (rs_ranges){0};
    int64_t stage = rank->stage != RS_NONE || !pipeline ? rank->stage
                                                        : rs_ranges_position(&stages, rank->number);
    struct rs_arrivals arrivals =
        rank->arrivals.count > 0 ? rank->arrivals.items[0] : (struct rs_arrivals){0};
    const char *device_name = NULL;

    for (size_t i = 0; i < rank->devices.count; i++)
        if (rank->devices.items[i].number == outline->device)
            device_name = rs_rank_text(rank, rank->devices.items[i].name);
    rs_table_add(table,
                 RS_ROW(rs_int(rank->number), rs_int(outline->shows), rs_int(stage),
                        rs_int(rank->replica), rs_int(rs_ranges_at(&stages, 0)),
                        rs_int(outline->device), rs_text(device_name), rs_int(rank->timer_slack_ns),
                        rs_int(opaque_ns(rank)),
                        rs_int(outline->shows & RS_SHOWS_TIMES ? rank->untraced_ns : 0),
                        rs_int(rank->rounding_ns), rs_int(arrivals.calls),
                        rs_int(arrivals.last_calls), rs_int(arrivals.late_ns),
                        rs_int(arrivals.span_ns), rs_int(rs_rank_counted_time(rank).start_ns),
                        rs_int(rs_rank_counted_time(rank).end_ns)));
    RS_VEC_FREE(&stages);
}

/* A call counts in the tile where it ends, since its partners have come by then. But the call that
 * completes a send or collective does not describe it, so that counts where it is posted. */
static void mark_margins(struct rs_call *calls, size_t count, struct rs_interval counted)
{
    for (struct rs_call *call = calls; call < calls + count; call++) {
        int64_t time_ns = call->flags & RS_CALL_WAITS_APART && call->op != RS_OP_RECV
                              ? call->posted_ns
                              : call->end_ns;

        if (time_ns < counted.start_ns || time_ns >= counted.end_ns)
            call->flags |= RS_CALL_IN_MARGIN;
    }
}

enum rs_status rs_job_model_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    struct rs_outline *outline = rs_outline_of(rank, mapping);

    if (!outline)
        return rs_fail_memory(error);

    struct rs_call *calls =
        rs_table_add_block(mapping->partials[RS_JOB_CALLS], rank->number, outline->calls.items,
                           outline->calls.count * sizeof *calls);
    if (calls)
        rs_channels_place(outline, calls, mapping->partials[RS_JOB_ENDS]);
    if (calls && rank->tiles.count > 0)
        mark_margins(calls, outline->calls.count, rs_rank_counted_time(rank));
    rs_table_add_block(mapping->partials[RS_JOB_STEPS], rank->number, outline->steps.items,
                       outline->steps.count * sizeof *outline->steps.items);
    add_member(outline, mapping->partials[RS_JOB_MEMBERS]);
    rs_hidden_comms_map(outline, mapping->partials[RS_JOB_KERNELS]);
    rs_pipeline_map(rank, &outline->slots, mapping);
    return outline->arena.failed ? rs_fail_memory(error) : RS_OK;
}
