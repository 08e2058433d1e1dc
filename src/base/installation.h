/* base/installation.h: finds the files that came with the program, wherever it was moved. */
#ifndef RS_BASE_INSTALLATION_H
#define RS_BASE_INSTALLATION_H

#include "base/arena.h"

/* lib/rankscope: beside the program in a build folder, and beside its bin/ once installed. NULL if
 * there is none. */
const char *rs_library_folder(struct rs_arena *arena);

#endif
