/* analyze/histogram.c: 64 buckets for each power of two, of which only the used ones are stored. */
#include "analyze/histogram.h"

enum {
    ID,
    BUCKET,
    COUNT,
    SUM
};

enum {
    BUCKET_BITS = 6
};

const struct rs_schema rs_histograms = {
    "histograms",
    (const struct rs_column[]){
        {"id", RS_INT, .fold = RS_KEY},
        {"bucket", RS_INT, .fold = RS_KEY},
        {"count", RS_COUNTED, .fold = RS_SUM},
        {"sum_ns", RS_DURATION, .fold = RS_SUM},
        {0},
    },
};

uint64_t rs_histogram_id(uint64_t id, const char *text)
{
    return rs_hash_int(id, text ? (int64_t)rs_hash_text(text) : 1);
}

/* Never the integer that stands for null. */
static int64_t stored(uint64_t id)
{
    return (int64_t)(id >> 1);
}

void rs_histogram_add(struct rs_table *histograms, uint64_t id, int64_t dur_ns)
{
    int dropped = (int)rs_max(0, 63 - __builtin_clzll((uint64_t)dur_ns | 1) - BUCKET_BITS);

    rs_table_add(histograms, RS_ROW(rs_int(stored(id)), rs_int(dur_ns >> dropped << dropped),
                                    rs_int(1), rs_int(dur_ns)));
}

void rs_histograms_settle(struct rs_table *histograms)
{
    rs_table_sort(histograms, "id,bucket");
}

struct rs_percentiles rs_histogram_percentiles(const struct rs_table *histograms, uint64_t id,
                                               int64_t count)
{
    static const int percents[] = {50, 90, 99};
    int64_t values_ns[RS_COUNT(percents)] = {0}, seen = 0;
    size_t found = 0;

    for (size_t row = rs_table_rows_below(histograms, stored(id));
         row < histograms->row_count && rs_table_row(histograms, row)[ID].number == stored(id);
         row++) {
        const union rs_cell *cells = rs_table_row(histograms, row);

        seen += cells[COUNT].number;
        for (; found < RS_COUNT(percents) && seen * 100 / percents[found] >= count; found++)
            values_ns[found] = cells[SUM].number == RS_OVERFLOW
                                   ? cells[BUCKET].number
                                   : cells[SUM].number / cells[COUNT].number;
    }
    if (seen != count || seen == 0)
        return (struct rs_percentiles){RS_UNKNOWN, RS_UNKNOWN, RS_UNKNOWN};
    return (struct rs_percentiles){values_ns[0], values_ns[1], values_ns[2]};
}
