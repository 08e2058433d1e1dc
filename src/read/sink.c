/* read/sink.c: opens and closes the parts of a source. */
#include "model/steps.h"
#include "read/costs/costs.h"
#include "read/engines.h"
#include "read/host_shares.h"
#include "read/loops.h"
#include "read/phases.h"
#include "read/roles.h"
#include "read/strays.h"

#include <inttypes.h>

struct rs_rank *rs_sink_open(struct rs_sink *sink)
{
    struct rs_rank *part = rs_rank_create(sink->needs);

    if (part && RS_PUSH(&sink->parts, part))
        return part;
    rs_rank_destroy(part);
    sink->parts.failed = true;
    return NULL;
}

bool rs_sink_wants_events(const struct rs_sink *sink)
{
    const unsigned needs = sink->needs;
    const unsigned of_a_tally =
        rs_needs_complete(RS_FACET_TOTALS | RS_NEED_PYTHON | RS_NEED_SITES | RS_FACET_DENSITIES);

    return needs & RS_FACET_EVENTS && (!(needs & RS_FACET_TOTALS) || needs & ~of_a_tally);
}

void rs_sink_close(struct rs_sink *sink, struct rs_rank *part, int64_t base_ns, const char *path)
{
    if (rs_rank_failed(part))
        return;
    rs_rank_compact(part);
    rs_strays_drop(part, path, sink->warnings);
    rs_rank_compact(part);
    if (!rs_rank_shift(part, base_ns))
        rs_messages_add(sink->warnings, path,
                        "ignored the base time %" PRId64 ", which would overflow the timestamps",
                        base_ns);
    rs_engines_find_steps(part);
    rs_roles_find_steps(part, &sink->options->vocabulary);
    if (rs_rank_needs(part, RS_NEED_LOOPS))
        rs_loops_find_steps(part);
    rs_steps_assign(part);
    rs_roles_find_groups(part, &sink->options->vocabulary);
    rs_roles_find_files(part);
    rs_host_shares_split(part);
    if (rs_rank_needs(part, RS_NEED_CAUSES))
        rs_roles_find_causes(part, &sink->options->vocabulary);
    if (rs_rank_needs(part, RS_FACET_CLASSES))
        rs_costs_recognise(part, &sink->options->vocabulary);
    if (rs_rank_needs(part, RS_FACET_PHASES) && part->phases.count == 0 &&
        !rs_phases_recognise(part, sink->options))
        rs_messages_add(sink->warnings, path,
                        "no name matches a --pattern, which must match all of a name");
}

void rs_sink_free(struct rs_sink *sink)
{
    for (size_t i = 0; i < sink->parts.count; i++)
        rs_rank_destroy(sink->parts.items[i]);
    RS_VEC_FREE(&sink->parts);
}
