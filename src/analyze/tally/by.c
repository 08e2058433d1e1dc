/* analyze/tally/by.c: device time by the operator, annotation, shapes, module or line behind it. */
#include "analyze/domains.h"
#include "analyze/histogram.h"
#include "analyze/owners.h"
#include "analyze/tally/parts.h"
#include "analyze/tally/traffic.h"
#include "base/json/value.h"
#include "base/units.h"

enum {
    SUMS,
    HISTOGRAMS,
    DIMENSIONS,
    NOTED
};

enum {
    RANK,
    DOMAIN,
    NAME,
    SHAPES,
    ID,
    TOTAL,
    SELF,
    CALLS,
    EVENTS,
    MIN,
    MAX,
    BYTES,
    PRODUCT_NS,
    HIGH_FLOPS,
    LOW_FLOPS,
    DTYPE,
    LEAST_DTYPE,
    MOST_DTYPE,
    FUNCTION,
    HOST
};

enum note {
    ON_HOST,
    NO_STACKS,
    UNKNOWN_GRAPHS,
    NOTES
};

static const struct rs_schema sums = {
    "sums",
    (const struct rs_column[]){
        {"rank", RS_INT, .fold = RS_KEY},
        {"domain", RS_INT, .fold = RS_KEY},
        {"name", RS_TEXT, .fold = RS_KEY},
        {"shapes", RS_TEXT, .fold = RS_KEY},
        {"id", RS_INT, .fold = RS_KEY}, /* of its histogram; with --by shape it covers the dtype */
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        {"self_ns", RS_DURATION, .fold = RS_SUM},
        {"calls", RS_COUNTED, .fold = RS_SUM},
        {"events", RS_COUNTED, .fold = RS_SUM},
        {"min_ns", RS_DURATION, .fold = RS_MIN},
        {"max_ns", RS_DURATION, .fold = RS_MAX},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"product_ns", RS_DURATION, .fold = RS_SUM},
        RS_FLOPS_COLUMNS,
        {"dtype", RS_TEXT},
        {"least_dtype", RS_INT, .fold = RS_MIN}, /* hashes, which differ if the types do */
        {"most_dtype", RS_INT, .fold = RS_MAX},
        {"function", RS_TEXT},
        {"host", RS_TEXT},
        {0},
    },
};

static const struct rs_schema tally = {
    "tally",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank"},
        {"domain", RS_TEXT},
        {"name", RS_SYMBOL, "name"},
        {"total_ns", RS_DURATION, "total"},
        {"share", RS_RATIO, "share"},
        {"self_ns", RS_DURATION, "self"},
        {"calls", RS_COUNTED, "calls"},
        {"events", RS_COUNTED},
        {"mean_ns", RS_DURATION},
        {"min_ns", RS_DURATION},
        RS_PERCENTILE_COLUMNS,
        {"max_ns", RS_DURATION},
        {"errors", RS_COUNTED},
        {"bytes", RS_SIZE},
        {"flops", RS_REAL},
        {"tflops", RS_REAL, "TFLOP/s"},
        {"dtype", RS_TEXT, "dtype"},
        {"shapes", RS_TEXT, "shapes"},
        {"function", RS_TEXT, "function"},
        {"host", RS_TEXT},
        {0},
    },
};

static enum rs_status by_prepare(const struct rs_settings *settings, struct rs_error *error,
                                 unsigned *needs)
{
    enum rs_by by;
    enum rs_status status = rs_by_choose(settings, RS_BY_SITE, error, &by);

    *needs |= rs_by_needs(by) | (by == RS_BY_OP || by == RS_BY_SHAPE ? RS_FACET_COSTS : 0);
    return status;
}

struct crediting {
    const struct rs_rank *rank;
    struct rs_mapping *mapping;
    enum rs_by by;
    int32_t rank_key;
    struct rs_callers callers;
    rs_keys credits; /* (the owner's call, its place among the work's owners, work) */
    int64_t *ns_by_shapes;
};

/* The first input that is a tensor. */
static struct rs_bytes first_dtype(struct rs_bytes types)
{
    struct rs_json_cursor cursor = rs_json_enter(
        types.size ? (struct rs_json_value){types.data, (uint32_t)types.size, RS_JSON_ARRAY}
                   : RS_JSON_NONE);

    for (struct rs_json_value item; rs_json_next_item(&cursor, &item);) {
        struct rs_bytes dtype = rs_json_bytes(item);

        if (rs_type_is_tensor(dtype))
            return dtype;
    }
    return rs_bytes_of("");
}

/* One owner's work. */
struct call {
    int64_t total_ns, self_ns, bytes, product_ns;
    double flops;
    struct rs_bytes dtype;
};

static bool add_matrix_work(struct rs_caller caller, int64_t dur_ns, struct call *call)
{
    const struct rs_cost *cost = rs_caller_cost(caller);

    if (!cost || !rs_class_is_matrix(cost->class) || cost->is_per_key)
        return false;
    call->product_ns = rs_add(call->product_ns, dur_ns);
    call->flops = fmax(call->flops, 0) + (double)cost->flops;
    call->dtype = rs_strings_get(&caller.trace->rank->strings, cost->dtype);
    return true;
}

static struct call sum_call(const struct crediting *crediting, struct rs_caller caller,
                            const struct rs_key *credits, size_t count)
{
    const struct rs_events *events = &crediting->rank->events;
    struct call call = {0, 0, RS_UNKNOWN, RS_UNKNOWN, NAN, rs_bytes_of("")};
    int64_t kernels_ns = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t work = credits[i].item;
        int64_t dur_ns = rs_callers_work_ns(&crediting->callers, work);

        call.total_ns = rs_add(call.total_ns, dur_ns);
        call.self_ns = rs_add(call.self_ns, credits[i].minor == 0 ? dur_ns : 0);
        call.bytes = rs_add(call.bytes, events->bytes[work]);
        if (events->kind[work] == RS_KIND_KERNEL)
            kernels_ns = rs_add(kernels_ns, dur_ns);
    }
    if (crediting->by != RS_BY_OP && crediting->by != RS_BY_SHAPE)
        return call;
    /* Or else the kernels may state their own shapes. */
    if (kernels_ns == 0 || !add_matrix_work(caller, call.total_ns, &call))
        for (size_t i = 0; i < count; i++)
            add_matrix_work((struct rs_caller){&crediting->callers.own, .op = credits[i].item,
                                               .has_shapes = true},
                            events->dur_ns[credits[i].item], &call);
    if (crediting->ns_by_shapes && caller.trace->rank == crediting->rank) {
        int64_t *sum_ns = &crediting->ns_by_shapes[events->shapes[caller.op]];

        *sum_ns = rs_add(*sum_ns, kernels_ns);
    }
    return call;
}

static enum rs_domain domain_of(enum rs_by by, struct rs_caller caller)
{
    if (by == RS_BY_ANNOTATION)
        return RS_DOMAIN_ANNOTATION;
    return rs_by_uses_stacks(by) ? RS_DOMAIN_PYTHON
                                 : rs_kind_domain(caller.trace->rank->events.kind[caller.op]);
}

static void add_call(struct crediting *crediting, const struct rs_key *credits, size_t count)
{
    enum {
        DTYPE_MAX = 64
    };
    struct rs_caller caller = rs_owning_caller(&crediting->callers, crediting->by, credits->item);
    const struct rs_rank *source = caller.trace->rank;
    struct call call = sum_call(crediting, caller, credits, count);
    bool by_shape = crediting->by == RS_BY_SHAPE;
    enum rs_domain domain = domain_of(crediting->by, caller);
    struct rs_owners owners;

    rs_owners_of(&crediting->callers, crediting->by, credits->item, &owners);

    struct rs_owner owner = owners.all[credits->minor];
    const char *name =
        owner.call < 0 ? NULL : rs_strings_get(&owner.rank->strings, owner.name).data;
    const char *shapes = by_shape && caller.has_shapes
                             ? rs_rank_text(source, source->events.shapes[caller.op])
                             : NULL;
    struct rs_bytes type =
        by_shape && call.dtype.size == 0
            ? first_dtype(rs_strings_get(&source->strings, source->events.types[caller.op]))
            : call.dtype;
    char dtype[DTYPE_MAX] = "";

    memcpy(dtype, type.data, type.size < DTYPE_MAX ? type.size : 0);

    uint64_t id = rs_histogram_id(rs_hash_int(rs_hash_int(0, crediting->rank_key), domain), name);
    if (by_shape)
        id = rs_histogram_id(rs_histogram_id(id, shapes), dtype);
    id >>= 1;

    union rs_cell dtype_hash =
        rs_int(*dtype ? rs_hash_cell(rs_histogram_id(0, dtype)) : RS_UNKNOWN);
    const struct rs_rank *rank = crediting->rank;
    rs_histogram_add(crediting->mapping->partials[HISTOGRAMS], id, call.total_ns);
    rs_table_add(
        crediting->mapping->partials[SUMS],
        RS_ROW(rs_id(crediting->rank_key), rs_int(domain), rs_text(name), rs_text(shapes),
               rs_int((int64_t)id), rs_int(call.total_ns), rs_int(call.self_ns), rs_int(1),
               rs_int((int64_t)count), rs_int(call.total_ns), rs_int(call.total_ns),
               rs_int(call.bytes), rs_int(call.product_ns), RS_FLOPS_CELLS(call.flops),
               rs_text(*dtype ? dtype : NULL), dtype_hash, dtype_hash,
               rs_text(rs_rank_text(owner.rank, owner.function)),
               rs_text(crediting->rank_key == RS_NONE ? NULL : rs_rank_text(rank, rank->host))));
}

static void credit(struct crediting *crediting, unsigned domains)
{
    const struct rs_events *events = &crediting->rank->events;
    rs_keys *credits = &crediting->credits;
    struct rs_owners owners;

    for (uint32_t i = 0; i < events->count; i++) {
        if (!rs_callers_is_work(&crediting->callers, i) ||
            !(domains & 1u << rs_kind_domain(events->kind[i])))
            continue;
        rs_owners_of(&crediting->callers, crediting->by, i, &owners);
        for (size_t place = 0; place < owners.count; place++)
            RS_PUSH(credits, (struct rs_key){owners.all[place].call, (int64_t)place, i});
    }
    rs_keys_sort(credits);
    for (size_t first = 0, end = 0; first < credits->count; first = end) {
        while (end < credits->count && credits->items[end].major == credits->items[first].major)
            end++;
        add_call(crediting, &credits->items[first], end - first);
    }
}

static void take_notes(const struct crediting *crediting)
{
    const struct rs_rank *rank = crediting->rank, *capture = rank->graph_capture;
    const bool applies[NOTES] = {
        [ON_HOST] = crediting->callers.on_host && rank->frames.count > 0,
        [NO_STACKS] = rs_by_uses_stacks(crediting->by) && rank->frames.count == 0 &&
                      (!capture || capture->frames.count == 0),
        [UNKNOWN_GRAPHS] =
            crediting->callers.has_unknown_graphs && crediting->by != RS_BY_ANNOTATION,
    };

    for (enum note note = 0; note < NOTES; note++)
        if (applies[note])
            rs_table_add(crediting->mapping->partials[NOTED],
                         RS_ROW(rs_int(rank->number), rs_int(note)));
}

static enum rs_status by_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                             struct rs_error *error)
{
    struct crediting crediting = {rank, mapping};
    unsigned domains = 0;

    rs_by_choose(mapping->settings, RS_BY_SITE, error, &crediting.by);
    if (crediting.by >= RS_BY_SITE ||
        (!rs_by_uses_stacks(crediting.by) && !rs_rank_has_device_work(rank)))
        return RS_OK;
    rs_domains_parse(mapping->settings, error, &domains);
    crediting.rank_key = rs_settings_has(mapping->settings, "per-rank") ? rank->number : RS_NONE;
    if (crediting.by == RS_BY_SHAPE)
        crediting.ns_by_shapes = calloc(rs_strings_limit(&rank->strings), sizeof(int64_t));

    bool succeeded = rs_callers_make(rank, NULL, &crediting.callers) &&
                     (crediting.ns_by_shapes || crediting.by != RS_BY_SHAPE);
    if (succeeded) {
        credit(&crediting, domains);
        take_notes(&crediting);
    }
    if (crediting.ns_by_shapes)
        rs_tally_dimensions_map(rank, crediting.ns_by_shapes, mapping->partials[DIMENSIONS]);
    succeeded = succeeded && !crediting.credits.failed;
    rs_callers_free(&crediting.callers);
    RS_VEC_FREE(&crediting.credits);
    free(crediting.ns_by_shapes);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static void add_row(struct rs_table *table, const union rs_cell *cells, int64_t whole_ns,
                    const struct rs_table *histograms)
{
    struct rs_percentiles percentiles =
        rs_histogram_percentiles(histograms, (uint64_t)cells[ID].number, cells[CALLS].number);
    double flops = rs_flops_of(cells[HIGH_FLOPS].number, cells[LOW_FLOPS].number);
    bool is_mixed = cells[LEAST_DTYPE].number != cells[MOST_DTYPE].number;

    rs_table_add(
        table, RS_ROW(cells[RANK], rs_text(rs_domain_name((enum rs_domain)cells[DOMAIN].number)),
                      cells[NAME], cells[TOTAL], rs_real(rs_ratio(cells[TOTAL].number, whole_ns)),
                      cells[SELF], cells[CALLS], cells[EVENTS],
                      rs_int(rs_tally_mean(cells[TOTAL].number, cells[CALLS].number)), cells[MIN],
                      rs_int(percentiles.p50_ns), rs_int(percentiles.p90_ns),
                      rs_int(percentiles.p99_ns), cells[MAX], rs_int(RS_UNKNOWN), cells[BYTES],
                      rs_real(flops), rs_real(flops * rs_ratio(1, cells[PRODUCT_NS].number) / 1000),
                      is_mixed ? rs_text("mixed") : cells[DTYPE], cells[SHAPES], cells[FUNCTION],
                      cells[HOST]));
}

static void add_notes(struct rs_finishing *finishing, enum rs_by by, const struct rs_table *table)
{
    static const char *const notes[NOTES][2] = {
        [ON_HOST] = {"No device events on", "the times are those of its operators on the host."},
        [NO_STACKS] = {"No Python stacks on",
                       "modules and lines are unknown. In PyTorch, profile with with_stack=True."},
        [UNKNOWN_GRAPHS] = {"Graphs without a capture ran on", RS_UNKNOWN_GRAPHS_ADVICE},
    };
    static const char *const owners[] = {[RS_BY_MODULE] = "module",
                                         [RS_BY_LINE] = "function of the program",
                                         [RS_BY_ANNOTATION] = "annotation"};
    const struct rs_table *all = finishing->partials[SUMS];
    bool has_shapes = false, has_owners = false, has_nameless = false;
    const char *note = NULL;

    for (size_t row = 0; row < all->row_count; row++) {
        const union rs_cell *cells = rs_table_row(all, row);

        has_shapes |= cells[SHAPES].text != NULL;
        has_owners |= cells[DOMAIN].number == RS_DOMAIN_OP;
        has_nameless |= !cells[NAME].text;
    }
    if (all->row_count == 0 && !rs_settings_has(finishing->settings, "domain"))
        note = "The input holds no single device events, which --by needs.";
    else if (table->row_count == 0)
        note = "Nothing matches --domain and --name. With --by, the domains are kernel and copy.";
    else if (by == RS_BY_SHAPE && !has_shapes)
        note = "The input holds no shapes. In PyTorch, profile with record_shapes=True.";
    else if (by == RS_BY_OP && !has_owners)
        note = "The input holds no operators, so rows are named after launch calls or kernels.";
    else if (has_nameless)
        note = rs_arena_printf(finishing->scratch,
                               "The row without a name is the work launched outside any %s.",
                               owners[by]);
    if (note)
        rs_messages_add(&finishing->result->notes, NULL, "%s", note);
    rs_add_rank_notes(finishing, finishing->partials[NOTED], notes, NOTES);
}

static enum rs_status by_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const char *const titles[] = {"Device time by operator",
                                         "Time by module, children included",
                                         "Time by the function that launched it",
                                         "Device time by annotation", "Device time by shapes"};
    struct rs_table *all = finishing->partials[SUMS];
    enum rs_by by;

    rs_by_choose(finishing->settings, RS_BY_SITE, error, &by);
    if (by >= RS_BY_SITE)
        return RS_OK;

    struct rs_table *table = rs_result_add(finishing->result, &tally);
    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(all, "rank,-total_ns");
    rs_histograms_settle(finishing->partials[HISTOGRAMS]);
    for (size_t first = 0, end = 0; first < all->row_count; first = end) {
        int64_t whole_ns = 0, rank = rs_table_row(all, first)[RANK].number;

        for (; end < all->row_count && rs_table_row(all, end)[RANK].number == rank; end++)
            whole_ns = rs_add(whole_ns, rs_table_row(all, end)[SELF].number);
        for (size_t row = first; row < end; row++) {
            const union rs_cell *cells = rs_table_row(all, row);

            if (rs_name_is_chosen(finishing->settings, cells[NAME].text ? cells[NAME].text : ""))
                add_row(table, cells, whole_ns, finishing->partials[HISTOGRAMS]);
        }
    }
    table->title = titles[by];
    table->section_columns = rs_settings_has(finishing->settings, "per-rank");
    table->top = table->section_columns ? 10 : 0;
    if (!table->section_columns) {
        rs_table_remove_column(table, "rank");
        rs_table_remove_column(table, "host");
    }
    if (by != RS_BY_ANNOTATION && by != RS_BY_MODULE)
        rs_table_remove_column(table, "self_ns");
    if (by != RS_BY_LINE)
        rs_table_remove_column(table, "function");
    if (by == RS_BY_SHAPE)
        table->columns[rs_table_column(table, "p90_ns")].label = NULL;
    else
        rs_table_remove_column(table, "shapes");
    add_notes(finishing, by, table);
    rs_tally_dimensions_finish(finishing, finishing->partials[DIMENSIONS]);
    return RS_OK;
}

const struct rs_analysis rs_analysis_tally_by = {
    .name = "tally-by",
    .partials = {&sums, &rs_histograms, &rs_tally_dimensions, &rs_noted_ranks},
    .prepare = by_prepare,
    .map = by_map,
    .finish = by_finish,
};

static const struct rs_settings by_module = {
    .list = {.items = (struct rs_setting[]){{"by", "module"}}, .count = 1}};

static enum rs_status modules_prepare(const struct rs_settings *settings, struct rs_error *error,
                                      unsigned *needs)
{
    (void)settings;
    return by_prepare(&by_module, error, needs);
}

static enum rs_status modules_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                  struct rs_error *error)
{
    mapping->settings = &by_module;
    return by_map(rank, mapping, error);
}

static enum rs_status modules_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    finishing->settings = &by_module;

    enum rs_status status = by_finish(finishing, error);
    if (status == RS_OK)
        finishing->result->tables.items[0]->name = "modules";
    return status;
}

const struct rs_analysis rs_analysis_modules = {
    .name = "modules",
    .partials = {&sums, &rs_histograms, &rs_tally_dimensions, &rs_noted_ranks},
    .prepare = modules_prepare,
    .map = modules_map,
    .finish = modules_finish,
};
