/* diagnose/ranks.c: the tables of what each rank, stage and replica costs the job. */
#include "diagnose/words.h"

static const struct rs_schema by_rank = {
    "stragglers",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"straggler", RS_BOOL, "straggler"},
        {"slowdown", RS_REAL, "slowdown"},
        {"caused_wait_ns", RS_DURATION, "causes waiting"},
        {"arrived_last", RS_COUNTED, "came last"},
        {"direct_wait_ns", RS_DURATION, "waited for"},
        {"waits_for", RS_INT, "waits for"},
        {"cause", RS_TEXT, "cause"},
        {"pattern", RS_TEXT, "pattern"},
        {"stage", RS_INT},
        {"replica", RS_INT},
        {"work_ns", RS_DURATION},
        {"host", RS_TEXT, "host"},
        {"device", RS_INT},
        {"device_name", RS_TEXT},
        {0},
    },
    "Ranks (slowdown and the waiting it causes: if all others were ideal; estimated)",
};

static const struct rs_schema whatif = {
    "whatif",
    (const struct rs_column[]){
        {"scope", RS_TEXT, "scope"},
        {"id", RS_INT, "id"},
        {"slowdown", RS_REAL, "slowdown"},
        {"real_ns", RS_DURATION},
        {"replayed_ns", RS_DURATION},
        {"ideal_ns", RS_DURATION},
        {"replay_error", RS_RATIO},
        {"steps", RS_COUNTED},
        {0},
    },
    "With only this part as recorded (estimated)",
};

struct arrivals {
    int64_t last, waited_for_ns;
    uint32_t waits_for;
    int64_t lead_ns;    /* of `waits_for` in the vote */
    uint32_t seen_from; /* the member whose chain reached it, plus one */
};

/* For now `waits_for` is the member that it waited for most, by a weighted majority vote. */
static void count_arrivals(const struct rs_job_model *job, struct arrivals *arrivals)
{
    for (size_t i = 0; i < job->member_count; i++) {
        const struct rs_arrivals *timed = &job->members[i].arrivals;

        arrivals[i] = (struct arrivals){timed->calls > 0 ? timed->last_calls : RS_UNKNOWN,
                                        RS_UNKNOWN, RS_NO_BUCKET};
    }
    for (const struct rs_call *call = job->calls; call < job->calls + job->call_count; call++) {
        if (call->instance == RS_NO_BUCKET)
            continue;

        const struct rs_instance *instance = &job->instances[call->instance];
        uint32_t last = job->calls[instance->last].member;
        struct arrivals *own = &arrivals[call->member];
        int64_t wait_ns = call->wait_ns / call->sharers;

        own->last = rs_add(own->last, last == call->member && instance->skew_ns > 0);
        own->waited_for_ns = rs_add(own->waited_for_ns, 0);
        if (last == call->member || call->flags & RS_CALL_LEAVES_EARLY)
            continue;
        arrivals[last].waited_for_ns = rs_add(arrivals[last].waited_for_ns, wait_ns);
        own->lead_ns = rs_add(own->lead_ns, own->waits_for == last ? wait_ns : -wait_ns);
        if (own->lead_ns < 0) {
            own->lead_ns = -own->lead_ns;
            own->waits_for = last;
        }
    }
}

/* Follows whom each member waits for, to a straggler. Each link of a chain is followed once. */
static void follow_blame(const struct rs_diagnosis *diagnosis, struct arrivals *arrivals,
                         uint32_t *chain)
{
    for (uint32_t start = 0; start < diagnosis->job->member_count; start++) {
        uint32_t at = start;
        size_t length = 0;

        for (; at != RS_NO_BUCKET && !diagnosis->verdicts[at].finding && !arrivals[at].seen_from;
             at = arrivals[at].waits_for) {
            arrivals[at].seen_from = start + 1;
            chain[length++] = at;
        }
        if (at != RS_NO_BUCKET && !diagnosis->verdicts[at].finding)
            at = arrivals[at].seen_from == start + 1 ? RS_NO_BUCKET : arrivals[at].waits_for;
        while (length > 0)
            arrivals[chain[--length]].waits_for = at;
    }
}

static void add_ranks(const struct rs_diagnosis *diagnosis, struct rs_table *table,
                      struct rs_arena *scratch)
{
    static const char *const patterns[] = {NULL,           "constant", "periodic",
                                           "intermittent", "once",     "moving"};
    const struct rs_job_model *job = diagnosis->job;
    struct arrivals *arrivals = RS_NEW(scratch, struct arrivals, job->member_count);
    uint32_t *chain = RS_NEW(scratch, uint32_t, job->member_count);
    double known = rs_diagnosis_has_gains(diagnosis) ? 1 : NAN;

    if (!arrivals || !chain)
        return;
    count_arrivals(job, arrivals);
    follow_blame(diagnosis, arrivals, chain);
    for (size_t i = 0; i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        const struct rs_verdict *verdict = &diagnosis->verdicts[i];
        const struct rs_finding *finding = verdict->finding;

        rs_table_add(
            table,
            RS_ROW(rs_int(member->rank),
                   rs_int(verdict->is_judged || finding ? finding != NULL : RS_UNKNOWN),
                   rs_real(known * verdict->slowdown),
                   rs_time_cell(known * (verdict->slowdown - 1) * diagnosis->ideal_ns *
                                (double)(job->member_count - 1)),
                   rs_int(arrivals[i].last), rs_int(arrivals[i].waited_for_ns),
                   rs_id(finding || arrivals[i].waits_for == RS_NO_BUCKET
                             ? RS_NONE
                             : job->members[arrivals[i].waits_for].rank),
                   rs_text(finding ? rs_fault_name(finding->cause) : NULL),
                   rs_text(finding ? patterns[finding->pattern] : NULL), rs_id(member->stage),
                   rs_id(member->replica),
                   rs_time_cell(
                       verdict->own_ns > 0 ? verdict->own_ns / rs_diagnosis_steps(diagnosis) : NAN),
                   rs_text(member->host), rs_id(member->device), rs_text(member->device_name)));
    }
    rs_table_sort(table, "-straggler,rank");
    table->top = 8;
}

static void add_parts(struct rs_table *table, const char *scope, const rs_part_slowdowns *parts,
                      double known)
{
    const union rs_cell none = rs_int(RS_UNKNOWN);

    for (size_t i = 0; i < parts->count; i++)
        rs_table_add(table, RS_ROW(rs_text(scope), rs_int(parts->items[i].id),
                                   rs_real(known * parts->items[i].slowdown), none, none, none,
                                   rs_real(NAN), none));
}

static void add_whatif(const struct rs_diagnosis *diagnosis, struct rs_table *table)
{
    const struct rs_job_model *job = diagnosis->job;
    double known = rs_diagnosis_has_gains(diagnosis) ? 1 : NAN;

    rs_table_add(
        table, RS_ROW(rs_text("job"), rs_int(RS_UNKNOWN), rs_real(rs_diagnosis_slowdown(diagnosis)),
                      rs_int(rs_diagnosis_time_ns(diagnosis)), rs_time_cell(diagnosis->replayed_ns),
                      rs_time_cell(known * diagnosis->ideal_ns),
                      rs_real(rs_diagnosis_replay_error(diagnosis)),
                      rs_int(job->has_steps ? rs_diagnosis_step_count(diagnosis) : RS_UNKNOWN)));
    add_parts(table, "stage", &diagnosis->stages, known);
    add_parts(table, "replica", &diagnosis->replicas, known);
    rs_table_sort(table, "real_ns,-scope,id");
    table->only_on_request = table->row_count == 1 || isnan(known);
    table->top = 9;
}

void rs_add_rank_verdicts(const struct rs_diagnosis *diagnosis, struct rs_result *result,
                          struct rs_arena *scratch)
{
    struct rs_table *table = rs_result_add(result, &by_rank);

    if (table)
        add_ranks(diagnosis, table, scratch);
}

void rs_add_whatif(const struct rs_diagnosis *diagnosis, struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &whatif);

    if (table)
        add_whatif(diagnosis, table);
}
