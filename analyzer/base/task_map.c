#include "base/task_map.h"

enum { SLAB_ENTRIES = 256, FIRST_BUCKET_BITS = 9 };

void task_map_init(struct task_map *map, size_t value_bytes)
{
    *map = (struct task_map){
        .buckets = g_new0(struct task_map_entry *, 1 << FIRST_BUCKET_BITS),
        .shift = 64 - FIRST_BUCKET_BITS,
        .value_bytes = (value_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t),
        .slabs = g_ptr_array_new_with_free_func(g_free),
    };
}

void task_map_finish(struct task_map *map)
{
    g_free(map->buckets);
    g_ptr_array_unref(map->slabs);
}

/* Adds a slab of spare entries, and doubles the buckets once they are half full. */
void task_map_grow(struct task_map *map)
{
    const size_t entry_bytes = sizeof(struct task_map_entry) + map->value_bytes;
    char *slab = g_malloc_n(SLAB_ENTRIES, entry_bytes);
    g_ptr_array_add(map->slabs, slab);
    for (size_t i = SLAB_ENTRIES; i-- > 0;) {
        struct task_map_entry *entry = (void *)(slab + i * entry_bytes);
        entry->next = map->spare;
        map->spare = entry;
    }

    const size_t old_count = task_map_bucket_count(map);
    if (map->count < old_count / 2)
        return;
    g_autofree struct task_map_entry **old = map->buckets;
    map->shift--;
    map->buckets = g_new0(struct task_map_entry *, task_map_bucket_count(map));
    for (size_t i = 0; i < old_count; i++) {
        for (struct task_map_entry *entry = old[i], *next = NULL; entry != NULL; entry = next) {
            struct task_map_entry **bucket = task_map_bucket(map, entry->process, entry->id);
            next = entry->next;
            entry->next = *bucket;
            *bucket = entry;
        }
    }
}

void *task_map_next(const struct task_map *map, const void *value)
{
    struct task_map_entry *next = NULL, **bucket = map->buckets;
    if (value != NULL) {
        const struct task_map_entry *entry = (const struct task_map_entry *)value - 1;
        next = entry->next;
        bucket = task_map_bucket(map, entry->process, entry->id) + 1;
    }
    while (next == NULL && bucket < map->buckets + task_map_bucket_count(map))
        next = *bucket++;
    return next != NULL ? next + 1 : NULL;
}
