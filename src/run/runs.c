/* run/runs.c: gathers parts into processes, and processes into runs.
 *
 * Processes that overlap in time are of one launch, unless their world sizes differ. Times of two
 * hosts, or of two tools, need not be comparable. So sets that do not overlap are one run too,
 * unless they have a host or a rank in common. */
#include "run/runs.h"

#include "base/buckets.h"
#include "base/sort.h"

#include <stdio.h>

struct process {
    struct rs_origin origin; /* over all its parts */
    uint64_t host, rank;     /* keys that include the reader; 0 if unknown */
    int32_t stated_rank;
    uint32_t set, run;
    int32_t first_rank;
};

/* Processes that ran at the same time. */
struct set {
    int32_t world_size, later_profile;
    int64_t start_ns, end_ns;
};

struct sorting {
    struct rs_job *job;
    RS_VEC(struct process) processes;
    RS_VEC(uint32_t) process_of; /* for each part of each source in turn, or RS_NO_BUCKET */
    RS_VEC(struct set) sets;
    struct rs_arena arena;
};

struct rs_origin rs_origin_of(const struct rs_rank *part)
{
    struct rs_origin origin = {
        .pid = part->pid,
        .start_ns = RS_UNKNOWN,
        .end_ns = RS_UNKNOWN,
        .world_size = part->world_size,
        .device = part->tracks.count == 0 && part->devices.count > 0 ? part->devices.items[0].number
                                                                     : RS_NONE,
        .later_profile = part->later_profile,
        .communicates = part->backend != 0,
        .is_counter_pass = part->facets & RS_FACET_COUNTERS,
        .is_never_overwritten = part->computes_between_calls,
    };

    snprintf(origin.host, sizeof origin.host, "%s",
             rs_strings_get(&part->strings, part->host).data);
    for (size_t i = 0; i < part->captures.count; i++) {
        origin.start_ns = rs_min(origin.start_ns, part->captures.items[i].start_ns);
        origin.end_ns = rs_max(origin.end_ns, part->captures.items[i].end_ns);
    }
    for (size_t i = 0; i < part->tracks.count && origin.device == RS_NONE; i++)
        origin.device = part->tracks.items[i].device;
    return origin;
}

static void add_part(struct sorting *sorting, struct rs_numbering *known, size_t index, size_t part)
{
    const struct rs_job_source *source = &sorting->job->sources.items[index];
    const struct rs_origin *origin = &source->parts.items[part].origin;
    uint64_t reader = rs_hash_text(source->reader->name);
    int32_t rank = source->by_order && source->parts.items[part].stated_rank == RS_NONE
                       ? RS_NONE
                       : rs_source_rank(source, part);
    struct process process = {
        *origin, origin->host[0] ? rs_key_join(reader, (int64_t)rs_hash_text(origin->host)) : 0,
        rank == RS_NONE ? 0 : rs_key_join(reader + 1, rank), rank};
    uint64_t key = rs_key_join(rs_key_join(process.host ^ process.rank ^ reader, origin->pid),
                               origin->world_size + ((int64_t)origin->later_profile << 32));
    /* A profiler runs the program once for each set of counters. */
    uint32_t number = origin->is_counter_pass
                          ? RS_NO_BUCKET
                          : rs_numbering_take(known, rank == RS_NONE && origin->pid == RS_UNKNOWN
                                                         ? rs_key_join(key, (int64_t)index)
                                                         : key);

    if (number == sorting->processes.count)
        RS_PUSH(&sorting->processes, process);
    if (number < sorting->processes.count) {
        struct rs_origin *whole = &sorting->processes.items[number].origin;

        whole->start_ns = rs_min(whole->start_ns, origin->start_ns);
        whole->end_ns = rs_max(whole->end_ns, origin->end_ns);
    }
    RS_PUSH(&sorting->process_of, number);
}

static void list_processes(struct sorting *sorting)
{
    struct rs_numbering known = {0};

    for (size_t i = 0; i < sorting->job->sources.count; i++)
        for (size_t part = 0; part < sorting->job->sources.items[i].parts.count; part++)
            add_part(sorting, &known, i, part);
    rs_numbering_free(&known, &sorting->arena);
    sorting->arena.failed |= sorting->processes.failed || sorting->process_of.failed;
}

static bool sizes_agree(int32_t a, int32_t b)
{
    return a == RS_NONE || b == RS_NONE || a == b;
}

/* A launcher, or another host's clock, may bridge two attempts. So a process joins a set only while
 * those like it on its own host still run. */
static bool may_join(const struct set *set, const struct process *process, int64_t host_end_ns)
{
    /* No launch is quicker. */
    const int64_t launch_ns = 2000000;

    return process->origin.start_ns != RS_UNKNOWN &&
           sizes_agree(set->world_size, process->origin.world_size) &&
           set->later_profile == process->origin.later_profile &&
           process->origin.start_ns - launch_ns <= rs_min(set->end_ns, host_end_ns) &&
           set->end_ns != RS_UNKNOWN;
}

static void find_sets(struct sorting *sorting)
{
    enum {
        SETS_TRIED = 16
    };
    size_t count = sorting->processes.count;
    int64_t *host_ends_ns = RS_NEW(&sorting->arena, int64_t, count);
    struct rs_numbering hosts = {0};
    rs_keys order = {0};

    for (uint32_t i = 0; i < count; i++)
        RS_PUSH(&order, (struct rs_key){sorting->processes.items[i].origin.start_ns, 0, i});
    rs_keys_sort(&order);
    for (size_t i = 0; host_ends_ns && i < order.count && !hosts.keys.failed; i++) {
        struct process *process = &sorting->processes.items[order.items[i].item];
        struct rs_origin origin = process->origin;
        uint64_t host = rs_key_join(process->host, origin.world_size);
        size_t sets = sorting->sets.count, at = sets;

        for (size_t tried = sets; at == sets && tried-- > 0 && sets - tried <= SETS_TRIED;) {
            uint32_t seen = process->host
                                ? rs_numbering_find(&hosts, rs_key_join(host, (int64_t)tried))
                                : RS_NO_BUCKET;

            if (may_join(&sorting->sets.items[tried], process,
                         seen == RS_NO_BUCKET ? RS_UNKNOWN : host_ends_ns[seen]))
                at = tried;
        }
        if (at == sets && !RS_PUSH(&sorting->sets, (struct set){RS_NONE, origin.later_profile,
                                                                origin.start_ns, RS_UNKNOWN}))
            break;

        struct set *set = &sorting->sets.items[process->set = (uint32_t)at];
        size_t known = hosts.keys.count;
        uint32_t seen = rs_numbering_take(&hosts, rs_key_join(host, (int64_t)at));

        set->world_size = (int32_t)rs_max(set->world_size, origin.world_size);
        set->end_ns = rs_max(set->end_ns, origin.end_ns);
        if (seen != RS_NO_BUCKET)
            host_ends_ns[seen] =
                rs_max(seen == known ? RS_UNKNOWN : host_ends_ns[seen], origin.end_ns);
    }
    sorting->arena.failed |= order.failed || sorting->sets.failed;
    rs_numbering_free(&hosts, &sorting->arena);
    RS_VEC_FREE(&order);
}

/* The keys that no other set of its run may have. Without times, a host tells nothing. Nor does it
 * for recordings: a later run overwrites none, so the older run still shows by its ranks. */
static size_t claims_of(const struct process *process, size_t run, uint64_t claims[2])
{
    size_t count = 0;

    if (process->host && process->origin.start_ns != RS_UNKNOWN &&
        !(process->origin.is_never_overwritten && process->rank))
        claims[count++] = rs_key_join(process->host, (int64_t)run);
    if (process->rank)
        claims[count++] = rs_key_join(process->rank, (int64_t)run);
    return count;
}

static bool fits_run(const struct sorting *sorting, const struct rs_buckets *members, size_t set,
                     size_t run, const struct rs_numbering *claimed)
{
    for (size_t i = 0; i < rs_bucket_size(members, set); i++) {
        uint64_t claims[2];

        for (size_t left = claims_of(&sorting->processes.items[rs_bucket_items(members, set)[i]],
                                     run, claims);
             left-- > 0;)
            if (rs_numbering_find(claimed, claims[left]) != RS_NO_BUCKET)
                return false;
    }
    return sizes_agree(sorting->job->runs.items[run].world_size,
                       sorting->sets.items[set].world_size);
}

static void join_run(struct sorting *sorting, const struct rs_buckets *members, size_t index,
                     size_t at, struct rs_numbering *claimed)
{
    struct rs_run *run = &sorting->job->runs.items[at];
    struct set set = sorting->sets.items[index];
    bool states_host = false;

    for (size_t i = 0; i < rs_bucket_size(members, index); i++) {
        struct process *process = &sorting->processes.items[rs_bucket_items(members, index)[i]];
        uint64_t claims[2];

        process->run = (uint32_t)at;
        states_host |= process->host && process->rank;
        for (size_t left = claims_of(process, at, claims); left-- > 0;)
            rs_numbering_take(claimed, claims[left]);
    }
    if (states_host && set.world_size != RS_NONE && set.world_size == run->world_size &&
        set.end_ns != RS_UNKNOWN && run->start_ns != RS_UNKNOWN)
        run->gap_ns = rs_max(run->gap_ns, run->start_ns - set.end_ns);
    run->world_size = (int32_t)rs_max(run->world_size, set.world_size);
    run->start_ns = rs_min(run->start_ns, set.start_ns);
}

/* The newest run comes first. */
static void find_runs(struct sorting *sorting)
{
    enum {
        RUNS_TRIED = 64
    };
    struct rs_job *job = sorting->job;
    uint32_t *set_of = RS_NEW(&sorting->arena, uint32_t, sorting->processes.count);
    struct rs_numbering claimed = {0};

    for (size_t i = 0; set_of && i < sorting->processes.count; i++)
        set_of[i] = sorting->processes.items[i].set;

    struct rs_buckets members =
        rs_buckets_make(set_of, sorting->processes.count, sorting->sets.count, &sorting->arena);
    RS_PUSH(&job->runs, (struct rs_run){RS_NONE, RS_UNKNOWN});
    for (size_t set = members.count; set-- > 0 && !job->runs.failed;) {
        size_t run = job->runs.count > RUNS_TRIED ? job->runs.count - RUNS_TRIED : 0;

        while (run < job->runs.count && !fits_run(sorting, &members, set, run, &claimed))
            run++;
        if (run < job->runs.count || RS_PUSH(&job->runs, (struct rs_run){RS_NONE, RS_UNKNOWN}))
            join_run(sorting, &members, set, run, &claimed);
    }
    sorting->arena.failed |= job->runs.failed;
    rs_numbering_free(&claimed, &sorting->arena);
}

static int compare_places(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left, *b = *(struct process *const *)right;
    int order = a->rank == b->rank ? rs_compare_natural(a->origin.host, b->origin.host)
                                   : (a->rank > b->rank) - (a->rank < b->rank);

    order = order ? order : rs_compare(a->origin.device, b->origin.device);
    return order ? order : rs_compare(a->origin.pid, b->origin.pid);
}

/* A child that inherited its rank has no communication of its own, and shares its parent's device.
 */
static bool is_next_replica(const struct process *before, const struct process *process)
{
    bool shares_device = before->origin.device == process->origin.device &&
                         strcmp(before->origin.host, process->origin.host) == 0;

    return (before->origin.communicates && process->origin.communicates) ||
           (!shares_device && before->origin.device != RS_NONE &&
            process->origin.device != RS_NONE);
}

static void find_replicas(struct sorting *sorting, size_t at)
{
    struct rs_run *run = &sorting->job->runs.items[at];
    RS_VEC(struct process *) order = {0};
    int64_t size = run->world_size;

    for (size_t i = 0; i < sorting->processes.count; i++) {
        struct process *process = &sorting->processes.items[i];

        if (process->run != at || !process->rank)
            continue;
        size = rs_max(size, process->stated_rank + 1);
        if (process->origin.communicates || process->origin.device != RS_NONE)
            RS_PUSH(&order, process);
    }
    RS_VEC_SORT(&order, compare_places);
    run->replicas = 1;
    run->replica_size = (int32_t)size;
    for (size_t i = 1; i < order.count; i++) {
        const struct process *before = order.items[i - 1];
        struct process *process = order.items[i];

        if (before->rank != process->rank)
            continue;
        process->first_rank = before->first_rank;
        if (is_next_replica(before, process) && before->first_rank + 2 * size <= RS_RANK_MAX)
            process->first_rank += (int32_t)size;
        run->replicas = (int32_t)rs_max(run->replicas, process->first_rank / size + 1);
    }
    sorting->arena.failed |= order.failed;
    RS_VEC_FREE(&order);
}

static void place_parts(struct sorting *sorting, size_t chosen)
{
    struct rs_job *job = sorting->job;
    const struct rs_run *run = &job->runs.items[chosen];
    const uint32_t *next = sorting->process_of.items;

    for (size_t i = 0; i < job->sources.count; i++) {
        struct rs_job_source *source = &job->sources.items[i];

        for (size_t part = 0; part < source->parts.count; part++, next++) {
            const struct process *process =
                *next == RS_NO_BUCKET ? NULL : &sorting->processes.items[*next];
            struct rs_placement placement = {process ? process->run : (uint32_t)chosen};

            placement.is_of_other_run = placement.run != chosen;
            if (process && !placement.is_of_other_run && run->replicas > 1) {
                placement.first_rank = process->first_rank;
                placement.replica_size = run->replica_size;
                placement.world_size = run->replicas * run->replica_size;
            }
            RS_PUSH(&source->placements, placement);
        }
        sorting->arena.failed |= source->placements.failed;
    }
}

enum rs_status rs_runs_place(struct rs_job *job, struct rs_error *error, bool *holds)
{
    struct sorting sorting = {job};
    enum rs_status status = RS_OK;

    list_processes(&sorting);
    if (!sorting.arena.failed)
        find_sets(&sorting);
    if (!sorting.arena.failed)
        find_runs(&sorting);
    if (!sorting.arena.failed && (size_t)job->wanted_run > job->runs.count)
        status = rs_fail(error, RS_BAD_USAGE, "--run %lld chooses nothing: there %s %zu run%s",
                         (long long)job->wanted_run, job->runs.count == 1 ? "is" : "are",
                         job->runs.count, rs_plural(job->runs.count));
    if (!sorting.arena.failed && status == RS_OK) {
        job->chosen_run = job->wanted_run ? job->runs.count - (size_t)job->wanted_run : 0;
        find_replicas(&sorting, job->chosen_run);
        place_parts(&sorting, job->chosen_run);
        *holds &= job->runs.count == 1 && job->runs.items[0].replicas == 1;
    }
    if (sorting.arena.failed)
        status = rs_fail_memory(error);
    if (status != RS_OK)
        RS_VEC_FREE(&job->runs);
    RS_VEC_FREE(&sorting.processes);
    RS_VEC_FREE(&sorting.process_of);
    RS_VEC_FREE(&sorting.sets);
    rs_arena_free(&sorting.arena);
    return status;
}
