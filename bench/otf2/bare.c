/* bench/otf2/bare.c: libotf2's own loop over every event of an archive, with callbacks that count.
 */
#include <otf2/otf2.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    LOCATIONS_MAX = 1 << 20
};

static uint64_t locations[LOCATIONS_MAX];
static size_t location_count;

static OTF2_CallbackCode on_location(void *reader, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    (void)name, (void)type, (void)events, (void)group;
    if (location_count == LOCATIONS_MAX)
        return OTF2_CALLBACK_INTERRUPT;
    locations[location_count++] = id;
    OTF2_Reader_SelectLocation(reader, id);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(OTF2_LocationRef location, OTF2_TimeStamp time,
                                   uint64_t position, void *count, OTF2_AttributeList *attributes,
                                   OTF2_RegionRef region)
{
    (void)location, (void)time, (void)position, (void)attributes, (void)region;
    ++*(uint64_t *)count;
    return OTF2_CALLBACK_SUCCESS;
}

int main(int argc, char **argv)
{
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    uint64_t count, events = 0, region_events = 0;

    if (!reader) {
        fputs("usage: bench_otf2_bare NAME.otf2\n", stderr);
        return 1;
    }
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);

    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *on_definitions = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on_definitions, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, on_definitions, reader);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count);

    OTF2_EvtReaderCallbacks *on_events = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on_events, on_region);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(on_events, on_region);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (size_t i = 0; i < location_count; i++) {
        OTF2_DefReader *mappings = OTF2_Reader_GetDefReader(reader, locations[i]);

        OTF2_Reader_ReadAllLocalDefinitions(reader, mappings, &count);
        OTF2_Reader_CloseDefReader(reader, mappings);

        OTF2_EvtReader *location = OTF2_Reader_GetEvtReader(reader, locations[i]);
        OTF2_Reader_RegisterEvtCallbacks(reader, location, on_events, &region_events);
        if (OTF2_Reader_ReadAllLocalEvents(reader, location, &count) != OTF2_SUCCESS)
            return 1;
        OTF2_Reader_CloseEvtReader(reader, location);
        events += count;
    }
    printf("%" PRIu64 "\n", events);
    return OTF2_Reader_Close(reader) != OTF2_SUCCESS;
}
