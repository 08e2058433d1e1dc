/* read/counter_names.c: what the vendors' counters mean, as far as their names tell. */
#include "base/status.h"
#include "read/counter_feed.h"

#include <fnmatch.h>
#include <stdio.h>

/* The first rule that matches holds. Patterns are the shell's, between spaces. */
static const struct {
    const char *patterns;
    enum rs_counter_kind kind;
    const char *unit;
} rules[] = {
    {"SQ_WAVES SQ_WAVES_sum Wavefronts", RS_COUNTER_WAVES, "waves"},
    {"warps_launched sm__warps_launched.sum smsp__warps_launched.sum", RS_COUNTER_WAVES, "warps"},
    {"SQ_WAVES_RESTORED SQ_WAVES_RESTORED_sum", RS_COUNTER_RESTORED, "waves"},
    {"SQ_WAVES_SAVED SQ_WAVES_SAVED_sum", RS_COUNTER_SAVED, "waves"},

    /* AMD's derived metrics, as its profilers write them. */
    {"FETCH_SIZE WRITE_SIZE FetchSize WriteSize", RS_COUNTER_EVENTS, "KiB"},
    {"*Insts", RS_COUNTER_LEVEL, "instructions/wave"},
    {"*Busy *Stalled *Util *Utilization *CacheHit *Percent *_UTIL ALUStalledByLDS LDSBankConflict",
     RS_COUNTER_LEVEL, "%"},
    {"*_avr *_min *_max *Latency MeanOccupancy* LdsBankConflict", RS_COUNTER_LEVEL, ""},
    {"SQ_INSTS_*_MOPS_* SQ_INSTS_*FLOPS* SQ_INSTS_*_NORM SQ_INSTS_*BANDWIDTH", RS_COUNTER_EVENTS,
     ""},
    {"SQ_INSTS SQ_INSTS_*", RS_COUNTER_INSTRUCTIONS, "instructions"},
    {"GRBM_COUNT GRBM_GUI_ACTIVE *_CYCLES *_CYCLES_sum", RS_COUNTER_EVENTS, "cycles"},

    /* Nsight Compute's and CUPTI's names end in how they were rolled up; nvprof's are words. */
    {"*.avg* *.min* *.max* *.pct* *.ratio *.per_* *.peak_* launch__* device__*", RS_COUNTER_LEVEL,
     ""},
    {"*_efficiency *_occupancy *_rate *_throughput *_utilization *_per_* *_overhead stall_* *ipc",
     RS_COUNTER_LEVEL, ""},
    {"*inst_executed*.sum inst_executed thread_inst_executed inst_fp_* inst_integer",
     RS_COUNTER_INSTRUCTIONS, "instructions"},
    {"flop_count_*", RS_COUNTER_INSTRUCTIONS, "operations"},
};

static bool matches_any(const char *patterns, const char *name)
{
    for (struct rs_bytes rest = rs_bytes_of(patterns), word; rs_bytes_split(&rest, ' ', &word);) {
        char pattern[32];

        snprintf(pattern, sizeof pattern, "%.*s", (int)word.size, word.data);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    }
    return false;
}

const char *rs_counter_classify(struct rs_bytes name, struct rs_bytes unit,
                                struct rs_fed_counter *counter)
{
    bool is_rate = rs_bytes_contains(unit, "%") || rs_bytes_contains(unit, "/") ||
                   rs_bytes_is_nocase(unit, "hz");
    char text[256];

    snprintf(text, sizeof text, "%.*s",
             (int)(name.size < sizeof text ? name.size : sizeof text - 1), name.data);
    /* Every instance of the GRBM block counts the same clock. */
    counter->takes_largest = rs_bytes_starts(name, "GRBM_");
    counter->kind = is_rate ? RS_COUNTER_LEVEL : RS_COUNTER_EVENTS;
    for (size_t i = 0; i < RS_COUNT(rules) && !is_rate; i++) {
        if (matches_any(rules[i].patterns, text)) {
            counter->kind = rules[i].kind;
            return rules[i].unit;
        }
    }
    return "";
}
