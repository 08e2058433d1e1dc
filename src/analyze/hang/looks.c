/* analyze/hang/looks.c: carries one look at a running job over to the next, and compares them. */
#include "analyze/hang/scene.h"

/* Its first value is the look's age; each further one is "rank calls progress seen_ns". */
static const char earlier_setting[] = "hang-earlier";

static const char *const life_names[] = {
    [RS_LIFE_DUMPED] = "dumped", [RS_LIFE_RUNNING] = "running", [RS_LIFE_STOPPED] = "stopped",
    [RS_LIFE_GONE] = "dead",     [RS_LIFE_EXITED] = "exited",   [RS_LIFE_LOGGED] = "logged",
    [RS_LIFE_SILENT] = "silent",
};

static const struct rs_schema activity_schema = {
    "activity",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"calls", RS_COUNTED, "calls"},
        {"progress", RS_COUNTED, "progress"},
        {"seen_ns", RS_INT},
        {"process", RS_TEXT, "process"},
        {"is_copy", RS_BOOL},
        {"advanced", RS_BOOL, "advanced"},
        {"host", RS_TEXT, "host"},
        {"pid", RS_INT, "pid"},
        {0},
    },
    "Activity",
};

void rs_hang_add_activity(struct rs_hang_scene *scene)
{
    struct rs_table *table = rs_result_add(scene->finishing->result, &activity_schema);

    for (size_t i = 0; table && i < scene->ranks.count; i++) {
        const struct rs_hang_rank *rank = &scene->ranks.items[i];
        const struct rs_process *process = &rank->process;
        bool is_known = rank->has_advanced || scene->watched_ns != RS_UNKNOWN;

        if (rank->state != RS_HANG_MISSING)
            rs_table_add(table, RS_ROW(rs_int(rank->number), rs_int(process->calls),
                                       rs_int(process->progress), rs_int(process->seen_ns),
                                       rs_text(life_names[process->life]), rs_int(process->is_copy),
                                       rs_int(is_known ? rank->has_advanced : RS_UNKNOWN),
                                       rs_text(rank->host), rs_int(process->pid)));
    }
    if (table)
        table->only_on_request = true;
}

static bool is_life(const char *name, enum rs_life life)
{
    return name && strcmp(name, life_names[life]) == 0;
}

enum rs_hang_liveness rs_hang_liveness(const struct rs_result *result)
{
    const struct rs_table *table = rs_result_find(result, activity_schema.name);
    enum rs_hang_liveness most = RS_HANG_OVER;

    for (size_t row = 0; table && row < table->row_count; row++) {
        const char *life = rs_table_get(table, row, "process").text;
        enum rs_hang_liveness liveness = RS_HANG_MAY_RUN;

        if (is_life(life, RS_LIFE_EXITED) || is_life(life, RS_LIFE_DUMPED) ||
            is_life(life, RS_LIFE_LOGGED) || is_life(life, RS_LIFE_SILENT))
            liveness = RS_HANG_OVER;
        else if (is_life(life, RS_LIFE_GONE))
            liveness = RS_HANG_SEEMS_DEAD;
        else if (life && rs_table_get(table, row, "is_copy").number)
            liveness = RS_HANG_RUNS_COPYING;
        most = liveness > most ? liveness : most;
    }
    return most;
}

enum rs_status rs_hang_remember(const struct rs_result *earlier, int64_t age_ns,
                                struct rs_settings *settings, struct rs_error *error)
{
    const struct rs_table *table = rs_result_find(earlier, activity_schema.name);
    char text[4 * (RS_INT_TEXT_MAX + 1)];

    *rs_print_int(text, age_ns) = '\0';

    enum rs_status status = rs_settings_add(settings, earlier_setting, text, error);
    for (size_t row = 0; status == RS_OK && table && row < table->row_count; row++) {
        char *end = text;

        for (size_t column = 0; column < 4; column++) {
            end = rs_print_int(end, rs_max(rs_table_row(table, row)[column].number, -1));
            *end++ = ' ';
        }
        end[-1] = '\0';
        status = rs_settings_add(settings, earlier_setting, text, error);
    }
    return status;
}

static int64_t take_number(struct rs_bytes *rest)
{
    struct rs_bytes field;

    return rs_bytes_split(rest, ' ', &field) ? rs_parse_int(field) : RS_UNKNOWN;
}

void rs_hang_compare_looks(struct rs_hang_scene *scene)
{
    const struct rs_settings *settings = scene->finishing->settings;
    size_t position = 0;
    const char *text = rs_settings_next(settings, earlier_setting, &position);

    scene->watched_ns = text ? rs_parse_int(rs_bytes_of(text)) : RS_UNKNOWN;
    if (!text)
        return;
    /* A rank that the earlier look lacks has started since. */
    for (size_t i = 0; i < scene->ranks.count; i++)
        scene->ranks.items[i].has_advanced = scene->ranks.items[i].state != RS_HANG_MISSING;
    while ((text = rs_settings_next(settings, earlier_setting, &position))) {
        struct rs_bytes rest = rs_bytes_of(text);
        uint32_t index = rs_hang_find_rank(scene, take_number(&rest));
        int64_t calls = take_number(&rest), progress = take_number(&rest);

        if (index == RS_HANG_NONE)
            continue;

        struct rs_hang_rank *rank = &scene->ranks.items[index];
        bool runs = rank->process.life == RS_LIFE_RUNNING;
        rank->has_advanced = rank->process.progress > progress;
        rank->is_idle = runs && rank->process.calls == calls;
        /* The same copy twice shows nothing. */
        if (runs && rank->process.is_copy && rank->process.seen_ns == take_number(&rest)) {
            scene->watched_ns = RS_UNKNOWN;
            rank->is_idle = false;
        }
    }
    for (size_t i = 0; i < scene->ranks.count; i++)
        scene->has_advanced |= scene->ranks.items[i].has_advanced;
}
