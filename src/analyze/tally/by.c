/* analyze/tally/by.c: device time by the operator, annotation or shapes that launched it. */
#include "analyze/domains.h"
#include "analyze/histogram.h"
#include "analyze/tally/parts.h"
#include "analyze/tally/traffic.h"
#include "analyze/threads.h"
#include "base/json/value.h"
#include "base/units.h"

enum by {
    BY_OP,
    BY_ANNOTATION,
    BY_SHAPE,
    BY_NOTHING
};

enum {
    SUMS,
    HISTOGRAMS,
    DIMENSIONS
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
    HOST
};

/* A large job's operations leave 64 bits, so they are summed in two parts. */
enum {
    LOW_FLOPS_LIMIT = 1 << 20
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
        {"high_flops", RS_COUNTED, .fold = RS_SUM},
        {"low_flops", RS_COUNTED, .fold = RS_SUM},
        {"dtype", RS_TEXT},
        {"least_dtype", RS_INT, .fold = RS_MIN}, /* hashes, which differ if the types do */
        {"most_dtype", RS_INT, .fold = RS_MAX},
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
        {"host", RS_TEXT},
        {0},
    },
};

static enum rs_status choose(const struct rs_settings *settings, struct rs_error *error,
                             enum by *by)
{
    static const char *const words[] = {"op", "annotation", "shape", NULL};
    const char *word = rs_settings_text(settings, "by");
    size_t choice = BY_NOTHING;
    enum rs_status status =
        word ? rs_settings_choose("by", rs_bytes_of(word), words, error, &choice) : RS_OK;

    *by = (enum by)choice;
    return status;
}

static enum rs_status by_prepare(const struct rs_settings *settings, struct rs_error *error,
                                 unsigned *needs)
{
    enum by by;
    enum rs_status status = choose(settings, error, &by);

    if (by != BY_NOTHING)
        *needs |= RS_NEED_CAUSES | (by == BY_ANNOTATION ? 0 : RS_NEED_SHAPES);
    return status;
}

struct crediting {
    const struct rs_rank *rank;
    struct rs_mapping *mapping;
    enum by by;
    int32_t rank_key;
    struct rs_threads threads;
    rs_keys credits;  /* (owner, whether it is the innermost, work) */
    rs_keys products; /* (event, flops, dtype) */
    int64_t *ns_by_shapes;
};

/* Of nested annotations with one name, the outermost has the time. */
static void credit_annotations(struct crediting *crediting, uint32_t work)
{
    const uint32_t *names = crediting->rank->events.name;
    rs_keys *credits = &crediting->credits;
    size_t first = credits->count;
    uint32_t event = crediting->threads.parent[work];

    for (int level = 0; event != RS_NO_EVENT && level < RS_NESTING_MAX; level++) {
        size_t same = first;

        if ((event = rs_threads_annotation_of(&crediting->threads, event)) == RS_NO_EVENT)
            break;
        while (same < credits->count && names[credits->items[same].major] != names[event])
            same++;
        if (same < credits->count)
            credits->items[same].major = event;
        else
            RS_PUSH(credits, (struct rs_key){event, level == 0, work});
    }
    if (credits->count == first)
        RS_PUSH(credits, (struct rs_key){work, true, work});
}

/* The first input that is a tensor. */
static struct rs_bytes first_dtype(struct rs_bytes types)
{
    struct rs_json_cursor cursor = rs_json_enter(
        types.size ? (struct rs_json_value){types.data, (uint32_t)types.size, RS_JSON_ARRAY}
                   : RS_JSON_NONE);

    for (struct rs_json_value item; rs_json_next_item(&cursor, &item);) {
        struct rs_bytes dtype = rs_json_bytes(item);

        if (dtype.size > 0 && !rs_bytes_starts(dtype, "Scalar") && !rs_bytes_ends(dtype, "List"))
            return dtype;
    }
    return rs_bytes_of("");
}

/* One owner's device work. */
struct call {
    int64_t total_ns, self_ns, bytes, product_ns, flops;
    uint32_t dtype;
};

static void add_product(const struct crediting *crediting, uint32_t event, int64_t dur_ns,
                        struct call *call)
{
    const struct rs_key *product = rs_keys_last_up_to(&crediting->products, event, INT64_MAX);

    if (product) {
        call->product_ns = rs_add(call->product_ns, dur_ns);
        call->flops = rs_add(call->flops, product->minor);
        call->dtype = product->item;
    }
}

static struct call sum_call(const struct crediting *crediting, const struct rs_key *credits,
                            size_t count)
{
    const struct rs_events *events = &crediting->rank->events;
    struct call call = {0, 0, RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN};
    int64_t kernels_ns = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t work = credits[i].item;

        call.total_ns = rs_add(call.total_ns, events->dur_ns[work]);
        call.self_ns = rs_add(call.self_ns, credits[i].minor ? events->dur_ns[work] : 0);
        call.bytes = rs_add(call.bytes, events->bytes[work]);
        if (events->kind[work] == RS_KIND_KERNEL)
            kernels_ns = rs_add(kernels_ns, events->dur_ns[work]);
    }
    if (kernels_ns > 0)
        add_product(crediting, (uint32_t)credits->major, call.total_ns, &call);
    /* Or else the kernels may state their own shapes. */
    for (size_t i = call.flops == RS_UNKNOWN ? 0 : count; i < count; i++)
        add_product(crediting, credits[i].item, events->dur_ns[credits[i].item], &call);
    if (crediting->ns_by_shapes) {
        int64_t *sum_ns = &crediting->ns_by_shapes[events->shapes[credits->major]];

        *sum_ns = rs_add(*sum_ns, kernels_ns);
    }
    return call;
}

static void add_call(const struct crediting *crediting, const struct rs_key *credits, size_t count)
{
    enum {
        DTYPE_MAX = 64
    };
    const struct rs_rank *rank = crediting->rank;
    uint32_t owner = (uint32_t)credits->major;
    struct call call = sum_call(crediting, credits, count);
    bool by_shape = crediting->by == BY_SHAPE, by_annotation = crediting->by == BY_ANNOTATION;
    bool has_flops = call.flops != RS_UNKNOWN;
    enum rs_domain domain =
        by_annotation ? RS_DOMAIN_ANNOTATION : rs_kind_domain(rank->events.kind[owner]);
    const char *name = by_annotation && owner == credits->item
                           ? NULL
                           : rs_strings_get(&rank->strings, rank->events.name[owner]).data;
    const char *shapes = by_shape ? rs_rank_text(rank, rank->events.shapes[owner]) : NULL;
    struct rs_bytes type =
        by_shape && !call.dtype
            ? first_dtype(rs_strings_get(&rank->strings, rank->events.types[owner]))
            : rs_strings_get(&rank->strings, call.dtype);
    char dtype[DTYPE_MAX] = "";

    memcpy(dtype, type.data, type.size < DTYPE_MAX ? type.size : 0);

    uint64_t id = rs_histogram_id(rs_hash_int(rs_hash_int(0, crediting->rank_key), domain), name);
    if (by_shape)
        id = rs_histogram_id(rs_histogram_id(id, shapes), dtype);
    id >>= 1;

    union rs_cell dtype_hash =
        rs_int(*dtype ? rs_hash_cell(rs_histogram_id(0, dtype)) : RS_UNKNOWN);
    rs_histogram_add(crediting->mapping->partials[HISTOGRAMS], id, call.total_ns);
    rs_table_add(
        crediting->mapping->partials[SUMS],
        RS_ROW(rs_id(crediting->rank_key), rs_int(domain), rs_text(name), rs_text(shapes),
               rs_int((int64_t)id), rs_int(call.total_ns), rs_int(call.self_ns), rs_int(1),
               rs_int((int64_t)count), rs_int(call.total_ns), rs_int(call.total_ns),
               rs_int(call.bytes), rs_int(call.product_ns),
               rs_int(has_flops ? call.flops / LOW_FLOPS_LIMIT : RS_UNKNOWN),
               rs_int(has_flops ? call.flops % LOW_FLOPS_LIMIT : RS_UNKNOWN),
               rs_text(*dtype ? dtype : NULL), dtype_hash, dtype_hash,
               rs_text(crediting->rank_key == RS_NONE ? NULL : rs_rank_text(rank, rank->host))));
}

static void credit(struct crediting *crediting, unsigned domains)
{
    const struct rs_rank *rank = crediting->rank;
    const struct rs_events *events = &rank->events;
    rs_keys *credits = &crediting->credits;

    for (size_t i = 0; i < rank->products.count && crediting->by != BY_ANNOTATION; i++) {
        struct rs_product product = rank->products.items[i];

        RS_PUSH(&crediting->products, (struct rs_key){product.event, product.flops, product.dtype});
    }
    rs_keys_sort(&crediting->products);
    for (uint32_t i = 0; i < events->count; i++) {
        if (!rs_kind_is_device_work(events->kind[i]) ||
            !(domains & 1u << rs_kind_domain(events->kind[i])))
            continue;
        if (crediting->by == BY_ANNOTATION)
            credit_annotations(crediting, i);
        else if (crediting->by == BY_SHAPE && events->shapes[i])
            RS_PUSH(credits, (struct rs_key){i, true, i});
        else
            RS_PUSH(credits,
                    (struct rs_key){rs_threads_operator_of(&crediting->threads, i), true, i});
    }
    rs_keys_sort(credits);
    for (size_t first = 0, end = 0; first < credits->count; first = end) {
        while (end < credits->count && credits->items[end].major == credits->items[first].major)
            end++;
        add_call(crediting, &credits->items[first], end - first);
    }
}

static enum rs_status by_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                             struct rs_error *error)
{
    struct crediting crediting = {rank, mapping};
    unsigned domains = 0;

    choose(mapping->settings, error, &crediting.by);
    if (crediting.by == BY_NOTHING || !rs_rank_has_device_work(rank))
        return RS_OK;
    rs_domains_parse(mapping->settings, error, &domains);
    crediting.rank_key = rs_settings_has(mapping->settings, "per-rank") ? rank->number : RS_NONE;
    if (crediting.by == BY_SHAPE)
        crediting.ns_by_shapes = calloc(rs_strings_limit(&rank->strings), sizeof(int64_t));

    bool succeeded = rs_threads_make(rank, &crediting.threads) &&
                     (crediting.ns_by_shapes || crediting.by != BY_SHAPE);
    if (succeeded)
        credit(&crediting, domains);
    if (crediting.ns_by_shapes)
        rs_tally_dimensions_map(rank, crediting.ns_by_shapes, mapping->partials[DIMENSIONS]);
    succeeded = succeeded && !crediting.credits.failed && !crediting.products.failed;
    rs_threads_free(&crediting.threads);
    RS_VEC_FREE(&crediting.credits);
    RS_VEC_FREE(&crediting.products);
    free(crediting.ns_by_shapes);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static void add_row(struct rs_table *table, const union rs_cell *cells, int64_t whole_ns,
                    const struct rs_table *histograms)
{
    struct rs_percentiles percentiles =
        rs_histogram_percentiles(histograms, (uint64_t)cells[ID].number, cells[CALLS].number);
    double flops =
        cells[HIGH_FLOPS].number == RS_UNKNOWN
            ? NAN
            : (double)cells[HIGH_FLOPS].number * LOW_FLOPS_LIMIT + (double)cells[LOW_FLOPS].number;
    bool is_mixed = cells[LEAST_DTYPE].number != cells[MOST_DTYPE].number;

    rs_table_add(
        table, RS_ROW(cells[RANK], rs_text(rs_domain_name((enum rs_domain)cells[DOMAIN].number)),
                      cells[NAME], cells[TOTAL], rs_real(rs_ratio(cells[TOTAL].number, whole_ns)),
                      cells[SELF], cells[CALLS], cells[EVENTS],
                      rs_int(rs_tally_mean(cells[TOTAL].number, cells[CALLS].number)), cells[MIN],
                      rs_int(percentiles.p50_ns), rs_int(percentiles.p90_ns),
                      rs_int(percentiles.p99_ns), cells[MAX], rs_int(RS_UNKNOWN), cells[BYTES],
                      rs_real(flops), rs_real(flops * rs_ratio(1, cells[PRODUCT_NS].number) / 1000),
                      is_mixed ? rs_text("mixed") : cells[DTYPE], cells[SHAPES], cells[HOST]));
}

static void add_notes(struct rs_finishing *finishing, enum by by, const struct rs_table *table)
{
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
    else if (by == BY_SHAPE && !has_shapes)
        note = "The input holds no shapes. In PyTorch, profile with record_shapes=True.";
    else if (by == BY_OP && !has_owners)
        note = "The input holds no operators, so rows are named after launch calls or kernels.";
    else if (has_nameless)
        note = "The row without a name is the work launched outside any annotation.";
    if (note)
        rs_messages_add(&finishing->result->notes, NULL, "%s", note);
}

static enum rs_status by_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    static const char *const titles[] = {"Device time by operator", "Device time by annotation",
                                         "Device time by shapes"};
    struct rs_table *all = finishing->partials[SUMS];
    enum by by;

    choose(finishing->settings, error, &by);
    if (by == BY_NOTHING)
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
    if (by != BY_ANNOTATION)
        rs_table_remove_column(table, "self_ns");
    if (by == BY_SHAPE)
        table->columns[rs_table_column(table, "p90_ns")].label = NULL;
    else
        rs_table_remove_column(table, "shapes");
    add_notes(finishing, by, table);
    rs_tally_dimensions_finish(finishing, finishing->partials[DIMENSIONS]);
    return RS_OK;
}

const struct rs_analysis rs_analysis_tally_by = {
    .name = "tally-by",
    .partials = {&sums, &rs_histograms, &rs_tally_dimensions},
    .prepare = by_prepare,
    .map = by_map,
    .finish = by_finish,
};
