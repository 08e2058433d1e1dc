/* analyze/tally/tally.c: time, calls and bytes by name. */
#include "analyze/analysis.h"
#include "analyze/domains.h"
#include "analyze/histogram.h"
#include "analyze/tally/parts.h"
#include "analyze/tally/traffic.h"
#include "base/units.h"

enum {
    DOMAIN,
    RANK,
    NAME,
    CALLS,
    TOTAL,
    MIN,
    MAX,
    ERRORS,
    BYTES,
    HOST
};

enum {
    HISTOGRAMS = 4 /* among the partial tables */
};

/* Among the analyses that it uses. */
enum {
    BY = 1,
    MEMORY,
    SITES
};

static const struct rs_schema sums = {
    "sums",
    (const struct rs_column[]){
        {"domain", RS_INT, .fold = RS_KEY},
        {"rank", RS_INT, .fold = RS_KEY},
        {"name", RS_TEXT, .fold = RS_KEY},
        {"calls", RS_COUNTED, .fold = RS_SUM},
        {"total_ns", RS_DURATION, .fold = RS_SUM},
        {"min_ns", RS_DURATION, .fold = RS_MIN},
        {"max_ns", RS_DURATION, .fold = RS_MAX},
        {"errors", RS_COUNTED, .fold = RS_SUM},
        {"bytes", RS_SIZE, .fold = RS_SUM},
        {"host", RS_TEXT},
        {0},
    },
};

static const struct rs_schema tally = {
    "tally",
    (const struct rs_column[]){
        {"domain", RS_TEXT, "domain"},
        {"rank", RS_INT, "rank"},
        {"name", RS_SYMBOL, "name"},
        {"total_ns", RS_DURATION, "total"},
        {"share", RS_RATIO, "share"},
        {"calls", RS_COUNTED, "calls"},
        {"mean_ns", RS_DURATION, "mean"},
        {"min_ns", RS_DURATION, "min"},
        RS_PERCENTILE_COLUMNS,
        {"max_ns", RS_DURATION, "max"},
        {"errors", RS_COUNTED, "errors"},
        {"bytes", RS_SIZE, "bytes"},
        {"host", RS_TEXT},
        {0},
    },
};

enum rs_status rs_tally_domains(const struct rs_settings *settings, struct rs_error *error,
                                unsigned *domains)
{
    enum rs_status status = rs_domains_parse(settings, error, domains);

    if (!rs_settings_has(settings, "domain"))
        *domains |= 1u << RS_DOMAIN_SAMPLE;
    return status;
}

static enum rs_status tally_prepare(const struct rs_settings *settings, struct rs_error *error,
                                    unsigned *needs)
{
    unsigned domains = 0;
    enum rs_status status = rs_domains_parse(settings, error, &domains);

    if (domains & 1u << RS_DOMAIN_PYTHON)
        *needs |= RS_NEED_PYTHON;
    return status;
}

static uint64_t histogram_of(int64_t rank, int64_t domain, const char *name)
{
    return rs_histogram_id(rs_hash_int(rs_hash_int(0, rank), domain), name);
}

static bool map_histograms(const struct rs_rank *rank, struct rs_mapping *mapping, unsigned domains)
{
    const struct rs_events *events = &rank->events;
    int64_t rank_key = rs_settings_has(mapping->settings, "per-rank") ? rank->number : RS_UNKNOWN;
    uint64_t(*ids)[RS_DOMAIN_NONE] = calloc(rs_strings_limit(&rank->strings), sizeof *ids);

    if (!ids)
        return false;
    for (size_t i = 0; i < events->count; i++) {
        enum rs_domain domain = rs_kind_domain(events->kind[i]);

        if (!(domains & 1u << domain))
            continue;

        uint64_t *id = &ids[events->name[i]][domain];
        if (*id == 0)
            *id = histogram_of(rank_key, domain,
                               rs_strings_get(&rank->strings, events->name[i]).data);
        rs_histogram_add(mapping->partials[HISTOGRAMS], *id, events->dur_ns[i]);
    }
    free(ids);
    return true;
}

static void add_total(const struct rs_rank *rank, struct rs_table *table, bool per_rank,
                      enum rs_domain domain, const struct rs_total *total)
{
    rs_table_add(table, RS_ROW(rs_int(domain), rs_id(per_rank ? rank->number : RS_NONE),
                               rs_text(rs_strings_get(&rank->strings, total->name).data),
                               rs_int(total->calls), rs_int(total->total_ns), rs_int(total->min_ns),
                               rs_int(total->max_ns), rs_int(total->errors), rs_int(total->bytes),
                               rs_text(per_rank ? rs_rank_text(rank, rank->host) : NULL)));
}

static enum rs_status tally_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    bool per_rank = rs_settings_has(mapping->settings, "per-rank");
    unsigned domains = 0;
    enum rs_status status = rs_tally_domains(mapping->settings, error, &domains);

    if (rs_settings_has(mapping->settings, "by"))
        return status;
    if (rs_settings_has(mapping->settings, "percentiles") &&
        !map_histograms(rank, mapping, domains))
        return rs_fail_memory(error);
    for (size_t i = 0; i < rank->totals.count; i++) {
        const struct rs_total *total = &rank->totals.items[i];
        enum rs_domain domain = rs_kind_domain(total->kind);

        if (domains & 1u << domain)
            add_total(rank, mapping->partials[0], per_rank, domain, total);
    }
    for (size_t i = 0; domains & 1u << RS_DOMAIN_SAMPLE && i < rank->site_totals.count; i++) {
        const struct rs_site_total *site = &rank->site_totals.items[i];

        if (site->domain == RS_DOMAIN_SAMPLE)
            add_total(rank, mapping->partials[0], per_rank, RS_DOMAIN_SAMPLE,
                      &(struct rs_total){.name = site->name,
                                         site->calls,
                                         site->total_ns,
                                         RS_UNKNOWN,
                                         RS_UNKNOWN,
                                         RS_UNKNOWN,
                                         RS_UNKNOWN});
    }
    rs_tally_traffic_map(rank, mapping, domains);
    return status;
}

/* Operators, annotations and frames nest, so their sum is no whole to take a share of. */
static int64_t whole_ns(const struct rs_table *partial, size_t first_row)
{
    const union rs_cell *first = rs_table_row(partial, first_row);
    int64_t sum_ns = RS_UNKNOWN;
    bool nests = first[DOMAIN].number > RS_DOMAIN_API && first[DOMAIN].number != RS_DOMAIN_SAMPLE;

    for (size_t row = first_row; row < partial->row_count && !nests; row++) {
        const union rs_cell *cells = rs_table_row(partial, row);

        if (cells[DOMAIN].number != first[DOMAIN].number ||
            cells[RANK].number != first[RANK].number)
            break;
        sum_ns = rs_add(sum_ns, cells[TOTAL].number);
    }
    return sum_ns;
}

static void add_rows(struct rs_table *table, const struct rs_table *partial,
                     const struct rs_table *histograms, const struct rs_settings *settings)
{
    int64_t domain_ns = RS_UNKNOWN;

    for (size_t row = 0; row < partial->row_count; row++) {
        const union rs_cell *cells = rs_table_row(partial, row);
        const union rs_cell *before = rs_table_row(partial, row ? row - 1 : 0);

        if (row == 0 || cells[DOMAIN].number != before[DOMAIN].number ||
            cells[RANK].number != before[RANK].number)
            domain_ns = whole_ns(partial, row);
        if (!rs_name_is_chosen(settings, cells[NAME].text))
            continue;

        struct rs_percentiles percentiles = rs_histogram_percentiles(
            histograms, histogram_of(cells[RANK].number, cells[DOMAIN].number, cells[NAME].text),
            cells[CALLS].number);
        rs_table_add(table,
                     RS_ROW(rs_text(rs_domain_name((enum rs_domain)cells[DOMAIN].number)),
                            cells[RANK], cells[NAME], cells[TOTAL],
                            rs_real(rs_ratio(cells[TOTAL].number, domain_ns)), cells[CALLS],
                            rs_int(cells[DOMAIN].number == RS_DOMAIN_SAMPLE
                                       ? RS_UNKNOWN
                                       : rs_tally_mean(cells[TOTAL].number, cells[CALLS].number)),
                            cells[MIN], rs_int(percentiles.p50_ns), rs_int(percentiles.p90_ns),
                            rs_int(percentiles.p99_ns), cells[MAX], cells[ERRORS], cells[BYTES],
                            cells[HOST]));
    }
}

static enum rs_status finish_by_name(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table *partial = finishing->partials[0];
    struct rs_table *table = rs_result_add(finishing->result, &tally);
    bool per_rank = rs_settings_has(finishing->settings, "per-rank");
    bool is_narrowed = rs_settings_has(finishing->settings, "domain") ||
                       rs_settings_has(finishing->settings, "name");

    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(partial, "domain,rank,-total_ns,name");
    rs_histograms_settle(finishing->partials[HISTOGRAMS]);
    add_rows(table, partial, finishing->partials[HISTOGRAMS], finishing->settings);
    table->section_columns = per_rank && !rs_settings_has(finishing->settings, "name") ? 2 : 1;
    table->top = table->section_columns == 2 ? 5 : is_narrowed ? 0 : 10;
    if (!per_rank) {
        rs_table_remove_column(table, "rank");
        rs_table_remove_column(table, "host");
    }
    if (!rs_settings_has(finishing->settings, "percentiles")) {
        rs_table_remove_column(table, "p50_ns");
        rs_table_remove_column(table, "p90_ns");
        rs_table_remove_column(table, "p99_ns");
    }
    if (table->row_count == 0)
        rs_messages_add(&finishing->result->notes, NULL, "%s",
                        is_narrowed ? "Nothing matches --domain and --name."
                                    : "The input holds no timed events.");
    rs_tally_traffic_finish(finishing);
    return RS_OK;
}

static void take_over(struct rs_result *result, const struct rs_result *part)
{
    for (size_t i = 0; i < part->tables.count; i++)
        rs_result_copy(result, part->tables.items[i]);
    rs_messages_append(&result->headlines, &part->headlines);
}

static enum rs_status tally_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    enum rs_status status =
        rs_settings_has(finishing->settings, "by") ? RS_OK : finish_by_name(finishing, error);

    take_over(finishing->result, finishing->used[BY]);
    take_over(finishing->result, finishing->used[SITES]);
    take_over(finishing->result, finishing->used[MEMORY]);
    return status;
}

const struct rs_analysis rs_analysis_tally = {
    .name = "tally",
    .summary = "time, calls and bytes by name",
    .help =
        "Sums kernels, copies, API calls, operators and annotations by name, over all ranks.\n"
        "Operators and annotations nest, so their times include what they contain.\n"
        "Python frames are tallied only with --domain python.\n"
        "A recording adds the tables traffic, details (if made with -k) and sizes (shown by\n"
        "--table sizes), io by file, and with 'record --sample' the domain sample.\n"
        "With --by site, its calls and samples are summed by their place in the program.\n"
        "\n"
        "With another --by, the times are those of device work, by what launched it: the\n"
        "innermost operator, the annotations around the launch, or the operator and its shapes.\n"
        "Matrix work gets its dtype and achieved TFLOP/s. By module or line needs Python stacks.\n"
        "A module includes its children and its backward pass; a line is where a function begins.\n"
        "\n"
        "Examples:\n"
        "  rankscope tally traces/ --domain kernel --top 30\n"
        "  rankscope tally traces/ --name nccl --per-rank --percentiles\n"
        "  rankscope tally traces/ --by shape --name mm",
    .options =
        (const struct rs_option[]){
            RS_DOMAIN_OPTION,
            RS_NAME_OPTION,
            {"per-rank", NULL, "a row for each rank and name"},
            {"by", "WHAT",
             "calls by site, or device time by op, annotation, shape, module or line"},
            {"percentiles", NULL, "add p50, p90 and p99 of each name's calls (--by always does)"},
            {"memory", NULL, "add the table memory: each rank's peak device memory"},
            {0},
        },
    .uses = {&rs_analysis_stream_overlap, &rs_analysis_tally_by, &rs_analysis_tally_memory,
             &rs_analysis_tally_sites},
    .partials = {&sums, &rs_tally_traffic, &rs_tally_details, &rs_tally_sizes, &rs_histograms},
    .needs = RS_FACET_TOTALS,
    .prepare = tally_prepare,
    .map = tally_map,
    .finish = tally_finish,
};
