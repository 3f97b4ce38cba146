/* A growing array of fixed-size items, which moves from the heap to a mapped scratch file once it
 * is large. Items are numbered from 1 and start as zeros. Adding one may move them all. */
#ifndef ANALYZER_ANALYSIS_GRAPH_STORE_H
#define ANALYZER_ANALYSIS_GRAPH_STORE_H

#include <stdint.h>

#include "base/error.h"

struct store {
    void *items;
    size_t item_bytes, size_bytes;
    uint32_t last, capacity; /* the highest number given out, and the highest there is room for */
    int fd;                  /* -1 while on the heap */
    GError **error;          /* where the first failure goes; never NULL */
};

void store_init(struct store *store, size_t item_bytes, GError **error);
void store_finish(struct store *store);
bool store_grow(struct store *store, uint32_t count);

/* The number of the first of `count` new items. After a failure it is 0, and the items from 0 are
 * there to be scribbled on, so that a caller can look at the error later. */
static inline uint32_t store_add(struct store *store, uint32_t count)
{
    if (G_UNLIKELY(store->capacity - store->last < count) && !store_grow(store, count))
        return 0;
    store->last += count;
    return store->last - count + 1;
}

/* Gives the mapped pages back to the system, which keeps what is in them. */
void store_release(const struct store *store);

#endif
