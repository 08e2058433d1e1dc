/* base/status.h: the one status type, and the message that travels with a failure. */
#ifndef RS_BASE_STATUS_H
#define RS_BASE_STATUS_H

#define RS_PRINTF(format_index, first_argument) \
    __attribute__((format(printf, format_index, first_argument)))
#define RS_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum rs_status {
    RS_OK,
    RS_BAD_INPUT,
    RS_NOT_A_TRACE, /* sound, but nothing for us: passed over in a folder */
    RS_IO_ERROR,
    RS_NO_MEMORY,
    RS_BAD_USAGE,
};

struct rs_error {
    char message[1024];
};

/* Writes the message and returns `status`. */
enum rs_status rs_fail(struct rs_error *error, enum rs_status status, const char *format, ...)
    RS_PRINTF(3, 4);

/* Fails with RS_IO_ERROR and "<action>: <the text of errno>". */
enum rs_status rs_fail_errno(struct rs_error *error, const char *action);

/* Puts "<context>: " before the message. */
void rs_error_prefix(struct rs_error *error, const char *context);

static inline enum rs_status rs_fail_memory(struct rs_error *error)
{
    rs_fail(error, RS_NO_MEMORY, "out of memory");
    return RS_NO_MEMORY;
}

#endif
