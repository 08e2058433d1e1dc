/* read/nvidia/callbacks.h: the CUDA functions behind CUPTI's callback ids. */
#ifndef RS_READ_NVIDIA_CALLBACKS_H
#define RS_READ_NVIDIA_CALLBACKS_H

#include "base/bytes.h"

/* Empty for an id that we do not know. */
struct rs_bytes rs_cupti_callback_name(bool is_driver, int64_t id);

#endif
