/* record/ze/wrappers.c: a wrapper for each function of Level Zero's core API. */
#include "record/ze/rules.h"

#define STATUS ze_result_t
#define IS_FAILURE(status) ((status) != ZE_RESULT_SUCCESS && (status) != ZE_RESULT_NOT_READY)

#include "ze_wrappers.inc"

#define FUNCTION(symbol) &rs_shim_##symbol.replaced,
static struct rs_replacement *replacements[] = {
#include "ze_functions.inc"
};

struct rs_shim rs_shim = {
    .backend = {"ze"},
    .oldest = 1,
    .newest = 1,
    .after_fork_in_child = rs_ze_queues_disown,
};

const struct rs_attachment rs_attachment = {"ze", "Level Zero", "zeInit", replacements,
                                            sizeof replacements / sizeof *replacements};
