/* model/bundle.c: two tables of contents, then the tables of each part. */
#include "model/bundle.h"

enum {
    CONTENTS,
    REMARKS
};

static const struct rs_schema contents = {
    "contents",
    (const struct rs_column[]){{"first", RS_INT}, {"count", RS_COUNTED}, {0}},
};

static const struct rs_schema remarks = {
    "remarks",
    (const struct rs_column[]){{"part", RS_INT}, {"is_headline", RS_BOOL}, {"text", RS_TEXT}, {0}},
};

static void add_remarks(struct rs_result *bundle, bool is_headline,
                        const struct rs_messages *messages)
{
    for (size_t i = 0; i < messages->list.count; i++)
        rs_table_add(bundle->tables.items[REMARKS],
                     RS_ROW(rs_int((int64_t)rs_bundle_count(bundle)), rs_int(is_headline),
                            rs_text(messages->list.items[i].text)));
}

void rs_bundle_add(struct rs_result *bundle, struct rs_result *part)
{
    if (bundle->tables.count == 0 && rs_result_add(bundle, &contents))
        rs_result_add(bundle, &remarks);
    if (bundle->tables.failed)
        return;
    add_remarks(bundle, true, &part->headlines);
    add_remarks(bundle, false, &part->notes);
    rs_table_add(bundle->tables.items[CONTENTS], RS_ROW(rs_int((int64_t)bundle->tables.count),
                                                        rs_int((int64_t)part->tables.count)));
    for (size_t i = 0; i < part->tables.count; i++)
        rs_result_adopt(bundle, &part->tables.items[i]);
    part->tables.count = 0;
}

size_t rs_bundle_count(const struct rs_result *bundle)
{
    return bundle->tables.count > 0 ? bundle->tables.items[CONTENTS]->row_count : 0;
}

struct rs_result rs_bundle_part(const struct rs_result *bundle, size_t part)
{
    const union rs_cell *entry = rs_table_row(bundle->tables.items[CONTENTS], part);
    struct rs_result view = {0};

    view.tables.items = bundle->tables.items + entry[0].number;
    view.tables.count = (size_t)entry[1].number;
    return view;
}

const struct rs_table *rs_bundle_remarks(const struct rs_result *bundle)
{
    return bundle->tables.count > REMARKS ? bundle->tables.items[REMARKS] : NULL;
}
