/* render/timeline/otf2/output.h: an OTF2 archive that gets its three names only once it is whole.
 */
#ifndef RS_RENDER_TIMELINE_OTF2_OUTPUT_H
#define RS_RENDER_TIMELINE_OTF2_OUTPUT_H

#include "base/arena.h"
#include "base/libotf2.h"

/* clang-format off */
#define RS_OTF2_WRITING(X) \
    X(OTF2_, Error_RegisterCallback) X(OTF2_, Error_GetDescription) X(OTF2_, Archive_Open) \
    X(OTF2_, Archive_SetFlushCallbacks) X(OTF2_, Archive_SetSerialCollectiveCallbacks) \
    X(OTF2_, Archive_SetCreator) X(OTF2_, Archive_OpenEvtFiles) X(OTF2_, Archive_GetEvtWriter) \
    X(OTF2_, Archive_CloseEvtWriter) X(OTF2_, Archive_CloseEvtFiles) \
    X(OTF2_, Archive_SetDefChunkSize) X(OTF2_, Archive_OpenDefFiles) \
    X(OTF2_, Archive_GetDefWriter) X(OTF2_, Archive_CloseDefWriter) \
    X(OTF2_, Archive_CloseDefFiles) X(OTF2_, Archive_GetGlobalDefWriter) X(OTF2_, Archive_Close) \
    X(OTF2_EvtWriter_, GetNumberOfEvents) X(OTF2_EvtWriter_, Enter) X(OTF2_EvtWriter_, Leave) \
    X(OTF2_EvtWriter_, MpiSend) X(OTF2_EvtWriter_, MpiIsend) X(OTF2_EvtWriter_, MpiIsendComplete) \
    X(OTF2_EvtWriter_, MpiRecv) X(OTF2_EvtWriter_, MpiIrecvRequest) X(OTF2_EvtWriter_, MpiIrecv) \
    X(OTF2_EvtWriter_, MpiCollectiveBegin) X(OTF2_EvtWriter_, MpiCollectiveEnd) \
    X(OTF2_EvtWriter_, NonBlockingCollectiveRequest) \
    X(OTF2_EvtWriter_, NonBlockingCollectiveComplete) X(OTF2_EvtWriter_, Metric) \
    X(OTF2_GlobalDefWriter_, WriteClockProperties) X(OTF2_GlobalDefWriter_, WriteString) \
    X(OTF2_GlobalDefWriter_, WriteSystemTreeNode) X(OTF2_GlobalDefWriter_, WriteLocationGroup) \
    X(OTF2_GlobalDefWriter_, WriteLocation) X(OTF2_GlobalDefWriter_, WriteRegion) \
    X(OTF2_GlobalDefWriter_, WriteGroup) X(OTF2_GlobalDefWriter_, WriteComm) \
    X(OTF2_GlobalDefWriter_, WriteMetricMember) X(OTF2_GlobalDefWriter_, WriteMetricClass)
/* clang-format on */

struct rs_otf2_calls {
    RS_OTF2_WRITING(RS_LIBRARY_POINTER)
};

/* The library reports every failure here, so its calls need no checks of their own. */
struct rs_otf2_output {
    struct rs_otf2_calls call;
    OTF2_Archive *archive;
    enum rs_status status;
    struct rs_error error;

    const char *stem;    /* the anchor's path without its suffix */
    const char *staging; /* a folder beside it */
    int leftover;
    struct rs_arena arena;
};

/* Whether the archive would replace nothing but an earlier one of ours. */
enum rs_status rs_otf2_output_check(const char *path, struct rs_error *error);

/* `output` must be zeroed, and stay where it is. Close it whatever the status. */
enum rs_status rs_otf2_output_open(struct rs_otf2_output *output, const char *path,
                                   struct rs_error *error);

/* Given a failed `status`, it discards the archive and returns that status. */
enum rs_status rs_otf2_output_close(struct rs_otf2_output *output, enum rs_status status,
                                    struct rs_error *error);

#endif
