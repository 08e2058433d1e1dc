/* read/flight/waits.c: what a dump says of where its rank is. */
#include "base/units.h"
#include "read/flight/dump.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* Ranks first disagree around the oldest collective that is not over. */
    RECENT_SPAN = 8,
    FRAMES_MAX = 64,
};

struct progress {
    int64_t begun, last_over, first_open; /* sequences of collectives */
    int64_t last_compared;
};

/* The innermost frame that is not PyTorch's own. */
static uint32_t origin_of(struct rs_rank *part, struct rs_datum frames)
{
    for (size_t i = 0; i < rs_datum_count(frames) && i < FRAMES_MAX; i++) {
        struct rs_datum frame = rs_datum_item(frames, i);
        struct rs_bytes file = rs_datum_text(rs_datum_member(frame, "filename"));
        struct rs_bytes function = rs_datum_text(rs_datum_member(frame, "name"));
        int64_t line = rs_datum_int(rs_datum_member(frame, "line"));
        char text[1024];

        if (file.size == 0 || file.size + function.size > sizeof text - 32 || line <= 0 ||
            rs_bytes_contains(file, "/torch/") || rs_bytes_starts(file, "torch/") ||
            rs_bytes_is(file, "??"))
            continue;
        snprintf(text, sizeof text, "%.*s:%" PRId64 " in %.*s", (int)file.size, file.data, line,
                 (int)function.size, function.data);
        return rs_rank_intern(part, rs_bytes_of(text));
    }
    return 0;
}

/* Shapes may differ between members, and so may the sizes of scatters and all-to-alls. */
static uint32_t signature_of(struct rs_rank *part, const struct rs_flight_entry *entry)
{
    const char *name = rs_rank_text(part, entry->name);
    int64_t elements = RS_UNKNOWN;
    char text[1024];

    if (entry->op == RS_OP_ALL_GATHER)
        elements = entry->out_elements;
    else if (entry->op == RS_OP_ALL_REDUCE || entry->op == RS_OP_BROADCAST ||
             entry->op == RS_OP_REDUCE || entry->op == RS_OP_REDUCE_SCATTER)
        elements = entry->in_elements;
    if (elements == RS_UNKNOWN || !name || strstr(name, "barrier") || strstr(name, "sparse"))
        return entry->name;
    snprintf(text, sizeof text, "%s of %s %s", name, rs_human_count(elements).text,
             entry->dtype ? rs_rank_text(part, entry->dtype) : "elements");
    return rs_rank_intern(part, rs_bytes_of(text));
}

/* A group's collectives end in order, so one that ended vouches for those before it. */
static bool is_open(const struct rs_flight_dump *dump, size_t index,
                    const struct progress *progress)
{
    const struct rs_flight_entry *entry = &dump->entries.items[index];

    if (entry->is_over || (entry->hides_end && index + 1 < dump->entries.count))
        return false;
    return entry->is_message || entry->sequence > progress->last_over;
}

static void add_open_call(const struct rs_flight_dump *dump, const struct rs_flight_entry *entry)
{
    RS_PUSH(&dump->part->open_calls,
            (struct rs_open_call){
                .name = entry->name,
                .group = dump->groups.items[entry->group].name,
                .peer = entry->peer,
                .start_ns = entry->created_ns,
                .sequence = entry->is_message ? RS_UNKNOWN : entry->sequence,
                .tag = RS_UNKNOWN,
                .op = entry->op,
                .waiting = entry->hides_end ? RS_WAIT_MAYBE_OVER : RS_WAIT_QUEUED,
                .origin = origin_of(dump->part, entry->frames),
            });
}

static void add_calls(const struct rs_flight_dump *dump, struct progress *groups)
{
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct rs_flight_entry *entry = &dump->entries.items[i];
        struct progress *progress = &groups[entry->group];

        if (!is_open(dump, i, progress) || (!entry->is_message && progress->first_open >= 0))
            continue;
        if (!entry->is_message)
            progress->first_open = entry->sequence;
        add_open_call(dump, entry);
    }
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct rs_flight_entry *entry = &dump->entries.items[i];
        struct progress *progress = &groups[entry->group];
        int64_t middle = progress->first_open >= 0 ? progress->first_open : progress->begun;

        /* Of a batch of collectives, the first stands for all. */
        if (entry->is_message || entry->sequence == progress->last_compared ||
            llabs(entry->sequence - middle) > RECENT_SPAN)
            continue;
        progress->last_compared = entry->sequence;

        bool exchanges = entry->op == RS_OP_ALL_TO_ALL;
        RS_PUSH(&dump->part->recent_calls,
                (struct rs_recent_call){dump->groups.items[entry->group].name,
                                        signature_of(dump->part, entry), entry->sequence,
                                        .given = exchanges ? entry->in_elements : 0,
                                        exchanges ? entry->out_elements : 0});
    }
}

void rs_flight_add_waits(const struct rs_flight_dump *dump, struct rs_arena *arena)
{
    struct progress *groups = RS_NEW(arena, struct progress, dump->groups.count + 1);
    struct rs_process process = {RS_LIFE_DUMPED,      .communicates = true,  .exit_code = RS_NONE,
                                 .pid = RS_UNKNOWN,   .last_ns = RS_UNKNOWN, .seen_ns = RS_UNKNOWN,
                                 .calls = RS_UNKNOWN, .progress = RS_UNKNOWN};

    if (!groups)
        return;
    for (size_t i = 0; i < dump->groups.count; i++)
        groups[i] = (struct progress){RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN};
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct rs_flight_entry *entry = &dump->entries.items[i];
        struct progress *progress = &groups[entry->group];

        /* A send or receive carries the sequence of the collective before it. */
        progress->begun = rs_max(progress->begun, entry->sequence);
        if (entry->is_over && !entry->is_message)
            progress->last_over = rs_max(progress->last_over, entry->sequence);
        if (entry->is_over || entry->hides_end)
            process.last_call = entry->name;
    }
    for (size_t i = 0; i < dump->groups.count; i++) {
        const struct rs_flight_group *group = &dump->groups.items[i];
        bool by_status = groups[i].begun == RS_UNKNOWN;

        RS_PUSH(&dump->part->positions,
                (struct rs_position){group->name, group->description, group->members,
                                     by_status ? group->last_enqueued : groups[i].begun,
                                     group->is_world, by_status});
    }
    add_calls(dump, groups);
    RS_PUSH(&dump->part->processes, process);
}
