/* record/hip/wrappers.c: a wrapper for each function of HIP that returns a status. */
#include "record/hip/rules.h"

#define STATUS hipError_t
#define IS_FAILURE(status) ((status) != hipSuccess && (status) != hipErrorNotReady)

#include "hip_wrappers.inc"

#define FUNCTION(symbol) &rs_shim_##symbol.replaced,
static struct rs_replacement *replacements[] = {
#include "hip_functions.inc"
};

struct rs_shim rs_shim = {
    .backend = {"hip"},
    .oldest = 5,
    .newest = 7,
    .after_fork_in_child = rs_hip_streams_disown,
};

const struct rs_attachment rs_attachment = {"hip", "HIP", "hipGetDevice", replacements,
                                            sizeof replacements / sizeof *replacements};
