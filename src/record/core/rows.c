/* record/core/rows.c: a thread's rows for traffic, device time, -k details, links and collectives,
 * found by key. */
#include "record/core/core.h"
#include "record/launch.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64
};

static int64_t detail_rows;

void rs_rows_disown(void)
{
    detail_rows = 0;
}

/* ---- The map ---- */

RS_INLINE uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* The entry that holds `key`, or the empty one where it belongs. */
RS_INLINE struct rs_row_entry *probe(const struct rs_row_map *map, struct rs_row_key key)
{
    uint64_t hash = key.words[0] * 0x9e3779b97f4a7c15 + key.words[1] * 0xc2b2ae3d27d4eb4f +
                    key.words[2] * 0x165667b19e3779f9;

    for (size_t at = hash >> 40;; at++) {
        struct rs_row_entry *entry = &map->entries[at & (map->capacity - 1)];

        if ((entry->key.words[0] == key.words[0] && entry->key.words[1] == key.words[1] &&
             entry->key.words[2] == key.words[2]) ||
            !entry->row)
            return entry;
    }
}

RS_INLINE void *find(const struct rs_row_map *map, struct rs_row_key key)
{
    return map->capacity ? probe(map, key)->row : NULL;
}

static bool make_room(struct rs_row_map *map)
{
    if (map->count * 2 < map->capacity)
        return true;
    struct rs_row_map larger = {NULL, map->capacity ? map->capacity * 2 : FIRST_CAPACITY,
                                map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].row)
            *probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

/* Stores a copy of `model` as the thread's row for `key`. NULL if there is no room. */
static void *add_row(struct rs_core_thread *thread, struct rs_row_key key,
                     const struct rs_rec_head *model, size_t model_bytes)
{
    struct rs_rec_head *row = NULL;

    rs_core_lock();
    if (&thread->shared == rs_this_thread && make_room(&thread->map) && rs_names_store())
        row = rs_store_reserve(model->bytes);
    if (row) {
        memcpy(row + 1, model + 1, model_bytes - sizeof *model);
        rs_store_publish(row, model->type, thread->number);
        *probe(&thread->map, key) = (struct rs_row_entry){key, row};
        thread->map.count++;
    }
    rs_core_unlock();
    return row;
}

void *rs_row_find(struct rs_row_key key)
{
    return find(&rs_core_thread_of(rs_this_thread)->map, key);
}

void *rs_row_add(struct rs_row_key key, const struct rs_rec_head *model)
{
    return add_row(rs_core_thread_of(rs_this_thread), key, model, model->bytes);
}

/* ---- Totals ---- */

static struct rs_rec_total total_model(const struct rs_backend *backend, uint32_t name,
                                       enum rs_rec_measure measure)
{
    return (struct rs_rec_total){
        .head = {RS_REC_TOTAL, sizeof(struct rs_rec_total)},
        .min = UINT64_MAX,
        .name = name,
        .backend = backend->name_id,
        .measure = (uint16_t)measure,
        .device = RS_REC_NONE,
        .to_device = RS_REC_NONE,
    };
}

RS_INLINE struct rs_row_key key_of(uint32_t backend, uint32_t name, uint32_t measure,
                                   uint32_t direction, int32_t device, int32_t to_device,
                                   uint64_t detail_hash)
{
    uint32_t kind = RS_REC_TOTAL | measure << 8 | direction << 16;
    uint32_t devices = (uint32_t)device << 16 | (uint16_t)to_device;

    return (struct rs_row_key){{pair(backend, kind), pair(name, devices), detail_hash}};
}

static struct rs_row_key total_key(const struct rs_rec_total *model, uint64_t detail_hash)
{
    return key_of(model->backend, model->name, model->measure, model->direction, model->device,
                  model->to_device, detail_hash);
}

/* The calling thread's row, if it has one yet. It spares the usual call the making of a model. */
RS_INLINE struct rs_rec_total *known_row(struct rs_row_key key)
{
    return rs_this_thread ? find(&rs_core_thread_of(rs_this_thread)->map, key) : NULL;
}

static struct rs_rec_total *total_row(struct rs_core_thread *thread,
                                      const struct rs_rec_total *model)
{
    struct rs_row_key key = total_key(model, model->detail);
    struct rs_rec_total *row = find(&thread->map, key);

    return row ? row : add_row(thread, key, &model->head, sizeof *model);
}

static bool claim_detail_row(void)
{
    return __atomic_load_n(&detail_rows, __ATOMIC_RELAXED) < rs_core_settings.detail_rows &&
           __atomic_fetch_add(&detail_rows, 1, __ATOMIC_RELAXED) < rs_core_settings.detail_rows;
}

static void add_detail(struct rs_core_thread *thread, struct rs_rec_total model, const char *text,
                       uint64_t amount, bool failed)
{
    if (!thread || !text || !rs_recorder_settings.details)
        return;
    /* The top bit keeps it apart from the keys of the plain row and the overflow row. */
    struct rs_row_key key = total_key(&model, rs_launch_hash(text) | UINT64_C(1) << 63);
    struct rs_rec_total *row = find(&thread->map, key);
    if (!row && claim_detail_row()) {
        model.detail = rs_recorder_name(text);
        row = add_row(thread, key, &model.head, sizeof model);
    }
    if (!row) {
        model.detail = RS_REC_DETAIL_OVERFLOW;
        row = total_row(thread, &model);
    }
    if (row)
        rs_total_add(row, amount, failed);
    else
        rs_recorder_lose(RS_REC_LOSS_DETAILS, 1);
}

void rs_function_add_detail(const struct rs_function *function, const char *detail, uint64_t ticks,
                            bool failed)
{
    add_detail(rs_core_thread(),
               total_model(function->backend, function->name_id, RS_REC_CALL_TICKS), detail, ticks,
               failed);
}

/* ---- Traffic ---- */

static struct rs_rec_total traffic_model(const struct rs_backend *backend, uint32_t name,
                                         enum rs_rec_direction direction)
{
    struct rs_rec_total model = total_model(backend, name, RS_REC_TRAFFIC_BYTES);

    model.direction = (uint16_t)direction;
    return model;
}

static struct rs_rec_total *histogram_row(struct rs_core_thread *thread, struct rs_rec_total model)
{
    model.buckets = RS_REC_SIZE_BUCKETS;
    model.head.bytes += RS_REC_SIZE_BUCKETS * sizeof(uint64_t);
    struct rs_rec_total *row = thread ? total_row(thread, &model) : NULL;
    if (!row)
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
    return row;
}

struct rs_rec_total *rs_traffic_row(const struct rs_function *function,
                                    enum rs_rec_direction direction)
{
    return histogram_row(rs_core_thread(),
                         traffic_model(function->backend, function->name_id, direction));
}

void rs_traffic_add_detail(const struct rs_function *function, enum rs_rec_direction direction,
                           const char *detail, uint64_t bytes)
{
    add_detail(rs_core_thread(), traffic_model(function->backend, function->name_id, direction),
               detail, bytes, false);
}

void rs_traffic_add(const struct rs_backend *backend, uint32_t name, const char *detail,
                    const struct rs_transfer *transfer)
{
    struct rs_rec_total *row =
        known_row(key_of(backend->name_id, name, RS_REC_TRAFFIC_BYTES, transfer->direction,
                         transfer->from_device, transfer->to_device, 0));

    if (RS_LIKELY(row && !detail)) {
        rs_traffic_row_add(row, transfer->bytes);
        return;
    }

    struct rs_core_thread *thread = rs_core_thread();
    struct rs_rec_total model = traffic_model(backend, name, transfer->direction);

    model.device = transfer->from_device;
    model.to_device = transfer->to_device;
    row = histogram_row(thread, model);
    if (!row)
        return;
    rs_traffic_row_add(row, transfer->bytes);
    add_detail(thread, model, detail, transfer->bytes, false);
}

/* ---- Device time ---- */

static void trace_command(struct rs_thread *thread, const struct rs_backend *backend,
                          const struct rs_device_command *command)
{
    enum {
        WORDS = sizeof(struct rs_rec_command_item) / sizeof(uint64_t)
    };
    struct rs_rec_command_item *item = rs_trace_reserve(thread, WORDS);

    if (!item)
        return;
    *item = (struct rs_rec_command_item){
        .type = RS_REC_ITEM_COMMAND,
        .words = WORDS,
        .measure = (uint8_t)command->measure,
        .direction = (uint8_t)command->transfer.direction,
        .name = command->name,
        .start_ns = command->start_ns,
        .duration_ns = command->duration_ns,
        .launch_ticks = command->launch_ticks,
        .bytes = command->transfer.bytes,
        .backend = backend->name_id,
        .device = command->device,
        .queue = command->queue,
        .from_device = command->transfer.from_device,
        .to_device = command->transfer.to_device,
        .failed = command->failed,
    };
    rs_trace_commit(thread, WORDS);
}

static struct rs_rec_total timed_model(const struct rs_backend *backend, uint32_t name,
                                       enum rs_rec_measure measure, int32_t device)
{
    struct rs_rec_total model = total_model(backend, name, measure);

    model.device = device;
    return model;
}

RS_INLINE struct rs_rec_total *timed_row(const struct rs_backend *backend, uint32_t name,
                                         enum rs_rec_measure measure, int32_t device)
{
    struct rs_rec_total *row =
        known_row(key_of(backend->name_id, name, measure, 0, device, RS_REC_NONE, 0));

    if (RS_LIKELY(row))
        return row;

    struct rs_core_thread *thread = rs_core_thread();
    struct rs_rec_total model = timed_model(backend, name, measure, device);
    return thread ? total_row(thread, &model) : NULL;
}

void rs_device_add(const struct rs_backend *backend, const struct rs_device_command *command)
{
    struct rs_rec_total *row =
        command->duration_ns >= 0
            ? timed_row(backend, command->name, command->measure, command->device)
            : NULL;

    if (!row) {
        rs_recorder_lose(RS_REC_LOSS_DEVICE, 1);
        return;
    }
    if (!command->failed) {
        int64_t end_ns = command->start_ns + command->duration_ns;

        row->first_ns =
            row->first_ns && row->first_ns < command->start_ns ? row->first_ns : command->start_ns;
        row->last_ns = row->last_ns > end_ns ? row->last_ns : end_ns;
    }
    rs_total_add(row, (uint64_t)command->duration_ns, command->failed);
    if (command->detail)
        add_detail(rs_core_thread(),
                   timed_model(backend, command->name, command->measure, command->device),
                   command->detail, (uint64_t)command->duration_ns, command->failed);
    if (rs_this_thread->tracing)
        trace_command(rs_this_thread, backend, command);
}

void rs_range_add(const struct rs_backend *backend, uint32_t name, int32_t tid,
                  uint64_t start_ticks)
{
    enum {
        WORDS = sizeof(struct rs_rec_range_item) / sizeof(uint64_t)
    };
    struct rs_thread *thread = rs_this_thread ? rs_this_thread : rs_thread_attach();
    uint64_t now = thread ? rs_clock_ticks(thread->cycle_clock) : 0;
    uint64_t ticks = now > start_ticks ? now - start_ticks : 0;
    struct rs_rec_total *row =
        thread ? timed_row(backend, name, RS_REC_RANGE_TICKS, RS_REC_NONE) : NULL;

    if (!row) {
        rs_recorder_lose(RS_REC_LOSS_CALLS, 1);
        return;
    }
    rs_total_add(row, ticks, false);
    if (RS_UNLIKELY(now >= thread->calibrate_ticks))
        rs_thread_calibrate(thread);

    struct rs_rec_range_item *item = thread->tracing ? rs_trace_reserve(thread, WORDS) : NULL;
    if (!item)
        return;
    *item = (struct rs_rec_range_item){RS_REC_ITEM_RANGE, WORDS, name, start_ticks, ticks, tid};
    rs_trace_commit(thread, WORDS);
}

/* ---- Files ---- */

void rs_file_add(const struct rs_call *call, uint32_t path, enum rs_rec_access access,
                 uint64_t bytes)
{
    uint32_t backend = call->function->backend->name_id;
    struct rs_row_key key = {{pair(backend, RS_REC_FILE), path}};
    struct rs_core_thread *thread = rs_core_thread_of(call->thread);
    struct rs_rec_file *row = find(&thread->map, key);

    if (!row) {
        struct rs_rec_file model = {{RS_REC_FILE, sizeof model}, path, backend};

        row = add_row(thread, key, &model.head, sizeof model);
    }
    call->row->bytes += bytes;
    if (!row) {
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
        return;
    }
    uint32_t change = rs_rec_change_begin(&row->head);
    row->accesses[access].count++;
    row->accesses[access].ticks += call->ticks;
    row->accesses[access].bytes += bytes;
    rs_rec_change_end(&row->head, change);
}

/* ---- Links and collectives ---- */

static void *add_traffic_row(struct rs_thread *thread, struct rs_row_key key,
                             const struct rs_rec_head *model)
{
    void *row = add_row(rs_core_thread_of(thread), key, model, model->bytes);

    if (!row)
        rs_recorder_lose(RS_REC_LOSS_TRAFFIC, 1);
    return row;
}

struct rs_rec_link *rs_link_row(struct rs_thread *thread, const struct rs_backend *backend,
                                enum rs_rec_op op, int32_t peer)
{
    struct rs_row_key key = {{pair(backend->name_id, RS_REC_LINK | op << 8), (uint32_t)peer}};
    struct rs_rec_link *row = find(&rs_core_thread_of(thread)->map, key);

    if (__builtin_expect(row != NULL, 1))
        return row;
    struct rs_rec_link model = {{RS_REC_LINK, sizeof model}, 0, 0, backend->name_id, op, peer};
    return add_traffic_row(thread, key, &model.head);
}

struct rs_rec_collective *rs_collective_row(struct rs_thread *thread,
                                            const struct rs_backend *backend, enum rs_rec_op op,
                                            uint32_t members, int32_t root, bool linked)
{
    struct rs_row_key key = {{pair(backend->name_id, RS_REC_COLLECTIVE | op << 8),
                              pair(members, (uint32_t)root), linked}};
    struct rs_rec_collective *row = find(&rs_core_thread_of(thread)->map, key);

    if (__builtin_expect(row != NULL, 1))
        return row;
    struct rs_rec_collective model = {
        {RS_REC_COLLECTIVE, sizeof model}, 0, 0, 0, backend->name_id, op, members, root, linked};
    return add_traffic_row(thread, key, &model.head);
}
