/* cli/watch/view.c: one look as text, or as a line of JSON. */
#include "base/units.h"
#include "cli/watch/watch.h"
#include "render/terminal.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)

static const struct rs_schema hosts_schema = {
    "by_host",
    (const struct rs_column[]){
        {"host", RS_TEXT, "host"},
        {"ranks", RS_TEXT, "ranks"},
        {"least", RS_RATIO, "least work"},
        {"most", RS_RATIO, "most work"},
        {"stragglers", RS_TEXT, "stragglers"},
        {"straggler_count", RS_COUNTED},
        {0},
    },
    "Ranks by host (work: the share of its time in which a rank does not wait or communicate)",
};

static const struct rs_schema watch_schema = {
    "watch",
    (const struct rs_column[]){{"state", RS_TEXT},
                               {"wall_ns", RS_INT},
                               {"from_ns", RS_DURATION},
                               {"to_ns", RS_DURATION},
                               {"quiet_ns", RS_DURATION},
                               {"step_ns", RS_DURATION},
                               {"calls_per_second", RS_REAL},
                               {"alarms", RS_COUNTED},
                               {0}},
};

const char *rs_job_state_name(enum rs_job_state state)
{
    static const char *const names[] = {"running", "paused", "hung", "dead", "finished", "silent"};

    return names[state];
}

/* The time for one unit of progress, in the paces that end within that interval. */
static double unit_ns(const rs_paces *past, int64_t after_ns, int64_t until_ns)
{
    double length_ns = 0, progress = 0;

    for (size_t i = 0; i < past->count; i++) {
        const struct rs_pace *pace = &past->items[i];

        if (pace->end_ns > after_ns && pace->end_ns <= until_ns) {
            length_ns += (double)(pace->end_ns - pace->begin_ns);
            progress += pace->progress;
        }
    }
    return progress > 0 ? length_ns / progress : NAN;
}

static double latest_unit_ns(const rs_paces *past)
{
    int64_t end_ns = past->count ? past->items[past->count - 1].end_ns : 0;

    return unit_ns(past, end_ns - 3 * SECOND_NS, end_ns);
}

double rs_bulletin_step_ns(const struct rs_bulletin *bulletin)
{
    return rs_look_of(bulletin->result)->has_steps ? latest_unit_ns(bulletin->past) : NAN;
}

double rs_bulletin_call_rate(const struct rs_bulletin *bulletin)
{
    return rs_look_of(bulletin->result)->has_steps ? NAN : 1e9 / latest_unit_ns(bulletin->past);
}

/* ---- Text ---- */

static const char *word_state(const struct rs_bulletin *bulletin, struct rs_arena *arena)
{
    struct rs_human quiet = rs_human_moment(bulletin->quiet_ns);

    switch (bulletin->state) {
    case RS_JOB_PAUSED:
        return rs_arena_printf(arena, "no progress for %s", quiet.text);
    case RS_JOB_HUNG:
        return rs_arena_printf(arena, "hung for %s", quiet.text);
    case RS_JOB_DEAD:
        return "the processes are gone without finishing: killed, or crashed";
    case RS_JOB_SILENT:
        return rs_arena_printf(arena, "nothing new for %s, so it has ended, or hangs unseen",
                               quiet.text);
    default:
        return rs_job_state_name(bulletin->state);
    }
}

static void add_status(const struct rs_bulletin *bulletin, struct rs_messages *lines,
                       struct rs_arena *arena)
{
    const struct rs_look *look = rs_look_of(bulletin->result);
    time_t seconds = (time_t)(bulletin->wall_ns / SECOND_NS);
    char clock[16] = "";
    struct tm local;

    if (localtime_r(&seconds, &local))
        strftime(clock, sizeof clock, "%H:%M:%S", &local);
    rs_messages_add(lines, NULL, "%s %.200s: %s rank%s%s, %s", clock, bulletin->path,
                    rs_human_count(look->ranks).text, rs_plural(look->ranks),
                    look->time.end_ns > look->time.start_ns
                        ? rs_arena_printf(arena, " at %s",
                                          rs_human_moment(look->time.end_ns - look->origin_ns).text)
                        : "",
                    word_state(bulletin, arena));
}

/* A bar for each of the latest paces, from 0 up to the highest. */
static void add_pace(const struct rs_bulletin *bulletin, struct rs_messages *lines,
                     struct rs_arena *arena)
{
    enum {
        BARS = 30
    };
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const rs_paces *past = bulletin->past;
    bool has_steps = rs_look_of(bulletin->result)->has_steps;
    size_t first = past->count > BARS ? past->count - BARS : 0;
    double heights[BARS], highest = 0;
    const char *chart = "";

    if (isnan(latest_unit_ns(past)))
        return;
    for (size_t i = first; i < past->count; i++) {
        double ns =
            (double)(past->items[i].end_ns - past->items[i].begin_ns) / past->items[i].progress;

        heights[i - first] = !isfinite(ns) || ns <= 0 ? 0 : has_steps ? ns : 1 / ns;
        highest = fmax(highest, heights[i - first]);
    }
    for (size_t i = first; highest > 0 && i < past->count; i++)
        chart =
            rs_arena_printf(arena, "%s%s", chart, bars[lround(7 * heights[i - first] / highest)]);
    rs_messages_add(
        lines, NULL, "%s %s; over the last %s:",
        has_steps ? rs_human_time(llround(rs_bulletin_step_ns(bulletin))).text
                  : rs_human_count(llround(rs_bulletin_call_rate(bulletin))).text,
        has_steps ? "a step" : "calls a second",
        rs_human_moment(past->items[past->count - 1].end_ns - past->items[first].begin_ns).text);
    rs_messages_add(lines, NULL, "%s", chart);
}

/* Returns the row after the host's last. */
static size_t add_host(const struct rs_table *work, size_t first, struct rs_table *hosts,
                       struct rs_arena *arena)
{
    enum {
        RANGES_SHOWN = 3
    };
    union rs_cell host = rs_table_get(work, first, "host");
    rs_ranges ranks = {0}, stragglers = {0};
    double least = NAN, most = NAN;
    size_t row = first;

    for (; row < work->row_count && rs_table_get(work, row, "host").text == host.text; row++) {
        rs_ranges_append(&ranks, rs_table_get(work, row, "rank").number);
        if (rs_table_get(work, row, "straggler").number)
            rs_ranges_append(&stragglers, rs_table_get(work, row, "rank").number);
        least = fmin(least, rs_table_get(work, row, "share").real);
        most = fmax(most, rs_table_get(work, row, "share").real);
    }
    rs_table_add(hosts, RS_ROW(host, rs_text(rs_ranges_describe(&ranks, RANGES_SHOWN, arena)),
                               rs_real(least), rs_real(most),
                               rs_text(stragglers.count
                                           ? rs_ranges_describe(&stragglers, RANGES_SHOWN, arena)
                                           : NULL),
                               rs_int(rs_ranges_length(&stragglers))));
    RS_VEC_FREE(&ranks);
    RS_VEC_FREE(&stragglers);
    return row;
}

static void add_hosts(const struct rs_bulletin *bulletin, struct rs_result *page,
                      struct rs_arena *arena)
{
    struct rs_table *work = rs_table_copy(rs_result_find(bulletin->result, "work"));
    struct rs_table *hosts = rs_result_add(page, &hosts_schema);

    arena->failed |= !work;
    if (work && hosts) {
        rs_table_sort(work, "host,rank");
        for (size_t row = 0; row < work->row_count;)
            row = add_host(work, row, hosts, arena);
        rs_table_sort(hosts, hosts->row_count > 8 ? "-straggler_count,-most" : "host");
        hosts->top = 8;
    }
    rs_table_destroy(work);
}

/* Alarms come first, so that a small terminal shows them. */
static void add_findings(const struct rs_table *findings, struct rs_result *page,
                         struct rs_arena *arena)
{
    struct rs_table *shown = rs_result_copy(page, findings);
    int message = rs_table_column(findings, "message");

    if (!shown)
        return;
    rs_table_truncate(shown, 0);
    shown->is_findings = true;
    for (int is_alarm = 1; is_alarm >= 0; is_alarm--) {
        for (size_t row = 0; row < findings->row_count; row++) {
            union rs_cell cells[RS_COLUMNS_MAX];

            memcpy(cells, rs_table_row(findings, row), findings->column_count * sizeof *cells);
            cells[message].text =
                rs_arena_printf(arena, "%s%s", is_alarm ? "ALARM: " : "", cells[message].text);
            if (rs_table_get(findings, row, "alarm").number == is_alarm)
                rs_table_add(shown, (struct rs_row){cells, findings->column_count});
        }
    }
}

/* It cuts what is still in the buffer, so that the top of the page stays on the screen. */
static void fit_to_terminal(struct rs_output *out, char *start)
{
    struct winsize size;
    int lines = 0;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 2)
        return;
    for (char *c = start; c < out->next; c++)
        if (*c == '\n' && ++lines == size.ws_row - 1)
            out->next = c + 1;
}

enum rs_status rs_bulletin_show(const struct rs_bulletin *bulletin,
                                const struct rs_text_style *style, bool redraws,
                                struct rs_error *error)
{
    struct rs_result page = {0};
    struct rs_arena arena = {0};
    struct rs_output *out = NULL;

    add_status(bulletin, &page.headlines, &arena);
    add_pace(bulletin, &page.headlines, &arena);
    add_hosts(bulletin, &page, &arena);
    add_findings(bulletin->findings, &page, &arena);
    if (bulletin->findings->row_count == 0 && bulletin->past->count > 0)
        rs_messages_add(&page.notes, NULL, "No findings.");

    enum rs_status status = arena.failed || rs_result_failed(&page)
                                ? rs_fail_memory(error)
                                : rs_output_attach(STDOUT_FILENO, "standard output", error, &out);
    if (status == RS_OK) {
        char *start = out->next;

        rs_put(out, redraws ? "\x1b[H\x1b[J" : "");
        rs_render_text(out, &page, NULL, style);
        if (redraws)
            fit_to_terminal(out, start);
        else
            rs_put_char(out, '\n');
    }
    rs_result_free(&page);
    rs_arena_free(&arena);
    return rs_output_close(out, status, error);
}

/* ---- JSON ---- */

static void add_state(const struct rs_bulletin *bulletin, struct rs_table *table)
{
    const struct rs_look *look = rs_look_of(bulletin->result);
    bool has_time = look->time.end_ns > look->time.start_ns;
    double step_ns = rs_bulletin_step_ns(bulletin);

    rs_table_add(table,
                 RS_ROW(rs_text(rs_job_state_name(bulletin->state)), rs_int(bulletin->wall_ns),
                        rs_int(has_time ? look->time.start_ns - look->origin_ns : RS_UNKNOWN),
                        rs_int(has_time ? look->time.end_ns - look->origin_ns : RS_UNKNOWN),
                        rs_int(bulletin->quiet_ns),
                        rs_int(isnan(step_ns) ? RS_UNKNOWN : llround(step_ns)),
                        rs_real(rs_bulletin_call_rate(bulletin)), rs_int(bulletin->alarms)));
}

enum rs_status rs_bulletin_print_json(const struct rs_bulletin *bulletin, struct rs_error *error)
{
    /* It only borrows. */
    struct rs_result document = {.notes = bulletin->result->notes,
                                 .warnings = bulletin->result->warnings};
    struct rs_table *state = rs_table_create(&watch_schema);
    struct rs_output *out = NULL;

    add_state(bulletin, state);
    RS_PUSH(&document.tables, bulletin->findings);
    for (size_t i = 1; i + 1 < bulletin->result->tables.count; i++)
        RS_PUSH(&document.tables, bulletin->result->tables.items[i]);
    RS_PUSH(&document.tables, state);

    enum rs_status status = !state || rs_table_failed(state) || document.tables.failed
                                ? rs_fail_memory(error)
                                : rs_output_attach(STDOUT_FILENO, "standard output", error, &out);
    if (status == RS_OK)
        rs_render_json_line(out, &document);
    RS_VEC_FREE(&document.tables);
    rs_table_destroy(state);
    return rs_output_close(out, status, error);
}
