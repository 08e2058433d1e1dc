/* record/shared/uuid.h: a device's UUID as text. */
#ifndef RS_RECORD_SHARED_UUID_H
#define RS_RECORD_SHARED_UUID_H

#include <stdio.h>
#include <string.h>

enum {
    RS_BARE_UUID_TEXT_BYTES = 37,
    RS_UUID_TEXT_BYTES = 41
};

/* `uuid` has 16 bytes. */
static inline void rs_uuid_text(const void *uuid, char text[static RS_BARE_UUID_TEXT_BYTES])
{
    for (int i = 0; i < 16; i++)
        text += sprintf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                        ((const unsigned char *)uuid)[i]);
}

/* As nvidia-smi spells it. Returns `text`. */
static inline const char *rs_gpu_uuid(const void *uuid, char text[static RS_UUID_TEXT_BYTES])
{
    rs_uuid_text(uuid, stpcpy(text, "GPU-"));
    return text;
}

#endif
