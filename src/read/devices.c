/* read/devices.c: copies a part for each device, and drops what is another's. */
#include "read/devices.h"

#include "base/sort.h"

/* Ascending, each once. */
static rs_keys list_devices(const struct rs_rank *part)
{
    rs_keys devices = {0};
    size_t kept = 0;

    for (size_t i = 0; i < part->tracks.count; i++)
        if (part->tracks.items[i].device != RS_NONE)
            RS_PUSH(&devices, (struct rs_key){part->tracks.items[i].device});
    rs_keys_sort(&devices);
    for (size_t i = 0; i < devices.count; i++)
        if (kept == 0 || devices.items[i].major != devices.items[kept - 1].major)
            devices.items[kept++] = devices.items[i];
    devices.count = kept;
    return devices;
}

/* For each event, its device; that of a host event is its thread's, where the thread launches on
 * one alone. NULL if memory has run out. */
static const int32_t *find_owners(const struct rs_rank *part, int32_t lowest,
                                  struct rs_arena *arena)
{
    const struct rs_events *events = &part->events;
    int32_t *owners = RS_NEW(arena, int32_t, events->count);
    int32_t *of_thread_plus_one = RS_NEW(arena, int32_t, part->tracks.count);

    if (!owners || !of_thread_plus_one)
        return NULL;
    for (size_t i = 0; i < events->count; i++)
        owners[i] = rs_rank_device_of(part, i);
    for (size_t i = 0; events->launch && i < events->count; i++) {
        if (events->launch[i] == RS_NO_EVENT)
            continue;

        int32_t *thread = &of_thread_plus_one[events->track[events->launch[i]]];
        owners[events->launch[i]] = owners[i];
        *thread = *thread == 0 || *thread == owners[i] + 1 ? owners[i] + 1 : lowest + 1;
    }
    for (size_t i = 0; i < events->count; i++)
        if (owners[i] == RS_NONE)
            owners[i] = (int32_t)rs_max(of_thread_plus_one[events->track[i]] - 1, lowest);
    return owners;
}

static void keep_device(struct rs_rank *part, const int32_t *owners, int32_t device)
{
    size_t kept = 0;
    int64_t dropped = 0;

    for (size_t i = 0; i < part->events.count; i++) {
        if (owners[i] != device) {
            part->events.kind[i] = RS_KIND_DROPPED;
            dropped++;
        }
    }
    rs_rank_compact(part);
    part->richness -= dropped;
    /* Tracks keep their indexes, but those of other devices are empty now. */
    for (size_t i = 0; i < part->tracks.count; i++)
        if (part->tracks.items[i].device != device)
            part->tracks.items[i].device = RS_NONE;
    for (size_t i = 0; i < part->memory_uses.count; i++)
        if (part->memory_uses.items[i].device == device)
            part->memory_uses.items[kept++] = part->memory_uses.items[i];
    part->memory_uses.count = kept;
    kept = 0;
    for (size_t i = 0; i < part->samples.count; i++)
        if (part->samples.items[i].device == device ||
            (part->samples.items[i].device == RS_NONE && part->device_position == 0))
            part->samples.items[kept++] = part->samples.items[i];
    part->samples.count = kept;
}

void rs_sink_split_devices(struct rs_sink *sink, struct rs_rank *part)
{
    rs_keys devices = list_devices(part);
    struct rs_arena arena = {0};
    const int32_t *owners = devices.count > 1 && !rs_rank_failed(part)
                                ? find_owners(part, (int32_t)devices.items[0].major, &arena)
                                : NULL;

    for (size_t i = owners ? devices.count : 0; i-- > 0;) {
        struct rs_rank *share = i > 0 ? rs_sink_open(sink) : part;

        if (!share)
            break;
        if (i > 0)
            rs_rank_absorb(share, part);
        share->number = part->number;
        share->device_position = (int32_t)i;
        share->device_count = (int32_t)devices.count;
        if (!rs_rank_failed(share))
            keep_device(share, owners, (int32_t)devices.items[i].major);
    }
    part->failed |= devices.failed || arena.failed;
    RS_VEC_FREE(&devices);
    rs_arena_free(&arena);
}

bool rs_devices_communicate(const struct rs_rank *part)
{
    int32_t first = RS_NONE;

    for (size_t i = 0; i < part->events.count; i++) {
        if (part->events.kind[i] != RS_KIND_COMM_KERNEL)
            continue;
        if (first != RS_NONE && rs_rank_device_of(part, i) != first)
            return true;
        first = rs_rank_device_of(part, i);
    }
    return false;
}
