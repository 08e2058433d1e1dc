/* base/status.c: error messages. */
#include "base/status.h"

#include "base/shortage.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum rs_status rs_fail(struct rs_error *error, enum rs_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (status == RS_NO_MEMORY)
        rs_shortage_note();
    return status;
}

enum rs_status rs_fail_errno(struct rs_error *error, const char *action)
{
    char buffer[128];

    return rs_fail(error, errno == ENOMEM ? RS_NO_MEMORY : RS_IO_ERROR, "%s: %s", action,
                   strerror_r(errno, buffer, sizeof buffer));
}

void rs_error_prefix(struct rs_error *error, const char *context)
{
    enum {
        CONTEXT_MAX = 500
    };
    struct rs_error cause = *error;
    size_t size = strlen(context);

    /* A very long path must not push the cause out. */
    if (size > CONTEXT_MAX)
        rs_fail(error, RS_OK, "...%s: %s", context + size - CONTEXT_MAX, cause.message);
    else
        rs_fail(error, RS_OK, "%s: %s", context, cause.message);
}
