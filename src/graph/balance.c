/* graph/balance.c: finds peers and their cells, and moves work within those. */
#include "graph/balance.h"

#include "base/statistics.h"
#include "base/tuples.h"

/* In a whole graph launch, waiting for others cannot be told from work. */
static bool can_be_compared(const struct rs_job_model *job, const struct rs_member *member)
{
    size_t steps = 0;

    for (size_t i = 0; i < member->step_count; i++)
        steps += member->steps[i].job_step != RS_NO_BUCKET;
    return steps > 0 && steps == job->step_count && member->shows & RS_SHOWS_END &&
           member->call_count > 0 && (member->shows & (RS_SHOWS_TIMES | RS_SHOWS_PAUSES)) &&
           !member->only_coordinates && !rs_member_is_opaque(job, member);
}

static void find_groups(struct rs_balance *balance, struct rs_arena *arena)
{
    const struct rs_job_model *job = balance->graph->job;
    struct rs_numbering groups = {0};

    for (size_t i = 0; i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        unsigned manner = member->shows & (RS_SHOWS_DEVICE | RS_SHOWS_WORK | RS_SHOWS_LAUNCHES);

        balance->group_of[i] = can_be_compared(job, member)
                                   ? rs_numbering_take(&groups, rs_key_join(manner, member->stage))
                                   : RS_NO_BUCKET;
    }
    balance->groups =
        rs_buckets_make(balance->group_of, job->member_count, groups.keys.count, arena);
    rs_numbering_free(&groups, arena);
}

/* Where peers make different numbers of collectives, a place among those says nothing. Returns, by
 * group and period, that number; or -1 if they differ. */
static const int64_t *count_places(const struct rs_balance *balance, struct rs_arena *scratch)
{
    const struct rs_graph *graph = balance->graph;
    int64_t *places =
        rs_arena_array(scratch, balance->groups.count, graph->periods.count * sizeof *places);

    for (size_t i = 0; places && i < graph->stretch_count; i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];
        uint32_t group = balance->group_of[stretch->member];
        bool is_last = i + 1 == graph->stretch_count || stretch[1].period != stretch->period;

        if (!is_last || group == RS_NO_BUCKET || stretch->period == RS_NO_BUCKET)
            continue;

        int64_t *count = &places[group * graph->periods.count + stretch->period];
        *count = *count == 0 || *count == stretch->key + 1 ? (int64_t)stretch->key + 1 : -1;
    }
    return places;
}

static void find_cells(struct rs_balance *balance, struct rs_arena *arena)
{
    const struct rs_graph *graph = balance->graph;
    struct rs_arena scratch = {0};
    const int64_t *places = count_places(balance, &scratch);
    uint32_t *cell_of = RS_NEW(&scratch, uint32_t, graph->stretch_count);
    struct rs_numbering cells = {0};

    for (size_t i = 0; !scratch.failed && i < graph->stretch_count; i++) {
        const struct rs_stretch *stretch = &graph->stretches[i];
        uint32_t group = balance->group_of[stretch->member];
        size_t place = group * graph->periods.count + stretch->period;
        bool is_pass = stretch->action != RS_ACTION_NONE;

        balance->has_passes |= is_pass;
        cell_of[i] =
            group == RS_NO_BUCKET || stretch->period == RS_NO_BUCKET
                ? RS_NO_BUCKET
                : rs_numbering_take(&cells,
                                    rs_key_join(2 * place + is_pass,
                                                is_pass || places[place] > 0 ? stretch->key : 0));
    }
    if (!scratch.failed)
        balance->cells = rs_buckets_make(cell_of, graph->stretch_count, cells.keys.count, arena);
    arena->failed |= scratch.failed;
    rs_numbering_free(&cells, arena);
    rs_arena_free(&scratch);
}

struct rs_balance rs_balance_make(const struct rs_scenario *scenario, struct rs_arena *arena)
{
    const struct rs_graph *graph = scenario->graph;
    struct rs_balance balance = {graph, RS_NEW(arena, uint32_t, graph->job->member_count),
                                 .work_ns = RS_NEW(arena, double, graph->stretch_count),
                                 .values = RS_NEW(arena, double, graph->job->member_count)};

    if (!arena->failed)
        find_groups(&balance, arena);
    if (!arena->failed)
        find_cells(&balance, arena);
    if (!arena->failed)
        rs_balance_weigh(&balance, scenario);
    return balance;
}

void rs_balance_weigh(struct rs_balance *balance, const struct rs_scenario *scenario)
{
    const struct rs_graph *graph = balance->graph;

    for (size_t i = 0; i < graph->stretch_count; i++)
        balance->work_ns[i] = rs_scenario_stretch_ns(scenario, i, RS_WORK);

    /* A rank whose capture began last has not worked longer than those that began without it. */
    for (size_t cell = 0; !graph->job->has_steps && cell < balance->cells.count; cell++) {
        const uint32_t *stretches = rs_bucket_items(&balance->cells, cell);
        size_t count = rs_bucket_size(&balance->cells, cell);
        double most_ns = 0;

        for (size_t i = 0; i < count; i++)
            most_ns = fmax(most_ns, balance->work_ns[stretches[i]]);
        for (size_t i = 0; i < count; i++)
            balance->work_ns[stretches[i]] =
                fmin(balance->work_ns[stretches[i]] + graph->stretches[stretches[i]].earlier_ns,
                     most_ns);
    }
}

struct rs_balance rs_balance_fork(const struct rs_balance *balance, struct rs_arena *arena)
{
    struct rs_balance fork = *balance;

    fork.work_ns = RS_NEW(arena, double, balance->graph->stretch_count);
    if (fork.work_ns)
        memcpy(fork.work_ns, balance->work_ns,
               balance->graph->stretch_count * sizeof *fork.work_ns);
    else
        fork.cells.count = fork.groups.count = 0;
    return fork;
}

double *rs_balance_sum(const struct rs_balance *balance, struct rs_arena *arena)
{
    const struct rs_graph *graph = balance->graph;
    double *sums_ns =
        rs_arena_array(arena, graph->job->member_count, graph->periods.count * sizeof *sums_ns);

    for (size_t i = 0; sums_ns && i < graph->stretch_count; i++)
        if (graph->stretches[i].period != RS_NO_BUCKET)
            sums_ns[graph->stretches[i].member * graph->periods.count +
                    graph->stretches[i].period] += balance->work_ns[i];
    return sums_ns;
}

struct rs_unevenness rs_balance_unevenness(const struct rs_balance *balance, double next_to_nothing)
{
    const struct rs_graph *graph = balance->graph;
    struct rs_unevenness found = {.worst = RS_NO_BUCKET};
    double widest_ns = -1;

    for (size_t cell = 0; cell < balance->cells.count; cell++) {
        const uint32_t *stretches = rs_bucket_items(&balance->cells, cell);
        size_t count = rs_bucket_size(&balance->cells, cell), largest = stretches[0];
        double sum_ns = 0, most_ns = 0, own_ns = 0, shares = 0;
        double members = (double)rs_bucket_size(
            &balance->groups, balance->group_of[graph->stretches[largest].member]);

        for (size_t i = 0; i < count; i++) {
            const struct rs_stretch *stretch = &graph->stretches[stretches[i]];
            bool is_new = i == 0 || stretch->action != RS_ACTION_NONE ||
                          stretch->member != graph->stretches[stretches[i - 1]].member;

            own_ns = (is_new ? 0 : own_ns) + balance->work_ns[stretches[i]];
            sum_ns += balance->work_ns[stretches[i]];
            shares += is_new;
            largest = own_ns > most_ns ? stretches[i] : largest;
            most_ns = fmax(most_ns, own_ns);
        }
        found.largest_ns += most_ns * shares / members / (double)balance->groups.count;
        found.mean_ns += sum_ns / members / (double)balance->groups.count;
        if (sum_ns - most_ns < next_to_nothing * most_ns * (shares - 1))
            found.alone_ns += (most_ns * shares - sum_ns) / members / (double)balance->groups.count;
        if (most_ns - sum_ns / shares > widest_ns) {
            widest_ns = most_ns - sum_ns / shares;
            found.worst = (uint32_t)largest;
        }
    }
    return found;
}

void rs_balance_scale(struct rs_balance *balance, size_t stretch, double factor,
                      struct rs_change *change)
{
    if (!(balance->work_ns[stretch] > 0) || !isfinite(factor))
        return;
    balance->work_ns[stretch] *= fmax(factor, 0);
    rs_change_stretch(change, balance->graph, stretch, RS_WORK, fmax(factor, 0));
}

/* One member's stretches in a cell. Start it with the cell alone, and call `next_share`. */
struct share {
    size_t cell;
    const uint32_t *stretches;
    size_t count;
    uint32_t member;
    double work_ns;
};

static bool next_share(const struct rs_balance *balance, struct share *share)
{
    const uint32_t *first = rs_bucket_items(&balance->cells, share->cell);
    const uint32_t *end = first + rs_bucket_size(&balance->cells, share->cell);
    const struct rs_stretch *stretches = balance->graph->stretches;

    *share =
        (struct share){share->cell, share->stretches ? share->stretches + share->count : first};
    if (share->stretches == end)
        return false;
    share->member = stretches[*share->stretches].member;
    while (share->stretches + share->count < end &&
           stretches[share->stretches[share->count]].member == share->member)
        share->work_ns += balance->work_ns[share->stretches[share->count++]];
    return true;
}

static void resize(struct rs_balance *balance, const struct share *share, double work_ns,
                   struct rs_change *change)
{
    for (size_t i = 0; i < share->count; i++)
        rs_balance_scale(balance, share->stretches[i], work_ns / share->work_ns, change);
    /* It has nothing to make longer, but its peers now take as long, so the replay holds. */
    if (share->work_ns == 0)
        balance->work_ns[share->stretches[0]] = work_ns;
}

static double mean_share_ns(const struct rs_balance *balance, size_t cell)
{
    double sum_ns = 0;
    size_t count = 0;

    for (struct share share = {cell}; next_share(balance, &share); count++)
        sum_ns += share.work_ns;
    return sum_ns / (double)count;
}

/* By member: how far it is below its peers' mean over the whole job. */
static double *measure_room(const struct rs_balance *balance, struct rs_arena *arena)
{
    const struct rs_graph *graph = balance->graph;
    double *room_ns = RS_NEW(arena, double, graph->job->member_count);

    for (size_t i = 0; room_ns && i < graph->stretch_count; i++)
        if (graph->stretches[i].period != RS_NO_BUCKET)
            room_ns[graph->stretches[i].member] -= balance->work_ns[i];
    for (size_t group = 0; room_ns && group < balance->groups.count; group++) {
        const uint32_t *members = rs_bucket_items(&balance->groups, group);
        size_t count = rs_bucket_size(&balance->groups, group);
        double mean_ns = 0;

        for (size_t i = 0; i < count; i++)
            mean_ns -= room_ns[members[i]] / (double)count;
        for (size_t i = 0; i < count; i++)
            room_ns[members[i]] = fmax(room_ns[members[i]] + mean_ns, 0);
    }
    return room_ns;
}

void rs_balance_share(struct rs_balance *balance, const bool *is_named, struct rs_change *change,
                      struct rs_arena *arena)
{
    const double *room_ns = measure_room(balance, arena);
    bool *is_heavy = RS_NEW(arena, bool, balance->graph->job->member_count);

    if (arena->failed)
        return;
    for (size_t i = 0; i < balance->graph->job->member_count; i++)
        is_heavy[i] = is_named ? is_named[i] : room_ns[i] == 0;
    for (size_t cell = 0; cell < balance->cells.count; cell++) {
        double mean_ns = mean_share_ns(balance, cell), shed_ns = 0, all_room_ns = 0;

        for (struct share share = {cell}; next_share(balance, &share);) {
            shed_ns += is_heavy[share.member] ? share.work_ns - mean_ns : 0;
            all_room_ns += is_heavy[share.member] ? 0 : room_ns[share.member];
        }
        for (struct share share = {cell};
             shed_ns != 0 && all_room_ns > 0 && next_share(balance, &share);) {
            double added_ns = is_heavy[share.member]
                                  ? mean_ns - share.work_ns
                                  : shed_ns * room_ns[share.member] / all_room_ns;

            if (added_ns <= share.work_ns ||
                !rs_balance_take_over(balance, share.stretches, share.count, added_ns, change,
                                      arena))
                resize(balance, &share, share.work_ns + added_ns, change);
        }
    }
    balance->arrivals_ns = NULL;
}

void rs_balance_drop(struct rs_balance *balance, const bool *is_heavy, struct rs_change *change)
{
    for (size_t cell = 0; cell < balance->cells.count; cell++) {
        size_t count = 0;

        for (struct share share = {cell}; next_share(balance, &share);)
            if (!is_heavy[share.member])
                balance->values[count++] = share.work_ns;

        double median_ns = rs_median(balance->values, count);
        for (struct share share = {cell}; count > 0 && next_share(balance, &share);)
            if (is_heavy[share.member])
                resize(balance, &share, median_ns, change);
    }
}

/* What stretches that are to keep their differences have in common. */
static struct rs_tuple likeness(const struct rs_balance *balance, const struct share *share,
                                size_t i, enum rs_levelling levelling)
{
    const struct rs_stretch *stretch = &balance->graph->stretches[share->stretches[i]];
    int32_t replica = balance->graph->job->members[share->member].replica;
    int64_t pass = stretch->action == RS_ACTION_NONE ? 0 : (int64_t)i;

    if (levelling == RS_LEVEL_REPLICAS && replica != RS_NONE &&
        !(stretch->shows_sizes && balance->graph->job->replicas == 1))
        return RS_TUPLE(0, replica, pass);
    if (stretch->shows_sizes && (share->count == 1 || stretch->action != RS_ACTION_NONE))
        return RS_TUPLE(1, (int64_t)stretch->signature);
    return RS_TUPLE(2, share->member, pass);
}

/* A member's passes become equal too; its other stretches keep their proportions. */
static void level_cell(struct rs_balance *balance, size_t cell, enum rs_levelling levelling,
                       struct rs_change *change, struct rs_arena *arena)
{
    double mean_ns = mean_share_ns(balance, cell);
    struct rs_tuples sums = {0};

    for (int is_summed = levelling == RS_LEVEL_TIMES; is_summed < 2; is_summed++) {
        for (struct share share = {cell}; next_share(balance, &share);) {
            for (size_t i = 0; i < share.count; i++) {
                bool is_pass =
                    balance->graph->stretches[share.stretches[i]].action != RS_ACTION_NONE;
                double work_ns = is_pass
                                     ? balance->work_ns[share.stretches[i]] * (double)share.count
                                     : share.work_ns;
                struct rs_tuple key = likeness(balance, &share, i, levelling), count_key = key;

                count_key.d = 1;
                if (!is_summed) {
                    *rs_tuples_at(&sums, key) += llround(fmin(work_ns, 1e15));
                    ++*rs_tuples_at(&sums, count_key);
                    continue;
                }
                if (levelling != RS_LEVEL_TIMES)
                    work_ns =
                        (double)rs_tuples_get(&sums, key) / (double)rs_tuples_get(&sums, count_key);
                rs_balance_scale(balance, share.stretches[i], mean_ns / work_ns, change);
            }
        }
    }
    arena->failed |= !rs_tuples_free(&sums);
}

void rs_balance_level(struct rs_balance *balance, enum rs_levelling levelling,
                      struct rs_change *change, struct rs_arena *arena)
{
    for (size_t cell = 0; cell < balance->cells.count; cell++)
        level_cell(balance, cell, levelling, change, arena);
}

static int32_t stage_of(const struct rs_balance *balance, size_t index)
{
    const struct rs_stretch *stretch = &balance->graph->stretches[index];
    bool counts = balance->group_of[stretch->member] != RS_NO_BUCKET &&
                  stretch->period != RS_NO_BUCKET &&
                  (stretch->action != RS_ACTION_NONE || !balance->has_passes);

    return counts ? balance->graph->job->members[stretch->member].stage : RS_NONE;
}

void rs_balance_weigh_stages(const struct rs_balance *balance, double *stage_ns,
                             struct rs_arena *arena)
{
    const struct rs_job_model *job = balance->graph->job;
    double *own_ns = RS_NEW(arena, double, job->member_count);
    uint32_t *stages = RS_NEW(arena, uint32_t, job->member_count);

    if (arena->failed || job->stages <= 0)
        return;
    memset(stages, 0xFF, job->member_count * sizeof *stages);
    for (size_t i = 0; i < balance->graph->stretch_count; i++) {
        if (stage_of(balance, i) == RS_NONE)
            continue;
        own_ns[balance->graph->stretches[i].member] += balance->work_ns[i];
        stages[balance->graph->stretches[i].member] = (uint32_t)stage_of(balance, i);
    }

    struct rs_buckets by_stage =
        rs_buckets_make(stages, job->member_count, (size_t)job->stages, arena);
    for (size_t stage = 0; stage < by_stage.count; stage++) {
        size_t count = rs_bucket_size(&by_stage, stage);

        for (size_t i = 0; i < count; i++)
            balance->values[i] = own_ns[rs_bucket_items(&by_stage, stage)[i]];
        stage_ns[stage] = count > 0 ? rs_select(balance->values, count, (count - 1) / 2) : 0;
    }
}

void rs_balance_stages(struct rs_balance *balance, const double *stage_ns, struct rs_change *change)
{
    double sum_ns = 0, count = 0;

    for (int32_t i = 0; i < balance->graph->job->stages; i++) {
        sum_ns += stage_ns[i];
        count += stage_ns[i] > 0;
    }
    for (size_t i = 0; count > 1 && i < balance->graph->stretch_count; i++)
        if (stage_of(balance, i) != RS_NONE)
            rs_balance_scale(balance, i, sum_ns / count / stage_ns[stage_of(balance, i)], change);
}
