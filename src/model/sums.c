/* model/sums.c: adds up what an analysis keeps of each section. */
#include "model/analysis.h"

bool rs_sums_add(struct rs_sums *sums, struct rs_sums *more)
{
    bool is_whole = true;

    for (size_t i = 0; i < RS_PARTIALS_MAX && more->partials[i]; i++) {
        is_whole &= !rs_table_failed(more->partials[i]);
        if (sums->partials[i]) {
            rs_table_merge(sums->partials[i], more->partials[i]);
        } else {
            sums->partials[i] = more->partials[i];
            more->partials[i] = NULL;
        }
        is_whole &= !rs_table_failed(sums->partials[i]);
    }
    rs_messages_append(&sums->notes, &more->notes);
    rs_messages_append(&sums->warnings, &more->warnings);
    rs_messages_settle(&sums->notes);
    rs_messages_settle(&sums->warnings);
    return is_whole && !rs_messages_failed(&sums->notes) && !rs_messages_failed(&sums->warnings);
}

void rs_sums_free(struct rs_sums *sums)
{
    for (size_t i = 0; i < RS_PARTIALS_MAX; i++)
        rs_table_destroy(sums->partials[i]);
    rs_messages_free(&sums->notes);
    rs_messages_free(&sums->warnings);
    *sums = (struct rs_sums){0};
}
