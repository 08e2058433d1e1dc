/* diagnose/diagnosis.h: findings as typed records, each with the change that would mend it. */
#ifndef RS_DIAGNOSE_DIAGNOSIS_H
#define RS_DIAGNOSE_DIAGNOSIS_H

#include "base/intervals.h"
#include "diagnose/thresholds.h"
#include "graph/balance.h"
#include "job/course.h"
#include "job/places.h"
#include "job/processors.h"

enum rs_finding_kind {
    /* With a culprit or a named cause. */
    RS_FINDING_SLOW_RANK,
    RS_FINDING_UNBALANCED_STAGE,
    RS_FINDING_MOVING,
    RS_FINDING_SLOW_LINK,
    RS_FINDING_SHARED_STALL,
    RS_FINDING_SLOW_STEP,
    RS_FINDING_SERIALISED,
    RS_FINDING_SLOWDOWN,
    /* General ones, which are mended after those. */
    RS_FINDING_BUBBLE,
    RS_FINDING_EXPOSED_COMM,
    RS_FINDING_HOST_LATE,
    RS_FINDING_SYNC,
    RS_FINDING_PAGEABLE_COPY,
    RS_FINDING_MEMORY,
    RS_FINDING_IDLE,
    RS_FINDING_INEFFICIENT_KERNELS,
    /* Without a price. */
    RS_FINDING_CANNOT_TELL,
};

/* The stalls are in the order of enum rs_stall_kind. */
enum rs_fault {
    RS_FAULT_NONE,
    RS_FAULT_COLLECTION,
    RS_FAULT_LOADER,
    RS_FAULT_CHECKPOINT,
    RS_FAULT_COMPILATION,
    RS_FAULT_FILE,
    RS_FAULT_HOST_GAP,
    RS_FAULT_SLOWER_KERNELS,
    RS_FAULT_MORE_WORK,
    RS_FAULT_MORE_OR_SLOWER, /* the kernels or operators do not show which */
    RS_FAULT_BETWEEN_CALLS,  /* nor does an input without them */
    RS_FAULT_LATE_ARRIVAL,   /* nor one that has only the durations of collectives */
    RS_FAULT_UNBALANCED_STAGE,
    RS_FAULT_SLOW_LINK,
    RS_FAULT_OVERSUBSCRIBED,
};

/* Why the evidence cannot decide. */
enum rs_doubt {
    RS_DOUBT_ABSENT_RANKS,
    RS_DOUBT_UNMATCHED,
    RS_DOUBT_MISSING_WORK,
    RS_DOUBT_OPAQUE,
    RS_DOUBT_UNTRACED,
    RS_DOUBT_REPLAY,
    RS_DOUBT_ROUNDED,
    RS_DOUBT_COUNTERS,
    RS_DOUBT_CLOCK_JUMP,
    RS_DOUBT_UNLOGGED_WAITS,
    RS_DOUBTS
};

enum rs_pattern {
    RS_PATTERN_NONE,
    RS_PATTERN_CONSTANT,
    RS_PATTERN_PERIODIC,
    RS_PATTERN_INTERMITTENT,
    RS_PATTERN_ONCE,
    RS_PATTERN_MOVING
};

struct rs_finding {
    enum rs_finding_kind kind;
    enum rs_fault cause;
    enum rs_doubt doubt;
    enum rs_remedy_kind remedy; /* of inefficient kernels */
    bool *names;                /* by member; NULL for the whole job */
    bool blames_hosts;          /* another host would do better than those of the named members */
    bool is_narrow;             /* only some of the kernels are slower */
    bool is_on_worst;           /* a general loss that is mostly one member's */
    const char *where;          /* in the program; may be NULL */

    /* The evidence. Times are over the whole job; NaN where a kind has none. */
    uint32_t worst, worst_period; /* may be RS_NO_BUCKET */
    double worst_ns, usual_ns;
    size_t periods_struck;
    unsigned uses; /* that hold most of it */
    enum rs_pattern pattern;
    struct rs_interval time; /* that it speaks for; empty if the input has no clock */
    bool began, ended;       /* there is sound time before that, and after it */

    struct rs_change change;
    struct rs_change if_slower; /* where the same times may mean slower work instead of more */

    /* What the replay saves by mending it: alone, alone if it is slower work, and in its turn. */
    double gain_ns, if_slower_ns, cost_ns;
    bool is_shown;
    bool is_sampled; /* in a diagnosis by sums: it comes from single calls */
};

struct rs_verdict {
    bool is_judged;
    const struct rs_finding *finding; /* that makes it a straggler, or NULL */
    double slowdown;                  /* of the ideal job by it alone; NaN if it is not replayed */
    double own_ns;                    /* over the whole job */
};

/* With only one stage or replica as recorded. */
struct rs_part_slowdown {
    int32_t id;
    double slowdown;
};

typedef RS_VEC(struct rs_part_slowdown) rs_part_slowdowns;

struct rs_diagnosis {
    const struct rs_job_model *job;
    const struct rs_graph *graph;
    const struct rs_course *course;
    int64_t origin_ns; /* from which the user counts; may be unknown */
    const struct rs_job_places *places;
    const struct rs_job_processors *processors;
    struct rs_arena arena;
    struct rs_replayer replayer;
    struct rs_scenario mended; /* by the findings so far */
    struct rs_balance balance;
    struct rs_change to_ideal; /* what the finders know would go in a job without stragglers */
    double use_ns[RS_USES];    /* summed over all members */

    RS_VEC(struct rs_finding *)
    findings; /* in the end: those that are shown, in order; then the rest */
    size_t shown_count;
    /* The costliest fault that lasted and is over, but is below the cut-off; else all 0. It has
     * only the `kind`, `worst` member, dates and cost of its finding. */
    struct rs_finding passing;
    struct rs_verdict *verdicts; /* by member */
    rs_part_slowdowns stages, replicas;

    double time_ns;     /* as recorded; 0 if there is none */
    double replayed_ns; /* unchanged */
    double ideal_ns;
    double mended_ns, work_ns; /* what is left after all findings, and the work in that */
    double coverage;

    /* If so, the times above are those of the course, and graphs have only `sample_ns` of it. */
    bool is_by_sums;
    double sample_ns;
    size_t sample_count;
};

/* Its result has a diagnosis, and no table. */
extern const struct rs_analysis rs_analysis_diagnosis;

/* The same by the graph alone; its course is empty. */
extern const struct rs_analysis rs_analysis_section_diagnosis;

static inline const struct rs_diagnosis *rs_diagnosis_of(const struct rs_result *result)
{
    return result->attachment;
}

static inline double rs_diagnosis_replay_error(const struct rs_diagnosis *diagnosis)
{
    return fabs(diagnosis->replayed_ns - diagnosis->time_ns) / diagnosis->time_ns;
}

/* Exactly; it may be unknown. */
static inline int64_t rs_diagnosis_time_ns(const struct rs_diagnosis *diagnosis)
{
    return diagnosis->is_by_sums ? llround(diagnosis->time_ns) : diagnosis->job->time_ns;
}

/* Of a job with steps. Where the sums do not count them, it is estimated from the sample. */
static inline int64_t rs_diagnosis_step_count(const struct rs_diagnosis *diagnosis)
{
    const struct rs_job_model *job = diagnosis->job;

    if (!diagnosis->is_by_sums || job->time_ns <= 0)
        return (int64_t)job->step_count;
    return diagnosis->course->steps > 0 ? diagnosis->course->steps
                                        : rs_max(llround((double)job->step_count *
                                                         diagnosis->time_ns / (double)job->time_ns),
                                                 1);
}

/* What a time of the whole job is divided by, to give that of a step. */
static inline double rs_diagnosis_steps(const struct rs_diagnosis *diagnosis)
{
    return diagnosis->job->has_steps ? (double)rs_diagnosis_step_count(diagnosis) : 1;
}

static inline bool rs_diagnosis_has_gains(const struct rs_diagnosis *diagnosis)
{
    return rs_diagnosis_replay_error(diagnosis) <= RS_REPLAY_MISS;
}

/* Of the job, against its ideal. NaN if that is not known. */
static inline double rs_diagnosis_slowdown(const struct rs_diagnosis *diagnosis)
{
    return rs_diagnosis_has_gains(diagnosis) && diagnosis->ideal_ns > 0
               ? fmax(diagnosis->replayed_ns / diagnosis->ideal_ns, 1)
               : NAN;
}

static inline bool rs_finding_is_general(const struct rs_finding *finding)
{
    return finding->kind >= RS_FINDING_BUBBLE;
}

/* ---- For the finders ---- */

/* Each adds what may be worth mending; the replay decides. Those that move work build on each
 * other, in this order. A new kind of finding is a file and a line here. */
#define RS_FINDERS(X)   \
    X(oversubscription) \
    X(slower_kernels)   \
    X(uneven_work)      \
    X(stalls)           \
    X(slow_steps)       \
    X(slow_links)       \
    X(general_losses)   \
    X(inefficient_kernels)

#define RS_DECLARE_FINDER(name) void rs_find_##name(struct rs_diagnosis *diagnosis);
RS_FINDERS(RS_DECLARE_FINDER)

/* late_arrivals.c: the one finder for a job without a time. */
void rs_find_late_arrivals(struct rs_diagnosis *diagnosis);

/* NULL if memory has run out. With `names_members`, it has room for `names`. */
struct rs_finding *rs_diagnosis_add(struct rs_diagnosis *diagnosis, enum rs_finding_kind kind,
                                    enum rs_fault cause, bool names_members);

/* places.c: the label with the most time among what a finding changes; NULL if none has a quarter.
 */
const char *rs_finding_place(struct rs_diagnosis *diagnosis, const struct rs_finding *finding);
/* Fills the place of a general loss, and the member and period that show it best. */
void rs_finding_locate(struct rs_diagnosis *diagnosis, struct rs_finding *finding);

/* oversubscription.c: whether it lies within one host, where a member waits for processors. */
bool rs_channel_is_crowded(const struct rs_diagnosis *diagnosis, const struct rs_channel *channel);

/* ---- The stages after the finders, in order ---- */

/* absent_ranks.c: adds to the changes of findings with culprits. */
void rs_diagnosis_release_waiters(struct rs_diagnosis *diagnosis);
/* whatif.c: replays the ideal job, and takes names off the findings that slow nothing in it. */
void rs_diagnosis_try_suspects(struct rs_diagnosis *diagnosis);
/* pricing.c */
void rs_diagnosis_price(struct rs_diagnosis *diagnosis);
/* dates.c */
void rs_diagnosis_date(struct rs_diagnosis *diagnosis);
/* doubts.c: adds `cannot-tell`, and sets the coverage. */
void rs_diagnosis_doubt(struct rs_diagnosis *diagnosis);
/* NULL if memory has run out. */
struct rs_finding *rs_diagnosis_add_doubt(struct rs_diagnosis *diagnosis, enum rs_doubt doubt);
/* whole_run.c: where the course shows what the graph does not, it judges all of the run. */
bool rs_diagnosis_needs_sums(struct rs_diagnosis *diagnosis);
enum rs_status rs_diagnosis_extend(struct rs_diagnosis *diagnosis,
                                   const struct rs_finishing *finishing, struct rs_error *error);
/* between_calls.c: gives those findings their place in the program. Sampled stacks and totals
 * are of the whole run, so a finding that is priced for less cannot use them. */
void rs_locate_between_calls(struct rs_diagnosis *diagnosis, bool is_whole_run);

#endif
