/* analyze/owners.h: who gets the time of a piece of work, for the option --by. */
#ifndef RS_ANALYZE_OWNERS_H
#define RS_ANALYZE_OWNERS_H

#include "analyze/callers.h"
#include "base/settings.h"

enum rs_by {
    RS_BY_OP,
    RS_BY_MODULE,
    RS_BY_LINE,
    RS_BY_ANNOTATION,
    RS_BY_SHAPE,
    RS_BY_SITE, /* of calls, which are no work */
    RS_BY_NOTHING
};

/* Reads --by, of which only the words up to `last` are allowed. */
enum rs_status rs_by_choose(const struct rs_settings *settings, enum rs_by last,
                            struct rs_error *error, enum rs_by *by);

static inline bool rs_by_uses_stacks(enum rs_by by)
{
    return by == RS_BY_MODULE || by == RS_BY_LINE;
}

/* What rs_owners_of needs of a rank. */
unsigned rs_by_needs(enum rs_by by);

struct rs_owner {
    const struct rs_rank *rank; /* whose strings these are */
    uint32_t name;              /* 0 for work that has no owner */
    uint32_t function;          /* of a line */
    int64_t call;               /* equal for the work of one call of the owner */
};

/* Innermost first, and at least one. Annotations and modules nest, and each name counts once. */
struct rs_owners {
    struct rs_owner all[RS_MODULES_MAX];
    size_t count;
};

void rs_owners_of(struct rs_callers *callers, enum rs_by by, uint32_t work,
                  struct rs_owners *owners);

/* The caller whose `op` is the owner by operator or by shape. */
struct rs_caller rs_owning_caller(const struct rs_callers *callers, enum rs_by by, uint32_t work);

#endif
