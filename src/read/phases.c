/* read/phases.c: patterns for the names of pipeline phases. */
#include "read/phases.h"

#include "base/settings.h"
#include "model/phases.h"

static const struct rs_phase_pattern known[] = {
    /* Zero-bubble Megatron, and the same after `compat pipeviz`. */
    {"SCH-F-{mb}*", RS_ACTION_FORWARD},
    {"SCH-B-{mb}*", RS_ACTION_BACKWARD},
    {"SCH-BW-{mb}*", RS_ACTION_BACKWARD},
    {"SCH-W-{mb}*", RS_ACTION_WEIGHT},
    {"SCH-SEND_FORWARD-{mb}*", RS_ACTION_SEND_FORWARD},
    {"SCH-RECV_FORWARD-{mb}*", RS_ACTION_RECV_FORWARD},
    {"SCH-SEND_BACKWARD-{mb}*", RS_ACTION_SEND_BACKWARD},
    {"SCH-RECV_BACKWARD-{mb}*", RS_ACTION_RECV_BACKWARD},
    {"F-{mb}*", RS_ACTION_FORWARD},
    {"B-{mb}*", RS_ACTION_BACKWARD},
    {"BW-{mb}*", RS_ACTION_BACKWARD},
    {"W-{mb}*", RS_ACTION_WEIGHT},
    {"F+B-{mb}*", RS_ACTION_OVERLAPPED},
    {"send_F-{mb}*", RS_ACTION_SEND_FORWARD},
    {"recv_F-{mb}*", RS_ACTION_RECV_FORWARD},
    {"send_B-{mb}*", RS_ACTION_SEND_BACKWARD},
    {"recv_B-{mb}*", RS_ACTION_RECV_BACKWARD},

    /* torch.distributed.pipelining. I is the backward pass without the weights' gradients. */
    {"PP:{stage}F{mb}", RS_ACTION_FORWARD},
    {"PP:{stage}B{mb}", RS_ACTION_BACKWARD},
    {"PP:{stage}I{mb}", RS_ACTION_BACKWARD},
    {"PP:{stage}W{mb}", RS_ACTION_WEIGHT},
    {"PP:{stage}SEND_F{mb}", RS_ACTION_SEND_FORWARD},
    {"PP:{stage}RECV_F{mb}", RS_ACTION_RECV_FORWARD},
    {"PP:{stage}SEND_B{mb}", RS_ACTION_SEND_BACKWARD},
    {"PP:{stage}RECV_B{mb}", RS_ACTION_RECV_BACKWARD},
    {"PP:*OVERLAP_F_B*", RS_ACTION_OVERLAPPED},
    {"Forward {mb}", RS_ACTION_FORWARD},
    {"Backward {mb}", RS_ACTION_BACKWARD},

    /* Megatron's timers, where a user has made them annotations. */
    {"forward-compute", RS_ACTION_FORWARD},
    {"backward-compute", RS_ACTION_BACKWARD},
    {"forward-send", RS_ACTION_SEND_FORWARD},
    {"forward-recv", RS_ACTION_RECV_FORWARD},
    {"backward-send", RS_ACTION_SEND_BACKWARD},
    {"backward-recv", RS_ACTION_RECV_BACKWARD},

    /* DualPipe. Its dispatch and combine are communication between experts. */
    {"dispatch(*", RS_ACTION_NONE},
    {"combine(*", RS_ACTION_NONE},
    {"*(F)", RS_ACTION_FORWARD, RS_PHASE_PIECE},
    {"*(B)", RS_ACTION_BACKWARD, RS_PHASE_PIECE},
    {"*(W)", RS_ACTION_WEIGHT, RS_PHASE_PIECE},

    {"autograd::engine::evaluate_function*", RS_ACTION_BACKWARD, RS_PHASE_HINT},
    {"Optimizer.*", RS_ACTION_NONE, RS_PHASE_HINT},
    {"enumerate(DataLoader)*", RS_ACTION_NONE, RS_PHASE_HINT},
};

enum rs_status rs_phase_pattern_parse(const char *text, struct rs_error *error,
                                      struct rs_phase_pattern *pattern)
{
    const char *equals = strchr(text, '=');
    size_t action;

    if (!equals || !equals[1])
        return rs_fail(error, RS_BAD_USAGE,
                       "--pattern takes ACTION=NAME, such as 'F=forward_{mb}', not '%s'", text);
    for (const char *brace = strchr(equals, '{'); brace; brace = strchr(brace + 1, '{'))
        if (strncmp(brace, "{mb}", 4) != 0 && strncmp(brace, "{stage}", 7) != 0)
            return rs_fail(error, RS_BAD_USAGE,
                           "--pattern knows {mb}, {stage} and *, but '%s' has other braces", text);

    enum rs_status status = rs_settings_choose("pattern", rs_bytes_between(text, equals),
                                               rs_action_names(), error, &action);
    if (status == RS_OK)
        *pattern = (struct rs_phase_pattern){equals + 1, (enum rs_action)action};
    return status;
}

/* Takes one character or one number off both. */
static bool match_one(const char **pattern, struct rs_bytes *name, struct rs_phase *phase)
{
    bool is_microbatch = strncmp(*pattern, "{mb}", 4) == 0;

    if (**pattern != '{') {
        if (name->size == 0 || **pattern != name->data[0])
            return false;
        *name = rs_bytes_between(name->data + 1, rs_bytes_end(*name));
        ++*pattern;
        return true;
    }

    int64_t number = rs_take_int(name);
    *(is_microbatch ? &phase->microbatch : &phase->chunk) = (int32_t)number;
    *pattern = strchr(*pattern, '}') + 1;
    return number >= 0 && number <= RS_RANK_MAX;
}

/* On a mismatch only the latest star needs to take more, so this never takes exponential time. */
static bool match(const char *pattern, struct rs_bytes name, struct rs_phase *phase)
{
    const char *after_star = NULL;
    struct rs_bytes resume = name;

    while (*pattern || name.size > 0) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (!*pattern || !match_one(&pattern, &name, phase)) {
            if (!after_star || resume.size == 0)
                return false;
            name = resume = rs_bytes_between(resume.data + 1, rs_bytes_end(resume));
            pattern = after_star;
        }
    }
    return true;
}

static struct rs_phase phase_named(struct rs_bytes name, const struct rs_read_options *options,
                                   bool *by_user)
{
    size_t given = options->patterns.count;

    for (size_t i = 0; i < given + RS_COUNT(known); i++) {
        const struct rs_phase_pattern *pattern =
            i < given ? &options->patterns.items[i] : &known[i - given];
        struct rs_phase phase = {0, pattern->action, pattern->role ? pattern->role : RS_NONE,
                                 RS_NONE};

        if (match(pattern->text, name, &phase)) {
            *by_user |= i < given;
            return phase;
        }
    }
    return (struct rs_phase){0, RS_ACTION_NONE, RS_NONE, RS_NONE};
}

bool rs_phases_recognise(struct rs_rank *part, const struct rs_read_options *options)
{
    const struct rs_events *events = &part->events;
    struct named {
        bool is_judged;
        struct rs_phase phase;
    } *names = calloc(rs_strings_limit(&part->strings), sizeof *names);
    bool by_user = false;

    part->failed |= !names;
    for (uint32_t i = 0; names && i < events->count; i++) {
        struct named *named = &names[events->name[i]];

        if (events->kind[i] < RS_KIND_OP || events->kind[i] > RS_KIND_PYTHON)
            continue;
        if (!named->is_judged)
            *named =
                (struct named){true, phase_named(rs_strings_get(&part->strings, events->name[i]),
                                                 options, &by_user)};
        named->phase.event = i;
        if (named->phase.action != RS_ACTION_NONE || named->phase.microbatch == RS_PHASE_HINT)
            RS_PUSH(&part->phases, named->phase);
    }
    free(names);
    return by_user || options->patterns.count == 0;
}
