/* read/nvidia/nccl_waits.c: lines up the calls of each communicator's members. */
#include "read/nvidia/nccl_waits.h"

#include "base/units.h"

enum {
    /* A host queues about a thousand launches before it blocks. Members that all got further than
     * this past a disagreement were not stuck there: the log has lost a line. */
    LEAD_MAX = 4096
};

static uint32_t intern(struct rs_rank *part, const char *text)
{
    return text ? rs_rank_intern(part, rs_bytes_of(text)) : 0;
}

void rs_nccl_add_standing(struct rs_nccl_job *job, size_t member, struct rs_nccl_standing standing)
{
    struct rs_rank *part = rs_nccl_part(job, member);
    uint32_t group = rs_nccl_group(job, member);
    const char *ranks = job->communicators.items[job->members.items[member].communicator].ranks;

    RS_PUSH(&part->positions, (struct rs_position){group, 0, intern(part, ranks), standing.begun});
    if (standing.open == RS_UNKNOWN)
        return;
    RS_PUSH(&part->open_calls,
            (struct rs_open_call){intern(part, standing.name), group, RS_NONE, standing.order,
                                  standing.open, RS_UNKNOWN, .waiting = RS_WAIT_MAYBE_OVER});
    if (standing.signature)
        RS_PUSH(&part->recent_calls,
                (struct rs_recent_call){group, intern(part, standing.signature), standing.open});
}

void rs_nccl_add_life(struct rs_nccl_job *job, size_t seat, enum rs_life life,
                      const char *last_call)
{
    struct rs_rank *part = job->seats.items[seat].part;

    part->facets |= RS_FACET_OPEN_CALLS;
    RS_PUSH(&part->processes,
            (struct rs_process){life, .communicates = true, .exit_code = RS_NONE, .pid = part->pid,
                                .last_call = intern(part, last_call), .last_ns = RS_UNKNOWN,
                                .seen_ns = RS_UNKNOWN, .calls = RS_UNKNOWN,
                                .progress = RS_UNKNOWN});
}

void rs_nccl_history_add(struct rs_nccl_history *history, size_t member, enum rs_op op,
                         int64_t root, int64_t bytes)
{
    bool has_root = op != RS_OP_ALL_REDUCE && op != RS_OP_ALL_GATHER &&
                    op != RS_OP_REDUCE_SCATTER && op != RS_OP_ALL_TO_ALL;
    int64_t *kind = rs_tuples_at(&history->kinds, RS_TUPLE(op, has_root ? root : RS_NONE, bytes));

    *kind = *kind ? *kind : (int64_t)history->kinds.entries.count;
    if (!history->kinds.entries.failed)
        RS_PUSH(&history->calls,
                (struct rs_nccl_logged_call){(uint32_t)member, (uint32_t)*kind - 1});
}

bool rs_nccl_history_free(struct rs_nccl_history *history)
{
    bool is_whole = rs_tuples_free(&history->kinds) && !history->calls.failed;

    RS_VEC_FREE(&history->calls);
    return is_whole;
}

/* One communicator's collectives. */
struct lineup {
    RS_VEC(uint32_t) kinds; /* as the first member to get there called each */
    int64_t disagreement;   /* the first that another called differently, from 1; or unknown */
    int64_t fewest;         /* of a member */
    bool is_in_use;
};

struct progress {
    int64_t begun, seen;
    struct rs_nccl_standing standing;
};

struct review {
    const struct rs_nccl_history *history;
    struct rs_nccl_job *job;
    struct lineup *lineups;    /* by communicator */
    struct progress *members;  /* by member */
    const char **last_calls;   /* by seat */
    struct rs_tuples messages; /* (member, peer, op): how many */
};

static struct rs_tuple kind_of(const struct review *review, size_t call)
{
    return review->history->kinds.entries.items[review->history->calls.items[call].kind].key;
}

static void line_up(struct review *review)
{
    for (size_t i = 0; i < review->history->calls.count; i++) {
        struct rs_nccl_logged_call call = review->history->calls.items[i];
        const struct rs_nccl_member *member = &review->job->members.items[call.member];
        struct lineup *lineup = &review->lineups[member->communicator];
        struct rs_tuple kind = kind_of(review, i);

        review->last_calls[member->seat] = rs_nccl_op_name((enum rs_op)kind.a);
        if (rs_op_is_p2p((enum rs_op)kind.a)) {
            ++*rs_tuples_at(&review->messages, RS_TUPLE(call.member, kind.b, kind.a));
            continue;
        }

        size_t place = (size_t)review->members[call.member].begun++;
        if (place >= lineup->kinds.count)
            RS_PUSH(&lineup->kinds, call.kind);
        else if (lineup->kinds.items[place] != call.kind)
            lineup->disagreement = rs_min(lineup->disagreement, (int64_t)place + 1);
    }
}

/* Unknown if nothing is open. */
static int64_t first_open(const struct lineup *lineup)
{
    int64_t lacked =
        lineup->fewest < (int64_t)lineup->kinds.count ? lineup->fewest + 1 : RS_UNKNOWN;

    return lineup->is_in_use ? rs_min(lineup->disagreement, lacked) : RS_UNKNOWN;
}

/* Counts compare only from a communicator's making, and matter only until its end. */
static void find_lineups_in_use(struct review *review)
{
    struct rs_nccl_job *job = review->job;
    size_t incomplete = 0;

    for (size_t i = 0; i < job->members.count; i++) {
        const struct rs_nccl_member *member = &job->members.items[i];
        struct lineup *lineup = &review->lineups[member->communicator];

        if (member->is_left_out)
            continue;
        lineup->fewest = rs_min(lineup->fewest, review->members[i].begun);
        lineup->is_in_use |= !member->has_ended;
    }
    for (size_t i = 0; i < job->members.count; i++) {
        const struct rs_nccl_member *member = &job->members.items[i];

        if (!member->is_left_out && member->lacks_calls) {
            incomplete += review->lineups[member->communicator].is_in_use;
            review->lineups[member->communicator].is_in_use = false;
        }
    }
    if (incomplete > 0)
        rs_messages_add(job->sink->warnings, job->path,
                        "the log lacks the start or some calls of %zu communicator%s, so a hang "
                        "there would not show",
                        incomplete, rs_plural(incomplete));
    for (size_t i = 0; i < job->communicators.count; i++) {
        struct lineup *lineup = &review->lineups[i];

        if (!lineup->is_in_use || lineup->disagreement == RS_UNKNOWN ||
            lineup->fewest - lineup->disagreement <= LEAD_MAX)
            continue;
        lineup->is_in_use = false;
        rs_messages_add(job->sink->warnings, job->path,
                        "the members of nccl%zu differ at collective #%lld, yet all went on for "
                        "long; lines must be lost, so its calls are not compared",
                        i, (long long)lineup->disagreement);
    }
}

static const char *signature_of(struct rs_nccl_job *job, struct rs_tuple kind)
{
    const char *text =
        rs_arena_printf(&job->arena, "%s of %s bytes", rs_nccl_op_name((enum rs_op)kind.a),
                        rs_human_count(kind.c).text);

    return kind.b == RS_NONE
               ? text
               : rs_arena_printf(&job->arena, "%s with root %lld", text, (long long)kind.b);
}

static void add_collectives(struct review *review)
{
    struct rs_nccl_job *job = review->job;

    for (size_t i = 0; i < review->history->calls.count; i++) {
        size_t member = review->history->calls.items[i].member;
        struct progress *progress = &review->members[member];
        struct rs_tuple kind = kind_of(review, i);
        int64_t open = first_open(&review->lineups[job->members.items[member].communicator]);

        if (!rs_op_is_p2p((enum rs_op)kind.a) && ++progress->seen == open)
            progress->standing = (struct rs_nccl_standing){
                0, open, rs_nccl_op_name((enum rs_op)kind.a), signature_of(job, kind), (int64_t)i};
    }
    for (size_t i = 0; i < job->members.count; i++) {
        review->members[i].standing.begun = review->members[i].begun;
        if (!job->members.items[i].is_left_out)
            rs_nccl_add_standing(job, i, review->members[i].standing);
    }
}

/* Whether the peer has posted its half of the last one is for the analysis to say. */
static void add_messages(struct review *review)
{
    struct rs_nccl_job *job = review->job;

    for (size_t i = 0; i < review->messages.entries.count; i++) {
        struct rs_tuple_entry entry = review->messages.entries.items[i];
        size_t member = (size_t)entry.key.a;
        enum rs_op op = (enum rs_op)entry.key.c;
        struct rs_rank *part = rs_nccl_part(job, member);
        int32_t peer = rs_nccl_global_rank(job, member, entry.key.b);
        uint32_t group = rs_nccl_group(job, member);

        if (peer == RS_NONE || !review->lineups[job->members.items[member].communicator].is_in_use)
            continue;
        RS_PUSH(&part->message_counts,
                (struct rs_message_count){peer, op == RS_OP_SEND ? entry.value : 0,
                                          op == RS_OP_RECV ? entry.value : 0, group});
        RS_PUSH(&part->open_calls,
                (struct rs_open_call){intern(part, rs_nccl_op_name(op)), group, peer,
                                      (int64_t)review->history->calls.count, RS_UNKNOWN, RS_UNKNOWN,
                                      op, RS_WAIT_MAYBE_OVER});
    }
}

static void add_lives(struct review *review)
{
    struct rs_nccl_job *job = review->job;
    bool *is_at_work = RS_NEW(&job->arena, bool, job->seats.count);

    for (size_t i = 0; is_at_work && i < job->members.count; i++)
        if (!job->members.items[i].is_left_out && !job->members.items[i].has_ended)
            is_at_work[job->members.items[i].seat] = true;
    for (size_t seat = 0; is_at_work && seat < job->seats.count; seat++)
        rs_nccl_add_life(job, seat, is_at_work[seat] ? RS_LIFE_LOGGED : RS_LIFE_EXITED,
                         review->last_calls[seat]);
}

void rs_nccl_history_add_waits(const struct rs_nccl_history *history, struct rs_nccl_job *job)
{
    if (!(job->sink->needs & RS_FACET_OPEN_CALLS))
        return;

    struct review review = {history, job,
                            RS_NEW(&job->arena, struct lineup, job->communicators.count),
                            RS_NEW(&job->arena, struct progress, job->members.count),
                            RS_NEW(&job->arena, const char *, job->seats.count)};
    if (!review.lineups || !review.members || !review.last_calls)
        return;
    for (size_t i = 0; i < job->communicators.count; i++)
        review.lineups[i].disagreement = review.lineups[i].fewest = RS_UNKNOWN;
    for (size_t i = 0; i < job->members.count; i++)
        review.members[i].standing.open = RS_UNKNOWN;
    line_up(&review);
    find_lineups_in_use(&review);
    add_collectives(&review);
    add_messages(&review);
    add_lives(&review);
    for (size_t i = 0; i < job->communicators.count; i++) {
        job->failed |= review.lineups[i].kinds.failed;
        RS_VEC_FREE(&review.lineups[i].kinds);
    }
    job->failed |= !rs_tuples_free(&review.messages);
}
