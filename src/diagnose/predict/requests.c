/* diagnose/predict/requests.c: reads the options that ask for a change. */
#include "diagnose/predict/predict.h"

#include "base/ranges.h"
#include "base/shell.h"

enum {
    MICROBATCHES_MAX = 65536
};

const struct rs_option rs_predict_options[] = {
    {"faster", "WHAT=FACTOR", "as in network=2 or 'kernel:*gemm*=1.5'; below 1 is slower"},
    {"without", "WHAT", "the same selectors, syncs, or launches (as under CUDA graphs)"},
    {"overlap", "comm", "hide all communication behind computation: an upper bound"},
    {"balance", "AMONG", "share the same work evenly among ranks, replicas or stages"},
    {"microbatches", "N", "a pipeline with N microbatches of the same size"},
    {"schedule", "NAME", "a pipeline under gpipe, 1f1b or zero-bubble"},
    RS_LAYOUT_OPTION,
    {0},
};

static enum rs_status parse_selector(const char *option, const char *what,
                                     struct rs_request *request, struct rs_error *error)
{
    const char *selectors[] = {"network",   "host",        "copies",  "group:KIND",
                               "rank:LIST", "kernel:GLOB", "op:GLOB", "range:GLOB",
                               "syncs",     "launches",    NULL};
    size_t choice = 0;

    request->what = what;
    if (isfinite(request->factor))
        selectors[RS_TARGET_SYNCS] = NULL;
    for (enum rs_target target = RS_TARGET_GROUP; target <= RS_TARGET_RANGE; target++) {
        size_t size = strcspn(selectors[target], ":") + 1;

        if (strncasecmp(what, selectors[target], size) == 0 && what[size]) {
            request->target = target;
            request->operand = what + size;
        }
    }
    if (request->target == RS_TARGET_RANK) {
        rs_ranges ranks = {0};
        enum rs_status status = rs_ranges_parse(&ranks, request->operand, error);

        RS_VEC_FREE(&ranks);
        return status;
    }
    if (request->operand)
        return RS_OK;

    enum rs_status status =
        rs_settings_choose(option, rs_bytes_of(what), selectors, error, &choice);
    request->target = (enum rs_target)choice;
    return status;
}

static enum rs_status parse_faster(const char *value, struct rs_request *request,
                                   struct rs_arena *arena, struct rs_error *error)
{
    const char *sign = strrchr(value, '=');
    char *end = NULL;

    request->factor = sign ? strtod(sign + 1, &end) : 0;
    if (!sign || (*end && strcmp(end, "x") != 0) ||
        !(request->factor >= 1e-3 && request->factor <= 1e9))
        return rs_fail(
            error, RS_BAD_USAGE,
            "--faster takes WHAT=FACTOR, with a factor of 0.001 or more, as in network=2; not '%s'",
            value);
    return parse_selector("faster",
                          rs_arena_copy(arena, (struct rs_bytes){value, (size_t)(sign - value)}),
                          request, error);
}

static enum rs_status parse_word(struct rs_setting setting, struct rs_request *request,
                                 struct rs_error *error)
{
    static const char *const overlaps[] = {"comm", NULL}, *const shares[] = {"ranks", "replicas",
                                                                             "stages", NULL};
    const char *const orders[] = {rs_order_names[0], rs_order_names[1], rs_order_names[2], NULL};
    bool is_schedule = request->target == RS_TARGET_SCHEDULE;
    size_t choice = 0;
    enum rs_status status = rs_settings_choose(setting.name, rs_bytes_of(setting.value),
                                               is_schedule                          ? orders
                                               : request->target == RS_TARGET_RANKS ? shares
                                                                                    : overlaps,
                                               error, &choice);

    request->number = (uint32_t)choice;
    request->target += is_schedule ? 0 : (unsigned)choice;
    return status;
}

static enum rs_status parse_microbatches(const char *value, struct rs_request *request,
                                         struct rs_error *error)
{
    int64_t number = rs_parse_int(rs_bytes_of(value));

    request->number = (uint32_t)number;
    return number >= 1 && number <= MICROBATCHES_MAX
               ? RS_OK
               : rs_fail(error, RS_BAD_USAGE,
                         "--microbatches takes a whole number from 1 to %d, not '%s'",
                         MICROBATCHES_MAX, value);
}

enum rs_status rs_request_parse(struct rs_setting setting, rs_requests *requests,
                                struct rs_arena *arena, struct rs_error *error)
{
    struct rs_request request = {
        rs_arena_printf(arena, "--%s %s", setting.name, rs_shell_word(setting.value, arena)),
        .factor = INFINITY};
    enum rs_status status;

    if (strcmp(setting.name, "faster") == 0) {
        status = parse_faster(setting.value, &request, arena, error);
    } else if (strcmp(setting.name, "without") == 0) {
        status = parse_selector(setting.name, setting.value, &request, error);
    } else if (strcmp(setting.name, "microbatches") == 0) {
        request.target = RS_TARGET_MICROBATCHES;
        status = parse_microbatches(setting.value, &request, error);
    } else if (rs_option_find(rs_predict_options, setting.name) &&
               strcmp(setting.name, "layout") != 0) {
        request.target = strcmp(setting.name, "overlap") == 0   ? RS_TARGET_OVERLAP
                         : strcmp(setting.name, "balance") == 0 ? RS_TARGET_RANKS
                                                                : RS_TARGET_SCHEDULE;
        status = parse_word(setting, &request, error);
    } else {
        return RS_OK;
    }
    return status == RS_OK && (!RS_PUSH(requests, request) || arena->failed) ? rs_fail_memory(error)
                                                                             : status;
}

enum rs_status rs_requests_parse(const struct rs_settings *settings, rs_requests *requests,
                                 struct rs_arena *arena, struct rs_error *error)
{
    enum rs_status status = RS_OK;

    for (size_t i = 0; status == RS_OK && i < settings->list.count; i++)
        status = rs_request_parse(settings->list.items[i], requests, arena, error);
    return status;
}
