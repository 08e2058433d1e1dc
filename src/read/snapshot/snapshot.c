/* read/snapshot/snapshot.c: the reader for the snapshots of PyTorch's caching allocator.
 *
 * A snapshot has the allocator's final state, and the latest part of its history. The totals along
 * the way are counted back from that state, so they are right even if the history is cut short. */
#include "base/buckets.h"
#include "base/contents.h"
#include "read/datum/datum.h"
#include "read/memory.h"
#include "read/snapshot/steps.h"
#include "read/stacks.h"

#include <limits.h>
#include <stdio.h>

enum {
    BLOCK_BYTES = 512, /* the history has sizes as requested; the allocator rounds them up */
    SNAPSHOT_MAX_MIB = 1024,
    DEVICES_MAX = 1024
};

/* Of one device. While the history is read they count from 0, and may be negative. */
struct totals {
    int64_t allocated_bytes, reserved_bytes;
    int64_t least_allocated_bytes, least_reserved_bytes;
    int64_t final_allocated_bytes, final_reserved_bytes;
    bool is_used;
};

struct snapshot {
    struct rs_rank *part;
    const rs_vocabulary *own;
    /* A pickle can put one list in many places, so its size alone does not bound the work. */
    int64_t items_left;
    struct rs_tuples origins; /* (a frame or a list of them): its struct origin */
    rs_keys stacks;           /* (time, 0, hash) of each allocation by the program */
    struct rs_tuples blocks;  /* (device, address): whether the history leaves a block there */
    rs_memory_changes changes;
    struct rs_capture extent;
    int64_t damaged;
    struct totals totals[DEVICES_MAX];
};

/* How many of a list's items may be looked at. */
static size_t afford(struct snapshot *snapshot, struct rs_datum list)
{
    size_t count = list.type == RS_DATUM_LIST ? rs_datum_count(list) : 0;

    snapshot->items_left -= (int64_t)count;
    return snapshot->items_left < 0 ? 0 : count;
}

/* Unknown if it is more than any device has, so that no sum can overflow. */
static int64_t size_of(struct rs_datum map, const char *key)
{
    int64_t bytes = rs_datum_int_at(map, key);

    return bytes >= 0 && bytes < (int64_t)1 << 48 ? bytes : RS_UNKNOWN;
}

static int64_t rounded(int64_t bytes)
{
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* What is kept of a frame, or of a whole stack. */
struct origin {
    uint32_t line; /* the innermost of the program's own code, or 0 */
    uint32_t hash; /* never 0 */
};

static struct origin unpack(int64_t packed)
{
    return (struct origin){(uint32_t)packed, (uint32_t)((uint64_t)packed >> 32)};
}

static struct origin remember(struct snapshot *snapshot, struct rs_datum container, uint32_t line,
                              uint64_t hash)
{
    int64_t packed = (int64_t)((hash | (uint64_t)1 << 32) >> 32 << 32 | line);

    *rs_tuples_at(&snapshot->origins, RS_TUPLE((intptr_t)container.list)) = packed;
    return unpack(packed);
}

static struct origin origin_of_frame(struct snapshot *snapshot, struct rs_datum frame)
{
    if (frame.type != RS_DATUM_MAP)
        return (struct origin){0};

    int64_t known = rs_tuples_get(&snapshot->origins, RS_TUPLE((intptr_t)frame.list));
    if (known)
        return unpack(known);

    struct rs_bytes file = rs_datum_text_at(frame, "filename");
    int64_t number = rs_datum_int_at(frame, "line");
    if (file.size > PATH_MAX || !(rs_bytes_ends(file, ".py") || rs_bytes_starts(file, "<ipython")))
        return remember(snapshot, frame, 0, 0);
    return remember(snapshot, frame, rs_stacks_place(snapshot->part, snapshot->own, file, number),
                    rs_key_join(rs_hash_bytes(file.data, file.size), number));
}

static struct origin origin_of(struct snapshot *snapshot, struct rs_datum holder)
{
    struct rs_datum frames = rs_datum_member(holder, "frames");

    if (frames.type != RS_DATUM_LIST)
        return (struct origin){0};

    int64_t known = rs_tuples_get(&snapshot->origins, RS_TUPLE((intptr_t)frames.list));
    uint32_t line = 0;
    uint64_t hash = 0;
    for (size_t i = 0; !known && i < rs_datum_count(frames); i++) {
        struct origin frame = origin_of_frame(snapshot, rs_datum_item(frames, i));

        line = line ? line : frame.line;
        hash = rs_key_join(hash, frame.hash);
    }
    return known ? unpack(known) : remember(snapshot, frames, line, hash);
}

static void take_action(struct snapshot *snapshot, int32_t device, struct rs_datum entry)
{
    struct totals *totals = &snapshot->totals[device];
    struct rs_bytes action = rs_datum_text_at(entry, "action");
    int64_t bytes = size_of(entry, "size"), time_ns = rs_snapshot_time_of(entry);
    struct rs_memory_change change = {rs_max(time_ns, 0), rs_datum_int_at(entry, "addr"),
                                      .device = device, .track = RS_NO_TRACK};

    if (action.size == 0 || bytes == RS_UNKNOWN) {
        snapshot->damaged++;
        return;
    }
    snapshot->extent.start_ns = rs_min(snapshot->extent.start_ns, time_ns);
    snapshot->extent.end_ns = rs_max(snapshot->extent.end_ns, time_ns);
    if (rs_bytes_is(action, "alloc")) {
        struct origin origin = origin_of(snapshot, entry);

        change.bytes = rounded(bytes);
        change.line = origin.line;
        if (origin.line && time_ns != RS_UNKNOWN)
            RS_PUSH(&snapshot->stacks, (struct rs_key){time_ns, 0, origin.hash});
    } else if (rs_bytes_is(action, "free_requested") || rs_bytes_is(action, "free")) {
        change.bytes = -rounded(bytes);
    } else if (rs_bytes_is(action, "segment_alloc") || rs_bytes_is(action, "segment_map")) {
        totals->reserved_bytes = rs_add(totals->reserved_bytes, bytes);
    } else if (rs_bytes_is(action, "segment_free") || rs_bytes_is(action, "segment_unmap")) {
        totals->reserved_bytes = rs_add(totals->reserved_bytes, -bytes);
    } else {
        if (rs_bytes_is(action, "oom") && rs_rank_needs(snapshot->part, RS_FACET_MEMORY))
            RS_PUSH(&snapshot->part->refusals,
                    (struct rs_allocation){change.time_ns, RS_UNKNOWN, bytes, device, RS_NO_TRACK,
                                           .line = origin_of(snapshot, entry).line});
        return;
    }
    if (change.bytes)
        *rs_tuples_at(&snapshot->blocks, RS_TUPLE(device, change.address)) = change.bytes > 0;
    change.allocated_bytes = totals->allocated_bytes =
        rs_add(totals->allocated_bytes, change.bytes);
    change.reserved_bytes = totals->reserved_bytes;
    totals->least_allocated_bytes = rs_min(totals->least_allocated_bytes, totals->allocated_bytes);
    totals->least_reserved_bytes = rs_min(totals->least_reserved_bytes, totals->reserved_bytes);
    RS_PUSH(&snapshot->changes, change);
}

static void take_history(struct snapshot *snapshot, struct rs_datum devices)
{
    size_t device_count = afford(snapshot, devices);

    for (int32_t device = 0; (size_t)device < device_count && device < DEVICES_MAX; device++) {
        struct rs_datum entries = rs_datum_item(devices, (size_t)device);

        for (size_t i = 0, count = afford(snapshot, entries); i < count; i++)
            take_action(snapshot, device, rs_datum_item(entries, i));
    }
}

static void take_live_block(struct snapshot *snapshot, int32_t device, int64_t address,
                            struct rs_datum block)
{
    struct totals *totals = &snapshot->totals[device];
    int64_t bytes = size_of(block, "requested_size");

    bytes = rounded(bytes > 0 ? bytes : size_of(block, "size"));
    totals->final_allocated_bytes = rs_add(totals->final_allocated_bytes, bytes);
    if (!rs_tuples_get(&snapshot->blocks, RS_TUPLE(device, address)) &&
        rs_rank_needs(snapshot->part, RS_FACET_ALLOCATIONS))
        RS_PUSH(&snapshot->part->allocations,
                (struct rs_allocation){RS_UNKNOWN, RS_UNKNOWN, bytes, device, RS_NO_TRACK,
                                       .line = origin_of(snapshot, block).line});
}

/* A segment's blocks lie one after the other. */
static void take_segment(struct snapshot *snapshot, struct rs_datum segment)
{
    struct rs_datum blocks = rs_datum_member(segment, "blocks");
    int64_t device = rs_datum_int_at(segment, "device"),
            address = rs_datum_int_at(segment, "address");
    int64_t bytes = size_of(segment, "total_size");

    if (device < 0 || device >= DEVICES_MAX || bytes == RS_UNKNOWN) {
        snapshot->damaged++;
        return;
    }

    struct totals *totals = &snapshot->totals[device];
    totals->is_used = true;
    totals->final_reserved_bytes = rs_add(totals->final_reserved_bytes, bytes);
    for (size_t i = 0, count = afford(snapshot, blocks); i < count; i++) {
        struct rs_datum block = rs_datum_item(blocks, i);

        if (size_of(block, "size") == RS_UNKNOWN)
            snapshot->damaged++;
        else if (rs_bytes_is(rs_datum_text_at(block, "state"), "active_allocated"))
            take_live_block(snapshot, (int32_t)device, address, block);
        address = rs_add(address, size_of(block, "size"));
    }
}

/* Adds what each device held before its history, which is never less than is freed in it. */
static void anchor_totals(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->changes.count; i++) {
        struct rs_memory_change *change = &snapshot->changes.items[i];
        struct totals *totals = &snapshot->totals[change->device];

        change->allocated_bytes =
            rs_add(change->allocated_bytes,
                   rs_max(rs_add(totals->final_allocated_bytes, -totals->allocated_bytes),
                          -totals->least_allocated_bytes));
        change->reserved_bytes =
            rs_add(change->reserved_bytes,
                   rs_max(rs_add(totals->final_reserved_bytes, -totals->reserved_bytes),
                          -totals->least_reserved_bytes));
        totals->is_used = false;
    }
    /* A device without a history has only its final state. */
    for (int32_t device = 0; device < DEVICES_MAX; device++)
        if (snapshot->totals[device].is_used)
            RS_PUSH(&snapshot->changes,
                    (struct rs_memory_change){rs_max(snapshot->extent.end_ns, 0), 0, 0,
                                              snapshot->totals[device].final_allocated_bytes,
                                              snapshot->totals[device].final_reserved_bytes, device,
                                              RS_NO_TRACK});
}

static enum rs_status take_all(struct snapshot *snapshot, struct rs_datum root,
                               struct rs_error *error)
{
    /* The oldest form is the list of segments alone. */
    struct rs_datum segments =
        root.type == RS_DATUM_LIST ? root : rs_datum_member(root, "segments");

    if (segments.type != RS_DATUM_LIST)
        return rs_fail(error, RS_BAD_INPUT, "the pickle has no list of segments");
    take_history(snapshot, rs_datum_member(root, "device_traces"));
    for (size_t i = 0, count = afford(snapshot, segments); i < count; i++)
        take_segment(snapshot, rs_datum_item(segments, i));
    anchor_totals(snapshot);
    rs_snapshot_find_steps(rs_datum_member(root, "external_annotations"), &snapshot->stacks,
                           snapshot->extent.start_ns, snapshot->part);
    if (snapshot->items_left < 0)
        return rs_fail(error, RS_BAD_INPUT,
                       "the pickle repeats its lists in more places than a snapshot does");
    return RS_OK;
}

static void add_range(struct rs_rank *part, const char *name, int64_t start_ns, int64_t end_ns)
{
    rs_events_add(&part->events, (struct rs_event){.start_ns = start_ns,
                                                   .dur_ns = end_ns - start_ns,
                                                   .name = rs_rank_intern(part, rs_bytes_of(name)),
                                                   .kind = RS_KIND_ANNOTATION});
}

/* A timeline shows the history and its steps above the counters. */
static void add_ranges(struct rs_rank *part, struct rs_capture extent)
{
    if (!RS_PUSH(&part->tracks,
                 (struct rs_track){rs_rank_intern(part, rs_bytes_of("snapshot")), RS_NONE}))
        return;
    add_range(part, "memory history", extent.start_ns, extent.end_ns);
    for (size_t i = 0; i < part->steps.count; i++) {
        struct rs_step step = part->steps.items[i];
        char name[32];

        snprintf(name, sizeof name, "step %d", step.number);
        add_range(part, name, step.start_ns, step.end_ns);
    }
}

static enum rs_status fill_part(struct rs_datum root, size_t size, const char *path,
                                struct rs_sink *sink, struct rs_error *error)
{
    struct rs_rank *part = rs_sink_open(sink);
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);

    if (!part || !snapshot) {
        free(snapshot);
        return rs_fail_memory(error);
    }
    snapshot->part = part;
    snapshot->own = &sink->options->vocabulary;
    snapshot->items_left = (int64_t)size;
    snapshot->extent = (struct rs_capture){RS_UNKNOWN, RS_UNKNOWN};

    enum rs_status status = take_all(snapshot, root, error);
    part->is_memory_snapshot = true;
    part->facets = RS_FACET_MEMORY;
    part->richness = (int64_t)snapshot->changes.count;
    if (snapshot->extent.start_ns != RS_UNKNOWN)
        RS_PUSH(&part->captures, snapshot->extent);
    if (snapshot->extent.start_ns != RS_UNKNOWN && rs_rank_needs(part, RS_FACET_SAMPLES))
        add_ranges(part, snapshot->extent);
    if (status == RS_OK && snapshot->damaged > 0)
        rs_messages_add(sink->warnings, path,
                        "left out %lld of its blocks, segments and actions, for lack of a size",
                        (long long)snapshot->damaged);
    rs_memory_changes_close(&snapshot->changes, part);
    part->failed |= !rs_tuples_free(&snapshot->origins) || snapshot->stacks.failed;
    RS_VEC_FREE(&snapshot->stacks);
    part->failed |= !rs_tuples_free(&snapshot->blocks);
    free(snapshot);
    if (status == RS_OK)
        rs_sink_close(sink, part, 0, path);
    return status;
}

static enum rs_status snapshot_read(const struct rs_source *source, struct rs_sink *sink,
                                    struct rs_error *error)
{
    const struct rs_file *file = &source->inputs[0]->file;
    struct rs_contents contents;
    struct rs_arena arena = {0};
    struct rs_datum root = {0};
    enum rs_status status = rs_contents_load(&contents, file, error);

    if (status == RS_OK && contents.damage[0])
        status = rs_fail(error, RS_BAD_INPUT, "%s", contents.damage);
    if (status == RS_OK && contents.bytes.size > (size_t)SNAPSHOT_MAX_MIB << 20)
        status = rs_fail(error, RS_BAD_INPUT,
                         "the snapshot is larger than the limit of %d MiB; record it with a "
                         "smaller max_entries, or with stacks=\"python\"",
                         SNAPSHOT_MAX_MIB);
    if (status == RS_OK)
        status = rs_datum_from_pickle(contents.bytes, &arena, error, &root);
    if (status == RS_OK)
        status = fill_part(root, contents.bytes.size, file->path, sink, error);
    rs_arena_free(&arena);
    rs_contents_free(&contents);
    return status;
}

static struct rs_probe_result snapshot_probe(const struct rs_head *head)
{
    bool matches = rs_is_pickle(head->bytes) && (rs_bytes_contains(head->bytes, "segment_type") ||
                                                 rs_bytes_contains(head->bytes, "device_traces"));

    return (struct rs_probe_result){matches ? RS_MATCH_CERTAIN : RS_MATCH_NONE,
                                    .is_supplement = true};
}

const struct rs_reader rs_reader_snapshot = {
    .name = "snapshot",
    .summary = "PyTorch's memory snapshots",
    .probe = snapshot_probe,
    .read = snapshot_read,
};
