/* diagnose/between_calls.c: where a member that takes longer between its calls spends the
 * difference: in a sampled function, before one of its calls, or else where the others wait. */
#include "diagnose/diagnosis.h"

#include "base/sort.h"
#include "base/tuples.h"

/* The worst member's time at each place, less the mean of its peers'. */
struct difference {
    const struct rs_diagnosis *diagnosis;
    const struct rs_finding *finding;
    int64_t peer_count;
    struct rs_tuples excess_ns;
};

static bool is_peer(const struct difference *difference, size_t member)
{
    const struct rs_finding *finding = difference->finding;
    const uint32_t *group_of = difference->diagnosis->balance.group_of;

    return !finding->names[member] && (!group_of || group_of[member] == group_of[finding->worst]);
}

static void add(struct difference *difference, size_t member, int64_t place, int64_t ns)
{
    bool is_worst = member == difference->finding->worst;

    if (!is_worst && !is_peer(difference, member))
        return;

    int64_t *excess_ns = rs_tuples_at(&difference->excess_ns, RS_TUPLE(place));
    *excess_ns = rs_add(*excess_ns, is_worst ? ns : -ns / rs_max(difference->peer_count, 1));
}

/* The place with the largest excess, or 0 if none has a quarter of all. It starts afresh. */
static int64_t take_largest(struct difference *difference, struct rs_arena *arena)
{
    struct rs_tuple_entry largest = {0};
    int64_t all_ns = 0;

    for (size_t i = 0; i < difference->excess_ns.entries.count; i++) {
        struct rs_tuple_entry entry = difference->excess_ns.entries.items[i];

        all_ns = rs_add(all_ns, rs_max(entry.value, 0));
        largest = entry.value > largest.value ? entry : largest;
    }
    arena->failed |= !rs_tuples_free(&difference->excess_ns);

    /* Samples do not show a rank that sleeps, and then differ only by chance. */
    double sought_ns = difference->finding->worst_ns - difference->finding->usual_ns;
    return 4 * (double)largest.value >= fmax((double)all_ns, sought_ns) ? largest.key.a : 0;
}

/* The function's busiest line. Equal texts of one table are equal pointers. */
static const char *sampled_place(struct difference *difference, struct rs_arena *arena)
{
    const struct rs_job_model *job = difference->diagnosis->job;
    const struct rs_table *samples = difference->diagnosis->processors->samples;
    const union rs_cell *busiest = NULL;

    for (size_t row = 0; row < samples->row_count; row++) {
        const union rs_cell *cells = rs_table_row(samples, row);

        add(difference, rs_job_model_member(job, cells[RS_SAMPLED_RANK].number),
            (intptr_t)cells[RS_SAMPLED_FUNCTION].text, cells[RS_SAMPLED_NS].number);
    }

    int64_t function = take_largest(difference, arena);
    for (size_t row = 0; function && row < samples->row_count; row++) {
        const union rs_cell *cells = rs_table_row(samples, row);

        if (cells[RS_SAMPLED_RANK].number == job->members[difference->finding->worst].rank &&
            (intptr_t)cells[RS_SAMPLED_FUNCTION].text == function &&
            (!busiest || cells[RS_SAMPLED_NS].number > busiest[RS_SAMPLED_NS].number))
            busiest = cells;
    }
    return busiest ? busiest[RS_SAMPLED_SITE].text : NULL;
}

/* The time until a call is posted, and then until it is waited for, goes to those two places. */
static void add_gaps(struct difference *difference, size_t index, rs_keys *order)
{
    const struct rs_job_places *places = difference->diagnosis->places;
    const struct rs_member *member = &places->job->members[index];
    int64_t free_ns = member->steps[0].begin_ns;

    order->count = 0;
    for (size_t i = member->first_call; i < member->first_call + member->call_count; i++) {
        const struct rs_call *call = &places->job->calls[i];
        struct rs_places_of_call own = rs_places_of_call(places, call);

        RS_PUSH(order, (struct rs_key){call->start_ns, call->end_ns, own.polls});
        if (call->flags & RS_CALL_WAITS_APART)
            RS_PUSH(order, (struct rs_key){call->posted_ns, call->posted_ns, own.posts});
    }
    rs_keys_sort(order);
    for (size_t i = 0; i < order->count; i++) {
        add(difference, index, order->items[i].item, rs_max(order->items[i].major - free_ns, 0));
        free_ns = rs_max(free_ns, order->items[i].minor);
    }
}

static const char *place_before_call(struct difference *difference, struct rs_arena *arena)
{
    const struct rs_job_places *places = difference->diagnosis->places;
    rs_keys order = {0};

    for (size_t i = 0; i < places->job->member_count; i++)
        if (places->calls[i] && places->job->members[i].step_count > 0)
            add_gaps(difference, i, &order);
    arena->failed |= order.failed;
    RS_VEC_FREE(&order);

    struct rs_call_place place = places->places[take_largest(difference, arena)];
    return place.site ? rs_arena_printf(arena, "the code before %s in %s", place.name, place.site)
                      : NULL;
}

/* Totals are of the whole run, so they speak only for the largest finding on a member. */
static bool is_largest_on_member(const struct rs_diagnosis *diagnosis,
                                 const struct rs_finding *finding)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct rs_finding *other = diagnosis->findings.items[i];

        if (other->is_shown && other->names && other->names[finding->worst] &&
            other->cost_ns > finding->cost_ns)
            return false;
    }
    return true;
}

/* Where the peers spend longer than the worst member, they wait for it. A row of the totals, or
 * NULL. */
static const union rs_cell *awaited_place(struct difference *difference, struct rs_arena *arena)
{
    const struct rs_job_model *job = difference->diagnosis->job;
    const struct rs_table *totals = difference->diagnosis->places->totals;
    const union rs_cell *longest = NULL;

    for (size_t row = 0; row < totals->row_count; row++) {
        const union rs_cell *cells = rs_table_row(totals, row);

        add(difference, rs_job_model_member(job, cells[RS_PLACE_TOTAL_RANK].number),
            (intptr_t)cells[RS_PLACE_TOTAL_SITE].text, -cells[RS_PLACE_TOTAL_NS].number);
    }

    int64_t site = take_largest(difference, arena);
    for (size_t row = 0; site && row < totals->row_count; row++) {
        const union rs_cell *cells = rs_table_row(totals, row);

        if ((intptr_t)cells[RS_PLACE_TOTAL_SITE].text == site &&
            (!longest || cells[RS_PLACE_TOTAL_NS].number > longest[RS_PLACE_TOTAL_NS].number))
            longest = cells;
    }
    return longest;
}

static bool has_calls_at(const struct rs_job_places *places, const char *site)
{
    for (size_t i = 0; i < places->place_count; i++)
        if (places->places[i].site && strcmp(places->places[i].site, site) == 0)
            return true;
    return false;
}

/* Single calls say more, unless they lack the place of the waiting: then they are of another part
 * of the program. */
static void locate_by_totals(struct difference *difference, struct rs_finding *finding,
                             struct rs_arena *arena)
{
    const union rs_cell *awaited = awaited_place(difference, arena);
    const char *site = awaited ? awaited[RS_PLACE_TOTAL_SITE].text : NULL;

    if (site && !(finding->where && has_calls_at(difference->diagnosis->places, site)))
        finding->where = rs_arena_printf(arena, "the code that others wait for at %s in %s",
                                         awaited[RS_PLACE_TOTAL_NAME].text, site);
}

void rs_locate_between_calls(struct rs_diagnosis *diagnosis, bool is_whole_run)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        struct rs_finding *finding = diagnosis->findings.items[i];
        struct difference difference = {diagnosis, finding};

        if (finding->cause != RS_FAULT_BETWEEN_CALLS || !finding->names)
            continue;
        for (size_t member = 0; member < diagnosis->job->member_count; member++)
            difference.peer_count += is_peer(&difference, member);

        const char *sampled = is_whole_run ? sampled_place(&difference, &diagnosis->arena) : NULL;
        finding->where = sampled ? sampled : finding->where;
        if (!finding->where)
            finding->where = place_before_call(&difference, &diagnosis->arena);
        if (!sampled && is_whole_run && is_largest_on_member(diagnosis, finding))
            locate_by_totals(&difference, finding, &diagnosis->arena);
    }
}
