/* cli/record/list.h: `rankscope record --list`. */
#ifndef RS_CLI_RECORD_LIST_H
#define RS_CLI_RECORD_LIST_H

#include "model/result.h"

/* The table `backends`: which are built, which runtimes are found here, and why one is off. */
enum rs_status rs_backends_list(struct rs_error *error, struct rs_result *result);

bool rs_backend_is_on(const char *name);

#endif
