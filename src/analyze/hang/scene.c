/* analyze/hang/scene.c: takes each rank's last state into tables, and those into a scene. */
#include "analyze/hang/scene.h"

const struct rs_schema rs_hang_partials[] = {
    {"ranks", (const struct rs_column[]){{"rank", RS_INT},
                                         {"host", RS_TEXT},
                                         {"last_call", RS_TEXT},
                                         {"life", RS_INT},
                                         {"finished", RS_BOOL},
                                         {"is_copy", RS_BOOL},
                                         {"exit_code", RS_INT},
                                         {"pid", RS_INT},
                                         {"last_ns", RS_INT},
                                         {"seen_ns", RS_INT},
                                         {"calls", RS_INT},
                                         {"progress", RS_INT},
                                         {"first_ns", RS_INT},
                                         {"signal", RS_INT},
                                         {"is_killed", RS_BOOL},
                                         {"owns_signal", RS_BOOL},
                                         {0}}},
    {"calls", (const struct rs_column[]){{"rank", RS_INT},
                                         {"start_ns", RS_INT},
                                         {"group", RS_TEXT},
                                         {"name", RS_TEXT},
                                         {"inside", RS_TEXT},
                                         {"origin", RS_TEXT},
                                         {"op", RS_INT},
                                         {"waiting", RS_INT},
                                         {"peer", RS_INT},
                                         {"sequence", RS_INT},
                                         {"tag", RS_INT},
                                         {"is_counted", RS_BOOL},
                                         {0}}},
    {"positions", (const struct rs_column[]){{"group", RS_TEXT},
                                             {"rank", RS_INT},
                                             {"begun", RS_INT},
                                             {"is_rough", RS_BOOL},
                                             {"description", RS_TEXT},
                                             {"members", RS_TEXT},
                                             {"is_world", RS_BOOL},
                                             {0}}},
    {"recents", (const struct rs_column[]){{"group", RS_TEXT},
                                           {"rank", RS_INT},
                                           {"sequence", RS_INT},
                                           {"signature", RS_TEXT},
                                           {"is_leaving", RS_BOOL},
                                           {"given", RS_INT},
                                           {"taken", RS_INT},
                                           {0}}},
    {"messages", (const struct rs_column[]){{"from", RS_INT, .fold = RS_KEY},
                                            {"to", RS_INT, .fold = RS_KEY},
                                            {"unreceived", RS_INT, .fold = RS_SUM},
                                            {"group", RS_TEXT, .fold = RS_KEY},
                                            {"are_signals", RS_BOOL, .fold = RS_KEY},
                                            {0}}},
};

/* ---- From a rank ---- */

/* Of a rank's processes, the one that communicates speaks for it, but any one's work counts. */
static struct rs_process main_process(const struct rs_rank *rank)
{
    struct rs_process best = rank->processes.items[0];
    int64_t progress = best.progress;

    for (size_t i = 1; i < rank->processes.count; i++) {
        struct rs_process process = rank->processes.items[i];

        progress = rs_add(progress, process.progress);
        if (process.communicates != best.communicates ? process.communicates
                                                      : process.calls > best.calls)
            best = process;
    }
    best.progress = progress;
    return best;
}

/* A signal's handler can exit from inside a call that hangs. */
static bool has_finished(const struct rs_rank *rank, const struct rs_process *process)
{
    for (size_t i = 0; !process->has_finalized && i < rank->open_calls.count; i++)
        if (rank->open_calls.items[i].waiting == RS_WAIT_BLOCKED && rank->open_calls.items[i].group)
            return false;
    return process->life == RS_LIFE_EXITED ||
           (process->has_finalized && process->life == RS_LIFE_GONE);
}

static union rs_cell text_of(const struct rs_rank *rank, uint32_t id)
{
    return rs_text(rs_rank_text(rank, id));
}

static void map_waits(const struct rs_rank *rank, struct rs_table *const *partials)
{
    for (size_t i = 0; i < rank->open_calls.count; i++) {
        const struct rs_open_call *call = &rank->open_calls.items[i];

        rs_table_add(partials[RS_HANG_CALLS],
                     RS_ROW(rs_int(rank->number), rs_int(call->start_ns),
                            text_of(rank, call->group), text_of(rank, call->name),
                            text_of(rank, call->inside), text_of(rank, call->origin),
                            rs_int(call->op), rs_int(call->waiting), rs_int(call->peer),
                            rs_int(call->sequence), rs_int(call->tag), rs_int(call->is_counted)));
    }
}

static void map_messages(const struct rs_rank *rank, bool is_finished, struct rs_table *messages)
{
    for (size_t i = 0; i < rank->message_counts.count; i++) {
        struct rs_message_count count = rank->message_counts.items[i];
        union rs_cell group = text_of(rank, count.group), are_signals = rs_int(count.are_signals);

        /* Only the counts tell whether a finished rank has answered what may be over. */
        if (is_finished && !count.group)
            continue;
        if (count.sent > 0)
            rs_table_add(messages, RS_ROW(rs_int(rank->number), rs_int(count.peer),
                                          rs_int(count.sent), group, are_signals));
        if (count.received > 0)
            rs_table_add(messages, RS_ROW(rs_int(count.peer), rs_int(rank->number),
                                          rs_int(-count.received), group, are_signals));
    }
}

enum rs_status rs_hang_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                           struct rs_error *error)
{
    (void)error;
    if (rank->processes.count == 0)
        return RS_OK;

    struct rs_process process = main_process(rank);
    bool is_finished = has_finished(rank, &process);
    rs_table_add(mapping->partials[RS_HANG_RANKS],
                 RS_ROW(rs_int(rank->number), text_of(rank, rank->host),
                        text_of(rank, process.last_call), rs_int(process.life), rs_int(is_finished),
                        rs_int(process.is_copy), rs_int(process.exit_code), rs_int(process.pid),
                        rs_int(process.last_ns), rs_int(process.seen_ns), rs_int(process.calls),
                        rs_int(process.progress), rs_int(process.first_ns), rs_int(process.signal),
                        rs_int(process.is_killed), rs_int(process.owns_signal)));
    if (!is_finished)
        map_waits(rank, mapping->partials);
    map_messages(rank, is_finished, mapping->partials[RS_HANG_MESSAGES]);
    for (size_t i = 0; i < rank->positions.count; i++) {
        const struct rs_position *position = &rank->positions.items[i];

        rs_table_add(mapping->partials[RS_HANG_POSITIONS],
                     RS_ROW(text_of(rank, position->group), rs_int(rank->number),
                            rs_int(position->begun), rs_int(position->may_count_messages),
                            text_of(rank, position->description), text_of(rank, position->members),
                            rs_int(position->is_world)));
    }
    for (size_t i = 0; i < rank->recent_calls.count; i++) {
        const struct rs_recent_call *call = &rank->recent_calls.items[i];

        rs_table_add(mapping->partials[RS_HANG_RECENTS],
                     RS_ROW(text_of(rank, call->group), rs_int(rank->number),
                            rs_int(call->sequence), text_of(rank, call->signature),
                            rs_int(call->is_leaving), rs_int(call->given), rs_int(call->taken)));
    }
    return RS_OK;
}

/* ---- Into a scene ---- */

static int compare_ranks(const void *a, const void *b)
{
    return rs_compare(((const struct rs_hang_rank *)a)->number,
                      ((const struct rs_hang_rank *)b)->number);
}

uint32_t rs_hang_find_rank(const struct rs_hang_scene *scene, int64_t number)
{
    if (number < 0 || number > RS_RANK_MAX || scene->ranks.count == 0)
        return RS_HANG_NONE;
    if ((size_t)number < scene->ranks.count && scene->ranks.items[number].number == number)
        return (uint32_t)number;

    const struct rs_hang_rank *found =
        bsearch(&(struct rs_hang_rank){(int32_t)number}, scene->ranks.items, scene->ranks.count,
                sizeof *found, compare_ranks);
    return found ? (uint32_t)(found - scene->ranks.items) : RS_HANG_NONE;
}

static void load_ranks(struct rs_hang_scene *scene)
{
    const struct rs_table *table = scene->finishing->partials[RS_HANG_RANKS];

    for (size_t row = 0; row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);
        struct rs_process process = {(enum rs_life)cells[3].number,
                                     .is_copy = cells[5].number,
                                     .exit_code = (int32_t)cells[6].number,
                                     .pid = cells[7].number,
                                     .last_ns = cells[8].number,
                                     .seen_ns = cells[9].number,
                                     .calls = cells[10].number,
                                     .progress = cells[11].number,
                                     .first_ns = rs_table_get(table, row, "first_ns").number,
                                     .signal = (int32_t)rs_table_get(table, row, "signal").number,
                                     .is_killed = rs_table_get(table, row, "is_killed").number,
                                     .owns_signal = rs_table_get(table, row, "owns_signal").number};

        RS_PUSH(&scene->ranks,
                (struct rs_hang_rank){(int32_t)cells[0].number,
                                      cells[4].number ? RS_HANG_FINISHED : RS_HANG_OUTSIDE, process,
                                      cells[1].text, cells[2].text});
        scene->is_live |= process.life == RS_LIFE_RUNNING || process.life == RS_LIFE_STOPPED;
        scene->is_dumped |= process.life == RS_LIFE_DUMPED;
        scene->crash = rs_hang_is_crash(process.signal) ? process.signal : scene->crash;
        scene->has_killed |= process.is_killed;
        scene->is_logged |= process.life == RS_LIFE_LOGGED;
    }
    RS_VEC_SORT(&scene->ranks, compare_ranks);
    for (size_t i = 0; i < scene->ranks.count; i++) {
        struct rs_hang_rank *rank = &scene->ranks.items[i];

        rank->is_frozen =
            scene->is_live && rank->state != RS_HANG_FINISHED &&
            (rank->process.life == RS_LIFE_STOPPED || rank->process.life == RS_LIFE_GONE);
    }
}

/* Ranks that should have left a file. Those that --ranks leaves out are not missing. */
static void add_missing_ranks(struct rs_hang_scene *scene)
{
    enum {
        MISSING_MAX = 1 << 17 /* bounds the work for an absurd world size */
    };
    const struct rs_table *roster = scene->finishing->ranks;
    size_t present = scene->ranks.count, next = 0, position = 0;
    int64_t world_size = 0;
    rs_ranges chosen = {0};
    struct rs_error ignored;

    for (const char *text;
         (text = rs_settings_next(scene->finishing->settings, "ranks", &position));)
        rs_ranges_parse(&chosen, text, &ignored);
    for (size_t row = 0; row < roster->row_count; row++)
        world_size = rs_max(world_size, rs_table_get(roster, row, "world_size").number);
    for (int32_t number = 0; number < world_size && (size_t)number < present + MISSING_MAX;
         number++) {
        if (next < present && scene->ranks.items[next].number == number)
            next++;
        else if (rs_ranges_hold(&chosen, number))
            RS_PUSH(&scene->ranks, (struct rs_hang_rank){number,
                                                         RS_HANG_MISSING,
                                                         {.pid = RS_UNKNOWN,
                                                          .last_ns = RS_UNKNOWN,
                                                          .seen_ns = RS_UNKNOWN,
                                                          .calls = RS_UNKNOWN,
                                                          .progress = RS_UNKNOWN}});
    }
    if (scene->ranks.count > present)
        RS_VEC_SORT(&scene->ranks, compare_ranks);
    scene->failed |= chosen.failed;
    RS_VEC_FREE(&chosen);
}

/* Only groups with an open call are kept, so they are added before any other is looked up. */
static uint32_t group_named(struct rs_hang_scene *scene, const char *name, bool may_add)
{
    uint32_t id = name ? rs_strings_intern(&scene->group_names, rs_bytes_of(name)) : 0;

    if (may_add && id == scene->groups.count + 1)
        RS_PUSH(&scene->groups,
                (struct rs_hang_group){name, .first_open = RS_UNKNOWN, .anyone = RS_HANG_NONE});
    return id > 0 && id <= scene->groups.count ? id - 1 : RS_HANG_NONE;
}

static void load_calls(struct rs_hang_scene *scene)
{
    struct rs_table *table = scene->finishing->partials[RS_HANG_CALLS];

    rs_table_sort(table, "rank,start_ns");
    if (!RS_RESERVE(&scene->calls, table->row_count))
        return;
    for (size_t row = 0; row < table->row_count; row++) {
        const union rs_cell *cells = rs_table_row(table, row);
        uint32_t index = rs_hang_find_rank(scene, cells[0].number);

        if (index == RS_HANG_NONE)
            continue;

        struct rs_hang_rank *rank = &scene->ranks.items[index];
        if (rank->call_count++ == 0)
            rank->calls = &scene->calls.items[scene->calls.count];
        scene->calls.items[scene->calls.count++] = (struct rs_hang_call){
            .rank = index,
            .start_ns = cells[1].number,
            .group = group_named(scene, cells[2].text, true),
            .name = cells[3].text ? cells[3].text : "[unknown]",
            .inside = cells[4].text,
            .origin = cells[5].text,
            .op = (enum rs_op)cells[6].number,
            .waiting = (enum rs_waiting)cells[7].number,
            .peer = (int32_t)cells[8].number,
            .sequence = cells[9].number,
            .tag = cells[10].number,
            .is_counted = cells[11].number,
            .target = RS_HANG_NONE,
        };
    }
}

static void load_groups(struct rs_hang_scene *scene)
{
    const struct rs_table *positions = scene->finishing->partials[RS_HANG_POSITIONS];
    const struct rs_table *recents = scene->finishing->partials[RS_HANG_RECENTS];

    for (uint32_t row = 0; row < positions->row_count; row++) {
        const union rs_cell *cells = rs_table_row(positions, row);
        uint32_t group = group_named(scene, cells[0].text, false);

        if (group != RS_HANG_NONE)
            RS_PUSH(&scene->positions,
                    (struct rs_key){group, rs_hang_find_rank(scene, cells[1].number), row});
    }
    for (uint32_t row = 0; row < recents->row_count; row++) {
        const union rs_cell *cells = rs_table_row(recents, row);
        uint32_t group = group_named(scene, cells[0].text, false);

        if (group != RS_HANG_NONE && cells[3].text)
            RS_PUSH(&scene->recents, (struct rs_key){group, cells[2].number, row});
    }
    rs_keys_sort(&scene->positions);
    rs_keys_sort(&scene->recents);
    for (size_t i = 0; i < scene->positions.count; i++) {
        const union rs_cell *cells = rs_table_row(positions, scene->positions.items[i].item);
        struct rs_hang_group *group = &scene->groups.items[scene->positions.items[i].major];

        group->description = group->description ? group->description : cells[4].text;
        group->members = group->members ? group->members : cells[5].text;
        group->is_world |= cells[6].number;
    }
}

void rs_hang_scene_load(struct rs_hang_scene *scene)
{
    load_ranks(scene);
    if (scene->ranks.count == 0)
        return;
    add_missing_ranks(scene);
    load_calls(scene);
    if (scene->groups.count > 0)
        load_groups(scene);
}

bool rs_hang_is_awaited(const struct rs_hang_scene *scene, const struct rs_hang_call *call)
{
    return call->waiting != RS_WAIT_POSTED &&
           !(call->waiting == RS_WAIT_POLLED && scene->ranks.items[call->rank].is_idle);
}

bool rs_hang_scene_failed(const struct rs_hang_scene *scene)
{
    return scene->failed || scene->arena->failed || scene->ranks.failed || scene->calls.failed ||
           scene->groups.failed || scene->nodes.failed || scene->group_names.failed ||
           scene->positions.failed || scene->recents.failed || scene->edges.failed;
}

void rs_hang_scene_free(struct rs_hang_scene *scene)
{
    RS_VEC_FREE(&scene->ranks);
    RS_VEC_FREE(&scene->calls);
    RS_VEC_FREE(&scene->groups);
    RS_VEC_FREE(&scene->nodes);
    RS_VEC_FREE(&scene->positions);
    RS_VEC_FREE(&scene->recents);
    RS_VEC_FREE(&scene->edges);
    rs_strings_free(&scene->group_names);
}
