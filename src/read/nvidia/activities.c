/* read/nvidia/activities.c: scans tables whose columns vary, and takes their device work. */
#include "read/nvidia/activities.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NAME_MAX_SIZE = 96
};

bool rs_cupti_probe(const struct rs_head *head, const char *table, sqlite3 **database,
                    struct rs_probe_result *result)
{
    struct rs_error error;

    *database = NULL;
    if (!head->file || !rs_is_database(head->bytes))
        return false;
    /* The schema starts on the first page, so a cut-off file still shows whose it is. Reading it
     * then names the fault. */
    bool is_ours = rs_database_open(head->file, &error, database) == RS_OK
                       ? rs_database_has(*database, table, NULL)
                       : rs_bytes_contains(head->bytes, table);
    if (is_ours)
        result->match = *database ? RS_MATCH_CERTAIN : RS_MATCH_LIKELY;
    return is_ours;
}

static bool find_table(sqlite3 *database, const char *stem, char name[NAME_MAX_SIZE])
{
    static const char *const versions[] = {"", "_V2", "_V3"};

    for (size_t i = 0; i < RS_COUNT(versions); i++) {
        snprintf(name, NAME_MAX_SIZE, "%s%s", stem, versions[i]);
        if (rs_database_has(database, name, NULL))
            return true;
    }
    return false;
}

static bool find_column(sqlite3 *database, const char *table, const char *choices,
                        char name[NAME_MAX_SIZE])
{
    for (struct rs_bytes rest = rs_bytes_of(choices), one; rs_bytes_split(&rest, '|', &one);) {
        snprintf(name, NAME_MAX_SIZE, "%.*s", (int)one.size, one.data);
        if (rs_database_has(database, table, name))
            return true;
    }
    return false;
}

static bool is_needed(char mark, unsigned needs)
{
    return mark == '!' || (mark == '+' && (needs & RS_NEED_HOST_NAMES)) ||
           (mark == '#' && (needs & RS_FACET_LINKS));
}

/* The columns to select, and the field of each. */
struct selection {
    char list[RS_CUPTI_FIELDS * (NAME_MAX_SIZE + 4)];
    int fields[RS_CUPTI_FIELDS];
    int count;
};

static enum rs_status select_columns(const struct rs_cupti *cupti,
                                     const struct rs_cupti_table *table, const char *name,
                                     struct selection *selection)
{
    char *out = selection->list, column[NAME_MAX_SIZE];

    for (int field = 0; field < RS_CUPTI_FIELDS; field++) {
        const char *spelled = table->columns[field];

        if (!spelled)
            continue;

        const char *choices = spelled + strspn(spelled, "!+#");
        if (find_column(cupti->database, name, choices, column)) {
            out += sprintf(out, "%s\"%s\"", selection->count ? "," : "", column);
            selection->fields[selection->count++] = field;
        } else if (is_needed(spelled[0], cupti->cuda.sink->needs)) {
            return rs_fail(cupti->error, RS_BAD_INPUT, "table %s has no column %.*s", name,
                           (int)strcspn(choices, "|"), choices);
        }
    }
    return RS_OK;
}

static void read_row(const struct rs_query *query, const struct selection *selection,
                     struct rs_cupti_row *row)
{
    for (int column = 0; column < selection->count; column++) {
        /* One call that checks the statement rather than two. No other thread has it. */
        sqlite3_value *value = sqlite3_column_value(query->statement, column);
        int field = selection->fields[column], type = sqlite3_value_type(value);

        if (field == RS_CUPTI_TEXT) {
            const char *data = sqlite3_value_blob(value);

            row->text = data ? (struct rs_bytes){data, (size_t)sqlite3_value_bytes(value)}
                             : rs_bytes_of("");
        } else {
            row->number[field] = type == SQLITE_INTEGER ? sqlite3_value_int64(value)
                                 : type == SQLITE_NULL  ? RS_UNKNOWN
                                                        : rs_query_int(query, column);
        }
    }
}

void rs_cupti_scan(struct rs_cupti *cupti, const struct rs_cupti_table *table)
{
    struct rs_cupti_row row = {.text = rs_bytes_of("")};
    struct selection selection = {0};
    char name[NAME_MAX_SIZE];

    if (cupti->status != RS_OK || !find_table(cupti->database, table->name, name))
        return;
    cupti->status = select_columns(cupti, table, name, &selection);
    if (cupti->status != RS_OK || selection.count == 0)
        return;
    for (int field = 0; field < RS_CUPTI_TEXT; field++)
        row.number[field] = RS_UNKNOWN;
    cupti->timeless_rows = 0;

    struct rs_query query = rs_query_start(cupti->database, cupti->error, "SELECT %s FROM \"%w\"",
                                           selection.list, name);
    while (rs_query_next(&query)) {
        read_row(&query, &selection, &row);
        table->take(cupti, &row);
    }
    cupti->status = rs_query_end(&query);
    if (cupti->timeless_rows > 0)
        rs_messages_add(cupti->cuda.sink->warnings, cupti->cuda.path,
                        "left out %" PRId64 " row%s of %s with no end, or an impossible time",
                        cupti->timeless_rows, rs_plural(cupti->timeless_rows), name);
}

void rs_cupti_take_string(struct rs_cupti *cupti, const struct rs_cupti_row *row)
{
    if (RS_PUSH(&cupti->strings, rs_bytes_of(rs_arena_copy(&cupti->cuda.arena, row->text))))
        *rs_tuples_at(&cupti->string_positions, RS_TUPLE(row->number[RS_CUPTI_ID])) =
            (int64_t)cupti->strings.count;
}

struct rs_bytes rs_cupti_string(const struct rs_cupti *cupti, int64_t id)
{
    int64_t position = id == RS_UNKNOWN ? 0 : rs_tuples_get(&cupti->string_positions, RS_TUPLE(id));

    return position ? cupti->strings.items[position - 1] : rs_bytes_of("");
}

/* Under CUDA_VISIBLE_DEVICES every process may call its own GPU 0. */
static int32_t gpu_of(const struct rs_cupti *cupti, const struct rs_cuda_process *process,
                      int64_t ordinal)
{
    int64_t gpu = rs_tuples_get(&cupti->gpus, RS_TUPLE(process->part->pid, ordinal));

    return rs_cuda_device(gpu ? gpu - 1 : ordinal);
}

bool rs_cupti_activity(struct rs_cupti *cupti, const struct rs_cuda_process *process,
                       const struct rs_cupti_row *row, enum rs_kind kind,
                       struct rs_cuda_activity *activity)
{
    const int64_t *number = row->number;
    int64_t start_ns = number[RS_CUPTI_START], end_ns = number[RS_CUPTI_END];

    /* CUPTI leaves both at 0 where it could not take the time. */
    if (!rs_time_is_possible(start_ns, 0) || !rs_time_is_possible(end_ns, 0) || end_ns < start_ns ||
        (start_ns == 0 && end_ns == 0 && rs_kind_is_device_work(kind))) {
        cupti->timeless_rows++;
        return false;
    }
    *activity = (struct rs_cuda_activity){kind,
                                          0,
                                          start_ns,
                                          end_ns - start_ns,
                                          RS_NONE,
                                          number[RS_CUPTI_LANE],
                                          number[RS_CUPTI_ID],
                                          number[RS_CUPTI_BYTES]};
    if (rs_kind_is_device_work(kind))
        activity->device = (int32_t)rs_max(gpu_of(cupti, process, number[RS_CUPTI_DEVICE]), 0);
    return true;
}

uint32_t rs_cupti_name(struct rs_cupti *cupti, struct rs_cuda_process *process, enum rs_kind kind,
                       int64_t id)
{
    int64_t *name = rs_tuples_at(&cupti->names, RS_TUPLE((intptr_t)process, kind, id));

    if (*name == 0) {
        struct rs_bytes text = rs_cupti_string(cupti, id);

        text = kind == RS_KIND_API ? rs_cuda_call_name(text) : text;
        *name = rs_rank_intern(process->part, text.size ? text : rs_bytes_of("(unnamed)"));
    }
    return (uint32_t)*name;
}

void rs_cupti_add_kernel(struct rs_cupti *cupti, struct rs_cuda_process *process,
                         const struct rs_cupti_row *row)
{
    struct rs_cuda_activity kernel;

    if (!process || !rs_cupti_activity(cupti, process, row, RS_KIND_KERNEL, &kernel))
        return;
    kernel.name = rs_cupti_name(cupti, process, RS_KIND_KERNEL, row->number[RS_CUPTI_NAME]);

    uint32_t event = rs_cuda_add(&cupti->cuda, process, &kernel);
    int64_t blocks =
        rs_multiply(rs_multiply(row->number[RS_CUPTI_GRID_X], row->number[RS_CUPTI_GRID_Y]),
                    row->number[RS_CUPTI_GRID_Z]);
    rs_cuda_set_blocks(process, event, blocks);
}

void rs_cupti_add_named(struct rs_cupti *cupti, struct rs_cuda_process *process,
                        const struct rs_cupti_row *row, enum rs_kind kind, const char *name)
{
    struct rs_cuda_activity activity;

    if (!process || !rs_cupti_activity(cupti, process, row, kind, &activity))
        return;
    activity.name = rs_rank_intern(process->part, rs_bytes_of(name));
    rs_cuda_add(&cupti->cuda, process, &activity);
}

void rs_cupti_add_memory_change(struct rs_cupti *cupti, struct rs_cuda_process *process,
                                const struct rs_cupti_row *row)
{
    enum {
        PINNED = 1 /* the last kind that lies on the host */
    };
    const int64_t *number = row->number;

    if (!process || number[RS_CUPTI_BYTES] < 0 || !rs_time_is_possible(number[RS_CUPTI_START], 0))
        return;

    bool on_host = number[RS_CUPTI_SOURCE_MEMORY] >= 0 && number[RS_CUPTI_SOURCE_MEMORY] <= PINNED;
    struct rs_memory_change change = {
        .time_ns = number[RS_CUPTI_START],
        .address = number[RS_CUPTI_SOURCE],
        .bytes = number[RS_CUPTI_KIND] == 1 ? -number[RS_CUPTI_BYTES] : number[RS_CUPTI_BYTES],
        .allocated_bytes = RS_UNKNOWN,
        .reserved_bytes = RS_UNKNOWN,
        .device = on_host ? RS_HOST_MEMORY
                          : (int32_t)rs_max(gpu_of(cupti, process, number[RS_CUPTI_DEVICE]), 0),
        .track = RS_NO_TRACK,
        .op = row->text.size ? rs_rank_intern(process->part, row->text) : 0,
    };
    if (RS_PUSH(&process->memory_changes, change) && !change.op && number[RS_CUPTI_ID] > 0)
        RS_PUSH(
            &process->memory_calls,
            (struct rs_key){number[RS_CUPTI_ID], 0, (uint32_t)process->memory_changes.count - 1});
}

void rs_cupti_add_copy(struct rs_cupti *cupti, struct rs_cuda_process *process,
                       const struct rs_cupti_row *row)
{
    /* As nvprof prints them, so that a run tallies alike in each of its formats. */
    static const char *const names[] = {
        "[CUDA memcpy]",
        "[CUDA memcpy HtoD]",
        "[CUDA memcpy DtoH]",
        "[CUDA memcpy HtoA]",
        "[CUDA memcpy AtoH]",
        "[CUDA memcpy AtoA]",
        "[CUDA memcpy AtoD]",
        "[CUDA memcpy DtoA]",
        "[CUDA memcpy DtoD]",
        "[CUDA memcpy HtoH]",
        "[CUDA memcpy PtoP]",
        "[Unified Memory Memcpy HtoD]",
        "[Unified Memory Memcpy DtoH]",
        "[Unified Memory Memcpy DtoD]",
    };
    int64_t kind = row->number[RS_CUPTI_KIND];
    struct rs_bytes name = rs_bytes_of(names[(uint64_t)kind < RS_COUNT(names) ? kind : 0]);
    struct rs_cuda_activity activity;

    if (!process || !rs_cupti_activity(cupti, process, row, RS_KIND_COPY, &activity))
        return;
    activity.name = rs_rank_intern(process->part, name);

    struct rs_copy copy = rs_cuda_copy(name, gpu_of(cupti, process, row->number[RS_CUPTI_DEVICE]),
                                       gpu_of(cupti, process, row->number[RS_CUPTI_SOURCE]),
                                       gpu_of(cupti, process, row->number[RS_CUPTI_TARGET]));
    int64_t from = row->number[RS_CUPTI_SOURCE_MEMORY], to = row->number[RS_CUPTI_TARGET_MEMORY];
    if (from == cupti->pageable || to == cupti->pageable)
        copy.paging = RS_PAGING_PAGEABLE;
    else if (from > cupti->pageable && to > cupti->pageable)
        copy.paging = RS_PAGING_NONE;
    rs_cuda_add_copy(&cupti->cuda, process, &activity, copy);
}

enum rs_status rs_cupti_close(struct rs_cupti *cupti, int64_t base_ns)
{
    bool is_whole = !cupti->strings.failed;

    is_whole &= rs_tuples_free(&cupti->string_positions);
    is_whole &= rs_tuples_free(&cupti->names);
    is_whole &= rs_tuples_free(&cupti->gpus);
    RS_VEC_FREE(&cupti->strings);
    sqlite3_close(cupti->database);
    return rs_cuda_close(&cupti->cuda, is_whole ? cupti->status : rs_fail_memory(cupti->error),
                         base_ns, cupti->error);
}
