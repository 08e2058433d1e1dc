/* read/otf2/library.c: opens an archive, and carries libotf2's failures to the reader. */
#include "read/otf2/library.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define DEFINITION_SETTER(name) RS_LIBRARY_NAME(OTF2_GlobalDefReaderCallbacks_, Set##name##Callback)
#define EVENT_SETTER(name) RS_LIBRARY_NAME(OTF2_EvtReaderCallbacks_, Set##name##Callback)

RS_PRINTF(6, 0)
static OTF2_ErrorCode keep_cause(void *context, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    struct rs_otf2_library *library = context;

    (void)file, (void)line, (void)function;
    if (code > OTF2_SUCCESS && library->cause_code == OTF2_SUCCESS) {
        library->cause_code = code;
        vsnprintf(library->cause.message, sizeof library->cause.message, format, arguments);
    }
    return code;
}

enum rs_status rs_otf2_library_open(struct rs_otf2_library *library, const char *anchor_path,
                                    struct rs_error *error)
{
    static const char *const names[] = {RS_OTF2_FUNCTIONS(RS_LIBRARY_NAME) RS_OTF2_DEFINITIONS(
        DEFINITION_SETTER) RS_OTF2_EVENTS(EVENT_SETTER) NULL};
    enum rs_status status = rs_libotf2_load(names, error, &library->call);

    if (status != RS_OK)
        return status;
    library->call.Error_RegisterCallback(keep_cause, library);
    library->anchor_path = anchor_path;
    library->reader = library->call.Reader_Open(anchor_path);
    if (!library->reader ||
        library->call.Reader_SetSerialCollectiveCallbacks(library->reader) != OTF2_SUCCESS)
        return rs_otf2_library_fail(library, "cannot open the archive", error);
    return RS_OK;
}

uint64_t rs_otf2_too_many(const struct rs_otf2_library *library, const char *format, ...)
{
    char ending[64], path[PATH_MAX + sizeof ending];
    struct stat info;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(ending, sizeof ending, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%.*s%s",
             (int)(strlen(library->anchor_path) - strlen(RS_OTF2_SUFFIX)), library->anchor_path,
             ending);
    return stat(path, &info) == 0 ? (uint64_t)info.st_size : UINT64_MAX;
}

enum rs_status rs_otf2_library_fail(const struct rs_otf2_library *library, const char *what,
                                    struct rs_error *error)
{
    if (library->cause_code == OTF2_SUCCESS)
        return rs_fail(error, RS_BAD_INPUT, "%s", what);
    return rs_fail(error, RS_BAD_INPUT, "%s (libotf2: %s: %s)", what,
                   library->call.Error_GetDescription(library->cause_code), library->cause.message);
}

void rs_otf2_put_outcome(struct rs_child *child, enum rs_status status,
                         const struct rs_error *error)
{
    struct rs_otf2_outcome outcome = {status,
                                      status == RS_OK ? 0 : (uint32_t)strlen(error->message)};

    rs_child_put(child, &outcome, sizeof outcome);
    rs_child_put(child, error->message, outcome.size);
    rs_child_flush(child);
}

enum rs_status rs_otf2_take_outcome(struct rs_child *child, struct rs_error *error)
{
    struct rs_otf2_outcome outcome;

    if (!rs_child_take(child, &outcome, sizeof outcome) || outcome.size >= sizeof error->message ||
        !rs_child_take(child, error->message, outcome.size))
        return rs_fail(error, RS_BAD_INPUT, "libotf2 crashed");
    error->message[outcome.size] = '\0';
    return outcome.status;
}
