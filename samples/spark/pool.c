#include "pool.h"

#include "heap.h"

#include <stdlib.h>

struct spark {
    TAILQ_ENTRY(spark) neighbours;
    struct weak_link future;
    ember_task task; /* a copy, since it must outlive the future */
};

void pool_init(struct pool *pool, uint32_t capacity)
{
    *pool = (struct pool){.storage = heap_check(calloc(capacity, sizeof *pool->storage))};
    pthread_mutex_init(&pool->lock, NULL);
    TAILQ_INIT(&pool->sparks);
    TAILQ_INIT(&pool->spares);
    for (uint32_t i = 0; i < capacity; i++)
        TAILQ_INSERT_TAIL(&pool->spares, &pool->storage[i], neighbours);
}

static void remove_spark(struct pool *pool, struct spark *spark)
{
    weak_link_clear(&spark->future);
    TAILQ_REMOVE(&pool->sparks, spark, neighbours);
    TAILQ_INSERT_HEAD(&pool->spares, spark, neighbours);
    pool->size--;
}

void pool_finish(struct pool *pool)
{
    while (!TAILQ_EMPTY(&pool->sparks))
        remove_spark(pool, TAILQ_FIRST(&pool->sparks));
    pthread_mutex_destroy(&pool->lock);
    free(pool->storage);
}

struct spark *pool_add(struct pool *pool, struct future *future, ember_task task)
{
    pthread_mutex_lock(&pool->lock);
    struct spark *spark = TAILQ_FIRST(&pool->spares);
    if (spark != NULL) {
        TAILQ_REMOVE(&pool->spares, spark, neighbours);
        TAILQ_INSERT_TAIL(&pool->sparks, spark, neighbours);
        weak_link_set(&spark->future, future);
        spark->task = task;
        pool->size++;
    }
    pthread_mutex_unlock(&pool->lock);
    return spark;
}

bool pool_withdraw(struct pool *pool, struct spark *spark, const struct future *future)
{
    pthread_mutex_lock(&pool->lock);
    const bool pooled = weak_link_get(&spark->future) == future;
    if (pooled)
        remove_spark(pool, spark);
    pthread_mutex_unlock(&pool->lock);
    return pooled;
}

static void prune_spark(struct pool *pool, struct spark *spark)
{
    ember_task_discard(spark->task, EMBER_GCD);
    pool->pruned++;
    remove_spark(pool, spark);
}

struct future *pool_take(struct pool *pool, enum pool_end end)
{
    if (pool->size == 0)
        return NULL;

    struct future *future = NULL;
    pthread_mutex_lock(&pool->lock);
    while (future == NULL && !TAILQ_EMPTY(&pool->sparks)) {
        struct spark *spark =
            end == POOL_OLDEST ? TAILQ_FIRST(&pool->sparks) : TAILQ_LAST(&pool->sparks, spark_list);
        future = weak_link_get(&spark->future);
        if (future == NULL)
            prune_spark(pool, spark);
        else
            remove_spark(pool, spark);
    }
    pthread_mutex_unlock(&pool->lock);
    return future;
}

void pool_prune(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct spark *next = NULL;
    for (struct spark *spark = TAILQ_FIRST(&pool->sparks); spark != NULL; spark = next) {
        next = TAILQ_NEXT(spark, neighbours);
        if (weak_link_get(&spark->future) == NULL)
            prune_spark(pool, spark);
    }
    pthread_mutex_unlock(&pool->lock);
}
