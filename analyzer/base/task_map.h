/* A hash map from a task, named by its process and its id, to a value of one fixed size. Anything
 * else that is named by two such numbers can be a key too. A value never moves, and the map owns
 * it. Look-ups are inline, because the model makes one for nearly every event. */
#ifndef ANALYZER_BASE_TASK_MAP_H
#define ANALYZER_BASE_TASK_MAP_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* The value follows it in memory. */
struct task_map_entry {
    struct task_map_entry *next;
    uint64_t id;
    uint32_t process;
};

struct task_map {
    size_t count;

    /* Private. */
    struct task_map_entry **buckets, *spare;
    uint32_t shift; /* from a hash to a bucket */
    size_t value_bytes;
    GPtrArray *slabs;
};

void task_map_init(struct task_map *map, size_t value_bytes);
void task_map_finish(struct task_map *map);
void task_map_grow(struct task_map *map);

/* The value after `value` in no useful order, the first if that is NULL, or NULL after the last. */
void *task_map_next(const struct task_map *map, const void *value);

/* Goes through the values. The body may remove the present one, and must add none. */
#define TASK_MAP_FOR_EACH(type, value, map)                                                        \
    for (__typeof__(type) *value = task_map_next(map, NULL), *following = NULL;                    \
         value != NULL && (following = task_map_next(map, value), 1); value = following)

static inline size_t task_map_bucket_count(const struct task_map *map)
{
    return (size_t)1 << (64 - map->shift);
}

static inline struct task_map_entry **task_map_bucket(const struct task_map *map, uint32_t process,
                                                      uint64_t id)
{
    const uint64_t hash = (id ^ (uint64_t)process << 27) * UINT64_C(0x9e3779b97f4a7c15);
    return &map->buckets[hash >> map->shift];
}

/* NULL if the key is absent. */
static inline void *task_map_find(const struct task_map *map, uint32_t process, uint64_t id)
{
    struct task_map_entry *entry = *task_map_bucket(map, process, id);
    while (entry != NULL && (entry->id != id || entry->process != process))
        entry = entry->next;
    return entry != NULL ? entry + 1 : NULL;
}

/* Adds a key that is absent. The caller must set the whole value. */
static inline void *task_map_add(struct task_map *map, uint32_t process, uint64_t id)
{
    if (map->spare == NULL)
        task_map_grow(map);
    struct task_map_entry *entry = map->spare, **bucket = task_map_bucket(map, process, id);
    map->spare = entry->next;
    *entry = (struct task_map_entry){*bucket, id, process};
    *bucket = entry;
    map->count++;
    return entry + 1;
}

/* Finds a value, or adds one that is all zero. */
static inline void *task_map_get(struct task_map *map, uint32_t process, uint64_t id)
{
    void *value = task_map_find(map, process, id);
    return value != NULL ? value : memset(task_map_add(map, process, id), 0, map->value_bytes);
}

static inline void task_map_remove(struct task_map *map, void *value)
{
    struct task_map_entry *entry = (struct task_map_entry *)value - 1;
    struct task_map_entry **link = task_map_bucket(map, entry->process, entry->id);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    entry->next = map->spare;
    map->spare = entry;
    map->count--;
}

#endif
