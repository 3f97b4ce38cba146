/* Lists that are stored once and known by a number: call stacks, and the sets of locks that are
 * held. A list is a value and the list outside it, and 0 is the empty list. None is ever freed.
 *
 * Make one between thread_enter() and thread_leave(). Any thread may read one. */
#ifndef EMBER_RACES_CHAIN_H
#define EMBER_RACES_CHAIN_H

#include "races/core/base.h"

struct link {
    uint64_t key, value;
    uint32_t outer, next_in_bucket;
};

/* One thread's recent look-ups. */
enum { CHAIN_CACHE_SIZE = 2048 };
struct chain_cache {
    uint32_t numbers[CHAIN_CACHE_SIZE];
};

extern struct link *links HIDDEN;

void chain_init(void);

/* The list that was added under `key`, which is a good hash, or 0. */
uint32_t chain_find(uint64_t key);

/* The same, but it makes the list if there is none. */
uint32_t chain_add(uint64_t key, uint32_t outer, uint64_t value);

/* Whether there are so many lists that callers should make only the ones they must. */
bool chain_is_crowded(void);

static inline uint32_t chain_push(uint32_t outer, uint64_t value)
{
    return chain_add(mix(mix(outer) + value), outer, value);
}

#endif
