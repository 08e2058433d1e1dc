/* read/otf2/library.h: libotf2 with an open archive. Only child processes use it, and they end
 * without freeing anything. */
#ifndef RS_READ_OTF2_LIBRARY_H
#define RS_READ_OTF2_LIBRARY_H

#include "read/otf2/records.h"

/* clang-format off */
#define RS_OTF2_DEFINITIONS(X) \
    X(ClockProperties) X(String) X(SystemTreeNode) X(LocationGroup) X(Location) X(Region) \
    X(CallingContext) X(Group) X(Comm) X(InterComm) X(RmaWin) X(MetricMember) X(MetricClass) \
    X(MetricInstance)

#define RS_OTF2_EVENTS(X) \
    X(Enter) X(Leave) X(CallingContextEnter) X(CallingContextLeave) X(MeasurementOnOff) X(Metric) \
    X(MpiSend) X(MpiIsend) X(MpiIsendComplete) X(MpiRecv) X(MpiIrecvRequest) X(MpiIrecv) \
    X(MpiRequestCancelled) X(MpiCollectiveEnd) X(NonBlockingCollectiveRequest) \
    X(NonBlockingCollectiveComplete) X(RmaPut) X(RmaGet) X(RmaOpCompleteBlocking)

#define RS_OTF2_FUNCTIONS(X) \
    X(OTF2_, Error_RegisterCallback) X(OTF2_, Error_GetDescription) X(OTF2_, Reader_Open) \
    X(OTF2_, Reader_SetSerialCollectiveCallbacks) X(OTF2_, Reader_GetGlobalDefReader) \
    X(OTF2_, GlobalDefReaderCallbacks_New) X(OTF2_, Reader_RegisterGlobalDefCallbacks) \
    X(OTF2_, Reader_ReadGlobalDefinitions) X(OTF2_, Reader_GetNumberOfGlobalDefinitions) \
    X(OTF2_, Reader_SelectLocation) X(OTF2_, Reader_OpenDefFiles) X(OTF2_, Reader_OpenEvtFiles) \
    X(OTF2_, Reader_GetDefReader) X(OTF2_, Reader_ReadLocalDefinitions) \
    X(OTF2_, Reader_CloseDefReader) X(OTF2_, Reader_GetEvtReader) \
    X(OTF2_, EvtReaderCallbacks_New) X(OTF2_, Reader_RegisterEvtCallbacks) \
    X(OTF2_, Reader_ReadLocalEvents) X(OTF2_, Reader_CloseEvtReader)
/* clang-format on */

#define RS_OTF2_DEFINITION_SETTER(name) \
    RS_LIBRARY_POINTER(OTF2_GlobalDefReaderCallbacks_, Set##name##Callback)
#define RS_OTF2_EVENT_SETTER(name) RS_LIBRARY_POINTER(OTF2_EvtReaderCallbacks_, Set##name##Callback)

struct rs_otf2_library {
    struct {
        RS_OTF2_FUNCTIONS(RS_LIBRARY_POINTER)
        RS_OTF2_DEFINITIONS(RS_OTF2_DEFINITION_SETTER)
        RS_OTF2_EVENTS(RS_OTF2_EVENT_SETTER)
    } call;
    OTF2_Reader *reader;
    const char *anchor_path;
    /* The library's first complaint since this was last cleared, which names the cause. */
    OTF2_ErrorCode cause_code;
    struct rs_error cause;
};

enum rs_status rs_otf2_library_open(struct rs_otf2_library *library, const char *anchor_path,
                                    struct rs_error *error);

/* More records than a file can hold, which is named by what follows the archive's name. At the end
 * of a cut-off file the library reads its last chunk again and again. */
uint64_t rs_otf2_too_many(const struct rs_otf2_library *library, const char *format, ...)
    RS_PRINTF(2, 3);

/* Fails with `what` and the library's complaint. */
enum rs_status rs_otf2_library_fail(const struct rs_otf2_library *library, const char *what,
                                    struct rs_error *error);

void rs_otf2_put_outcome(struct rs_child *child, enum rs_status status,
                         const struct rs_error *error);

#endif
