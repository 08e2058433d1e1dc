/* record/shim/attach.h: puts a back end's wrappers in the place of a loaded runtime's functions. */
#ifndef RS_RECORD_SHIM_ATTACH_H
#define RS_RECORD_SHIM_ATTACH_H

#include "record/shim/runtimes.h"

struct rs_replacement {
    const char *symbol;
    void *wrapper;
    void *real; /* the runtime's, once attached and if it has one */
};

struct rs_attachment {
    const char *backend;   /* as runtimes.h names it */
    const char *title;     /* for messages; without one there are none */
    const char *essential; /* a replaced function that every version of the runtime has */
    struct rs_replacement **replacements; /* attaching sorts them */
    size_t count;
};

/* Each back end defines it. */
extern const struct rs_attachment rs_attachment;

/* For watch.c, whenever libraries have been loaded and the runtime is among those present. */
RS_EXPORT void rs_shim_attach(void);

/* The rest is for once the runtime is attached. */

const char *rs_attached_path(void);

/* False if the runtime is another implementation of the vendor's functions. */
bool rs_attached_is_vendors(void);

bool rs_attached_holds(const void *address);

/* The runtime's own function, never a wrapper; or NULL. It searches, so keep the result. */
void *rs_attached_find(const char *symbol);

/* From the first recorded call on, the back end holds objects of the runtime. */
void rs_attached_keep_loaded(void);

#endif
