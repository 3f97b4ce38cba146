/* The tasks that are spawned and not yet started, and since when each has been ready. It keeps the
 * meter's counts of ready and blocked tasks. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_POOL_H
#define ANALYZER_ANALYSIS_EXPLAIN_POOL_H

#include "analysis/explain/meter.h"

/* An instant, with how much work all threads had done by then. */
struct moment {
    int64_t time_ns;
    double worked_ns;
};

static inline struct moment meter_moment(const struct meter *meter)
{
    return (struct moment){meter->now_ns, meter->worked_ns};
}

struct pool {
    struct meter *meter;
    struct pool_entry *entries;
    size_t count, mask;
    struct pool_process *processes;
};

void pool_init(struct pool *pool, struct meter *meter, uint32_t process_count);
void pool_finish(struct pool *pool);

void pool_add(struct pool *pool, uint32_t process, uint64_t id, bool blocked);

/* A blocked task's predecessors are done. */
void pool_release(struct pool *pool, uint32_t process, uint64_t id);

/* The task starts or is discarded. Returns when it became ready, or now if it was not in the pool.
 * With `expect_spawn`, a spawn that comes later, by a clock's skew, is cancelled. */
struct moment pool_take(struct pool *pool, uint32_t process, uint64_t id, bool expect_spawn);

/* No longer counts a process's tasks: it has ended, or their fates may have been lost. */
void pool_forget(struct pool *pool, uint32_t process);

#endif
