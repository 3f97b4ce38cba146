#include "analysis/graph/idmap.h"

enum { FIRST_BUCKETS = 256 };
/* So many pages in a row have their buckets side by side, which saves cache misses. */
enum { NEIGHBOURS = 8 };

struct bucket {
    uint64_t page;
    uint32_t space;
    uint32_t first_slot; /* 0 in an empty bucket */
};

void idmap_init(struct idmap *map, uint32_t page_bits, struct store_pool *pool)
{
    *map = (struct idmap){.page_bits = page_bits};
    store_init(&map->buckets, sizeof(struct bucket), pool);
    store_init(&map->slots, sizeof(uint32_t), pool);
    store_add(&map->buckets, FIRST_BUCKETS);
}

void idmap_finish(struct idmap *map)
{
    store_finish(&map->buckets);
    store_finish(&map->slots);
}

static struct bucket *probe(const struct store *table, uint32_t space, uint64_t page)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (page / NEIGHBOURS ^ (space * odd)) * odd;
    hash = (((hash ^ (hash >> 32)) * odd) >> 32) + page % NEIGHBOURS;
    for (;; hash++) {
        struct bucket *bucket = (struct bucket *)table->items + (hash & (table->last - 1));
        if (bucket->first_slot == 0 || (bucket->page == page && bucket->space == space))
            return bucket;
    }
}

static bool double_buckets(struct idmap *map)
{
    struct store larger;
    store_init(&larger, sizeof(struct bucket), map->buckets.pool);
    if (store_add(&larger, (uint32_t)MIN(UINT64_C(2) * map->buckets.last, UINT32_MAX)) == 0) {
        store_finish(&larger);
        return false;
    }
    const struct bucket *old = map->buckets.items;
    for (uint32_t i = 0; i < map->buckets.last; i++) {
        if (old[i].first_slot != 0)
            *probe(&larger, old[i].space, old[i].page) = old[i];
    }
    store_finish(&map->buckets);
    map->buckets = larger;
    return true;
}

void idmap_open_page(struct idmap *map, uint32_t space, uint64_t page)
{
    map->recent_page = page;
    map->recent_space = space;
    map->recent_first_slot = 0;
    struct bucket *bucket = probe(&map->buckets, space, page);
    if (bucket->first_slot == 0) {
        if (map->page_count >= map->buckets.last / 2) {
            if (!double_buckets(map))
                return;
            bucket = probe(&map->buckets, space, page);
        }
        *bucket = (struct bucket){page, space, store_add(&map->slots, 1U << map->page_bits)};
        map->page_count++;
    }
    map->recent_first_slot = bucket->first_slot;
}

uint32_t idmap_find(const struct idmap *map, uint32_t space, uint64_t id)
{
    const uint32_t first = probe(&map->buckets, space, id >> map->page_bits)->first_slot;
    return first == 0 ? 0 : ((const uint32_t *)map->slots.items)[first + idmap_place(map, id)];
}
