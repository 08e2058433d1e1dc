/* analyze/diff/profile.c: one run's time by name and step. */
#include "analyze/diff/diff.h"
#include "analyze/diff/setup.h"
#include "analyze/domains.h"
#include "analyze/owners.h"
#include "analyze/steps.h"
#include "job/blind_spots.h"

/* One partial holds the ranks that have steps, and one those that have none. */
enum {
    STEPPED,
    WHOLE,
    BLIND
};

static const struct rs_schema names = {
    "names",
    (const struct rs_column[]){
        {"domain", RS_INT, .fold = RS_KEY},
        {"name", RS_TEXT, .fold = RS_KEY},
        {"step", RS_INT, .fold = RS_KEY},
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        {"calls", RS_COUNTED, .fold = RS_SUM},
        {"kind", RS_INT, .fold = RS_MIN},
        {0},
    },
};

static const struct rs_schema blind = {
    "blind",
    (const struct rs_column[]){
        {"kind", RS_INT, .fold = RS_KEY},
        {"step", RS_INT, .fold = RS_KEY},
        {"ranks", RS_COUNTED, .fold = RS_SUM},
        {0},
    },
};

/* Names are summed by a step's number, which several captures may have. */
static const struct rs_schema numbers = {
    "numbers",
    (const struct rs_column[]){{"step", RS_INT, .fold = RS_KEY}, {0}},
};

/* A name's events of one step mostly come together, so they are summed before the table is. */
struct run {
    int32_t step;
    bool has_events, is_step_mark;
    uint8_t kind;
    int64_t total_ns, calls;
};

struct summing {
    const struct rs_rank *rank;
    struct rs_table *table;
    unsigned domains;
    struct run (*runs)[RS_DOMAIN_NONE]; /* by name */
};

static void flush(const struct summing *summing, uint32_t name, enum rs_domain domain)
{
    struct run *run = &summing->runs[name][domain];

    if (run->calls != 0 && summing->domains & 1u << domain && !run->is_step_mark)
        rs_table_add(
            summing->table,
            RS_ROW(rs_int(domain), rs_text(rs_strings_get(&summing->rank->strings, name).data),
                   rs_id(run->step), rs_int(run->total_ns), rs_int(run->calls), rs_int(run->kind)));
    run->total_ns = run->calls = 0;
}

/* A step's own mark has the step's number in its name, so it would always be added or gone. */
static bool find_step_marks(const struct summing *summing)
{
    const struct rs_rank *rank = summing->rank;
    const struct rs_events *events = &rank->events;
    rs_keys steps = {0};

    for (size_t i = 0; i < rank->steps.count; i++)
        RS_PUSH(&steps,
                (struct rs_key){rank->steps.items[i].start_ns, rank->steps.items[i].end_ns});
    rs_keys_sort(&steps);
    for (size_t i = 0; i < events->count && steps.count > 0; i++) {
        const struct rs_key *step =
            events->kind[i] == RS_KIND_ANNOTATION
                ? rs_keys_last_up_to(&steps, events->start_ns[i], rs_events_end_ns(events, i))
                : NULL;

        if (step && step->minor == rs_events_end_ns(events, i))
            summing->runs[events->name[i]][RS_DOMAIN_ANNOTATION].is_step_mark = true;
    }

    bool is_whole = !steps.failed;
    RS_VEC_FREE(&steps);
    return is_whole;
}

static void add_event(const struct summing *summing, uint32_t name, enum rs_domain domain,
                      int32_t step, size_t event)
{
    const struct rs_events *events = &summing->rank->events;
    struct run *run = &summing->runs[name][domain];

    if (run->step != step)
        flush(summing, name, domain);
    run->step = step;
    if (run->calls == 0 || events->kind[event] < run->kind)
        run->kind = events->kind[event];
    run->total_ns = rs_add(run->total_ns, events->dur_ns[event]);
    run->calls++;
}

static void sum_events(const struct summing *summing)
{
    const struct rs_events *events = &summing->rank->events;

    for (size_t i = 0; i < events->count; i++) {
        enum rs_domain domain = rs_kind_domain(events->kind[i]);

        if (domain == RS_DOMAIN_NONE)
            continue;
        summing->runs[events->name[i]][domain].has_events = true;
        if (events->step[i] != RS_NO_STEP)
            add_event(summing, events->name[i], domain, events->step[i], i);
    }
}

static bool has_stacks(const struct rs_rank *rank)
{
    return rank->frames.count > 0 || (rank->graph_capture && rank->graph_capture->frames.count > 0);
}

/* An owner's name may be one of the graphs' capture, which has strings of its own. */
static void add_owner(struct rs_table *table, enum rs_by by, struct rs_owner owner, int32_t step,
                      const struct rs_callers *callers, uint32_t work)
{
    const char *nobody = by == RS_BY_MODULE ? "(outside any module)" : "(outside the program)";
    bool by_stack = rs_by_uses_stacks(by);

    rs_table_add(
        table,
        RS_ROW(rs_int(by_stack ? RS_DOMAIN_PYTHON : RS_DOMAIN_OP),
               rs_text(owner.call < 0 ? nobody
                                      : rs_strings_get(&owner.rank->strings, owner.name).data),
               rs_id(step), rs_int(rs_callers_work_ns(callers, work)), rs_int(1),
               rs_int(by_stack ? RS_KIND_PYTHON : callers->own.rank->events.kind[work])));
}

/* False if memory ran out. */
static bool sum_work_by_owner(const struct rs_outline *outline, enum rs_by by, bool per_step,
                              struct rs_table *table)
{
    const struct rs_events *events = &outline->rank->events;
    struct rs_callers callers;
    struct rs_owners owners;

    if (rs_by_uses_stacks(by) ? !has_stacks(outline->rank)
                              : !rs_rank_has_device_work(outline->rank))
        return true;

    bool has_room = rs_callers_make(outline->rank, &outline->threads, &callers);
    for (uint32_t i = 0; has_room && i < events->count; i++) {
        if (!rs_callers_is_work(&callers, i) || (per_step && events->step[i] == RS_NO_STEP))
            continue;
        rs_owners_of(&callers, by, i, &owners);
        for (size_t place = 0; place < owners.count; place++)
            add_owner(table, by, owners.all[place], per_step ? events->step[i] : RS_NO_STEP,
                      &callers, i);
    }
    rs_callers_free(&callers);
    return has_room;
}

static void sum_totals(const struct summing *summing)
{
    for (size_t i = 0; i < summing->rank->totals.count; i++) {
        const struct rs_total *total = &summing->rank->totals.items[i];
        enum rs_domain domain = rs_kind_domain(total->kind);

        if (domain == RS_DOMAIN_NONE || summing->runs[total->name][domain].has_events)
            continue;

        struct run *run = &summing->runs[total->name][domain];
        run->step = RS_NO_STEP;
        run->kind = (uint8_t)total->kind;
        run->total_ns = total->total_ns;
        run->calls = total->calls;
        flush(summing, total->name, domain);
    }
}

/* A rank of which there is only a summary shows no kind at all. None shows what was dropped, so
 * that kind counts all ranks. */
static void count_blindness(const struct rs_outline *outline, enum rs_by by, bool per_step,
                            struct rs_table *table)
{
    const struct rs_rank *rank = outline->rank;
    bool has_names = rank->events.count > 0 || rank->totals.count > 0;

    for (enum rs_kind kind = 0; kind <= RS_KIND_DROPPED; kind++) {
        bool shows = kind == RS_KIND_PYTHON && rs_by_uses_stacks(by)
                         ? has_stacks(rank)
                         : rs_rank_shows(rank, kind == RS_KIND_MEMSET ? RS_KIND_COPY : kind);

        if (has_names && kind != RS_KIND_DROPPED && shows)
            continue;
        for (size_t i = 0; i < (per_step ? outline->steps.count : 1); i++)
            rs_table_add(table,
                         RS_ROW(rs_int(kind),
                                rs_id(per_step ? outline->steps.items[i].number : RS_NO_STEP),
                                rs_int(1)));
    }
}

static bool sum_names(const struct rs_rank *rank, unsigned domains, bool per_step,
                      struct rs_table *table)
{
    size_t limit = rs_strings_limit(&rank->strings);
    struct summing summing = {rank, table, domains, calloc(limit, sizeof *summing.runs)};
    bool has_room = summing.runs && find_step_marks(&summing);

    if (has_room && per_step)
        sum_events(&summing);
    if (has_room)
        sum_totals(&summing);
    for (uint32_t name = 0; has_room && name < limit; name++)
        for (enum rs_domain domain = 0; domain < RS_DOMAIN_NONE; domain++)
            flush(&summing, name, domain);
    free(summing.runs);
    return has_room;
}

static enum rs_status profile_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                  struct rs_error *error)
{
    const struct rs_outline *outline = rs_outline_of(rank, mapping);
    unsigned domains = 0;
    enum rs_by by;

    if (!outline)
        return rs_fail_memory(error);
    rs_domains_parse(mapping->settings, error, &domains);
    rs_by_choose(mapping->settings, RS_BY_LINE, error, &by);

    bool per_step = rs_is_measured_by_step(outline, mapping->settings);
    struct rs_table *table = mapping->partials[per_step ? STEPPED : WHOLE];
    count_blindness(outline, by, per_step, mapping->partials[BLIND]);

    bool has_room = by == RS_BY_NOTHING ? sum_names(rank, domains, per_step, table)
                                        : sum_work_by_owner(outline, by, per_step, table);
    return has_room ? RS_OK : rs_fail_memory(error);
}

static enum rs_status profile_prepare(const struct rs_settings *settings, struct rs_error *error,
                                      unsigned *needs)
{
    unsigned domains = 0;
    enum rs_by by = RS_BY_NOTHING;
    enum rs_status status = rs_domains_parse(settings, error, &domains);

    if (status == RS_OK && rs_settings_has(settings, "by") && rs_settings_has(settings, "domain"))
        return rs_fail(error, RS_BAD_USAGE, "give --by or --domain, not both");
    if (status == RS_OK)
        status = rs_by_choose(settings, RS_BY_LINE, error, &by);
    *needs |= rs_by_needs(by) | (domains & 1u << RS_DOMAIN_PYTHON ? RS_NEED_PYTHON : 0);
    return status;
}

static enum rs_status refuse_by(const struct rs_settings *settings, struct rs_error *error)
{
    enum rs_by by;

    rs_by_choose(settings, RS_BY_LINE, error, &by);
    return rs_fail(
        error, RS_BAD_INPUT, "--by %s needs %s", rs_settings_text(settings, "by"),
        rs_by_uses_stacks(by)
            ? "work with Python stacks, and there is none. In PyTorch, profile with with_stack=True"
            : "device events, and there are none");
}

static enum rs_status profile_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;
    const struct rs_table *steps = rs_result_copy(result, finishing->used[0]->tables.items[0]);
    struct rs_table *by_number = rs_result_add(result, &numbers);

    if (!steps || !by_number)
        return rs_fail_memory(error);
    for (size_t row = 0; row < steps->row_count; row++)
        rs_table_add(by_number, RS_ROW(rs_table_get(steps, row, "step")));
    rs_table_sort(by_number, "step");

    bool has_steps = steps->row_count > 0 && rs_table_get(steps, 0, "step").number != RS_UNKNOWN;
    rs_table_sort(rs_result_adopt(result, &finishing->partials[has_steps ? STEPPED : WHOLE]),
                  "domain,name,step");
    rs_table_sort(rs_result_adopt(result, &finishing->partials[BLIND]), "kind,step");
    rs_result_copy(result, finishing->ranks);
    rs_result_copy(result, finishing->used[1]->tables.items[0]);
    if (rs_settings_has(finishing->settings, "by") && !rs_result_failed(result) &&
        rs_result_find(result, "names")->row_count == 0)
        return refuse_by(finishing->settings, error);
    return RS_OK;
}

const struct rs_analysis rs_analysis_profile = {
    .name = "profile",
    .uses = {&rs_analysis_steps, &rs_analysis_setup},
    .partials = {&names, &names, &blind},
    .needs = RS_FACET_TOTALS | RS_OUTLINE_NEEDS,
    .prepare = profile_prepare,
    .map = profile_map,
    .finish = profile_finish,
};
