/* diagnose/launches.c: why the devices idle, with the findings on that. */
#include "analyze/analysis.h"
#include "diagnose/words.h"

static enum rs_status launches_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result, *gaps = finishing->used[0];

    (void)error;
    for (size_t i = 0; i < gaps->tables.count; i++)
        rs_result_adopt(result, &gaps->tables.items[i]);
    gaps->tables.count = 0;
    rs_messages_free(&result->notes);
    rs_messages_append(&result->notes, &gaps->notes);
    rs_findings_add(rs_findings_table(result, "findings"), rs_diagnosis_of(finishing->used[1]),
                    1u << RS_FINDING_HOST_LATE | 1u << RS_FINDING_SYNC |
                        1u << RS_FINDING_PAGEABLE_COPY | 1u << RS_FINDING_SHARED_STALL,
                    1, finishing);
    return RS_OK;
}

const struct rs_analysis rs_analysis_launches = {
    .name = "launches",
    .summary = "why the device idles: late launches, waits, synchronisations, pageable copies",
    .help =
        "Splits the idle time of each device, and of each stream, by the state of the work that\n"
        "ends a gap:\n"
        "  host late    its launch call had not begun, or only just\n"
        "  slow call    that call had begun, and lasted through most of the gap\n"
        "  stream wait  it was queued, and waited for another stream, device or process\n"
        "  short gaps   it was queued, and started within 30 us\n"
        "  unknown      it has no launch call, or the host was blocked and work is missing\n"
        "Delay is from a launch call's return to its work's start. Queue is the work that has\n"
        "been launched and has not started, as each launch leaves it.\n"
        "The tables are launches, holdups, gaps, syncs, pageable, streams and findings.\n"
        "\n"
        "Examples:\n"
        "  rankscope launches traces/\n"
        "  rankscope launches traces/ --ranks 3 --steps 5 --table gaps --top 20",
    .options =
        (const struct rs_option[]){
            {"per-rank", NULL, "holdups, syncs and pageable copies for each rank"},
            {"short-gap", "TIME", "queued work that starts sooner did not wait (default 30us)"},
            {0},
        },
    .uses = {&rs_analysis_device_gaps, &rs_analysis_diagnosis},
    .finish = launches_finish,
};
