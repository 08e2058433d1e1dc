/* analyze/hang/findings.c: decides who is to blame at each end of the waits, and says why. */
#include "analyze/hang/verdicts.h"
#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>

/* A wait so long is no transfer under way. */
#define LONG_WAIT_NS INT64_C(10000000000)

const struct rs_key *rs_hang_waiters_of(const struct rs_hang_verdicts *verdicts, uint32_t node,
                                        size_t *count)
{
    size_t first = rs_keys_count_up_to(&verdicts->waiters, node, -1);

    *count = rs_keys_count_up_to(&verdicts->waiters, node, INT64_MAX) - first;
    return *count ? verdicts->waiters.items + first : NULL;
}

const char *rs_hang_name_waiters(const struct rs_hang_verdicts *verdicts, uint32_t node,
                                 const char *one, const char *several)
{
    size_t count;
    const struct rs_key *keys = rs_hang_waiters_of(verdicts, node, &count);

    return rs_arena_printf(verdicts->scene->arena, "%s %s",
                           count ? rs_hang_name_ranks(verdicts->scene, keys, count) : "others",
                           count == 1 ? one : several);
}

static const char *next_step(const struct rs_hang_verdicts *verdicts,
                             const struct rs_hang_rank *rank)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const struct rs_typed *typed = &scene->finishing->typed;

    if (!verdicts->is_alone)
        return rs_arena_printf(scene->arena, "rankscope hang %s", typed->paths);
    if (rank && rank->state == RS_HANG_MISSING)
        return rs_arena_printf(scene->arena, "rankscope info %s", typed->paths);
    if (rank && (rank->process.life == RS_LIFE_RUNNING || rank->process.life == RS_LIFE_STOPPED))
        return rs_arena_printf(scene->arena, "gdb -p %" PRId64 " -batch -ex 'thread apply all bt'",
                               rank->process.pid);
    return rs_arena_printf(scene->arena, "rankscope hang %s --table hang", typed->paths);
}

void rs_hang_add_finding(const struct rs_hang_verdicts *verdicts, const char *kind,
                         const struct rs_hang_rank *rank, const struct rs_hang_call *call,
                         const char *message)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const char *origin = call && call->origin
                             ? rs_arena_printf(scene->arena, " Rank %d called it at %s.",
                                               scene->ranks.items[call->rank].number, call->origin)
                             : "";
    const char *host = rank && rank->host && rank->process.pid != RS_UNKNOWN
                           ? rs_arena_printf(scene->arena, " Rank %d is process %" PRId64 " on %s.",
                                             rank->number, rank->process.pid, rank->host)
                           : "";

    rs_table_add(
        verdicts->table,
        RS_ROW(rs_text(kind), rs_id(rank ? rank->number : RS_NONE),
               rs_int(call ? rs_hang_waited_ns(&scene->ranks.items[call->rank]) : RS_UNKNOWN),
               rs_text(rs_arena_printf(scene->arena, "%c%s%s%s", toupper((unsigned char)*message),
                                       message + (*message != '\0'), origin, host)),
               rs_text(next_step(verdicts, rank))));
}

/* ---- Ranks that never arrived ---- */

/* `ranks` are all at one place, and waited for by `witness`: a node, or their own for messages. */
static void report_absent(struct rs_hang_verdicts *verdicts, uint32_t witness,
                          const struct rs_key *ranks, size_t count)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const struct rs_hang_node *node = &scene->nodes.items[witness];
    const struct rs_hang_rank *first = &scene->ranks.items[ranks[0].item];
    const char *who = rs_hang_name_ranks(scene, ranks, count);
    const char *call = rs_hang_name_call(scene, node->call);
    const char *place = rs_arena_printf(scene->arena, "%s %s", count == 1 ? "It is" : "They are",
                                        rs_hang_name_place(scene, first));
    const char *waiters = rs_hang_name_waiters(verdicts, witness, "waits", "wait"), *message;

    for (size_t i = 0; i < count; i++)
        rs_hang_blame(scene, ranks[i].item, ranks[i].item);
    if (first->is_frozen && first->shown && first->shown->target == witness)
        message =
            rs_arena_printf(scene->arena, "%s %s %s, where %s.", who, count == 1 ? "is" : "are",
                            rs_hang_name_place(scene, first), waiters);
    else if (node->kind == RS_NODE_MEETING)
        message = rs_arena_printf(scene->arena, "%s never arrived at %s, where %s. %s.", who, call,
                                  waiters, place);
    else
        message = rs_arena_printf(
            scene->arena, "%s never answered: %s in %s. %s.", who,
            rs_hang_name_waiters(verdicts, witness, "waits", "wait, the first"), call, place);
    if (scene->crash)
        message = rs_arena_printf(
            scene->arena, "%s The job ended with %s, so %s may have died there.", message,
            rs_hang_name_signal(scene, scene->crash), count == 1 ? "it" : "one");
    rs_hang_add_finding(verdicts, "hang-absent", first, node->call, message);
    if (scene->crash || first->is_frozen || first->state == RS_HANG_FINISHED ||
        first->state == RS_HANG_MISSING || first->process.life == RS_LIFE_SILENT)
        return;
    if (scene->is_live)
        rs_messages_add(&scene->finishing->result->notes, NULL,
                        "A rank that works for longer than --wait looks the same as a stuck one.");
    else if (rs_hang_waited_ns(&scene->ranks.items[node->call->rank]) == RS_UNKNOWN)
        rs_messages_add(&scene->finishing->result->notes, NULL,
                        "The files do not say how long the ranks had waited. In a healthy job that "
                        "is killed or dumped, too, some ranks have not yet arrived.");
}

/* For each rank, the node that has waited for it longest. */
static uint32_t *find_witnesses(struct rs_hang_scene *scene)
{
    uint32_t *witnesses = RS_NEW(scene->arena, uint32_t, scene->ranks.count);
    const struct rs_hang_node *nodes = scene->nodes.items;

    for (uint32_t i = 0; witnesses && i < scene->ranks.count; i++)
        witnesses[i] = i;
    for (size_t i = 0; witnesses && i < scene->edges.count; i++) {
        uint32_t from = (uint32_t)scene->edges.items[i].major,
                 to = (uint32_t)scene->edges.items[i].minor;

        if (nodes[from].kind == RS_NODE_RANK || nodes[to].kind != RS_NODE_RANK ||
            nodes[from].root == RS_HANG_NONE)
            continue;

        /* A collective says more than one message does. */
        const struct rs_hang_node *best = &nodes[witnesses[to]];
        if (best->kind == RS_NODE_RANK || nodes[from].call->start_ns < best->call->start_ns)
            witnesses[to] = from;
    }
    return witnesses;
}

static void report_absences(struct rs_hang_verdicts *verdicts)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const uint32_t *witnesses = find_witnesses(scene);
    struct rs_strings places = {0};
    rs_keys absent = {0}; /* (witness, place, rank) */
    size_t missing = 0;

    for (size_t i = 0; i < scene->ranks.count; i++)
        missing += scene->ranks.items[i].state == RS_HANG_MISSING;

    /* Then files were more likely left out than never written. */
    bool most_are_missing = 2 * missing > scene->ranks.count, lacks_files = false;
    for (uint32_t i = 0; witnesses && i < scene->ranks.count; i++) {
        const struct rs_hang_rank *rank = &scene->ranks.items[i];

        if (scene->nodes.items[i].root != i || scene->first_edge[i] < scene->first_edge[i + 1])
            continue;
        if (most_are_missing && rank->state == RS_HANG_MISSING)
            lacks_files = true;
        else
            RS_PUSH(&absent,
                    (struct rs_key){
                        witnesses[i],
                        rs_strings_intern(&places, rs_bytes_of(rs_hang_name_place(scene, rank))),
                        i});
    }
    rs_keys_sort(&absent);
    for (size_t first = 0, end; first < absent.count; first = end) {
        end = rs_keys_count_up_to(&absent, absent.items[first].major, absent.items[first].minor);
        report_absent(verdicts, (uint32_t)absent.items[first].major, absent.items + first,
                      end - first);
    }
    if (verdicts->is_alone &&
        (lacks_files || scene->nodes.items[rs_hang_unseen_node(scene)].root != RS_HANG_NONE))
        rs_hang_add_finding(
            verdicts, "hang-unclear", NULL, NULL,
            "Some waits lead to ranks that are not among the inputs, so they cannot be "
            "followed to their end.");
    scene->failed |= absent.failed || places.failed;
    RS_VEC_FREE(&absent);
    rs_strings_free(&places);
}

/* ---- All ends of the waits ---- */

static void report_other_roots(struct rs_hang_verdicts *verdicts, enum rs_hang_node_kind kind)
{
    const struct rs_hang_scene *scene = verdicts->scene;

    for (uint32_t i = (uint32_t)scene->ranks.count; i < scene->nodes.count; i++) {
        if (scene->nodes.items[i].root != i || scene->nodes.items[i].kind != kind)
            continue;
        if (kind == RS_NODE_MISMATCH)
            rs_hang_report_mismatch(verdicts, i);
        else if (kind == RS_NODE_MEETING)
            rs_hang_report_stalled_meeting(verdicts, i);
        else
            rs_hang_report_stalled_transfers(verdicts, i);
    }
}

/* One look at a running job blames nobody, but a long wait is worth a second. */
static void report_long_wait(struct rs_hang_verdicts *verdicts, const struct rs_hang_rank *longest)
{
    struct rs_hang_scene *scene = verdicts->scene;

    rs_hang_add_finding(verdicts, "hang-suspected", NULL, longest->shown,
                        rs_arena_printf(scene->arena,
                                        "The job is running, and rank %d has been %s for %s.",
                                        longest->number, rs_hang_name_place(scene, longest),
                                        rs_human_time(rs_hang_waited_ns(longest)).text));
}

static const struct rs_hang_rank *longest_waiter(const struct rs_hang_verdicts *verdicts)
{
    const struct rs_hang_rank *longest = NULL;

    for (size_t i = 0; i < verdicts->waiters.count; i++) {
        const struct rs_hang_rank *rank =
            &verdicts->scene->ranks.items[verdicts->waiters.items[i].item];

        if (rs_hang_waited_ns(rank) > (longest ? rs_hang_waited_ns(longest) : LONG_WAIT_NS))
            longest = rank;
    }
    return longest;
}

/* In a healthy job some rank has always not yet arrived, but nobody has waited for long. */
static bool was_advancing(const struct rs_hang_verdicts *verdicts)
{
    enum {
        WAITS_IN_A_RUN = 20
    };

    for (size_t i = 0; i < verdicts->waiters.count; i++) {
        const struct rs_hang_rank *rank =
            &verdicts->scene->ranks.items[verdicts->waiters.items[i].item];
        int64_t waited_ns = rs_hang_waited_ns(rank);

        if (!rank->process.is_killed || waited_ns == RS_UNKNOWN || waited_ns > LONG_WAIT_NS ||
            waited_ns > (rank->process.seen_ns - rank->process.first_ns) / WAITS_IN_A_RUN)
            return false;
    }
    return !verdicts->scene->is_live && !verdicts->scene->crash;
}

static void report_ends(struct rs_hang_verdicts *verdicts)
{
    struct rs_hang_scene *scene = verdicts->scene;

    report_other_roots(verdicts, RS_NODE_MISMATCH);
    if (verdicts->is_alone || !scene->is_logged)
        rs_hang_report_cycles(verdicts);
    if (was_advancing(verdicts)) {
        scene->was_advancing = verdicts->table->row_count == 0;
        return;
    }
    /* Any job that is cut short has ranks that lag, so only `hang` takes that for one. */
    if (verdicts->is_alone || scene->has_killed || (verdicts->is_settled && !scene->is_logged))
        report_absences(verdicts);
    if (verdicts->is_settled || verdicts->is_alone) {
        report_other_roots(verdicts, RS_NODE_MEETING);
        report_other_roots(verdicts, RS_NODE_TRANSFER);
    }
}

void rs_hang_add_findings(struct rs_hang_scene *scene, struct rs_table *findings)
{
    struct rs_hang_verdicts verdicts = {
        scene, findings, .is_alone = rs_settings_has(scene->finishing->settings, RS_HANG_ALONE),
        .came_from = RS_NEW(scene->arena, uint32_t, scene->nodes.count)};

    if (rs_hang_report_deaths(&verdicts) || scene->edges.count == 0)
        return;
    for (size_t i = 0; i < scene->first_edge[scene->ranks.count]; i++) {
        struct rs_key edge = scene->edges.items[i];

        if (i == 0 || edge.major != scene->edges.items[i - 1].major ||
            edge.minor != scene->edges.items[i - 1].minor)
            RS_PUSH(&verdicts.waiters,
                    (struct rs_key){edge.minor, edge.major, (uint32_t)edge.major});
    }
    rs_keys_sort(&verdicts.waiters);

    const struct rs_hang_rank *longest = longest_waiter(&verdicts);
    verdicts.is_settled = scene->is_dumped || scene->is_live || longest;
    if (!rs_hang_may_blame(scene)) {
        if (longest)
            report_long_wait(&verdicts, longest);
    } else if (verdicts.came_from) {
        report_ends(&verdicts);
    }
    scene->failed |= verdicts.waiters.failed;
    RS_VEC_FREE(&verdicts.waiters);
}
