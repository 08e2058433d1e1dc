/* diagnose/predict/selectors.c: which portions of the graph a selector means. */
#include "diagnose/predict/predict.h"

#include "base/ranges.h"
#include "base/sort.h"

#include <fnmatch.h>

void rs_predictor_index_names(struct rs_predictor *predictor)
{
    const struct rs_graph *graph = predictor->graph;

    predictor->name_of = RS_NEW(&predictor->arena, uint32_t, graph->label_count);
    for (uint32_t i = 0; predictor->name_of && i < graph->label_count; i++)
        if (rs_graph_name(graph, i))
            predictor->name_of[i] =
                rs_strings_intern(&predictor->names, rs_bytes_of(rs_graph_name(graph, i)));
    predictor->arena.failed |= predictor->names.failed;
}

static enum rs_target target_of(enum rs_kind kind)
{
    if (kind <= RS_KIND_MEMSET)
        return RS_TARGET_KERNEL;
    return kind >= RS_KIND_API && kind <= RS_KIND_COMM_OP ? RS_TARGET_OP : RS_TARGET_RANGE;
}

static const char *const prefixes[] = {[RS_TARGET_KERNEL] = "kernel", "op", "range"};

const char *rs_selector_for(enum rs_kind kind)
{
    return prefixes[target_of(kind)];
}

bool rs_selector_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

/* How many of the pairs of neighbouring letters in `typed` the name has. */
static int64_t likeness(const char *typed, const char *name)
{
    int64_t count = 0;

    for (; typed[0] && typed[1]; typed++)
        count += strcasestr(name, (char[]){typed[0], typed[1], '\0'}) != NULL;
    return count;
}

static enum rs_status refuse_name(struct rs_predictor *predictor, const struct rs_request *request,
                                  struct rs_error *error)
{
    enum {
        LISTED = 5,
        SHOWN_SIZE = 60
    };
    const struct rs_graph *graph = predictor->graph;
    uint8_t *seen = RS_NEW(&predictor->arena, uint8_t, rs_strings_limit(&predictor->names));
    const char *list = "";
    rs_keys near = {0};

    for (uint32_t i = 0; seen && i < graph->label_count; i++) {
        const char *name = rs_graph_name(graph, i);
        enum rs_target target = target_of(graph->labels[i].kind);
        unsigned bit = 1u << (target - RS_TARGET_KERNEL);

        if (!name || seen[predictor->name_of[i]] & bit)
            continue;
        seen[predictor->name_of[i]] |= (uint8_t)bit;
        RS_PUSH(&near,
                (struct rs_key){-2 * likeness(request->operand, name) - (target == request->target),
                                (int64_t)strlen(name), i});
    }
    rs_keys_sort(&near);
    for (size_t i = 0; i < near.count && i < LISTED; i++)
        list = rs_arena_printf(
            &predictor->arena, "%s%s %s:%.*s%s", list, i ? "," : "; the nearest are",
            rs_selector_for(graph->labels[near.items[i].item].kind), SHOWN_SIZE,
            rs_graph_name(graph, near.items[i].item), near.items[i].minor > SHOWN_SIZE ? "*" : "");
    RS_VEC_FREE(&near);
    return rs_fail(error, RS_BAD_USAGE, "%s:%.100s matches nothing in the job's steps%s",
                   prefixes[request->target], request->operand,
                   *list ? list : "; the input has no single events");
}

/* An operator or a range has all that runs inside it, and the work that it launches. */
static enum rs_status select_names(struct rs_predictor *predictor, const struct rs_request *request,
                                   struct rs_change *change, struct rs_error *error)
{
    const struct rs_graph *graph = predictor->graph;
    const unsigned uses = RS_OWN_TIME | RS_COMMUNICATION;
    struct rs_arena scratch = {0};
    size_t limit = rs_strings_limit(&predictor->names);
    bool *matches = RS_NEW(&scratch, bool, limit),
         *is_chosen = RS_NEW(&scratch, bool, graph->label_count), any = false;

    for (uint32_t id = 1; !scratch.failed && id < limit; id++)
        matches[id] =
            rs_selector_matches(request->operand, rs_strings_get(&predictor->names, id).data);
    for (size_t i = 1; !scratch.failed && i < graph->label_count; i++)
        any |= is_chosen[i] =
            is_chosen[graph->labels[i].parent] ||
            (matches[predictor->name_of[i]] && target_of(graph->labels[i].kind) == request->target);
    for (uint32_t i = 0; any && i < graph->portion_count; i++)
        if (is_chosen[graph->portions[i].label] && uses >> graph->portions[i].use & 1)
            RS_PUSH(&change->adjustments, (struct rs_adjustment){i, (float)change->factor});
    predictor->arena.failed |= scratch.failed;
    rs_arena_free(&scratch);
    return any ? RS_OK : refuse_name(predictor, request, error);
}

static enum rs_status select_group(struct rs_predictor *predictor, const struct rs_request *request,
                                   struct rs_change *change, struct rs_error *error)
{
    const struct rs_graph *graph = predictor->graph;
    const struct rs_job_model *job = graph->job;
    const char *list = "";
    unsigned present = 0, wanted = 0;

    for (size_t i = 0; i < job->channel_count; i++)
        present |= 1u << job->channels[i].kind;
    for (enum rs_group_kind kind = 0; kind < RS_GROUP_KINDS; kind++) {
        if (!(present >> kind & 1))
            continue;
        wanted |= (unsigned)(strcasecmp(request->operand, rs_group_kind_name(kind)) == 0) << kind;
        list = rs_arena_printf(&predictor->arena, "%s%s group:%s", list, *list ? "," : "",
                               rs_group_kind_name(kind));
    }
    if (!wanted)
        return rs_fail(error, RS_BAD_USAGE, "group:%.100s matches nothing; %s%s", request->operand,
                       present ? "the job has" : "the input shows no groups", list);

    for (size_t i = 0; i < job->call_count; i++)
        if (job->calls[i].channel != RS_NO_BUCKET &&
            wanted >> job->channels[job->calls[i].channel].kind & 1)
            RS_PUSH(
                &change->adjustments,
                (struct rs_adjustment){(uint32_t)(rs_graph_transfer(graph, i) - graph->portions),
                                       (float)change->factor});
    return RS_OK;
}

static void select_members(const struct rs_graph *graph, size_t member, unsigned uses,
                           struct rs_change *change)
{
    for (size_t i = graph->members[member].first_stretch; i < graph->members[member].end_stretch;
         i++)
        rs_change_stretch(change, graph, i, uses, change->factor);
}

static enum rs_status select_ranks(struct rs_predictor *predictor, const struct rs_request *request,
                                   struct rs_change *change, struct rs_error *error)
{
    const struct rs_job_model *job = predictor->job;
    rs_ranges wanted = {0}, present = {0};
    enum rs_status status = rs_ranges_parse(&wanted, request->operand, error);
    bool any = false;

    for (size_t i = 0; status == RS_OK && i < job->member_count; i++) {
        rs_ranges_append(&present, job->members[i].rank);
        if (!rs_ranges_hold(&wanted, job->members[i].rank))
            continue;
        select_members(predictor->graph, i, RS_OWN_TIME, change);
        any = true;
    }
    if (status == RS_OK && !any)
        status = rs_fail(error, RS_BAD_USAGE, "rank:%.100s matches nothing; the input has rank:%s",
                         request->operand, rs_ranges_describe(&present, 8, &predictor->arena));
    RS_VEC_FREE(&wanted);
    RS_VEC_FREE(&present);
    return status;
}

/* On a rank without a device, all work is the host's. */
static void select_host(const struct rs_graph *graph, struct rs_change *change)
{
    change->uses = RS_USE(HOST) | RS_USE(PAUSE) | RS_STALLS | RS_USE(OPERATOR);
    for (size_t i = 0; i < graph->job->member_count; i++)
        if (!(graph->job->members[i].shows & RS_SHOWS_DEVICE))
            select_members(graph, i, RS_USE(BETWEEN), change);
}

enum rs_status rs_select_portions(struct rs_predictor *predictor, const struct rs_request *request,
                                  struct rs_change *change, struct rs_error *error)
{
    change->factor = 1 / request->factor;
    switch (request->target) {
    case RS_TARGET_NETWORK:
        change->uses = RS_COMMUNICATION | RS_USE(SKEW);
        return RS_OK;
    case RS_TARGET_HOST:
        select_host(predictor->graph, change);
        return RS_OK;
    case RS_TARGET_COPIES:
        change->uses = RS_COPIES;
        return RS_OK;
    case RS_TARGET_SYNCS:
        change->uses = RS_USE(SYNC);
        change->cuts = 1u << RS_EDGE_SYNC;
        return RS_OK;
    case RS_TARGET_LAUNCHES:
        change->uses = RS_USE(HOST) | RS_USE(LAUNCH);
        return RS_OK;
    case RS_TARGET_GROUP:
        return select_group(predictor, request, change, error);
    case RS_TARGET_RANK:
        return select_ranks(predictor, request, change, error);
    default:
        return select_names(predictor, request, change, error);
    }
}
