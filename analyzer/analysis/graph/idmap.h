/* From an id, within a numbered space, to a vertex. Ids that lie near each other share a page, so a
 * recorder's counters cost four bytes each and seldom a search. Nothing is ever removed. Unlike
 * the task map of base/, it can hold billions of ids, as it spills to a file with the graph. */
#ifndef ANALYZER_ANALYSIS_GRAPH_IDMAP_H
#define ANALYZER_ANALYSIS_GRAPH_IDMAP_H

#include "analysis/graph/store.h"

struct idmap {
    struct store buckets, slots;
    uint32_t page_bits, page_count;

    /* The page that idmap_slot() used last, if its first slot is not 0. */
    uint64_t recent_page;
    uint32_t recent_space, recent_first_slot;
};

/* A page holds 2^page_bits ids. */
void idmap_init(struct idmap *map, uint32_t page_bits, struct store_pool *pool);
void idmap_finish(struct idmap *map);

/* Finds or adds a page, and makes it the recent one. */
void idmap_open_page(struct idmap *map, uint32_t space, uint64_t page);

static inline uint32_t idmap_place(const struct idmap *map, uint64_t id)
{
    return (uint32_t)id & ((1U << map->page_bits) - 1);
}

/* Where the id's vertex is kept, at first 0. It is valid until the next call. */
static inline uint32_t *idmap_slot(struct idmap *map, uint32_t space, uint64_t id)
{
    const uint64_t page = id >> map->page_bits;
    if (page != map->recent_page || space != map->recent_space || map->recent_first_slot == 0)
        idmap_open_page(map, space, page);
    return (uint32_t *)map->slots.items + map->recent_first_slot + idmap_place(map, id);
}

uint32_t idmap_find(const struct idmap *map, uint32_t space, uint64_t id); /* or 0 */

#endif
