/* analyze/counters/measures.h: the counters of all ranks, and what is found about each. */
#ifndef RS_ANALYZE_COUNTERS_MEASURES_H
#define RS_ANALYZE_COUNTERS_MEASURES_H

#include "analyze/analysis.h"
#include "base/units.h"

/* From best to worst. */
enum rs_verdict {
    RS_UNCHECKED,
    RS_EXACT,
    RS_EXPLAINED,
    RS_ANOMALOUS
};

/* A counter over a cohort. Equal texts are equal pointers; the counter's string ids are void. */
struct rs_measure {
    int32_t rank;
    const char *kernel, *architecture, *name, *unit;
    struct rs_counter counter;
    size_t position;  /* among its rank's rows */
    int64_t dispatch; /* once folded: the one that it stands for, or unknown */

    enum rs_verdict verdict;
    const char *reason;
    struct rs_amount expected; /* in all its dispatches, by the geometry or the user */
    bool is_expected_by_user;
    int64_t deviating; /* dispatches; unknown if only the extremes tell */
    int64_t surplus;   /* what context saves added to each dispatch */
    /* The lowest and highest dispatch's excess over what it was compared with, as a share of it. */
    double lowest, highest;
};

struct rs_measures {
    struct rs_measure *items;
    size_t count;
};

struct rs_expectation {
    const char *name;
    struct rs_amount value;
    bool is_used;
};

struct rs_checks {
    RS_VEC(struct rs_expectation) expectations;
    double absolute_tolerance, relative_tolerance;
    bool names_ranks; /* there are several */
    struct rs_arena *arena;
};

/* What a dispatch is compared with. */
struct rs_reference {
    struct rs_amount value;
    const char *source; /* as in "148 more than the 262,144 that the launch geometry gives" */
};

static inline bool rs_same_device(const struct rs_measure *a, const struct rs_measure *b)
{
    return a->rank == b->rank && a->counter.launch.device == b->counter.launch.device;
}

static inline bool rs_is_constant(const struct rs_measure *measure)
{
    return measure->counter.dispatches > 0 &&
           rs_amount_compare(measure->counter.min, measure->counter.max) == 0;
}

/* measures.c */

extern const struct rs_schema rs_measures_schema;

void rs_measures_add(struct rs_table *table, const struct rs_rank *rank, size_t row);

/* Sorted so that launches of one kernel and geometry are together, and in those each counter's
 * devices. They borrow the table's texts. */
struct rs_measures rs_measures_load(struct rs_table *table, struct rs_arena *arena);

/* Takes the measures that start `rest` and go with its first. Empty at the end. */
struct rs_measures rs_measures_take(struct rs_measures *rest,
                                    bool (*go_together)(const struct rs_measure *,
                                                        const struct rs_measure *));

bool rs_same_launch(const struct rs_measure *a, const struct rs_measure *b);
bool rs_same_counter(const struct rs_measure *a, const struct rs_measure *b);

/* One measure for each device, kernel and counter, and with `by_dispatch` each dispatch. It has the
 * worst verdict, and its surplus is that of all dispatches. */
void rs_measures_fold(struct rs_measures *measures, bool by_dispatch);

/* Whether `name` is `wanted`, or its sum over instances. */
bool rs_counter_is(const char *name, const char *wanted);

/* Whether the filters given as `option` select `name`; true if there are none. */
bool rs_is_selected(const struct rs_settings *settings, const char *option, const char *name);

/* verdicts.c */

const char *rs_verdict_name(enum rs_verdict verdict);
struct rs_human rs_human_amount(struct rs_amount amount);

/* "device 1" or "rank 3, device 1". */
const char *rs_describe_device(const struct rs_checks *checks, const struct rs_measure *measure);

/* Keeps the worse of the measure's verdict and this one. */
void rs_give_verdict(struct rs_measure *measure, enum rs_verdict verdict, const char *reason);

bool rs_is_tolerated(const struct rs_checks *checks, double value, double reference);

/* Compares each dispatch, less the measure's surplus. If one is off beyond the tolerance, it gives
 * no verdict but returns a sentence that says how. */
const char *rs_compare_measure(const struct rs_checks *checks, struct rs_measure *measure,
                               struct rs_reference reference);

void rs_expect_each(struct rs_measure *measure, struct rs_amount each);

/* The user's expectation for this counter, which it notes as expected; or no amount. */
struct rs_reference rs_expectation_for(struct rs_checks *checks, struct rs_measure *measure);

/* waves.c and peers.c. `launch` holds the measures of one kernel and geometry; `counter` those of
 * one counter in it. */

void rs_check_waves(struct rs_checks *checks, struct rs_measures launch,
                    struct rs_measures counter);

/* The value that most devices count in every dispatch, give or take `slack` as a share of it. No
 * amount if there is one device, or if the counter varies on most of them. */
struct rs_reference rs_consensus(const struct rs_checks *checks, struct rs_measures counter,
                                 double slack, size_t *supporters);

/* A device that alone set the reference is right only if all the others come down to it. */
void rs_doubt_lone_reference(struct rs_measures counter);
void rs_check_peers(const struct rs_checks *checks, struct rs_measures counter);

/* derived.c */

extern const struct rs_schema rs_derived_schema;

/* `kernel` holds the folded measures of one kernel on one device. */
void rs_derive_metrics(struct rs_measures kernel, const struct rs_finishing *finishing,
                       struct rs_table *table);

#endif
