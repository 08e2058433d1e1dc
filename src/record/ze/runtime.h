/* record/ze/runtime.h: Level Zero's types, and the way to its functions. */
#ifndef RS_RECORD_ZE_RUNTIME_H
#define RS_RECORD_ZE_RUNTIME_H

#include "record/shared/handles.h"
#include "record/shim/shim.h"

#include <level_zero/ze_api.h>

#define FUNCTION(symbol) extern struct rs_shim_function rs_shim_##symbol;
#include "ze_functions.inc"
#undef FUNCTION

#endif
