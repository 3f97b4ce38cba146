/* From an id, within a numbered space, to a vertex. Ids that lie near each other share a page, so a
 * recorder's counters cost four bytes each and seldom a search. Nothing is ever removed. */
#ifndef ANALYZER_ANALYSIS_GRAPH_IDMAP_H
#define ANALYZER_ANALYSIS_GRAPH_IDMAP_H

#include "analysis/graph/store.h"

struct idmap {
    struct store buckets, slots;
    uint32_t page_bits, page_count;
};

/* A page holds 2^page_bits ids. */
void idmap_init(struct idmap *map, uint32_t page_bits, GError **error);
void idmap_finish(struct idmap *map);

/* Where the id's vertex is kept, at first 0. It is valid until the next call. */
uint32_t *idmap_slot(struct idmap *map, uint32_t space, uint64_t id);

uint32_t idmap_find(const struct idmap *map, uint32_t space, uint64_t id); /* or 0 */

#endif
