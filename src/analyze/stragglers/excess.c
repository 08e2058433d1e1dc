/* analyze/stragglers/excess.c: compares each lap with the median of its peers' in the same turn. */
#include "analyze/stragglers/excess.h"

#include "base/statistics.h"

enum {
    ROUNDS_WITHOUT_STEPS = 32,
    CELLS_MAX = 1 << 22,
    STAGES_MAX = 1 << 16
};

/* As parts of the peers' own time. Sound devices differ by a few percent. */
static const double STEADY_EXCESS = 0.05, SINGLE_EXCESS = 0.1, SPIKES_EXCESS = 0.02;
static const double PLAIN_EXCESS = 0.08, GLARING_EXCESS = 0.5;
static const double NOISE_ERRORS = 4, SPIKE_DEVIATIONS = 5, PEER_DEVIATIONS = 2.5;

struct cell {
    float excess_ns, usual_ns;
};

/* Members, or stages. */
struct field {
    const struct rs_laps *laps;
    struct rs_excess *subjects;
    size_t count, rounds;
    struct cell *cells; /* a row for each subject */
    double *values;
};

struct entrant {
    uint32_t subject, lap;
};

struct middle {
    double low, high;
};

enum {
    OWN,
    SPAN,
    MEASURES
};

static double measure(const struct rs_lap *lap, int which)
{
    return (double)(which == OWN ? rs_own_ns(lap->own) : lap->end_ns - lap->start_ns);
}

/* The median of all others is `high` for a value up to `low`, and `low` for any other. */
static struct middle middle_of(const struct field *field, const struct entrant *entrants,
                               size_t count, int which)
{
    size_t position = (count - 2) / 2;

    for (size_t i = 0; i < count; i++)
        field->values[i] = measure(&field->laps->list.items[entrants[i].lap], which);

    double low = rs_select(field->values, count, position);
    return (struct middle){low, rs_select(field->values + position + 1, count - position - 1, 0)};
}

static void compare(const struct field *field, const struct entrant *entrants, size_t count)
{
    struct middle middles[MEASURES];

    for (int which = 0; count > 1 && which < MEASURES; which++)
        middles[which] = middle_of(field, entrants, count, which);
    for (size_t i = 0; count > 1 && i < count; i++) {
        const struct rs_lap *lap = &field->laps->list.items[entrants[i].lap];
        struct rs_excess *subject = &field->subjects[entrants[i].subject];
        struct cell *cell = &field->cells[entrants[i].subject * field->rounds +
                                          lap->turn * field->rounds / field->laps->turn_count];
        double excess[MEASURES];

        for (int which = 0; which < MEASURES; which++)
            excess[which] = measure(lap, which) - (measure(lap, which) <= middles[which].low
                                                       ? middles[which].high
                                                       : middles[which].low);

        double usual_ns = measure(lap, OWN) - excess[OWN];
        /* A capture that began sooner or later than the others' holds more or less of everything.
         */
        if (lap->is_lead_in) {
            excess[OWN] = excess[OWN] > 0 ? fmax(excess[OWN] - fmax(excess[SPAN], 0), 0)
                                          : fmin(excess[OWN] - fmin(excess[SPAN], 0), 0);
            excess[SPAN] = 0;
        }
        if (subject->laps++ == 0 || excess[OWN] > subject->worst_ns) {
            subject->worst_ns = excess[OWN];
            subject->worst_lap = entrants[i].lap;
        }
        subject->usual_ns += usual_ns;
        subject->excess_ns += excess[OWN];
        subject->above_ns += fmax(excess[OWN], 0);
        subject->span_excess_ns += excess[SPAN];
        cell->excess_ns += (float)excess[OWN];
        cell->usual_ns += (float)usual_ns;
    }
}

static void find_pattern(struct rs_excess *subject, const struct cell *cells, size_t rounds,
                         double noise_ns)
{
    const double most_rounds = 0.7;
    double bar_ns = fmax(subject->excess_ns / (double)subject->rounds / 2, 0);
    size_t above = 0, last = 0;
    bool is_regular = true;

    for (size_t i = 0; i < rounds; i++)
        above += cells[i].usual_ns > 0 && cells[i].excess_ns > bar_ns;
    if ((double)above >= most_rounds * (double)subject->rounds) {
        subject->pattern = RS_PATTERN_CONSTANT;
        for (size_t i = 0; i < rounds; i++)
            subject->slow_rounds += cells[i].excess_ns > bar_ns / 4;
        return;
    }
    for (size_t i = 0; i < rounds; i++) {
        if (cells[i].excess_ns <=
            fmax(bar_ns, subject->has_spikes ? SPIKE_DEVIATIONS * noise_ns : 0))
            continue;
        is_regular &= subject->slow_rounds < 2 || (int64_t)(i - last) == subject->period;
        subject->period = (int64_t)(i - last);
        subject->slow_rounds++;
        last = i;
    }
    subject->pattern = subject->slow_rounds == 1 ? RS_PATTERN_ONCE
                       : subject->slow_rounds > 2 && is_regular && subject->period > 1
                           ? RS_PATTERN_PERIODIC
                           : RS_PATTERN_INTERMITTENT;
}

/* It stands out by a steady excess above its own noise, or by rare large ones. */
static void judge(const struct field *field, size_t index)
{
    enum {
        ROUNDS_FOR_NOISE = 3,
        ROUNDS_FOR_SPIKES = 5
    };
    struct rs_excess *subject = &field->subjects[index];
    const struct cell *cells = &field->cells[index * field->rounds];
    double spikes_ns = 0;
    size_t count = 0;

    for (size_t i = 0; i < field->rounds; i++)
        if (cells[i].usual_ns > 0)
            field->values[count++] = cells[i].excess_ns;
    subject->rounds = (int64_t)count;
    if (count == 0)
        return;

    double centre_ns = rs_median(field->values, count), root = sqrt((double)count);
    double noise_ns = count >= ROUNDS_FOR_NOISE ? rs_deviation(field->values, count, centre_ns) : 0;

    for (size_t i = 0; count >= ROUNDS_FOR_SPIKES && i < field->rounds; i++)
        if (cells[i].excess_ns - fmax(centre_ns, 0) >
            fmax(SPIKE_DEVIATIONS * noise_ns, 2 * SINGLE_EXCESS * cells[i].usual_ns))
            spikes_ns += cells[i].excess_ns;
    bool is_long = field->laps->list.items[subject->worst_lap].is_long;
    subject->has_spikes = spikes_ns > 0;
    subject->error_ns = count >= ROUNDS_FOR_NOISE ? noise_ns * root : INFINITY;
    subject->stands_out =
        fmin(spikes_ns, 2 * subject->excess_ns) >= SPIKES_EXCESS * subject->usual_ns ||
        (subject->excess_ns >=
             fmax(STEADY_EXCESS, is_long ? 0 : SINGLE_EXCESS / root) * subject->usual_ns &&
         subject->excess_ns > NOISE_ERRORS * noise_ns * root);
    if (count >= ROUNDS_FOR_NOISE)
        find_pattern(subject, cells, field->rounds, noise_ns);
}

static double relative(const struct rs_excess *subject)
{
    return subject->excess_ns / subject->usual_ns;
}

/* Where peers differ widely anyway, the slowest of them is no news. Unless it is always far slower,
 * and by more than their noise explains: several slow ones must not excuse each other. */
static void clear_within_spread(const struct field *field, struct rs_arena *arena)
{
    const struct rs_skeleton *skeleton = field->laps->skeleton;
    uint32_t *stage_of = RS_NEW(arena, uint32_t, field->count);
    struct rs_numbering stages = {0};

    for (size_t i = 0; stage_of && i < field->count; i++)
        stage_of[i] = field->subjects[i].usual_ns > 0
                          ? rs_numbering_take(&stages, (uint32_t)skeleton->members[i].stage)
                          : RS_NO_BUCKET;

    struct rs_buckets peers = rs_buckets_make(stage_of, field->count, stages.keys.count, arena);
    for (size_t stage = 0; stage < peers.count; stage++) {
        const uint32_t *members = rs_bucket_items(&peers, stage);
        size_t count = rs_bucket_size(&peers, stage);

        double worst = 0;

        for (size_t i = 0; i < count; i++) {
            field->values[i] = relative(&field->subjects[members[i]]);
            worst = fmax(worst, field->values[i]);
        }

        double centre = rs_median(field->values, count);
        double bar = centre + PEER_DEVIATIONS * rs_deviation(field->values, count, centre);
        for (size_t i = 0; i < count; i++)
            field->values[i] =
                field->subjects[members[i]].error_ns / field->subjects[members[i]].usual_ns;

        double error = rs_median(field->values, count);
        double plain =
            isfinite(error) ? fmax(PLAIN_EXCESS, 2 * NOISE_ERRORS * error) : GLARING_EXCESS;
        for (size_t i = 0; i < count; i++) {
            struct rs_excess *subject = &field->subjects[members[i]];

            subject->stands_out &=
                relative(subject) >
                (subject->pattern <= RS_PATTERN_CONSTANT ? fmin(bar, plain) : bar);
            /* A host's scheduler delays every rank now and then, which is no news beside a far
             * larger loss. */
            if (!(skeleton->members[members[i]].flags & (RS_MEMBER_ON_DEVICE | RS_MEMBER_IS_LOG)) &&
                subject->pattern != RS_PATTERN_CONSTANT)
                subject->stands_out &= relative(subject) > worst / 4;
        }
    }
    rs_numbering_free(&stages, arena);
}

static struct field make_field(const struct rs_laps *laps, size_t count, size_t rounds,
                               struct rs_arena *arena, struct rs_arena *scratch)
{
    return (struct field){laps,
                          RS_NEW(arena, struct rs_excess, count),
                          count,
                          rounds,
                          RS_NEW(scratch, struct cell, count * rounds),
                          RS_NEW(scratch, double, laps->list.count + count + rounds)};
}

/* Returns the median lap. */
static uint32_t compare_peers(const struct field *members, size_t bucket, struct entrant *entrants)
{
    const struct rs_laps *laps = members->laps;
    const uint32_t *indices = rs_bucket_items(&laps->by_peers, bucket);
    size_t count = rs_bucket_size(&laps->by_peers, bucket), typical = 0;

    for (size_t i = 0; i < count; i++)
        entrants[i] = (struct entrant){laps->list.items[indices[i]].member, indices[i]};
    compare(members, entrants, count);
    for (size_t i = 0; i < count; i++)
        members->values[i] = measure(&laps->list.items[indices[i]], OWN);

    double median_ns = rs_median(members->values, count);
    while (fabs(measure(&laps->list.items[indices[typical]], OWN) - median_ns) > 0)
        typical++;
    return indices[typical];
}

/* Each stage enters a turn with its median lap. */
static void compare_all(const struct field *members, const struct field *stages,
                        struct rs_arena *scratch)
{
    const struct rs_laps *laps = members->laps;
    struct entrant *entrants = RS_NEW(scratch, struct entrant, laps->list.count);
    struct entrant *typical = RS_NEW(scratch, struct entrant, laps->by_peers.count);
    uint32_t *turn_of = RS_NEW(scratch, uint32_t, laps->by_peers.count);

    if (!entrants || !typical || !turn_of)
        return;
    for (size_t i = 0; i < laps->by_peers.count; i++) {
        uint32_t lap = compare_peers(members, i, entrants);

        typical[i] = (struct entrant){
            (uint32_t)laps->skeleton->members[laps->list.items[lap].member].stage, lap};
        turn_of[i] = typical[i].subject < stages->count ? laps->list.items[lap].turn : RS_NO_BUCKET;
    }

    struct rs_buckets turns =
        rs_buckets_make(turn_of, laps->by_peers.count, laps->turn_count, scratch);
    for (size_t turn = 0; turn < turns.count; turn++) {
        for (size_t i = 0; i < rs_bucket_size(&turns, turn); i++)
            entrants[i] = typical[rs_bucket_items(&turns, turn)[i]];
        compare(stages, entrants, rs_bucket_size(&turns, turn));
    }
}

struct rs_excesses rs_excesses_find(const struct rs_laps *laps, struct rs_arena *arena)
{
    const struct rs_skeleton *skeleton = laps->skeleton;
    size_t stage_count = (size_t)rs_min(skeleton->stages, STAGES_MAX);
    size_t rounds = (size_t)rs_min(
        (int64_t)laps->turn_count,
        rs_max(laps->has_steps ? CELLS_MAX / (int64_t)(skeleton->member_count + stage_count) : 0,
               ROUNDS_WITHOUT_STEPS));
    struct rs_arena scratch = {0};
    struct field members = make_field(laps, skeleton->member_count, rounds, arena, &scratch);
    struct field stages = make_field(laps, stage_count, rounds, arena, &scratch);

    if (!arena->failed && !scratch.failed) {
        compare_all(&members, &stages, &scratch);
        for (size_t i = 0; i < members.count; i++)
            judge(&members, i);
        for (size_t i = 0; i < stages.count; i++)
            judge(&stages, i);
        clear_within_spread(&members, &scratch);
    }
    arena->failed |= scratch.failed;
    rs_arena_free(&scratch);
    return (struct rs_excesses){members.subjects, stages.subjects, stage_count,
                                laps->has_steps && rounds == laps->turn_count};
}
