/* record/cuda/uuid.h: a GPU's UUID as nvidia-smi spells it. */
#ifndef RS_RECORD_CUDA_UUID_H
#define RS_RECORD_CUDA_UUID_H

#include <stdio.h>

enum {
    RS_UUID_TEXT_BYTES = 41
};

/* `uuid` has 16 bytes. Returns `text`. */
static inline const char *rs_gpu_uuid(const void *uuid, char text[static RS_UUID_TEXT_BYTES])
{
    int used = snprintf(text, RS_UUID_TEXT_BYTES, "GPU");

    for (int i = 0; i < 16; i++)
        used += snprintf(text + used, (size_t)(RS_UUID_TEXT_BYTES - used), "%s%02x",
                         i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                         ((const unsigned char *)uuid)[i]);
    return text;
}

#endif
