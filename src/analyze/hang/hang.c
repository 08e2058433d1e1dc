/* analyze/hang/hang.c: who is stuck where, and on whom. */
#include "analyze/hang/scene.h"
#include "base/units.h"

static const char *const state_names[] = {"in-call", "outside", "finished", "missing"};

static const struct rs_schema hang_schema = {
    "hang",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"state", RS_TEXT, "state"},
        {"call", RS_TEXT, "call"},
        {"peer", RS_INT, "peer"},
        {"group", RS_TEXT, "group"},
        {"culprit", RS_BOOL, "culprit"},
        {"sequence", RS_INT, "number"},
        {"tag", RS_INT, "tag"},
        {"waited_ns", RS_DURATION, "for"},
        {"root", RS_INT, "held by"},
        {"last_call", RS_TEXT},
        {"origin", RS_TEXT},
        {"host", RS_TEXT, "host"},
        {"pid", RS_INT, "pid"},
        {0},
    },
    "Ranks",
};

static const struct rs_schema findings_schema = {
    "findings",
    (const struct rs_column[]){{"kind", RS_TEXT},
                               {"rank", RS_INT},
                               {"cost_ns", RS_DURATION},
                               {"message", RS_TEXT},
                               {"next", RS_TEXT},
                               {0}},
};

static const struct rs_schema places_schema = {
    "places",
    (const struct rs_column[]){
        {"first_ranks", RS_TEXT, "ranks"},
        {"ranks", RS_TEXT},
        {"count", RS_COUNTED, "count"},
        {"culprit", RS_BOOL, "culprit"},
        {"waited_ns", RS_DURATION, "for"},
        {"place", RS_TEXT, "where"},
        {0},
    },
    "Where the ranks are",
};

static void add_rank_rows(const struct rs_hang_scene *scene, struct rs_table *table)
{
    for (size_t i = 0; i < scene->ranks.count; i++) {
        const struct rs_hang_rank *rank = &scene->ranks.items[i];
        const struct rs_hang_call none = {
            .group = RS_HANG_NONE, .peer = RS_NONE, .sequence = RS_UNKNOWN, .tag = RS_UNKNOWN};
        const struct rs_hang_call *call = rank->shown ? rank->shown : &none;
        uint32_t root = scene->nodes.count ? scene->nodes.items[i].root : RS_HANG_NONE;
        uint32_t culprit = root == RS_HANG_NONE || rank->is_culprit
                               ? RS_HANG_NONE
                               : scene->nodes.items[root].culprit;

        rs_table_add(
            table,
            RS_ROW(
                rs_int(rank->number), rs_text(state_names[rank->state]),
                rs_text(call->inside ? call->inside : call->name), rs_id(call->peer),
                rs_text(call->group == RS_HANG_NONE ? NULL : scene->groups.items[call->group].name),
                rs_int(rank->is_culprit), rs_int(call->sequence), rs_int(call->tag),
                rs_int(rs_hang_waited_ns(rank)),
                rs_id(culprit == RS_HANG_NONE ? RS_NONE : scene->ranks.items[culprit].number),
                rs_text(rank->last_call), rs_text(call->origin), rs_text(rank->host),
                rs_int(rank->process.pid)));
    }
}

/* Culprits first, then in the order of each place's first rank. */
static void add_places(struct rs_hang_scene *scene, struct rs_table *table)
{
    enum {
        RANGES_SHOWN = 3
    };
    struct rs_strings places = {0};
    rs_keys ranks = {0};

    for (uint32_t i = 0; i < scene->ranks.count; i++) {
        const struct rs_hang_rank *rank = &scene->ranks.items[i];
        uint32_t place = rs_strings_intern(&places, rs_bytes_of(rs_hang_name_place(scene, rank)));

        RS_PUSH(&ranks, (struct rs_key){!rank->is_culprit, place, i});
    }
    rs_keys_sort(&ranks);
    for (size_t first = 0, end; first < ranks.count; first = end) {
        const struct rs_key *keys = ranks.items + first;
        int64_t waited_ns = RS_UNKNOWN;

        end = rs_keys_count_up_to(&ranks, keys->major, keys->minor);
        for (size_t i = first; i < end; i++)
            waited_ns =
                rs_max(waited_ns, rs_hang_waited_ns(&scene->ranks.items[ranks.items[i].item]));
        rs_table_add(table,
                     RS_ROW(rs_text(rs_hang_list_ranks(scene, keys, end - first, RANGES_SHOWN)),
                            rs_text(rs_hang_list_ranks(scene, keys, end - first, SIZE_MAX)),
                            rs_int((int64_t)(end - first)), rs_int(!keys->major), rs_int(waited_ns),
                            rs_text(rs_strings_get(&places, (uint32_t)keys->minor).data)));
    }
    scene->failed |= ranks.failed || places.failed;
    RS_VEC_FREE(&ranks);
    rs_strings_free(&places);
}

struct census {
    rs_keys culprits, advanced;
    size_t present, finished, waiting;
};

static struct census take_census(const struct rs_hang_scene *scene)
{
    struct census census = {0};

    for (uint32_t i = 0; i < scene->ranks.count; i++) {
        const struct rs_hang_rank *rank = &scene->ranks.items[i];

        if (rank->is_culprit)
            RS_PUSH(&census.culprits, (struct rs_key){.item = i});
        if (rank->has_advanced)
            RS_PUSH(&census.advanced, (struct rs_key){.item = i});
        census.present += rank->state != RS_HANG_MISSING;
        census.finished += rank->state == RS_HANG_FINISHED;
        census.waiting += scene->first_edge && scene->first_edge[i] < scene->first_edge[i + 1];
    }
    return census;
}

static const char *word_blame(struct rs_hang_scene *scene, const struct census *census)
{
    const char *waiting = rs_arena_printf(
        scene->arena, "%s of %s rank%s", rs_human_count((int64_t)census->waiting).text,
        rs_human_count((int64_t)scene->ranks.count).text, rs_plural(scene->ranks.count));
    const char *verb = scene->is_live ? (census->waiting == 1 ? "waits" : "wait")
                                      : (census->waiting == 1 ? "was waiting" : "were waiting");

    if (census->waiting == 0 && census->culprits.count > 0)
        return rs_arena_printf(
            scene->arena, "The job ended because of %s.",
            rs_hang_name_ranks(scene, census->culprits.items, census->culprits.count));
    if (census->waiting == 0 && scene->is_logged)
        return "The logs show no collective that a rank lacks or calls differently. A log does not "
               "say whether the last ones ended.";
    if (census->waiting == 0)
        return scene->is_live ? "No rank waits for another." : "No rank was waiting for another.";
    if (census->culprits.count == 0)
        return rs_arena_printf(scene->arena, "%s %s, but no rank can be blamed.", waiting, verb);
    return rs_arena_printf(
        scene->arena, "%s %s, because of %s.", waiting, verb,
        rs_hang_name_ranks(scene, census->culprits.items, census->culprits.count));
}

/* As when the recorder that wrote the dumps was off, or they only count what was asked for. */
static bool shows_no_call(const struct rs_hang_scene *scene)
{
    for (size_t i = 0; i < scene->ranks.count; i++)
        if (scene->ranks.items[i].last_call)
            return false;
    return scene->is_dumped && scene->calls.count == 0;
}

static const char *word_doubt(const struct rs_hang_scene *scene)
{
    const struct rs_table *positions = scene->finishing->partials[RS_HANG_POSITIONS];

    for (size_t row = 0; row < positions->row_count; row++)
        if (!rs_table_get(positions, row, "is_rough").number)
            return "No rank lags behind its groups, but the input does not say whether their "
                   "collectives ended. Take a second report: if the counts are the same, the job "
                   "is stuck in a transfer or outside any collective.";
    return "The dumps hold no operation, so they neither clear the job nor blame a rank.";
}

static void add_headline(struct rs_hang_scene *scene)
{
    struct rs_result *result = scene->finishing->result;
    struct census census = take_census(scene);

    if (census.present == 0)
        rs_messages_add(
            &result->headlines, NULL,
            "These inputs do not show where a rank is. Give a recording of `rankscope "
            "record`, the dumps of PyTorch's Flight Recorder, or NCCL's logs or RAS report.");
    else if (shows_no_call(scene))
        rs_messages_add(&result->headlines, NULL, "Cannot tell whether the job hangs.");
    else if (census.finished == census.present)
        rs_messages_add(&result->headlines, NULL, "Nothing hangs: every recorded rank finished.");
    else if (scene->was_advancing)
        rs_messages_add(&result->headlines, NULL,
                        "Nothing hung: the job was advancing when it was killed.");
    else if (scene->has_advanced)
        rs_messages_add(&result->headlines, NULL,
                        "The job is advancing: %s made progress between "
                        "two looks, so nobody is blamed.",
                        rs_hang_name_ranks(scene, census.advanced.items, census.advanced.count));
    else if (!rs_hang_may_blame(scene))
        rs_messages_add(&result->headlines, NULL,
                        "The job is running, and its files were not renewed between two looks, so "
                        "nobody is blamed. Give a longer --wait.");
    else if (scene->is_live)
        rs_messages_add(&result->headlines, NULL, "Nothing advanced in %s. %s",
                        rs_human_time(scene->watched_ns).text, word_blame(scene, &census));
    else
        rs_messages_add(&result->headlines, NULL, "%s", word_blame(scene, &census));
    scene->failed |= census.culprits.failed || census.advanced.failed;
    RS_VEC_FREE(&census.culprits);
    RS_VEC_FREE(&census.advanced);
}

static enum rs_status hang_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_hang_scene scene = {finishing, finishing->scratch};
    struct rs_table *ranks = rs_result_add(finishing->result, &hang_schema);
    struct rs_table *findings = rs_result_add(finishing->result, &findings_schema);
    struct rs_table *places = rs_result_add(finishing->result, &places_schema);

    if (!ranks || !findings || !places)
        return rs_fail_memory(error);
    ranks->only_on_request = findings->is_findings = true;
    rs_hang_scene_load(&scene);
    rs_hang_compare_looks(&scene);
    if (scene.calls.count > 0 && !rs_hang_scene_failed(&scene))
        rs_hang_follow_waits(&scene);
    if (!rs_hang_scene_failed(&scene))
        rs_hang_add_findings(&scene, findings);
    if (shows_no_call(&scene))
        rs_table_add(findings, RS_ROW(rs_text("cannot-tell"), rs_id(RS_NONE), rs_int(RS_UNKNOWN),
                                      rs_text(word_doubt(&scene)),
                                      rs_text(rs_arena_printf(scene.arena, "rankscope info %s",
                                                              finishing->typed.paths))));
    if (!rs_hang_scene_failed(&scene)) {
        add_rank_rows(&scene, ranks);
        add_places(&scene, places);
        rs_hang_add_activity(&scene);
    }
    if (!rs_hang_scene_failed(&scene) && rs_settings_has(finishing->settings, RS_HANG_ALONE))
        add_headline(&scene);

    bool failed = rs_hang_scene_failed(&scene);
    rs_hang_scene_free(&scene);
    return failed ? rs_fail_memory(error) : RS_OK;
}

const struct rs_analysis rs_analysis_hang = {
    .name = "hang",
    .summary = "who is stuck where, and on whom",
    .needs = RS_FACET_OPEN_CALLS,
    .partials = {&rs_hang_partials[RS_HANG_RANKS], &rs_hang_partials[RS_HANG_CALLS],
                 &rs_hang_partials[RS_HANG_POSITIONS], &rs_hang_partials[RS_HANG_RECENTS],
                 &rs_hang_partials[RS_HANG_MESSAGES]},
    .map = rs_hang_map,
    .finish = hang_finish,
};
