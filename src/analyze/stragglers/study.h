/* analyze/stragglers/study.h: what the steps of the straggler analysis share. */
#ifndef RS_ANALYZE_STRAGGLERS_STUDY_H
#define RS_ANALYZE_STRAGGLERS_STUDY_H

#include "analyze/stragglers/excess.h"
#include "analyze/stragglers/replay.h"

enum rs_cause {
    RS_CAUSE_NONE,
    RS_CAUSE_GARBAGE, /* these three are the skeleton's stalls, in their order */
    RS_CAUSE_DATA,
    RS_CAUSE_CHECKPOINT,
    RS_CAUSE_SLOWER,
    RS_CAUSE_MORE_WORK,
    RS_CAUSE_HOST_GAP,
    RS_CAUSE_BETWEEN_CALLS, /* the input does not show what it did */
    RS_CAUSE_LINK,
    RS_CAUSE_STAGE,
};

/* NULL for RS_CAUSE_NONE. */
const char *rs_cause_name(enum rs_cause cause);

struct rs_verdict {
    int64_t laps;
    double own_ns, idle_ns;          /* a lap, on average */
    double slowdown, caused_wait_ns; /* NaN unless it was replayed alone */

    bool is_judged, is_straggler;
    bool is_by_stage; /* it is no slower than its peers, but its stage is */
    bool is_by_sums;  /* no replay could show it */
    bool has_slow_link;
    enum rs_cause cause;
    enum rs_pattern pattern;
    uint32_t typical; /* the member that it is compared with, or RS_NO_BUCKET */

    int64_t arrived_last, direct_wait_ns;
    uint32_t waits_for; /* the straggler that makes it late, or RS_NO_BUCKET */
};

struct rs_study {
    const struct rs_finishing *finishing;
    struct rs_arena *arena;
    const struct rs_skeleton *skeleton;
    const struct rs_table *names; /* see skeleton/partials.h */

    struct rs_laps laps;
    struct rs_ideal_transfers transfers;
    struct rs_excesses excesses;
    struct rs_program program;

    /* All NaN if nothing can be replayed. */
    double recorded_ns, ideal_ns, slow_links_ns, work_alone_ns;
    struct rs_part {
        int32_t id;
        double slowdown;
    } * stages, *replicas;
    size_t stage_count, replica_count;

    struct rs_verdict *verdicts; /* by member */
};

/* What a straggler slows the job by at least. A rank that stands out from its peers needs less, as
 * stages and links differ a little by design. */
#define RS_RANK_SLOWDOWN_MIN 1.005
#define RS_SLOWDOWN_MIN 1.02

/* The figures that its verdict rests on. */
static inline const struct rs_excess *rs_study_excess(const struct rs_study *study, size_t member)
{
    return study->verdicts[member].is_by_stage
               ? &study->excesses.stages[study->skeleton->members[member].stage]
               : &study->excesses.members[member];
}

/* Its stage's against the other stages', or NULL. */
static inline const struct rs_excess *rs_study_stage_excess(const struct rs_study *study,
                                                            size_t member)
{
    size_t stage = (size_t)study->skeleton->members[member].stage;

    return stage < study->excesses.stage_count ? &study->excesses.stages[stage] : NULL;
}

/* Whether calls that are not matched, which no replay shortens, take much of the time. */
static inline bool rs_study_is_partly_blind(const struct rs_study *study)
{
    return study->ideal_ns > 0 && study->program.unmatched_ns > 0.1 * study->program.real_ns;
}

/* With every member's flags set to `recorded`. Check the arena. */
struct rs_scenario rs_study_scenario(const struct rs_study *study, uint8_t recorded);

/* whatif.c: the slowdowns of the job, and of the likeliest members, stages and replicas. */
void rs_study_replay(struct rs_study *study);

/* verdicts.c */
void rs_study_measure(struct rs_study *study);
void rs_study_judge(struct rs_study *study);

/* causes.c */
void rs_study_find_causes(struct rs_study *study);

/* A lap's mean time in stalls of one kind. */
double rs_study_stall_ns(const struct rs_study *study, size_t member, enum rs_cause stall);

/* The table "stalls". */
void rs_study_add_stalls(const struct rs_study *study, struct rs_result *result);

/* The names that explain most of a straggler's excess, as in "F 546 ms / 218 ms"; or "". */
const char *rs_study_compare_names(const struct rs_study *study, size_t member);

/* findings.c: the table "findings", with the columns of rs_findings_schema and peer, step, from_ns
 * and to_ns, which say what a timeline should show. */
void rs_study_add_findings(const struct rs_study *study, struct rs_result *result);

#endif
