/* analyze/skeleton/skeleton.c: makes the skeleton, and tells what could not be matched. */
#include "analyze/skeleton/assembly.h"

#include "analyze/pipeline/slots.h"
#include "base/units.h"

static const struct rs_schema clocks = {
    "clocks",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"offset_ns", RS_DURATION, "offset"},
        {"uncertainty_ns", RS_DURATION, "+/-"},
        {"drift_ppm", RS_REAL, "drift ppm"},
        {"at_ns", RS_INT},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Each rank's clock minus the lowest rank's, at the start (estimated)",
};

static int compare_rank(const void *rank, const void *member)
{
    return rs_compare(*(const int64_t *)rank, ((const struct rs_member *)member)->rank);
}

uint32_t rs_skeleton_member(const struct rs_skeleton *skeleton, int64_t rank)
{
    const struct rs_member *member =
        bsearch(&rank, skeleton->members, skeleton->member_count, sizeof *member, compare_rank);

    return member ? (uint32_t)(member - skeleton->members) : RS_NO_BUCKET;
}

static void destroy(void *skeleton)
{
    rs_arena_free(&((struct rs_skeleton *)skeleton)->arena);
    free(skeleton);
}

static void tell_clocks(const struct rs_skeleton *skeleton, bool have_moved,
                        struct rs_result *result)
{
    struct rs_table *table = rs_result_add(result, &clocks);
    int64_t farthest_ns = 0, worst_ns = 0, untied = 0;

    for (size_t i = 0; i < skeleton->member_count; i++) {
        const struct rs_member *member = &skeleton->members[i];
        bool is_tied = member->uncertainty_ns != RS_UNKNOWN;

        rs_table_add(table, RS_ROW(rs_int(member->rank),
                                   rs_int(is_tied ? member->clock.offset_ns : RS_UNKNOWN),
                                   rs_int(member->uncertainty_ns),
                                   rs_real(is_tied ? 1e6 * member->clock.drift : NAN),
                                   rs_int(member->clock.at_ns), rs_text(member->host)));
        farthest_ns = rs_max(farthest_ns, is_tied ? llabs(member->clock.offset_ns) : 0);
        worst_ns = rs_max(worst_ns, member->uncertainty_ns);
        untied += !is_tied;
    }
    if (table)
        table->only_on_request = true;
    if (have_moved && farthest_ns > 0)
        rs_messages_add(&result->notes, NULL,
                        "The ranks' clocks differ by up to %s, and are aligned to within about %s.",
                        rs_human_time(farthest_ns).text, rs_human_time(worst_ns).text);
    if (untied > 0 && skeleton->matched > 0)
        rs_messages_add(&result->notes, NULL,
                        "Nothing ties the clock%s of %s rank%s to the lowest rank's.",
                        rs_plural(untied), rs_human_count(untied).text, rs_plural(untied));
}

static void tell_matches(const struct rs_skeleton *skeleton, struct rs_messages *notes)
{
    if (skeleton->unmatched > 0 && skeleton->member_count > 1)
        rs_messages_add(notes, NULL,
                        "%s of %s communications are not matched: their partners are absent or in "
                        "doubt, so their waiting is unknown.",
                        rs_human_count(skeleton->unmatched).text,
                        rs_human_count(skeleton->unmatched + skeleton->matched).text);
    if (skeleton->has_inferred_groups)
        rs_messages_add(notes, NULL,
                        "Collectives name no group, so ranks whose calls end together are taken "
                        "for one. Waiting for any other member counts as transfer.");
    if (skeleton->incomplete > 0)
        rs_messages_add(notes, NULL,
                        "%s matched call%s lack%s members of the group. Waiting for those counts "
                        "as transfer.",
                        rs_human_count(skeleton->incomplete).text, rs_plural(skeleton->incomplete),
                        skeleton->incomplete == 1 ? "s" : "");
}

static enum rs_status skeleton_prepare(const struct rs_settings *settings, struct rs_error *error,
                                       unsigned *needs)
{
    (void)needs;
    return rs_layout_check(settings, error);
}

static enum rs_status skeleton_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    struct rs_skeleton *skeleton = calloc(1, sizeof *skeleton);
    bool have_moved = false;

    if (!skeleton)
        return rs_fail_memory(error);
    result->attachment = skeleton;
    result->destroy_attachment = destroy;
    /* Only the pipeline's stages are used, so its remarks do not apply. */
    rs_messages_free(&result->notes);
    rs_messages_free(&result->warnings);
    rs_skeleton_gather(skeleton, finishing);
    if (!skeleton->arena.failed && skeleton->member_count > 0) {
        enum rs_status status = rs_skeleton_lay_out(skeleton, finishing, error);

        if (status != RS_OK)
            return status;
        rs_skeleton_match(skeleton);
    }
    if (!skeleton->arena.failed)
        have_moved = rs_skeleton_align_clocks(skeleton);
    if (!skeleton->arena.failed)
        rs_skeleton_find_waits(skeleton);
    if (!skeleton->arena.failed)
        rs_skeleton_fill_in_starts(skeleton);
    if (skeleton->arena.failed)
        return rs_fail_memory(error);
    tell_clocks(skeleton, have_moved, result);
    tell_matches(skeleton, &result->notes);
    rs_table_sort(rs_result_adopt(result, &finishing->partials[RS_SKELETON_NAMES]),
                  "rank,stall,-total_ns");
    return RS_OK;
}

const struct rs_analysis rs_analysis_skeleton = {
    .name = "skeleton",
    .uses = {&rs_analysis_pipeline},
    .partials = {&rs_skeleton_nodes, &rs_skeleton_ends, &rs_skeleton_members, &rs_skeleton_names},
    .needs = RS_SLOTS_NEEDS | RS_FACET_STEP_TOTALS | RS_NEED_LAUNCHES,
    .prepare = skeleton_prepare,
    .map = rs_skeleton_map,
    .finish = skeleton_finish,
};
