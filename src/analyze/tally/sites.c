/* analyze/tally/sites.c: calls and samples by their place in the program, and I/O by file. */
#include "analyze/domains.h"
#include "analyze/tally/parts.h"
#include "analyze/tally/traffic.h"
#include "base/tuples.h"
#include "base/units.h"

enum {
    SUMS,
    FILES
};

enum {
    DOMAIN,
    RANK,
    NAME,
    SITE,
    FUNCTION,
    FILE_NAME,
    LINE,
    MODULE,
    OFFSET,
    CALLS,
    TOTAL,
    MIN,
    MAX,
    ERRORS,
    BYTES,
    HOST
};

static const struct rs_schema sums = {
    "sums",
    (const struct rs_column[]){
        {"domain", RS_INT, .fold = RS_KEY},
        {"rank", RS_INT, .fold = RS_KEY},
        {"name", RS_TEXT, .fold = RS_KEY},
        {"site", RS_TEXT, .fold = RS_KEY},
        {"function", RS_TEXT},
        {"file", RS_TEXT, .fold = RS_KEY},
        {"line", RS_INT},
        {"module", RS_TEXT, .fold = RS_KEY},
        {"offset", RS_INT, .fold = RS_MIN},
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
        {"name", RS_TEXT, "name"},
        {"site", RS_SYMBOL, "site"},
        {"total_ns", RS_DURATION, "total"},
        {"share", RS_RATIO, "share"},
        {"calls", RS_COUNTED, "calls"},
        {"mean_ns", RS_DURATION, "mean"},
        {"min_ns", RS_DURATION},
        {"max_ns", RS_DURATION},
        {"errors", RS_COUNTED},
        {"bytes", RS_SIZE, "bytes"},
        {"function", RS_TEXT},
        {"file", RS_TEXT},
        {"line", RS_INT},
        {"module", RS_TEXT},
        {"offset", RS_INT},
        {"host", RS_TEXT},
        {0},
    },
    "Time by place in the program",
};

static const struct rs_schema files = {
    "io",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"path", RS_TEXT, "path", RS_KEY},
        {"interface", RS_TEXT, "through", RS_KEY},
        {"total_ns", RS_DURATION, "total", RS_SUM},
        {"calls", RS_COUNTED, "calls", RS_SUM},
        {"read_bytes", RS_SIZE, "read", RS_SUM},
        {"written_bytes", RS_SIZE, "written", RS_SUM},
        {"read_ns", RS_DURATION, NULL, RS_SUM},
        {"write_ns", RS_DURATION, NULL, RS_SUM},
        {"other_ns", RS_DURATION, NULL, RS_SUM},
        {"ranks", RS_COUNTED, "ranks", RS_SUM},
        {0},
    },
    "File I/O",
};

static enum rs_status sites_prepare(const struct rs_settings *settings, struct rs_error *error,
                                    unsigned *needs)
{
    (void)error;
    *needs |= rs_tally_is_by_site(settings) ? RS_NEED_SITES : 0;
    return RS_OK;
}

static void add_site(const struct rs_rank *rank, struct rs_mapping *mapping,
                     const struct rs_site_total *site)
{
    bool per_rank = rs_settings_has(mapping->settings, "per-rank");

    rs_table_add(mapping->partials[SUMS],
                 RS_ROW(rs_int(site->domain), rs_id(per_rank ? rank->number : RS_NONE),
                        rs_text(rs_strings_get(&rank->strings, site->name).data),
                        rs_text(rs_rank_text(rank, site->site)),
                        rs_text(rs_rank_text(rank, site->function)),
                        rs_text(rs_rank_text(rank, site->file)), rs_id(site->line),
                        rs_text(rs_rank_text(rank, site->module)), rs_int(site->offset),
                        rs_int(site->calls), rs_int(site->total_ns), rs_int(site->min_ns),
                        rs_int(site->max_ns), rs_int(site->errors), rs_int(site->bytes),
                        rs_text(per_rank ? rs_rank_text(rank, rank->host) : NULL)));
}

/* Calls that have no site get a row without one, so that the rows add up to the plain tally. */
static void add_rest(const struct rs_rank *rank, struct rs_mapping *mapping,
                     const struct rs_site_total *placed_by_name)
{
    for (size_t i = 0; i < rank->totals.count; i++) {
        const struct rs_total *total = &rank->totals.items[i];
        const struct rs_site_total *placed = &placed_by_name[total->name];
        bool is_whole = placed->calls == 0;

        if (rs_kind_domain(total->kind) != RS_DOMAIN_API || total->calls <= placed->calls)
            continue;
        add_site(
            rank, mapping,
            &(struct rs_site_total){
                RS_DOMAIN_API, total->name, .line = RS_NONE, RS_UNKNOWN,
                total->calls - placed->calls,
                is_whole ? total->total_ns : rs_max(rs_add(total->total_ns, -placed->total_ns), 0),
                is_whole ? total->min_ns : RS_UNKNOWN, is_whole ? total->max_ns : RS_UNKNOWN,
                is_whole ? total->errors : RS_UNKNOWN, is_whole ? total->bytes : RS_UNKNOWN});
    }
}

static bool map_sites(const struct rs_rank *rank, struct rs_mapping *mapping, unsigned domains)
{
    struct rs_site_total *placed = calloc(rs_strings_limit(&rank->strings), sizeof *placed);

    for (size_t i = 0; placed && i < rank->site_totals.count; i++) {
        const struct rs_site_total *site = &rank->site_totals.items[i];

        if (site->calls <= 0 || !(domains & 1u << site->domain))
            continue;
        add_site(rank, mapping, site);
        if (site->domain == RS_DOMAIN_API) {
            placed[site->name].calls = rs_add(placed[site->name].calls, site->calls);
            placed[site->name].total_ns = rs_add(placed[site->name].total_ns, site->total_ns);
        }
    }
    if (placed && domains & 1u << RS_DOMAIN_API)
        add_rest(rank, mapping, placed);

    bool succeeded = placed;
    free(placed);
    return succeeded;
}

static bool map_files(const struct rs_rank *rank, struct rs_mapping *mapping)
{
    bool per_rank = rs_settings_has(mapping->settings, "per-rank");
    struct rs_tuples seen = {0};

    for (size_t i = 0; i < rank->file_totals.count; i++) {
        const struct rs_file_total *file = &rank->file_totals.items[i];
        bool is_new = (*rs_tuples_at(&seen, RS_TUPLE(file->path, file->interface)))++ == 0;

        rs_table_add(mapping->partials[FILES],
                     RS_ROW(rs_id(per_rank ? rank->number : RS_NONE),
                            rs_text(rs_rank_text(rank, file->path)),
                            rs_text(rs_rank_text(rank, file->interface)),
                            rs_int(rs_add(rs_add(file->read_ns, file->write_ns), file->other_ns)),
                            rs_int(file->calls), rs_int(file->read_bytes),
                            rs_int(file->written_bytes), rs_int(file->read_ns),
                            rs_int(file->write_ns), rs_int(file->other_ns), rs_int(is_new)));
    }
    return rs_tuples_free(&seen);
}

static enum rs_status sites_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    const struct rs_settings *settings = mapping->settings;
    unsigned domains = 0;
    bool succeeded = true;

    rs_tally_domains(settings, error, &domains);
    if (rs_tally_is_by_site(settings))
        succeeded = map_sites(rank, mapping, domains);
    else if (!rs_settings_has(settings, "by") && !rs_settings_has(settings, "name") &&
             domains & 1u << RS_DOMAIN_API)
        succeeded = map_files(rank, mapping);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static void add_row(struct rs_table *table, const union rs_cell *cells, int64_t whole_ns)
{
    bool is_sample = cells[DOMAIN].number == RS_DOMAIN_SAMPLE;

    rs_table_add(table,
                 RS_ROW(rs_text(rs_domain_name((enum rs_domain)cells[DOMAIN].number)), cells[RANK],
                        cells[NAME], cells[SITE], cells[TOTAL],
                        rs_real(rs_ratio(cells[TOTAL].number, whole_ns)), cells[CALLS],
                        rs_int(is_sample ? RS_UNKNOWN
                                         : rs_tally_mean(cells[TOTAL].number, cells[CALLS].number)),
                        cells[MIN], cells[MAX], cells[ERRORS], cells[BYTES], cells[FUNCTION],
                        cells[FILE_NAME], cells[LINE], cells[MODULE], cells[OFFSET], cells[HOST]));
}

static void add_notes(struct rs_finishing *finishing)
{
    const struct rs_table *all = finishing->partials[SUMS];
    bool has_sites = false, has_lines = false;

    for (size_t row = 0; row < all->row_count; row++) {
        has_sites |= rs_table_row(all, row)[SITE].text != NULL;
        has_lines |= rs_table_row(all, row)[LINE].number != RS_UNKNOWN;
    }
    if (!has_sites)
        rs_messages_add(&finishing->result->notes, NULL,
                        "The input holds no call sites or samples. 'rankscope record' keeps the "
                        "first, and with --sample the second.");
    else if (!has_lines)
        rs_messages_add(&finishing->result->notes, NULL,
                        "Lines need debug information: build with -g, or install it.");
}

static void finish_sites(struct rs_finishing *finishing)
{
    struct rs_table *all = finishing->partials[SUMS];
    struct rs_table *table = rs_result_add(finishing->result, &tally);
    bool per_rank = rs_settings_has(finishing->settings, "per-rank");

    if (!table)
        return;
    rs_table_sort(all, "domain,rank,-total_ns");
    for (size_t first = 0, end = 0; first < all->row_count; first = end) {
        const union rs_cell *head = rs_table_row(all, first);
        int64_t whole_ns = 0;

        for (;
             end < all->row_count && rs_table_row(all, end)[DOMAIN].number == head[DOMAIN].number &&
             rs_table_row(all, end)[RANK].number == head[RANK].number;
             end++)
            whole_ns = rs_add(whole_ns, rs_table_row(all, end)[TOTAL].number);
        for (size_t row = first; row < end; row++) {
            const union rs_cell *cells = rs_table_row(all, row);

            if (rs_name_is_chosen(finishing->settings, cells[NAME].text) ||
                (cells[SITE].text && rs_name_is_chosen(finishing->settings, cells[SITE].text)))
                add_row(table, cells, whole_ns);
        }
    }
    table->section_columns = per_rank ? 2 : 1;
    table->top = per_rank ? 5 : 0;
    if (!per_rank) {
        rs_table_remove_column(table, "rank");
        rs_table_remove_column(table, "host");
    }
    add_notes(finishing);
}

static enum rs_status sites_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    (void)error;
    if (rs_tally_is_by_site(finishing->settings))
        finish_sites(finishing);
    if (finishing->partials[FILES]->row_count == 0)
        return RS_OK;

    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[FILES]);
    if (table) {
        rs_table_sort(table, "-total_ns");
        rs_table_remove_column(table,
                               rs_settings_has(finishing->settings, "per-rank") ? "ranks" : "rank");
        table->top = 5;
    }
    return RS_OK;
}

const struct rs_analysis rs_analysis_tally_sites = {
    .name = "tally-sites",
    .partials = {&sums, &files},
    .prepare = sites_prepare,
    .map = sites_map,
    .finish = sites_finish,
};
