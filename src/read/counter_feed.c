/* read/counter_feed.c: finds each dispatch's cohort, and adds its values to that cohort's rows. */
#include "read/counter_feed.h"

struct rs_cohort {
    struct rs_dispatch launch;
    int64_t waves, restored_waves;
    RS_VEC(uint32_t) rows; /* for each counter, its row in the part plus one */
};

uint32_t rs_feed_counter(struct rs_counter_feed *feed, struct rs_bytes name, struct rs_bytes unit,
                         bool is_level)
{
    struct rs_rank *part = feed->part;
    struct rs_fed_counter counter = {.name = rs_rank_intern(part, name)};
    uint64_t hash = rs_hash_int(0, counter.name);

    part->facets |= RS_FACET_COUNTERS;
    for (struct rs_probe probe = rs_index_probe(&feed->counter_index, hash);
         rs_index_next(&feed->counter_index, &probe);)
        if (feed->counters.items[probe.item].name == counter.name)
            return probe.item;

    const char *implied = rs_counter_classify(name, unit, &counter);
    counter.unit = rs_rank_intern(part, unit.size > 0 ? unit : rs_bytes_of(implied));
    counter.kind = is_level ? RS_COUNTER_LEVEL : counter.kind;
    if (RS_PUSH(&feed->counters, counter) &&
        rs_index_add(&feed->counter_index, hash, feed->counters.count - 1))
        return (uint32_t)feed->counters.count - 1;
    part->failed = true;
    return UINT32_MAX;
}

void rs_feed_value(struct rs_counter_feed *feed, uint32_t counter, struct rs_amount value)
{
    if (counter >= feed->counters.count)
        return;

    struct rs_fed_counter *fed = &feed->counters.items[counter];
    if (!fed->is_pending) {
        fed->value = value;
        fed->is_pending = RS_PUSH(&feed->pending, counter);
    } else if (!fed->takes_largest) {
        fed->value = rs_amount_add(fed->value, value);
    } else if (rs_amount_compare(value, fed->value) > 0) {
        fed->value = value;
    }
}

static bool are_alike(const struct rs_cohort *a, const struct rs_cohort *b)
{
    return a->launch.kernel == b->launch.kernel && a->launch.device == b->launch.device &&
           a->launch.work_items == b->launch.work_items &&
           a->launch.group_items == b->launch.group_items &&
           a->launch.due_waves == b->launch.due_waves && a->waves == b->waves &&
           a->restored_waves == b->restored_waves;
}

/* NULL if memory has run out. */
static struct rs_cohort *find_cohort(struct rs_counter_feed *feed, const struct rs_cohort *wanted)
{
    const struct rs_dispatch *launch = &wanted->launch;
    uint64_t hash = rs_hash_int(rs_hash_int(0, launch->kernel), launch->device);

    hash = rs_hash_int(rs_hash_int(hash, launch->work_items), launch->group_items);
    hash = rs_hash_int(rs_hash_int(hash, wanted->waves), wanted->restored_waves);
    for (struct rs_probe probe = rs_index_probe(&feed->cohort_index, hash);
         rs_index_next(&feed->cohort_index, &probe);)
        if (are_alike(&feed->cohorts.items[probe.item], wanted))
            return &feed->cohorts.items[probe.item];
    if (RS_PUSH(&feed->cohorts, *wanted) &&
        rs_index_add(&feed->cohort_index, hash, feed->cohorts.count - 1))
        return &feed->cohorts.items[feed->cohorts.count - 1];
    feed->part->failed = true;
    return NULL;
}

/* The usual case of `store`, without building a row: a whole number within its extremes. */
static bool add_exact(struct rs_rank *part, const struct rs_cohort *cohort, uint32_t counter,
                      const struct rs_dispatch *dispatch, int64_t value)
{
    if (!cohort || counter >= cohort->rows.count || !cohort->rows.items[counter])
        return false;

    struct rs_counter *row = &part->counters.items[cohort->rows.items[counter] - 1];
    if (row->min.exact == RS_UNKNOWN || value < row->min.exact || value > row->max.exact)
        return false;
    row->dispatches++;
    row->sum = rs_amount_add(row->sum, rs_amount_of(value));
    row->launch.dur_ns = row->launch.dur_ns == RS_UNKNOWN || dispatch->dur_ns == RS_UNKNOWN
                             ? RS_UNKNOWN
                             : rs_add(row->launch.dur_ns, dispatch->dur_ns);
    return true;
}

/* With no cohort, the row stands alone. */
static void store(struct rs_rank *part, struct rs_cohort *cohort, uint32_t counter,
                  const struct rs_counter *row)
{
    if (cohort && counter < cohort->rows.count && cohort->rows.items[counter]) {
        rs_counter_fold(&part->counters.items[cohort->rows.items[counter] - 1], row);
        return;
    }
    if (!RS_PUSH(&part->counters, *row) || !cohort)
        return;
    while (cohort->rows.count <= counter && !part->failed)
        part->failed = !RS_PUSH(&cohort->rows, 0);
    if (!part->failed)
        cohort->rows.items[counter] = (uint32_t)part->counters.count;
}

void rs_feed_dispatch(struct rs_counter_feed *feed, const struct rs_dispatch *dispatch)
{
    struct rs_rank *part = feed->part;
    struct rs_cohort wanted = {*dispatch, RS_UNKNOWN, RS_UNKNOWN};

    for (size_t i = 0; i < feed->pending.count; i++) {
        struct rs_fed_counter *fed = &feed->counters.items[feed->pending.items[i]];

        fed->is_pending = false;
        if (fed->kind == RS_COUNTER_WAVES && wanted.waves == RS_UNKNOWN)
            wanted.waves = fed->value.exact;
        else if (fed->kind == RS_COUNTER_RESTORED)
            wanted.restored_waves = fed->value.exact;
    }
    if (feed->pending.count > 0 && rs_rank_needs(part, RS_FACET_COUNTERS)) {
        struct rs_cohort *cohort =
            rs_rank_needs(part, RS_NEED_EACH_DISPATCH) ? NULL : find_cohort(feed, &wanted);

        for (size_t i = 0; i < feed->pending.count; i++) {
            const struct rs_fed_counter *fed = &feed->counters.items[feed->pending.items[i]];

            if (fed->is_repeat ||
                add_exact(part, cohort, feed->pending.items[i], dispatch, fed->value.exact))
                continue;
            store(part, cohort, feed->pending.items[i],
                  &(struct rs_counter){*dispatch, wanted.waves, wanted.restored_waves, fed->name,
                                       fed->unit, fed->kind, !isnan(fed->value.real), fed->value,
                                       fed->value, fed->value, dispatch->id, dispatch->id});
        }
    }
    feed->pending.count = 0;
}

void rs_feed_summary(struct rs_counter_feed *feed, const struct rs_dispatch *dispatch,
                     uint32_t counter, int64_t dispatches, struct rs_amount sum,
                     struct rs_amount min, struct rs_amount max)
{
    if (counter >= feed->counters.count || !rs_rank_needs(feed->part, RS_FACET_COUNTERS))
        return;

    const struct rs_fed_counter *fed = &feed->counters.items[counter];
    RS_PUSH(&feed->part->counters,
            (struct rs_counter){*dispatch, RS_UNKNOWN, RS_UNKNOWN, fed->name, fed->unit, fed->kind,
                                isnan(sum.real) ? 0 : rs_max(dispatches, 0), sum, min, max,
                                RS_UNKNOWN, RS_UNKNOWN});
}

void rs_feed_free(struct rs_counter_feed *feed)
{
    if (feed->pending.failed)
        feed->part->failed = true;
    for (size_t i = 0; i < feed->cohorts.count; i++)
        RS_VEC_FREE(&feed->cohorts.items[i].rows);
    RS_VEC_FREE(&feed->cohorts);
    RS_VEC_FREE(&feed->counters);
    RS_VEC_FREE(&feed->pending);
    rs_index_free(&feed->counter_index);
    rs_index_free(&feed->cohort_index);
}
