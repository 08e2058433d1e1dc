/* analyze/launches/findings.c: the ways in which the host costs the devices much of their time. */
#include "analyze/launches/partials.h"
#include "base/units.h"

#include <inttypes.h>

/* A finding must cost at least this part of the span. */
static const double NOTABLE = 0.1;

enum loss {
    LATE,
    SYNC,
    PAGEABLE,
    LOSSES
};

static const struct {
    const char *kind, *table, *total, *largest, *place, *what, *advice;
} losses[LOSSES] = {
    {"host-late", "holdups", "late_ns", "late_largest_ns", "late_place",
     "The device waits for the host to launch work", ""},
    {"sync", "syncs", "sync_ns", "sync_largest_ns", "sync_place",
     "Blocking synchronisations leave the device without work", " This is an estimate."},
    {"pageable-copy", "pageable", "pageable_ns", "pageable_largest_ns", "pageable_place",
     "Copies of pageable memory run with no kernel beside them",
     " Pinned memory would let them overlap."},
};

static int64_t number(const struct rs_table *devices, size_t row, const char *column)
{
    return rs_table_get(devices, row, column).number;
}

/* Over each rank's busiest device. */
struct verdict {
    double cost_ns, span_ns;
    size_t ranks, notable_ranks;
    size_t worst; /* a row */
    int64_t worst_ns;
    bool is_without_syncs;
};

static int64_t busy_ns(const struct rs_table *devices, size_t row)
{
    return number(devices, row, "span_ns") - number(devices, row, "idle_ns");
}

/* What synchronisations cost is part of the host's lateness; it is told only once. */
static struct verdict judge(const struct rs_table *devices, enum loss loss, bool without_syncs)
{
    struct verdict verdict = {.is_without_syncs = without_syncs};

    for (size_t row = 0; row < devices->row_count;) {
        size_t busiest = row;

        for (; row < devices->row_count &&
               number(devices, row, "rank") == number(devices, busiest, "rank");
             row++)
            if (busy_ns(devices, row) > busy_ns(devices, busiest))
                busiest = row;
        if (loss != PAGEABLE && number(devices, busiest, "launches") == 0)
            continue;

        int64_t cost_ns = rs_max(0, number(devices, busiest, losses[loss].total) -
                                        (without_syncs ? number(devices, busiest, "sync_ns") : 0));
        verdict.cost_ns += (double)cost_ns;
        verdict.span_ns += (double)number(devices, busiest, "span_ns");
        verdict.ranks++;
        if (!(rs_ratio(cost_ns, number(devices, busiest, "span_ns")) >= NOTABLE))
            continue;
        verdict.notable_ranks++;
        if (cost_ns > verdict.worst_ns) {
            verdict.worst = busiest;
            verdict.worst_ns = cost_ns;
        }
    }
    return verdict;
}

static const char *describe_place(const struct rs_table *devices, size_t row, enum loss loss,
                                  bool names_rank, struct rs_arena *arena)
{
    const char *place = rs_table_get(devices, row, losses[loss].place).text;
    double share = rs_ratio(number(devices, row, losses[loss].largest),
                            number(devices, row, losses[loss].total));
    const char *where =
        names_rank ? rs_arena_printf(arena, " on rank %" PRId64, number(devices, row, "rank")) : "";

    if (!place && loss != LATE)
        return "";
    return rs_arena_printf(arena, " The largest part%s (%s) is %s %s.", where,
                           rs_human_percent(share).text, place ? "in" : "outside",
                           place ? place : "any operator or annotation");
}

/* It is the job's if most ranks have it, and otherwise that of the rank that loses most. */
static void add_finding(struct rs_finishing *finishing, const struct rs_table *devices,
                        enum loss loss, struct verdict verdict, struct rs_table *findings)
{
    struct rs_arena *arena = finishing->scratch;
    bool is_the_jobs =
        2 * verdict.notable_ranks > verdict.ranks && verdict.cost_ns >= NOTABLE * verdict.span_ns;
    int64_t rank = is_the_jobs ? RS_NONE : number(devices, verdict.worst, "rank");
    int64_t cost_ns = verdict.worst_ns;
    double share = rs_ratio(cost_ns, number(devices, verdict.worst, "span_ns"));
    const char *whose = "", *inputs = finishing->typed.same_ranks;

    if (is_the_jobs && verdict.ranks > 1) {
        cost_ns = (int64_t)(verdict.cost_ns / (double)verdict.ranks);
        share = verdict.cost_ns / verdict.span_ns;
        whose = " on average";
    } else if (!is_the_jobs) {
        whose = rs_arena_printf(arena, " on rank %" PRId64, rank);
        if (verdict.notable_ranks > 1)
            whose = rs_arena_printf(arena, "%s, the worst of %zu such ranks", whose,
                                    verdict.notable_ranks);
        inputs = rs_arena_printf(arena, "%s --ranks %" PRId64, finishing->typed.any_ranks, rank);
    }

    const char *message = rs_arena_printf(
        arena, "%s for %s of the span: %s%s.%s%s", losses[loss].what, rs_human_percent(share).text,
        rs_human_time(cost_ns).text, whose,
        verdict.is_without_syncs ? " That is besides what synchronisations cost."
                                 : losses[loss].advice,
        describe_place(devices, verdict.worst, loss, is_the_jobs && verdict.ranks > 1, arena));
    const char *next = rs_arena_printf(arena, "rankscope launches %s --table %s --top 20", inputs,
                                       losses[loss].table);
    rs_table_add(findings, RS_ROW(rs_text(losses[loss].kind), rs_id(rank), rs_int(cost_ns),
                                  rs_text(message), rs_text(next)));
}

void rs_launches_find(struct rs_finishing *finishing, const struct rs_table *devices)
{
    struct rs_table *findings = rs_result_add(finishing->result, &rs_findings_schema);
    bool tells_syncs = judge(devices, SYNC, false).notable_ranks > 0;

    if (!findings)
        return;
    for (enum loss loss = 0; loss < LOSSES; loss++) {
        struct verdict verdict = judge(devices, loss, loss == LATE && tells_syncs);

        if (verdict.notable_ranks > 0)
            add_finding(finishing, devices, loss, verdict, findings);
    }
    rs_table_sort(findings, "-cost_ns");
    findings->is_findings = true;
}
