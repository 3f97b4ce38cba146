#include "races/core/pool.h"

#include <string.h>

enum { BATCH = 256, LEAST_ALLOWANCE = 1 << 16 };

atomic_bool collection_is_due;

void *pool_init(struct pool *pool, size_t object_bytes)
{
    pool->marks = own_map(POOL_CAPACITY);
    pool->marks[0] = 1;
    pool->collection_at = LEAST_ALLOWANCE;
    return own_map(POOL_CAPACITY * object_bytes);
}

void pool_refill(struct pool *pool, struct pool_cursor *cursor)
{
    cursor->next = atomic_fetch_add_explicit(&pool->next_batch, BATCH, memory_order_relaxed);
    cursor->end = cursor->next + BATCH;
    if (cursor->end > POOL_CAPACITY)
        out_of_room();
    if (cursor->end > pool->collection_at)
        atomic_store_explicit(&collection_is_due, true, memory_order_relaxed);
}

void pool_unmark(struct pool *pool)
{
    if (pool->next_batch > pool->used)
        pool->used = pool->next_batch;
    memset(pool->marks, 0, pool->used);
    pool->marks[0] = 1;
}

void pool_restart(struct pool *pool, size_t allowance)
{
    size_t live = 0;
    for (uint32_t i = 0; i < pool->used; i++)
        live += pool->marks[i];
    const size_t wanted = 2 * live + allowance + LEAST_ALLOWANCE, most = POOL_CAPACITY / 8 * 7;
    pool->collection_at = (uint32_t)(wanted < most ? wanted : most);
    pool->next_batch = 0;
}
