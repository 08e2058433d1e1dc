/* analyze/hang/mismatch.c: who is to blame for a collective that members called differently. */
#include "analyze/hang/verdicts.h"

#include <inttypes.h>

/* (signature, rank, rank) of all who show that collective, signatures numbered in rank order. Sets
 * `leaving` if one of them ends the library. */
static rs_keys sort_callers(struct rs_hang_scene *scene, const struct rs_hang_node *node,
                            struct rs_strings *signatures, int64_t *leaving)
{
    const struct rs_table *table = scene->finishing->partials[RS_HANG_RECENTS];
    size_t end = rs_keys_count_up_to(&scene->recents, node->group, node->sequence);
    rs_keys callers = {0};

    for (size_t i = rs_keys_count_up_to(&scene->recents, node->group, node->sequence - 1); i < end;
         i++) {
        uint32_t row = scene->recents.items[i].item;

        RS_PUSH(
            &callers,
            (struct rs_key){0, rs_hang_find_rank(scene, rs_table_row(table, row)[1].number), row});
    }
    rs_keys_sort(&callers);
    for (size_t i = 0; i < callers.count; i++) {
        struct rs_key *key = &callers.items[i];

        key->major =
            rs_strings_intern(signatures, rs_bytes_of(rs_table_row(table, key->item)[3].text));
        *leaving = rs_table_row(table, key->item)[4].number ? key->major : *leaving;
        key->item = (uint32_t)key->minor;
    }
    rs_keys_sort(&callers);
    return callers;
}

/* The way that most ranks took; 0 for a tie. A rank that is leaving has skipped something. */
static int64_t usual_signature(const rs_keys *callers, int64_t leaving)
{
    int64_t usual = 0, most = 0;

    for (size_t first = 0, end; first < callers->count; first = end) {
        int64_t signature = callers->items[first].major;

        end = rs_keys_count_up_to(callers, signature, INT64_MAX);

        int64_t weight = 2 * (int64_t)(end - first) - (signature == leaving);
        usual = weight > most ? signature : weight == most ? 0 : usual;
        most = rs_max(most, weight);
    }
    return usual;
}

void rs_hang_report_mismatch(struct rs_hang_verdicts *verdicts, uint32_t index)
{
    struct rs_hang_scene *scene = verdicts->scene;
    const struct rs_hang_node *node = &scene->nodes.items[index];
    struct rs_strings signatures = {0};
    int64_t leaving = RS_NONE;
    rs_keys callers = sort_callers(scene, node, &signatures, &leaving);
    int64_t usual = usual_signature(&callers, leaving);
    const struct rs_hang_rank *culprit = NULL;
    const char *odd = "", *most = ", and no way is the usual one";

    for (size_t first = 0, end, shown = 0; first < callers.count; first = end) {
        int64_t signature = callers.items[first].major;

        end = rs_keys_count_up_to(&callers, signature, INT64_MAX);

        const char *part =
            rs_arena_printf(scene->arena, "%s called %s",
                            rs_hang_name_ranks(scene, callers.items + first, end - first),
                            rs_strings_get(&signatures, (uint32_t)signature).data);
        if (signature == usual) {
            most = rs_arena_printf(scene->arena, ", where %s", part);
            continue;
        }
        for (size_t i = first; i < end; i++)
            rs_hang_blame(scene, callers.items[i].item, index);
        culprit = culprit ? culprit : &scene->ranks.items[callers.items[first].item];
        if (++shown <= RS_HANG_PARTS_SHOWN + 1)
            odd = rs_arena_printf(scene->arena, "%s%s%s", odd, shown > 1 ? "; " : "",
                                  shown <= RS_HANG_PARTS_SHOWN ? part : "...");
    }

    const struct rs_hang_call *call = culprit ? culprit->shown : NULL;
    rs_hang_add_finding(
        verdicts, "hang-mismatch", culprit,
        call && call->group == node->group && call->sequence == node->sequence ? call : NULL,
        rs_arena_printf(scene->arena, "Collective #%" PRId64 " of %s is mismatched: %s%s.",
                        node->sequence, rs_hang_name_group(scene, node->group), odd, most));
    scene->failed |= callers.failed || signatures.failed;
    RS_VEC_FREE(&callers);
    rs_strings_free(&signatures);
}
