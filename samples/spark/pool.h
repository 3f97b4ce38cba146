/* One worker's sparks, oldest first. A pool is bounded, and holds its futures weakly: one that the
 * program has dropped is collected, and its spark is pruned.
 *
 * Any thread may take from a pool. Only its owner may add, withdraw or prune. */
#ifndef SAMPLES_POOL_H
#define SAMPLES_POOL_H

#include <emberline.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

struct future;
struct spark;

struct pool {
    pthread_mutex_t lock;
    TAILQ_HEAD(spark_list, spark) sparks, spares;
    struct spark *storage;
    _Atomic uint32_t size; /* written under the lock; pairs with the scheduler's `sleepers` */
    uint64_t pruned;
};

enum pool_end { POOL_OLDEST, POOL_NEWEST };

void pool_init(struct pool *pool, uint32_t capacity);
void pool_finish(struct pool *pool);

/* Returns NULL if the pool is full. */
struct spark *pool_add(struct pool *pool, struct future *future, ember_task task);

/* Takes back what pool_add() returned. False if somebody has taken it already. */
bool pool_withdraw(struct pool *pool, struct spark *spark, const struct future *future);

/* Returns NULL if no live spark is left. */
struct future *pool_take(struct pool *pool, enum pool_end end);

/* Drops the sparks whose futures have been collected. */
void pool_prune(struct pool *pool);

#endif
