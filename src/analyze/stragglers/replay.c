/* analyze/stragglers/replay.c: runs the program for up to 64 scenarios at once.
 *
 * The order in which members must wait for each other is the same in all scenarios, so each time is
 * a vector with an item for each. */
#include "analyze/stragglers/replay.h"

#include "base/parallel.h"

#include <stdatomic.h>

enum {
    WIDTH_MAX = 64,
    STRIP = 4, /* vectors come in strips of a fixed length, which compilers turn into SIMD */
    /* A member that never waits would otherwise leave a vector behind at each of its meetings. */
    TURN_LENGTH = 64,
    NOBODY = UINT32_MAX >> 1
};

/* A member's vectors. */
enum {
    NOW,
    BACKGROUND, /* when the calls that it did not wait for are done */
    WAITING_SINCE,
    LANES
};

struct runner {
    size_t next; /* instruction */
    double *times;
    uint64_t recorded_work, recorded_transfers; /* a bit for each scenario */
    uint32_t next_waiter;
};

struct gathering {
    struct rs_meeting left;
    uint32_t slot_plus_one, first_waiter;
};

struct run {
    const struct rs_program *program;
    struct rs_scenario *scenarios;
    size_t count, width; /* of the scenarios; and that in whole strips */
    struct runner *runners;
    struct gathering *gatherings;
    uint64_t *recorded_channels;
    double *epoch_ends;

    RS_VEC(double) slots; /* vectors of latest arrivals */
    uint32_t slot_count;
    RS_VEC(uint32_t) free_slots;
    uint32_t *ready; /* a ring of members */
    size_t ready_first, ready_count;
};

static void raise_to(double *restrict times, const double *restrict others, size_t width)
{
    for (size_t i = 0; i < width; i += STRIP)
        for (size_t j = 0; j < STRIP; j++)
            times[i + j] = others[i + j] > times[i + j] ? others[i + j] : times[i + j];
}

static void fill(double *times, double time_ns, size_t width)
{
    for (size_t i = 0; i < width; i++)
        times[i] = time_ns;
}

/* Adds the ideal time, or the recorded one in the scenarios of `recorded`. */
static void pass(double *times, size_t width, uint64_t recorded, double recorded_ns,
                 double ideal_ns)
{
    for (size_t i = 0; i < width; i += STRIP)
        for (size_t j = 0; j < STRIP; j++)
            times[i + j] += ideal_ns;
    for (; recorded; recorded &= recorded - 1)
        times[__builtin_ctzll(recorded)] += recorded_ns - ideal_ns;
}

static void make_ready(struct run *run, uint32_t member)
{
    run->ready[(run->ready_first + run->ready_count++) % run->program->skeleton->member_count] =
        member;
}

static void release(struct run *run, struct gathering *gathering)
{
    gathering->left.arrivals = 0;
    for (; gathering->first_waiter != NOBODY;
         gathering->first_waiter = run->runners[gathering->first_waiter].next_waiter)
        make_ready(run, gathering->first_waiter);
}

/* NULL if memory has run out. */
static double *slot_of(struct run *run, struct gathering *gathering)
{
    if (!gathering->slot_plus_one) {
        if (run->free_slots.count > 0) {
            gathering->slot_plus_one = run->free_slots.items[--run->free_slots.count];
        } else if (RS_RESERVE(&run->slots, run->width)) {
            run->slots.count += run->width;
            gathering->slot_plus_one = ++run->slot_count;
        } else {
            return NULL;
        }
        fill(run->slots.items + (gathering->slot_plus_one - 1) * run->width, -INFINITY, run->width);
    }
    return run->slots.items + (gathering->slot_plus_one - 1) * run->width;
}

static void arrive(struct run *run, const struct runner *runner, const struct rs_instruction *move)
{
    struct gathering *gathering = &run->gatherings[move->target];
    double *latest = gathering->left.completions > 0 ? slot_of(run, gathering) : NULL;

    if (latest && move->manner & RS_MANNER_ON_LANE)
        raise_to(latest, runner->times + (LANES + move->lane) * run->width, run->width);
    if (latest && !(move->manner & RS_MANNER_QUEUED))
        raise_to(latest, runner->times, run->width);
    if (gathering->left.arrivals <= 1)
        release(run, gathering);
    else
        gathering->left.arrivals--;
}

static void complete(struct run *run, const struct runner *runner,
                     const struct rs_instruction *move)
{
    struct gathering *gathering = &run->gatherings[move->target];
    size_t width = run->width;
    const double *latest = slot_of(run, gathering);
    double done[WIDTH_MAX], *waiting_since = runner->times + WAITING_SINCE * width;

    if (!latest)
        return;
    memcpy(done, latest, width * sizeof *done);
    if (move->manner & RS_MANNER_OPENS_WAIT)
        memcpy(waiting_since, runner->times, width * sizeof *done);
    if (move->manner & RS_MANNER_WAITS_APART)
        raise_to(done, waiting_since, width);
    pass(done, width,
         runner->recorded_transfers |
             (move->channel == RS_NO_BUCKET ? 0 : run->recorded_channels[move->channel]),
         move->time_ns, move->ideal_time_ns);
    if (move->manner & RS_MANNER_ON_LANE)
        raise_to(runner->times + (LANES + move->lane) * width, done, width);
    raise_to(runner->times + (move->manner & RS_MANNER_BLOCKS ? NOW : BACKGROUND) * width, done,
             width);
    if (--gathering->left.completions == 0)
        RS_PUSH(&run->free_slots, gathering->slot_plus_one);
}

static void stop(struct run *run, uint32_t member, uint32_t epoch)
{
    const struct runner *runner = &run->runners[member];

    raise_to(run->epoch_ends + epoch * run->width, runner->times, run->width);
    for (size_t i = 0; i < run->count; i++) {
        double end_ns = runner->times[i] - run->program->epochs.items[epoch].start_ns;

        run->scenarios[i].others_ns += runner->recorded_work >> i & 1 ? 0 : end_ns;
        if (run->scenarios[i].ends_ns)
            run->scenarios[i].ends_ns[member] += end_ns;
    }
}

static void take_turn(struct run *run, uint32_t member)
{
    const struct rs_program *program = run->program;
    struct runner *runner = &run->runners[member];

    for (size_t made = 0; runner->next < program->first[member + 1]; runner->next++, made++) {
        const struct rs_instruction *move = &program->instructions.items[runner->next];

        if (made == TURN_LENGTH) {
            make_ready(run, member);
            return;
        }
        if (move->move == RS_MOVE_COMPLETE && run->gatherings[move->target].left.arrivals > 0) {
            runner->next_waiter = run->gatherings[move->target].first_waiter;
            run->gatherings[move->target].first_waiter = member;
            return;
        }
        if (move->own_ns > 0)
            pass(runner->times, run->width, runner->recorded_work, move->own_ns,
                 move->ideal_own_ns);
        if (move->move == RS_MOVE_ARRIVE)
            arrive(run, runner, move);
        else if (move->move == RS_MOVE_COMPLETE)
            complete(run, runner, move);
        else if (move->move == RS_MOVE_START)
            fill(runner->times, move->time_ns, (LANES + program->lane_counts[member]) * run->width);
        else
            raise_to(runner->times, runner->times + BACKGROUND * run->width, run->width);
        if (move->move == RS_MOVE_STOP)
            stop(run, member, move->target);
    }
}

/* Thousands of members take turns, so none finds its data in the cache unless it is asked for. */
static void fetch(const struct run *run, uint32_t member)
{
    enum {
        LINE = 64,
        INSTRUCTION_LINES = 4
    };
    const struct runner *runner = &run->runners[member];
    size_t left = run->program->first[member + 1] - runner->next;

    for (size_t at = 0; at < INSTRUCTION_LINES * LINE && at < left * sizeof(struct rs_instruction);
         at += LINE)
        __builtin_prefetch((const char *)&run->program->instructions.items[runner->next] + at);
    for (size_t at = 0; at < run->width; at += LINE / sizeof(double))
        __builtin_prefetch(runner->times + at);
}

static void run_all(struct run *run)
{
    const struct rs_program *program = run->program;
    uint32_t count = (uint32_t)program->skeleton->member_count;

    for (uint32_t member = 0; member < count; member++)
        make_ready(run, member);
    for (uint32_t unfinished = 0;;) {
        while (run->ready_count > 0 && count > 0) {
            uint32_t member = run->ready[run->ready_first];

            run->ready_first = (run->ready_first + 1) % count;
            run->ready_count--;
            if (run->ready_count > 1)
                fetch(run, run->ready[(run->ready_first + 1) % count]);
            take_turn(run, member);
        }
        while (unfinished < count &&
               run->runners[unfinished].next == program->first[unfinished + 1])
            unfinished++;
        if (unfinished == count)
            return;
        /* Timers that disagree can make members wait for each other in a ring. One goes ahead. */
        release(
            run,
            &run->gatherings[program->instructions.items[run->runners[unfinished].next].target]);
    }
}

static bool prepare(struct run *run, struct rs_arena *scratch)
{
    const struct rs_program *program = run->program;
    const struct rs_skeleton *skeleton = program->skeleton;

    run->runners = RS_NEW(scratch, struct runner, skeleton->member_count);
    run->ready = RS_NEW(scratch, uint32_t, skeleton->member_count);
    run->gatherings = RS_NEW(scratch, struct gathering, program->meetings.count);
    run->recorded_channels = RS_NEW(scratch, uint64_t, skeleton->channel_count);
    run->epoch_ends = RS_NEW(scratch, double, program->epochs.count * run->width);
    if (!run->runners || !run->ready || !run->gatherings || !run->recorded_channels ||
        !run->epoch_ends)
        return false;
    fill(run->epoch_ends, -INFINITY, program->epochs.count * run->width);
    for (size_t i = 0; i < program->meetings.count; i++)
        run->gatherings[i] = (struct gathering){program->meetings.items[i], 0, NOBODY};
    for (size_t i = 0; i < skeleton->member_count; i++)
        run->runners[i] = (struct runner){
            program->first[i],
            RS_NEW(scratch, double, (LANES + program->lane_counts[i]) * run->width)};
    for (size_t bit = 0; bit < run->count; bit++) {
        const struct rs_scenario *scenario = &run->scenarios[bit];

        for (size_t i = 0; i < skeleton->member_count; i++) {
            run->runners[i].recorded_work |= (uint64_t) !!(scenario->members[i] & RS_RECORDED_WORK)
                                             << bit;
            run->runners[i].recorded_transfers |=
                (uint64_t) !!(scenario->members[i] & RS_RECORDED_TRANSFERS) << bit;
        }
        for (size_t i = 0; scenario->channels && i < skeleton->channel_count; i++)
            run->recorded_channels[i] |= (uint64_t)scenario->channels[i] << bit;
    }
    return !scratch->failed;
}

struct batches {
    const struct rs_program *program;
    struct rs_scenario *scenarios;
    size_t count, size;
    atomic_bool failed;
};

static void run_batch(void *context, size_t batch, size_t worker)
{
    struct batches *batches = context;
    const struct rs_program *program = batches->program;
    size_t first = batch * batches->size;
    struct run run = {program, batches->scenarios + first,
                      batches->count - first < batches->size ? batches->count - first
                                                             : batches->size};
    struct rs_arena scratch = {0};

    (void)worker;
    run.width = (run.count + STRIP - 1) / STRIP * STRIP;
    if (prepare(&run, &scratch)) {
        run_all(&run);
        for (size_t epoch = 0; epoch < program->epochs.count; epoch++)
            for (size_t i = 0; i < run.count; i++)
                run.scenarios[i].time_ns += fmax(run.epoch_ends[epoch * run.width + i] -
                                                     program->epochs.items[epoch].start_ns,
                                                 0);
    }
    if (scratch.failed || run.slots.failed || run.free_slots.failed)
        batches->failed = true;
    RS_VEC_FREE(&run.slots);
    RS_VEC_FREE(&run.free_slots);
    rs_arena_free(&scratch);
}

void rs_replay(const struct rs_program *program, struct rs_scenario *scenarios, size_t count,
               struct rs_arena *arena)
{
    size_t workers = program->workers, least = (count + WIDTH_MAX - 1) / WIDTH_MAX;

    if (count == 0 || arena->failed)
        return;
    workers = workers < least ? workers : least;

    /* As many for each thread, and of equal size. */
    size_t wanted = (least + workers - 1) / workers * workers;
    struct batches batches = {program, scenarios, count, (count + wanted - 1) / wanted};

    rs_parallel_run(&(struct rs_parallel){(count + batches.size - 1) / batches.size, workers,
                                          run_batch, .context = &batches});
    arena->failed |= batches.failed;
}
