/* diagnose/oversubscription_words.c: says who took a member's processors. */
#include "base/units.h"
#include "diagnose/words.h"

static rs_ranges allowed_of(const struct rs_diagnosis *diagnosis, size_t member)
{
    rs_ranges allowed = {0};
    struct rs_error ignored;

    if (diagnosis->processors->allowed[member])
        rs_ranges_parse(&allowed, diagnosis->processors->allowed[member], &ignored);
    return allowed;
}

/* Marks the members of its host that can run nowhere but on its processors. Returns how many. */
static int64_t mark_rivals(const struct rs_diagnosis *diagnosis, size_t member,
                           const rs_ranges *allowed, bool *is_rival)
{
    const struct rs_job_model *job = diagnosis->job;
    const char *host = job->members[member].host;
    int64_t count = 0;

    for (size_t i = 0; host && i < job->member_count; i++) {
        if (!job->members[i].host || strcmp(job->members[i].host, host) != 0)
            continue;

        rs_ranges other = allowed_of(diagnosis, i);
        is_rival[i] = other.count > 0;
        for (int64_t at = 0; is_rival[i] && at < rs_ranges_length(&other); at++)
            is_rival[i] = rs_ranges_hold(allowed, rs_ranges_at(&other, at));
        count += is_rival[i];
        RS_VEC_FREE(&other);
    }
    return count;
}

static struct rs_wording cause(const struct rs_diagnosis *diagnosis, size_t member,
                               struct rs_arena *arena)
{
    const struct rs_processor_use *use = &diagnosis->processors->uses[member];
    const char *host = diagnosis->job->members[member].host;
    bool *is_rival = RS_NEW(arena, bool, diagnosis->job->member_count);
    rs_ranges allowed = allowed_of(diagnosis, member);
    int64_t processors = rs_ranges_length(&allowed);
    int64_t rivals = is_rival ? mark_rivals(diagnosis, member, &allowed, is_rival) : 0;
    const char *cores = rs_arena_printf(
        arena, "core%s %s of the %d on %.100s", rs_plural(processors),
        rs_ranges_describe(&allowed, 4, arena), use->online, host ? host : "its host");

    RS_VEC_FREE(&allowed);
    if (rivals > processors && processors < use->online)
        return (struct rs_wording){
            rs_arena_printf(arena, "The binding puts %s on %s.",
                            rs_word_members(diagnosis->job, is_rival, arena), cores),
            .advice = "bind each rank to cores of its own, as with mpirun --bind-to core or srun "
                      "--cpu-bind=cores"};
    if (rivals > processors)
        return (struct rs_wording){
            rs_arena_printf(arena, "There are %lld ranks on %.100s, which has %lld core%s.",
                            (long long)rivals, host, (long long)processors, rs_plural(processors)),
            .advice = "start no more ranks on a host than it has cores"};
    if (processors > 0 && use->process_cpu_ns - use->cpu_ns >
                              rs_add(use->preempted_in_calls_ns, use->preempted_between_ns) / 2)
        return (struct rs_wording){
            rs_arena_printf(arena, "Its other threads compete for %s.", cores),
            .advice = "give each thread a core, as with mpirun --map-by slot:PE=N or srun "
                      "--cpus-per-task, or lower OMP_NUM_THREADS"};
    return (struct rs_wording){
        processors > 0
            ? rs_arena_printf(arena, "Something else runs on %s, or a quota limits it.", cores)
            : "",
        .advice = "see what else runs on the host, or ask for all of it"};
}

struct rs_wording rs_word_oversubscription(const struct rs_diagnosis *diagnosis,
                                           const struct rs_finding *finding, struct rs_arena *arena)
{
    const struct rs_job_model *job = diagnosis->job;
    struct rs_wording wording = cause(diagnosis, finding->worst, arena);

    wording.message = rs_arena_printf(
        arena, "There are too few cores for %s. Rank %d waits for one for %s of the time. %s",
        finding->names ? rs_word_members(job, finding->names, arena) : "the job",
        job->members[finding->worst].rank,
        rs_human_percent(fmin(finding->worst_ns / diagnosis->time_ns, 1)).text, wording.message);
    wording.command = "breakdown";
    wording.options = " --table cpu";
    return wording;
}
