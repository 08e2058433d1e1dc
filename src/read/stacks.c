/* read/stacks.c: keeps the frames of modules and of the user's code, and ties backward to forward.
 */
#include "read/stacks.h"

#include <inttypes.h>
#include <stdio.h>

uint32_t rs_stacks_place(struct rs_rank *part, const rs_vocabulary *own, struct rs_bytes file,
                         int64_t line)
{
    enum {
        PATH_SHOWN_MAX = 480
    };
    char place[PATH_SHOWN_MAX + 32];

    /* An installed package, such as a library of models, is named as the profiler names it. */
    if (rs_bytes_contains(file, "-packages/"))
        file = rs_bytes_after(file, "-packages/");
    if (file.size == 0 || line < 0 || rs_vocabulary_find(own, rs_terms_library_frames, file) >= 0)
        return 0;
    snprintf(place, sizeof place, "%.*s:%" PRId64, (int)rs_utf8_fit(file, PATH_SHOWN_MAX),
             file.data, line);
    return rs_rank_intern(part, rs_bytes_of(place));
}

/* `Linear_3` is the fourth instance of Linear. */
static struct rs_bytes class_of(struct rs_bytes instance)
{
    struct rs_bytes class = instance;

    while (class.size > 0 && rs_is_digit(class.data[class.size - 1]))
        class.size--;
    if (class.size < 2 || class.size == instance.size || !rs_bytes_ends(class, "_"))
        return instance;
    class.size--;
    return class;
}

static struct rs_frame parse(struct rs_rank *part, const rs_vocabulary *own, struct rs_bytes name)
{
    struct rs_bytes function = rs_bytes_after(name, "): ");

    if (rs_bytes_starts(name, "nn.Module: "))
        return (struct rs_frame){.kind = RS_FRAME_MODULE,
                                 .name =
                                     rs_rank_intern(part, class_of(rs_bytes_after(name, ": ")))};

    size_t head_size = function.size ? name.size - function.size - strlen("): ") : 0;
    const char *bracket = memrchr(name.data, '(', head_size);
    if (!bracket)
        return (struct rs_frame){0};

    int64_t line = rs_parse_int(rs_bytes_between(bracket + 1, name.data + head_size));
    return (struct rs_frame){
        .kind = RS_FRAME_FUNCTION,
        .name = rs_stacks_place(part, own, rs_bytes_between(name.data, bracket), line),
        .function = rs_rank_intern(part, function)};
}

void rs_stacks_take_frame(struct rs_stacks *stacks, struct rs_rank *part, const rs_vocabulary *own,
                          struct rs_event frame)
{
    int64_t *meaning = rs_tuples_at(&stacks->meanings, RS_TUPLE(frame.name));
    struct rs_frame kept;

    if (*meaning < 0)
        return;
    kept = *meaning ? part->frames.items[*meaning - 1]
                    : parse(part, own, rs_strings_get(&part->strings, frame.name));
    kept.start_ns = frame.start_ns;
    kept.end_ns = frame.start_ns + frame.dur_ns;
    kept.track = frame.track;
    if (!kept.name)
        *meaning = -1;
    else if (RS_PUSH(&part->frames, kept) && !*meaning)
        *meaning = (int64_t)part->frames.count;
}

/* The autograd engine's range holds a backward operator and the sums of its gradients. */
static void add_backward_frames(struct rs_rank *part)
{
    const struct rs_events *events = &part->events;

    for (size_t i = 0; i < events->count; i++)
        if (events->kind[i] == RS_KIND_OP &&
            rs_bytes_starts(rs_strings_get(&part->strings, events->name[i]),
                            "autograd::engine::evaluate_function"))
            RS_PUSH(&part->frames,
                    (struct rs_frame){events->start_ns[i], rs_events_end_ns(events, i),
                                      events->track[i], .kind = RS_FRAME_BACKWARD});
}

static void tie(struct rs_rank *part, struct rs_key forward, struct rs_key backward)
{
    const struct rs_frame *from = rs_frame_at(part, backward.item, backward.minor);
    const struct rs_frame *to = rs_frame_at(part, forward.item, forward.minor);

    if (from && to && from->kind == RS_FRAME_BACKWARD && to->start_ns < from->start_ns)
        part->frames.items[from - part->frames.items].to_forward = (int32_t)(to - from);
}

void rs_stacks_close(struct rs_stacks *stacks, struct rs_rank *part)
{
    if (part->frames.count > 0 && stacks->backwards.count > 0)
        add_backward_frames(part);
    rs_frames_nest(part);
    rs_keys_sort(&stacks->forwards);
    for (size_t i = 0; i < stacks->backwards.count; i++) {
        struct rs_key backward = stacks->backwards.items[i];
        const struct rs_key *forward =
            rs_keys_last_up_to(&stacks->forwards, backward.major, backward.minor);

        if (forward)
            tie(part, *forward, backward);
    }
    part->failed |=
        stacks->forwards.failed || stacks->backwards.failed || stacks->meanings.entries.failed;
    rs_stacks_free(stacks);
}

void rs_stacks_free(struct rs_stacks *stacks)
{
    rs_tuples_free(&stacks->meanings);
    RS_VEC_FREE(&stacks->forwards);
    RS_VEC_FREE(&stacks->backwards);
}
