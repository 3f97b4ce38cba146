/* Checks an access against the earlier accesses to its cell, and adds it to them.
 *
 * A cell's history is a list of the accesses that a later one could still race with. Lists never
 * change and are shared, so all the cells of an array that one loop wrote hold the same number. An
 * access turns one history into another, and each thread caches those transitions. Within a loop
 * nearly every access is then one look-up, however many accesses the history holds. */
#ifndef EMBER_RACES_HISTORY_H
#define EMBER_RACES_HISTORY_H

#include "races/core/order.h"

enum access_flag {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1,
    ACCESS_ATOMIC = 2,
    ACCESS_KNOWS_THREAD = 4, /* see struct task */
    ACCESS_WORKSHARE = 8,    /* made by a thread's part in a region, or by one of its loop chunks */
    ACCESS_SUMMARY = 16,     /* stands for accesses that were dropped; see history.c */
    ACCESS_API_TASK = 32,
    ACCESS_WORKER = 64, /* made outside any task, by a started thread that spawns none */
};

struct access {
    struct epoch epoch;
    uint32_t stack, locks; /* chains */
    uint16_t thread;
    uint8_t bytes; /* a bit for each byte of the cell */
    uint8_t flags;
    uint32_t next; /* the rest of the history */
};

/* `tag` is a hash of the instruction, its callers, the thread's salt and the old history. A
 * transition is for one cell, or for two side by side. */
struct transition {
    uint64_t tag, to;
};

enum { TRANSITION_CACHE_SIZE = 8192, LIST_CACHE_SIZE = 2048 };

/* Belongs to one thread, and starts as all zero. */
struct history_cache {
    struct transition transitions[TRANSITION_CACHE_SIZE];
    struct recent_list {
        uint32_t hash, number;
    } lists[LIST_CACHE_SIZE]; /* made lately, so that equal lists get one number */
    struct pool_cursor cursor;
    uint32_t misses;
};

ALWAYS_INLINE uint64_t transition_tag(uint64_t key, uint64_t from)
{
    return key + from * UINT64_C(0x9e3779b97f4a7c15);
}

ALWAYS_INLINE struct transition *transition_at(struct history_cache *cache, uint64_t tag)
{
    return &cache->transitions[tag % TRANSITION_CACHE_SIZE];
}

void history_init(void);

struct thread;

/* One access of the program. */
struct touch {
    uintptr_t code, address;
    size_t size_bytes;
    uint32_t flags;
};

/* The slow path for a cell of which the access touches `bytes`. Call it inside the detector. It
 * returns the history that follows `from`. If that holds for other cells too, and no race was
 * found, it leaves `is_cacheable` as it is, and else it clears it. */
uint32_t history_next(struct thread *thread, const struct touch *touch, uintptr_t address,
                      uint8_t bytes, uint32_t from, bool *is_cacheable);

/* Ends the first, thorough part of a run: see history.c. */
void history_hurry(void);

/* For the collector. */
void history_begin_collection(void);
void history_mark(uint32_t history);
void history_mark_cache(struct history_cache *cache);
void history_end_collection(size_t allowance);

#endif
