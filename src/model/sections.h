/* model/sections.h: a *section* is a part of a run that is analysed on its own, with a job's model
 * and a graph of its own. Memory then follows the section, and not the run. */
#ifndef RS_MODEL_SECTIONS_H
#define RS_MODEL_SECTIONS_H

#include "base/intervals.h"
#include "base/ranges.h"
#include "model/clock.h"

enum {
    /* The graph of so many calls takes some 240 MB. More are read as samples, or in tiles. */
    RS_MOST_CALLS = 600000,
    /* The same for an input that is sampled by steps. The graph of so many takes about 1 GB. */
    RS_MOST_CALLS_IN_STEPS = 2000000,
    /* In a sample: it takes so many to show a pattern, and to see a fault stay or move. */
    RS_FEWEST_CALLS_A_RANK = 32,
    RS_FEWEST_STEPS = 3
};

enum rs_section_kind {
    RS_SECTION_STEPS,  /* some steps of an input that must be read whole */
    RS_SECTION_LATEST, /* the latest calls of some time */
    RS_SECTION_TILE    /* all calls of some time; a run's tiles count each call once */
};

/* Times are on the job's clock. It travels between processes byte for byte. */
struct rs_section {
    enum rs_section_kind kind;
    struct rs_range steps;
    struct rs_interval time;
    int64_t latest_calls; /* of a rank */
    /* A tile's time with its *margins*, in which the partners of its first and last calls lie. */
    struct rs_interval with_margins;
};

struct rs_rank_clock {
    int64_t rank;
    struct rs_clock clock;
};

/* Sections of one kind, and what to work out for each. */
struct rs_sections {
    const struct rs_analysis *analysis; /* its `finish` is not called */
    RS_VEC(struct rs_section) list;
    RS_VEC(struct rs_rank_clock) clocks; /* ascending; any other rank has the job's */
    size_t most_at_once;                 /* in one process; 0 for one a thread */
};

static inline void rs_sections_free(struct rs_sections *sections)
{
    RS_VEC_FREE(&sections->list);
    RS_VEC_FREE(&sections->clocks);
}

#endif
