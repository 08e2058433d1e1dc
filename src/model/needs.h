/* model/needs.h: the facets of a rank, and the optional columns of its events.
 * An analysis names what it needs, so that readers need not store the rest. */
#ifndef RS_MODEL_NEEDS_H
#define RS_MODEL_NEEDS_H

enum rs_need {
    RS_FACET_EVENTS = 1 << 0,
    RS_FACET_TOTALS = 1 << 1,
    RS_FACET_STEP_TOTALS = 1 << 2,
    RS_FACET_LINKS = 1 << 3,
    RS_FACET_COMMS = 1 << 4,
    RS_FACET_GROUPS = 1 << 5,
    RS_FACET_COUNTERS = 1 << 6,
    RS_FACET_OPEN_CALLS = 1 << 7,
    RS_FACET_COPIES = 1 << 8,
    RS_FACET_SAMPLES = 1 << 9,
    RS_FACET_PHASES = 1 << 10,
    RS_FACET_COSTS = 1 << 11,
    RS_FACET_STACKS = 1 << 12,
    RS_FACET_MODELS = 1 << 13,
    RS_FACET_ALLOCATIONS = 1 << 14,
    RS_FACET_CLASSES = 1 << 15,

    RS_NEED_HOST_NAMES = 1 << 16, /* without it, operators and API calls may be nameless */
    RS_NEED_PYTHON = 1 << 17,     /* Python frames, often most of a file */
    RS_NEED_LAUNCHES = 1 << 18,
    RS_NEED_STEPS = 1 << 19,
    RS_NEED_BYTES = 1 << 20,
    RS_NEED_SHAPES = 1 << 21,
    RS_NEED_INSTANTS = 1 << 22,
    RS_NEED_CAUSES = 1 << 23, /* see model/causes.h */
    RS_FACET_MEMORY = 1 << 24,
    RS_NEED_SITES = 1 << 25,      /* see model/sites.h */
    RS_FACET_DENSITIES = 1 << 26, /* in place of the events that the other needs ask for */
    RS_NEED_LOOPS = 1 << 29,      /* where no step is marked, the turns of a loop are steps */
    RS_FACET_WINDOWS = 1 << 30,

    RS_NEED_EVERYTHING = (1 << 26) - 1,
};

/* Adds what the given needs are derived from. */
static inline unsigned rs_needs_complete(unsigned needs)
{
    const unsigned event_based =
        RS_FACET_TOTALS | RS_FACET_STEP_TOTALS | RS_FACET_COMMS | RS_FACET_COPIES | RS_FACET_PHASES;

    if (needs & RS_FACET_ALLOCATIONS)
        needs |= RS_FACET_MEMORY;
    if (needs & RS_FACET_COSTS)
        needs |= RS_NEED_SHAPES | RS_FACET_CLASSES;
    if (needs & (RS_FACET_CLASSES | RS_FACET_STACKS))
        needs |= RS_NEED_CAUSES;
    if (needs & RS_NEED_CAUSES)
        needs |= RS_FACET_COPIES | RS_NEED_HOST_NAMES | RS_NEED_STEPS;
    if (needs & RS_FACET_TOTALS)
        needs |= RS_NEED_HOST_NAMES | RS_NEED_BYTES;
    if (needs & RS_FACET_PHASES)
        needs |= RS_NEED_HOST_NAMES;
    if (needs & RS_FACET_COPIES)
        needs |= RS_NEED_BYTES;
    if (needs & RS_NEED_BYTES)
        needs |= RS_FACET_COMMS;
    if (needs & (RS_FACET_COMMS | RS_NEED_STEPS))
        needs |= RS_NEED_LAUNCHES;
    return needs & event_based ? needs | RS_FACET_EVENTS : needs;
}

#endif
