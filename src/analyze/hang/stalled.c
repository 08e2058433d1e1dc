/* analyze/hang/stalled.c: operations that every partner has begun, and that yet do not end. */
#include "analyze/hang/verdicts.h"
#include "base/units.h"

static bool is_past(const struct rs_hang_rank *rank, const struct rs_hang_node *meeting)
{
    for (size_t i = 0; i < rank->call_count; i++)
        if (rank->calls[i].group == meeting->group && rank->calls[i].sequence != RS_UNKNOWN &&
            (rank->calls[i].sequence <= meeting->sequence ||
             rank->calls[i].waiting == RS_WAIT_MAYBE_OVER))
            return false;
    return rank->state != RS_HANG_MISSING;
}

/* If most members are through with it, the fault lies with those that are not. */
static bool report_left_behind(struct rs_hang_verdicts *verdicts, uint32_t index)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const struct rs_hang_node *node = &scene->nodes.items[index];
    int64_t unseen;
    rs_keys past = rs_hang_members(scene, node->group, &unseen);
    size_t count, kept = 0;
    const struct rs_key *behind = rs_hang_waiters_of(verdicts, index, &count);

    for (size_t i = 0; i < past.count; i++)
        if (is_past(&scene->ranks.items[past.items[i].item], node))
            past.items[kept++] = past.items[i];

    bool is_so = count > 0 && kept >= count;
    for (size_t i = 0; is_so && i < count; i++)
        rs_hang_blame(scene, behind[i].item, index);
    if (is_so)
        rs_hang_add_finding(
            verdicts, "hang-stalled", &scene->ranks.items[behind[0].item], node->call,
            rs_arena_printf(
                scene->arena, "%s in %s, which %s finished. Suspect the device or the link there.",
                rs_hang_name_waiters(verdicts, index, "is still", "are still"),
                rs_hang_name_call(scene, node->call), rs_hang_name_ranks(scene, past.items, kept)));
    RS_VEC_FREE(&past);
    return is_so;
}

/* What the members of an all-to-all send is what they receive. The sums do not say who is wrong. */
static bool report_unequal_sums(struct rs_hang_verdicts *verdicts, const struct rs_hang_node *node)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const struct rs_table *recents = scene->finishing->partials[RS_HANG_RECENTS];
    size_t first = rs_keys_count_up_to(&scene->recents, node->group, node->sequence - 1);
    size_t end = rs_keys_count_up_to(&scene->recents, node->group, node->sequence);
    int64_t given = 0, taken = 0, unseen;
    rs_keys members = rs_hang_members(scene, node->group, &unseen);

    for (size_t i = first; i < end; i++) {
        given = rs_add(given, rs_table_get(recents, scene->recents.items[i].item, "given").number);
        taken = rs_add(taken, rs_table_get(recents, scene->recents.items[i].item, "taken").number);
    }

    bool is_so =
        unseen == 0 && members.count == end - first && given >= 0 && taken >= 0 && given != taken;
    if (is_so)
        rs_hang_add_finding(verdicts, "hang-mismatch", NULL, node->call,
                            rs_arena_printf(scene->arena,
                                            "The sizes in %s do not add up: its members send %s "
                                            "elements and expect %s. Compare their split sizes.",
                                            rs_hang_name_call(scene, node->call),
                                            rs_human_count(given).text,
                                            rs_human_count(taken).text));
    RS_VEC_FREE(&members);
    return is_so;
}

void rs_hang_report_stalled_meeting(struct rs_hang_verdicts *verdicts, uint32_t index)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const struct rs_hang_node *node = &scene->nodes.items[index];

    if (report_unequal_sums(verdicts, node) ||
        (verdicts->is_settled && report_left_behind(verdicts, index)))
        return;
    rs_hang_add_finding(
        verdicts, verdicts->is_settled ? "hang-stalled" : "hang-unclear", NULL, node->call,
        rs_arena_printf(scene->arena, "Every member has begun %s, yet %s in it. %s",
                        rs_hang_name_call(scene, node->call),
                        rs_hang_name_waiters(verdicts, index, "is still", "are still"),
                        !verdicts->is_settled ? "It may only have been under way."
                        : scene->is_dumped
                            ? "Suspect the network or a device."
                            : "Suspect counts or types that differ, the network or a device."));
}

/* A message that has lain unreceived beside an open receive does not fit it. */
void rs_hang_report_stalled_transfers(struct rs_hang_verdicts *verdicts, uint32_t index)
{
    struct rs_hang_scene *scene = verdicts->scene;
    size_t count;
    const struct rs_key *ranks = rs_hang_waiters_of(verdicts, index, &count);
    const struct rs_hang_call *call = scene->nodes.items[index].call;
    struct rs_hang_rank *misfit = NULL;

    for (size_t i = count; i-- > 0;) {
        struct rs_hang_rank *rank = &scene->ranks.items[ranks[i].item];

        if (rank->shown->unreceived > 0) {
            misfit = rank;
            if (verdicts->is_settled)
                rs_hang_blame(scene, ranks[i].item, index);
        }
    }
    if (misfit)
        rs_hang_add_finding(
            verdicts, verdicts->is_settled ? "hang-mismatch" : "hang-unclear",
            verdicts->is_settled ? misfit : NULL, misfit->shown,
            rs_arena_printf(scene->arena,
                            "Rank %d is in %s, and has been sent %s message%s that it has "
                            "not received. %s tag or communicator differs.",
                            misfit->number, rs_hang_name_call(scene, misfit->shown),
                            rs_human_count(misfit->shown->unreceived).text,
                            rs_plural(misfit->shown->unreceived),
                            verdicts->is_settled ? "Probably the"
                                                 : "Either that was under way, or the"));
    else
        rs_hang_add_finding(
            verdicts, verdicts->is_settled ? "hang-stalled" : "hang-unclear", NULL, call,
            rs_arena_printf(scene->arena, "Sends and receives are matched, yet %s in %s. %s",
                            rs_hang_name_waiters(verdicts, index, "waits", "wait, the first"),
                            rs_hang_name_call(scene, call),
                            verdicts->is_settled ? "Suspect the network or a device."
                                                 : "They may only have been under way."));
}
