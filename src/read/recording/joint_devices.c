/* read/recording/joint_devices.c: gives each GPU of a host one number, by its UUID. */
#include "base/sort.h"
#include "read/recording/joint.h"

/* A host's GPUs in the order in which they were met. */
struct roll {
    const struct rs_joint_gpu *first[RS_JOINT_DEVICES];
    size_t count;
};

static size_t place_in(struct roll *roll, const struct rs_joint_gpu *gpu)
{
    for (size_t i = 0; i < roll->count; i++)
        if (roll->first[i]->uuid == gpu->uuid)
            return i;
    roll->count += roll->count < RS_JOINT_DEVICES;
    roll->first[roll->count - 1] = gpu;
    return roll->count - 1;
}

static bool agrees(const struct roll *roll, const struct rs_joint_gpu *gpu)
{
    for (size_t i = 0; i < roll->count; i++)
        if ((roll->first[i]->uuid == gpu->uuid) != (roll->first[i]->device == gpu->device))
            return false;
    return true;
}

static void number_host(const struct rs_joint_gpu *gpus, const struct rs_key *keys, size_t count,
                        struct rs_arena *arena)
{
    struct roll roll = {0};
    bool all_agree = true;

    for (size_t i = 0; i < count; i++) {
        all_agree &= agrees(&roll, &gpus[keys[i].item]);
        place_in(&roll, &gpus[keys[i].item]);
    }
    for (size_t i = 0; !all_agree && i < count; i++) {
        const struct rs_joint_gpu *gpu = &gpus[keys[i].item];

        if (!gpu->file->devices) {
            gpu->file->devices = RS_NEW(arena, uint8_t, RS_JOINT_DEVICES);
            for (int number = 0; gpu->file->devices && number < RS_JOINT_DEVICES; number++)
                gpu->file->devices[number] = (uint8_t)number;
        }
        if (gpu->file->devices)
            gpu->file->devices[gpu->device] = (uint8_t)place_in(&roll, gpu);
    }
}

void rs_joint_number_gpus(const struct rs_joint_gpu *gpus, size_t count, struct rs_arena *arena)
{
    rs_keys order = {0};

    for (uint32_t i = 0; i < count; i++) {
        int64_t rank = gpus[i].file->units[0].rank;

        RS_PUSH(&order, (struct rs_key){gpus[i].host, rank * RS_JOINT_DEVICES + gpus[i].device, i});
    }
    rs_keys_sort(&order);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && order.items[end].major == order.items[first].major)
            end++;
        number_host(gpus, &order.items[first], end - first, arena);
    }
    arena->failed |= order.failed;
    RS_VEC_FREE(&order);
}
