/* read/rocm/columns.c: what each generation of AMD's profilers calls its columns. */
#include "read/rocm/rows.h"

#include <strings.h>

/* Between spaces, in any letter case. */
static const char *const spellings[RS_ROCM_COLUMNS] = {
    [RS_ROCM_KERNEL] = "Kernel_Name KernelName",
    [RS_ROCM_DISPATCH] = "Dispatch_Id Index",
    [RS_ROCM_AGENT] = "Agent_Id GPU_ID gpu-id dev-id",
    [RS_ROCM_QUEUE] = "Queue_Id queue-id",
    [RS_ROCM_STREAM] = "Stream_Id stream-id",
    [RS_ROCM_PID] = "Process_Id pid",
    [RS_ROCM_TID] = "Thread_Id tid",
    [RS_ROCM_CORRELATION] = "Correlation_Id",
    [RS_ROCM_START] = "Start_Timestamp BeginNs",
    [RS_ROCM_END] = "End_Timestamp EndNs",
    [RS_ROCM_GRID] = "Grid_Size Grid_Size_X grd",
    [RS_ROCM_GRID_Y] = "Grid_Size_Y",
    [RS_ROCM_GRID_Z] = "Grid_Size_Z",
    [RS_ROCM_GROUP] = "Workgroup_Size Workgroup_Size_X wgr",
    [RS_ROCM_GROUP_Y] = "Workgroup_Size_Y",
    [RS_ROCM_GROUP_Z] = "Workgroup_Size_Z",
    [RS_ROCM_WAVE_SIZE] = "Wave_Size Wave_Front_Size",
    [RS_ROCM_COUNTER_NAME] = "Counter_Name",
    [RS_ROCM_COUNTER_VALUE] = "Counter_Value",
    [RS_ROCM_SIGNAL] = "sig",
    [RS_ROCM_KIND] = "Kind",
    [RS_ROCM_NAME] = "Name Function",
    [RS_ROCM_DOMAIN] = "Domain",
    [RS_ROCM_DIRECTION] = "Direction",
    [RS_ROCM_SOURCE] = "Source_Agent_Id",
    [RS_ROCM_TARGET] = "Destination_Agent_Id",
    [RS_ROCM_BYTES] = "Bytes Size",
    [RS_ROCM_CALLS] = "Calls",
    [RS_ROCM_TOTAL] = "TotalDurationNs",
    [RS_ROCM_SHORTEST] = "MinNs",
    [RS_ROCM_LONGEST] = "MaxNs",
    [RS_ROCM_NODE] = "Node_Id",
    [RS_ROCM_LOGICAL_NODE] = "Logical_Node_Id",
    [RS_ROCM_AGENT_TYPE] = "Agent_Type",
    [RS_ROCM_ARCHITECTURE] = "gpu_arch gpu_soc",
    [RS_ROCM_COMPUTE_UNITS] = "Cu_Count cu_per_gpu numCU",
    [RS_ROCM_HOST] = "hostname host_name",
    [RS_ROCM_UNUSED] = "queue-index Queue_Index lds scr vgpr arch_vgpr accum_vgpr sgpr fbar obj "
                       "DispatchNs CompleteNs DurationNs LDS_Per_Workgroup Scratch_Per_Workitem "
                       "LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count Guid "
                       "Kernel_Id XCC_Index Node Private_Segment_Size Group_Segment_Size Data "
                       "__section __lane roctx-range args",
};

/* RS_ROCM_COLUMNS if it is none of them. */
static enum rs_rocm_column column_named(struct rs_bytes name)
{
    for (enum rs_rocm_column column = 0; column < RS_ROCM_COLUMNS; column++)
        for (struct rs_bytes rest = rs_bytes_of(spellings[column]), word;
             rs_bytes_split(&rest, ' ', &word);)
            if (word.size == name.size && strncasecmp(word.data, name.data, name.size) == 0)
                return column;
    return RS_ROCM_COLUMNS;
}

/* rocprof-compute renames the columns that its passes share: wave_size_3, SQ_WAVES_12. */
static struct rs_bytes without_pass_number(struct rs_bytes name)
{
    size_t size = name.size;

    while (size > 0 && rs_is_digit(name.data[size - 1]))
        size--;
    if (size > 1 && size < name.size && (name.data[size - 1] == '_' || name.data[size - 1] == '.'))
        name.size = size - 1;
    return name;
}

bool rs_rocm_is_counter(const struct rs_bytes *header, size_t position)
{
    struct rs_bytes name = header[position], stem = without_pass_number(name);

    if (name.size == 0 || rs_bytes_starts(name, "Unnamed: ") ||
        column_named(stem) != RS_ROCM_COLUMNS)
        return false;
    for (size_t i = 0; i < position; i++)
        if (rs_bytes_equal(header[i], stem) || rs_bytes_equal(header[i], name))
            return false;
    return true;
}

static enum rs_rocm_format format_of(const int *at, const struct rs_bytes *header, size_t count)
{
    bool is_timed = at[RS_ROCM_START] >= 0 && at[RS_ROCM_END] >= 0;

    if (at[RS_ROCM_KERNEL] >= 0 && (at[RS_ROCM_AGENT] >= 0 || at[RS_ROCM_GROUP] >= 0)) {
        if (at[RS_ROCM_COUNTER_NAME] >= 0 && at[RS_ROCM_COUNTER_VALUE] >= 0)
            return RS_ROCM_LONG_COUNTERS;
        for (size_t i = 0; i < count && at[RS_ROCM_KIND] < 0; i++)
            if (rs_rocm_is_counter(header, i))
                return RS_ROCM_WIDE_COUNTERS;
        return RS_ROCM_DISPATCHES;
    }
    if (is_timed && at[RS_ROCM_DIRECTION] >= 0)
        return RS_ROCM_COPY_ROWS;
    if (is_timed && at[RS_ROCM_DOMAIN] >= 0 && at[RS_ROCM_NAME] >= 0)
        return RS_ROCM_CALL_ROWS;
    if (at[RS_ROCM_NAME] >= 0 && at[RS_ROCM_CALLS] >= 0 && at[RS_ROCM_TOTAL] >= 0)
        return RS_ROCM_STATS;
    if (at[RS_ROCM_AGENT_TYPE] >= 0 && at[RS_ROCM_NODE] >= 0)
        return RS_ROCM_AGENTS;
    if (at[RS_ROCM_ARCHITECTURE] >= 0 && at[RS_ROCM_COMPUTE_UNITS] >= 0)
        return RS_ROCM_SYSINFO;
    return RS_ROCM_NO_FORMAT;
}

struct rs_rocm_layout rs_rocm_layout_of(const struct rs_bytes *header, size_t count)
{
    struct rs_rocm_layout layout;

    for (size_t i = 0; i < RS_ROCM_COLUMNS; i++)
        layout.position[i] = -1;
    for (size_t i = count; i-- > 0;) {
        enum rs_rocm_column column = column_named(header[i]);

        if (column != RS_ROCM_COLUMNS)
            layout.position[column] = (int)i;
    }
    layout.format = format_of(layout.position, header, count);
    return layout;
}
