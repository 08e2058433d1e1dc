/* run/plan.c: numbers the sources that state no rank, and groups sources into tasks. */
#include "run/plan.h"

static bool lacks_rank(const struct rs_job_source *source)
{
    if (!source->is_surveyed || source->status != RS_OK)
        return source->status != RS_NOT_A_TRACE && !source->source.inputs[0]->probe.states_rank &&
               (source->reader || rs_source_file(source)->input.probe.looks_damaged);
    for (size_t i = 0; i < source->parts.count; i++)
        if (source->parts.items[i].stated_rank == RS_NONE &&
            !rs_source_placement(source, i).is_of_other_run)
            return true;
    return false;
}

/* (rank, 0, source) for each rank that a source is known or expected to hold, sorted. */
static void list_ranks(const struct rs_job *job, rs_keys *ranks)
{
    ranks->count = 0;
    for (uint32_t i = 0; i < job->sources.count; i++) {
        const struct rs_job_source *source = &job->sources.items[i];
        const struct rs_probe_result *probe = &source->source.inputs[0]->probe;
        int32_t expected = probe->states_rank ? probe->rank : source->fallback_rank;

        if (!source->is_surveyed && expected != RS_NONE)
            RS_PUSH(ranks, (struct rs_key){expected, 0, i});
        for (size_t part = 0; source->is_surveyed && part < source->parts.count; part++)
            if (rs_source_rank(source, part) != RS_NONE &&
                !rs_source_placement(source, part).is_of_other_run)
                RS_PUSH(ranks, (struct rs_key){rs_source_rank(source, part), 0, i});
    }
    rs_keys_sort(ranks);
}

static bool is_same_process(const struct rs_job_source *a, const struct rs_job_source *b)
{
    size_t prefix = a->source.inputs[0]->probe.process_prefix;

    return prefix > 0 && prefix == b->source.inputs[0]->probe.process_prefix &&
           memcmp(rs_source_path(a), rs_source_path(b), prefix) == 0;
}

static bool is_supplement(const struct rs_job_source *source)
{
    return source->source.inputs[0]->probe.is_supplement;
}

/* Supplements without a rank go with the ranks that there are, in order. */
static void number_supplements(struct rs_job *job, const rs_keys *ranks)
{
    int64_t next = 0;

    for (size_t i = 0; i < job->sources.count; i++) {
        struct rs_job_source *source = &job->sources.items[i];

        if (!source->by_order || !is_supplement(source))
            continue;

        size_t used = rs_keys_count_up_to(ranks, next - 1, 0);
        next = used < ranks->count ? ranks->items[used].major : next;
        source->fallback_rank = (int32_t)rs_min(next++, RS_RANK_MAX);
    }
}

/* Sources without any rank take the lowest free numbers, in path order. An unreadable one keeps
 * its place, so that those after it are not misnumbered. Leaves `ranks` as list_ranks does. */
static void number_by_order(struct rs_job *job, rs_keys *ranks)
{
    const struct rs_job_source *previous = NULL;
    int32_t next = 0;

    for (size_t i = 0; i < job->sources.count; i++)
        job->sources.items[i].fallback_rank = job->sources.items[i].path_rank;
    list_ranks(job, ranks);
    for (size_t i = 0; i < job->sources.count; i++) {
        struct rs_job_source *source = &job->sources.items[i];

        source->by_order = source->path_rank == RS_NONE && lacks_rank(source);
        if (!source->by_order || is_supplement(source))
            continue;
        while (rs_keys_last_up_to(ranks, next, 0))
            next++;
        source->fallback_rank =
            previous && is_same_process(previous, source) ? previous->fallback_rank : next++;
        previous = source;
    }
    list_ranks(job, ranks);
    number_supplements(job, ranks);
    list_ranks(job, ranks);
}

/* Union-find, with each source's `task` as its parent. */
static size_t root_of(struct rs_job *job, size_t source)
{
    struct rs_job_source *sources = job->sources.items;

    while (sources[source].task != source)
        source = sources[source].task = sources[sources[source].task].task;
    return source;
}

static int compare_by_rank(const void *left, const void *right)
{
    const struct rs_task *a = left, *b = right;
    int order = rs_compare(a->lowest_rank, b->lowest_rank);

    return order ? order : rs_compare((int64_t)a->first, (int64_t)b->first);
}

static int compare_by_size(const void *left, const void *right)
{
    const struct rs_task *a = left, *b = right;
    int order = rs_compare(b->size_bytes, a->size_bytes);

    return order ? order : compare_by_rank(left, right);
}

/* A source that is certain to hold none of the chosen ranks need not be read. */
static bool is_wanted(const struct rs_job *job, const struct rs_job_source *source, bool reads_all)
{
    const struct rs_probe_result *probe = &source->source.inputs[0]->probe;

    if (job->runs.count == 0)
        return reads_all || !probe->states_rank || rs_ranges_hold(&job->ranks, probe->rank);
    for (size_t part = 0; part < source->parts.count; part++)
        if (rs_job_takes(job, source, part))
            return true;
    return false;
}

static void gather_tasks(struct rs_job *job, const int32_t *lowest_ranks, bool reads_all,
                         struct rs_plan *plan)
{
    for (uint32_t i = 0; i < job->sources.count; i++)
        if (is_wanted(job, &job->sources.items[i], reads_all))
            RS_PUSH(&plan->members, (struct rs_key){(int64_t)root_of(job, i), 0, i});
    rs_keys_sort(&plan->members);
    for (size_t i = 0; i < plan->members.count; i++) {
        struct rs_key member = plan->members.items[i];
        struct rs_job_source *source = &job->sources.items[member.item];

        if ((i == 0 || member.major != plan->members.items[i - 1].major) &&
            !RS_PUSH(&plan->tasks, (struct rs_task){i, 0, 0, lowest_ranks[member.major]}))
            return;
        source->task = (size_t)member.major;
        plan->tasks.items[plan->tasks.count - 1].count++;
        plan->tasks.items[plan->tasks.count - 1].size_bytes += source->size_bytes;
        plan->size_bytes += source->size_bytes;
    }
}

enum rs_status rs_plan_make(struct rs_job *job, bool by_rank, struct rs_error *error,
                            struct rs_plan *plan)
{
    int32_t *lowest_ranks = calloc(job->sources.count + 1, sizeof *lowest_ranks);
    rs_keys ranks = {0};
    /* Files that state one rank may be of several runs or replicas, which only all can tell. */
    bool has_repeats = false;

    *plan = (struct rs_plan){0};
    if (!lowest_ranks)
        return rs_fail_memory(error);
    number_by_order(job, &ranks);
    for (size_t i = 0; i < job->sources.count; i++)
        job->sources.items[i].task = i;
    for (size_t i = 1; i < ranks.count; i++) {
        if (ranks.items[i].major == ranks.items[i - 1].major) {
            size_t joined = root_of(job, ranks.items[i - 1].item);

            job->sources.items[root_of(job, ranks.items[i].item)].task = joined;
            has_repeats = true;
        }
    }
    for (size_t i = ranks.count; i-- > 0;)
        lowest_ranks[root_of(job, ranks.items[i].item)] = (int32_t)ranks.items[i].major;
    gather_tasks(job, lowest_ranks, has_repeats || job->wanted_run, plan);
    RS_VEC_SORT(&plan->tasks, by_rank ? compare_by_rank : compare_by_size);

    bool failed = ranks.failed || plan->members.failed || plan->tasks.failed;
    RS_VEC_FREE(&ranks);
    free(lowest_ranks);
    return failed ? rs_fail_memory(error) : RS_OK;
}

enum rs_status rs_plan_holds(struct rs_job *job, struct rs_error *error, bool *holds)
{
    struct rs_job_source *sources = job->sources.items;
    int32_t *used_ranks = calloc(job->sources.count + 1, sizeof *used_ranks);
    rs_keys ranks = {0};

    if (!used_ranks)
        return rs_fail_memory(error);
    for (size_t i = 0; i < job->sources.count; i++)
        used_ranks[i] = sources[i].fallback_rank;
    number_by_order(job, &ranks);
    *holds = true;
    for (size_t i = 0; i < job->sources.count; i++)
        if (sources[i].by_order && sources[i].status == RS_OK)
            *holds = *holds && sources[i].fallback_rank == used_ranks[i];
    for (size_t i = 1; i < ranks.count; i++)
        if (ranks.items[i].major == ranks.items[i - 1].major &&
            rs_ranges_hold(&job->ranks, ranks.items[i].major))
            *holds = *holds &&
                     sources[ranks.items[i].item].task == sources[ranks.items[i - 1].item].task;

    bool failed = ranks.failed;
    RS_VEC_FREE(&ranks);
    free(used_ranks);
    return failed ? rs_fail_memory(error) : RS_OK;
}

void rs_plan_free(struct rs_plan *plan)
{
    RS_VEC_FREE(&plan->tasks);
    RS_VEC_FREE(&plan->members);
}
