/* analyze/tally/traffic.c: bytes by name and direction, their sizes, and totals split by metadata.
 */
#include "analyze/tally/traffic.h"

#include "analyze/domains.h"
#include "base/units.h"

enum {
    TRAFFIC = 1,
    DETAILS,
    SIZES
};

/* Columns that only `finish` can fill, such as means, are null until then. */
const struct rs_schema rs_tally_traffic = {
    "traffic",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"name", RS_SYMBOL, "name", RS_KEY},
        {"direction", RS_TEXT, "direction", RS_KEY},
        {"bytes", RS_SIZE, "bytes", RS_SUM},
        {"count", RS_COUNTED, "transfers", RS_SUM},
        {"mean_bytes", RS_SIZE, "mean"},
        {"min_bytes", RS_SIZE, "min", RS_MIN},
        {"max_bytes", RS_SIZE, "max", RS_MAX},
        {0},
    },
    "traffic",
};

const struct rs_schema rs_tally_details = {
    "details",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"domain", RS_TEXT, "domain", RS_KEY},
        {"name", RS_SYMBOL, "name", RS_KEY},
        {"total_ns", RS_DURATION, "total", RS_SUM},
        {"calls", RS_COUNTED, "calls", RS_SUM},
        {"mean_ns", RS_DURATION, "mean"},
        {"min_ns", RS_DURATION, "min", RS_MIN},
        {"max_ns", RS_DURATION, "max", RS_MAX},
        {"errors", RS_COUNTED, NULL, RS_SUM},
        {"bytes", RS_SIZE, "bytes", RS_SUM},
        {"detail", RS_TEXT, "detail", RS_KEY},
        {0},
    },
    "details",
};

const struct rs_schema rs_tally_sizes = {
    "sizes",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"name", RS_SYMBOL, "name", RS_KEY},
        {"direction", RS_TEXT, "direction", RS_KEY},
        {"min_bytes", RS_SIZE, "from", RS_KEY},
        {"max_bytes", RS_SIZE, "to"},
        {"count", RS_COUNTED, "transfers", RS_SUM},
        {0},
    },
    "sizes",
};

int64_t rs_tally_mean(int64_t total, int64_t count)
{
    if (total == RS_UNKNOWN || total == RS_OVERFLOW || count <= 0)
        return RS_UNKNOWN;
    return total / count + (total % count >= count - count / 2);
}

static union rs_cell text_of(const struct rs_rank *rank, uint32_t id)
{
    return rs_text(rs_strings_get(&rank->strings, id).data);
}

void rs_tally_traffic_map(const struct rs_rank *rank, struct rs_mapping *mapping, unsigned domains)
{
    const struct rs_settings *settings = mapping->settings;
    union rs_cell number = rs_id(rs_settings_has(settings, "per-rank") ? rank->number : RS_NONE);
    bool moves_data = domains & (1u << RS_DOMAIN_API | 1u << RS_DOMAIN_COPY);

    for (size_t i = 0; moves_data && i < rank->volumes.count; i++) {
        const struct rs_volume *volume = &rank->volumes.items[i];

        if (rs_name_is_chosen(settings, text_of(rank, volume->name).text))
            rs_table_add(mapping->partials[TRAFFIC],
                         RS_ROW(number, text_of(rank, volume->name),
                                text_of(rank, volume->direction), rs_int(volume->bytes),
                                rs_int(volume->count), rs_int(RS_UNKNOWN),
                                rs_int(volume->min_bytes), rs_int(volume->max_bytes)));
    }
    for (size_t i = 0; moves_data && i < rank->size_classes.count; i++) {
        const struct rs_size_class *class = &rank->size_classes.items[i];

        if (rs_name_is_chosen(settings, text_of(rank, class->name).text))
            rs_table_add(mapping->partials[SIZES],
                         RS_ROW(number, text_of(rank, class->name), text_of(rank, class->direction),
                                rs_int(class->min_bytes), rs_int(class->max_bytes),
                                rs_int(class->count)));
    }
    for (size_t i = 0; i < rank->details.count; i++) {
        const struct rs_detail *detail = &rank->details.items[i];
        enum rs_domain domain = rs_kind_domain(detail->kind);

        if (domains & 1u << domain && rs_name_is_chosen(settings, text_of(rank, detail->name).text))
            rs_table_add(mapping->partials[DETAILS],
                         RS_ROW(number, rs_text(rs_domain_name(domain)),
                                text_of(rank, detail->name), rs_int(detail->total_ns),
                                rs_int(detail->calls), rs_int(RS_UNKNOWN), rs_int(detail->min_ns),
                                rs_int(detail->max_ns), rs_int(detail->errors),
                                rs_int(detail->bytes), text_of(rank, detail->text)));
    }
}

static void fill_means(struct rs_table *table, const char *mean, const char *total,
                       const char *count)
{
    int mean_at = rs_table_column(table, mean), total_at = rs_table_column(table, total);
    int count_at = rs_table_column(table, count);

    for (size_t row = 0; row < table->row_count; row++) {
        union rs_cell *cells = rs_table_row(table, row);

        cells[mean_at].number = rs_tally_mean(cells[total_at].number, cells[count_at].number);
    }
}

static void publish(struct rs_finishing *finishing, int which, const char *order)
{
    if (finishing->partials[which]->row_count == 0)
        return;

    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[which]);
    rs_table_sort(table, order);
    table->top = which == SIZES ? 0 : 10;
    table->only_on_request = which == SIZES;
    if (!rs_settings_has(finishing->settings, "per-rank"))
        rs_table_remove_column(table, "rank");
}

void rs_tally_traffic_finish(struct rs_finishing *finishing)
{
    fill_means(finishing->partials[TRAFFIC], "mean_bytes", "bytes", "count");
    fill_means(finishing->partials[DETAILS], "mean_ns", "total_ns", "calls");
    publish(finishing, TRAFFIC, "-bytes,name,direction");
    publish(finishing, DETAILS, "-total_ns,-bytes,name,detail");
    publish(finishing, SIZES, "name,direction,min_bytes");
}
