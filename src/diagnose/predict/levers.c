/* diagnose/predict/levers.c: the changes that are tried when the user names none. */
#include "diagnose/predict/predict.h"

struct listing {
    struct rs_predictor *predictor;
    rs_requests *requests;
    struct rs_error *error;
    enum rs_status status;
};

static void add(struct listing *listing, const char *option, const char *value)
{
    if (listing->status == RS_OK)
        listing->status = rs_request_parse((struct rs_setting){option, value}, listing->requests,
                                           &listing->predictor->arena, listing->error);
}

/* A pattern for one name, or for all that begin like a long one. */
static const char *pattern_for(const char *name, struct rs_arena *arena)
{
    enum {
        KEPT = 64
    };
    char pattern[2 * KEPT + 2], *end = pattern;
    size_t size = 0;

    for (; name[size] && size < KEPT; size++) {
        if (strchr("*?[\\", name[size]))
            *end++ = '\\';
        *end++ = name[size];
    }
    if (name[size])
        *end++ = '*';
    return rs_arena_copy(arena, (struct rs_bytes){pattern, (size_t)(end - pattern)});
}

/* Of a stall, the range that holds it all rather than the events inside. */
static uint32_t owner_of(const struct rs_graph *graph, struct rs_portion portion)
{
    uint32_t label = portion.label;

    while (RS_STALLS >> portion.use & 1 && label && !graph->labels[label].is_stall)
        label = graph->labels[label].parent;
    return label;
}

/* The `most` names with the most time of those uses. */
static void add_names(struct listing *listing, unsigned uses, size_t most)
{
    struct rs_predictor *predictor = listing->predictor;
    const struct rs_graph *graph = predictor->graph;
    struct rs_arena *arena = &predictor->arena;
    size_t limit = rs_strings_limit(&predictor->names);
    double *times_ns = RS_NEW(arena, double, limit);
    enum rs_kind *kinds = RS_NEW(arena, enum rs_kind, limit);

    for (size_t i = 0; !arena->failed && i < graph->portion_count; i++) {
        uint32_t label =
            uses >> graph->portions[i].use & 1 ? owner_of(graph, graph->portions[i]) : 0;

        times_ns[predictor->name_of[label]] += (double)graph->portions[i].ns;
        kinds[predictor->name_of[label]] = graph->labels[label].kind;
    }
    for (size_t listed = 0; !arena->failed && listed < most; listed++) {
        uint32_t top = 0;

        for (uint32_t id = 1; id < limit; id++)
            top = times_ns[id] > (top ? times_ns[top] : 0) ? id : top;
        if (!top)
            return;

        const char *selector =
            rs_arena_printf(arena, "%s:%s", rs_selector_for(kinds[top]),
                            pattern_for(rs_strings_get(&predictor->names, top).data, arena));
        const char *value = uses & RS_STALLS ? selector : rs_arena_printf(arena, "%s=2", selector);
        add(listing, uses & RS_STALLS ? "without" : "faster", value);
        times_ns[top] = 0;
        for (uint32_t id = 1; id < limit; id++)
            if (times_ns[id] > 0 && rs_selector_matches(strchr(selector, ':') + 1,
                                                        rs_strings_get(&predictor->names, id).data))
                times_ns[id] = 0;
    }
}

static void add_pipeline(struct listing *listing)
{
    const struct rs_job_model *job = listing->predictor->job;
    struct rs_pipeline_schedule schedule = job->pipeline.schedule;

    add(listing, "balance", "stages");
    if (job->pipeline.layout.count == 0 || schedule.microbatches < 1 ||
        schedule.microbatches > 4096)
        return;
    add(listing, "microbatches",
        rs_arena_printf(&listing->predictor->arena, "%lld", 2 * (long long)schedule.microbatches));
    if (rs_order_named(schedule.name) != RS_ORDER_ZERO_BUBBLE)
        add(listing, "schedule", rs_order_names[RS_ORDER_ZERO_BUBBLE]);
}

enum rs_status rs_list_levers(struct rs_predictor *predictor, rs_requests *requests,
                              struct rs_error *error)
{
    struct listing listing = {predictor, requests, error};
    const struct rs_job_model *job = predictor->job;

    if (job->call_count > 0) {
        add(&listing, "faster", "network=2");
        add(&listing, "overlap", "comm");
    }
    if (job->member_count > (size_t)rs_max(job->stages, 1))
        add(&listing, "balance", job->stages > 1 ? "replicas" : "ranks");
    if (job->stages > 1)
        add_pipeline(&listing);
    if (predictor->shows & RS_SHOWS_LAUNCHES) {
        add(&listing, "without", "launches");
        add(&listing, "without", "syncs");
    }
    if (predictor->shows & RS_SHOWS_PAUSES &&
        (predictor->shows & RS_SHOWS_LAUNCHES || !(predictor->shows & RS_SHOWS_DEVICE)))
        add(&listing, "faster", "host=2");
    if (predictor->shows & RS_SHOWS_DEVICE && predictor->shows & RS_SHOWS_COPIES)
        add(&listing, "faster", "copies=2");
    add_names(&listing, RS_USE(KERNEL) | RS_USE(OPERATOR), 3);
    add_names(&listing, RS_STALLS, 2);
    return listing.status;
}
