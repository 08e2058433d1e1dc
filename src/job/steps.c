/* job/steps.c: the job's steps. Each lasts from the moment the last rank ends the step before to
 * the moment the last rank ends this one. */
#include "job/assembly.h"

#include "base/sort.h"

/* The members that say most decide: those with steps over those without, and then those with times
 * over those with sums. A process that shows neither work nor calls, like a launcher, says least.
 */
static int standing_of(const struct rs_member *member)
{
    if (member->step_count == 0)
        return 0;
    if (member->call_count == 0 && !(member->shows & RS_SHOWS_WORK))
        return 1;
    return 2 + 2 * (member->steps[0].number != RS_NO_STEP) + !!(member->shows & RS_SHOWS_TIMES);
}

static void choose_members(struct rs_job_model *job)
{
    int best = 1;

    for (size_t i = 0; i < job->member_count; i++)
        best = (int)rs_max(best, standing_of(&job->members[i]));
    for (size_t i = 0; i < job->member_count; i++) {
        struct rs_member *member = &job->members[i];

        member->is_in_steps = standing_of(member) == best;
        job->has_steps |= member->is_in_steps && member->steps[0].number != RS_NO_STEP;
    }
}

struct share {
    uint32_t member;
    struct rs_member_step *step;
};

/* The members' shares of one step. */
struct candidate {
    size_t first, end; /* in the order */
    size_t whole_members;
};

struct stepping {
    struct rs_job_model *job;
    RS_VEC(struct share) shares;
    rs_keys order; /* (number, mark, share) */
    RS_VEC(struct candidate) candidates;
    size_t *seen_in; /* by member: the last place in the order, plus one */
};

static struct share share_at(const struct stepping *stepping, size_t position)
{
    return stepping->shares.items[stepping->order.items[position].item];
}

static void list_shares(struct stepping *stepping)
{
    const struct rs_job_model *job = stepping->job;

    for (uint32_t i = 0; i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        /* The last step of a file that is cut off is cut too. */
        size_t count =
            member->step_count - (!(member->shows & RS_SHOWS_END) && member->step_count > 1);

        for (size_t j = 0; member->is_in_steps && j < count; j++)
            if (RS_PUSH(&stepping->shares, (struct share){i, &member->steps[j]}))
                RS_PUSH(&stepping->order,
                        (struct rs_key){member->steps[j].number, member->steps[j].mark_ns,
                                        (uint32_t)stepping->shares.count - 1});
    }
    rs_keys_sort(&stepping->order);
}

static bool has_member_twice(struct stepping *stepping, size_t first, size_t end)
{
    bool has = false;

    for (size_t i = first; i < end; i++) {
        size_t *seen = &stepping->seen_in[share_at(stepping, i).member];

        has |= *seen > first && *seen <= i;
        *seen = i + 1;
    }
    return has;
}

/* Where a number repeats, the shares that overlap in time are one step. */
static void split_number(struct stepping *stepping, size_t first, size_t end)
{
    bool repeats = has_member_twice(stepping, first, end);
    struct candidate candidate = {first};
    int64_t reached_ns = share_at(stepping, first).step->end_ns;

    for (size_t i = first; i <= end; i++) {
        if (i == end || (repeats && share_at(stepping, i).step->mark_ns > reached_ns)) {
            candidate.end = i;
            RS_PUSH(&stepping->candidates, candidate);
            candidate = (struct candidate){i};
        }
        if (i == end)
            break;
        reached_ns = rs_max(reached_ns, share_at(stepping, i).step->end_ns);
        candidate.whole_members +=
            !!(stepping->job->members[share_at(stepping, i).member].shows & RS_SHOWS_END);
    }
}

/* Without steps, the time ends with the first capture that the others outlast. */
static void find_outlasted(struct rs_job_model *job, struct rs_arena *scratch)
{
    int64_t *last_post_ns = RS_NEW(scratch, int64_t, job->channel_count);

    for (size_t i = 0; last_post_ns && i < job->channel_count; i++)
        last_post_ns[i] = RS_UNKNOWN;
    for (size_t i = 0; last_post_ns && i < job->call_count; i++) {
        const struct rs_call *call = &job->calls[i];

        if (call->channel != RS_NO_BUCKET && rs_op_synchronises(call->op))
            last_post_ns[call->channel] = rs_max(last_post_ns[call->channel], call->posted_ns);
    }
    for (size_t i = 0; last_post_ns && i < job->channel_count; i++) {
        const struct rs_channel *channel = &job->channels[i];

        for (size_t j = 0; channel->type == RS_CHANNEL_GROUP && channel->size != RS_UNKNOWN &&
                           j < channel->member_count;
             j++) {
            struct rs_member *member = &job->members[channel->members[j]];

            if (member->step_count > 0 && member->uncertainty_ns != RS_UNKNOWN)
                member->steps[member->step_count - 1].is_outlasted |=
                    last_post_ns[i] > member->steps[member->step_count - 1].end_ns + RS_JITTER_NS;
        }
    }
}

static void add_step(struct stepping *stepping, struct candidate candidate)
{
    struct rs_job_model *job = stepping->job;
    const struct rs_member_step *one = share_at(stepping, candidate.first).step;
    struct rs_job_step step = {one->number, 0, job->step_count > 0, RS_UNKNOWN, RS_UNKNOWN};
    int64_t outlasted_ns = RS_UNKNOWN;

    for (size_t i = candidate.first; i < candidate.end; i++) {
        struct rs_member_step *share = share_at(stepping, i).step;

        share->job_step = (uint32_t)job->step_count;
        step.capture = (int32_t)rs_max(step.capture, share->capture);
        step.continues &= share->continues && share[-1].job_step + 1 == share->job_step;
        step.begin_ns = rs_max(step.begin_ns, share->begin_ns);
        step.end_ns = rs_max(step.end_ns, share->end_ns);
        outlasted_ns = share->is_outlasted ? rs_min(outlasted_ns, share->end_ns) : outlasted_ns;
    }
    if (step.continues)
        step.begin_ns = job->steps[job->step_count - 1].end_ns;
    step.end_ns = rs_max(rs_min(step.end_ns, outlasted_ns), step.begin_ns);
    job->steps[job->step_count++] = step;
    job->time_ns = rs_add(job->time_ns, step.end_ns - step.begin_ns);
}

/* If no step is on all members, those that most have count. */
static void add_steps(struct stepping *stepping)
{
    struct rs_job_model *job = stepping->job;
    size_t most = 0;
    rs_keys by_time = {0};

    for (size_t i = 0; i < stepping->candidates.count; i++)
        most = (size_t)rs_max((int64_t)most, (int64_t)stepping->candidates.items[i].whole_members);
    for (uint32_t i = 0; i < stepping->candidates.count; i++) {
        struct candidate candidate = stepping->candidates.items[i];
        struct rs_key last = stepping->order.items[candidate.end - 1];

        if (candidate.whole_members == most)
            RS_PUSH(&by_time, (struct rs_key){last.minor, last.major, i});
    }
    rs_keys_sort(&by_time);
    job->steps = RS_NEW(&job->arena, struct rs_job_step, by_time.count);
    for (size_t i = 0; job->steps && i < by_time.count; i++)
        add_step(stepping, stepping->candidates.items[by_time.items[i].item]);
    job->arena.failed |= by_time.failed;
    RS_VEC_FREE(&by_time);
}

/* Without a call in common, two clocks may differ by anything. Such a member is taken to begin with
 * the first, unless they are on one host. */
static void line_up_strangers(struct rs_job_model *job, struct rs_arena *scratch)
{
    struct side {
        int64_t begin_ns, end_ns;
        bool is_seen, shares_host;
    } *sides = RS_NEW(scratch, struct side, job->member_count), *first = NULL;
    const char *first_host = NULL;

    for (size_t i = 0; sides && i < job->member_count; i++) {
        const struct rs_member *member = &job->members[i];
        struct side *side = &sides[member->clock_root];

        if (!member->is_in_steps || side->is_seen)
            continue;
        first_host = first ? first_host : member->host;
        first = first ? first : side;
        *side = (struct side){member->steps[0].begin_ns,
                              member->steps[member->step_count - 1].end_ns, true,
                              member->host && first_host && strcmp(member->host, first_host) == 0};
    }
    for (size_t i = 0; first && i < job->member_count; i++) {
        struct rs_member *member = &job->members[i];
        struct side side = sides[member->clock_root];
        bool overlaps = side.begin_ns < first->end_ns && side.end_ns > first->begin_ns;

        if (side.is_seen && !side.shares_host && !overlaps)
            rs_member_shift(job, member, side.begin_ns - first->begin_ns);
    }
}

void rs_job_model_find_steps(struct rs_job_model *job)
{
    struct rs_arena scratch = {0};
    struct stepping stepping = {job, .seen_in = RS_NEW(&scratch, size_t, job->member_count)};

    job->time_ns = RS_UNKNOWN;
    if (job->rounding_ns == 0)
        choose_members(job);
    line_up_strangers(job, &scratch);
    if (!job->has_steps)
        find_outlasted(job, &scratch);
    list_shares(&stepping);
    for (size_t first = 0, end; stepping.seen_in && first < stepping.order.count; first = end) {
        end = rs_keys_count_up_to(&stepping.order, stepping.order.items[first].major, INT64_MAX);
        split_number(&stepping, first, end);
    }
    add_steps(&stepping);
    job->arena.failed |= scratch.failed || stepping.shares.failed || stepping.order.failed ||
                         stepping.candidates.failed;
    RS_VEC_FREE(&stepping.shares);
    RS_VEC_FREE(&stepping.order);
    RS_VEC_FREE(&stepping.candidates);
    rs_arena_free(&scratch);
}
