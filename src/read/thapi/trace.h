/* read/thapi/trace.h: the events of a CTF trace that THAPI's iprof left, as `interval` or `aggreg`.
 */
#ifndef RS_READ_THAPI_TRACE_H
#define RS_READ_THAPI_TRACE_H

#include "base/number.h"
#include "base/status.h"

enum rs_thapi_section {
    RS_THAPI_HOST,
    RS_THAPI_DEVICE,
    RS_THAPI_TRAFFIC
};

enum rs_thapi_number {
    RS_THAPI_PID,
    RS_THAPI_TID,
    RS_THAPI_BACKEND,  /* unknown for a device's sums */
    RS_THAPI_START_NS, /* unknown for sums */
    RS_THAPI_DEVICE_HANDLE,
    RS_THAPI_SUBDEVICE_HANDLE,
    RS_THAPI_CALLS,
    RS_THAPI_ERRORS,
    /* Nanoseconds or bytes. Sums leave out the failures. */
    RS_THAPI_TOTAL,
    RS_THAPI_MIN, /* unknown without a success */
    RS_THAPI_MAX,
    RS_THAPI_NUMBERS
};

enum rs_thapi_text {
    RS_THAPI_HOSTNAME,
    RS_THAPI_NAME,
    RS_THAPI_METADATA,
    RS_THAPI_TEXTS
};

/* One call, command or transfer, or the sum of many. */
struct rs_thapi_row {
    enum rs_thapi_section section;
    int64_t numbers[RS_THAPI_NUMBERS];
    const char *texts[RS_THAPI_TEXTS]; /* never NULL; they live until the callback returns */
};

typedef void rs_thapi_take(void *context, const struct rs_thapi_row *row);

/* Our name for one of THAPI's back ends, or NULL. */
const char *rs_thapi_backend_name(int64_t backend);

/* Whether this is the metadata file of such a trace. */
bool rs_thapi_is_trace(const char *path);

/* Hands over each row of the trace that `metadata_path` describes. Those before a failure stand. */
enum rs_status rs_thapi_read(const char *metadata_path, rs_thapi_take *take, void *context,
                             struct rs_error *error);

/* babeltrace.c: the same in this process, which damaged input can make the library abort. */
enum rs_status rs_thapi_decode(const char *folder, rs_thapi_take *take, void *context,
                               struct rs_error *error);

#endif
