/* record/ze/wrappers.c: a wrapper for each function of Level Zero's core API. */
#include "record/ze/rules.h"

#define STATUS ze_result_t
#define IS_FAILURE(status) ((status) != ZE_RESULT_SUCCESS && (status) != ZE_RESULT_NOT_READY)

#include "ze_wrappers.inc"

#define FUNCTION(symbol) &rs_shim_##symbol,
static struct rs_shim_function *const functions[] = {
#include "ze_functions.inc"
    NULL};

struct rs_shim rs_shim = {
    .backend = {"ze"},
    .title = "Level Zero",
    .essential = "zeInit",
    .oldest = 1,
    .newest = 1,
    .after_fork_in_child = rs_ze_queues_disown,
    .functions = functions,
};
