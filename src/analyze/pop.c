/* analyze/pop.c: parallel = load balance x communication, and communication = serialisation x
 * transfer. The last two take a replay of the job with transfers that cost nothing. */
#include "analyze/pop.h"

#include "base/units.h"
#include "graph/replay.h"
#include "job/outline.h"
#include "job/processors.h"

static const struct rs_schema schema = {
    "pop",
    (const struct rs_column[]){
        {"ranks", RS_COUNTED, "ranks"},
        {"time_ns", RS_DURATION, "time"},
        {"useful_ns", RS_DURATION},
        {"parallel", RS_RATIO, "parallel"},
        {"load_balance", RS_RATIO, "load balance"},
        {"communication", RS_RATIO, "communication"},
        {"serialisation", RS_RATIO, "serialisation"},
        {"transfer", RS_RATIO, "transfer"},
        {"threads", RS_COUNTED, "threads"},
        {"thread_efficiency", RS_RATIO, "of threads"},
        {"hybrid", RS_RATIO, "hybrid"},
        {0},
    },
    "Parallel efficiency (= load balance x communication; that is serialisation x transfer)",
};

/* A recording's sums, for when its single calls cover only a part of the run. */
static const struct rs_schema whole_runs = {
    "whole",
    (const struct rs_column[]){{"rank", RS_INT, .fold = RS_KEY},
                               {"span_ns", RS_DURATION, .fold = RS_SUM},
                               {"useful_ns", RS_DURATION, .fold = RS_SUM},
                               {"lacks_calls", RS_BOOL},
                               {0}},
};

static enum rs_status pop_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                              struct rs_error *error)
{
    struct rs_arena arena = {0};
    int32_t device = rank->computes_between_calls ? rs_main_device(rank, &arena) : RS_NONE;

    for (size_t i = 0; rank->computes_between_calls && i < rank->step_totals.count; i++) {
        const struct rs_step_total *total = &rank->step_totals.items[i];

        if (total->device == device)
            rs_table_add(
                mapping->partials[0],
                RS_ROW(rs_int(rank->number), rs_int(total->span_ns),
                       rs_int(total->compute_ns < 0 ? RS_UNKNOWN
                                                    : rs_add(total->compute_ns, total->io_ns)),
                       rs_int(rank->untraced_ns > 0)));
    }

    bool failed = arena.failed;
    rs_arena_free(&arena);
    return failed ? rs_fail_memory(error) : RS_OK;
}

struct sums {
    double time_ns;
    int64_t ranks, threads;
    double useful_ns, most_useful_ns;
    double offered_ns, used_ns;   /* of all threads, while their rank was useful */
    double span_ns, preempted_ns; /* of the whole runs */
};

/* Outside parallel regions, all threads but one idle. */
static void add_member(struct sums *sums, const struct rs_processor_use *use, double useful_ns)
{
    double threads = (double)rs_max(use->threads, 1), used_ns = useful_ns;
    /* Sums over the whole run stand for the job's part of it. */
    double share = use->span_ns > 0 ? fmin(sums->time_ns / (double)use->span_ns, 1) : 0;

    if (threads > 1)
        used_ns += (threads - 1) * fmin(share * (double)use->parallel_ns, useful_ns) -
                   share * (double)use->thread_wait_ns;
    sums->ranks++;
    sums->span_ns += (double)use->span_ns;
    sums->preempted_ns +=
        (double)rs_max(rs_add(use->preempted_in_calls_ns, use->preempted_between_ns), 0);
    sums->useful_ns += useful_ns;
    sums->most_useful_ns = fmax(sums->most_useful_ns, useful_ns);
    sums->threads += (int64_t)threads;
    sums->offered_ns += threads * useful_ns;
    sums->used_ns += fmax(used_ns, 0);
}

/* On a device it is the work; on a host, all that is not communication or waiting. */
static struct sums sum_useful(const struct rs_graph *graph, const struct rs_job_processors *hosts,
                              struct rs_arena *scratch)
{
    const struct rs_job_model *job = graph->job;
    const double *work_ns = rs_graph_sum(graph, RS_WORK, scratch);
    const double *own_ns = rs_graph_sum(graph, RS_OWN_TIME, scratch);
    struct sums sums = {(double)job->time_ns};

    for (size_t i = 0; !scratch->failed && i < job->member_count; i++) {
        bool has_device = job->members[i].shows & RS_SHOWS_DEVICE;
        double useful_ns = 0;

        if (!job->members[i].is_in_steps)
            continue;
        for (size_t period = 0; period < graph->periods.count; period++)
            useful_ns += (has_device ? work_ns : own_ns)[i * graph->periods.count + period];
        useful_ns = fmin(useful_ns * graph->members[i].work_overlap, (double)job->time_ns);
        if (!(job->members[i].shows & RS_SHOWS_PAUSES) ||
            rs_member_is_opaque(job, &job->members[i]))
            useful_ns = NAN;
        add_member(&sums, &hosts->uses[i], useful_ns);
    }
    return sums;
}

static struct sums sum_whole_runs(const struct rs_job_model *job, struct rs_table *runs,
                                  const struct rs_job_processors *hosts)
{
    struct sums sums = {0};

    rs_table_sort(runs, "rank");
    for (size_t row = 0; row < runs->row_count; row++)
        sums.time_ns = fmax(sums.time_ns, (double)rs_table_get(runs, row, "span_ns").number);
    for (size_t row = 0; row < runs->row_count; row++) {
        int64_t useful_ns = rs_table_get(runs, row, "useful_ns").number;

        add_member(&sums,
                   &hosts->uses[rs_job_model_member(job, rs_table_get(runs, row, "rank").number)],
                   useful_ns < 0 ? NAN : (double)useful_ns);
    }
    return sums;
}

static union rs_cell time_cell(double time_ns)
{
    return rs_int(time_ns > 0 && time_ns < (double)RS_TIME_MAX_NS ? llround(time_ns) : RS_UNKNOWN);
}

/* The share of the time that is left with transfers that cost nothing; NaN unless it is known who
 * waits for whom. */
static double ideal_share(const struct rs_graph *graph, struct rs_arena *scratch)
{
    const struct rs_job_model *job = graph->job;

    if (job->member_count > 1 && job->matched <= job->unmatched + job->incomplete)
        return NAN;

    struct rs_replayer replayer = rs_replayer_make(graph, scratch);
    struct rs_change free_transfers = {RS_COMMUNICATION | RS_USE(SKEW)};
    double share = scratch->failed ? NAN
                                   : rs_replay(&replayer, NULL, &free_transfers) /
                                         rs_replay(&replayer, NULL, NULL);
    rs_replayer_free(&replayer);
    return share;
}

/* Their processor time cannot tell whether they matter: they may sleep or wait in parallel regions.
 * With a device, the factors are not the host's. */
static bool has_silent_threads(const struct rs_job_model *job,
                               const struct rs_job_processors *hosts)
{
    for (size_t i = 0; i < job->member_count; i++)
        if (hosts->uses[i].has_silent_threads && hosts->uses[i].threads == 0 &&
            !(job->members[i].shows & RS_SHOWS_DEVICE))
            return true;
    return false;
}

static enum rs_status pop_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    const struct rs_graph *graph = rs_graph_of(finishing->used[0]);
    struct rs_table *table = rs_result_add(finishing->result, &schema);
    const struct rs_job_processors *hosts = rs_job_processors_of(finishing->used[1]);
    struct rs_table *runs = finishing->partials[0];
    bool lacks_calls = false;

    /* The job's notes are on its communication. */
    rs_messages_free(&finishing->result->notes);
    for (size_t row = 0; row < runs->row_count; row++)
        lacks_calls |= rs_table_get(runs, row, "lacks_calls").number;
    if (!lacks_calls && graph->job->time_ns <= 0)
        return RS_OK;

    struct sums sums = lacks_calls ? sum_whole_runs(graph->job, runs, hosts)
                                   : sum_useful(graph, hosts, finishing->scratch);
    double time_ns = sums.time_ns;
    bool is_known = sums.useful_ns > 0, is_hybrid = is_known && sums.threads > sums.ranks;
    double parallel = is_known ? sums.useful_ns / (double)sums.ranks / time_ns : NAN;
    double communication = is_known ? sums.most_useful_ns / time_ns : NAN;
    double transfer = is_known && !lacks_calls ? ideal_share(graph, finishing->scratch) : NAN;
    double of_threads = is_hybrid ? sums.used_ns / sums.offered_ns : NAN;

    transfer = transfer < communication ? communication : transfer;
    rs_table_add(table, RS_ROW(rs_int(sums.ranks), time_cell(time_ns), time_cell(sums.useful_ns),
                               rs_real(parallel), rs_real(parallel / communication),
                               rs_real(communication), rs_real(communication / transfer),
                               rs_real(transfer), rs_int(is_hybrid ? sums.threads : RS_UNKNOWN),
                               rs_real(of_threads), rs_real(parallel * of_threads)));
    if (is_known && isnan(transfer) && runs->row_count > 0)
        rs_messages_add(
            &finishing->result->notes, NULL,
            "Serialisation and transfer need every call, as 'record --trace' keeps them.");
    if (sums.preempted_ns > sums.span_ns / 10)
        rs_messages_add(&finishing->result->notes, NULL,
                        "The run of %lld rank%s waited for cores for %s of its time, which "
                        "distorts the factors.",
                        (long long)sums.ranks, rs_plural((uint64_t)sums.ranks),
                        rs_human_percent(sums.preempted_ns / sums.span_ns).text);
    if (has_silent_threads(graph->job, hosts))
        rs_messages_add(
            &finishing->result->notes, NULL,
            "OpenMP went unrecorded, since GCC's runtime takes no tools, so the factors "
            "leave any threads out. Record with LD_PRELOAD=libomp.so.5 to see them.");
    return finishing->scratch->failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_pop = {
    .name = "pop",
    .uses = {&rs_analysis_graph, &rs_analysis_job_processors},
    .partials = {&whole_runs},
    .map = pop_map,
    .finish = pop_finish,
};
