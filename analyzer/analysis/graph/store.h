/* A growing array of fixed-size items, which moves from memory to a mapped scratch file once its
 * pool is full. Items are numbered from 1 and start as zeros. Adding one may move them all. */
#ifndef ANALYZER_ANALYSIS_GRAPH_STORE_H
#define ANALYZER_ANALYSIS_GRAPH_STORE_H

#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* What the stores of one graph share. */
struct store_pool {
    size_t room_bytes; /* how much more memory they may take; it stays 0 once that is used up */
    GError *error;     /* the first failure */
};

struct store {
    void *items;
    size_t item_bytes, size_bytes;
    uint32_t last, capacity; /* the highest number given out, and the highest there is room for */
    uint32_t spare[2];       /* lists of the items, and of the pairs, that were given back */
    int fd;                  /* -1 while in memory */
    struct store_pool *pool;
};

void store_init(struct store *store, size_t item_bytes, struct store_pool *pool);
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

/* As store_add(), for one or two items. They may be ones that were given back, and so not zeros. */
static inline uint32_t store_take(struct store *store, uint32_t count)
{
    const uint32_t number = store->spare[count - 1];
    if (number == 0)
        return store_add(store, count);
    memcpy(&store->spare[count - 1], (char *)store->items + number * store->item_bytes,
           sizeof number);
    return number;
}

/* Keeps one item, or a pair, for store_take(). This writes over their first four bytes. */
static inline void store_give_back(struct store *store, uint32_t number, uint32_t count)
{
    memcpy((char *)store->items + number * store->item_bytes, &store->spare[count - 1],
           sizeof number);
    store->spare[count - 1] = number;
}

/* Gives the mapped pages back to the system, which keeps what is in them. */
void store_release(const struct store *store);

#endif
