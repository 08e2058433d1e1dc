/* read/xla/handovers.c: follows work from thread to thread.
 *
 * JAX's calls return at once, so only the call that asked for an operation tells its step. On a GPU
 * an id leads straight to that call; for CPUs see runs.c. A TPU's program is handed over several
 * times. */
#include "read/xla/profile.h"

enum {
    HANDOVERS_MAX = 32,
    NESTING_MAX = 64, /* how many earlier events of a thread are searched for an enclosing one */
};

void rs_xla_note_handovers(struct rs_xla_profile *profile, const struct rs_xstats *stats,
                           uint32_t event)
{
    if (rs_xstats_have(stats, RS_XSTAT_PRODUCER))
        RS_PUSH(&profile->producers,
                (struct rs_key){rs_xstats_int(stats, RS_XSTAT_PRODUCER),
                                rs_xstats_int(stats, RS_XSTAT_PRODUCER_TYPE), event});
    if (rs_xstats_have(stats, RS_XSTAT_CONSUMER))
        RS_PUSH(&profile->consumers,
                (struct rs_xla_handover){event, rs_xstats_int(stats, RS_XSTAT_CONSUMER_TYPE),
                                         rs_xstats_int(stats, RS_XSTAT_CONSUMER)});
}

static uint32_t producer_of(const struct rs_xla_profile *profile, int64_t type, int64_t id)
{
    const struct rs_key *key = rs_keys_last_up_to(&profile->producers, id, type);

    return key && key->minor == type ? key->item : RS_NO_EVENT;
}

/* What handed over the work inside which `event` began. `consumers` are (track, start, index). */
static uint32_t asker_of(const struct rs_xla_profile *profile, const rs_keys *consumers,
                         uint32_t event)
{
    const struct rs_events *events = &profile->whole->events;
    size_t end = rs_keys_count_up_to(consumers, events->track[event], events->start_ns[event]);

    for (size_t i = end;
         i-- > 0 && end - i <= NESTING_MAX && consumers->items[i].major == events->track[event];) {
        struct rs_xla_handover consumer = profile->consumers.items[consumers->items[i].item];
        uint32_t producer = rs_events_end_ns(events, consumer.event) >= events->start_ns[event]
                                ? producer_of(profile, consumer.type, consumer.id)
                                : RS_NO_EVENT;

        if (producer != RS_NO_EVENT && rs_rank_device_of(profile->whole, producer) == RS_NONE)
            return producer;
    }
    return RS_NO_EVENT;
}

/* (device, start, launch) for each run of a program. */
static void find_programs(struct rs_xla_profile *profile, rs_keys *programs)
{
    const struct rs_rank *whole = profile->whole;
    rs_keys consumers = {0};

    for (uint32_t i = 0; i < profile->consumers.count; i++) {
        uint32_t event = profile->consumers.items[i].event;

        RS_PUSH(&consumers,
                (struct rs_key){whole->events.track[event], whole->events.start_ns[event], i});
    }
    rs_keys_sort(&consumers);
    for (size_t i = 0; i < profile->consumers.count; i++) {
        uint32_t program = profile->consumers.items[i].event, launch = RS_NO_EVENT;

        if (rs_rank_device_of(whole, program) == RS_NONE)
            continue;
        for (uint32_t handovers = 0, asker = program;
             handovers < HANDOVERS_MAX &&
             (asker = asker_of(profile, &consumers, asker)) != RS_NO_EVENT;
             handovers++)
            launch = asker;
        RS_PUSH(programs, (struct rs_key){rs_rank_device_of(whole, program),
                                          whole->events.start_ns[program], launch});
    }
    rs_keys_sort(programs);
    programs->failed |= consumers.failed;
    RS_VEC_FREE(&consumers);
}

/* An operation was launched with the program that began last before it. */
static void link_programs(struct rs_xla_profile *profile)
{
    struct rs_rank *whole = profile->whole;
    struct rs_events *events = &whole->events;
    rs_keys programs = {0};
    const struct rs_key *program = NULL;

    find_programs(profile, &programs);
    for (size_t i = 0; programs.count > 0 && i < events->count; i++) {
        if (!rs_kind_is_device_work(events->kind[i]) || events->launch[i] != RS_NO_EVENT)
            continue;

        int32_t device = rs_rank_device_of(whole, i);
        bool is_same = program && program->major == device &&
                       program->minor <= events->start_ns[i] &&
                       program + 1 < programs.items + programs.count &&
                       (program[1].major != device || events->start_ns[i] < program[1].minor);
        program = is_same ? program : rs_keys_last_up_to(&programs, device, events->start_ns[i]);
        events->launch[i] = program ? program->item : RS_NO_EVENT;
    }
    whole->failed |= programs.failed;
    RS_VEC_FREE(&programs);
}

void rs_xla_link(struct rs_xla_profile *profile)
{
    struct rs_rank *whole = profile->whole;

    rs_keys_sort(&profile->producers);
    if (!whole->events.launch)
        return;
    rs_correlations_link(&profile->launches, whole);
    rs_xla_link_runs(profile);
    /* Steps that only the device marks count by the time at which the work ran. */
    if (whole->steps.count > 0 || !profile->has_device_steps)
        link_programs(profile);
}
