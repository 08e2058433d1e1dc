/* diagnose/comparison.h: which members spend clearly more of some time than their peers do. */
#ifndef RS_DIAGNOSE_COMPARISON_H
#define RS_DIAGNOSE_COMPARISON_H

#include "diagnose/diagnosis.h"

/* How far a value must be above the usual one: the largest of these. */
struct rs_margin {
    double least, share;
};

/* Marks the values above a clear gap, or else those far above the median. With `is_shared_out`,
 * whatever is clearly above the mean stands out. Returns the median of the others. */
double rs_mark_outliers(const double *values, size_t count, struct rs_margin margin,
                        bool is_shared_out, bool *stands_out, struct rs_arena *arena);

/* RS_CLEARLY_MORE, as it holds for this job. */
double rs_clearly_more(const struct rs_diagnosis *diagnosis);

struct rs_comparison {
    struct rs_diagnosis *diagnosis;
    size_t periods;
    const double *ns;   /* by member and period */
    double *typical_ns; /* by group and period, among those that do not stand out */
    double *noise;      /* by group: a member's deviation in a period, as a share of that */
    double *total_ns, *usual_ns; /* by member: its own, and that of a typical peer */
    bool *is_culprit;            /* by member: it stands out, and the fault stays with it */
    size_t culprit_count;
};

/* Notes a lack of memory in the arena, and then has no periods. */
struct rs_comparison rs_compare_peers(struct rs_diagnosis *diagnosis, const double *ns,
                                      bool is_shared_out, struct rs_arena *arena);

static inline double rs_period_ns(const struct rs_graph *graph, size_t period)
{
    return (double)(graph->periods.items[period].end_ns - graph->periods.items[period].begin_ns);
}

/* 0 for a member without a group. */
double rs_comparison_excess_ns(const struct rs_comparison *comparison, size_t member,
                               size_t period);

/* Whether that excess is clear on its own. */
bool rs_comparison_strikes(const struct rs_comparison *comparison, size_t member, size_t period);

/* Whether most of its excess is in one period, and small there. Any host or device has that now
 * and then, so it is a fault only with a name. */
bool rs_comparison_is_hiccup(const struct rs_comparison *comparison, size_t member);

/* The standard error of a member's total. */
double rs_comparison_error_ns(const struct rs_comparison *comparison, size_t group);

/* Fills a finding's evidence from the worst of the members that it names. */
void rs_comparison_describe(const struct rs_comparison *comparison, struct rs_finding *finding);

/* ---- signatures.c: what the kernels and operators say of the amount of work ---- */

/* The sums over some stretches of one member. */
struct rs_workload {
    uint64_t signature;
    uint32_t names;
    float growth_ns, work_ns;
};

/* Whether they hold other kernels or operators, or clearly other sizes. */
bool rs_workloads_differ(struct rs_workload a, struct rs_workload b);

struct rs_signatures {
    struct rs_workload *by_period; /* by member and period */
    bool *shows_sizes;             /* by member: most of its work has them */
    bool vary;                     /* most members' work differs between their periods or passes */
};

/* The kernel or operator that holds most of the worst member's excess work, or NULL. */
const char *rs_finding_extra_work(const struct rs_comparison *work,
                                  const struct rs_finding *finding);

struct rs_signatures rs_signatures_make(const struct rs_diagnosis *diagnosis,
                                        struct rs_arena *arena);

#endif
