/* analyze/info.c: which files, ranks, devices and groups were found. */
#include "analyze/analysis.h"

enum {
    DEVICES,
    GROUPS
};

static const struct rs_schema devices = {
    "devices",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"device", RS_INT, "device", RS_KEY},
        {"name", RS_TEXT, "name"},
        {"memory_bytes", RS_SIZE, "memory"},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Devices in use",
};

static const struct rs_schema groups = {
    "groups",
    (const struct rs_column[]){
        {"group", RS_TEXT, "group", RS_KEY},
        {"description", RS_TEXT, "description"},
        {"size", RS_COUNTED, "size"},
        {"ranks", RS_TEXT, "ranks", RS_KEY},
        {0},
    },
    "Process groups",
};

static enum rs_status info_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                               struct rs_error *error)
{
    (void)error;
    /* A trace lists all devices of its host; only those with a track were used. */
    for (size_t i = 0; i < rank->tracks.count; i++) {
        struct rs_device device = {rank->tracks.items[i].device, 0, RS_UNKNOWN};

        if (device.number == RS_NONE)
            continue;
        for (size_t j = 0; j < rank->devices.count; j++)
            if (rank->devices.items[j].number == device.number)
                device = rank->devices.items[j];
        rs_table_add(mapping->partials[DEVICES],
                     RS_ROW(rs_int(rank->number), rs_int(device.number),
                            rs_text(rs_rank_text(rank, device.name)), rs_int(device.memory_bytes),
                            rs_text(rs_rank_text(rank, rank->host))));
    }
    for (size_t i = 0; i < rank->groups.count; i++) {
        const struct rs_group *group = &rank->groups.items[i];

        rs_table_add(mapping->partials[GROUPS],
                     RS_ROW(rs_text(rs_rank_text(rank, group->name)),
                            rs_text(rs_rank_text(rank, group->description)), rs_id(group->size),
                            rs_text(rs_rank_text(rank, group->members))));
    }
    return RS_OK;
}

static enum rs_status info_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_result *result = finishing->result;

    (void)error;
    rs_result_copy(result, finishing->files);
    rs_result_copy(result, finishing->ranks);
    rs_table_sort(rs_result_adopt(result, &finishing->partials[DEVICES]), "rank,device");
    rs_table_sort(rs_result_adopt(result, &finishing->partials[GROUPS]), "group");
    rs_result_copy(result, finishing->runs);
    return RS_OK;
}

const struct rs_analysis rs_analysis_info = {
    .name = "info",
    .summary = "which files, formats, ranks and devices were found, and what was passed over",
    .help = "Its tables are info (the files), ranks, devices, groups and runs.\n"
            "\n"
            "Example:\n"
            "  rankscope info traces/ --table ranks --top 0",
    .partials = {&devices, &groups},
    .needs =
        RS_FACET_EVENTS | RS_FACET_GROUPS | RS_FACET_COMMS, /* some groups show only in calls */
    .map = info_map,
    .finish = info_finish,
};
