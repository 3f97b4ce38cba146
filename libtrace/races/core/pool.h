/* Hands out the numbers of objects that the collector takes back: see collect.h.
 *
 * A collection marks the numbers that are still in use. Threads then go through the numbers from
 * the start, a batch at a time, and use the unmarked ones. So there is no sweep. 0 is no object. */
#ifndef EMBER_RACES_POOL_H
#define EMBER_RACES_POOL_H

#include "races/core/base.h"

enum { POOL_CAPACITY = 1 << 29 };

struct pool {
    uint8_t *marks;
    _Atomic uint32_t next_batch;
    uint32_t used;          /* no number from here on was handed out before the last collection */
    uint32_t collection_at; /* a collection is due when the batches get this far */
};

/* One thread's batch. All zero is empty, and a collection makes it so. */
struct pool_cursor {
    uint32_t next, end;
};

extern atomic_bool collection_is_due HIDDEN;

/* Returns the room for the objects. */
void *pool_init(struct pool *pool, size_t object_bytes);

void pool_refill(struct pool *pool, struct pool_cursor *cursor);

static inline uint32_t pool_take(struct pool *pool, struct pool_cursor *cursor)
{
    for (;;) {
        if (UNLIKELY(cursor->next == cursor->end))
            pool_refill(pool, cursor);
        const uint32_t number = cursor->next++;
        if (!pool->marks[number])
            return number;
    }
}

/* A collection unmarks all, marks, and then says how many numbers may be taken before the next. */
void pool_unmark(struct pool *pool);
void pool_restart(struct pool *pool, size_t allowance);

/* Returns whether the number was not yet marked. */
static inline bool pool_mark(struct pool *pool, uint32_t number)
{
    if (pool->marks[number])
        return false;
    pool->marks[number] = 1;
    return true;
}

#endif
