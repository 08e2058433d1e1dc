/* record/nccl/functions.c: the list of wrapped functions, and their first call. */
#include "record/nccl/wrapping.h"

#define COLLECTIVE(X, name) X(name) X(name##Config)
/* clang-format off */
#define EACH_FUNCTION(X) \
    COLLECTIVE(X, ncclAllGather) COLLECTIVE(X, ncclAllReduce) COLLECTIVE(X, ncclAlltoAll) \
    COLLECTIVE(X, ncclBroadcast) COLLECTIVE(X, ncclGather) COLLECTIVE(X, ncclReduce) \
    COLLECTIVE(X, ncclReduceScatter) COLLECTIVE(X, ncclScatter) \
    X(ncclAllToAll) X(ncclAllToAllv) X(ncclBcast) X(ncclSend) X(ncclRecv) \
    X(ncclPutSignal) X(ncclSignal) X(ncclWaitSignal) \
    X(ncclGroupStart) X(ncclGroupEnd) X(ncclGroupSimulateEnd) \
    X(ncclCommInitAll) X(ncclCommInitRank) X(ncclCommInitRankConfig) X(ncclCommInitRankScalable) \
    X(ncclCommSplit) X(ncclCommShrink) X(ncclCommGrow) \
    X(ncclCommFinalize) X(ncclCommRevoke) X(ncclCommSuspend) X(ncclCommResume) \
    X(ncclCommWindowRegister) X(ncclCommWindowDeregister) X(ncclDevCommCreate) \
    X(ncclCommDestroy) X(ncclCommAbort)
/* clang-format on */

#define DECLARE(name) extern struct rs_nccl_function rs_nccl_##name;
EACH_FUNCTION(DECLARE)

#define BOTH_NAMES(name) &rs_nccl_##name.replaced, &rs_nccl_##name.profiled,
static struct rs_replacement *replacements[] = {EACH_FUNCTION(BOTH_NAMES)};

const struct rs_attachment rs_attachment = {"nccl", "NCCL", "ncclAllReduce", replacements,
                                            sizeof replacements / sizeof *replacements};

atomic_bool rs_nccl_is_wrapped, rs_nccl_is_left_to_plugin;

bool rs_nccl_start_wrapping(void)
{
    if (rs_nccl_is_left_to_plugin || !rs_nccl_start())
        return false;
    rs_attached_keep_loaded();
    rs_nccl_is_wrapped = true;
    return true;
}
