/* read/otf2/decode_events.c: libotf2's callbacks for events, one location after another. */
#include "read/otf2/library.h"

#include <inttypes.h>

/* The library decides the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define EVENT                                                                        \
    OTF2_LocationRef location, OTF2_TimeStamp ticks, uint64_t position, void *child, \
        OTF2_AttributeList *attributes
#define TRANSFER(...) ((struct rs_otf2_transfer){__VA_ARGS__})

/* Records are built in place: copying one that was just written field by field stalls. */
static inline OTF2_CallbackCode put(void *child, uint64_t ticks, enum rs_otf2_happens happens,
                                    uint32_t subject)
{
    struct rs_otf2_event *event = rs_child_room(child, sizeof *event);

    *event = (struct rs_otf2_event){ticks, happens, subject};
    return OTF2_CALLBACK_SUCCESS;
}

static inline OTF2_CallbackCode put_transfer(void *child, uint64_t ticks,
                                             enum rs_otf2_happens happens, uint32_t subject,
                                             struct rs_otf2_transfer transfer)
{
    put(child, ticks, happens, subject);
    *(struct rs_otf2_transfer *)rs_child_room(child, sizeof transfer) = transfer;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_Enter(EVENT, OTF2_RegionRef region)
{
    return put(child, ticks, RS_OTF2_ENTER, region);
}

static OTF2_CallbackCode on_Leave(EVENT, OTF2_RegionRef region)
{
    return put(child, ticks, RS_OTF2_LEAVE, region);
}

static OTF2_CallbackCode on_CallingContextEnter(EVENT, OTF2_CallingContextRef context,
                                                uint32_t distance)
{
    return put(child, ticks, RS_OTF2_ENTER_CONTEXT, context);
}

static OTF2_CallbackCode on_CallingContextLeave(EVENT, OTF2_CallingContextRef context)
{
    return put(child, ticks, RS_OTF2_LEAVE_CONTEXT, context);
}

static OTF2_CallbackCode on_MeasurementOnOff(EVENT, OTF2_MeasurementMode mode)
{
    return mode == OTF2_MEASUREMENT_OFF ? put(child, ticks, RS_OTF2_PAUSE, 0)
                                        : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_Metric(EVENT, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    for (size_t i = 0; i < count; i++) {
        struct rs_otf2_value value = {i, values[i].floating_point};

        if (types[i] != OTF2_TYPE_DOUBLE)
            value.value = types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
                                                      : (double)values[i].unsigned_int;
        put(child, ticks, RS_OTF2_VALUE, metric);
        rs_child_put(child, &value, sizeof value);
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_MpiSend(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                    uint64_t bytes)
{
    return put_transfer(child, ticks, RS_OTF2_SEND, comm, TRANSFER(0, bytes, 0, peer, tag));
}

static OTF2_CallbackCode on_MpiIsend(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                     uint64_t bytes, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_SEND, comm,
                        TRANSFER(request, bytes, 0, peer, tag, .has_request = true));
}

static OTF2_CallbackCode on_MpiIsendComplete(EVENT, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_SEND_DONE, 0, TRANSFER(request));
}

static OTF2_CallbackCode on_MpiRecv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                    uint64_t bytes)
{
    return put_transfer(child, ticks, RS_OTF2_RECEIVE, comm, TRANSFER(0, 0, bytes, peer, tag));
}

static OTF2_CallbackCode on_MpiIrecvRequest(EVENT, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_POST, 0, TRANSFER(request));
}

static OTF2_CallbackCode on_MpiIrecv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                     uint64_t bytes, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_RECEIVE, comm,
                        TRANSFER(request, 0, bytes, peer, tag, .has_request = true));
}

static OTF2_CallbackCode on_MpiRequestCancelled(EVENT, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_CANCEL, 0, TRANSFER(request));
}

static OTF2_CallbackCode on_MpiCollectiveEnd(EVENT, OTF2_CollectiveOp op, OTF2_CommRef comm,
                                             uint32_t root, uint64_t sent, uint64_t received)
{
    return put_transfer(child, ticks, RS_OTF2_COLLECTIVE, comm,
                        TRANSFER(0, sent, received, root, .op = op));
}

static OTF2_CallbackCode on_NonBlockingCollectiveRequest(EVENT, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_POST, 0, TRANSFER(request));
}

static OTF2_CallbackCode on_NonBlockingCollectiveComplete(EVENT, OTF2_CollectiveOp op,
                                                          OTF2_CommRef comm, uint32_t root,
                                                          uint64_t sent, uint64_t received,
                                                          uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_COLLECTIVE, comm,
                        TRANSFER(request, sent, received, root, .op = op, .has_request = true));
}

static OTF2_CallbackCode on_RmaPut(EVENT, OTF2_RmaWinRef window, uint32_t peer, uint64_t bytes,
                                   uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_PUT, window, TRANSFER(request, bytes, 0, peer));
}

static OTF2_CallbackCode on_RmaGet(EVENT, OTF2_RmaWinRef window, uint32_t peer, uint64_t bytes,
                                   uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_GET, window, TRANSFER(request, 0, bytes, peer));
}

static OTF2_CallbackCode on_RmaOpCompleteBlocking(EVENT, OTF2_RmaWinRef window, uint64_t request)
{
    return put_transfer(child, ticks, RS_OTF2_ACCESS_DONE, window, TRANSFER(request));
}

/* NOLINTEND(misc-unused-parameters) */

/* A location's own definitions map its ids to the global ones, and correct its clock. Writers that
 * need neither may leave the file out. */
static enum rs_status read_mappings(struct rs_otf2_library *library, uint64_t location,
                                    struct rs_error *error)
{
    OTF2_DefReader *reader = library->call.Reader_GetDefReader(library->reader, location);
    bool is_read = !reader && library->cause_code == OTF2_ERROR_ENOENT;
    uint64_t count, too_many = rs_otf2_too_many(library, "/%" PRIu64 ".def", location);

    if (reader) {
        is_read = library->call.Reader_ReadLocalDefinitions(library->reader, reader, too_many,
                                                            &count) == OTF2_SUCCESS &&
                  count < too_many;
        library->call.Reader_CloseDefReader(library->reader, reader);
    }
    return is_read ? RS_OK
                   : rs_otf2_library_fail(library, "the .def file beside it is damaged", error);
}

static enum rs_status decode(struct rs_otf2_library *library, uint64_t location,
                             const OTF2_EvtReaderCallbacks *callbacks, struct rs_child *child,
                             struct rs_error *error)
{
    uint64_t count, too_many = rs_otf2_too_many(library, "/%" PRIu64 ".evt", location);

    library->cause_code = OTF2_SUCCESS;

    enum rs_status status = read_mappings(library, location, error);
    if (status != RS_OK)
        return status;
    library->cause_code = OTF2_SUCCESS;

    OTF2_EvtReader *reader = library->call.Reader_GetEvtReader(library->reader, location);
    if (!reader)
        return rs_otf2_library_fail(library, "cannot open it", error);
    library->call.Reader_RegisterEvtCallbacks(library->reader, reader, callbacks, child);
    if (library->call.Reader_ReadLocalEvents(library->reader, reader, too_many, &count) !=
            OTF2_SUCCESS ||
        count == too_many)
        status = rs_otf2_library_fail(library, "it is cut off or damaged", error);
    library->call.Reader_CloseEvtReader(library->reader, reader);
    return status;
}

static enum rs_status prepare(struct rs_otf2_library *library, const struct rs_otf2_order *order,
                              struct rs_error *error, OTF2_EvtReaderCallbacks **callbacks)
{
    for (size_t i = 0; i < order->count; i++)
        library->call.Reader_SelectLocation(library->reader, order->locations[i]);
    *callbacks = library->call.EvtReaderCallbacks_New();
    if (!*callbacks || library->call.Reader_OpenDefFiles(library->reader) != OTF2_SUCCESS ||
        library->call.Reader_OpenEvtFiles(library->reader) != OTF2_SUCCESS)
        return rs_otf2_library_fail(library, "cannot open the events", error);
#define SET(name) library->call.Set##name##Callback(*callbacks, on_##name);
    RS_OTF2_EVENTS(SET)
    if (!order->wants_metrics)
        library->call.SetMetricCallback(*callbacks, NULL);
    return RS_OK;
}

void rs_otf2_decode_events(struct rs_child *child, const void *context)
{
    const struct rs_otf2_order *order = context;
    struct rs_otf2_library library = {0};
    OTF2_EvtReaderCallbacks *callbacks = NULL;
    struct rs_error error;
    enum rs_status opened = rs_otf2_library_open(&library, order->anchor_path, &error);

    if (opened == RS_OK)
        opened = prepare(&library, order, &error, &callbacks);
    for (size_t i = 0; i < order->count; i++) {
        enum rs_status status =
            opened == RS_OK ? decode(&library, order->locations[i], callbacks, child, &error)
                            : opened;

        put(child, 0, RS_OTF2_EVENTS_END, 0);
        rs_otf2_put_outcome(child, status, &error);
    }
}
