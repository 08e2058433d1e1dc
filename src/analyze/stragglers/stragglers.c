/* analyze/stragglers/stragglers.c: who holds the job back, and the gain from fixing it. */
#include "analyze/stragglers/cases.h"

#include "base/units.h"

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

static const struct rs_schema by_kind = {
    "groups",
    (const struct rs_column[]){
        {"kind", RS_TEXT, "kind of group"},
        {"calls", RS_COUNTED, "calls"},
        {"total_ns", RS_DURATION, "total"},
        {"wait_ns", RS_DURATION, "wait"},
        {"exposed_ns", RS_DURATION, "exposed"},
        {0},
    },
    "Communication of a rank, on average (exposed: with nothing computing)",
};

static const struct rs_schema by_host = {
    "hosts",
    (const struct rs_column[]){
        {"host", RS_TEXT, "host", RS_KEY},
        {"ranks", RS_COUNTED, "ranks", RS_SUM},
        {"stragglers", RS_COUNTED, "stragglers", RS_SUM},
        {"lowest_straggler", RS_INT, "the lowest", RS_MIN},
        {"exclude", RS_BOOL, "exclude", RS_MAX},
        {0},
    },
    "Hosts with stragglers",
};

static union rs_cell time_cell(double time_ns)
{
    return rs_int(fabs(time_ns) < (double)RS_TIME_MAX_NS ? llround(time_ns) : RS_UNKNOWN);
}

static void add_ranks(const struct rs_study *study, struct rs_table *table)
{
    static const char *const patterns[] = {NULL,           "constant", "periodic",
                                           "intermittent", "once",     "moving"};
    const struct rs_member *members = study->skeleton->members;

    for (size_t i = 0; i < study->skeleton->member_count; i++) {
        const struct rs_verdict *verdict = &study->verdicts[i];
        double work_ns = verdict->own_ns * (study->laps.has_steps ? 1 : (double)verdict->laps);

        rs_table_add(
            table,
            RS_ROW(rs_int(members[i].rank),
                   rs_int(verdict->is_judged ? verdict->is_straggler : RS_UNKNOWN),
                   rs_real(verdict->slowdown), time_cell(verdict->caused_wait_ns),
                   rs_int(verdict->arrived_last), rs_int(verdict->direct_wait_ns),
                   rs_id(verdict->waits_for == RS_NO_BUCKET ? RS_NONE
                                                            : members[verdict->waits_for].rank),
                   rs_text(rs_cause_name(verdict->cause)), rs_text(patterns[verdict->pattern]),
                   rs_id(members[i].stage), rs_id(members[i].replica),
                   time_cell(verdict->laps ? work_ns : NAN), rs_text(members[i].host),
                   rs_id(members[i].device), rs_text(members[i].device_name)));
    }
    rs_table_sort(table, "-straggler,rank");
}

static void add_parts(struct rs_table *table, const char *scope, const struct rs_part *parts,
                      size_t count, bool are_known)
{
    const union rs_cell none = rs_int(RS_UNKNOWN);

    for (size_t i = 0; i < count; i++)
        rs_table_add(table, RS_ROW(rs_text(scope), rs_int(parts[i].id),
                                   rs_real(are_known ? parts[i].slowdown : NAN), none, none, none,
                                   rs_real(NAN), none));
}

/* NaN where the replay has failed to show what the sums do. */
static double job_slowdown(const struct rs_study *study)
{
    double slowdown = study->recorded_ns / study->ideal_ns;

    for (size_t i = 0; i < study->skeleton->member_count; i++)
        if (study->verdicts[i].is_by_sums)
            return NAN;
    return rs_study_is_partly_blind(study) && slowdown < 1 ? 1 : slowdown;
}

static double replay_error(const struct rs_study *study)
{
    return fabs(study->recorded_ns - study->program.real_ns) / study->program.real_ns;
}

static void add_whatif(const struct rs_study *study, struct rs_table *table)
{
    const struct rs_program *program = &study->program;

    rs_table_add(table, RS_ROW(rs_text("job"), rs_int(RS_UNKNOWN), rs_real(job_slowdown(study)),
                               time_cell(program->real_ns > 0 ? program->real_ns : NAN),
                               time_cell(study->recorded_ns), time_cell(study->ideal_ns),
                               rs_real(replay_error(study)),
                               rs_int(program->steps > 0 ? program->steps : RS_UNKNOWN)));
    add_parts(table, "stage", study->stages, study->stage_count, !isnan(job_slowdown(study)));
    add_parts(table, "replica", study->replicas, study->replica_count, !isnan(job_slowdown(study)));
    rs_table_sort(table, "real_ns,-scope,id");
    table->only_on_request = table->row_count == 1 || isnan(job_slowdown(study));
}

static void add_kinds(const struct rs_study *study, struct rs_table *table)
{
    const struct rs_skeleton *skeleton = study->skeleton;
    struct sums {
        double calls, total_ns, wait_ns, exposed_ns, matched;
    } sums[RS_GROUP_KINDS] = {0};
    double members = 0, seeing = 0;

    for (size_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_member *member = &skeleton->members[i];
        bool sees_work = member->flags & RS_MEMBER_SEES_WORK, communicates = false;

        for (size_t j = member->first_node; j < member->first_node + member->node_count; j++) {
            const struct rs_node *node = &skeleton->nodes[j];

            if (node->channel == RS_NO_BUCKET)
                continue;

            struct sums *sum = &sums[skeleton->channels[node->channel].kind];
            communicates = true;
            sum->calls++;
            sum->matched += node->instance != RS_NO_BUCKET;
            sum->total_ns += (double)(node->end_ns - node->start_ns) / node->sharers;
            sum->wait_ns += (double)rs_max(node->wait_ns, 0) / node->sharers;
            /* A host's call with no operators around it is all exposed; a device's may not be. */
            sum->exposed_ns +=
                sees_work || !(node->flags & RS_NODE_ON_DEVICE) ? (double)node->exposed_ns : 0;
        }
        members += communicates;
        seeing += communicates && (sees_work || !(member->flags & RS_MEMBER_ON_DEVICE));
    }
    for (enum rs_group_kind kind = 0; kind < RS_GROUP_KINDS; kind++)
        if (sums[kind].calls > 0)
            rs_table_add(
                table,
                RS_ROW(rs_text(rs_group_kind_name(kind)),
                       time_cell(ceil(sums[kind].calls / members)),
                       time_cell(sums[kind].total_ns / members),
                       time_cell(sums[kind].matched > 0 ? sums[kind].wait_ns / members : NAN),
                       time_cell(seeing > 0 ? sums[kind].exposed_ns / seeing : NAN)));
    rs_table_sort(table, "-exposed_ns");
}

/* Another host helps only where the fault lasts, and is not in what the rank was given to do. */
static bool points_to_host(const struct rs_verdict *verdict)
{
    return verdict->is_straggler && !verdict->is_by_stage && verdict->cause != RS_CAUSE_MORE_WORK &&
           verdict->cause != RS_CAUSE_GARBAGE && verdict->cause != RS_CAUSE_CHECKPOINT &&
           verdict->pattern != RS_PATTERN_ONCE && verdict->pattern != RS_PATTERN_MOVING;
}

/* Slurm knows nodes by their short names. Empty if the name is not safe to paste into a shell. */
static struct rs_bytes node_name(const char *host)
{
    size_t safe = strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    bool is_address = !host[strspn(host, "0123456789.")];

    return (struct rs_bytes){host, host[safe] ? 0 : is_address ? safe : strcspn(host, ".")};
}

static void add_hosts(const struct rs_study *study, struct rs_table *table,
                      struct rs_messages *headlines)
{
    RS_VEC(char) list = {0};
    size_t with_stragglers = 0, excluded = 0;

    for (size_t i = 0; i < study->skeleton->member_count; i++) {
        const struct rs_member *member = &study->skeleton->members[i];
        bool is_straggler = study->verdicts[i].is_straggler;

        if (member->host)
            rs_table_add(table, RS_ROW(rs_text(member->host), rs_int(1), rs_int(is_straggler),
                                       rs_id(is_straggler ? member->rank : RS_NONE),
                                       rs_int(points_to_host(&study->verdicts[i]))));
    }
    rs_table_sort(table, "-stragglers,host");
    for (size_t row = 0; row < table->row_count; row++) {
        struct rs_bytes name = node_name(rs_table_get(table, row, "host").text);

        with_stragglers += rs_table_get(table, row, "stragglers").number > 0;
        if (!rs_table_get(table, row, "exclude").number || name.size == 0)
            continue;
        if (excluded++ > 0)
            RS_PUSH(&list, ',');
        for (size_t i = 0; i < name.size; i++)
            RS_PUSH(&list, name.data[i]);
    }
    if (excluded > 0 && table->row_count > 1 && RS_PUSH(&list, '\0'))
        rs_messages_add(headlines, NULL, "For Slurm to avoid %s: --exclude=%s",
                        excluded == 1 ? "the host" : "their hosts", list.items);
    table->only_on_request = table->row_count < 2;
    rs_table_truncate(table, with_stragglers);
    table->failed |= list.failed;
    RS_VEC_FREE(&list);
}

/* Transfers that are slow now and then, as on a busy network, are no rank's doing. */
static const char *without_transfers(const struct rs_study *study)
{
    const double notable = 1.15;

    return study->recorded_ns >= notable * study->work_alone_ns
               ? rs_arena_printf(study->arena, ", or %.2fx if transfers took their usual time",
                                 study->work_alone_ns / study->ideal_ns)
               : "";
}

static void add_headlines(const struct rs_study *study, struct rs_result *result)
{
    uint32_t *culprits = RS_NEW(study->arena, uint32_t, study->skeleton->member_count);
    size_t count = 0, judged = 0, moving = 0;

    for (uint32_t i = 0; culprits && i < study->skeleton->member_count; i++) {
        judged += study->verdicts[i].is_judged;
        moving += study->verdicts[i].pattern == RS_PATTERN_MOVING;
        if (study->verdicts[i].is_straggler)
            culprits[count++] = i;
    }
    if (count > 0)
        rs_messages_add(&result->headlines, NULL, "Straggler%s: %s.",
                        moving == count ? "s change; the worst are" : rs_plural(count),
                        rs_members_describe(study, culprits, count));
    else
        rs_messages_add(&result->headlines, NULL, "%s",
                        judged > 0
                            ? "No rank is a straggler."
                            : "No rank can be judged: that takes the timed calls of two or more.");
    if (judged > 0 && judged < study->skeleton->member_count)
        rs_messages_add(
            &result->notes, NULL,
            "%zu of the ranks are not judged: they have no peer, no device events where "
            "others do, or a file that is cut off.",
            study->skeleton->member_count - judged);
    if (!isnan(job_slowdown(study)))
        rs_messages_add(&result->headlines, NULL,
                        "The job's slowdown is %s %.2fx%s; replay error %s.",
                        rs_study_is_partly_blind(study) ? "at least" : "about", job_slowdown(study),
                        without_transfers(study), rs_human_percent(replay_error(study)).text);
}

static void add_notes(const struct rs_study *study, struct rs_messages *notes)
{
    const double notable = 0.1;
    bool has_sums = false;

    for (size_t i = 0; i < study->skeleton->member_count; i++)
        has_sums |= study->skeleton->members[i].flags & RS_MEMBER_ONLY_SUMS;
    if (has_sums && study->skeleton->member_count > 1)
        rs_messages_add(notes, NULL,
                        "Ranks without single calls are compared by their sums, with no replay. A "
                        "recording has single calls with 'record --trace'.");
    if (study->skeleton->stages == 0 && rs_study_is_partly_blind(study) &&
        rs_skeleton_has_doubts(study->skeleton))
        rs_messages_add(notes, NULL,
                        "All ranks are compared as peers. If they form a pipeline, give its stages "
                        "with --layout.");
    if (replay_error(study) > notable)
        rs_messages_add(
            notes, NULL,
            "The replay misses the real time by %s, so its slowdowns and gains are rough.",
            rs_human_percent(replay_error(study)).text);
    if (rs_study_is_partly_blind(study))
        rs_messages_add(notes, NULL,
                        "Calls that are not matched take %s a rank and are replayed as recorded, "
                        "so true slowdowns and gains may be larger.",
                        rs_human_time(time_cell(study->program.unmatched_ns).number).text);
}

static void investigate(struct rs_study *study)
{
    struct rs_arena *arena = study->arena;

    rs_laps_find(study->skeleton, arena, &study->laps);
    if (!arena->failed) {
        rs_laps_idealise(&study->laps, arena);
        study->transfers = rs_transfers_idealise(study->skeleton, arena);
        study->excesses = rs_excesses_find(&study->laps, arena);
    }
    if (!arena->failed) {
        rs_program_write(&study->laps, study->transfers.time_ns, arena, &study->program);
        study->program.workers = study->finishing->workers;
        rs_study_measure(study);
    }
    if (!arena->failed)
        rs_study_replay(study);
    if (!arena->failed) {
        rs_study_judge(study);
        rs_study_find_causes(study);
    }
}

static void report(const struct rs_study *study, struct rs_result *result)
{
    struct rs_table *ranks = rs_result_add(result, &by_rank);

    rs_study_add_findings(study, result);

    struct rs_table *hosts = rs_result_add(result, &by_host),
                    *parts = rs_result_add(result, &whatif);
    struct rs_table *kinds = rs_result_add(result, &by_kind);

    if (!ranks || !hosts || !parts || !kinds ||
        !rs_result_copy(result, rs_result_find(study->finishing->used[0], "clocks"))) {
        study->arena->failed = true;
        return;
    }
    add_headlines(study, result);
    add_ranks(study, ranks);
    add_hosts(study, hosts, &result->headlines);
    add_whatif(study, parts);
    add_kinds(study, kinds);
    rs_study_add_stalls(study, result);
    add_notes(study, &result->notes);
    ranks->top = 8;
    parts->top = 9;
}

static enum rs_status stragglers_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_study study = {finishing, finishing->scratch, rs_skeleton_of(finishing->used[0]),
                             rs_result_find(finishing->used[0], "names")};

    investigate(&study);
    if (!study.arena->failed)
        report(&study, finishing->result);
    rs_laps_free(&study.laps);
    rs_program_free(&study.program);
    return study.arena->failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_stragglers = {
    .name = "stragglers",
    .summary = "who holds the job back, why, and the gain from fixing it",
    .options = (const struct rs_option[]){RS_LAYOUT_OPTION, {0}},
    .uses = {&rs_analysis_skeleton},
    .finish = stragglers_finish,
};
