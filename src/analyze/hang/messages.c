/* analyze/hang/messages.c: whom each open send and receive waits for.
 *
 * A call that waits for many requests shows them all as open until the last has ended. The counts
 * of messages sent and received tell which of them have been answered. */
#include "analyze/hang/scene.h"

enum {
    PARTNERS_MAX = 256 /* beyond so many calls between two ranks, one is taken to match */
};

struct post {
    struct rs_hang_scene *scene;
    rs_keys open;        /* (rank, peer and direction, call) */
    rs_keys balances;    /* (receiver, sender, row) */
    rs_keys ordered;     /* the same, for groups that match messages in order */
    int64_t *unreceived; /* for each rank, from all senders */
    bool *is_sent_to;    /* by a send that is not counted yet */
};

static bool receives(const struct rs_hang_call *call)
{
    return call->op == RS_OP_RECV || call->op == RS_OP_SEND_RECV;
}

static int64_t channel(int32_t peer, bool is_receive)
{
    return 2 * (int64_t)peer + is_receive;
}

static size_t find_open(const struct post *post, uint32_t rank, int32_t peer, bool is_receive,
                        size_t *first)
{
    *first = rs_keys_count_up_to(&post->open, rank, channel(peer, is_receive) - 1);
    return rs_keys_count_up_to(&post->open, rank, channel(peer, is_receive)) - *first;
}

static int64_t unreceived(const struct post *post, int32_t sender, int32_t receiver)
{
    const struct rs_key *key = rs_keys_last_up_to(&post->balances, receiver, sender);

    return key && key->minor == sender
               ? rs_table_row(post->scene->finishing->partials[RS_HANG_MESSAGES], key->item)[2]
                     .number
               : 0;
}

/* Whether `rank` has the other half of `call` open, addressed to `peer`. A send stays open beside
 * its rank's other requests, although an earlier receive may have taken it. */
static bool has_partner(const struct post *post, const struct rs_hang_call *call, uint32_t rank,
                        int32_t peer)
{
    size_t first, count = find_open(post, rank, peer, !receives(call), &first);

    for (size_t i = first; i < first + count && count <= PARTNERS_MAX; i++) {
        const struct rs_hang_call *other = &post->scene->calls.items[post->open.items[i].item];

        if (receives(call) && other->is_counted && unreceived(post, call->peer, peer) <= 0)
            continue;
        if (other->group == call->group &&
            (other->tag == call->tag || other->tag == RS_UNKNOWN || call->tag == RS_UNKNOWN))
            return true;
    }
    return count > PARTNERS_MAX;
}

static bool is_exchanging(const struct rs_hang_rank *rank)
{
    return rank->call_count > 0 && rank->calls[rank->call_count - 1].op == RS_OP_SEND_RECV;
}

static enum rs_hang_grip grip_of_receive(const struct post *post, struct rs_hang_call *call,
                                         uint32_t peer)
{
    const struct rs_hang_rank *ranks = post->scene->ranks.items;
    int32_t own = ranks[call->rank].number;
    size_t first;

    if (has_partner(post, call, peer, own))
        return RS_GRIP_ANSWERED;
    call->unreceived = rs_max(unreceived(post, call->peer, own), 0);
    if (call->unreceived >= (int64_t)find_open(post, call->rank, call->peer, true, &first))
        return RS_GRIP_ANSWERED;
    /* Where an exchange sends to is not known, so it may be here. */
    return is_exchanging(&ranks[peer]) ? RS_GRIP_LIKELY : RS_GRIP_FIRM;
}

static enum rs_hang_grip grip_of_send(const struct post *post, const struct rs_hang_call *call,
                                      uint32_t peer)
{
    int32_t own = post->scene->ranks.items[call->rank].number;

    if (has_partner(post, call, peer, own) || has_partner(post, call, peer, RS_ANY_PEER) ||
        unreceived(post, own, call->peer) < (call->is_counted ? 1 : 0))
        return RS_GRIP_ANSWERED;
    /* A small message leaves without its receiver. */
    return call->is_counted ? RS_GRIP_LIKELY : RS_GRIP_FIRM;
}

static uint32_t anyone_in(struct rs_hang_scene *scene, const struct rs_hang_call *call)
{
    struct rs_hang_group *group = &scene->groups.items[call->group];

    if (group->anyone != RS_HANG_NONE)
        return group->anyone;
    group->anyone = rs_hang_add_node(
        scene, (struct rs_hang_node){RS_NODE_ANYONE, call->group, RS_UNKNOWN, call});

    int64_t unseen;
    rs_keys members = rs_hang_members(scene, call->group, &unseen);
    for (size_t i = 0; i < members.count; i++)
        if (scene->ranks.items[members.items[i].item].state != RS_HANG_FINISHED)
            rs_hang_add_edge(scene, group->anyone, members.items[i].item);
    if (unseen > 0 || members.count == 0)
        rs_hang_add_edge(scene, group->anyone, rs_hang_unseen_node(scene));
    RS_VEC_FREE(&members);
    return group->anyone;
}

static void link_call(const struct post *post, struct rs_hang_call *call)
{
    struct rs_hang_scene *scene = post->scene;
    uint32_t peer = rs_hang_find_rank(scene, call->peer);

    if (call->peer == RS_ANY_PEER) {
        call->unreceived = post->unreceived[call->rank];
        call->grip =
            call->unreceived > 0 || post->is_sent_to[call->rank] ? RS_GRIP_ANSWERED : RS_GRIP_FIRM;
        peer = call->grip == RS_GRIP_FIRM ? anyone_in(scene, call) : peer;
    } else if (peer == RS_HANG_NONE) {
        call->grip = RS_GRIP_LIKELY;
        peer = rs_hang_unseen_node(scene);
    } else if (scene->ranks.items[peer].is_frozen ||
               scene->ranks.items[peer].state == RS_HANG_MISSING) {
        call->grip = RS_GRIP_FIRM;
    } else if (scene->ranks.items[peer].state == RS_HANG_FINISHED) {
        call->grip = call->inside ? RS_GRIP_LIKELY : RS_GRIP_FIRM;
    } else if (receives(call)) {
        call->grip = grip_of_receive(post, call, peer);
    } else if (call->op != RS_OP_SEND) {
        call->grip = RS_GRIP_LIKELY;
    } else {
        call->grip = grip_of_send(post, call, peer);
    }
    call->target = call->grip == RS_GRIP_ANSWERED ? rs_hang_transfer_node(scene) : peer;
}

/* How many more messages were sent than received, in the call's group and direction. */
static int64_t ordered_balance(const struct post *post, const struct rs_hang_call *call)
{
    const struct rs_table *table = post->scene->finishing->partials[RS_HANG_MESSAGES];
    const char *group = post->scene->groups.items[call->group].name;
    int32_t own = post->scene->ranks.items[call->rank].number;
    int32_t sender = call->op == RS_OP_SEND ? own : call->peer;
    int32_t receiver = call->op == RS_OP_SEND ? call->peer : own;

    for (size_t i = rs_keys_count_up_to(&post->ordered, receiver, sender - 1),
                end = rs_keys_count_up_to(&post->ordered, receiver, sender);
         i < end; i++) {
        const union rs_cell *cells = rs_table_row(table, post->ordered.items[i].item);

        if (strcmp(cells[3].text, group) == 0 && cells[4].number == (call->op == RS_OP_OTHER))
            return cells[2].number;
    }
    return 0;
}

/* A message that may be over is open if the peer has not posted its half. */
static void link_ordered_call(const struct post *post, struct rs_hang_call *call)
{
    uint32_t peer = rs_hang_find_rank(post->scene, call->peer);
    int64_t balance = ordered_balance(post, call);

    if (peer == RS_HANG_NONE || post->scene->ranks.items[peer].state == RS_HANG_MISSING ||
        (call->op == RS_OP_SEND ? balance <= 0 : balance >= 0))
        return;
    /* A small message leaves without its receiver. */
    call->grip = call->op == RS_OP_SEND ? RS_GRIP_LIKELY : RS_GRIP_FIRM;
    call->target = peer;
}

static bool is_message(const struct rs_hang_call *call)
{
    return call->sequence == RS_UNKNOWN && call->peer != RS_NONE && call->group != RS_HANG_NONE;
}

static void index_messages(struct post *post)
{
    struct rs_hang_scene *scene = post->scene;
    const struct rs_table *balances = scene->finishing->partials[RS_HANG_MESSAGES];

    for (uint32_t i = 0; i < scene->calls.count; i++) {
        const struct rs_hang_call *call = &scene->calls.items[i];
        uint32_t peer = rs_hang_find_rank(scene, call->peer);

        if (!is_message(call) || call->waiting == RS_WAIT_MAYBE_OVER ||
            !(receives(call) || call->op == RS_OP_SEND))
            continue;
        RS_PUSH(&post->open, (struct rs_key){call->rank, channel(call->peer, receives(call)), i});
        if (call->op == RS_OP_SEND && !call->is_counted && peer != RS_HANG_NONE)
            post->is_sent_to[peer] = true;
    }
    for (uint32_t row = 0; row < balances->row_count; row++) {
        const union rs_cell *cells = rs_table_row(balances, row);
        uint32_t receiver = rs_hang_find_rank(scene, cells[1].number);

        if (cells[2].number != 0)
            RS_PUSH(cells[3].text ? &post->ordered : &post->balances,
                    (struct rs_key){cells[1].number, cells[0].number, row});
        if (cells[2].number > 0 && !cells[3].text && receiver != RS_HANG_NONE)
            post->unreceived[receiver] = rs_add(post->unreceived[receiver], cells[2].number);
    }
    rs_keys_sort(&post->open);
    rs_keys_sort(&post->balances);
    rs_keys_sort(&post->ordered);
}

void rs_hang_link_messages(struct rs_hang_scene *scene)
{
    struct post post = {scene, .unreceived = RS_NEW(scene->arena, int64_t, scene->ranks.count),
                        .is_sent_to = RS_NEW(scene->arena, bool, scene->ranks.count)};

    if (!post.unreceived || !post.is_sent_to)
        return;
    index_messages(&post);
    for (size_t i = 0; i < scene->calls.count; i++) {
        struct rs_hang_call *call = &scene->calls.items[i];

        if (is_message(call) && call->waiting == RS_WAIT_MAYBE_OVER)
            link_ordered_call(&post, call);
        else if (is_message(call) && rs_hang_is_awaited(scene, call))
            link_call(&post, call);
    }
    scene->failed |= post.open.failed || post.balances.failed || post.ordered.failed;
    RS_VEC_FREE(&post.open);
    RS_VEC_FREE(&post.balances);
    RS_VEC_FREE(&post.ordered);
}
