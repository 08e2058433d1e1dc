/* analyze/launches/places.c: sums lost time by its place in the program. */
#include "analyze/launches/partials.h"

struct rs_table *rs_places_create(void)
{
    static const struct rs_column columns[] = {
        {"op", RS_INT, .fold = RS_KEY},
        {"annotation", RS_INT, .fold = RS_KEY},
        {"time_ns", RS_DURATION, .fold = RS_SUM},
        {0},
    };

    return rs_table_create(&(struct rs_schema){"places", columns});
}

void rs_places_add(struct rs_table *places, uint32_t op, uint32_t annotation, int64_t time_ns)
{
    rs_table_add(places, RS_ROW(rs_int(op), rs_int(annotation), rs_int(time_ns)));
}

struct rs_loss rs_places_loss(const struct rs_table *places)
{
    struct rs_loss loss = {0};

    for (size_t row = 0; places && row < places->row_count; row++) {
        const union rs_cell *cells = rs_table_row(places, row);

        loss.total_ns = rs_add(loss.total_ns, cells[2].number);
        if (cells[2].number > loss.largest_ns)
            loss = (struct rs_loss){loss.total_ns, cells[2].number, (uint32_t)cells[0].number,
                                    (uint32_t)cells[1].number};
    }
    return loss;
}
