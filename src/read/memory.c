/* read/memory.c: pairs each allocation with its free. */
#include "read/memory.h"

#include "base/sort.h"
#include "base/tuples.h"

static void add_sample(struct rs_rank *part, const struct rs_memory_use *use, const char *name,
                       int64_t bytes)
{
    if (bytes != RS_UNKNOWN)
        RS_PUSH(&part->samples, (struct rs_sample){rs_rank_intern(part, rs_bytes_of(name)),
                                                   (int32_t)rs_max(use->device, RS_NONE),
                                                   use->time_ns, (double)bytes});
}

static int64_t possible_size(int64_t bytes)
{
    return bytes >= 0 && bytes < (int64_t)1 << 60 ? bytes : RS_UNKNOWN;
}

void rs_memory_add_use(struct rs_rank *part, struct rs_memory_use use)
{
    use.allocated_bytes = possible_size(use.allocated_bytes);
    use.reserved_bytes = possible_size(use.reserved_bytes);
    use.process_bytes = possible_size(use.process_bytes);
    if (rs_max(rs_max(use.allocated_bytes, use.reserved_bytes), use.process_bytes) == RS_UNKNOWN)
        return;
    if (rs_rank_needs(part, RS_FACET_MEMORY))
        RS_PUSH(&part->memory_uses, use);
    if (rs_rank_needs(part, RS_FACET_SAMPLES)) {
        add_sample(part, &use,
                   use.device == RS_HOST_MEMORY ? "host memory allocated" : "memory allocated",
                   use.allocated_bytes);
        add_sample(part, &use, "memory reserved", use.reserved_bytes);
    }
}

struct ledger {
    struct rs_rank *part;
    struct rs_tuples blocks; /* (device, address): one more than its index while it is alive */
    struct rs_tuples totals; /* (device): the bytes of those blocks */
};

static void end_block(struct ledger *ledger, int64_t *block, int64_t time_ns)
{
    struct rs_allocation *allocation = &ledger->part->allocations.items[*block - 1];
    int64_t *total = rs_tuples_at(&ledger->totals, RS_TUPLE(allocation->device));

    allocation->end_ns = time_ns;
    *total = rs_add(*total, -allocation->bytes);
    *block = 0;
}

static void take_block(struct ledger *ledger, const struct rs_memory_change *change)
{
    struct rs_rank *part = ledger->part;
    int64_t *block = rs_tuples_at(&ledger->blocks, RS_TUPLE(change->device, change->address));
    bool was_alive = *block != 0;

    /* If an address is given out twice, the free between was lost. */
    if (was_alive)
        end_block(ledger, block, change->time_ns);
    if (change->bytes > 0 &&
        RS_PUSH(&part->allocations,
                (struct rs_allocation){change->time_ns, RS_UNKNOWN, change->bytes, change->device,
                                       change->track, change->op, change->line})) {
        int64_t *total = rs_tuples_at(&ledger->totals, RS_TUPLE(change->device));

        *block = (int64_t)part->allocations.count;
        *total = rs_add(*total, change->bytes);
    } else if (change->bytes < 0 && !was_alive && change->allocated_bytes != RS_UNKNOWN) {
        RS_PUSH(&part->allocations,
                (struct rs_allocation){RS_UNKNOWN, change->time_ns, -change->bytes, change->device,
                                       RS_NO_TRACK});
    }
}

void rs_memory_changes_close(rs_memory_changes *changes, struct rs_rank *part)
{
    struct ledger ledger = {part};
    int64_t latest_ns = RS_TIME_MIN_NS;
    rs_keys order = {0};

    for (uint32_t i = 0; i < changes->count; i++)
        RS_PUSH(&order, (struct rs_key){changes->items[i].time_ns, 0, i});
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_memory_change *change = &changes->items[order.items[i].item];
        bool has_total = change->allocated_bytes != RS_UNKNOWN;

        latest_ns = change->time_ns = rs_max(change->time_ns, latest_ns + 1);
        if (change->bytes != 0 && change->bytes != RS_UNKNOWN &&
            (!has_total || rs_rank_needs(part, RS_FACET_ALLOCATIONS)))
            take_block(&ledger, change);
        rs_memory_add_use(part,
                          (struct rs_memory_use){
                              change->device, change->time_ns,
                              has_total ? change->allocated_bytes
                                        : rs_tuples_get(&ledger.totals, RS_TUPLE(change->device)),
                              change->reserved_bytes, RS_UNKNOWN});
    }
    part->failed |= changes->failed || order.failed;
    part->failed |= !rs_tuples_free(&ledger.blocks);
    part->failed |= !rs_tuples_free(&ledger.totals);
    RS_VEC_FREE(&order);
    RS_VEC_FREE(changes);
}
