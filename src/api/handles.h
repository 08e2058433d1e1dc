/* api/handles.h: what the files of the C API share. Its handles are the internal objects under
 * other names. */
#ifndef RS_API_HANDLES_H
#define RS_API_HANDLES_H

#include "model/result.h"
#include "rankscope.h"

struct rankscope_result {
    struct rs_result inner;
};

/* The public status, with the cause's message in `error` unless that is NULL. */
enum rankscope_status rs_api_status(enum rs_status status, const struct rs_error *cause,
                                    struct rankscope_error *error);

#endif
