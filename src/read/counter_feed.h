/* read/counter_feed.h: folds a reader's counter values into its part.
 *
 *     struct rs_counter_feed feed = {part};
 *     for each dispatch:
 *         for each value:
 *             rs_feed_value(&feed, rs_feed_counter(&feed, name, unit, false), amount);
 *         rs_feed_dispatch(&feed, &dispatch);
 *     rs_feed_free(&feed);
 *
 * It sets the part's facet, stores only what is needed, and marks the part if memory runs out. */
#ifndef RS_READ_COUNTER_FEED_H
#define RS_READ_COUNTER_FEED_H

#include "model/rank.h"

struct rs_fed_counter {
    uint32_t name, unit;
    enum rs_counter_kind kind;
    bool takes_largest; /* of its instances, where others add them up */
    /* An earlier pass gave it. It still tells the cohort, but is not counted again. */
    bool is_repeat;
    bool is_pending;
    struct rs_amount value;
};

struct rs_counter_feed {
    struct rs_rank *part;
    RS_VEC(struct rs_fed_counter) counters;
    RS_VEC(uint32_t) pending; /* the counters with a value in the open dispatch */
    RS_VEC(struct rs_cohort) cohorts;
    struct rs_index counter_index, cohort_index;
};

/* A counter's handle; they count up from 0. The name tells its kind, and its unit if that is
 * empty. `is_level` says that it must be averaged, whatever its name. */
uint32_t rs_feed_counter(struct rs_counter_feed *feed, struct rs_bytes name, struct rs_bytes unit,
                         bool is_level);

/* Gives the open dispatch a value, which may be RS_NO_AMOUNT. Several values of one counter are
 * its instances, such as those of each shader engine. */
void rs_feed_value(struct rs_counter_feed *feed, uint32_t counter, struct rs_amount value);

/* Ends the open dispatch, by saying which it was. */
void rs_feed_dispatch(struct rs_counter_feed *feed, const struct rs_dispatch *dispatch);

/* For an input that has folded `dispatches` dispatches itself. */
void rs_feed_summary(struct rs_counter_feed *feed, const struct rs_dispatch *dispatch,
                     uint32_t counter, int64_t dispatches, struct rs_amount sum,
                     struct rs_amount min, struct rs_amount max);

void rs_feed_free(struct rs_counter_feed *feed);

/* counter_text.c */

/* rs_amount_parse for a CSV field, which a locale or a spreadsheet may have given thousands marks
 * or a decimal comma. 1,234 is taken for a fraction only between semicolons. */
struct rs_amount rs_amount_from_field(struct rs_bytes text, char separator, int shift);

/* Whether it is like 9.000 between semicolons, which is 9 or 9000 and so gives no amount. */
bool rs_field_is_ambiguous(struct rs_bytes text, char separator);

/* Whether a spreadsheet cut a whole number's digits, as in 8.1097E+14. */
bool rs_field_is_rounded(struct rs_bytes text);

/* Whether a field says that there is no value: empty, n/a, NaN and the like. */
bool rs_field_is_blank(struct rs_bytes text);

/* counter_names.c */

/* Sets the kind and `takes_largest`. Returns the unit that the name implies, or "". */
const char *rs_counter_classify(struct rs_bytes name, struct rs_bytes unit,
                                struct rs_fed_counter *counter);

#endif
