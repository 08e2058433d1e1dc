/* read/chrome/rows.c: turns pids and tids into tracks, and places events that have no category. */
#include "read/chrome/part.h"
#include "read/names.h"
#include "read/xla/roles.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t id_of(struct rs_chrome_part *part, const struct rs_json_record *record,
                     enum rs_chrome_slot slot)
{
    struct rs_json_value value = rs_json_get(record, slot);
    bool is_number = value.size > 0 && (rs_is_digit(value.data[0]) || value.data[0] == '-');
    int64_t id = is_number ? rs_chrome_int(record, slot) : RS_UNKNOWN;

    return id > RS_UNKNOWN + UINT32_MAX ? id : RS_UNKNOWN + rs_chrome_intern(part, value);
}

static bool is_text_id(int64_t id)
{
    return id <= RS_UNKNOWN + UINT32_MAX;
}

static bool is_row(const struct rs_chrome_row *row, int64_t pid, int64_t tid, int32_t device)
{
    return row->tid == tid && row->pid == pid && row->device == device;
}

static struct rs_chrome_row *find_row(struct rs_chrome_part *part, int64_t pid, int64_t tid,
                                      int32_t device)
{
    uint64_t hash = rs_hash_int(rs_hash_int(rs_hash_int(0, pid), tid), device);

    for (struct rs_probe probe = rs_index_probe(&part->row_index, hash);
         rs_index_next(&part->row_index, &probe);)
        if (is_row(&part->rows.items[probe.item], pid, tid, device))
            return &part->rows.items[probe.item];

    struct rs_chrome_row row = {.pid = pid, .tid = tid, .device = device, .track = UINT32_MAX};
    if (!RS_PUSH(&part->rows, row) || !rs_index_add(&part->row_index, hash, part->rows.count - 1)) {
        part->rank->failed = true;
        return NULL;
    }
    return &part->rows.items[part->rows.count - 1];
}

/* An id of 1 to 8 bytes as one word, else 0. */
static inline uint64_t spelling_of(const struct rs_json_record *record, enum rs_chrome_slot slot)
{
    struct rs_json_value value = record->values[slot];
    uint64_t word;

    if (!rs_json_has(record, slot) || value.size - 1 >= sizeof word)
        return 0;
    memcpy(&word, value.data, sizeof word);
    return le64toh(word) << (64 - 8 * value.size);
}

struct rs_chrome_row *rs_chrome_row_of(struct rs_chrome_part *part,
                                       const struct rs_json_record *record, int32_t device)
{
    uint64_t pid = spelling_of(record, RS_CHROME_PID), tid = spelling_of(record, RS_CHROME_TID);
    uint64_t hash = (pid ^ tid >> 24 ^ tid >> 44) * 0x9E3779B97F4A7C15u;
    struct rs_chrome_recent_row *recent = &part->recent_rows[hash >> 58];

    if (recent->row_plus_one && recent->pid == pid && recent->tid == tid &&
        recent->device == device)
        return &part->rows.items[recent->row_plus_one - 1];

    struct rs_chrome_row *row = find_row(part, id_of(part, record, RS_CHROME_PID),
                                         id_of(part, record, RS_CHROME_TID), device);
    if (row && pid && tid)
        *recent =
            (struct rs_chrome_recent_row){pid, tid, device, (uint32_t)(row - part->rows.items) + 1};
    return row;
}

bool rs_chrome_open_track(struct rs_chrome_part *part, struct rs_chrome_row *row)
{
    struct rs_track track = {0, row->device, is_text_id(row->tid) ? RS_UNKNOWN : row->tid};

    if (!RS_PUSH(&part->rank->tracks, track))
        return false;
    row->track = (uint32_t)part->rank->tracks.count - 1;
    if (!part->is_merged && row->device == RS_NONE && part->rank->pid == RS_UNKNOWN &&
        !is_text_id(row->pid))
        part->rank->pid = row->pid;
    return true;
}

/* A host thread's track; RS_NO_TRACK if memory has run out. */
uint32_t rs_chrome_thread_of(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_chrome_row *row = rs_chrome_row_of(part, record, RS_NONE);

    return row && (row->track != RS_NO_TRACK || rs_chrome_open_track(part, row)) ? row->track
                                                                                 : RS_NO_TRACK;
}

void rs_chrome_take_metadata(struct rs_chrome_part *part, const struct rs_json_record *record)
{
    struct rs_bytes what = rs_chrome_bytes(record, RS_CHROME_NAME);
    bool names_thread = rs_bytes_is(what, "thread_name");

    part->metadata_records++;
    if (part->is_merged && rs_bytes_is(what, "rankscope_rank"))
        rs_chrome_take_rank_facts(part, record);
    if (!names_thread && !rs_bytes_is(what, "process_name"))
        return;

    uint32_t label = rs_chrome_intern(part, rs_json_get(record, RS_CHROME_LABEL));
    int64_t tid = names_thread ? id_of(part, record, RS_CHROME_TID) : RS_UNKNOWN;
    struct rs_chrome_row *row = find_row(part, id_of(part, record, RS_CHROME_PID), tid, RS_NONE);

    if (row)
        *(names_thread ? &row->thread_name : &row->process_name) = label;
}

static struct rs_bytes label_of(struct rs_chrome_part *part, int64_t pid, int64_t tid, bool thread)
{
    const struct rs_chrome_row *row = find_row(part, pid, thread ? tid : RS_UNKNOWN, RS_NONE);
    uint32_t label = !row ? 0 : thread ? row->thread_name : row->process_name;
    int64_t id = thread ? tid : pid;

    if (!label && is_text_id(id))
        label = (uint32_t)(id - RS_UNKNOWN);
    return rs_bytes_trim(rs_strings_get(&part->rank->strings, label));
}

struct rs_bytes rs_chrome_process_name(struct rs_chrome_part *part, int64_t pid)
{
    return label_of(part, pid, RS_UNKNOWN, false);
}

void rs_chrome_name_tracks(struct rs_chrome_part *part)
{
    for (size_t i = 0, count = part->rows.count; i < count; i++) {
        struct rs_chrome_row row = part->rows.items[i];
        char fallback[48];

        if (row.track == UINT32_MAX)
            continue;

        struct rs_track *track = &part->rank->tracks.items[row.track];
        struct rs_bytes name = label_of(part, row.pid, row.tid, true);
        struct rs_bytes process = label_of(part, row.pid, row.tid, false);

        /* JAX and TensorFlow name a device's rows /device:GPU:3. */
        if (row.device == RS_NONE && rs_bytes_contains(process, "/device:") &&
            !rs_bytes_contains(process, "/device:CPU")) {
            struct rs_bytes number = rs_bytes_after(rs_bytes_after(process, "/device:"), ":");

            track->device = rs_chrome_small(rs_take_int(&number));
            part->has_device_ranks = part->rank->queues_programs = true;
        }
        if (name.size == 0) {
            snprintf(fallback, sizeof fallback, is_text_id(row.tid) ? "%s" : "%s %" PRId64,
                     track->device == RS_NONE ? "thread" : "stream", row.tid);
            name = rs_bytes_of(fallback);
        }
        track->name = rs_rank_intern(part->rank, name);
    }
}

/* A GPU's work is on its stream rows, and its other rows are views of that work. A TPU has no
 * streams, and its work is the row of XLA's operations. */
static bool is_work_track(const struct rs_rank *rank, const struct rs_track *track, bool on_streams)
{
    struct rs_bytes name = rs_strings_get(&rank->strings, track->name);

    return on_streams ? rs_bytes_starts(name, "Stream") || rs_bytes_starts(name, "stream")
                      : rs_bytes_is(name, "XLA Ops");
}

static struct rs_xla_role role_of_operation(const struct rs_rank *rank, struct rs_key key)
{
    return rs_xla_role(rs_strings_get(&rank->strings, (uint32_t)rs_max(key.major - 1, 0)),
                       rs_strings_get(&rank->strings, rank->events.name[key.item]));
}

static struct rs_xla_role role_on_stream(struct rs_chrome_part *part, struct rs_key key)
{
    struct rs_rank *rank = part->rank;
    struct rs_bytes name = rs_strings_get(&rank->strings, rank->events.name[key.item]);
    struct rs_xla_role role = {rs_xla_stream_kind(name)};

    if (role.kind == RS_KIND_KERNEL) {
        role.kind = rs_chrome_kernel_kind(part, rank->events.name[key.item], &role.op);
        return role;
    }
    if (rank->events.bytes)
        rank->events.bytes[key.item] = key.minor;
    if (role.kind == RS_KIND_COPY && rs_rank_needs(rank, RS_FACET_COPIES)) {
        struct rs_copy copy = {.event = key.item};

        rs_copy_ends(name, rs_rank_device_of(rank, key.item), &copy);
        RS_PUSH(&rank->copies, copy);
    }
    return role;
}

/* Their correlation ids were all taken for calls, before the rows were known. */
static void move_device_correlations(struct rs_chrome_part *part)
{
    rs_keys *calls = &part->correlations.calls;
    size_t kept = 0;

    for (size_t i = 0; i < calls->count; i++) {
        struct rs_key key = calls->items[i];

        if (rs_rank_device_of(part->rank, key.item) == RS_NONE)
            calls->items[kept++] = key;
        else
            RS_PUSH(&part->correlations.work, key);
    }
    calls->count = kept;
}

void rs_chrome_place_uncategorised(struct rs_chrome_part *part)
{
    struct rs_rank *rank = part->rank;
    bool is_xla = false, on_streams = false;

    if (part->uncategorised.count == 0)
        return;
    for (size_t i = 0; i < part->uncategorised.count; i++)
        is_xla |= part->uncategorised.items[i].major != 0;
    for (size_t i = 0; i < rank->tracks.count; i++) {
        const struct rs_track *track = &rank->tracks.items[i];

        is_xla |= track->device != RS_NONE;
        on_streams |= track->device != RS_NONE && is_work_track(rank, track, true);
    }
    for (size_t i = 0; i < part->uncategorised.count; i++) {
        struct rs_key key = part->uncategorised.items[i];
        const struct rs_track *track = &rank->tracks.items[rank->events.track[key.item]];
        /* Beside real operations, the rest is the runtime's own, and includes waiting. */
        struct rs_xla_role role = {is_xla ? RS_KIND_ANNOTATION : RS_KIND_OP};

        if (rank->events.kind[key.item] == RS_KIND_DROPPED)
            continue;
        if (track->device != RS_NONE && !is_work_track(rank, track, on_streams)) {
            role.kind = RS_KIND_DEVICE_MARK;
        } else if (track->device != RS_NONE) {
            role = on_streams ? role_on_stream(part, key) : role_of_operation(rank, key);
        } else if (key.major) {
            role = role_of_operation(rank, key);
            role.kind = role.kind == RS_KIND_COMM_KERNEL ? RS_KIND_COMM_OP : RS_KIND_OP;
        }
        rank->events.kind[key.item] = (uint8_t)role.kind;
        if (rs_kind_is_comm(role.kind) && !role.only_starts)
            rs_chrome_take_comm(part, NULL, key.item, role.op);
    }
    move_device_correlations(part);
}
