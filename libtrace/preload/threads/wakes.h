/* Tells a waiter which thread woke it, without a lock and without touching the program's object.
 *
 * Objects are hashed into buckets. Before a waiter blocks, it adds itself to its bucket's count. A
 * waker that finds that count above 0 leaves a numbered note in the bucket before it makes the real
 * call. The woken thread then takes the oldest note for its object that was left since it began to
 * wait. A bucket keeps only its latest notes, so an edge can be missing, but it is never wrong. */
#ifndef EMBER_PRELOAD_THREADS_WAKES_H
#define EMBER_PRELOAD_THREADS_WAKES_H

#include "preload/threads/common.h"

enum { WAKE_BUCKET_BITS = 7, WAKE_NOTES = 16, WAKE_COUNT_BITS = 32 };

struct wake_note {
    _Atomic uint64_t stamp; /* the note's number and flags; 0 while it is being written */
    _Atomic uint64_t object_hash;
    _Atomic uint32_t thread, site;
};

struct wake_bucket {
    /* The low half counts the waiters. The high half has a bit for the hash of each one's object.
     */
    _Alignas(64) _Atomic uint64_t waiters;
    _Atomic uint64_t next_ticket, ticket_at_last_wait;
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

/* Whether any thread may be waiting on an object. This load is all that an uncontended call pays.
 * Relaxed: a waiter that is counted too late to be seen here does not block either. */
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
    bool is_labelled; /* so the line of whoever wakes it is only one of its runtime's */
};

/* Counts this thread as a waiter on `object`, and begins a wait. */
struct waiter waiter_begin(uint32_t reason, const void *object, const void *caller);

/* Ends the wait. It records the lock's holder or, if the thread was `woken`, who woke it.
 * Returns whether the waker meant to wake one thread or all. */
enum waking { WAKING_UNKNOWN, WAKING_ONE, WAKING_ALL };
enum waking waiter_end(const struct waiter *waiter, bool woken);

/* Stops counting this thread as a waiter, if it is counted. wait_end() calls this for a thread that
 * was cancelled or jumped out of its wait, and so never came to waiter_end(). */
void waiter_leave_bucket(void);

#endif
