/* diagnose/watch/vigil.c: compares a look with the job's past, and decides what raises an alarm. */
#include "diagnose/watch/vigil.h"

#include "base/units.h"
#include "diagnose/words.h"

enum {
    PAST_MOST = 512
};

void rs_vigil_free(struct rs_vigil *vigil)
{
    RS_VEC_FREE(&vigil->past);
    RS_VEC_FREE(&vigil->concerns);
    *vigil = (struct rs_vigil){0};
}

/* ---- The past ---- */

static void join(struct rs_pace *pace, const struct rs_pace *next)
{
    pace->end_ns = next->end_ns;
    pace->even_ns += next->even_ns;
    pace->work_ns += next->work_ns;
    pace->progress += next->progress;
    pace->bytes += next->bytes;
}

/* The older half is joined in pairs. */
static void coarsen(rs_paces *past)
{
    size_t kept = 0;

    for (size_t i = 0; i < past->count; i++) {
        if (i < past->count / 2 && i % 2 == 1)
            join(&past->items[kept - 1], &past->items[i]);
        else
            past->items[kept++] = past->items[i];
    }
    past->count = kept;
}

/* Two looks may cut the same time into different windows. */
static void remember(rs_paces *past, const struct rs_look *look)
{
    for (size_t i = 0; i < look->paces.count; i++) {
        struct rs_pace pace = look->paces.items[i];
        struct rs_pace *last = past->count ? &past->items[past->count - 1] : NULL;
        double share = last ? (double)(pace.end_ns - rs_max(last->end_ns, pace.begin_ns)) /
                                  (double)(pace.end_ns - pace.begin_ns)
                            : 1;

        if (!(share > (look->has_steps ? 0.5 : 0)))
            continue;
        if (last && !look->has_steps && share < 1)
            pace =
                (struct rs_pace){last->end_ns,         pace.end_ns,           share * pace.even_ns,
                                 share * pace.work_ns, share * pace.progress, share * pace.bytes};
        if (last && (double)(last->end_ns - last->begin_ns) < RS_SHORTEST_PACE_NS &&
            (double)(pace.begin_ns - last->end_ns) < RS_SHORTEST_PACE_NS)
            join(last, &pace);
        else
            RS_PUSH(past, pace);
        if (past->count == PAST_MOST)
            coarsen(past);
    }
}

static void add_slowdown(const rs_paces *past, const struct rs_look *look, const char *path,
                         struct rs_table *findings, struct rs_arena *scratch)
{
    struct rs_slowdown slowdown = {0};

    for (size_t from = 0; slowdown.episode.end < past->count; from = slowdown.episode.end) {
        slowdown = rs_slowdown_find(past->items, past->count, from, scratch);
        if (slowdown.episode.end <= from)
            return;
    }
    if (past->count == 0)
        return;

    struct rs_dates dates = {past->items[slowdown.episode.first].begin_ns - look->origin_ns,
                             past->items[past->count - 1].end_ns - look->origin_ns, true};
    struct rs_wording wording =
        rs_word_slowdown(slowdown.ratio, slowdown.work_share > 0.5, scratch);
    rs_findings_add_plain(
        findings,
        (struct rs_plain_finding){
            rs_finding_kind_name(RS_FINDING_SLOWDOWN), RS_NONE, llround(slowdown.episode.loss_ns),
            rs_arena_printf(scratch, "%s%s", wording.message, rs_word_dates(dates, scratch)),
            rs_arena_printf(scratch, "rankscope summary %s%s", path,
                            rs_word_time_option(dates, scratch)),
            .advice = wording.advice, .dates = &dates});
}

/* ---- Alarms ---- */

struct judging {
    struct rs_vigil *vigil;
    const struct rs_look *look;
    const struct rs_circumstances *circumstances;
    struct rs_table *judged;
    bool explains_pace, shows_hang;
    struct rs_arena scratch;
};

static struct rs_concern *concern_of(struct rs_vigil *vigil, const struct rs_table *findings,
                                     size_t row)
{
    const char *kind = rs_table_get(findings, row, "kind").text;
    const char *ranks = rs_table_get(findings, row, "ranks").text;
    uint64_t key = rs_hash_int(rs_hash_bytes(kind, strlen(kind)),
                               ranks ? (int64_t)rs_hash_bytes(ranks, strlen(ranks)) : 0);

    for (size_t i = 0; i < vigil->concerns.count; i++)
        if (vigil->concerns.items[i].key == key)
            return &vigil->concerns.items[i];
    return RS_PUSH(&vigil->concerns, (struct rs_concern){key, RS_UNKNOWN, RS_UNKNOWN})
               ? &vigil->concerns.items[vigil->concerns.count - 1]
               : NULL;
}

/* A fault that comes and goes is one alarm. */
static void forget_concerns(struct rs_vigil *vigil, int64_t now_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < vigil->concerns.count; i++) {
        struct rs_concern concern = vigil->concerns.items[i];

        if (concern.sighting == vigil->looks ||
            (concern.is_raised && (double)(now_ns - concern.seen_ns) < RS_ALARM_MEMORY_NS))
            vigil->concerns.items[kept++] = concern;
    }
    vigil->concerns.count = kept;
}

static bool is_hang(const char *kind)
{
    return rs_bytes_starts(rs_bytes_of(kind), "hang-");
}

static bool is_slow_link(const struct rs_table *findings, size_t row)
{
    const char *cause = rs_table_get(findings, row, "cause").text;

    return cause && strcmp(cause, rs_fault_name(RS_FAULT_SLOW_LINK)) == 0;
}

static bool has_lasted(const struct judging *judging, const struct rs_concern *concern,
                       int64_t to_ns)
{
    return judging->circumstances->is_only_look ||
           ((double)concern->looks >= RS_ENOUGH_PERIODS &&
            (to_ns == RS_UNKNOWN || (double)(to_ns - concern->sure_from_ns) >= RS_LASTING_NS));
}

static void judge(struct judging *judging, const struct rs_table *findings, size_t row)
{
    const struct rs_circumstances *circumstances = judging->circumstances;
    const char *kind = rs_table_get(findings, row, "kind").text;
    bool is_slowdown = strcmp(kind, rs_finding_kind_name(RS_FINDING_SLOWDOWN)) == 0;
    bool is_current =
        rs_table_get(findings, row, "ended").number != 1 || circumstances->is_only_look;
    bool may_alarm =
        is_hang(kind) || (is_current && (is_slowdown || rs_table_get(findings, row, "ranks").text));
    struct rs_concern *concern = may_alarm ? concern_of(judging->vigil, findings, row) : NULL;
    union rs_cell cells[RS_COLUMNS_MAX];
    size_t count = findings->column_count;
    bool is_new = false;

    memcpy(cells, rs_table_row(findings, row), count * sizeof *cells);
    if (concern) {
        concern->from_ns = rs_min(concern->from_ns, rs_table_get(findings, row, "from_ns").number);
        concern->sure_from_ns = rs_min(
            concern->sure_from_ns,
            rs_table_get(findings, row,
                         rs_table_get(findings, row, "began").number == 1 ? "from_ns" : "to_ns")
                .number);
        concern->looks += circumstances->has_advanced;
        concern->sighting = judging->vigil->looks;
        concern->seen_ns = judging->look->time.end_ns;
        is_new = !concern->is_raised &&
                 (is_hang(kind) ||
                  has_lasted(judging, concern, rs_table_get(findings, row, "to_ns").number));
        concern->is_raised |= is_new;
        cells[rs_table_column(findings, "from_ns")] = rs_int(concern->from_ns);
    }
    /* A finding's number means nothing outside this look. */
    if (strstr(rs_table_get(findings, row, "next").text, " --finding "))
        cells[rs_table_column(findings, "next")] = rs_text(rs_arena_printf(
            &judging->scratch, "rankscope summary %s%s", circumstances->path,
            rs_word_time_option(
                (struct rs_dates){cells[rs_table_column(findings, "from_ns")].number,
                                  .began = !circumstances->is_only_look},
                &judging->scratch)));
    judging->shows_hang |= is_hang(kind);
    judging->explains_pace |=
        concern && (is_slowdown || (concern->is_raised && is_slow_link(findings, row)));
    cells[count] = rs_int(concern && concern->is_raised);
    cells[count + 1] = rs_int(is_new);
    rs_table_add(judging->judged, (struct rs_row){cells, count + 2});
}

static struct rs_table *create_judged(const struct rs_table *findings)
{
    struct rs_column columns[RS_COLUMNS_MAX + 1] = {0};

    memcpy(columns, findings->columns, findings->column_count * sizeof *columns);
    columns[findings->column_count] = (struct rs_column){"alarm", RS_BOOL};
    columns[findings->column_count + 1] = (struct rs_column){"new_alarm", RS_BOOL};

    struct rs_table *judged = rs_table_create(&(struct rs_schema){findings->name, columns});
    if (judged)
        judged->is_findings = true;
    return judged;
}

static void add_silence(const struct rs_circumstances *circumstances, struct rs_table *findings,
                        struct rs_arena *scratch)
{
    /* The rank that fell silent first is the likeliest to hold the others. */
    const char *last_rows = "SELECT rank, step, name, max(end_ns) AS last_ns FROM events GROUP BY "
                            "rank ORDER BY last_ns";

    rs_findings_add_plain(
        findings,
        (struct rs_plain_finding){
            "hang-stalled", RS_NONE, circumstances->quiet_ns,
            rs_arena_printf(scratch,
                            "The job is alive, but has not advanced for %s, which is longer "
                            "than any earlier pause. The input does not show who waits for whom.",
                            rs_human_moment(circumstances->quiet_ns).text),
            circumstances->has_open_calls
                ? rs_arena_printf(scratch, "rankscope hang %s", circumstances->path)
                : rs_arena_printf(scratch, "rankscope sql -e '%s' %s", last_rows,
                                  circumstances->path)});
}

struct rs_table *rs_vigil_judge(struct rs_vigil *vigil, const struct rs_result *look,
                                const struct rs_circumstances *circumstances)
{
    const struct rs_table *findings = look->tables.items[0];
    struct judging judging = {vigil, rs_look_of(look), circumstances, create_judged(findings)};
    struct rs_result more = {0};
    struct rs_table *own = rs_findings_table(&more, findings->name);
    /* A job that is killed leaves some ranks waiting, and so does every pause. */
    bool may_hang = circumstances->is_hung || (circumstances->is_only_look && vigil->looks == 0);

    vigil->looks++;
    remember(&vigil->past, judging.look);
    for (size_t row = 0; row < findings->row_count; row++) {
        const char *kind = rs_table_get(findings, row, "kind").text;

        if (is_hang(kind) ? may_hang && strcmp(kind, "hang-suspected") != 0
                          : !circumstances->is_hung)
            judge(&judging, findings, row);
    }
    if (circumstances->is_hung && !judging.shows_hang)
        add_silence(circumstances, own, &judging.scratch);
    else if (!circumstances->is_hung && !judging.explains_pace)
        add_slowdown(&vigil->past, judging.look, circumstances->path, own, &judging.scratch);
    for (size_t row = 0; own && row < own->row_count; row++)
        judge(&judging, own, row);
    forget_concerns(vigil, judging.look->time.end_ns);

    bool failed = !judging.judged || rs_table_failed(judging.judged) || rs_result_failed(&more) ||
                  judging.scratch.failed || vigil->past.failed || vigil->concerns.failed;
    rs_result_free(&more);
    rs_arena_free(&judging.scratch);
    if (failed)
        rs_table_destroy(judging.judged);
    return failed ? NULL : judging.judged;
}
