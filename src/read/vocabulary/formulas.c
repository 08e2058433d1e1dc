/* read/vocabulary/formulas.c: AMD's derived metrics, in terms of its raw counters. */
#include "read/vocabulary/formulas.h"

#include <stddef.h>

/* With several dies, some tools sum GRBM_GUI_ACTIVE over them and others take the largest. */
#define ONE_DIE "gfx900 gfx906 gfx908 gfx90a"
/* clang-format off */
#define PER_WAVE(name, counter) {name, "instructions/wave", NULL, {{1, counter}}, {{1, "SQ_WAVES"}}}
#define BUSY(name, counter) \
    {name, "%", ONE_DIE, {{100, counter}}, {{1, "GRBM_GUI_ACTIVE"}}, RS_PER_COMPUTE_UNIT}
#define HITS(hit, miss) {"L2CacheHit", "%", NULL, {{100, hit}}, {{1, hit}, {1, miss}}}
/* clang-format on */
#define KIB(bytes) ((bytes) / 1024.0)

static const struct rs_formula formulas[] = {
    PER_WAVE("VALUInsts", "SQ_INSTS_VALU"),
    PER_WAVE("SALUInsts", "SQ_INSTS_SALU"),
    PER_WAVE("SFetchInsts", "SQ_INSTS_SMEM"),
    BUSY("VALUBusy", "SQ_ACTIVE_INST_VALU"),
    BUSY("SALUBusy", "SQ_INST_CYCLES_SALU"),
    BUSY("LDSBankConflict", "SQ_LDS_BANK_CONFLICT"),
    HITS("TCC_HIT", "TCC_MISS"),
    HITS("GL2C_HIT", "GL2C_MISS"),
    {"VALUUtilization",
     "%",
     NULL,
     {{100, "SQ_THREAD_CYCLES_VALU"}},
     {{1, "SQ_ACTIVE_INST_VALU"}},
     RS_PER_LANE},
    {"GPUBusy", "%", NULL, {{100, "GRBM_GUI_ACTIVE"}}, {{1, "GRBM_COUNT"}}},
    {"WRITE_SIZE",
     "KiB",
     "gfx908 gfx90a",
     {{KIB(32), "TCC_EA_WRREQ"}, {KIB(32), "TCC_EA_WRREQ_64B"}}},
    {"WRITE_SIZE",
     "KiB",
     "gfx94 gfx950",
     {{KIB(32), "TCC_EA0_WRREQ"}, {KIB(32), "TCC_EA0_WRREQ_64B"}}},
    {"FETCH_SIZE",
     "KiB",
     "gfx908 gfx90a",
     {{KIB(64), "TCC_EA_RDREQ"}, {KIB(-32), "TCC_EA_RDREQ_32B"}}},
    {"FETCH_SIZE",
     "KiB",
     "gfx942",
     {{KIB(64), "TCC_EA0_RDREQ"}, {KIB(-32), "TCC_EA0_RDREQ_32B"}, {KIB(64), "TCC_BUBBLE"}}},
    {"FETCH_SIZE",
     "KiB",
     "gfx10 gfx11",
     {{KIB(32), "GL2C_EA_RDREQ_32B"},
      {KIB(64), "GL2C_EA_RDREQ_64B"},
      {KIB(96), "GL2C_EA_RDREQ_96B"},
      {KIB(128), "GL2C_EA_RDREQ_128B"}}},
    {0},
};

static const struct rs_traffic_metric traffic[] = {
    {{"FETCH_SIZE", "FetchSize"}, .is_fetch = true},
    {{"WRITE_SIZE", "WriteSize"}},
    {{NULL}},
};

const struct rs_metrics rs_vendor_metrics = {formulas, traffic};
