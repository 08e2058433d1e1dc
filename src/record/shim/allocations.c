/* record/shim/allocations.c: a sorted array of ranges that do not overlap. */
#include "record/shim/allocations.h"

#include <stdio.h>
#include <stdlib.h>

struct allocation {
    uintptr_t start, end;
    struct rs_memory memory;
    const void *owner;
};

static struct allocation *items;
static size_t count, capacity;

static size_t first_ending_after(uintptr_t address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Returns where such a range belongs. */
static size_t remove_overlapping(uintptr_t start, uintptr_t end)
{
    size_t first = first_ending_after(start), last = first;

    while (last < count && items[last].start < end)
        last++;
    if (last > first)
        memmove(&items[first], &items[last], (count - last) * sizeof *items);
    count -= last - first;
    return first;
}

static bool make_room(void)
{
    if (count < capacity)
        return true;
    size_t larger = 2 * capacity + 64;
    struct allocation *moved = reallocarray(items, larger, sizeof *items);
    if (moved) {
        items = moved;
        capacity = larger;
    }
    return moved;
}

void rs_allocation_add(const void *start, size_t bytes, struct rs_memory memory, const void *owner)
{
    struct allocation added = {(uintptr_t)start, (uintptr_t)start + bytes, memory, owner};

    if (!start || added.end <= added.start)
        return;
    rs_shim_lock();
    size_t at = remove_overlapping(added.start, added.end);
    if (make_room()) {
        memmove(&items[at + 1], &items[at], (count++ - at) * sizeof *items);
        items[at] = added;
    }
    rs_shim_unlock();
}

void rs_allocations_remove(const void *start, size_t bytes)
{
    uintptr_t address = (uintptr_t)start;

    rs_shim_lock();
    size_t at = first_ending_after(address);
    if (at < count && (bytes || items[at].start == address))
        remove_overlapping(address, address + (bytes ? bytes : 1));
    rs_shim_unlock();
}

void rs_allocations_remove_owned(const void *owner)
{
    size_t kept = 0;

    rs_shim_lock();
    for (size_t i = 0; i < count; i++)
        if (!owner || items[i].owner != owner)
            items[kept++] = items[i];
    count = kept;
    rs_shim_unlock();
}

struct rs_memory rs_allocation_at(const void *address)
{
    struct rs_memory memory = {RS_MEMORY_PLAIN, RS_REC_HOST};

    rs_shim_lock();
    size_t at = first_ending_after((uintptr_t)address);
    if (at < count && items[at].start <= (uintptr_t)address)
        memory = items[at].memory;
    rs_shim_unlock();
    return memory;
}

uint32_t rs_copy_name(struct rs_shim_function *function, const struct rs_memory *from,
                      struct rs_memory to)
{
    static const char letters[] = "MHDS";
    uint32_t *names = __atomic_load_n(&function->copy_names, __ATOMIC_ACQUIRE);
    char text[128];

    if (!names) {
        rs_shim_lock();
        names = function->copy_names;
        if (!names)
            names = calloc((size_t)RS_MEMORY_KINDS * RS_MEMORY_KINDS, sizeof *names);
        __atomic_store_n(&function->copy_names, names, __ATOMIC_RELEASE);
        rs_shim_unlock();
    }
    if (!names)
        return rs_recorder_name(function->counted.name);

    uint32_t *slot = &names[(from ? from->kind : 0) * RS_MEMORY_KINDS + to.kind];
    uint32_t name = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (!name) {
        snprintf(text, sizeof text, "%s(%s%c)", function->counted.name,
                 from ? (char[]){letters[from->kind], '2', '\0'} : "", letters[to.kind]);
        name = rs_recorder_name(text);
        __atomic_store_n(slot, name, __ATOMIC_RELAXED);
    }
    return name;
}
