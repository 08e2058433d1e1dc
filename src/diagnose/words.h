/* diagnose/words.h: findings as sentences and as rows. Text is made here, and nowhere before. */
#ifndef RS_DIAGNOSE_WORDS_H
#define RS_DIAGNOSE_WORDS_H

#include "diagnose/diagnosis.h"

/* ---- words.c ---- */

/* NULL for RS_FAULT_NONE, and for what the evidence leaves open. */
const char *rs_fault_name(enum rs_fault cause);
const char *rs_finding_kind_name(enum rs_finding_kind kind);

/* As in "ranks 2 and 5". */
const char *rs_word_members(const struct rs_job_model *job, const bool *is_named,
                            struct rs_arena *arena);

struct rs_wording {
    const char *message; /* what is wrong, and the evidence */
    const char *gain;    /* may be NULL */
    const char *advice;
    const char *command, *options; /* to run next; without a command, the finding's own timeline */
};

struct rs_wording rs_word_finding(const struct rs_diagnosis *diagnosis,
                                  const struct rs_finding *finding, struct rs_arena *arena);

/* The time that a finding speaks for, counted from the start of the run. */
struct rs_dates {
    int64_t from_ns, to_ns; /* may be unknown */
    bool began, ended;
    const struct rs_job_step *first_step, *last_step; /* may be NULL */
};

struct rs_dates rs_finding_dates(const struct rs_diagnosis *diagnosis,
                                 const struct rs_finding *finding);

/* A sentence, and the option that chooses that time. Each follows a space, and is empty for a fault
 * that was there throughout. */
const char *rs_word_dates(struct rs_dates dates, struct rs_arena *arena);
const char *rs_word_time_option(struct rs_dates dates, struct rs_arena *arena);

struct rs_wording rs_word_slowdown(double ratio, bool is_in_work, struct rs_arena *arena);

/* What a diagnosis by sums rests on. */
const char *rs_word_evidence(const struct rs_diagnosis *diagnosis, struct rs_arena *arena);

/* Of a diagnosis that has a passing fault. */
const char *rs_word_passing(const struct rs_diagnosis *diagnosis, struct rs_arena *arena);

/* ---- oversubscription_words.c ---- */

struct rs_wording rs_word_oversubscription(const struct rs_diagnosis *diagnosis,
                                           const struct rs_finding *finding,
                                           struct rs_arena *arena);

/* ---- findings.c ---- */

/* NULL if memory has run out. Adding to NULL does nothing. */
struct rs_table *rs_findings_table(struct rs_result *result, const char *name);

/* Adds the findings that are shown and have one of `kinds`, a bit each. The first of all is the
 * summary's finding number `first_number`. */
void rs_findings_add(struct rs_table *table, const struct rs_diagnosis *diagnosis, unsigned kinds,
                     size_t first_number, const struct rs_finishing *finishing);

/* One that comes from elsewhere, and has no price. */
struct rs_plain_finding {
    const char *kind;
    int64_t rank, cost_ns; /* may be unknown */
    const char *message, *next;
    const char *ranks, *where, *advice; /* may be NULL; `ranks` is then `rank` alone */
    const struct rs_dates *dates;       /* may be NULL */
};

void rs_findings_add_plain(struct rs_table *table, struct rs_plain_finding finding);

/* ---- memory_growth.c ---- */

/* `leaks` is the result of rs_analysis_leaks. */
void rs_add_memory_growth(struct rs_table *findings, const struct rs_result *leaks,
                          const struct rs_finishing *finishing);

/* ---- hosts.c ---- */

/* Adds the table "hosts", and a headline with Slurm's --exclude if any host is to blame. */
void rs_add_hosts(const struct rs_diagnosis *diagnosis, struct rs_result *result,
                  struct rs_arena *scratch);

/* ---- ranks.c: the tables "stragglers" and "whatif" ---- */

void rs_add_rank_verdicts(const struct rs_diagnosis *diagnosis, struct rs_result *result,
                          struct rs_arena *scratch);
void rs_add_whatif(const struct rs_diagnosis *diagnosis, struct rs_result *result);

static inline union rs_cell rs_time_cell(double time_ns)
{
    return rs_int(fabs(time_ns) < (double)RS_TIME_MAX_NS ? llround(time_ns) : RS_UNKNOWN);
}

#endif
