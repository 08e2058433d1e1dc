/* record/opencl/memory.c: follows buffers between devices, to give each transfer its two ends. */
#include "record/opencl/memory.h"

#include <search.h>
#include <stdlib.h>

struct mapping {
    struct mapping *next;
    const void *address;
    uint64_t written_bytes; /* what goes back to the device when it is unmapped */
};

struct rs_cl_memory {
    struct rs_handle_entry entry;
    size_t range_bytes;
    int32_t home;
    bool fixed;
    struct mapping *mappings;
};

static struct rs_handles objects, allocations;
static void *live_ranges; /* a search tree of entries of `allocations` */

static void reset(struct rs_cl_memory *memory, int32_t home, bool fixed)
{
    while (memory->mappings) {
        struct mapping *stale = memory->mappings;

        memory->mappings = stale->next;
        free(stale);
    }
    memory->fixed = fixed;
    __atomic_store_n(&memory->home, home, __ATOMIC_RELAXED);
}

void rs_cl_memory_add_object(cl_mem object, int32_t home)
{
    struct rs_cl_memory *memory = rs_handles_add(&objects, object, sizeof *memory);

    if (memory)
        reset(memory, home, false);
}

struct rs_cl_memory *rs_cl_memory_find(const void *maybe_object)
{
    return rs_handles_find(&objects, maybe_object);
}

struct rs_cl_memory *rs_cl_memory_of(cl_mem object)
{
    if (!rs_cl_memory_find(object))
        rs_cl_memory_add_object(object, RS_REC_NONE);
    return rs_cl_memory_find(object);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left_memory, const void *right_memory)
{
    const struct rs_cl_memory *left = left_memory, *right = right_memory;
    uintptr_t left_start = (uintptr_t)left->entry.handle;
    uintptr_t right_start = (uintptr_t)right->entry.handle;

    if (left_start < right_start)
        return right_start - left_start < left->range_bytes ? 0 : -1;
    return left_start - right_start < right->range_bytes ? 0 : 1;
}

void rs_cl_memory_add_range(const void *start, size_t bytes, int32_t home, bool fixed)
{
    struct rs_cl_memory *memory = rs_handles_add(&allocations, start, sizeof *memory);
    const struct rs_cl_memory range = {{start}, bytes};

    if (!memory || !bytes)
        return;
    rs_cl_lock();
    /* Whatever was here has been freed, perhaps with its context. */
    while (tdelete(&range, &live_ranges, compare_ranges))
        continue;
    memory->range_bytes = bytes;
    reset(memory, home, fixed);
    tsearch(memory, &live_ranges, compare_ranges);
    rs_cl_unlock();
}

void rs_cl_memory_remove_range(const void *start)
{
    rs_cl_lock();
    tdelete(&(struct rs_cl_memory){{start}, 1}, &live_ranges, compare_ranges);
    rs_cl_unlock();
}

struct rs_cl_memory *rs_cl_memory_at(const void *address)
{
    rs_cl_lock();
    void **node = tfind(&(struct rs_cl_memory){{address}, 1}, &live_ranges, compare_ranges);
    struct rs_cl_memory *memory = node ? *node : NULL;
    rs_cl_unlock();
    return memory;
}

int32_t rs_cl_memory_home(const struct rs_cl_memory *memory)
{
    return memory ? __atomic_load_n(&memory->home, __ATOMIC_RELAXED) : RS_REC_HOST;
}

void rs_cl_memory_move(struct rs_cl_memory *memory, int32_t home)
{
    if (memory && !memory->fixed)
        __atomic_store_n(&memory->home, home, __ATOMIC_RELAXED);
}

/* ---- Describing commands ---- */

void rs_cl_describe_read(struct rs_cl_launch *launch, uint64_t bytes, cl_bool blocking)
{
    launch->measure = RS_REC_COPY_NS;
    launch->blocking = blocking;
    rs_cl_launch_move(launch,
                      (struct rs_transfer){RS_REC_COPIED, launch->device, RS_REC_HOST, bytes});
}

void rs_cl_describe_copy(struct rs_cl_launch *launch, const struct rs_cl_memory *from,
                         struct rs_cl_memory *to, uint64_t bytes, cl_bool blocking)
{
    int32_t source = rs_cl_memory_home(from);

    /* A buffer that no device has yet is brought to the queue's before the copy starts. */
    if (from && source < 0)
        source = launch->device;
    rs_cl_memory_move(to, launch->device);
    launch->measure = RS_REC_COPY_NS;
    launch->blocking = blocking;
    rs_cl_launch_move(launch,
                      (struct rs_transfer){RS_REC_COPIED, source, rs_cl_memory_home(to), bytes});
}

void rs_cl_describe_fill(struct rs_cl_launch *launch, struct rs_cl_memory *to, uint64_t bytes)
{
    rs_cl_memory_move(to, launch->device);
    launch->measure = RS_REC_FILL_NS;
    rs_cl_launch_move(
        launch, (struct rs_transfer){RS_REC_FILLED, RS_REC_NONE, rs_cl_memory_home(to), bytes});
}

void rs_cl_describe_map(struct rs_cl_launch *launch, struct rs_cl_memory *memory,
                        const void *address, uint64_t bytes, cl_map_flags flags, cl_bool blocking)
{
    struct mapping *mapping = memory ? malloc(sizeof *mapping) : NULL;
    bool writes = flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION);

    launch->measure = RS_REC_COPY_NS;
    launch->blocking = blocking;
    if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION))
        rs_cl_launch_move(launch,
                          (struct rs_transfer){RS_REC_MAPPED, launch->device, RS_REC_HOST, bytes});
    if (!mapping)
        return;
    rs_cl_lock();
    *mapping = (struct mapping){memory->mappings, address, writes ? bytes : 0};
    memory->mappings = mapping;
    rs_cl_unlock();
}

static struct mapping *take_mapping(struct rs_cl_memory *memory, const void *address)
{
    rs_cl_lock();
    struct mapping **link = &memory->mappings;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    struct mapping *mapping = *link;
    if (mapping)
        *link = mapping->next;
    rs_cl_unlock();
    return mapping;
}

void rs_cl_describe_unmap(struct rs_cl_launch *launch, struct rs_cl_memory *memory,
                          const void *address)
{
    struct mapping *mapping = memory ? take_mapping(memory, address) : NULL;

    launch->measure = RS_REC_COPY_NS;
    if (mapping && mapping->written_bytes) {
        rs_cl_memory_move(memory, launch->device);
        rs_cl_launch_move(launch, (struct rs_transfer){RS_REC_MAPPED, RS_REC_HOST, launch->device,
                                                       mapping->written_bytes});
    }
    free(mapping);
}

void rs_cl_describe_migration(struct rs_cl_launch *launch, struct rs_cl_memory *memory,
                              uint64_t bytes, cl_mem_migration_flags flags)
{
    int32_t from = rs_cl_memory_home(memory);
    int32_t to = flags & CL_MIGRATE_MEM_OBJECT_HOST ? RS_REC_HOST : launch->device;

    launch->measure = RS_REC_COPY_NS;
    if (memory && !bytes)
        bytes = memory->range_bytes;
    /* We keep one home for an allocation, so it changes only if all of it moves. */
    if (memory && bytes >= memory->range_bytes)
        rs_cl_memory_move(memory, to);
    if (from != to && !(flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))
        rs_cl_launch_move(launch, (struct rs_transfer){RS_REC_MIGRATED, from, to, bytes});
}
