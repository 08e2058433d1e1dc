/* record/shim/attach.h: puts the wrappers in the place of a loaded runtime's functions. */
#ifndef RS_RECORD_SHIM_ATTACH_H
#define RS_RECORD_SHIM_ATTACH_H

#include "record/shim/shim.h"

/* For watch.c, whenever libraries have been loaded and the runtime is among those present. */
RS_EXPORT void rs_shim_attach(void);

const char *rs_attached_path(void);

/* From the first recorded call on, the back end holds objects of the runtime. */
void rs_attached_keep_loaded(void);

#endif
