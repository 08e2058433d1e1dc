/* analyze/tally/memory.c: the most memory that each rank had on each device. */
#include "analyze/tally/parts.h"

static const struct rs_schema memory = {
    "memory",
    (const struct rs_column[]){
        {"rank", RS_INT, "rank", RS_KEY},
        {"device", RS_INT, "device", RS_KEY},
        {"peak_allocated_bytes", RS_SIZE, "allocated"},
        {"peak_reserved_bytes", RS_SIZE, "reserved"},
        {"peak_process_bytes", RS_SIZE, "process"},
        {"capacity_bytes", RS_SIZE, "capacity"},
        {"host", RS_TEXT, "host"},
        {0},
    },
    "Peak device memory",
};

static bool is_wanted(const struct rs_settings *settings)
{
    const char *table = rs_settings_text(settings, "table");

    return rs_settings_has(settings, "memory") || (table && strcmp(table, memory.name) == 0);
}

static enum rs_status memory_prepare(const struct rs_settings *settings, struct rs_error *error,
                                     unsigned *needs)
{
    (void)error;
    *needs |= is_wanted(settings) ? RS_FACET_MEMORY : 0;
    return RS_OK;
}

static enum rs_status memory_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                 struct rs_error *error)
{
    (void)error;
    for (size_t i = 0; i < rank->memory_uses.count; i++) {
        struct rs_memory_use use = rank->memory_uses.items[i];

        if (use.device != RS_HOST_MEMORY)
            rs_table_add(mapping->partials[0],
                         RS_ROW(rs_int(rank->number), rs_id(use.device),
                                rs_int(use.allocated_bytes), rs_int(use.reserved_bytes),
                                rs_int(use.process_bytes),
                                rs_int(rs_rank_capacity_bytes(rank, use.device)),
                                rs_text(rs_rank_text(rank, rank->host))));
    }
    return RS_OK;
}

static enum rs_status memory_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    if (!is_wanted(finishing->settings))
        return RS_OK;

    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[0]);
    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(table, "rank,device");
    if (table->row_count == 0)
        rs_messages_add(
            &finishing->result->notes, NULL,
            "The input does not state how much device memory was in use. In PyTorch, profile with "
            "profile_memory=True.");
    return RS_OK;
}

const struct rs_analysis rs_analysis_tally_memory = {
    .name = "tally-memory",
    .partials = {&memory},
    .prepare = memory_prepare,
    .map = memory_map,
    .finish = memory_finish,
};
