/* model/facets.c: the layout of each facet's rows. */
#include "model/rank.h"

#define FACET(type, field) offsetof(struct rs_rank, field), sizeof(struct type)
#define STRING(type, field) RS_FIELD_STRING, offsetof(struct type, field)
#define EVENT(type, field) RS_FIELD_EVENT, offsetof(struct type, field)
#define TIME(type, field) RS_FIELD_TIME, offsetof(struct type, field)

static const struct rs_facet_layout layouts[] = {
    {FACET(rs_track, tracks), {{STRING(rs_track, name)}}},
    {FACET(rs_device, devices), {{STRING(rs_device, name)}}},
    {FACET(rs_capture, captures), {{TIME(rs_capture, start_ns)}, {TIME(rs_capture, end_ns)}}},
    {FACET(rs_step, steps), {{TIME(rs_step, start_ns)}, {TIME(rs_step, end_ns)}}},
    {FACET(rs_total, totals), {{STRING(rs_total, name)}}},
    {FACET(rs_step_total, step_totals)},
    {FACET(rs_comm, comms),
     {{EVENT(rs_comm, event)},
      {STRING(rs_comm, group)},
      {STRING(rs_comm, dtype)},
      {TIME(rs_comm, called_ns)}}},
    {FACET(rs_group, groups),
     {{STRING(rs_group, name)}, {STRING(rs_group, description)}, {STRING(rs_group, members)}}},
    {FACET(rs_copy, copies), {{EVENT(rs_copy, event)}}},
    {FACET(rs_link, links)},
    {FACET(rs_counter, counters), {{STRING(rs_counter, kernel)}, {STRING(rs_counter, name)}}},
    {FACET(rs_sample, samples), {{STRING(rs_sample, name)}, {TIME(rs_sample, time_ns)}}},
    {FACET(rs_open_call, open_calls),
     {{STRING(rs_open_call, name)}, {STRING(rs_open_call, group)}, {TIME(rs_open_call, start_ns)}}},
    {FACET(rs_phase, phases), {{EVENT(rs_phase, event)}}},
    {FACET(rs_detail, details), {{STRING(rs_detail, name)}, {STRING(rs_detail, text)}}},
    {FACET(rs_volume, volumes), {{STRING(rs_volume, name)}, {STRING(rs_volume, direction)}}},
    {FACET(rs_size_class, size_classes),
     {{STRING(rs_size_class, name)}, {STRING(rs_size_class, direction)}}},
    {FACET(rs_collective_total, collective_totals), {{STRING(rs_collective_total, members)}}},
    {0},
};

#define NUMBERED(type, field) type##_layout,
enum {
    RS_FACETS(NUMBERED) FACET_COUNT
};
_Static_assert(RS_COUNT(layouts) == FACET_COUNT + 1, "every facet needs a layout");

const struct rs_facet_layout *rs_facet_layouts(void)
{
    return layouts;
}

const char *rs_op_name(enum rs_op op)
{
    static const char *const names[] = {
        NULL,     "all_reduce", "all_gather", "reduce_scatter", "broadcast",
        "reduce", "all_to_all", "gather",     "scatter",        "barrier",
        "send",   "recv",       "send_recv",  "other",
    };

    return names[op];
}
