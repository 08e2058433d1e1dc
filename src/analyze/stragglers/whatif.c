/* analyze/stragglers/whatif.c: chooses the scenarios to replay, and reads off their slowdowns. */
#include "analyze/stragglers/study.h"

#include "base/sort.h"

enum {
    LIKELIEST = 64,
    SUSPECTS_MAX = 256,
    EVERYTHING = RS_RECORDED_WORK | RS_RECORDED_TRANSFERS
};

enum {
    IDEAL,
    RECORDED,
    SLOW_LINKS,
    WORK_ALONE,
    FIXED_SCENARIOS
};

struct plan {
    struct rs_study *study;
    double *likelihood; /* by member */
    RS_VEC(struct rs_scenario) scenarios;
    RS_VEC(double *) slowdowns; /* where each scenario's goes, or NULL */
    rs_keys members;
};

struct rs_scenario rs_study_scenario(const struct rs_study *study, uint8_t recorded)
{
    struct rs_scenario scenario = {RS_NEW(study->arena, uint8_t, study->skeleton->member_count)};

    if (scenario.members)
        memset(scenario.members, recorded, study->skeleton->member_count);
    return scenario;
}

/* NULL if memory has run out. */
static struct rs_scenario *add_scenario(struct plan *plan, uint8_t recorded, double *slowdown)
{
    struct rs_scenario scenario = rs_study_scenario(plan->study, recorded);

    if (scenario.members && RS_PUSH(&plan->slowdowns, slowdown) &&
        RS_PUSH(&plan->scenarios, scenario))
        return &plan->scenarios.items[plan->scenarios.count - 1];
    plan->study->arena->failed = true;
    return NULL;
}

static bool is_suspect(const struct rs_study *study, size_t member)
{
    return study->excesses.members[member].stands_out || study->verdicts[member].has_slow_link;
}

static void add_members(struct plan *plan)
{
    const struct rs_study *study = plan->study;
    rs_keys *order = &plan->members;
    size_t kept = 0;

    for (uint32_t i = 0; i < study->skeleton->member_count; i++)
        if (study->verdicts[i].is_judged && study->program.first[i + 1] > study->program.first[i])
            RS_PUSH(order,
                    (struct rs_key){!is_suspect(study, i), -(int64_t)plan->likelihood[i], i});
    rs_keys_sort(order);
    for (; kept < order->count && kept < (order->items[kept].major ? LIKELIEST : SUSPECTS_MAX);
         kept++) {
        uint32_t member = order->items[kept].item;
        struct rs_scenario *scenario = add_scenario(plan, 0, &study->verdicts[member].slowdown);

        if (scenario)
            scenario->members[member] =
                study->verdicts[member].has_slow_link ? EVERYTHING : RS_RECORDED_WORK;
    }
    order->count = kept;
}

static int32_t part_of(const struct rs_member *member, bool of_stages)
{
    return of_stages ? member->stage : member->replica;
}

/* Lists the stages or the replicas that are present, and replays the likeliest. */
static struct rs_part *add_parts(struct plan *plan, bool of_stages, size_t *count)
{
    const struct rs_skeleton *skeleton = plan->study->skeleton;
    struct rs_part *parts = RS_NEW(plan->study->arena, struct rs_part, skeleton->member_count);
    struct rs_numbering ids = {0};
    rs_keys order = {0};

    for (size_t i = 0; parts && i < skeleton->member_count && !order.failed; i++) {
        int32_t id = part_of(&skeleton->members[i], of_stages);
        uint32_t number = id == RS_NONE ? RS_NO_BUCKET : rs_numbering_take(&ids, (uint64_t)id);

        if (number == order.count && RS_PUSH(&order, (struct rs_key){0, id, number}))
            parts[number] = (struct rs_part){id, NAN};
        if (number < order.count)
            order.items[number].major =
                rs_min(order.items[number].major, -(int64_t)plan->likelihood[i]);
    }
    *count = order.count;
    rs_keys_sort(&order);
    for (size_t i = 0; plan->study->program.real_ns > 0 && i < order.count && i < LIKELIEST; i++) {
        struct rs_part *part = &parts[order.items[i].item];
        struct rs_scenario *scenario = add_scenario(plan, 0, &part->slowdown);

        for (size_t j = 0; scenario && j < skeleton->member_count; j++)
            if (part_of(&skeleton->members[j], of_stages) == part->id)
                scenario->members[j] = EVERYTHING;
    }
    plan->study->arena->failed |= order.failed;
    RS_VEC_FREE(&order);
    rs_numbering_free(&ids, plan->study->arena);
    return parts;
}

static void read_off(const struct plan *plan)
{
    struct rs_study *study = plan->study;
    const struct rs_scenario *scenarios = plan->scenarios.items, *ideal = &scenarios[IDEAL];

    if (!(ideal->time_ns > 0))
        return;
    study->ideal_ns = ideal->time_ns;
    study->recorded_ns = scenarios[RECORDED].time_ns;
    study->slow_links_ns = scenarios[SLOW_LINKS].time_ns;
    study->work_alone_ns = scenarios[WORK_ALONE].time_ns;
    for (size_t i = FIXED_SCENARIOS; i < plan->scenarios.count; i++)
        *plan->slowdowns.items[i] = scenarios[i].time_ns / ideal->time_ns;
    /* The others do what they do in the ideal job, so all that they end later is waiting. */
    for (size_t i = 0; i < plan->members.count; i++) {
        uint32_t member = plan->members.items[i].item;

        study->verdicts[member].caused_wait_ns = fmax(
            scenarios[FIXED_SCENARIOS + i].others_ns - (ideal->others_ns - ideal->ends_ns[member]),
            0);
    }
}

void rs_study_replay(struct rs_study *study)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    struct plan plan = {study, RS_NEW(study->arena, double, skeleton->member_count)};
    bool can_replay = study->program.real_ns > 0;

    study->recorded_ns = study->ideal_ns = study->slow_links_ns = study->work_alone_ns = NAN;
    if (!plan.likelihood)
        return;
    for (size_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_excess *stage = rs_study_stage_excess(study, i);

        plan.likelihood[i] =
            fmin(study->excesses.members[i].above_ns + (stage ? stage->above_ns : 0),
                 (double)RS_TIME_MAX_NS);
    }
    for (int i = 0; can_replay && i < FIXED_SCENARIOS; i++) {
        struct rs_scenario *scenario = add_scenario(&plan,
                                                    i == RECORDED     ? EVERYTHING
                                                    : i == WORK_ALONE ? RS_RECORDED_WORK
                                                                      : 0,
                                                    NULL);

        if (scenario && i == IDEAL)
            scenario->ends_ns = RS_NEW(study->arena, double, skeleton->member_count);
        if (scenario && i == SLOW_LINKS)
            scenario->channels = study->transfers.is_slow;
    }
    if (can_replay)
        add_members(&plan);
    study->stages = add_parts(&plan, true, &study->stage_count);
    study->replicas = add_parts(&plan, false, &study->replica_count);
    study->arena->failed |= plan.members.failed;
    rs_replay(&study->program, plan.scenarios.items, plan.scenarios.count, study->arena);
    if (plan.scenarios.count >= FIXED_SCENARIOS && !study->arena->failed)
        read_off(&plan);
    RS_VEC_FREE(&plan.scenarios);
    RS_VEC_FREE(&plan.slowdowns);
    RS_VEC_FREE(&plan.members);
}
