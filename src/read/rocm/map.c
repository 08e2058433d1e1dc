/* read/rocm/map.c: a small map for the many ids in AMD's files. */
#include "read/rocm/process.h"

int64_t *rs_rocm_map_at(struct rs_rocm_process *process, struct rs_rocm_map *map,
                        struct rs_rocm_key key)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < RS_COUNT(key.parts); i++)
        hash = rs_hash_int(hash, key.parts[i]);
    for (struct rs_probe probe = rs_index_probe(&map->index, hash);
         rs_index_next(&map->index, &probe);)
        if (memcmp(&map->entries.items[probe.item].key, &key, sizeof key) == 0)
            return &map->entries.items[probe.item].value;
    if (RS_PUSH(&map->entries, (struct rs_rocm_entry){key}) &&
        rs_index_add(&map->index, hash, map->entries.count - 1))
        return &map->entries.items[map->entries.count - 1].value;
    process->part->failed = true;
    process->lost_value = 0;
    return &process->lost_value;
}

void rs_rocm_map_free(struct rs_rocm_map *map)
{
    RS_VEC_FREE(&map->entries);
    rs_index_free(&map->index);
    *map = (struct rs_rocm_map){0};
}
