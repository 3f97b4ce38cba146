/* Tells a waiter who let it go, without a lock and without touching the object that it waits on.
 *
 * A waiter enters before it blocks. A waker that finds someone entered leaves a note before it
 * makes the real call. The waiter then takes the oldest note for its object that was left since it
 * entered. Notes share small rings, so one can be overwritten: its edge is then missing, but never
 * wrong. */
#ifndef EMBER_PRELOAD_THREADS_WAKES_H
#define EMBER_PRELOAD_THREADS_WAKES_H

#include "preload/threads/common.h"

enum { WAKE_BUCKET_BITS = 7, WAKE_NOTES = 16, WAKE_COUNT_BITS = 32 };

struct wake_note {
    _Atomic uint64_t stamp; /* the ticket and flags; 0 while it is written */
    _Atomic uintptr_t object;
    _Atomic uint32_t thread, site;
};

struct wake_bucket {
    /* The number of waiters, under a bit for the hash of each object that they wait on. */
    _Alignas(64) _Atomic uint64_t waiters;
    _Atomic uint64_t next_ticket, ticket_at_last_entry;
    struct wake_note notes[WAKE_NOTES];
};

extern struct wake_bucket wake_buckets[1 << WAKE_BUCKET_BITS] __attribute__((visibility("hidden")));

static inline struct wake_bucket *wake_bucket_of(const void *object)
{
    return &wake_buckets[hash_address((uintptr_t)object) >> (64 - WAKE_BUCKET_BITS)];
}

static inline uint64_t wake_bit_of(const void *object)
{
    const uint64_t hash = hash_address((uintptr_t)object) >> (64 - WAKE_BUCKET_BITS - 5);
    return UINT64_C(1) << (WAKE_COUNT_BITS + hash % 32);
}

/* Whether anyone may be waiting. This load is all that an uncontended call pays. Relaxed: a waiter
 * that enters too late to be seen does not block either. */
static inline bool wake_awaited(const void *object)
{
    return (atomic_load_explicit(&wake_bucket_of(object)->waiters, memory_order_relaxed) &
            wake_bit_of(object)) != 0;
}

/* Leaves a note for one waiter or for all, and posts its key. */
void wake_post(const void *object, bool all, const void *caller);

/* Leaves a note that this thread held a lock, which it took at `taken_at` unless that is NULL. */
void wake_release(const void *lock, const void *caller, const void *taken_at);

struct waiter {
    const void *object;
    uint64_t first_ticket;
    uint32_t reason;
};

/* Enters, and begins a wait. */
struct waiter waiter_begin(uint32_t reason, const void *object, const void *caller);

/* Ends the wait, with the lock's holder or, if it was `woken`, with an await. */
void waiter_end(const struct waiter *waiter, bool woken);

#endif
