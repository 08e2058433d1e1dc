/* read/otf2/decode_definitions.c: libotf2's callbacks for the global definitions. */
#include "read/otf2/library.h"

#include <math.h>

/* The library decides the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define DEFINITION(...) ((struct rs_otf2_definition){__VA_ARGS__})

static OTF2_CallbackCode put_with(void *child, struct rs_otf2_definition definition,
                                  const void *data)
{
    rs_child_put(child, &definition, sizeof definition);
    if (data)
        rs_child_put(child, data, definition.size);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode put(void *child, struct rs_otf2_definition definition)
{
    return put_with(child, definition, NULL);
}

static OTF2_CallbackCode on_ClockProperties(void *child, uint64_t resolution, uint64_t offset,
                                            uint64_t length, uint64_t wall_ns)
{
    return put(child, DEFINITION(RS_OTF2_CLOCK, .clock = {resolution, offset, wall_ns}));
}

static OTF2_CallbackCode on_String(void *child, OTF2_StringRef id, const char *text)
{
    return put_with(child, DEFINITION(RS_OTF2_STRING, .id = id, .size = strlen(text)), text);
}

static OTF2_CallbackCode on_SystemTreeNode(void *child, OTF2_SystemTreeNodeRef id,
                                           OTF2_StringRef name, OTF2_StringRef class_name,
                                           OTF2_SystemTreeNodeRef parent)
{
    return put(child, DEFINITION(RS_OTF2_NODE, name, id, .node = {class_name, parent}));
}

static OTF2_CallbackCode on_LocationGroup(void *child, OTF2_LocationGroupRef id,
                                          OTF2_StringRef name, OTF2_LocationGroupType type,
                                          OTF2_SystemTreeNodeRef node,
                                          OTF2_LocationGroupRef creator)
{
    bool is_device = type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR;

    return put(child, DEFINITION(RS_OTF2_LOCATION_GROUP, name, id,
                                 .location_group = {node, creator, is_device}));
}

static OTF2_CallbackCode on_Location(void *child, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    return put(child, DEFINITION(RS_OTF2_LOCATION, name, id, .location = {group, type}));
}

static OTF2_CallbackCode on_Region(void *child, OTF2_RegionRef id, OTF2_StringRef name,
                                   OTF2_StringRef canonical_name, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t first_line,
                                   uint32_t last_line)
{
    return put(child,
               DEFINITION(RS_OTF2_REGION, name, id, .region = {description, role, paradigm}));
}

static OTF2_CallbackCode on_CallingContext(void *child, OTF2_CallingContextRef id,
                                           OTF2_RegionRef region, OTF2_SourceCodeLocationRef place,
                                           OTF2_CallingContextRef parent)
{
    return put(child, DEFINITION(RS_OTF2_CONTEXT, .id = id, .context = {region}));
}

static OTF2_CallbackCode on_Group(void *child, OTF2_GroupRef id, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members)
{
    size_t size = members ? count * sizeof *members : 0;

    if (paradigm != OTF2_PARADIGM_MPI)
        return OTF2_CALLBACK_SUCCESS;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
        return put_with(child, DEFINITION(RS_OTF2_MPI_LOCATIONS, .size = size), members);
    return put_with(child,
                    DEFINITION(RS_OTF2_MPI_GROUP, name, id, size,
                               .group = {type == OTF2_GROUP_TYPE_COMM_SELF,
                                         flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS}),
                    members);
}

static OTF2_CallbackCode on_Comm(void *child, OTF2_CommRef id, OTF2_StringRef name,
                                 OTF2_GroupRef group, OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return put(child, DEFINITION(RS_OTF2_COMM, name, id, .comm = {group, OTF2_UNDEFINED_GROUP}));
}

static OTF2_CallbackCode on_InterComm(void *child, OTF2_CommRef id, OTF2_StringRef name,
                                      OTF2_GroupRef group, OTF2_GroupRef other_group,
                                      OTF2_CommRef common, OTF2_CommFlag flags)
{
    return put(child, DEFINITION(RS_OTF2_COMM, name, id, .comm = {group, other_group}));
}

static OTF2_CallbackCode on_RmaWin(void *child, OTF2_RmaWinRef id, OTF2_StringRef name,
                                   OTF2_CommRef comm, OTF2_RmaWinFlag flags)
{
    return put(child, DEFINITION(RS_OTF2_WINDOW, name, id, .window = {comm}));
}

static OTF2_CallbackCode on_MetricMember(void *child, OTF2_MetricMemberRef id, OTF2_StringRef name,
                                         OTF2_StringRef description, OTF2_MetricType type,
                                         OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
                                         int64_t exponent, OTF2_StringRef unit)
{
    double scale = pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent);

    return put(child, DEFINITION(RS_OTF2_METRIC_MEMBER, name, id, .metric_member = {scale}));
}

static OTF2_CallbackCode on_MetricClass(void *child, OTF2_MetricRef id, uint8_t count,
                                        const OTF2_MetricMemberRef *members,
                                        OTF2_MetricOccurrence occurrence, OTF2_RecorderKind kind)
{
    return put_with(child,
                    DEFINITION(RS_OTF2_METRIC, .id = id,
                               .size = members ? count * sizeof *members : 0,
                               .metric = {OTF2_UNDEFINED_METRIC}),
                    members);
}

static OTF2_CallbackCode on_MetricInstance(void *child, OTF2_MetricRef id,
                                           OTF2_MetricRef metric_class, OTF2_LocationRef recorder,
                                           OTF2_MetricScope scope_type, uint64_t scope)
{
    return put(child, DEFINITION(RS_OTF2_METRIC, .id = id, .metric = {metric_class}));
}

/* NOLINTEND(misc-unused-parameters) */

static enum rs_status decode(struct rs_otf2_library *library, struct rs_child *child,
                             struct rs_error *error)
{
    OTF2_GlobalDefReader *reader = library->call.Reader_GetGlobalDefReader(library->reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = library->call.GlobalDefReaderCallbacks_New();
    uint64_t stated = 0, found = 0, too_many = rs_otf2_too_many(library, ".def");

    if (!reader || !callbacks)
        return rs_otf2_library_fail(library, "cannot open the .def file beside it", error);
#define SET(name) library->call.Set##name##Callback(callbacks, on_##name);
    RS_OTF2_DEFINITIONS(SET)
    library->call.Reader_RegisterGlobalDefCallbacks(library->reader, reader, callbacks, child);
    library->call.Reader_GetNumberOfGlobalDefinitions(library->reader, &stated);
    if (library->call.Reader_ReadGlobalDefinitions(library->reader, reader, too_many, &found) !=
            OTF2_SUCCESS ||
        found < stated || found == too_many)
        return rs_otf2_library_fail(library, "the .def file beside it is cut off or damaged",
                                    error);
    return RS_OK;
}

void rs_otf2_decode_definitions(struct rs_child *child, const void *context)
{
    struct rs_otf2_library library = {0};
    struct rs_error error;
    enum rs_status status = rs_otf2_library_open(&library, context, &error);

    if (status == RS_OK)
        status = decode(&library, child, &error);
    put(child, DEFINITION(RS_OTF2_DEFINITIONS_END));
    rs_otf2_put_outcome(child, status, &error);
}
